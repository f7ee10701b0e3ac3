"""Finds the people in a room by pairing faces across cameras."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from heeler.room.camera import Camera
from heeler.room.head import misfit, mouth_px
from heeler.types.arrays import Floats
from heeler.types.messages import Detection

Faces = Mapping[Camera, Sequence[Detection]]

_BESIDE_M = 0.06
_EXCESS = 0.4


@dataclass(frozen=True, eq=False)
class TriangulatedPerson:
    mouth_m: Floats
    faces: dict[Camera, Detection]
    """Two or more."""
    misfit: float
    """From 0, for faces that agree exactly, to 1."""


def triangulate(faces: Mapping[Camera, Detection]) -> TriangulatedPerson | None:
    """The point nearest the rays through the mouths, unless the faces cannot be one person's."""
    rays = [camera.ray(mouth_px(face)) for camera, face in faces.items()]
    across = np.array([np.eye(3) - np.outer(ray, ray) for ray in rays])
    origins = np.array([camera.position_m for camera in faces])
    mouth_m = np.linalg.lstsq(across.sum(axis=0), np.einsum("nij,nj->i", across, origins), rcond=None)[0]
    misfits = np.abs([misfit(camera, mouth_m[None], face) for camera, face in faces.items()])[..., 0]
    shares = misfits / [_BESIDE_M, _EXCESS]
    return TriangulatedPerson(mouth_m, dict(faces), float(shares.mean())) if shares.max() < 1 else None


def pairings(faces: Faces) -> list[TriangulatedPerson]:
    """Every two faces that could be one person's."""
    pairs = (
        triangulate(dict(zip(cameras, pair, strict=True)))
        for cameras in combinations(faces, 2)
        for pair in product(*(faces[camera] for camera in cameras))
    )
    return [person for person in pairs if person]


def find_people(faces: Faces) -> list[TriangulatedPerson]:
    """Each face goes to one person at most: first to those whom the most cameras agree on."""
    grown = [_with_other_views(person, faces) for person in pairings(faces)]
    people: list[TriangulatedPerson] = []
    for person in sorted(grown, key=lambda person: (-len(person.faces), person.misfit)):
        if not any(person.faces.items() & other.faces.items() for other in people):
            people.append(person)
    return people


def _with_other_views(person: TriangulatedPerson, faces: Faces) -> TriangulatedPerson:
    for camera, found in faces.items():
        if camera not in person.faces:
            wider = filter(None, (triangulate(person.faces | {camera: face}) for face in found))
            person = min(wider, key=lambda candidate: candidate.misfit, default=person)
    return person
