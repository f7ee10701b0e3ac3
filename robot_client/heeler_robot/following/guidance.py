"""What the base should do about the person, as far as the lock allows: follow, search, look or stand."""

import cmath
import math
from typing import NamedTuple

from heeler.types.lock import LockState
from heeler_robot.bases.base import Pose, Reading
from heeler_robot.following.controller import FollowSettings, Goal, Motion
from heeler_robot.following.easing import bearing_rad, stopping_m_s
from heeler_robot.following.floor import EXPECTED_CHANCE, EXPECTED_M, Floor
from heeler_robot.following.people.person_filter import LONGEST_GAP_S, PersonFilter
from heeler_robot.following.ranging import Ranging, Sighting
from heeler_robot.following.search import CornerSearch, just_past

COAST_S, WALKING_M_S = 0.8, 0.15
"""How long the base keeps moving after somebody hidden whom the tracker holds, if they walked this fast."""
STILL_SHOWN_M, STILL_HEARD_M = 0.5, 0.17
"""A box or a return this near where the person was last seen means that they were covered or replaced."""
SHOWN_AFTER_S, HEARD_AFTER_S = 0.5, 1.1
"""How long after the last sighting each counts. A slow walker's own echo lingers for most of a second."""
NEARER_SHARE = 0.8
"""A box that reappears at less than this share of the expected range is on whoever hid the person."""
DRAGGED_S, DRAGGED_SD_M = 1.0, 0.4
"""How long a box may have been on a passer-by before the tracker noticed, and how unsure that leaves it."""
PAUSE_AFTER_LOSS_S = 0.5
"""The base comes to rest before it looks round, unless the person is making for the side."""
PASSED_RAD, PASSED_WEIGHT = 1.3, 0.4
"""Somebody who is this far round from the last sighting, and this likely in the open, has walked past the
base. A turn finds them, and a drive does not."""
DETOUR_S, TURNING_AWAY_RAD2_S = 1.3, 0.1
"""The base goes on for this long after its own way round something has turned it from the person."""
CLOSE_BY_M = 1.35
"""Somebody who vanishes from so near may only be too near to be seen, until the range sensors can tell."""
CHECKING_S = 0.65
"""A find where the person was expected does not halt a search for this long, in which it is checked."""
BLURRING_RAD_S = 1.2
"""A camera that turns this fast is half as likely to notice somebody."""
GLANCE_S = 1.2
"""A detection that may be the lost target is faced for this long."""
EDGE_MARGIN_RAD = math.radians(8)
"""Somebody last seen this near the side of the picture left it there."""
UNSEEN_SHARE = 0.8
"""Of the following distance, kept from a guess at the person's place. A doorpost's echo may pass for them."""
HIDDEN_WEIGHT = 0.25
"""How much it counts to face somebody who went behind something."""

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
        self.floor = Floor(field_of_view_deg)
        self._settings, self._ranging = settings, ranging
        self._edge_rad = math.radians(field_of_view_deg) / 2 - EDGE_MARGIN_RAD
        self._search = CornerSearch(settings)
        self._last: Percept | None = None
        """The newest with a sighting."""
        self._lost_at_s: float | None = None
        self._refound_at_s = self._turned_away_at_s = -math.inf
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

    def take_back(self, now_s: float) -> None:
        """The box is on somebody else, so do not search. If it was believed until now, look where the person
        was before."""
        place, last = self._search.place_before(DRAGGED_S), self._last
        self._search.cancel()
        if place is not None and last and last.sighting and now_s - last.at_s < DRAGGED_S / 2:
            if self.floor.person:
                self.floor.company.adopt(self.floor.person)
            self.floor.forget_person()
            self.floor.person = PersonFilter(place, DRAGGED_SD_M, last.at_s)
            self._last = last._replace(sighting=last.sighting._replace(bearing_rad=0.0))

    def forget(self) -> None:
        """There is a new target."""
        self.floor.forget_person()
        self.floor.returns_heard = 0
        self._search.forget()

    def note_suspects(self, places: dict[complex, float], now_s: float) -> None:
        """Bodies that may be the lost target, with the chance that the picture gives each."""
        last, where = self._glance, self.floor.whereabouts
        if where is None:
            return
        began_at_s = last.began_at_s if last and now_s - last.began_at_s < 2 * GLANCE_S else now_s
        point = max(
            places, key=lambda place: places[place] * (where.chance_near(place, EXPECTED_M) + EXPECTED_CHANCE)
        )
        self._glance = _Glance(point, began_at_s, now_s)
        if self._glance.lasts(now_s) or places[point] > 0.5:
            self.floor.suspect(point, places[point], self._search.pace_m_s, now_s)

    def update(self, percept: Percept, readings: list[Reading], motion: Motion, now_s: float) -> None:
        floor, sighting, at_s = self.floor, percept.sighting, percept.at_s
        floor.roll(motion.at, motion.step_s)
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
        elif floor.person:
            if now_s - floor.person.seen_at_s < COAST_S:
                self._note_exit(bearing_rad(floor.person.place(now_s), motion))
            in_vain_s = 0.0 if self._glance and self._glance.lasts(now_s) else motion.step_s
            in_vain_s /= 1 + (motion.velocity.turn_rad_s / BLURRING_RAD_S) ** 2
            floor.miss(percept.pose, at_s, in_vain_s, self._search.pace_m_s)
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
        person, where, last = self.floor.person, self.floor.whereabouts, self._last and self._last.sighting
        if person is None or last is None:
            return None, UNSEEN if self._search.ended_at_s is None else NOT_FOUND
        place, trusted = person.place(now_s), percept.lock.may_approach
        goal = Goal(place, person.velocity, self._settings.distance_m, top_m_s, place, percept.sighting)
        if self._screened:
            return goal._replace(top_speed_m_s=0.0, sighting=None), SCREENED
        if percept.sighting and trusted and last.range_m:
            return goal, None
        if percept.sighting:
            checking = drives_unseen and self.floor.expected and now_s - self._refound_at_s < CHECKING_S
            if checking and (search := self._searching(goal, place, motion, now_s)):
                return search, None
            return goal._replace(top_speed_m_s=0.0), UNSIZED if trusted else UNVERIFIED
        if where is None or not drives_unseen:
            return self._look(place, self._lost_for_s(now_s) - PAUSE_AFTER_LOSS_S), UNSEEN

        goal = goal._replace(
            watch=where.likeliest(motion.at, motion.heading_rad, self._edge_rad),
            velocity=where.velocity,
            watch_weight=max(where.exposed, HIDDEN_WEIGHT),
            unseen_s=now_s - person.seen_at_s,
            stand_off_m=goal.stand_off_m * UNSEEN_SHARE,
        )
        if (
            self._glance
            and self._glance.lasts(now_s)
            and abs(self._glance.point - goal.watch) > EXPECTED_M / 2
        ):
            goal = goal._replace(watch=self._glance.point, velocity=0j, watch_weight=1.0)
        if drive := self._drive_unseen(goal, where.place, percept, motion, now_s):
            return drive, None
        if (ended_at_s := self._search.ended_at_s) is not None:
            return self._look(goal.watch, now_s - ended_at_s), NOT_FOUND
        slipping_by = self._at_edge(last) or abs(bearing_rad(goal.watch, motion)) > 0.8 * self._edge_rad
        return self._look(
            goal.watch, self._lost_for_s(now_s) - PAUSE_AFTER_LOSS_S * (not slipping_by)
        ), UNSEEN

    def _drive_unseen(
        self, goal: Goal, likely: complex, percept: Percept, motion: Motion, now_s: float
    ) -> Goal | None:
        """Carry on through a short occlusion, and then search, if the way in which they left allows that."""
        person, last = self.floor.person, self._last and self._last.sighting
        assert person and last and self._last
        at_edge, seen_at = self._at_edge(last), person.place(person.seen_at_s)
        round_rad = cmath.phase(
            (likely - motion.at) * ((self.floor.traced or seen_at) - motion.at).conjugate()
        )
        passed = abs(round_rad) > PASSED_RAD and goal.watch_weight > PASSED_WEIGHT
        if passed or percept.blind or not last.range_m:
            return None
        if last.range_m < CLOSE_BY_M and not at_edge and goal.unseen_s < HEARD_AFTER_S + COAST_S / 2:
            room_m = abs(seen_at - motion.at) - 0.9 * self._settings.distance_m
            goal = goal._replace(top_speed_m_s=min(goal.top_speed_m_s, stopping_m_s(room_m, motion)))
        walking_on = percept.held and abs(person.velocity) > WALKING_M_S and goal.unseen_s < COAST_S
        turned_away = at_edge and self._search.may_start and now_s - self._turned_away_at_s < DETOUR_S
        turned_away = turned_away and self._search.pace_m_s < 1.5 * WALKING_M_S
        if self._last.lock.may_approach and (walking_on or turned_away):
            return goal._replace(place=just_past(seen_at, likely, self.floor), searching=True)
        return self._searching(goal, likely, motion, now_s)

    def _searching(self, goal: Goal, likely: complex, motion: Motion, now_s: float) -> Goal | None:
        if (place := self._search.way_on(motion, self.floor, likely, now_s)) is None:
            return None
        top_m_s = min(goal.top_speed_m_s, self._search.top_speed_m_s(goal.unseen_s))
        return goal._replace(place=place, top_speed_m_s=top_m_s, searching=True)

    def _lost_for_s(self, now_s: float) -> float:
        return 0.0 if self._lost_at_s is None else now_s - self._lost_at_s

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

    def _at_edge(self, sighting: Sighting) -> bool:
        return abs(sighting.bearing_rad) > self._edge_rad

    def _look(self, watch: complex, looked_s: float) -> Goal | None:
        return Goal(watch, 0j, 0.0, 0.0, watch) if 0 <= looked_s < self._settings.look_s else None
