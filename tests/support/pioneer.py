"""A simulated Pioneer among walls, on the virtual clock or in real time."""

import math
import subprocess
import sys
import time

import numpy as np

from heeler_lab.sim.bases.pioneer import SimulatedPioneer
from heeler_lab.sim.bases.pioneer_virtual import virtual_base
from heeler_robot.bases.base import DriveCommand, Pose, Velocity
from heeler_robot.bases.pioneer.models import MODELS
from heeler_robot.bases.pioneer.packets import Op, Parser, argument, command
from heeler_robot.safety.rules import SafetySettings

CRUISE = Velocity(0.3, 0.0)


def wall(start, end):
    """Points 1 cm apart, each given as x + iy."""
    return np.linspace(start, end, max(2, round(abs(end - start) / 0.01)))


class Floor:
    """A `Body`: a disc among points, each of which echoes into any 30-degree cone that holds it."""

    def __init__(self, *walls, radius_m=0.22):
        self.points = np.concatenate([[1e6 + 0j], *walls])
        self.radius_m = radius_m
        self.pose = Pose(0.0, 0.0, 0.0)
        self.collided = False
        self.jammed = False

    def gap_m(self, pose=None):
        x, y, _ = pose or self.pose
        return np.abs(self.points - complex(x, y)).min() - self.radius_m

    def move(self, velocity, dt_s):
        half = Pose(0.0, 0.0, velocity.turn_rad_s * dt_s / 2)
        pose = self.pose.plus(half).plus(Pose(velocity.speed_m_s * dt_s, 0.0, 0.0)).plus(half)
        if self.jammed or self.gap_m(pose) < 0:
            self.collided = True
            return False
        self.pose = pose
        return True

    def echo_m(self, mount):
        x, y, heading = self.pose.plus(mount)
        offsets = (self.points - complex(x, y)) * np.exp(-1j * heading)
        return np.abs(offsets[np.abs(np.angle(offsets)) <= math.radians(15)]).min(initial=math.inf)


class WatchedPioneer(SimulatedPioneer):
    """Keeps what it was told, and when it was last under orders to move."""

    def __init__(self, body=None, model="p3dx-sh"):
        super().__init__(body or Floor(), model)
        self.heard = []
        self.mute = False
        self.told_to_move_at_s = None
        self._listener = Parser()

    def exchange(self, data, now_s):
        if self.setpoint != Velocity.ZERO:
            self.told_to_move_at_s = now_s
        self.heard += [(now_s, payload[0], argument(payload)) for payload in self._listener.feed(data, now_s)]
        answer = super().exchange(data, now_s)
        return b"" if self.mute else answer

    def leave_open_and_moving(self, now_s):
        for op in (Op.SYNC0, Op.SYNC1, Op.SYNC2, Op.OPEN):
            self.exchange(command(op), now_s)
        self.exchange(command(Op.ENABLE, 1) + command(Op.VEL, 300) + command(Op.RVEL, 20), now_s)
        self.heard.clear()


class Rig:
    """The driver and its safety rules on the virtual clock, given 25 orders a second."""

    def __init__(self, *walls, model="p3dx-sh", pioneer=WatchedPioneer, **settings):
        self.floor = Floor(*walls, radius_m=MODELS[model].radius_m)
        self.pioneer = pioneer(self.floor, model)
        self.base = virtual_base(self.pioneer, SafetySettings(**settings))
        self.now_s = 0.0
        self.readings = []

    def run(self, seconds, velocity=CRUISE, person_x_m=None, seen_at_s=None):
        """With no velocity, no orders are given."""
        for _ in range(round(seconds / 0.04)):
            self.now_s += 0.04
            self.readings += self.base.readings(self.now_s)
            if velocity:
                range_m = None if person_x_m is None else person_x_m(self.now_s) - self.floor.pose.x_m
                self.base.drive(DriveCommand(velocity, seen_at_s or self.now_s, range_m))
        return self


def wait_for(condition, seconds=60):
    deadline_s = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.01)
    return result


def drive_until(base, condition, velocity=CRUISE):
    """Keep giving a real driver fresh orders."""

    def step():
        base.drive(DriveCommand(velocity, time.monotonic()))
        return condition()

    wait_for(step)


def stop_delay_s(pioneer, cause):
    """From `cause` until the base has been told to stand. Its own watchdog does not count."""
    wait_for(lambda: pioneer.velocity != Velocity.ZERO and pioneer.setpoint != Velocity.ZERO)
    caused_at_s = time.monotonic()
    cause()
    wait_for(lambda: pioneer.setpoint == Velocity.ZERO)
    return pioneer.told_to_move_at_s - caused_at_s


def heeler(*arguments):
    command_line = [sys.executable, "-m", "heeler_cli", *map(str, arguments)]
    return subprocess.run(command_line, capture_output=True, text=True, timeout=120)
