"""The strongest peer: a person detector on the robot on every frame, with a gallery of embeddings."""

import math
from collections import deque

import cv2
import numpy as np

from heeler.networks import person_detector, reid
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.box_offset import BoxOffset
from heeler.types.frame import Frame
from heeler_server.vision import weights

SCAN_AREA_PX = 416 * 320
GALLERY_SIZE = 30
BEST_COSINES = 3
OVERLAP_WEIGHT = 0.4
ACCEPTED = 0.62
LEARN_EVERY_S = 0.3
SAME_BOX_OVERLAP = 0.5


class StockPeople:
    """YOLOX-nano on the whole frame, at about the size that it was trained for."""

    def __init__(self) -> None:
        self._detector = person_detector.PersonDetector(person_detector.prepare(weights.read(weights.YOLOX)))

    def __call__(self, image: Image) -> list[Box]:
        scale = math.sqrt(SCAN_AREA_PX / (image.shape[0] * image.shape[1]))
        scale = max(32, round(image.shape[1] * scale / 32) * 32) / image.shape[1]
        size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
        (found,) = self._detector.detect([cv2.resize(image, size)])
        return [each.box.scaled(1 / scale) for each in found]


class DetectorWithReid:
    """Takes the detection whose looks and overlap pass, trying those near its last box first."""

    def __init__(self, box: Box) -> None:
        self._detect = StockPeople()
        self._embedder = reid.ReidEmbedder(reid.repair(weights.read(weights.REID)))
        self._box = box
        self._framing = BoxOffset()
        self._gallery: deque[Floats] = deque(maxlen=GALLERY_SIZE)
        self._learned_at_s = -math.inf

    def step(self, frame: Frame) -> Box | None:
        """The first frame is the one that the box was drawn on."""
        boxes = self._detect(frame.image)
        if not self._gallery:
            return self._begin(frame, boxes)
        near = [box for box in boxes if box.intersection(self._box)]
        best = self._best(frame.image, near) or self._best(frame.image, [b for b in boxes if b not in near])
        if best is None:
            return None
        self._box, embedding = best
        alone = not any(box is not self._box and box.overlap(self._box) > 0.1 for box in boxes)
        if alone and frame.captured_at_s - self._learned_at_s >= LEARN_EVERY_S:
            self._learn(embedding, frame)
        return self._framing.apply(self._box)

    def _begin(self, frame: Frame, boxes: list[Box]) -> Box:
        """A box on a part of somebody, such as the face, keeps its place within their body's."""
        given, body = self._box, max(boxes, key=self._box.overlap, default=None)
        part = body and body.intersection(given)
        if body and part and body.overlap(given) < SAME_BOX_OVERLAP and part.area > given.area / 2:
            self._box, self._framing = body, BoxOffset.between(body, given)
        views = [given, body] if body and body.overlap(given) >= SAME_BOX_OVERLAP else [self._box]
        for embedding in self._embedder.embed(frame.image, views):
            self._learn(embedding, frame)
        return given

    def _best(self, image: Image, boxes: list[Box]) -> tuple[Box, Floats] | None:
        if not boxes:
            return None
        embeddings = self._embedder.embed(image, boxes)
        looks = np.sort(embeddings @ np.array(self._gallery).T)[:, -BEST_COSINES:].mean(axis=1)
        scores = looks + OVERLAP_WEIGHT * np.array([box.overlap(self._box) for box in boxes])
        best = int(scores.argmax())
        return (boxes[best], embeddings[best]) if scores[best] >= ACCEPTED else None

    def _learn(self, embedding: Floats, frame: Frame) -> None:
        self._gallery.append(embedding)
        self._learned_at_s = frame.captured_at_s
