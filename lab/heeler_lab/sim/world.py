"""The truth: where the robot and the people are, what blocks the robot, and what its sensors return."""

import cmath
import math
import threading
from collections import deque
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Floats
from heeler_lab.sim.building import Building
from heeler_lab.sim.geometry import nearest
from heeler_lab.sim.people import RADIUS_M, TICK_S, Person
from heeler_lab.sim.renderer import SceneState
from heeler_lab.sim.sensors import laser_ranges_m, sonar_range_m
from heeler_robot.bases.base import Pose, Velocity

ROBOT_RADIUS_M = 0.22
START_RANGE_M = 1.3
START_BEARING_RAD = 0.15
WHEEL_ERROR = 0.02
"""Spread, between worlds, of how much more the base moves and turns than its odometry says."""
KEPT_STEPS = 100
LEADER_BERTH_M, STRANGER_BERTH_M, PASSING_BERTH_M = 0.9, 0.65, 0.55
"""Middle to middle: how wide of the robot the leader steps, a stranger does, and people do of each other."""
SIDESTEP_M_S = 0.7
FORESIGHT_S = 1.5
COMING_BACK_S, COMING_BACK_M_S, COMING_BACK_TO_M = 3.0, 0.4, 1.3
"""Once the robot has stood for this long, a patient leader turns to it and closes in at this rate
to this range."""
TURNING_RAD_S = 3.0


class _Step(NamedTuple):
    at_s: float
    at: complex
    heading_rad: float
    walked_s: Floats
    """How far each person has got with their script."""
    asides: Floats
    """How far each has stepped off it."""
    turned_rad: float = 0.0
    """How far the leader has turned round, to look back."""


class World:
    """A `Chassis` for a simulated base. The first person leads, and starts `start_range_m` ahead
    of the robot.

    Nobody waits for the robot, but somebody who walks steps round it and round other people, as far as the
    walls allow. Somebody who stands does not make way. With `patience_m`, nobody sets off until the robot has
    moved, everybody waits for a robot that falls that far behind, and the leader comes back to one
    that stands.
    """

    def __init__(
        self,
        building: Building,
        people: Sequence[Person],
        *,
        start_range_m: float = START_RANGE_M,
        patience_m: float | None = None,
    ) -> None:
        self.building, self.people, self._patience_m = building, people, patience_m
        self._rng = np.random.default_rng([building.seed, 4])
        self._speed_gain, self._turn_gain = self._rng.normal(1, WHEEL_ERROR, 2).tolist()
        path = people[0].path
        course = complex(path[np.argmax(abs(path - path[0]) > 0.5)] - path[0]) or 1
        start = complex(path[0]) - start_range_m * course / abs(course)
        self._ticks = np.array([len(person.path) - 1 for person in people])
        self._scripts = np.array([np.resize(person.path, self._ticks.max() + 1) for person in people])
        self.places = self._scripts[:, 0].copy()
        """Where each person is now."""
        self._velocities = np.zeros_like(self.places)
        still = np.zeros(len(people)), np.zeros_like(self.places)
        self._steps = deque([_Step(0, start, cmath.phase(course) - START_BEARING_RAD, *still)], KEPT_STEPS)
        self._lock = threading.Lock()
        self._blocked, self._advanced_at_s = False, math.inf
        self.collisions = 0
        """How often the robot has driven into a wall, a piece of furniture or a person."""

    @property
    def now_s(self) -> float:
        return self._steps[-1].at_s

    @property
    def robot(self) -> tuple[complex, float]:
        """Where it is now, and its heading."""
        return self._steps[-1].at, self._steps[-1].heading_rad

    def move(self, velocity: Velocity, dt_s: float) -> bool:
        at_s, at, heading_rad, walked_s, asides, turned_rad = self._steps[-1]
        turn_rad = velocity.turn_rad_s * dt_s * self._turn_gain
        step = cmath.rect(velocity.speed_m_s * dt_s * self._speed_gain, heading_rad + turn_rad / 2)
        blocked = step != 0 and (gap_m := self._gap_m(at + step)) < 0 and gap_m < self._gap_m(at)
        self.collisions += blocked and not self._blocked
        self._blocked = blocked or (self._blocked and self._gap_m(at) < 0.01)
        if not blocked:
            at, heading_rad = at + step, heading_rad + turn_rad
        self._advanced_at_s = at_s if abs(step) > 0.05 * dt_s else self._advanced_at_s
        eagerness = 1.0
        if self._patience_m:
            eagerness = self._eagerness(self._patience_m, at, at_s)
            left_behind = at_s - self._advanced_at_s > COMING_BACK_S
            turned_rad = min(max(turned_rad + (1 if left_behind else -1) * TURNING_RAD_S * dt_s, 0), math.pi)
        walked_s, asides = walked_s.copy(), asides.copy()
        if turned_rad == math.pi and (way := self._way_into_view(at, heading_rad)) is not None:
            eagerness = 0.0
            asides[0] += way * min(SIDESTEP_M_S * dt_s / (abs(way) + 1e-9), 1)
        crowd = walked_s, asides, self.places, self._velocities
        _walk_on(
            self._scripts, self._ticks, *crowd, self.building.obstacles, at, step / dt_s, eagerness, dt_s
        )
        with self._lock:
            self._steps.append(_Step(at_s + dt_s, at, heading_rad, walked_s, asides, turned_rad))
        return not blocked

    def echo_m(self, mount: Pose) -> float:
        return sonar_range_m(self.building, self.places, *self._placed(mount), self._rng)

    def scan_m(self, mount: Pose, bearings_rad: Floats) -> Floats:
        """The ranges of a laser at `mount`, along bearings from its axis; infinite for no return."""
        origin, axis = self._placed(mount)
        return laser_ranges_m(self.building, self.places, origin, axis * np.exp(1j * bearings_rad), self._rng)

    def moment(self, at_s: float) -> SceneState:
        """How things stood at a time in the last two seconds."""
        with self._lock:
            later = earlier = self._steps[-1]
            for step in reversed(self._steps):
                later, earlier = earlier, step
                if step.at_s <= at_s:
                    break
        share = max(at_s - earlier.at_s, 0) / (later.at_s - earlier.at_s) if later is not earlier else 0
        walked_s = (earlier.walked_s + share * (later.walked_s - earlier.walked_s)).tolist()
        asides = (earlier.asides + share * (later.asides - earlier.asides)).tolist()
        stances = [person.stance(own_s, at_s) for person, own_s in zip(self.people, walked_s, strict=True)]
        if later.turned_rad and stances[0].heading_rad is not None:
            stances[0] = stances[0]._replace(heading_rad=stances[0].heading_rad + later.turned_rad)
        return SceneState(
            earlier.at + share * (later.at - earlier.at),
            earlier.heading_rad + share * (later.heading_rad - earlier.heading_rad),
            [stance._replace(at=stance.at + aside) for stance, aside in zip(stances, asides, strict=True)],
        )

    def _eagerness(self, patience_m: float, robot: complex, at_s: float) -> float:
        """How fast the scripts run: 1 as written, and -1 backwards."""
        if self._advanced_at_s == math.inf:
            return 0.0
        stood_s = max(at_s - self._advanced_at_s - COMING_BACK_S, 0)
        leader = complex(self.places[0])
        shoulder = 0.3j * (leader - robot) / abs(leader - robot)
        if stood_s and not all(self.building.in_sight(robot, leader + side * shoulder) for side in (-1, 1)):
            return -0.6
        patience_m = max(patience_m - COMING_BACK_M_S * stood_s, COMING_BACK_TO_M)
        # Never quite still, or a stranger who waits too could block the view for good.
        slack_m = patience_m + 0.2 * math.sin(at_s / 2) - abs(leader - robot)
        return min(max(slack_m / 0.3, -1.0), 1.0)

    def _way_into_view(self, robot: complex, heading_rad: float) -> complex | None:
        """From the leader straight to a spot in front of the robot, if there is such a way."""
        leader = complex(self.places[0])
        for range_m, bearing_rad in product((COMING_BACK_TO_M + 0.2, 1.1), (0, 0.35, -0.35)):
            spot = robot + cmath.rect(range_m, heading_rad + bearing_rad)
            past_robot = abs(nearest(np.array([[leader, spot + 1e-6]]), robot) - robot) > STRANGER_BERTH_M
            if (
                past_robot
                and self.building.walkable(leader, spot, 0.25)
                and self.building.in_sight(robot, spot)
            ):
                return spot - leader
        return None

    def _placed(self, mount: Pose) -> tuple[complex, complex]:
        now = self._steps[-1]
        origin = now.at + complex(mount.x_m, mount.y_m) * cmath.rect(1, now.heading_rad)
        return origin, cmath.rect(1, now.heading_rad + mount.heading_rad)

    def _gap_m(self, at: complex) -> float:
        to_people_m = min(abs(place - at) for place in self.places.tolist()) - RADIUS_M
        return min(self.building.clearance_m(at), to_people_m) - ROBOT_RADIUS_M


@kernel
def _scripted(script: Floats, ticks: int, at_s: float) -> complex:
    tick = int(at_s / TICK_S)
    return script[tick % ticks] + (at_s / TICK_S - tick) * (script[tick % ticks + 1] - script[tick % ticks])


@kernel
def _sidestep(other: complex, closing: complex, aside: complex, course: complex, berth_m: float) -> complex:
    """How far off the script to be, to pass `berth_m` from somebody at `other` on the side already taken."""
    if (other * course.conjugate()).real < -0.5:
        return 0j
    soonest_s = (other * closing.conjugate()).real / (abs(closing) ** 2 + 1e-6)
    miss = (other - closing * min(max(soonest_s, 0.0), FORESIGHT_S)) * course.conjugate()
    if abs(miss) >= berth_m:
        return 0j
    side = math.copysign(1.0, (aside * course.conjugate()).imag - miss.imag)
    return 1j * course * (miss.imag + side * math.sqrt(berth_m**2 - miss.real**2))


@kernel
def _walk_on(
    scripts: Floats,
    ticks: Floats,
    walked_s: Floats,
    asides: Floats,
    places: Floats,
    velocities: Floats,
    obstacles: Floats,
    robot: complex,
    robot_velocity: complex,
    eagerness: float,
    dt_s: float,
) -> None:
    """Move everybody on by `dt_s`, in place."""
    for one in range(len(scripts)):
        onward_s = max(walked_s[one] + eagerness * dt_s, 0.0)
        here = _scripted(scripts[one], ticks[one], walked_s[one])
        there = _scripted(scripts[one], ticks[one], onward_s)
        velocity, aside = (there - here) / dt_s, asides[one]
        if 0.1 < abs(velocity) < 3:
            course = velocity / abs(velocity)
            berth_m = STRANGER_BERTH_M if one else LEADER_BERTH_M
            # The leader takes no notice of a robot that follows.
            goal = _sidestep(robot - there, velocity - robot_velocity * (one > 0), aside, course, berth_m)
            for other in range(len(scripts)):
                if other != one and goal == 0:
                    closing = velocity - velocities[other]
                    goal = _sidestep(places[other] - there, closing, aside, course, PASSING_BERTH_M)
            aside += (goal - aside) * min(SIDESTEP_M_S * dt_s / (abs(goal - aside) + 1e-9), 1.0)
            if aside != 0 and abs(nearest(obstacles, there + aside) - there - aside) < RADIUS_M + 0.05:
                aside = 0.9 * asides[one]
            if abs(there + aside - robot) < min(berth_m - 0.12, abs(places[one] - robot)):
                onward_s, there = walked_s[one], here
                if abs(there + aside - robot) < abs(places[one] - robot):
                    aside = asides[one]
        walked_s[one], asides[one] = onward_s, aside
        velocities[one] = (there + aside - places[one]) / dt_s
        places[one] = there + aside
