"""What the base should do about the person, as far as the lock allows: follow, search, look or stand."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from heeler.types.lock import LockState
from heeler_robot.bases.base import Pose, Reading
from heeler_robot.following.controller import FollowSettings, Goal, Motion
from heeler_robot.following.easing import bearing_rad, stopping_m_s
from heeler_robot.following.floor import Floor
from heeler_robot.following.person_filter import LONGEST_GAP_S, PersonFilter
from heeler_robot.following.ranging import Ranging, Sighting
from heeler_robot.following.search import CornerSearch

COAST_S, WALKING_M_S = 0.8, 0.15
"""How long the base keeps moving after somebody hidden whom the tracker holds, if they walked this fast."""
COAST_WATCH_WEIGHT = 0.5
STILL_SHOWN_M, STILL_HEARD_M = 0.5, 0.17
"""A box or a return this near where the person was last seen means that they were covered or replaced."""
SHOWN_AFTER_S, HEARD_AFTER_S = 0.5, 1.1
"""How long after the last sighting each counts. A slow walker's own echo lingers for most of a second."""
NEARER_SHARE = 0.8
"""A box that reappears at less than this share of the expected range is on whoever hid the person."""
DRAGGED_S, DRAGGED_SD_M = 1.0, 0.4
"""How long a box may have been on a passer-by before the tracker noticed, and how unsure that leaves it."""
PAUSE_AFTER_LOSS_S = 0.5
"""The base comes to rest before it looks round, unless the person left by the side of the picture."""
PASSING_M, PASSING_M_S = 1.25, 0.5
"""Somebody who leaves the picture from so near, and so fast while the base is not, is walking past it."""
DETOUR_S, TURNING_AWAY_RAD2_S = 1.3, 0.1
"""The base goes on for this long after its own way round something has turned it from the person."""
CLOSE_BY_M = 1.35
"""Somebody who vanishes from so near may only be too near to be seen, until the range sensors can tell."""
CHECKING_S = 0.65
"""A find beyond the goal of a search does not halt that drive for this long, in which it is checked."""
GLANCE_S, SUSPECT_M = 1.2, 2.5
"""A detection that may be the lost target is faced for this long, as if it were this far off."""
COMPANY_S = 3.0
"""For this long after somebody else was seen near by, they may be beside the base."""
EDGE_MARGIN_RAD = math.radians(8)
"""Somebody last seen this near the side of the picture left it there."""
SWEEP_S, SWEEP_RAD = (0.0, 0.3, 2.0, 4.0), (0.3, 0.6, 1.9, -1.0)
"""When the base looks how far past the place where it expects them, toward the side to which they drifted."""

STANDING = {
    LockState.NONE: "there is no target",
    LockState.UNCONFIRMED: "the target is not confirmed",
    LockState.DISPUTED: "the server does not bear the target out",
}
UNVERIFIED = "the target's identity has to be checked"
SCREENED = "somebody has come between the robot and the person"
UNSEEN = "the target is not in sight"
NOT_FOUND = "the person walked out of view, and was not found where they were last seen"
UNSIZED = "the target is not known to be a person; for an object, set follow.target_size_m"


class Percept(NamedTuple):
    """What one frame says."""

    lock: LockState
    sighting: Sighting | None
    held: bool
    """The tracker has a box, if only a predicted one."""
    blind: bool
    """The picture shows nothing at all."""
    pose: Pose
    at_s: float
    """Both as they were when it was exposed."""


class _Glance(NamedTuple):
    """A look at somebody who may be the lost target."""

    point: complex
    began_at_s: float
    seen_at_s: float

    def lasts(self, now_s: float) -> bool:
        return now_s - self.began_at_s < GLANCE_S and now_s - self.seen_at_s < GLANCE_S / 2


class Guidance:
    """Keeps the floor up to date, and sets the controller's goal."""

    def __init__(self, settings: FollowSettings, field_of_view_deg: float, ranging: Ranging) -> None:
        self.floor = Floor()
        self._settings, self._ranging = settings, ranging
        self._edge_rad = math.radians(field_of_view_deg) / 2 - EDGE_MARGIN_RAD
        self._search = CornerSearch(settings)
        self._last: Percept | None = None
        """The newest with a sighting."""
        self._lost_at_s: float | None = None
        self._company_at_s = self._refound_at_s = self._turned_away_at_s = -math.inf
        self._glance: _Glance | None = None
        self._sensors = 0
        self._unseen = self._screened = False

    def interrupt(self) -> None:
        """Something has happened after which nobody knows how the person left, so no search may start."""
        self._search.cancel()

    def distrust(self) -> None:
        """The last sightings may have been of somebody else."""
        self.floor.forget_person()
        self._search.cancel()

    def take_back(self) -> None:
        """The last sightings were of somebody else. Look where the person was before them, and do
        not search."""
        place, last = self._search.place_before(DRAGGED_S), self._last
        self._search.cancel()
        if place is not None and last and last.sighting:
            self.floor.person = PersonFilter(place, DRAGGED_SD_M, last.at_s)
            self._last = last._replace(sighting=last.sighting._replace(bearing_rad=0.0))

    def forget(self) -> None:
        """There is a new target."""
        self.floor.forget_person()
        self.floor.returns_heard = 0
        self._search.forget()

    def note_company(self, now_s: float) -> None:
        self._company_at_s = now_s

    def note_suspect(self, pose: Pose, toward_rad: float, now_s: float) -> None:
        last = self._glance
        began_at_s = last.began_at_s if last and now_s - last.began_at_s < 2 * GLANCE_S else now_s
        point = complex(*pose[:2]) + cmath.rect(SUSPECT_M, pose.heading_rad + toward_rad)
        self._glance = _Glance(point, began_at_s, now_s)

    def update(self, percept: Percept, readings: list[Reading], motion: Motion, now_s: float) -> None:
        floor, sighting, at_s = self.floor, percept.sighting, percept.at_s
        floor.in_company = now_s - self._company_at_s < COMPANY_S
        floor.map.roll(motion.at, motion.step_s, in_company=floor.in_company)
        self._lost_at_s = None if percept.held else now_s if self._lost_at_s is None else self._lost_at_s
        self._screened = self._on_a_passer_by(percept)
        sighting = None if self._screened else sighting
        self._refound_at_s = now_s if sighting and self._unseen else self._refound_at_s
        self._unseen = sighting is None
        trusted = bool(sighting and sighting.range_m and percept.lock.may_approach)
        if sighting:
            if sighting.bearing_rad * motion.velocity.turn_rad_s < -TURNING_AWAY_RAD2_S:
                self._turned_away_at_s = at_s
            self._last, range_m = percept, sighting.range_m or self._settings.distance_m
            floor.see(sighting, range_m, percept.pose, at_s, checked=trusted)
        elif floor.person and now_s - floor.person.seen_at_s < COAST_S:
            self._note_exit(bearing_rad(floor.person.place(now_s), motion))
        for reading in readings:
            if (heard_m := floor.sense(reading)) and floor.person and trusted:
                # The return is a little younger than the frame, and both have moved since.
                then_m = abs(floor.person.place(at_s) - complex(*percept.pose[:2]))
                now_m = abs(floor.person.place(reading.at_s) - complex(*reading.pose[:2]))
                self._ranging.confirm(heard_m + then_m - now_m)
                self._search.hear()

        sensors = floor.returns.fresh_sensors(now_s)
        self._sensors = max(self._sensors, sensors)
        if not trusted and self._search.may_have_stopped and self._still_there(sighting, at_s, now_s):
            self._search.bar()
        if percept.blind or sensors < max(self._sensors, 1):
            self.interrupt()
        elif floor.person and sighting and trusted:
            place, pace_m_s = floor.person.place(at_s), abs(floor.person.velocity)
            self._search.see(place, motion.at, at_s, pace_m_s=pace_m_s, at_edge=self._at_edge(sighting))

    def goal(
        self, percept: Percept, motion: Motion, top_m_s: float, now_s: float, *, drives_unseen: bool
    ) -> tuple[Goal | None, str | None]:
        """None is to stand. With it comes why the base does not advance, if that is already settled."""
        goal, waiting = self._goal(percept, motion, top_m_s, now_s, drives_unseen)
        glance = self._glance
        lost = drives_unseen and not (percept.sighting or percept.lock.may_approach)
        if goal and lost and glance and glance.lasts(now_s):
            goal = goal._replace(watch=glance.point, velocity=0j, watch_weight=1.0)
        return goal, waiting

    def _goal(
        self, percept: Percept, motion: Motion, top_m_s: float, now_s: float, drives_unseen: bool
    ) -> tuple[Goal | None, str | None]:
        person, last = self.floor.person, self._last and self._last.sighting
        if person is None or last is None:
            return None, UNSEEN
        place, trusted = person.place(now_s), percept.lock.may_approach
        goal = Goal(place, person.velocity, self._settings.distance_m, top_m_s, place, percept.sighting)
        if self._screened:
            return goal._replace(top_speed_m_s=0.0, sighting=None), SCREENED
        if percept.sighting and trusted and last.range_m:
            return goal, None
        if percept.sighting:
            checking = drives_unseen and last.range_m and now_s - self._refound_at_s < CHECKING_S
            way_on = self._search.goal(motion, top_m_s, 0.0, now_s) if checking else None
            if way_on and abs(place - motion.at) > abs(way_on.place - motion.at) + STILL_SHOWN_M / 2:
                return way_on._replace(watch=place, velocity=person.velocity, watch_weight=1.0), None
            return goal._replace(top_speed_m_s=0.0), UNSIZED if trusted else UNVERIFIED

        at_edge = self._at_edge(last)
        if drives_unseen and at_edge and self._passed_by(person, motion):
            self._search.cancel()
        elif drives_unseen and last.range_m and not percept.blind:
            unseen_s = now_s - person.seen_at_s
            if last.range_m < CLOSE_BY_M and not at_edge and unseen_s < HEARD_AFTER_S + COAST_S / 2:
                room_m = abs(person.place(person.seen_at_s) - motion.at) - 0.9 * self._settings.distance_m
                top_m_s = min(top_m_s, stopping_m_s(room_m, motion))
                goal = goal._replace(top_speed_m_s=top_m_s)
            walking_on = percept.held and abs(person.velocity) > WALKING_M_S and unseen_s < COAST_S
            turned_away = at_edge and self._search.may_start and now_s - self._turned_away_at_s < DETOUR_S
            turned_away = turned_away and self._search.pace_m_s < 1.5 * WALKING_M_S
            if self._last and self._last.lock.may_approach and (walking_on or turned_away):
                weight = 1.0 if at_edge else COAST_WATCH_WEIGHT
                return goal._replace(watch_weight=weight, known_floor_only=True), None
            if search := self._search.goal(motion, top_m_s, self._drift(person), now_s):
                turn_finds_them = at_edge and now_s - person.seen_at_s < LONGEST_GAP_S
                return search._replace(watch=place, watch_weight=1.0) if turn_finds_them else search, None
            if ending := self._search.ending:
                return self._look(ending.watch, now_s - ending.at_s, self._drift(person), motion), NOT_FOUND
        if at_edge and drives_unseen:
            side = math.copysign(1, last.bearing_rad)
            return self._look(
                place, max(now_s - person.seen_at_s - PAUSE_AFTER_LOSS_S, 0), side, motion
            ), UNSEEN
        looked_s = 0.0 if self._lost_at_s is None else now_s - self._lost_at_s - PAUSE_AFTER_LOSS_S
        return self._look(place, looked_s, 0.0, motion), UNSEEN

    def _note_exit(self, expected_rad: float) -> None:
        """In a fast turn the last sighting is well inside the picture, and they still leave by its side."""
        last = self._last
        if last and last.sighting and abs(expected_rad) > self._edge_rad + EDGE_MARGIN_RAD:
            self._last = last._replace(sighting=last.sighting._replace(bearing_rad=expected_rad))
            self._search.note_exit()

    def _still_there(self, sighting: Sighting | None, at_s: float, now_s: float) -> bool:
        """Whether somebody is where the person was last seen, who therefore did not walk out of view."""
        person, place = self.floor.person, self._search.vacated(now_s, SHOWN_AFTER_S)
        if sighting and person and place is not None and abs(person.place(at_s) - place) < STILL_SHOWN_M:
            return True
        place = self._search.vacated(now_s, HEARD_AFTER_S)
        if place is None:
            return False
        return bool(self.floor.returns.points(Pose(place.real, place.imag, 0.0), STILL_HEARD_M).size)

    def _on_a_passer_by(self, percept: Percept) -> bool:
        """Whether a box that has just reappeared is too near to be the person who was hidden."""
        person, sighting = self.floor.person, percept.sighting
        if not (self._unseen and person and sighting and sighting.range_m):
            return False
        at, unseen_s = complex(*percept.pose[:2]), percept.at_s - person.seen_at_s
        expected_m = min(abs(person.place(at_s) - at) for at_s in (percept.at_s, person.seen_at_s))
        return unseen_s < LONGEST_GAP_S and sighting.range_m < NEARER_SHARE * expected_m

    def _passed_by(self, person: PersonFilter, motion: Motion) -> bool:
        """Whether they were last seen hurrying past, so that a turn finds them and a drive does not."""
        assert self._last
        offset = person.place(person.seen_at_s) - complex(*self._last.pose[:2])
        return abs(offset) < PASSING_M and self._search.pace_m_s > PASSING_M_S > motion.velocity.speed_m_s

    def _at_edge(self, sighting: Sighting) -> bool:
        return abs(sighting.bearing_rad) > self._edge_rad

    def _drift(self, person: PersonFilter) -> float:
        """1 if the person was last moving to the left of the line of sight or of the picture, and else -1."""
        assert self._last and self._last.sighting
        seen_rad = self._last.sighting.bearing_rad
        across_m_s = (person.velocity * cmath.rect(1, -self._last.pose.heading_rad - seen_rad)).imag
        return math.copysign(1, across_m_s + seen_rad)

    def _look(self, watch: complex, looked_s: float, side: float, motion: Motion) -> Goal | None:
        if not 0 <= looked_s < self._settings.look_s:
            return None
        past = cmath.rect(1, side * float(np.interp(looked_s, SWEEP_S, SWEEP_RAD)))
        return Goal(watch, 0j, 0.0, 0.0, motion.at + (watch - motion.at) * past)
