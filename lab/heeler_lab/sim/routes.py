"""Recordings for the thesis's chapter 4: one training route, and six test routes walked three times each.

The person walks backwards, facing a camera that trails about a metre behind. Nothing here is steered by a
tracker, so every system sees the same frames. The repeats differ in weather and in the exact path.
"""

import cmath
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_lab.sim.building import Building
from heeler_lab.sim.paths import lengths_m
from heeler_lab.sim.people import CIRCUIT, corners, leader
from heeler_lab.sim.renderer import EXPOSURE_S, Renderer, SceneState
from heeler_robot.cameras.lens import CameraSettings

CAMERA = CameraSettings(field_of_view_deg=40, pitch_deg=44)
"""Narrow, so that the face is some 90 px wide and survives the thesis's downsampling."""
SIZE = (640, 480)
PACE_M_S = 0.5
TRAILING_M = 1.1
TEST_PATHS = ((0, 1, 4), (1, 2, 5), (2, 5, 4), (5, 4, 3), (4, 3, 0), (3, 0, 1))
WEATHER = (1.0, 0.88, 1.1)


@dataclass(frozen=True)
class Route:
    """One recorded walk."""

    name: str
    rooms: tuple[int, ...]
    brightness: float
    seed: int
    count: int
    """Frames. Fewer cover the same ground at a lower frame rate."""

    def frames(self) -> Iterator[tuple[Frame, Box | None]]:
        """Each frame with the true box of the face."""
        building = Building(brightness=self.brightness)
        rng = np.random.default_rng(self.seed)
        points = corners(building, self.rooms)
        seconds = lengths_m(points)[-1] / PACE_M_S
        person = replace(leader(points, PACE_M_S, seconds, rng, easy=True), face_height_m=1.6, head_scale=1.0)
        renderer = Renderer(building, [person], CAMERA, SIZE)
        start_s = TRAILING_M / PACE_M_S
        phase_rad = rng.uniform(0, 2 * np.pi)
        times_s = np.linspace(start_s, seconds, self.count).tolist()

        def moment(at_s: float) -> SceneState:
            stance = person.stance(at_s, at_s)
            behind = person.position(at_s - start_s) - stance.at
            at = stance.at + behind / abs(behind) * TRAILING_M * (1 + 0.1 * np.sin(0.5 * at_s + phase_rad))
            weave_rad = 0.1 * np.sin(0.9 * at_s + phase_rad)
            return SceneState(at, cmath.phase(person.position(at_s - 0.3) - at) + weave_rad, [stance])

        for index, at_s in enumerate(times_s):
            now = moment(at_s)
            image = renderer.render(now, moment(at_s - EXPOSURE_S))
            yield Frame(index, at_s - start_s, image), renderer.face_box(now, 0)


def training_route(count: int = 500) -> Route:
    """Once through all six rooms."""
    return Route("training", CIRCUIT, 1.0, 0, count)


def test_routes(count: int = 150) -> list[Route]:
    """Each through three rooms."""
    return [
        Route(f"{path}{'abc'[repeat]}", rooms, brightness, 10 * path + repeat, count)
        for path, rooms in enumerate(TEST_PATHS, 1)
        for repeat, brightness in enumerate(WEATHER)
    ]
