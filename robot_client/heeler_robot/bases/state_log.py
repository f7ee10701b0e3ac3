"""Logs each change of the base's state once."""

import logging

from heeler_robot.bases.pipe import DriverReport
from heeler_robot.safety.rules import NEAR_OBSTACLE, NEAR_PERSON, STALE

log = logging.getLogger(__name__)

LASTING_S = 1.5
"""A shorter hold, such as while the motors start, is no news."""


class StateLog:
    """Tells the user of connections, stops and lasting holds, from the driver's reports."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._last = DriverReport()
        self._holding_since_s = 0.0
        self._told: str | None = None

    def tell(self, report: DriverReport, now_s: float) -> None:
        last, self._last = self._last, report
        if report.connected and not last.connected:
            log.info("Connected to a %s at %s.", report.name, self._address)
        elif last.connected and not report.connected:
            log.warning("No status from the base at %s. Stopping it and reconnecting.", self._address)
        if report.latched and not last.latched:
            log.warning("Stopped by %s. Press r, or run `heeler resume`, to move again.", report.latched)
        elif last.latched and not report.latched:
            log.info("The stop is cleared.")
        if report.unsaved and not last.unsaved:
            log.warning(
                "Cannot save the stop in the data folder. It holds until r is pressed or this run ends."
            )

        if report.holding != last.holding:
            self._holding_since_s = now_s
        if report.latched or report.holding in (None, NEAR_PERSON, NEAR_OBSTACLE, STALE):
            self._told = None
        elif report.holding != self._told and now_s - self._holding_since_s > LASTING_S:
            self._told = report.holding
            log.warning("The base cannot advance: %s.", report.holding)
