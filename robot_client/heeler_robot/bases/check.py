"""`heeler doctor`'s look at a base. It never moves it."""

import time
from pathlib import Path
from typing import NamedTuple

from heeler.errors import HeelerError
from heeler_robot.bases.base import BaseLimits, Reading
from heeler_robot.bases.open import open_base
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.bases.supervisor import SupervisedBase
from heeler_robot.safety.obstacles import TOO_CLOSE_M, Obstacles
from heeler_robot.safety.rules import SafetySettings

WAKE_S = 3.0


class HealthyBase(NamedTuple):
    """What was found, in words, and the limits under which it would be driven."""

    text: str
    limits: BaseLimits


def check_base(address: str, safety: SafetySettings, settings: BaseSettings, data_dir: Path) -> HealthyBase:
    """Raises a `HeelerError` that says what is amiss and what to do."""
    with open_base(address, safety, data_dir, settings, quiet=True) as base:
        obstacles = Obstacles()
        reading, fault = _wake(base, obstacles)
        report = base.report
    if reading is None or report is None:
        raise HeelerError(f"The base at {address} answered and then fell silent. Check its cable.")
    found = f"A {report.name} at {address}"
    if reading.battery_v:
        found += f", battery {reading.battery_v:.1f} V"
    if fault:
        raise HeelerError(f"{found}. It cannot advance: {fault}.")
    if reading.battery_v and reading.battery_v < base.reserve.low_battery_v:
        raise HeelerError(f"{found}. Charge the battery.")
    ranges = "its range sensors work" if safety.sonar_fitted else "no range sensor is used"
    found += f". It is ready to drive, and {ranges}."
    if safety.sonar_fitted and obstacles.too_close:
        found += (
            f" Something within {TOO_CLOSE_M:g} m ahead would block it. If that is a part of the robot, "
            "move the sensor or filter its scan."
        )
    return HealthyBase(found, reading.limits)


def _wake(base: SupervisedBase, obstacles: Obstacles) -> tuple[Reading | None, str | None]:
    """Wait for the motors and a round of the range sensors. Returns the last reading, and what is amiss."""
    reading = None
    until_s = time.monotonic() + WAKE_S
    while True:
        time.sleep(0.1)
        for reading in base.readings(time.monotonic()):
            for scan in reading.scans:
                obstacles.add(scan, reading.pose, reading.at_s)
        report = base.report
        fault = base.holding or (report.blindness if report else None)
        if (reading and not fault) or time.monotonic() > until_s:
            return reading, fault
