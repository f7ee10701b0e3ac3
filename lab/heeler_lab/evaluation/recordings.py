"""A recording as a sequence, with the detector for its ground truth (van Hoof 2011, 4.2.5)."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from natsort import natsorted

from heeler.bank.bank import Bank
from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler.types.messages import Action, Command, Feedback
from heeler_lab.emulation import LinkProfile
from heeler_lab.evaluation.copies import excerpt
from heeler_lab.evaluation.datasets import Sequence
from heeler_lab.offline import Offline
from heeler_robot.config import Config, load_dictionary
from heeler_robot.files.recording import RecordedStep, Recording, is_recording
from heeler_server.vision import Vision

log = logging.getLogger(__name__)


def find_recordings(folder: Path) -> list[Path]:
    """`folder` if it is one, else those in it."""
    if is_recording(folder):
        return [folder]
    return natsorted(filter(is_recording, folder.iterdir())) if folder.is_dir() else []


def watch(folder: Path, config: Config, vision: Vision) -> tuple[Sequence, list[Box | None], Bank]:
    """Show the detector every frame. Gives the sequence, the track as it was recorded, and what was learned.

    The target is the first that the run trusted, or else saw, or else the largest steady face.
    """
    recording = Recording(folder)
    entries = _one_target([entry for entry in recording.entries() if entry.jpeg], folder)

    def frames(_: Path) -> Iterator[Frame]:
        for index, entry in enumerate(entries):
            if (frame := recording.frame(entry)) is None:
                raise HeelerError(f"{folder} cannot be scored: frame {entry.frame} is damaged.")
            yield replace(frame, index=index)

    box = entries[0].estimate.box
    unlimited = config.link.model_copy(update={"max_rate_hz": 1e6, "max_kbit_s": 1e9})
    offline = Offline(
        config.model_copy(update={"link": unlimited}),
        LinkProfile(round_trip_s=0),
        vision,
        box=box,
        dictionary=load_dictionary(config.dictionary),
    )
    truth: list[Box | None] = [None] * len(entries)
    for frame in frames(folder):
        for message in offline.step(frame).arrived:
            if isinstance(message, Feedback) and message.face:
                truth[message.frame_index] = message.target
    if not any(truth):
        raise HeelerError(
            f"The detector never finds the target in {folder}, so there is nothing to score against."
        )
    start = 0 if box else next(index for index, true in enumerate(truth) if true)
    first_box = box or truth[start]
    assert first_box
    whole = Sequence(folder.resolve().name, folder, first_box, truth, reader=frames, gaps_are_absences=False)
    recorded = [entry.estimate.box for entry in entries[start:]]
    return excerpt(whole, list(range(start, len(entries)))), recorded, offline.tracker.bank


def _one_target(entries: list[RecordedStep], folder: Path) -> list[RecordedStep]:
    if not entries:
        raise HeelerError(f"{folder} holds no frame.")
    boxed = [index for index, entry in enumerate(entries) if entry.estimate.box]
    start = next((index for index in boxed if entries[index].trusted), boxed[0] if boxed else 0)
    for stop, entry in enumerate(entries[start + 1 :], start + 1):
        if any(isinstance(message, Command) and message.action is Action.SELECT for message in entry.arrived):
            log.warning(
                "%s is scored up to frame %d, where the operator chose a new target.", folder, entry.frame
            )
            return entries[start:stop]
    return entries[start:]
