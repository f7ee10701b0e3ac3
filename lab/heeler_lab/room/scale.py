"""The unit of a calibration, and a check of it against the size of the faces in its videos."""

import math
from itertools import combinations, islice, product
from statistics import median

import numpy as np

from heeler.errors import HeelerError
from heeler.room.camera import CalibratedCamera
from heeler.room.head import FACE_SIZE_M, mouth_px
from heeler.room.people import Faces
from heeler.types.detection import Detection

UNITS_M = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_NAMES = {1.0: "metres", 0.01: "centimetres", 0.001: "millimetres", 0.3048: "feet", 0.0254: "inches"}
_MISS = 0.2
"""In face heights: how near two cameras' rays pass when they see one mouth."""
_SIZES_DIFFER = 1.35
_WRONG_BY = 1.5
"""Beyond this ratio, the tracker takes no face for one."""
_MOST_PAIRS = 6
_ENOUGH_FACES, _FEWEST_FACES = 10, 3


def parse_unit(text: str) -> float:
    """In metres, from `m`, `cm`, `mm` or a number."""
    try:
        unit_m = UNITS_M.get(text.strip().lower()) or float(text)
    except ValueError:
        unit_m = math.nan
    if not 1e-6 <= unit_m <= 1e3:
        raise HeelerError(f"--unit is m, cm, mm or a length in metres, such as 0.126, and not {text!r}.")
    return unit_m


def unit_name(unit_m: float) -> str:
    return _NAMES.get(unit_m, f"{unit_m:g} m")


class ScaleCheck:
    """Rays meet at any scale, and where they meet says how large a face would have to be."""

    def __init__(self, unit_m: float) -> None:
        self._unit_m = unit_m
        self._heights_m: list[float] = []
        self._chances = 0

    def count(self, faces: Faces) -> None:
        """Take the faces of one moment. Raises as soon as the unit is clearly wrong."""
        if len(self._heights_m) >= _ENOUGH_FACES or self._chances > 2 * _ENOUGH_FACES:
            return
        if sum(map(bool, faces.values())) < 2:
            return
        self._chances += 1
        heights_m = [
            height_m
            for cameras in islice(combinations(filter(faces.get, faces), 2), _MOST_PAIRS)
            for pair in product(*(faces[camera] for camera in cameras))
            if (height_m := _face_height_m(dict(zip(cameras, pair, strict=True))))
        ]
        if heights_m:
            self._heights_m.append(
                min(heights_m, key=lambda height_m: abs(math.log(height_m / FACE_SIZE_M[1])))
            )
        if len(self._heights_m) == _ENOUGH_FACES:
            self.check()

    def check(self) -> None:
        """Rays that meet by luck, as with swapped videos, do so seldom and at no steady size."""
        if len(self._heights_m) < max(_FEWEST_FACES, self._chances / 2):
            return
        height_m = median(self._heights_m)
        steady = median(abs(math.log(each / height_m)) for each in self._heights_m) < 0.1
        if not steady or 1 / _WRONG_BY < height_m / FACE_SIZE_M[1] < _WRONG_BY:
            return
        unit_m = self._unit_m * FACE_SIZE_M[1] / height_m
        known_m = min(_NAMES, key=lambda metres: abs(math.log(metres / unit_m)))
        if abs(math.log(known_m / unit_m)) < 0.3:
            option = next((name for name, metres in UNITS_M.items() if metres == known_m), known_m)
            advice = f"Its unit seems to be {_NAMES[known_m]}: give --unit {option}."
        else:
            advice = (
                f"Its unit seems to be about {unit_m:.2g} m, give or take a fifth. If that is a square of "
                "the calibration board, give its exact side in metres as --unit."
            )
        raise HeelerError(
            f"With {unit_name(self._unit_m)} as the calibration's unit, faces are {height_m:.2g} m tall. "
            + advice
        )


def _face_height_m(faces: dict[CalibratedCamera, Detection]) -> float | None:
    """None unless the two could be one face, at some scale."""
    one, other = faces
    rays = np.column_stack([one.ray(mouth_px(faces[one])), -other.ray(mouth_px(faces[other]))])
    between_m = other.position_m - one.position_m
    ranges_m = np.linalg.lstsq(rays, between_m, rcond=None)[0]
    least_m, most_m = sorted(
        range_m * abs(ray @ camera.axes[2]) * faces[camera].box.h / camera.matrix[1, 1]
        for camera, ray, range_m in zip(faces, rays.T, ranges_m, strict=True)
    )
    meet = np.linalg.norm(rays @ ranges_m - between_m) < _MISS * least_m
    return math.sqrt(least_m * most_m) if meet and most_m < _SIZES_DIFFER * least_m else None
