"""Runs the robot's pipeline again on a recording: its frames, feedback, commands and odometry."""

import time
from collections.abc import Iterator

from pydantic import ValidationError

from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.tracker import Tracker
from heeler.types.frame import Frame
from heeler.types.messages import Command, Feedback, Offer, Receipt, Status
from heeler.warm_up import warm_up
from heeler_robot.bases.base import DriveCommand, Reading
from heeler_robot.config import Config
from heeler_robot.files.recorded_bank import read_bank
from heeler_robot.files.recording import BANK, DICTIONARY, HEADER, Recording
from heeler_robot.following.pilot import Pilot
from heeler_robot.link.link import Link
from heeler_robot.pipeline import Pipeline, StepRecord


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
        self, recording: Recording, config: Config, seed: int, dictionary: Dictionary | None
    ) -> None:
        warm_up(config.tracker, dictionary)
        header = recording.header
        self._recording = recording
        self._transport, self._base = _RecordedTransport(), _RecordedBase()
        self._stored = read_bank(recording.folder / BANK, config.tracker)
        self.pipeline = Pipeline(
            Tracker(config.tracker, seed=seed, dictionary=dictionary),
            _RecordedLink(self._transport, config, recording),
            Pilot(self._base, config.camera, config.follow),
            box=header.box,
            person=header.person,
            auto_start=header.auto_start,
        )
        self.robot_cpu_s = 0.0

    def turns(self) -> Iterator[StepRecord]:
        """What came with a turn whose image is missing is handed over with the next."""
        for entry in self._recording.entries():
            self._transport.waiting += entry.arrived
            self._base.waiting += entry.readings
            self.pipeline.tracker.stored = self._stored if entry.stored_bank else None
            if frame := self._recording.frame(entry):
                began_s = time.thread_time()
                turn = self.pipeline.step(frame, entry.now_s)
                self.robot_cpu_s = time.thread_time() - began_s
                yield turn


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

    def __init__(self, transport: _RecordedTransport, config: Config, recording: Recording) -> None:
        super().__init__(transport, config.link)
        self._recording = recording
        self._answered_frames = {
            message.frame_index
            for entry in recording.entries()
            for message in entry.arrived
            if isinstance(message, Feedback)
        }

    def wants_frame(self, frame: Frame, now_s: float) -> bool:
        return frame.index in self._answered_frames

    def offered(self, frame_index: int) -> Frame | None:
        entry = next((entry for entry in self._recording.entries() if entry.frame == frame_index), None)
        return self._recording.frame(entry) if entry else None


class _RecordedBase:
    def __init__(self) -> None:
        self.waiting: list[Reading] = []
        self.latched: str | None = None
        self.holding: str | None = None
        self.connected = True

    def readings(self, now_s: float) -> list[Reading]:
        readings, self.waiting = self.waiting, []
        return readings

    def drive(self, order: DriveCommand) -> None:
        pass

    def latch(self, reason: str) -> None:
        self.latched = reason

    def release(self) -> None:
        self.latched = None
