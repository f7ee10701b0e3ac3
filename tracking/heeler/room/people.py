"""Finds the people in a room by pairing faces across cameras."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heeler.room.camera import CalibratedCamera
from heeler.room.head import FACE_SIZE_M, mouth_px
from heeler.types.arrays import Floats
from heeler.types.detection import Detection

Faces = Mapping[CalibratedCamera, Sequence[Detection]]
Indices = NDArray[np.intp]

_BESIDE_M = 0.06
_EXCESS = 0.4
"""How far a face may lie beside a mouth, and the log of how much too large or small it may be."""
_PAIR_SLACK = 2.0
"""Two rays place a mouth less well than all do, so a further face may be this much further off."""
_MOST_FACES = 160
"""The largest are kept. The work grows with the cube of their number."""


@dataclass(frozen=True, eq=False)
class TriangulatedPerson:
    """One person's faces in several views, and the point where they meet."""

    mouth_m: Floats
    faces: dict[CalibratedCamera, Detection]
    """Two or more."""


class FaceRays:
    """The ray through the mouth of every face of one moment."""

    def __init__(self, faces: Faces) -> None:
        self.faces = [(camera, face) for camera, found in faces.items() for face in found]
        self.faces = sorted(self.faces, key=lambda seen: -seen[1].box.h)[:_MOST_FACES]
        self.views = np.array([list(faces).index(camera) for camera, _ in self.faces], np.intp)
        self._origins_m = np.array([camera.position_m for camera, _ in self.faces]).reshape(-1, 3)
        self._rays = np.array([camera.ray(mouth_px(face)) for camera, face in self.faces]).reshape(-1, 3)
        self._heights_rad = np.array([_height_rad(camera, face) for camera, face in self.faces])

    def pairs(self, beside_m: float = _BESIDE_M) -> tuple[Indices, Floats]:
        """Every two faces that could be one person's, and that person's mouth."""
        pairs = np.argwhere(self.views[:, None] < self.views)
        mouths_m = self.meeting_points_m(pairs)
        fitting = (self.misfits(mouths_m, pairs, beside_m) < 1).all(axis=1)
        return pairs[fitting], mouths_m[fitting]

    def meeting_points_m(self, groups: Indices) -> Floats:
        """For each row of faces, the point nearest their rays."""
        rays = self._rays[groups]
        across = np.eye(3) - rays[..., None] * rays[..., None, :]
        sums = np.einsum("gnij,gnj->gi", across, self._origins_m[groups])
        return np.linalg.solve(across.sum(axis=1) + 1e-9 * np.eye(3), sums[..., None])[..., 0]

    def misfits(self, mouths_m: Floats, groups: Indices, beside_m: float = _BESIDE_M) -> Floats:
        """Of each mouth with each face in its row: 0 for an exact fit, and over 1 for another person."""
        offsets_m = mouths_m[:, None] - self._origins_m[groups]
        along_m = (offsets_m * self._rays[groups]).sum(axis=-1)
        aside_m = np.sqrt(((offsets_m**2).sum(axis=-1) - along_m**2).clip(0))
        excess = np.log((along_m * self._heights_rad[groups] / FACE_SIZE_M[1]).clip(1e-9))
        return np.maximum(aside_m / beside_m, abs(excess) / _EXCESS)


def find_people(faces: Faces) -> list[TriangulatedPerson]:
    """Each face goes to one person at most: first to those whom the most cameras agree on."""
    rays, people = FaceRays(faces), []
    pairs, mouths_m = rays.pairs()
    misfits = rays.misfits(mouths_m, np.arange(len(rays.faces))[None])
    by_view = [np.flatnonzero(rays.views == view) for view in np.unique(rays.views)]
    while len(pairs):
        nearest = np.column_stack([own[misfits[:, own].argmin(axis=1)] for own in by_view])
        support = (_PAIR_SLACK - np.take_along_axis(misfits, nearest, axis=1)).clip(0)
        best = int(support.sum(axis=1).argmax())
        group = _agreeing(rays, nearest[best][support[best] > 0], pairs[best])
        people.append(
            TriangulatedPerson(rays.meeting_points_m(group[None])[0], dict(rays.faces[i] for i in group))
        )
        misfits[:, group] = np.inf
        free = np.isin(pairs, group).sum(axis=1) == 0
        free[best] = False
        pairs, misfits = pairs[free], misfits[free]
    return people


def _agreeing(rays: FaceRays, group: Indices, pair: Indices) -> Indices:
    """`group` less the faces that do not meet the rest, or else `pair`."""
    while len(group) > 2:
        [misfits] = rays.misfits(rays.meeting_points_m(group[None]), group[None])
        if misfits.max() < 1:
            return group
        group = np.delete(group, misfits.argmax())
    return pair


def _height_rad(camera: CalibratedCamera, face: Detection) -> float:
    (x, y), half = face.box.centre, face.box.h / 2
    return float(np.linalg.norm(camera.ray(np.array([x, y - half])) - camera.ray(np.array([x, y + half]))))
