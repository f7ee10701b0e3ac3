"""A calibrated camera, in OpenCV's conventions. Room coordinates are in metres."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from heeler.types.arrays import Floats

_NEAREST_M = 0.2


@dataclass(frozen=True, eq=False)
class CalibratedCamera:
    """A fixed camera whose lens and place in the room are known."""

    name: str
    size: tuple[int, int]
    """Width and height in pixels."""
    matrix: Floats
    distortions: Floats
    rotation: Floats
    """From room to camera, as a Rodrigues vector."""
    translation_m: Floats
    fisheye: bool = False

    @cached_property
    def axes(self) -> Floats:
        """The camera's right, down and forward in the room, one a row."""
        return cv2.Rodrigues(self.rotation)[0]

    @cached_property
    def position_m(self) -> Floats:
        return -self.translation_m @ self.axes

    def project(self, points_m: Floats) -> tuple[Floats, Floats]:
        """Each point's pixel, and the pixels that a metre spans there in x and y. NaN out of sight."""
        local = points_m @ self.axes.T + self.translation_m
        depths = local[:, 2:].clip(min=_NEAREST_M)
        plane = local[:, :2] / depths
        step = 1e-3
        pixels, ahead = self._distort(np.concatenate([plane, plane + step])).reshape(2, -1, 2)
        scales = np.abs(ahead - pixels) / step / depths
        hidden = (local[:, 2] < _NEAREST_M) | (np.hypot(*plane.T) > self._reach)
        pixels[hidden] = scales[hidden] = np.nan
        return pixels, scales

    def shows(self, pixels: Floats, margin_px: Floats | float = 0.0) -> Floats:
        inside = (pixels >= margin_px) & (pixels <= np.subtract(self.size, margin_px))
        return np.asarray(inside.all(axis=-1))

    def ray(self, pixel: Floats) -> Floats:
        """The unit vector from the camera through a pixel."""
        point = np.asarray(pixel, float).reshape(1, 1, 2)
        if self.fisheye:
            plane = cv2.fisheye.undistortPoints(point, self.matrix, self.distortions)
        else:
            criteria = (cv2.TERM_CRITERIA_COUNT, 30, 0.0)
            same = np.eye(3)
            plane = cv2.undistortPointsIter(point, self.matrix, self.distortions, same, same, criteria)
        direction = np.append(plane, 1) @ self.axes
        return direction / np.linalg.norm(direction)

    def _distort(self, plane: Floats) -> Floats:
        if self.fisheye:
            return cv2.fisheye.distortPoints(plane[None], self.matrix, self.distortions).reshape(-1, 2)
        points, still = cv2.convertPointsToHomogeneous(plane), np.zeros(3)
        return cv2.projectPoints(points, still, still, self.matrix, self.distortions)[0].reshape(-1, 2)

    @cached_property
    def _reach(self) -> float:
        """Beyond this tangent the lens model folds back, and would put a point beside the camera in view."""
        tangents = np.tan(np.radians(np.arange(86)))
        folds = np.diff(self._distort(np.outer(tangents, [1, 0]))[:, 0]) <= 0
        return float(tangents[folds.argmax() if folds.any() else -1])


def level_axes(cameras: Sequence[CalibratedCamera]) -> Floats:
    """Two level directions and up, one a row. A calibration does not say which way is up, but cameras do."""
    rights = np.array([camera.axes[0] for camera in cameras])
    tops = -np.mean([camera.axes[1] for camera in cameras], axis=0)
    # Cameras tilt down freely but seldom roll, so up is square to every camera's right.
    up = np.linalg.solve(rights.T @ rights + 0.02 * np.eye(3), tops)
    up /= np.linalg.norm(up)
    nearest = int(np.abs(up).argmax())
    if abs(up[nearest]) > np.cos(np.radians(15)):
        up = np.eye(3)[nearest] * np.sign(up[nearest])
    first = np.eye(3)[(nearest + 1) % 3]
    first = first - up * (first @ up)
    first /= np.linalg.norm(first)
    return np.array([first, np.cross(up, first), up])
