"""The networks that run on a robot, made ready from the published weights."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from heeler.networks import person_detector, reid
from heeler.networks.networks import Networks
from heeler.networks.runtime import OnnxNetwork
from heeler_server.vision import weights

log = logging.getLogger(__name__)

_PARTS: dict[str, tuple[weights.Weights, Callable[[bytes], bytes]]] = {
    "nanotrack_backbone": (weights.NANOTRACK_BACKBONE, person_detector.with_any_size),
    "nanotrack_head": (weights.NANOTRACK_HEAD, bytes),
    "person_detector": (weights.YOLOX, person_detector.prepare),
    "reid": (weights.REID, reid.repair),
}
"""Each part's published file, and what makes that run. Robots fetch them in this order."""
FOR_ROBOTS = tuple(published for published, _ in _PARTS.values())


def robot_files(cache: Path | None = None) -> dict[str, bytes]:
    """Those whose weights are on this machine, by the names that `Networks.load` gives them."""
    return _prepared(_located(cache))


def load_networks(cache: Path | None = None, *, download: bool = True) -> Networks:
    """For `Tracker(networks=...)`. With weights that cannot be had, it warns and makes do with the rest."""
    if download and (failures := weights.download(FOR_ROBOTS, cache)):
        log.warning("The tracker lacks %d of its networks. %s", len(failures), next(iter(failures.values())))
    return _loaded(_located(cache))


def _located(cache: Path | None) -> tuple[tuple[str, Path], ...]:
    found = []
    for part, (published, _) in _PARTS.items():
        with suppress(weights.MissingWeights):
            found.append((part, weights.locate(published, cache)))
    return tuple(found)


def _prepared(paths: tuple[tuple[str, Path], ...]) -> dict[str, bytes]:
    return {part: _PARTS[part][1](path.read_bytes()) for part, path in paths}


@lru_cache(1)
def _loaded(paths: tuple[tuple[str, Path], ...]) -> Networks:
    return Networks.load(**_prepared(paths), runtime=OnnxNetwork)
