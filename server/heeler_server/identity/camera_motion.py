"""Measures how the camera's own motion moved the scene between two offered frames."""

from collections.abc import Iterable

import cv2
import numpy as np

from heeler.types.arrays import Image, Warp
from heeler.types.box import Box
from heeler_server.identity.measurement import OfferedImage

THUMBNAIL_PX = 160
CORNERS, FEWEST_CORNERS = 40, 8
STILL = np.eye(3)


class CameraMotion:
    """Goes by the robot's odometry while it turns. Otherwise it follows corners of the background in a
    thumbnail, and with too few takes the camera to be still."""

    def __init__(self) -> None:
        self._before: Image | None = None
        self._turned: tuple[float, ...] = ()

    def since_last(self, picture: OfferedImage, people: Iterable[Box], turned: tuple[float, ...]) -> Warp:
        """In the robot's pixels. `people` are as they were in the frame before. `turned` is the offer's."""
        then, self._turned = self._turned, turned
        if then and turned and then != turned:
            self._before = None
            return np.reshape(turned, (3, 3)) @ np.linalg.pinv(np.reshape(then, (3, 3)))
        zoom = THUMBNAIL_PX / max(picture.bounds.w, picture.bounds.h)
        size = [max(round(side * zoom), 1) for side in picture.bounds[2:]]
        double = cv2.resize(picture.image, [2 * side for side in size])
        now = cv2.resize(cv2.cvtColor(double, cv2.COLOR_BGR2GRAY), size, interpolation=cv2.INTER_AREA)
        before, self._before = self._before, now
        if before is None or before.shape != now.shape:
            return STILL
        background = np.ones_like(now)
        for box in people:
            cv2.rectangle(background, [round(value * zoom) for value in box.grown(1.1)], 0, cv2.FILLED)
        corners = cv2.goodFeaturesToTrack(before, CORNERS, 0.02, 8, mask=background)
        if corners is None or len(corners) < FEWEST_CORNERS:
            return STILL
        moved, _, _ = cv2.calcOpticalFlowPyrLK(before, now, corners, corners.copy(), winSize=(11, 11))
        warp, agreeing = cv2.estimateAffinePartial2D(corners, moved, ransacReprojThreshold=1, maxIters=50)
        if warp is None or agreeing.sum() < max(FEWEST_CORNERS, len(corners) / 3):
            return STILL
        return np.vstack([warp / [1, 1, zoom], STILL[2]]) if 0.7 < np.linalg.det(warp[:, :2]) < 1.4 else STILL
