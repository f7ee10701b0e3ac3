"""The default controller: it plans a way to the person, drives it at their pace, and keeps them in view."""

import cmath
import math

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.bases.base import ORIGIN, PIONEER_LIMITS, Pose, Scan, Velocity
from heeler_robot.following.controller import (
    FollowSettings,
    Goal,
    Motion,
    Steering,
    clip,
    top_turn_rad_s,
    turn_acceleration_rad_s2,
)
from heeler_robot.following.courtesy import Courtesy
from heeler_robot.following.easing import Easing, bearing_rad, face_toward
from heeler_robot.following.floor import Floor
from heeler_robot.following.mapping.local_map import PERSON_M
from heeler_robot.following.mapping.ping import Ping
from heeler_robot.following.people.person_filter import PersonFilter
from heeler_robot.following.people.trail import Fix
from heeler_robot.following.planner import PlannedPath, plan
from heeler_robot.following.rollouts import best_velocity
from heeler_robot.following.situation import Situation, by_person_m_s, stoppable_m_s
from heeler_robot.safety.rules import blind_s, person_gap_m

LEAD_S = 0.5
"""The path ends where the person will be after this long."""
CLOSE_ENOUGH_M, PERSON_CLEARANCE_M = 0.03, 0.15
FRAME_MARGIN_RAD = math.radians(8)
"""Between the person's middle and the side of the picture."""
REACH_M, SURE_RETURN_M, NEAR_RETURNS = 3.5, 0.35, 24
"""A raw return within the second is an obstacle where it seems to be, since the beam is still narrow."""
FACING_SHARE = 0.6
"""Of the person's direction in the last aim of a search. More swings the base on into a wall."""
CREEP_M_S, SETTING_OFF_M_S = 0.02, 0.08
"""The base stops under the first speed, and does not start again for less than the second."""
SUDDEN_M_S = 0.3
"""A base this much too fast for a passer-by brakes at once, without easing into it."""
ROLLING_M_S, BRAKING_LOOKAHEAD_M = 0.5, 0.5
"""Until it has braked to this speed, the base steers along its last path and not toward the person."""
OPEN_SPARE_M = 0.05, 0.7
"""Facing the person has no weight with the first gap beside the line to them, and all with the second."""
ONWARD_STEPS = 9
"""Of the path. One doorpost beside this much of it means that another may stand unheard."""
LEAST_OPENNESS = 0.05
COMPANY_OPENNESS, COMPANY_WEIGHT = 1.8, 7.0
"""Somebody who leaves the picture among others is hard to find again, so their view counts for more."""
BLOCKED_SHARE, BLOCKED_WITHIN_M = 0.05, 1.3
"""What is left of both while somebody stands between them and the base, within that distance. With more,
the base stands and stares at whoever it should go round."""
AT_HEEL_M, FACE_OPENNESS, LARGEST_FACE_M = (0.25, 0.38), 0.7, 0.4
"""A face soon leaves the picture, so within that gap beyond the following distance it has this weight."""
FACE_WEIGHT = 2.0
"""And at any gap, facing it counts so many times as much as facing a body."""

STANDING_M_S, BODY_OUTLINE = 0.4, 0.19 * np.exp(1j * np.linspace(0, math.tau, 6, endpoint=False))
"""The path goes round somebody who is slower than this. The trials alone avoid a faster one."""
MEETING_M_S, MEETING_S = 1.0, 1.5
"""They are taken to be where the base would meet them at this speed, but no later than that."""

CLOSE = "the person is close enough"
CROSSING = "somebody is crossing, or something has been put in the way"
BLOCKED = "there is no free floor straight ahead; turning to find some"


class SmoothController:
    """Asks the planner what each place costs, and tries ways of driving against that."""

    drives_unseen = True

    def __init__(self, settings: FollowSettings, floor: Floor, field_of_view_deg: float) -> None:
        self._settings, self._floor = settings, floor
        self._widest_rad = max(math.radians(field_of_view_deg) / 2 - FRAME_MARGIN_RAD, 0.0)
        self._easing, self._courtesy = Easing(settings), Courtesy(floor)
        self._path: Floats = np.zeros(1, complex)

    def halt(self) -> None:
        self._easing.halt()

    def steer(self, goal: Goal, motion: Motion) -> Steering:
        easing, facing = self._easing, Velocity(0.0, self._standing_turn_rad_s(goal, motion))
        if not goal.top_speed_m_s:
            return Steering(easing.turn(facing.turn_rad_s, motion))
        if abs(goal.watch - motion.at) <= goal.stand_off_m:
            return Steering(easing.drive(facing, motion), CLOSE)

        returns = self._returns(goal, motion)
        near = returns[abs(returns - motion.at) < SURE_RETURN_M]
        goal = goal._replace(place=goal.place + LEAD_S * goal.velocity * (not goal.searching))
        people, open_m = self._floor.company.courses, self._floor.silent_m
        way = plan(self._floor.map, np.append(near, _outlines(people, motion)), motion, goal.place, open_m)
        self._path, path = way.path, tuple(way.path.tolist())
        top_m_s = self._courtesy.yielding_m_s(way.path, motion)
        if top_m_s < CREEP_M_S:
            return Steering(easing.turn(facing.turn_rad_s, motion), CROSSING, path)
        now = self._situation(way, min(top_m_s, goal.top_speed_m_s), goal, motion)
        least_m_s = CREEP_M_S if self._easing.advancing else SETTING_OFF_M_S
        if by_person_m_s(now, now.at, cmath.rect(1, now.heading_rad), now.watch) < least_m_s:
            return Steering(easing.drive(facing, motion), CLOSE, path)
        near = near[abs(near - motion.at).argsort()[:NEAR_RETURNS]]
        aims, returns, near = (each - way.origin for each in (_extended(way.path, goal), returns, near))
        wish = Velocity(*best_velocity(now, way.layers, aims, returns, near, people - (way.origin, 0)))
        if top_m_s < motion.velocity.speed_m_s - SUDDEN_M_S:
            return Steering(easing.turn(wish.turn_rad_s, motion), CROSSING, path)
        waiting = CROSSING if top_m_s < math.inf else BLOCKED
        return Steering(easing.drive(wish, motion), None if wish.speed_m_s else waiting, path)

    def _returns(self, goal: Goal, motion: Motion) -> Floats:
        """By odometry, without the person's own."""
        seen = self._floor.returns.points(Pose(motion.at.real, motion.at.imag, 0.0), REACH_M)
        returns = motion.at + seen.ravel()
        if goal.sighting or self._floor.is_placed:
            returns = returns[abs(returns - goal.watch) > PERSON_M + 0.3 * abs(goal.velocity)]
        return returns

    def _standing_turn_rad_s(self, goal: Goal, motion: Motion) -> float:
        if motion.velocity.speed_m_s > ROLLING_M_S:
            ahead = self._path[abs(self._path - motion.at).argmin() :]
            if len(ahead := ahead[abs(ahead - motion.at) > BRAKING_LOOKAHEAD_M]):
                error_rad = bearing_rad(complex(ahead[0]), motion)
                return 2 * motion.velocity.speed_m_s * math.sin(error_rad) / BRAKING_LOOKAHEAD_M
        return face_toward(goal, motion, self._settings)

    def _situation(self, way: PlannedPath, top_m_s: float, goal: Goal, motion: Motion) -> Situation:
        settings, limits = self._settings, motion.limits
        openness, weight = (
            _in_company(way, goal, motion)
            if self._floor.company.in_the_open
            else (_openness(way, goal, motion), 1.0)
        )
        return Situation(
            at=motion.at - way.origin,
            heading_rad=float(motion.heading_rad),
            speed_m_s=max(float(motion.velocity.speed_m_s), 0.0),
            turn_rad_s=self._easing.turn_rad_s,
            goal=goal.place - way.origin,
            searching=goal.searching,
            watch=goal.watch - way.origin,
            watch_velocity=complex(goal.velocity),
            stand_off_m=goal.stand_off_m + CLOSE_ENOUGH_M,
            watch_weight=goal.watch_weight * weight,
            centring=goal.watch_weight * openness * goal.top_speed_m_s,
            unseen_s=min(goal.unseen_s, 3.0),
            widest_rad=self._widest_rad,
            top_speed_m_s=float(top_m_s),
            top_turn_rad_s=float(top_turn_rad_s(settings, motion)),
            acceleration_m_s2=settings.acceleration_m_s2,
            braking_m_s2=float(min(limits.braking_m_s2, 2 * settings.acceleration_m_s2)),
            turn_acceleration_rad_s2=turn_acceleration_rad_s2(settings, motion),
            radius_m=float(limits.radius_m),
            blind_s=min(blind_s(limits), 10.0),
            person_gap_m=person_gap_m(0.0, limits, PERSON_CLEARANCE_M),
        )


def warm_up_planner() -> None:
    """Compile the loops of the map and the planner now, so that no frame waits for them."""
    stoppable_m_s(1.0, 0.1, 1.0)
    floor = Floor(70)
    floor.map.walk([Fix(0.0, 2 + 0j, 0.1)])
    floor.map.add_sweep(scan := Scan("laser", ORIGIN, [1.0, 1.0], 5.0, step_rad=0.1), ORIGIN, None)
    floor.map.add_ping("sonar", Ping(0j, 1 + 0j, 0.25, 1.5), None)
    floor.returns.add(scan, ORIGIN, 0.0)
    floor.person = PersonFilter(2 + 0j, 0.1, 0.0)
    floor.miss(ORIGIN, 0.0, 0.1, 0.0)
    assert floor.whereabouts
    floor.whereabouts.advance(floor.map, 0j, 0.1, crowded=False)
    motion = Motion(0j, 0.0, Velocity.ZERO, PIONEER_LIMITS, 0.1)
    SmoothController(FollowSettings(), floor, 70).steer(Goal(2 + 0j, 0j, 1.0, 0.4, 2 + 0j), motion)


def _extended(path: Floats, goal: Goal) -> Floats:
    """A search aims on past its goal, between its own way and the person, so it arrives facing them."""
    if not goal.searching:
        return path
    onward = cmath.rect(1, cmath.phase(goal.place - path[-4:][0]))
    onward += (
        goal.watch_weight * FACING_SHARE * (goal.watch - goal.place) / (abs(goal.watch - goal.place) + 0.5)
    )
    return np.append(path, goal.place + onward * np.array([0.2, 0.4, 0.7]))


def _outlines(people: Floats, motion: Motion) -> Floats:
    """Points round those who stand or dawdle."""
    places, velocities = people[abs(people[:, 1]) < STANDING_M_S].T
    meetings_s = (abs(places - motion.at) / MEETING_M_S).clip(max=MEETING_S)
    return (places + velocities * meetings_s)[:, None] + BODY_OUTLINE


def _in_company(way: PlannedPath, goal: Goal, motion: Motion) -> tuple[float, float]:
    """How much it counts to head for the person, and to keep them in view."""
    toward = (goal.watch - motion.at) / max(abs(goal.watch - motion.at) / BLOCKED_WITHIN_M, 1)
    clear = way.clearance_along_m(motion.at, motion.at + toward) > motion.limits.radius_m
    share = 1.0 if clear else BLOCKED_SHARE
    return share * COMPANY_OPENNESS, share * COMPANY_WEIGHT


def _openness(way: PlannedPath, goal: Goal, motion: Motion) -> float:
    ends = goal.watch + 0.5 * goal.velocity, complex(way.path[: ONWARD_STEPS + 1][-1])
    spare_m = min(way.clearance_along_m(motion.at, end) for end in ends) - motion.limits.radius_m
    openness = clip((spare_m - OPEN_SPARE_M[0]) / (OPEN_SPARE_M[1] - OPEN_SPARE_M[0]), 0, 1) ** 2
    if goal.sighting and (goal.sighting.size_m or math.inf) < LARGEST_FACE_M:
        gap_m = abs(goal.watch - motion.at) - goal.stand_off_m
        openness = max(openness, float(np.interp(gap_m, AT_HEEL_M, (FACE_OPENNESS, 0))), 2 * LEAST_OPENNESS)
        return FACE_WEIGHT * openness
    return max(openness, LEAST_OPENNESS)
