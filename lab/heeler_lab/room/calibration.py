"""Reads the calibration files of Anipose, Pose2Sim and Caliscope, and pairs their cameras with videos."""

import math
import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from heeler.errors import HeelerError
from heeler.room.camera import CalibratedCamera
from heeler.types.arrays import Floats
from heeler_lab.room.scale import UNITS_M, unit_name
from heeler_robot.files.toml_file import read_toml

MAX_CAMERAS = 32
_KEYS = ("size", "matrix", "distortions", "rotation", "translation")
_NARROWEST_RIG_M, _WIDEST_ROOM_M = 0.05, 50.0


def read_calibration(path: Path, unit_m: float = 1.0) -> list[CalibratedCamera]:
    """`unit_m` is the length of the file's unit: 0.001 for millimetres."""
    cameras = read_cameras(path, unit_m)
    check_distances(cameras, path, unit_m)
    return cameras


def read_cameras(path: Path, unit_m: float) -> list[CalibratedCamera]:
    """Whatever their distances."""
    written = read_toml(path)
    if isinstance(array := written.get("cameras"), dict | list):  # Caliscope's [cameras.0]
        numbered = array.items() if isinstance(array, dict) else enumerate(array)
        written = {f"cam_{number}": table for number, table in numbered}
    tables = {
        key: table
        for key, table in written.items()
        if isinstance(table, dict) and key != "metadata" and (key.startswith("cam") or table.keys() & _KEYS)
    }
    if not 2 <= len(tables) <= MAX_CAMERAS:
        raise HeelerError(
            f"{path} must describe 2 to {MAX_CAMERAS} cameras, but has {len(tables)}. "
            f"Each is a table such as [cam_0], with {', '.join(_KEYS)}."
        )
    cameras = [
        _camera(str(table.get("name", "")).strip() or key, table, path, unit_m)
        for key, table in tables.items()
    ]
    for one, other in combinations(cameras, 2):
        if one.name.casefold() == other.name.casefold():
            raise HeelerError(f"{path}: cameras {one.name} and {other.name} have the same name. Rename one.")
    return cameras


def check_distances(cameras: Sequence[CalibratedCamera], path: Path, unit_m: float) -> None:
    """Raises unless the cameras could stand in one room."""
    apart_m = {pair: math.dist(pair[0].position_m, pair[1].position_m) for pair in combinations(cameras, 2)}
    widest_m = max(apart_m.values())
    if widest_m > _WIDEST_ROOM_M or 0 < widest_m < _NARROWEST_RIG_M:
        units = widest_m / unit_m
        fitting = [
            f"--unit {name} makes that {units * metres:.1f} m"
            for name, metres in UNITS_M.items()
            if _NARROWEST_RIG_M <= units * metres <= _WIDEST_ROOM_M
        ]
        advice = "; ".join(fitting) or "--unit m, cm, mm or a length in metres"
        raise HeelerError(
            f"{path}: with {unit_name(unit_m)} as the unit, the cameras are {widest_m:.4g} m apart. "
            f"Give the unit of its translations: {advice}."
        )
    for (one, other), distance_m in apart_m.items():
        if distance_m < 0.01:
            raise HeelerError(
                f"{path}: cameras {one.name} and {other.name} stand in the same place. "
                "Calibrate their rotation and translation."
            )


def _camera(name: str, table: dict[str, Any], path: Path, unit_m: float) -> CalibratedCamera:
    where = f"{path}: camera {name}"
    fisheye = table.get("fisheye", False)
    if not isinstance(fisheye, bool):
        raise HeelerError(f"{where}: fisheye must be true or false, without quotes, not {fisheye!r}.")
    size = _numbers(table, "size", (2,), where)
    matrix = _numbers(table, "matrix", (9,), where).reshape(3, 3)
    if size.min() < 1 or (size % 1).any():
        raise HeelerError(f"{where}: size must be the width and height in pixels, not {size.tolist()}.")
    if min(matrix[0, 0], matrix[1, 1]) <= 0 or matrix[2].tolist() != [0, 0, 1]:
        raise HeelerError(f"{where}: matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], with fx, fy > 0.")
    if not ((matrix[:2, 2] > 0) & (matrix[:2, 2] < size)).all():
        raise HeelerError(f"{where}: the matrix puts the centre outside its size. Calibrate at that size.")
    return CalibratedCamera(
        name,
        (int(size[0]), int(size[1])),
        matrix,
        _numbers(table, "distortions", (4,) if fisheye else (4, 5, 8, 12, 14), where),
        _rotation(table, where),
        _numbers(table, "translation", (3,), where) * unit_m,
        fisheye,
    )


def _rotation(table: dict[str, Any], where: str) -> Floats:
    numbers = _numbers(table, "rotation", (3, 9), where)
    if len(numbers) == 3:
        return numbers
    matrix = numbers.reshape(3, 3)
    if not np.allclose(matrix @ matrix.T, np.eye(3), atol=0.01) or np.linalg.det(matrix) < 0:
        raise HeelerError(f"{where}: rotation must be a Rodrigues vector or a rotation matrix.")
    return cv2.Rodrigues(matrix)[0].ravel()


def _numbers(table: dict[str, Any], key: str, counts: Sequence[int], where: str) -> Floats:
    if key not in table:
        raise HeelerError(f"{where} has no {key}. It needs {', '.join(_KEYS)}.")
    try:
        numbers = np.array(table[key], float).ravel()
    except (TypeError, ValueError, OverflowError):
        numbers = np.empty(0)
    if len(numbers) not in counts or not (np.abs(numbers) < 1e9).all():
        wanted = " or ".join(map(str, counts))
        raise HeelerError(f"{where}: {key} must be {wanted} numbers, not {str(table[key])[:120]}.")
    return numbers


def cameras_of(videos: Sequence[Path], cameras: Sequence[CalibratedCamera]) -> list[CalibratedCamera]:
    """Each video's camera: the one named in the video's name, and otherwise by the order of the file."""
    if len(videos) < 2:
        raise HeelerError("3D needs two or more videos, one for each camera.")
    for one, other in combinations(videos, 2):
        if one.resolve() == other.resolve():
            raise HeelerError(f"{one} is given twice. Give one video for each camera.")
    named = [_named_in(video, cameras) for video in videos]
    if len(set(named) - {None}) == len(videos):
        return [camera for camera in named if camera]
    names = ", ".join(camera.name for camera in cameras)
    if len(videos) != len(cameras):
        raise HeelerError(
            f"The calibration has {len(cameras)} cameras ({names}), and there are {len(videos)} videos. "
            "Give one video for each in that order, or put its camera's name in each video's name."
        )
    for video, camera, placed in zip(videos, named, cameras, strict=True):
        if camera and camera is not placed and named.count(camera) == 1:
            raise HeelerError(
                f"{video} is named after camera {camera.name}, but stands in the place of {placed.name}. "
                f"Give the videos in the order {names}, or name each after its camera."
            )
    return list(cameras)


def _named_in(video: Path, cameras: Sequence[CalibratedCamera]) -> CalibratedCamera | None:
    stem = video.name if video.is_dir() else video.stem
    found = [
        c for c in cameras if re.search(rf"(?<![^\W_]){re.escape(c.name)}(?![^\W_])", stem, re.IGNORECASE)
    ]
    return found[0] if len(found) == 1 else None
