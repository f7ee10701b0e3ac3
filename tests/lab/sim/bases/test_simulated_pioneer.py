import math

import pytest

from heeler_lab.sim.bases.pioneer import SimulatedPioneer
from heeler_robot.bases.base import Velocity
from heeler_robot.bases.pioneer import status
from heeler_robot.bases.pioneer.packets import Op, Parser, command
from support.pioneer import Floor

HANDSHAKE = b"".join(map(command, (Op.SYNC0, Op.SYNC1, Op.SYNC2, Op.OPEN)))
ENABLE = command(Op.ENABLE, 1)


@pytest.fixture
def pioneer():
    pioneer = SimulatedPioneer(Floor(), "p2dx")
    answers = Parser().feed(pioneer.exchange(HANDSHAKE, 0.0), 0.0)
    assert answers[:2] == [b"\0", b"\1"] and status.decode_identity(answers[2])[1] == "P2DX"
    return pioneer


def test_motors_are_off_in_every_new_session(pioneer):
    pioneer.exchange(ENABLE + command(Op.CLOSE) + HANDSHAKE + command(Op.VEL, 200), 0.0)
    pioneer.exchange(ENABLE, 1.0)
    assert pioneer.velocity == Velocity.ZERO
    pioneer.exchange(b"", 2.0)
    assert pioneer.velocity == Velocity(0.2, 0)


def test_the_watchdog_halts_after_two_seconds_and_any_packet_resumes_the_motion(pioneer):
    pioneer.exchange(ENABLE + command(Op.VEL, 200), 0.0)
    speeds = []
    for data, now_s in [(b"", 1.95), (command(Op.PULSE)[:-1] + b"!", 3), (command(Op.PULSE), 4), (b"", 5)]:
        pioneer.exchange(data, now_s)
        speeds.append(pioneer.velocity.speed_m_s)
    assert speeds == [0.2, 0, 0, 0.2]


def test_status_comes_ten_times_a_second_with_only_the_new_sonar_readings(pioneer):
    payloads = Parser().feed(pioneer.exchange(b"", 1.0), 0.0)
    fired = [status.decode_status(payload, pioneer.model).ranges_m for payload in payloads]
    assert len(fired) == 10 and {len(ranges) for ranges in fired} == {2, 3}
    assert set().union(*fired) == set(range(8))


@pytest.mark.parametrize("packet", ["fafb06201bfb041b1f", "fafb06203b05fb2636"])
def test_both_spellings_of_wheel_speeds_turn_left(pioneer, packet):
    pioneer.exchange(bytes.fromhex(packet), 0.0)
    assert pioneer.setpoint.speed_m_s == 0 and math.isclose(pioneer.setpoint.turn_rad_s, 0.56)
