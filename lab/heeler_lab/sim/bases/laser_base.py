"""A round base with a scanning laser, such as many ROS 2 robots are."""

import math

import numpy as np

from heeler_lab.sim.bases.pioneer import STEP_S, Axis
from heeler_lab.sim.world import ROBOT_RADIUS_M, World
from heeler_robot.bases.base import ORIGIN, BaseLimits, Pose, Scan, Velocity
from heeler_robot.bases.driver import BaseState, Driver

TOP_SPEED_M_S, TOP_TURN_RAD_S = 2.0, 2.5
ACCELERATION_M_S2, BRAKING_M_S2, TURN_ACCELERATION_RAD_S2 = 1.0, 1.5, 4.0
STEPS_A_SCAN = 5
LASER = Pose(0.15, 0.0, 0.0)
BEARINGS_RAD = np.radians(np.arange(-120, 121))
RANGES_M = 0.06, 8.0


class LaserBase(Driver):
    """Moves `world` on by the clock that it is given, virtual or real. It scans 240 degrees, 10
    times a second,
    and halts `watchdog_s` after its last command."""

    name = "simulated base with a laser"

    def __init__(self, world: World, watchdog_s: float = 0.25) -> None:
        self.limits = BaseLimits(
            ROBOT_RADIUS_M, ROBOT_RADIUS_M, TOP_SPEED_M_S, TOP_TURN_RAD_S, BRAKING_M_S2, watchdog_s
        )
        self._world, self._watchdog_s = world, watchdog_s
        self._drive = Axis(TOP_SPEED_M_S, ACCELERATION_M_S2)
        self._drive.set_ramp(-BRAKING_M_S2)
        self._turn = Axis(TOP_TURN_RAD_S, TURN_ACCELERATION_RAD_S2)
        self._pose = ORIGIN
        self._started_at_s: float | None = None
        self._commanded_at_s = -math.inf
        self._steps = 0
        self._stalled = False

    def connect(self) -> None:
        self.close()

    def close(self) -> None:
        self._drive.setpoint = self._turn.setpoint = 0.0

    def command(self, velocity: Velocity, now_s: float) -> None:
        self._drive.setpoint, self._turn.setpoint = velocity.speed_m_s, velocity.turn_rad_s
        self._commanded_at_s = now_s

    def sense(self, now_s: float) -> BaseState | None:
        if self._started_at_s is None:
            self._started_at_s = now_s - STEP_S
        state = None
        while (at_s := self._started_at_s + (self._steps + 1) * STEP_S) <= now_s + 1e-9:
            self._steps += 1
            powered = at_s - self._commanded_at_s < self._watchdog_s
            velocity = Velocity(self._drive.step(powered), self._turn.step(powered))
            if self._world.move(velocity, STEP_S):
                half_rad, length_m = velocity.turn_rad_s * STEP_S / 2, velocity.speed_m_s * STEP_S
                step = Pose(length_m * math.cos(half_rad), length_m * math.sin(half_rad), 2 * half_rad)
                self._pose = self._pose.plus(step)
            else:
                self._stalled, self._drive.speed, self._turn.speed = True, 0.0, 0.0
            if self._steps % STEPS_A_SCAN == 0:
                state = BaseState(at_s, self._pose, velocity, [self._scan()], stalled=self._stalled)
                self._stalled = False
        return state

    def _scan(self) -> Scan:
        ranges_m = self._world.scan_m(LASER, BEARINGS_RAD)
        ranges_m[ranges_m > RANGES_M[1]] = math.inf
        ranges_m[ranges_m < RANGES_M[0]] = -math.inf
        first_rad, second_rad = BEARINGS_RAD[:2].tolist()
        return Scan(
            "laser", LASER, ranges_m.tolist(), RANGES_M[1], RANGES_M[0], first_rad, second_rad - first_rad
        )
