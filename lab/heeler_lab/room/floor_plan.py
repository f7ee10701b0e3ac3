"""Draws the cameras' views beside a plan of the room."""

import math
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from heeler.room.camera import CalibratedCamera, level_axes
from heeler.room.tracker import RoomEstimate
from heeler.types.arrays import Floats, Image
from heeler.types.estimate import State
from heeler_lab.room.footage import SynchronisedFrames

_TILE_PX = (480, 360)
_TRAIL_FRAMES = 100
_REACH_M = 4.0
_COLOURS = {State.TRACKING: (60, 200, 60), State.COASTING: (0, 170, 255), State.LOST: (70, 70, 230)}
_INK = (200, 200, 200)


class FloorPlan:
    """Draws the views beside a plan of the room, with the track so far."""

    def __init__(self, cameras: Sequence[CalibratedCamera]) -> None:
        self._cameras = cameras
        self._level = level_axes(cameras)[:2]
        self._trail: deque[Floats] = deque(maxlen=_TRAIL_FRAMES)
        corners = np.vstack([_wedge(camera, _REACH_M) for camera in cameras]) @ self._level.T
        low, high = corners.min(axis=0) - 0.7, corners.max(axis=0) + 0.7
        self._middle, self._px_m = (low + high) / 2, float((_TILE_PX / (high - low)).min())

    def draw(self, moment: SynchronisedFrames, estimate: RoomEstimate) -> Image:
        tiles = [self._view(camera, moment, estimate) for camera in self._cameras]
        tiles.append(self._plan(moment, estimate))
        columns = math.ceil(math.sqrt(len(tiles)))
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
        return np.vstack(
            [np.hstack(tiles[first : first + columns]) for first in range(0, len(tiles), columns)]
        )

    def _view(self, camera: CalibratedCamera, moment: SynchronisedFrames, estimate: RoomEstimate) -> Image:
        tile = np.zeros((*_TILE_PX[::-1], 3), np.uint8)
        if frame := moment.frames.get(camera):
            scale = float(np.divide(_TILE_PX, camera.size).min())
            width, height = (max(1, int(side * scale)) for side in camera.size)
            tile[:height, :width] = cv2.resize(frame.image, (width, height), interpolation=cv2.INTER_AREA)
            if estimate.mouth_m is not None:
                pixel = camera.project(estimate.mouth_m[None])[0][0]
                if camera.shows(pixel):
                    cv2.circle(tile, _point(pixel * scale), 5, _COLOURS[estimate.state], 2, cv2.LINE_AA)
        _label(tile, camera.name if frame else f"{camera.name}: no frame", (8, 20), _INK)
        return tile

    def _plan(self, moment: SynchronisedFrames, estimate: RoomEstimate) -> Image:
        tile = np.full((*_TILE_PX[::-1], 3), 30, np.uint8)
        for camera in self._cameras:
            wedge = self._pixels(_wedge(camera, 0.5))
            _label(tile, camera.name, _point(wedge[0] - [45, 0]), _INK)
            cv2.polylines(tile, [wedge], True, _INK, 1, cv2.LINE_AA)
        if estimate.mouth_m is None:
            self._trail.clear()
        else:
            self._trail.append(estimate.mouth_m)
            trail = self._pixels(np.array(self._trail))
            cv2.polylines(tile, [trail], False, (140, 140, 140), 1, cv2.LINE_AA)
            cv2.circle(tile, _point(trail[-1]), 6, _COLOURS[estimate.state], -1, cv2.LINE_AA)
        _label(tile, f"frame {moment.index}: {estimate.state}", (8, 20), _COLOURS[estimate.state])
        bottom = _TILE_PX[1] - 10
        cv2.line(tile, (8, bottom), (8 + round(self._px_m), bottom), _INK)
        _label(tile, "1 m", (8, bottom - 8), _INK)
        return tile

    def _pixels(self, points_m: Floats) -> Floats:
        """As seen from above."""
        offsets = (points_m @ self._level.T - self._middle) * [self._px_m, -self._px_m]
        return (offsets + np.divide(_TILE_PX, 2)).round().astype(np.int32)


def _wedge(camera: CalibratedCamera, length_m: float) -> Floats:
    """The camera, and the left and right ends of its view."""
    width, height = camera.size
    rays = [camera.ray(np.array([x, height / 2])) for x in (0, width)]
    return camera.position_m + length_m * np.array([np.zeros(3), *rays])


def _point(pixel: Floats) -> tuple[int, int]:
    return round(pixel[0]), round(pixel[1])


def _label(tile: Image, text: str, at: tuple[int, int], colour: tuple[int, int, int]) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
    cv2.rectangle(tile, (at[0] - 2, at[1] + 4), (at[0] + width + 2, at[1] - height - 2), (30, 30, 30), -1)
    cv2.putText(tile, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
