"""What the robot believes about the floor: where the person is and has been, and what is in the way."""

import cmath
import math

import numpy as np

from heeler.types.arrays import Floats
from heeler.types.floor import MOST_POINTS, FloorView, Point
from heeler_robot.bases.base import Pose, Reading, Scan
from heeler_robot.following.local_map import TRAIL_POINTS, TRAIL_STEP_M, LocalMap
from heeler_robot.following.person_filter import LONGEST_GAP_S, PersonFilter
from heeler_robot.following.ranging import Sighting
from heeler_robot.safety.obstacles import Obstacles

LEGS_M = 0.13
"""From the front of somebody's legs to their middle."""
HEARD_SD_M = 0.08
HEARD_WITHIN_M, HEARD_SHARES, CALIBRATING_RETURNS = 0.08, (0.25, 0.1), 15
"""A return is the person's if it is within so many metres, plus a share, of the expected range. The share
shrinks over the first returns, which teach the camera the person's height."""
WIDEST_HEARD_M = 1.1
"""Where a beam is wider than this, its return is as likely to be a doorpost."""
HEARD_FOR_S = 0.3
"""After a sighting. Later, a return may as well be whatever hid them."""
VIEW_M = 4.0


class Floor:
    """Points are x + iy by odometry."""

    def __init__(self) -> None:
        self.map = LocalMap()
        self.returns = Obstacles()
        """The newest of each sensor, as the safety rules have them."""
        self.person: PersonFilter | None = None
        self.in_company = False
        """Other people are about, so whatever is in the way will likely move on."""
        self.returns_heard = 0
        """How often the range sensors have found the present target."""
        self._unchecked: list[complex] = []

    def forget_person(self) -> None:
        self.person, self._unchecked = None, []

    def sense(self, reading: Reading) -> float | None:
        """Take in the range sensors. Returns the person's range from the base, if they found them."""
        person, found_m = self.person, None
        since_s = reading.at_s - person.seen_at_s if person else math.inf
        for scan in reading.scans:
            self.returns.add(scan, reading.pose, reading.at_s)
            if person and since_s < HEARD_FOR_S:
                share = float(np.interp(self.returns_heard, (0, CALIBRATING_RETURNS), HEARD_SHARES))
                found_m = _hear(person, scan, reading, share) or found_m
            place = person.place(reading.at_s) if person and since_s < LONGEST_GAP_S else None
            self.map.add(scan, reading.pose, place, reading.limits.top_speed_m_s)
        self.returns_heard += found_m is not None
        return found_m

    def see(self, sighting: Sighting, range_m: float, pose: Pose, at_s: float, *, checked: bool) -> None:
        """A track makes a trail only once it is `checked` to be the person, and then from its start."""
        along_rad = pose.heading_rad + sighting.bearing_rad
        place = complex(pose.x_m, pose.y_m) + cmath.rect(range_m, along_rad)
        along_sd_m, across_sd_m = max(sighting.range_sd_m, 0.02), sighting.bearing_sd_rad * range_m
        if self.person and self.person.continues(place, along_sd_m, at_s):
            before = self.person.place(self.person.seen_at_s)
            self.person.see(place, along_rad, along_sd_m, across_sd_m, at_s)
            stride = self.person.place(at_s) - before
            steps = int(abs(stride) / TRAIL_STEP_M) + 1
            self._unchecked = self._unchecked[-TRAIL_POINTS:]
            self._unchecked += [before + stride * (step + 1) / steps for step in range(steps)]
        else:
            self.person, self._unchecked = PersonFilter(place, along_sd_m, at_s), [place]
        self.map.see_across(complex(pose.x_m, pose.y_m), place)
        if checked:
            self.map.walk(self._unchecked)
            self._unchecked = []

    def view(self, pose: Pose, radius_m: float, plan: tuple[complex, ...], now_s: float) -> FloorView:
        at, unturn = complex(pose.x_m, pose.y_m), cmath.rect(1, -pose.heading_rad)

        def seen(points: Floats) -> tuple[Point, ...]:
            local = ((points - at) * unturn).round(2)
            return tuple(zip(local.real.tolist(), local.imag.tolist(), strict=True))

        obstacles = self.map.obstacles(at, VIEW_M)
        person = self.person if self.person and now_s - self.person.seen_at_s < LONGEST_GAP_S else None
        return FloorView(
            radius_m,
            seen(np.array([person.place(now_s)]))[0] if person else None,
            person.spread_m(now_s) if person else 0.0,
            seen(np.array(self.map.trail, complex)[::-2][:30][::-1]),
            seen(obstacles[abs(obstacles - at).argsort()[:MOST_POINTS]]),
            seen(np.array(plan[::2], complex)),
        )


def _hear(person: PersonFilter, scan: Scan, reading: Reading, share: float) -> float | None:
    x_m, y_m, _ = reading.pose.plus(scan.mount)
    origin = complex(x_m, y_m)
    range_m, along_rad = cmath.polar(person.place(reading.at_s) - origin)
    off_rad = (reading.pose.heading_rad + scan.headings_rad - along_rad + math.pi) % math.tau - math.pi
    beams = np.flatnonzero(abs(off_rad) < max(scan.beam_rad / 2, math.atan2(LEGS_M, range_m))).tolist()
    heard_m = [one + LEGS_M for beam in beams if (one := scan.ranges_m[beam]) and one < scan.max_m]
    heard_m = sorted(one for one in heard_m if abs(one - range_m) < HEARD_WITHIN_M + share * range_m)
    if not heard_m or range_m * scan.beam_rad > WIDEST_HEARD_M:
        return None
    place = origin + cmath.rect(heard_m[len(heard_m) // 3], along_rad)
    person.hear(place, along_rad, HEARD_SD_M, reading.at_s)
    return abs(place - complex(reading.pose.x_m, reading.pose.y_m))
