"""A recording or a bag as a sequence, with the detector for its ground truth (van Hoof 2011, 4.2.5)."""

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
from heeler_lab.bags.reader import Bag, is_bag
from heeler_lab.emulation import LinkProfile
from heeler_lab.evaluation.copies import excerpt
from heeler_lab.evaluation.datasets import Sequence, Span, has_labels, with_odometry
from heeler_lab.offline import Offline
from heeler_lab.replay import recorded_config
from heeler_robot.config import Config, load_dictionary
from heeler_robot.files.recording import RecordedStep, Recording, is_recording
from heeler_server.vision import Vision

log = logging.getLogger(__name__)


def find_recordings(folder: Path) -> list[Path]:
    """`folder` if it is a recording or a bag with no labels, else those in it."""

    def unlabelled(path: Path) -> bool:
        return is_recording(path) or (is_bag(path) and not has_labels(path if path.is_dir() else path.parent))

    if is_recording(folder) or (is_bag(folder) and not folder.is_dir()) or unlabelled(folder):
        return [folder]
    return (
        natsorted(filter(unlabelled, folder.iterdir())) if folder.is_dir() and not has_labels(folder) else []
    )


def watch(
    path: Path, config: Config, vision: Vision, topic: str | None = None
) -> tuple[Sequence, list[Box | None] | None, Bank]:
    """Show the detector every frame. Gives the sequence, the track as it was recorded, and what was learned.

    The target is the first that the run trusted, or else saw, or else the one that Heeler picks.
    """
    whole, box, recorded = _of_bag(Bag(path, topic), config) if is_bag(path) else _of_recording(path)
    unlimited = config.link.model_copy(update={"max_rate_hz": 1e6, "max_kbit_s": 1e9})
    offline = Offline(
        config.model_copy(update={"link": unlimited}),
        LinkProfile(round_trip_s=0),
        vision,
        box=box,
        dictionary=load_dictionary(config.dictionary),
    )
    truth: list[Box | None] = []
    for frame in whole.frames():
        truth.append(None)
        for message in offline.step(frame).arrived:
            if isinstance(message, Feedback) and (message.face or message.body):
                truth[message.frame_index] = message.target
    if not any(truth):
        raise HeelerError(
            f"The detector never finds the target in {path}, so there is nothing to score against."
        )
    start = 0 if box else next(index for index, true in enumerate(truth) if true)
    first_box = box or truth[start]
    assert first_box
    labelled = replace(whole, first_box=first_box, truth=truth, gaps_are_absences=False)
    return (
        excerpt(labelled, list(range(start, len(truth)))),
        recorded and recorded[start:],
        offline.tracker.bank,
    )


_Unlabelled = tuple[Sequence, Box | None, list[Box | None] | None]
"""Frames and odometry, the run's first box, and its track."""
_UNKNOWN = Box(0, 0, 1, 1)


def _of_bag(bag: Bag, config: Config) -> _Unlabelled:
    sequence = Sequence(bag.path.resolve().name, bag.path, _UNKNOWN, reader=Span(bag=bag))
    return with_odometry(sequence, config.camera), None, None


def _of_recording(folder: Path) -> _Unlabelled:
    recording = Recording(folder)
    entries = _one_target([entry for entry in recording.entries() if entry.jpeg], folder)

    def frames(_: Path) -> Iterator[Frame]:
        for index, entry in enumerate(entries):
            if (frame := recording.frame(entry)) is None:
                raise HeelerError(f"{folder} cannot be scored: frame {entry.frame} is damaged.")
            yield replace(frame, index=index)

    sequence = Sequence(folder.resolve().name, folder, _UNKNOWN, reader=frames)
    if readings := tuple(reading for entry in entries for reading in entry.readings):
        sequence = replace(sequence, readings=readings, camera=recorded_config(recording).camera)
    return sequence, entries[0].estimate.box, [entry.estimate.box for entry in entries]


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
