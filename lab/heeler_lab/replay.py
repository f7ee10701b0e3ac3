"""Runs the robot's pipeline again on a recording: its frames, feedback, commands and odometry."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pydantic import ValidationError

from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.networks.networks import Networks
from heeler.tracker import Tracker
from heeler.types.frame import Frame
from heeler.types.messages import Command, Feedback, Offer, Receipt, Status
from heeler.warm_up import warm_up
from heeler_lab.played_base import PlayedBase
from heeler_robot.config import Config
from heeler_robot.files.recorded_bank import read_bank
from heeler_robot.files.recording import BANK, DICTIONARY, HEADER, RecordedStep, Recording
from heeler_robot.following.pilot import Pilot
from heeler_robot.following.smooth import warm_up_planner
from heeler_robot.link.link import Link
from heeler_robot.operator.lock import KEPT_FRAMES
from heeler_robot.pipeline import Pipeline, StepRecord
from heeler_robot.safety.rules import SafetySettings
from heeler_server.networks import load_networks


def recorded_config(recording: Recording) -> Config:
    dictionary = recording.folder / DICTIONARY
    try:
        return Config.model_validate(
            recording.header.config | {"dictionary": dictionary if dictionary.exists() else None}
        )
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise HeelerError(
            f"{recording.folder / HEADER} has a setting, {key}, that this Heeler cannot use. "
            "Give --preset or --config to replay with other settings."
        ) from None


class Replay:
    """The pipeline is the real one. Only its link and its base are played from the recording."""

    def __init__(
        self,
        recording: Recording,
        config: Config,
        seed: int,
        dictionary: Dictionary | None,
        networks: Networks | None = None,
    ) -> None:
        """`networks` are those on this machine unless given. They are used from where the run had its own."""
        warm_up(config.tracker, dictionary)
        header = recording.header
        self._recording = recording
        self._networks = networks or load_networks(download=False)
        answered, has_base, has_scans = set(), False, False
        for entry in recording.entries():
            answered |= {message.frame_index for message in entry.arrived if isinstance(message, Feedback)}
            has_base |= bool(entry.readings or entry.holding)
            has_scans |= header.version > 1 and any(reading.scans for reading in entry.readings)
        if has_base:
            warm_up_planner()
        self._transport = _RecordedTransport()
        self._link = _RecordedLink(self._transport, config, recording, answered)
        self.base = PlayedBase(config, has_scans=has_scans, recorded=_recorded_safety(recording))
        self._stored = read_bank(recording.folder / BANK, config.tracker)
        self.pipeline = Pipeline(
            Tracker(config.tracker, seed=seed, dictionary=dictionary),
            self._link,
            Pilot(self.base, config.camera, config.follow) if has_base else None,
            box=header.box,
            person=header.person,
            auto_start=header.auto_start,
        )
        self.robot_cpu_s = 0.0

    def turns(self) -> Iterator[StepRecord]:
        """What came with a turn whose image is missing is handed over with the next."""
        tracker, none = self.pipeline.tracker, Networks()
        for entry in self._recording.entries():
            self._transport.waiting += entry.arrived
            self._link.passed.append(entry)
            self.base.add(entry.readings)
            tracker.stored = self._stored if entry.stored_bank else None
            tracker.networks = self._networks if entry.networks else none
            if frame := self._recording.frame(entry):
                began_s = time.thread_time()
                turn = self.pipeline.step(frame, entry.now_s)
                self.robot_cpu_s = time.thread_time() - began_s
                yield replace(turn, link_up=entry.link_up is not False)


def _recorded_safety(recording: Recording) -> SafetySettings | None:
    with suppress(ValidationError):
        return SafetySettings.model_validate(recording.header.config.get("safety", {}))
    return None


class _RecordedTransport:
    def __init__(self) -> None:
        self.waiting: list[Feedback | Command] = []

    def connection(self, now_s: float) -> int | None:
        return 0

    def send(self, offer: Offer, now_s: float) -> None:
        pass

    def receive(self, now_s: float) -> list[Feedback | Command]:
        arrived, self.waiting = self.waiting, []
        return arrived

    def report(self, news: Status | Receipt) -> None:
        pass


class _RecordedLink(Link):
    """Offers the frames that the server answered, and no others."""

    def __init__(
        self, transport: _RecordedTransport, config: Config, recording: Recording, answered: set[int]
    ) -> None:
        super().__init__(transport, config.link)
        self._recording = recording
        self._answered_frames = answered
        self.passed: deque[RecordedStep] = deque(maxlen=KEPT_FRAMES)
        """The steps in whose frames an operator may still choose."""

    def wants_frame(self, frame: Frame, now_s: float) -> bool:
        return frame.index in self._answered_frames

    def offered(self, frame_index: int) -> Frame | None:
        entry = next((entry for entry in self.passed if entry.frame == frame_index), None)
        return self._recording.frame(entry) if entry else None
