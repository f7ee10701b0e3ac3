"""What one would build from stock parts. Only the detector with re-identification admits a loss."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.box_offset import BoxOffset
from heeler.types.estimate import LOST
from heeler.types.frame import Frame
from heeler.types.messages import MAX_IN_FLIGHT, NO_TARGET, Feedback, Offer
from heeler_lab.emulation import EmulatedTransport, LinkProfile
from heeler_lab.evaluation.reid_peer import DetectorWithReid
from heeler_robot.link.link import ANSWER_DEADLINE_S
from heeler_server.vision import weights
from heeler_server.vision.haar import detect_haar

YUNET_THRESHOLD = 0.6
JPEG_QUALITY = 70
NEEDS = {
    "nano": (weights.NANOTRACK_BACKBONE, weights.NANOTRACK_HEAD),
    "vit": (weights.VITTRACK,),
    "reid": (weights.YOLOX, weights.REID),
}
"""The weights without which a peer cannot run."""

Detect = Callable[[Image], list[Box]]
Schedule = dict[int, int]
"""For each frame with which an answer arrives, the frame that the answer describes."""


@dataclass(frozen=True)
class SystemRun:
    """The box that a system reported in each frame, and what that cost."""

    track: list[Box | None]
    cpu_ms: float | None
    """On the robot, a frame."""


@dataclass(frozen=True)
class Detections:
    """What the stock detector finds in each frame, framed as the first box frames the target."""

    boxes: list[list[Box]]
    cpu_ms: float


def stock_detector(name: str) -> Detect:
    """YuNet or Haar on the whole frame, as their documentation shows."""
    if name == "haar":
        return lambda image: [face.box for face in detect_haar(image, "still", 1.0)]
    model = np.frombuffer(weights.fetch(weights.YUNET, None), np.uint8)
    net = cv2.FaceDetectorYN.create("onnx", model, np.empty(0, np.uint8), (320, 320), YUNET_THRESHOLD)

    def detect(image: Image) -> list[Box]:
        if net.getInputSize() != (size := (image.shape[1], image.shape[0])):
            net.setInputSize(size)
        rows = net.detect(image)[1]
        boxes = [] if rows is None else [Box(*row[:4]) for row in rows.tolist()]
        return [box for box in boxes if math.isfinite(sum(box)) and min(box.w, box.h) > 0]

    return detect


def detect_all(frames: Iterable[Frame], first_box: Box, detect: Detect) -> Detections:
    found, cpu_s = [], 0.0
    for frame in frames:
        began_s = time.thread_time()
        found.append(detect(frame.image))
        cpu_s += time.thread_time() - began_s
    seen = max(found[0], key=first_box.overlap, default=None)
    framing = BoxOffset.between(seen, first_box) if seen and seen.overlap(first_box) > 0.3 else BoxOffset()
    return Detections([[framing.apply(box) for box in boxes] for boxes in found], 1000 * cpu_s / len(found))


def answer_schedule(frames: Iterable[Frame], profile: LinkProfile, seed: int) -> Schedule:
    """A peer keeps two frames in flight, evenly spaced, over the same emulated link as Heeler.

    At 30 fps that is every frame, 2 frames late, on `lan`, and every 5th, 9 frames late, on `wifi`.
    """
    if profile.cut:
        return {}
    transport = EmulatedTransport(
        profile, lambda offer: Feedback(offer.sequence, offer.sequence, NO_TARGET), seed
    )
    schedule: Schedule = {}
    in_flight: dict[int, float] = {}
    newest, spell, next_at_s = -1, None, -math.inf
    for frame in frames:
        now_s = frame.captured_at_s
        if spell != (spell := transport.connection(now_s)):
            in_flight.clear()
        for answer in transport.receive(now_s):
            if isinstance(answer, Feedback) and answer.sequence > newest:
                schedule[frame.index] = newest = answer.sequence
        in_flight = {
            n: at_s for n, at_s in in_flight.items() if n > newest and now_s - at_s < ANSWER_DEADLINE_S
        }
        if spell is not None and len(in_flight) < MAX_IN_FLIGHT and now_s >= next_at_s - 1e-6:
            jpeg = _jpeg(frame.image) if profile.kbit_s else b""
            transport.send(Offer(frame.index, frame.index, now_s, jpeg, frame.size, NO_TARGET, LOST), now_s)
            in_flight[frame.index], next_at_s = now_s, now_s + profile.round_trip_s / MAX_IN_FLIGHT
    return schedule


def hold_last_box(found: Detections, first_box: Box, schedule: Schedule) -> SystemRun:
    track = [first_box]
    for index in range(1, len(found.boxes)):
        track.append(_answer(found, track, schedule.get(index)) or track[-1])
    return SystemRun(list(track), 0.0)


def detector_on_robot(found: Detections, first_box: Box) -> SystemRun:
    track = [first_box]
    for boxes in found.boxes[1:]:
        track.append(_nearest(boxes, track[-1]) or track[-1])
    return SystemRun(list(track), found.cpu_ms)


def caught_up(
    kind: str, frames: Iterable[Frame], found: Detections, first_box: Box, schedule: Schedule
) -> SystemRun:
    """An OpenCV tracker, restarted at each late box's own frame and run through the frames since."""
    track: list[Box] = []
    kept: dict[int, Image] = {}
    awaited = sorted(schedule.values(), reverse=True)
    tracker, cpu_s = StockTracker(kind, first_box), 0.0
    for frame in frames:
        kept[frame.index] = frame.image
        described = schedule.get(frame.index)
        began_s = time.thread_time()
        if described is not None and (box := _answer(found, track, described)):
            tracker = StockTracker(kind, box)
            for index in range(described, frame.index):
                tracker.update(kept[index])
        track.append(tracker.update(frame.image))
        cpu_s += time.thread_time() - began_s
        if described is not None:
            awaited.pop()
        kept = {index: image for index, image in kept.items() if awaited and index >= awaited[-1]}
    return SystemRun(list(track), 1000 * cpu_s / len(track))


def start(kind: str, box: Box) -> Callable[[Frame], Box | None]:
    """A peer that needs no server, as the function to call with each frame."""
    if kind == "reid":
        return DetectorWithReid(box).step
    tracker = StockTracker(kind, box)
    return lambda frame: tracker.update(frame.image)


def alone(kind: str, frames: Iterable[Frame], first_box: Box) -> SystemRun:
    step, track, cpu_s = start(kind, first_box), [], 0.0
    for frame in frames:
        began_s = time.thread_time()
        track.append(step(frame))
        cpu_s += time.thread_time() - began_s
    return SystemRun(track, 1000 * cpu_s / len(track))


def _create(kind: str) -> Any:
    stock: Any = cv2
    if kind == "nano":
        nano = stock.TrackerNano_Params()
        nano.backbone, nano.neckhead = (str(weights.locate(each)) for each in NEEDS[kind])
        return stock.TrackerNano.create(nano)
    if kind == "vit":
        vit = stock.TrackerVit_Params()
        vit.net = str(weights.locate(weights.VITTRACK))
        return stock.TrackerVit.create(vit)
    return {"kcf": stock.TrackerKCF, "csrt": stock.TrackerCSRT}[kind].create()


class StockTracker:
    """One of OpenCV's trackers, started by its first `update`. Where it fails, the last box stands."""

    def __init__(self, kind: str, box: Box) -> None:
        self._tracker = _create(kind)
        self._box = box
        self._working: bool | None = None

    def update(self, image: Image) -> Box:
        with suppress(cv2.error):
            if self._working is None:
                self._working = False
                inside = self._box.intersection(Box(0, 0, image.shape[1], image.shape[0]))
                if inside and min(inside.w, inside.h) >= 4:
                    self._tracker.init(image, [round(value) for value in inside])
                    self._working = True
            elif self._working and (result := self._tracker.update(image))[0] and min(result[1][2:]) > 0:
                self._box = Box(*result[1])
        return self._box


def _answer(found: Detections, track: list[Box], described: int | None) -> Box | None:
    return None if described is None else _nearest(found.boxes[described], track[described])


def _nearest(boxes: list[Box], estimate: Box) -> Box | None:
    return min(boxes, key=lambda box: math.dist(box.centre, estimate.centre), default=None)


def _jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
