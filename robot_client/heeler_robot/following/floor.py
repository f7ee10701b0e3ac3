"""What the robot believes about the floor: where the person is and has been, and what is in the way."""

import cmath
import math

import numpy as np

from heeler.types.arrays import Floats
from heeler.types.floor import MOST_POINTS, FloorView, Point
from heeler_robot.bases.base import Pose, Reading, Scan
from heeler_robot.following.mapping.local_map import PERSON_M, LocalMap
from heeler_robot.following.mapping.ping import Ping
from heeler_robot.following.people.company import WALLS_M, Company
from heeler_robot.following.people.legs import Legs, LegTracker
from heeler_robot.following.people.person_filter import LEGS_M, LONGEST_GAP_S, Measured, PersonFilter
from heeler_robot.following.people.trail import Fix
from heeler_robot.following.people.whereabouts import Whereabouts
from heeler_robot.following.ranging import Sighting
from heeler_robot.safety.obstacles import Obstacles

HEARD_SD_M = 0.08
HEARD_WITHIN_M, HEARD_SHARES, CALIBRATING_RETURNS = 0.08, (0.25, 0.1), 15
"""A return is the person's if it is within so many metres, plus a share, of the expected range. The share
shrinks over the first returns, which teach the camera the person's height."""
WIDEST_HEARD_M = 1.1
"""Where a beam is wider than this, its return is as likely to be a doorpost."""
HEARD_FOR_S = 0.3
"""After a sighting. Later, a return may as well be whatever hid them."""
PLACED_M = 0.3
"""Whereabouts that spread less than this say which returns are the person's own."""
TRACED_M, TRACED_SD_SHARE = 0.4, 0.7
"""An echo extends the trail if the whereabouts spread less than this. It is as unsure as that share of it."""
TRACED_S = 2.5
"""For this long after a sighting, a range sensor may move the place where the person was last seen."""
EXPECTED_M, EXPECTED_CHANCE = 1.0, 0.05
"""A find is where the person may have got to, if there was this chance of their being so near it."""
REACHED_M, REACHED_CHANCE = 1.5, 0.005
"""The same for a place that they cannot be ruled out of."""
UNCHECKED_CHANCES = 0.5, 0.9
"""That an unchecked find is the target, if it was not expected and if it was."""
LEAST_FIX_SD_M, ASLANT_SHARE = 0.07, 1.5
"""An error in range moves the trail sideways only if the person crosses the line of sight. It counts for more
than itself, since the next frames repeat it."""
DODGING_SD_M = 0.3
"""Somebody who makes way for another may brush a wall, so their trail proves less."""
SIDE_MARGIN_RAD = 0.05
"""Somebody this near the side of the picture may be missed."""
UNRECOGNISED_S = 1.2
"""Legs that the camera has faced for this long, without finding the target, are somebody else's."""
FORGOTTEN_S = 15.0
"""After this long out of view they may be anywhere."""
SUSPECT_SD_M = 0.2
"""Of somebody who may be the target, and whose height is not known."""
UNCHECKED_FIXES = 100
VIEW_M = 4.0


class Floor:
    """Points are x + iy by odometry."""

    def __init__(self, field_of_view_deg: float) -> None:
        self.map = LocalMap()
        self.returns = Obstacles()
        """The newest of each sensor, as the safety rules have them."""
        self.person: PersonFilter | None = None
        """Whoever the camera last showed."""
        self.expected = False
        """They appeared where the target may have got to."""
        self.reachable = True
        """Or at least somewhere that is not ruled out."""
        self.whereabouts: Whereabouts | None = None
        """Of the target, from their last checked sighting until the next."""
        self.traced: complex | None = None
        """The last place in that time at which a range sensor or an expected find had them."""
        self.passers: list[Legs] = []
        """Those in the last scan who walk, but for the target."""
        self.company = Company()
        self.returns_heard = 0
        """How often the range sensors have found the present target where the camera shows them."""
        self._half_view_rad = math.radians(field_of_view_deg) / 2 - SIDE_MARGIN_RAD
        self._legs = LegTracker()
        self._theirs: Legs | None = None
        self._unchecked: list[Fix] = []
        self._chance = 0.0
        """That the last frame showed the target."""
        self._rng = np.random.default_rng(0)

    @property
    def is_placed(self) -> bool:
        """The target is out of the picture, and their place is known."""
        return self.whereabouts is not None and self.whereabouts.spread_m < PLACED_M

    @property
    def bears_out_a_find(self) -> bool:
        """Whether whoever the camera last showed could be the target, by where they appeared."""
        return self.whereabouts is None or (self._chance > 0 and self.reachable)

    @property
    def silent_m(self) -> float:
        """Among people, how far round the base sonar hears nothing but them. Otherwise 0."""
        by_sonar = self.returns.covers_ahead and not self.map.by_laser
        return self.company.open_m if by_sonar and self.company.in_the_open else 0.0

    def roll(self, robot: complex, step_s: float) -> None:
        self.map.roll(robot, step_s, self.company.discs)
        if self.company.discs:
            self.company.survey(self.map.obstacles(robot, WALLS_M), robot)

    def forget_person(self) -> None:
        self.person, self.whereabouts, self.traced, self._unchecked = None, None, None, []

    def sense(self, reading: Reading) -> float | None:
        """Take in the range sensors. Returns the range from the base of a person whom the camera has too."""
        person, where, found_m = self.person, self.whereabouts, None
        since_s = reading.at_s - person.seen_at_s if person else math.inf
        if where:
            where.advance(
                self.map, complex(*reading.pose[:2]), reading.at_s, crowded=self.company.in_the_open
            )
        for scan in reading.scans:
            self.returns.add(scan, reading.pose, reading.at_s)
            own = None
            if person and since_s < HEARD_FOR_S:
                share = float(np.interp(self.returns_heard, (0, CALIBRATING_RETURNS), HEARD_SHARES))
                found_m, own = _hear(person, scan, reading, share) or found_m, person.place(reading.at_s)
            if ping := Ping.of(scan, reading.pose):
                self._ping(scan.sensor, ping, reading, own)
            elif len(scan.ranges_m) > 1 or not scan.beam_rad:
                own = self._scan(scan, reading, own) if scan.step_rad and not scan.beam_rad else own
                self.map.add_sweep(scan, reading.pose, self._own(own))
        self.returns_heard += found_m is not None and where is None
        return found_m

    def see(self, sighting: Sighting, range_m: float, pose: Pose, at_s: float, *, checked: bool) -> None:
        """A track makes a trail once it is `checked` to be the person, unless it began where they were
        expected."""
        along_rad = pose.heading_rad + sighting.bearing_rad
        place = complex(pose.x_m, pose.y_m) + cmath.rect(range_m, along_rad)
        along_sd_m, across_sd_m = max(sighting.range_sd_m, 0.02), sighting.bearing_sd_rad * range_m
        if self.person and self.person.continues(place, along_sd_m, at_s):
            self.person.see(Measured(place, along_rad, along_sd_m, across_sd_m, at_s))
        else:
            self.person, self._unchecked, self._chance = PersonFilter(place, along_sd_m, at_s), [], 0.0
        if not self._chance:
            where = self.whereabouts if sighting.range_m else None
            self.reachable = where is None or where.chance_near(place, REACHED_M) > REACHED_CHANCE
            self.expected = where is not None and where.chance_near(place, EXPECTED_M) > EXPECTED_CHANCE
        self._chance = 1.0 if checked else UNCHECKED_CHANCES[self.expected]
        aslant = ASLANT_SHARE * math.sin(cmath.phase(self.person.velocity) - along_rad)
        dodging = not self.company.in_the_open and self.company.may_be(np.array([place])).any()
        fix = Fix(at_s, place, math.hypot(aslant * along_sd_m, DODGING_SD_M if dodging else LEAST_FIX_SD_M))
        self._unchecked = [*self._unchecked[-UNCHECKED_FIXES:], fix]
        self.map.see_across(complex(pose.x_m, pose.y_m), place)
        if checked or self.expected:
            self.map.walk(self._unchecked)
            self._unchecked, self.traced = [], place
        if checked:
            self.whereabouts = self.traced = None
            self.expected = False

    def suspect(self, place: complex, chance: float, pace_m_s: float, at_s: float) -> None:
        """The camera shows a body there, which by the picture alone is the target's with this chance."""
        if (where := self.whereabouts) is None:
            return
        if where.chance_near(place, EXPECTED_M / 2) > EXPECTED_CHANCE:
            where.maybe_at(place)
            self._trace_if_placed(where, at_s)
        else:
            where.start_from(PersonFilter(place, SUSPECT_SD_M, at_s), pace_m_s, chance / 2)

    def miss(self, pose: Pose, at_s: float, step_s: float, pace_m_s: float) -> None:
        """The frame from this pose does not show the person, who has been walking at this pace."""
        if self.person and at_s - self.person.seen_at_s > FORGOTTEN_S:
            self.forget_person()
        if self.person is None:
            return
        if self.whereabouts is None:
            self.whereabouts, self._chance = Whereabouts(self._rng, self.person.seen_at_s), 1.0
        if self._chance:
            self.whereabouts.start_from(self.person, pace_m_s, self._chance)
            self._chance = 0.0
        self.whereabouts.not_in_view(pose, self._half_view_rad, self.company.shown, step_s)
        if legs := self._theirs:
            x_m, y_m, _ = Pose(legs.place.real, legs.place.imag, 0.0).seen_from(pose)
            legs.faced_s += step_s * (abs(math.atan2(y_m, x_m)) < self._half_view_rad)
            legs.another |= legs.faced_s > UNRECOGNISED_S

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
            seen(self.map.trail.points[::-2][:30][::-1]),
            seen(obstacles[abs(obstacles - at).argsort()[:MOST_POINTS]]),
            seen(np.array(plan[::2], complex)),
        )

    def _own(self, shown: complex | None) -> complex | None:
        """Where a return is the target's, and no obstacle."""
        where = self.whereabouts
        return where.place if shown is None and where and where.spread_m < 2 * PLACED_M else shown

    def _ping(self, sensor: str, ping: Ping, reading: Reading, shown: complex | None) -> None:
        """Give an echo to the target, to a bystander, or else to the map."""
        where, theirs = self.whereabouts, shown is not None and ping.may_be_from(shown, PERSON_M)
        anothers = not theirs and self.company.hear(ping, reading.at_s)
        if where and where.hear(ping, self.map, anothers=anothers):
            self._trace_if_placed(where, reading.at_s)
        if anothers:
            self.map.passing.pop(sensor, None)
        else:
            self.map.add_ping(sensor, ping, self._own(shown), reading.limits.top_speed_m_s)

    def _scan(self, scan: Scan, reading: Reading, shown: complex | None) -> complex | None:
        """Follow the legs in a laser's scan. Returns where the target is, if the scan or the camera tells."""
        where = self.whereabouts
        seen = self._legs.add(scan, reading.pose, reading.at_s, self.map, None if where else shown)
        self._theirs = where.scan(scan, reading.pose, seen) if where else None
        if self._theirs:
            self._trace(Fix(reading.at_s, self._theirs.place, HEARD_SD_M))
        own = self._theirs.place if self._theirs else shown
        self.passers = [
            legs for legs in seen if legs.walks and (own is None or abs(legs.place - own) > PERSON_M)
        ]
        return own

    def _trace_if_placed(self, where: Whereabouts, at_s: float) -> None:
        if (spread_m := where.spread_m) < TRACED_M:
            self._trace(Fix(at_s, where.place, TRACED_SD_SHARE * spread_m))

    def _trace(self, fix: Fix) -> None:
        self.map.walk([fix])
        if self.person and fix.at_s - self.person.seen_at_s < TRACED_S:
            self.traced = fix.place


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
