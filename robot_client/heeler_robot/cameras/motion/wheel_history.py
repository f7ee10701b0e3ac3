"""What the wheels did in the last few seconds, and whether the range sensors bear it out."""

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.bases.base import Reading, Scan

KEPT_S = 8.0
STEP_S = 0.06
"""Odometry that comes faster than this is thinned."""
SILENT_S = 0.5
"""After a longer silence, a base may count from a new origin."""
MARK_M, MARK_RAD = 0.3, 0.35
"""The ranges are compared each time that the wheels have gone this far."""
CHANGED_M = 0.08
FEWEST_CHANGED = 3
"""One person who walks about changes fewer of a sonar ring's echoes."""
IN_STEP_SHARE = 0.2
"""Fewer will do if they come nearer by what the wheels have driven, to within this."""
MARKS_ON_THE_FLOOR = 3


class WheelHistory:
    """Heading and distance driven, as functions of time."""

    def __init__(self) -> None:
        self._track = np.zeros((3, round(KEPT_S / STEP_S)))
        """Rows of times, headings and distances. The last column is a forecast."""
        self._newest: Reading | None = None
        self.moved_at_s = -np.inf
        self.unbroken_since_s = np.inf
        self._scans: dict[str, Scan] = {}
        self._marked_m: dict[str, Floats] = {}
        self._since_mark = self._since_mark_m = 0.0
        self._changed_marks = 0

    @property
    def on_the_floor(self) -> bool:
        """Whether the surroundings change as the wheels turn, which they do not for a base on blocks."""
        return self._changed_marks >= MARKS_ON_THE_FLOOR

    def add(self, reading: Reading) -> None:
        self._scans |= {scan.sensor: scan for scan in reading.scans}
        last = self._newest
        if last is None or reading.at_s - last.at_s > SILENT_S:
            self._track[0], self._track[1:], self.unbroken_since_s = reading.at_s, 0.0, reading.at_s
            self._append(reading, 0.0, 0.0)
        elif reading.at_s - last.at_s >= STEP_S:
            step, (heading_rad, driven_m) = reading.pose.seen_from(last.pose), self._track[1:, -2].tolist()
            self._append(reading, heading_rad + step.heading_rad, driven_m + step.x_m)
            self._since_mark_m += step.x_m
            if progress := max(abs(step.x_m) / MARK_M, abs(step.heading_rad) / MARK_RAD):
                self.moved_at_s, self._since_mark = reading.at_s, self._since_mark + progress
            if self._since_mark >= 1:
                self._mark()

    def knows(self, at_s: float) -> bool:
        return self._newest is not None and at_s - self._newest.at_s <= SILENT_S

    @property
    def turn_rad_s(self) -> float:
        return self._newest.velocity.turn_rad_s if self._newest else 0.0

    def motion(self, from_s: Floats, to_s: Floats) -> tuple[Floats, Floats]:
        """The turn and the advance between each pair of times. Past the newest reading, its pace holds."""
        times_s, *counts = self._track
        turns_rad, advances_m = (
            np.interp(to_s, times_s, of) - np.interp(from_s, times_s, of) for of in counts
        )
        return turns_rad, advances_m

    def _append(self, reading: Reading, heading_rad: float, driven_m: float) -> None:
        pace, track = reading.velocity, self._track
        track[:, :-2] = track[:, 1:-1]
        track[:, -2:] = (
            (reading.at_s, reading.at_s + SILENT_S),
            (heading_rad, heading_rad + pace.turn_rad_s * SILENT_S),
            (driven_m, driven_m + pace.speed_m_s * SILENT_S),
        )
        self._newest = reading

    def _mark(self) -> None:
        changes, expected = [np.empty(0)], [np.empty(0)]
        for sensor, scan in self._scans.items():
            heard_m = np.array(scan.ranges_m, float)
            heard_m[heard_m >= scan.max_m] = np.nan
            if len(then_m := self._marked_m.get(sensor, np.empty(0))) == len(heard_m):
                changes.append(heard_m - then_m)
                expected.append(-self._since_mark_m * np.cos(scan.headings_rad))
            self._marked_m[sensor] = heard_m
        changes_m, expected_m = np.concatenate(changes), np.concatenate(expected)
        changed, same = abs(changes_m) > CHANGED_M, abs(changes_m) <= CHANGED_M
        in_step = changed & (abs(changes_m - expected_m) < IN_STEP_SHARE * abs(expected_m))
        travelled = changed.sum() >= max(FEWEST_CHANGED, same.sum()) or in_step.sum() > same.sum() / 4
        self._changed_marks = min(max(self._changed_marks + (1 if travelled else -1), 0), MARKS_ON_THE_FLOOR)
        self._since_mark = self._since_mark_m = 0.0
