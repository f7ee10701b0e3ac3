"""The tests that every driver must pass. Subclass `DriverContract` in a pytest file, and set `address`.

They move the base at 0.1 m/s and turn it, for a second or two each. Give it 2 m of clear floor, or lift it.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from heeler_robot.bases.base import DriveCommand, Reading, Velocity
from heeler_robot.bases.open import open_base
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.bases.supervisor import SupervisedBase
from heeler_robot.safety.rules import STATUS_LIFE_S, SafetySettings

FORWARD = Velocity(0.1, 0.0)
LEFT = Velocity(0.0, 0.4)
PATIENCE_S = 30.0
STILL_M_S, STILL_RAD_S = 0.01, 0.03


class ContractRun:
    """A supervised base, with every reading so far."""

    def __init__(self, base: SupervisedBase) -> None:
        self.base = base
        self.readings: list[Reading] = []

    def until(self, promise: str, kept: Callable[[Reading], bool], order: Velocity | None) -> Reading:
        """Keep giving the order, if there is one, until a new reading keeps the promise."""
        deadline_s = time.monotonic() + PATIENCE_S
        self.readings += self.base.readings(time.monotonic())
        while time.monotonic() < deadline_s:
            if order:
                self.base.drive(DriveCommand(order, time.monotonic()))
            time.sleep(0.02)
            self.readings += (new := self.base.readings(time.monotonic()))
            if new and kept(new[-1]):
                return new[-1]
        raise AssertionError(f"Not in {PATIENCE_S:g} s: {promise}. Holding: {self.base.holding}.")

    def advance(self) -> Reading:
        return self.until(
            "it reports the ordered speed", lambda now: 0.08 < now.velocity.speed_m_s < 0.12, FORWARD
        )

    def stand(self, order: Velocity | None) -> Reading:
        return self.until("it stands", _still, order)


def _still(reading: Reading) -> bool:
    return abs(reading.velocity.speed_m_s) < STILL_M_S and abs(reading.velocity.turn_rad_s) < STILL_RAD_S


class DriverContract:
    """Judges a driver through the real supervisor, by the base's own odometry."""

    address: str
    """As for `--base`."""
    safety = SafetySettings()
    settings = BaseSettings()

    @contextmanager
    def opened(self, data_dir: Path) -> Iterator[ContractRun]:
        with open_base(self.address, self.safety, data_dir, self.settings, quiet=True) as base:
            yield ContractRun(base)

    def test_it_moves_as_ordered_and_its_odometry_agrees(self, tmp_path: Path) -> None:
        with self.opened(tmp_path) as run:
            start = run.advance()
            end = run.until("x grows ahead", lambda now: now.pose.seen_from(start.pose).x_m > 0.08, FORWARD)
            speed_m_s = end.pose.seen_from(start.pose).x_m / (end.at_s - start.at_s)
            assert speed_m_s < 2 * FORWARD.speed_m_s, "poses are in metres"
            run.until("a left turn is positive", lambda now: 0.3 < now.velocity.turn_rad_s < 0.5, LEFT)
            run.until(
                "the heading grows", lambda now: now.pose.heading_rad > end.pose.heading_rad + 0.2, LEFT
            )
        times_s = [reading.at_s for reading in run.readings]
        assert times_s == sorted(set(times_s)), "each state is newer than the last"
        assert (times_s[-1] - times_s[0]) / len(times_s) < STATUS_LIFE_S, "states come often enough"

    def test_it_stands_when_orders_cease_while_latched_and_once_closed(self, tmp_path: Path) -> None:
        with self.opened(tmp_path) as run:
            run.advance()
            run.stand(None)
            run.advance()
            run.base.latch("the contract")
            stood = run.stand(FORWARD)
            later = run.until("states keep coming", lambda now: now.at_s > stood.at_s + 0.5, FORWARD)
            assert _still(later), "it stays still while latched"
            run.base.release()
            run.advance()
        with self.opened(tmp_path) as run:
            run.stand(None)

    def test_it_is_stopped_when_its_process_is_killed(self, tmp_path: Path, caplog: Any) -> None:
        with self.opened(tmp_path) as run, caplog.at_level(logging.ERROR):
            run.advance()
            run.base.process.kill()
            run.until("a stop is latched", lambda _: bool(run.base.latched), FORWARD)
            run.stand(FORWARD)
        assert "Cannot stop the base" not in caplog.text, "emergency_stop works from another process"
