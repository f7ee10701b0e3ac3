import math

import pytest

from heeler_lab.sim.bases.laser_base import LaserBase
from heeler_lab.sim.building import Building
from heeler_lab.sim.world import World
from heeler_robot.bases.base import Velocity
from support.following import person


def test_it_scans_the_person_and_halts_by_itself_when_commands_cease():
    base = LaserBase(World(Building(open_plan=True), [person((0, 3 + 5j), (0.1, 9 + 5j))]), watchdog_s=0.25)
    states = []
    for step in range(150):
        states.append(base.sense(step * 0.02))
        if step < 50:
            base.command(Velocity(1.0, 0.0), step * 0.02)
    *_, last = states = [state for state in states if state]
    assert max(state.velocity.speed_m_s for state in states) == pytest.approx(1)
    assert last.velocity == Velocity.ZERO
    assert last.pose.x_m == pytest.approx(0.5 + 0.25 + 0.33, abs=0.08)
    ahead_m = min(last.scans[0].ranges_m[120:140])
    assert ahead_m == pytest.approx(9 - 1.7 - last.pose.x_m - 0.29, abs=0.15)
    assert math.inf in last.scans[0].ranges_m
