"""Runs any system on one sequence."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from heeler.bank.bank import Bank
from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.networks.networks import Networks
from heeler.types.box import Box
from heeler_lab.emulation import LinkProfile
from heeler_lab.evaluation import peers
from heeler_lab.evaluation.cache import PeerCache
from heeler_lab.evaluation.datasets import Sequence
from heeler_lab.evaluation.peers import Detections, SystemRun
from heeler_lab.evaluation.reid_peer import StockPeople
from heeler_lab.offline import Offline
from heeler_lab.played_base import PlayedBase
from heeler_robot.config import Config
from heeler_robot.following.pilot import Pilot
from heeler_server.vision import Vision, weights

TITLES = {
    "heeler": "Heeler",
    "trained": "Heeler, trained",
    "recorded": "As recorded",
    "hold": "Hold the last box",
    "kcf": "KCF, caught up",
    "csrt": "CSRT, caught up",
    "yunet": "YuNet on the robot",
    "nano": "TrackerNano",
    "vit": "TrackerVit",
    "reid": "YOLOX and re-identification on the robot",
}
UNLINKED = ("yunet", "nano", "vit", "reid")
"""The peers that use no link."""
PEERS = ("hold", "kcf", "csrt", *UNLINKED)


@dataclass(frozen=True)
class Equipment:
    """What stays the same from sequence to sequence."""

    config: Config
    vision: Vision
    networks: Networks
    dictionary: Dictionary | None
    cache: PeerCache
    trained: Bank | None = None

    @property
    def face_detector(self) -> str:
        """The peers have Haar where Heeler has no better."""
        return "yunet" if "yunet" in self.vision.name.lower() else "haar"


class Systems:
    """Every system starts from the first true box, and sees no truth after it."""

    def __init__(
        self, sequence: Sequence, equipment: Equipment, recorded: list[Box | None] | None = None
    ) -> None:
        self._sequence = sequence
        self._equipment = equipment
        self._recorded = recorded
        self._blanks = [replace(frame, image=frame.image[:0].copy()) for frame in sequence.frames()]
        self.times_s = [frame.captured_at_s for frame in self._blanks]
        if len(self.times_s) < len(sequence.truth):
            raise HeelerError(f"{sequence.source} ends before its labels do.")

    @cached_property
    def _footage(self) -> tuple[str, Box]:
        digest = hashlib.sha256()
        for frame in self._sequence.frames():
            digest.update(np.ascontiguousarray(frame.image).data)
        return digest.hexdigest(), self._sequence.first_box

    def run(self, system: str, profile: LinkProfile, seed: int) -> SystemRun:
        sequence = self._sequence
        if system in ("heeler", "trained"):
            return self._heeler(profile, seed, self._equipment.trained if system == "trained" else None)
        if system == "recorded":
            assert self._recorded
            return SystemRun(self._recorded, None)
        if system == "yunet":
            return peers.detector_on_robot(self._faces, sequence.first_box)
        frames = sequence.frames() if profile.kbit_s else self._blanks
        schedule = {} if system in UNLINKED else peers.answer_schedule(frames, profile, seed)
        if not schedule and system != "hold":
            return self._equipment.cache.get(
                SystemRun,
                (self._footage, system),
                lambda: peers.alone(system, sequence.frames(), sequence.first_box),
            )
        if system == "hold":
            return peers.hold_last_box(self._feedback, sequence.first_box, schedule)
        return self._equipment.cache.get(
            SystemRun,
            (self._footage, self._feedback.boxes, system, schedule),
            lambda: peers.caught_up(system, sequence.frames(), self._feedback, sequence.first_box, schedule),
        )

    def _heeler(self, profile: LinkProfile, seed: int, stored: Bank | None) -> SystemRun:
        sequence, equipment = self._sequence, self._equipment
        config, frames, pilot = equipment.config, sequence.frames(), None
        if sequence.readings:
            base = PlayedBase(config)
            frames = base.beside(frames, sequence.readings)
            pilot = Pilot(base, sequence.camera or config.camera, config.follow)
        offline = Offline(
            config,
            profile,
            equipment.vision,
            seed=seed,
            box=sequence.first_box,
            pilot=pilot,
            dictionary=equipment.dictionary,
            networks=equipment.networks,
        )
        offline.tracker.stored = stored
        track, cpu_s = [], 0.0
        for frame in frames:
            track.append(offline.step(frame).estimate.box)
            cpu_s += offline.robot_cpu_s
        return SystemRun(track, 1000 * cpu_s / len(track))

    @cached_property
    def _faces(self) -> Detections:
        name = self._equipment.face_detector
        return self._detections(name, peers.stock_detector(name))

    @cached_property
    def _feedback(self) -> Detections:
        """What a peer's server finds: people if the first box is a person's, and otherwise faces."""
        if self._equipment.face_detector != "haar" and not weights.missing([weights.YOLOX]):
            people, first_box = StockPeople(), self._sequence.first_box
            if any(box.overlap(first_box) > 0.6 for box in people(next(self._sequence.frames()).image)):
                return self._detections("yolox", people)
        return self._faces

    def _detections(self, name: str, detect: peers.Detect) -> Detections:
        return self._equipment.cache.get(
            Detections,
            (self._footage, name),
            lambda: peers.detect_all(self._sequence.frames(), self._sequence.first_box, detect),
        )
