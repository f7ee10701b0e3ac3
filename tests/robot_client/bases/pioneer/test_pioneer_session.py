import random
from itertools import pairwise

import pytest

from heeler_lab.sim.bases import pioneer as firmware
from heeler_robot.bases.base import Velocity
from heeler_robot.bases.pioneer.models import MODELS
from heeler_robot.bases.pioneer.packets import HEADER, Op, Parser, command, frame
from heeler_robot.bases.pioneer.session import PioneerSession
from heeler_robot.safety.rules import NO_WATCHDOG
from support.pioneer import CRUISE, Rig, WatchedPioneer


@pytest.mark.parametrize("model", MODELS)
def test_every_model_drives_and_its_odometry_follows_the_truth(model):
    rig = Rig(model=model).run(5, Velocity(0.3, -0.9)).run(2, Velocity.ZERO)
    assert rig.floor.pose.heading_rad < -3.2
    assert rig.readings[-1].pose == pytest.approx(rig.floor.pose, abs=0.003)
    assert rig.readings[35].velocity.speed_m_s == pytest.approx(0.3, abs=0.002)
    assert rig.readings[35].velocity.turn_rad_s == pytest.approx(-0.9, abs=0.02)
    assert rig.readings[-1].battery_v == 12.6


@pytest.mark.parametrize("idle_s", [0, 3])
def test_a_base_left_open_and_moving_is_stopped_before_anything_can_revive_it(idle_s):
    rig = Rig()
    rig.pioneer.leave_open_and_moving(-idle_s)
    rig.run(2, None)
    assert [op for _, op, _ in rig.pioneer.heard[:2]] == [Op.STOP, Op.CLOSE]
    assert rig.pioneer.velocity == Velocity.ZERO
    assert rig.run(1).pioneer.setpoint == CRUISE


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_a_base_left_in_the_middle_of_a_handshake_is_recovered(steps):
    rig = Rig()
    rig.pioneer.exchange(b"".join(command(Op(n)) for n in range(steps)), 0.0)
    assert rig.run(3).pioneer.setpoint == CRUISE


@pytest.mark.parametrize(("serial", "opening"), [(False, [0]), (True, [Op.STOP, Op.CLOSE, Op.STOP, 0])])
def test_only_a_serial_base_is_closed_before_the_first_sync(serial, opening):
    session = PioneerSession(Velocity(0.4, 1.2))
    session.plug(0.0, serial=serial)
    said = b"".join(session.speak(Velocity.ZERO, n * 0.02) for n in range(30))
    assert [payload[0] for payload in Parser().feed(said, 0.0)] == opening


def test_the_vendors_recorded_answers_open_a_session_with_arias_bytes(shared):
    recorded = Parser().feed((shared / "pioneer/captures/sim-p2de-drive.robot.bin").read_bytes(), 0.0)
    session, said, states = PioneerSession(Velocity(0.4, 1.2)), b"", []
    for n, payload in enumerate([None, *recorded[:80]]):
        states.append(session.hear(frame(payload) if payload else b"", 0.3 + n * 0.1))
        said += session.speak(Velocity.ZERO, 0.3 + n * 0.1)
    assert said[:27] == (shared / "pioneer/captures/sim-p2de-drive.client.bin").read_bytes()[:27]
    assert session.limits.watchdog_s == 2.0 and states[-1].motors_on
    assert max(state.velocity.speed_m_s for state in states if state) == pytest.approx(0.3, abs=0.01)


def losing_config(replies):
    class Losing(WatchedPioneer):
        def _config(self):
            asked = sum(op == Op.CONFIG for _, op, _ in self.heard)
            return super()._config() if asked > replies else b""

    return Losing


@pytest.mark.parametrize("lost", [1, 3, 9])
def test_config_is_asked_for_until_it_is_answered(lost):
    rig = Rig(pioneer=losing_config(lost)).run(12)
    assert rig.pioneer.setpoint == CRUISE
    assert sum(op == Op.CONFIG for _, op, _ in rig.pioneer.heard) == lost + 1


@pytest.mark.parametrize("settings", [{}, {"watchdog_s": 2.0}])
def test_a_lost_reply_does_not_hide_that_the_watchdog_is_off(settings, monkeypatch):
    monkeypatch.setattr(firmware, "WATCHDOG_S", 0.0)
    rig = Rig(pioneer=losing_config(3), **settings).run(5)
    assert "switched off" in rig.base.holding and rig.pioneer.told_to_move_at_s is None


def test_a_base_that_never_answers_config_is_driven_only_with_its_watchdog_set():
    silent = losing_config(1000)
    rig = Rig(pioneer=silent).run(10)
    assert rig.base.holding == NO_WATCHDOG and rig.pioneer.told_to_move_at_s is None
    assert Rig(pioneer=silent, watchdog_s=2.0).run(4).pioneer.setpoint == CRUISE


def test_the_firmware_is_told_the_limits_again_and_again():
    heard = Rig(max_speed_m_s=0.9, max_turn_rad_s=2.0).run(5).pioneer.heard
    for op, limit in ((Op.SETV, 900), (Op.SETRV, 115)):
        values = [value for _, heard_op, value in heard if heard_op == op]
        assert len(values) > 2 and set(values) == {limit}


def test_commands_are_spaced_and_setpoints_repeated_without_a_bare_pulse():
    heard = Rig().run(3).pioneer.heard[3:]
    assert min(b[0] - a[0] for a, b in pairwise(heard)) > 0.015
    assert Op.PULSE not in [op for _, op, _ in heard]
    assert max(b - a for a, b in pairwise(at_s for at_s, op, _ in heard if op == Op.VEL)) < 0.15


def test_a_noisy_line_that_damages_both_directions_still_drives():
    rng = random.Random(1)

    class Noisy(WatchedPioneer):
        def exchange(self, data, now_s):
            answer = super().exchange(data[1:] if rng.random() < 0.1 else data, now_s)
            if answer and rng.random() < 0.05:
                answer = answer[:-1]
            return HEADER + rng.randbytes(5) + answer if answer and rng.random() < 0.1 else answer

    rig = Rig(pioneer=Noisy).run(30).run(2, Velocity.ZERO)
    assert rig.floor.pose.x_m > 7
    assert rig.readings[-1].pose == pytest.approx(rig.floor.pose, abs=0.003)


@pytest.mark.parametrize("out_s", [0.6, 1.2, *(3 + n * 0.12 for n in range(9))])
def test_after_an_unplug_the_base_stays_still_until_a_fresh_order(out_s):
    rig = Rig().run(2)
    rig.base.plugged = False
    rig.run(out_s)
    assert not rig.base.connected
    rig.base.plugged = True
    rig.run(0.6, None)
    parked = rig.floor.pose
    rig.run(3, None)
    assert rig.base.connected and rig.floor.pose == parked
    assert rig.run(1).pioneer.setpoint == CRUISE
    assert all(0 <= b.pose.x_m - a.pose.x_m < 0.3 for a, b in pairwise(rig.readings))


def test_a_pressed_stop_button_is_named_and_the_motors_start_once_it_is_released():
    rig = Rig()
    rig.pioneer.stop_button = True
    assert "stop button is down" in rig.run(2).base.holding
    rig.pioneer.stop_button = False
    assert rig.run(2).pioneer.velocity.speed_m_s == pytest.approx(0.3)


def test_motors_that_will_not_start_are_named():
    class Dead(WatchedPioneer):
        def exchange(self, data, now_s):
            self.motors_on = False
            return super().exchange(data, now_s)

    rig = Rig(pioneer=Dead).run(3)
    assert "MOTORS button" in rig.base.holding
    assert rig.pioneer.told_to_move_at_s is None
