"""The truth: where the robot and the people are, what blocks the robot, and what its sonar hears."""

import cmath
import math
import threading
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from heeler_lab.sim.building import Building
from heeler_lab.sim.people import RADIUS_M, Person
from heeler_lab.sim.renderer import SceneState
from heeler_robot.bases.base import Pose, Velocity

ROBOT_RADIUS_M = 0.22
START_RANGE_M = 1.3
START_BEARING_RAD = 0.15
HALF_CONE_RAD = math.radians(15)
CONE = np.exp(1j * np.linspace(-HALF_CONE_RAD, HALF_CONE_RAD, 7))
SONAR_NOISE_M = 0.01
LEGS_RADIUS_M = 0.14
WHEEL_ERROR = 0.02
"""Spread, between worlds, of how much more the base moves and turns than its odometry says."""
PATIENCE_M = 2.0
KEPT_STEPS = 100


class _Step(NamedTuple):
    at_s: float
    walked_s: float
    at: complex
    heading_rad: float


class World:
    """A `Body` for the simulated Pioneer. The first person leads, and starts just ahead of the robot.

    `patient` people wait for a robot that falls behind, and walk back to one that is far off.
    """

    def __init__(self, building: Building, people: Sequence[Person], *, patient: bool = False) -> None:
        self.building, self.people, self._patient = building, people, patient
        self._rng = np.random.default_rng([building.seed, 4])
        self._speed_gain, self._turn_gain = self._rng.normal(1, WHEEL_ERROR, 2).tolist()
        path = people[0].path
        course = complex(path[np.argmax(abs(path - path[0]) > 0.5)] - path[0])
        start = complex(path[0]) - START_RANGE_M * course / abs(course)
        self._steps = deque([_Step(0, 0, start, cmath.phase(course) - START_BEARING_RAD)], KEPT_STEPS)
        self._lock = threading.Lock()
        self._blocked = False
        self.collisions = 0
        """How often the robot has driven into a wall or a person."""

    @property
    def now_s(self) -> float:
        return self._steps[-1].at_s

    def move(self, velocity: Velocity, dt_s: float) -> bool:
        at_s, walked_s, at, heading_rad = self._steps[-1]
        turn_rad = velocity.turn_rad_s * dt_s * self._turn_gain
        onward = at + cmath.rect(velocity.speed_m_s * dt_s * self._speed_gain, heading_rad + turn_rad / 2)
        blocked = onward != at and (gap_m := self._gap_m(onward)) < 0 and gap_m < self._gap_m(at)
        self.collisions += blocked and not self._blocked
        self._blocked = blocked or (self._blocked and self._gap_m(at) < 0.01)
        if not blocked:
            at, heading_rad = onward, heading_rad + turn_rad
        eagerness = 1.0
        if self._patient:
            # Never quite still, or a stranger who waits too could block the view for good.
            slack_m = PATIENCE_M + 0.2 * math.sin(at_s / 2) - abs(self.people[0].position(walked_s) - at)
            eagerness = min(max(slack_m / 0.3, -1), 1)
        with self._lock:
            self._steps.append(_Step(at_s + dt_s, max(walked_s + eagerness * dt_s, 0), at, heading_rad))
        return not blocked

    def echo_m(self, mount: Pose) -> float:
        _, walked_s, at, heading_rad = self._steps[-1]
        origin = at + complex(mount.x_m, mount.y_m) * cmath.rect(1, heading_rad)
        axis = cmath.rect(1, heading_rad + mount.heading_rad)
        ranges_m = [float(self.building.wall_ranges_m(np.array([origin]), axis * CONE).min())]
        # A doorpost has a face toward the robot even when its wall is seen end on.
        posts = (self.building.walls - origin) / axis
        ranges_m += abs(posts[abs(np.angle(posts)) < HALF_CONE_RAD]).tolist()
        for person in self.people:
            range_m, bearing_rad = cmath.polar((person.position(walked_s) - origin) / axis)
            if abs(bearing_rad) < HALF_CONE_RAD + math.atan2(LEGS_RADIUS_M, range_m):
                ranges_m.append(range_m - LEGS_RADIUS_M)
        return min(ranges_m) + self._rng.normal(0, SONAR_NOISE_M)

    def moment(self, at_s: float) -> SceneState:
        """How things stood at a time in the last two seconds."""
        with self._lock:
            later = earlier = self._steps[-1]
            for step in reversed(self._steps):
                later, earlier = earlier, step
                if step.at_s <= at_s:
                    break
        share = max(at_s - earlier.at_s, 0) / (later.at_s - earlier.at_s) if later is not earlier else 0
        walked_s = earlier.walked_s + share * (later.walked_s - earlier.walked_s)
        return SceneState(
            earlier.at + share * (later.at - earlier.at),
            earlier.heading_rad + share * (later.heading_rad - earlier.heading_rad),
            [person.stance(walked_s, at_s) for person in self.people],
        )

    def _gap_m(self, at: complex) -> float:
        walked_s = self._steps[-1].walked_s
        to_people_m = (abs(person.position(walked_s) - at) - RADIUS_M for person in self.people)
        return min(self.building.clearance_m(at), *to_people_m) - ROBOT_RADIUS_M
