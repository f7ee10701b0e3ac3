"""Every cause of a stop, on the real `heeler follow` in a terminal.

A busy machine can starve any process, so nothing here is timed. test_stop_times.py holds every try to the
promise on a fake clock, and `heeler bench stops` reports these processes' worst case.
"""

import signal
import sys
from contextlib import suppress

import psutil
import pytest

from heeler_lab.benchmarks.stops import ENDINGS, FAULTS, FollowingRobot
from heeler_lab.sim.bases.pioneer_server import serve_pty, serve_tcp
from heeler_robot.bases.base import Velocity
from support.pioneer import wait_for

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs pseudo-terminals and signals")


@pytest.mark.parametrize("ending", ENDINGS)
def test_however_the_client_ends_the_base_stops_and_is_closed_with_no_latch(tmp_path, ending):
    with FollowingRobot(tmp_path, serve_pty) as robot:
        driver = robot.driver()
        ENDINGS[ending](robot)
        assert robot.process.wait(60) == {"exception": 1, "kill -9": -signal.SIGKILL}.get(ending, 0)
        wait_for(lambda: not robot.pioneer.open)
        assert robot.pioneer.setpoint == Velocity.ZERO
        assert not robot.pioneer.motors_on and robot.latch.reason() is None
        with suppress(psutil.NoSuchProcess):
            wait_for(lambda: driver.status() == psutil.STATUS_ZOMBIE)


def test_each_fault_of_a_running_client_stops_the_base_until_it_is_over(tmp_path):
    with FollowingRobot(tmp_path, serve_tcp) as robot:
        for name, fault in FAULTS.items():
            fault.cause(robot)
            wait_for(lambda: robot.pioneer.setpoint == Velocity.ZERO)
            if fault.latches:
                assert fault.latches in wait_for(robot.latch.reason), name
            fault.mend(robot)
            robot.wait_until_advancing()
        assert "Stopped by the keyboard" in robot.said() and "Traceback" not in robot.said()
