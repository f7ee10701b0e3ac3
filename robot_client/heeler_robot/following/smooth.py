"""The default controller: it plans a way to the person, drives it at their pace, and keeps them in view."""

import math

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.bases.base import ORIGIN, PIONEER_LIMITS, Pose, Scan, Velocity
from heeler_robot.following.controller import FollowSettings, Goal, Motion, Steering, clip
from heeler_robot.following.easing import Easing, bearing_rad, face_toward
from heeler_robot.following.floor import Floor
from heeler_robot.following.local_map import PERSON_M
from heeler_robot.following.planner import PlannedPath, plan
from heeler_robot.following.rollouts import SIDE_MARGIN_M, Situation, allowed_speeds_m_s, best_trial
from heeler_robot.safety.rules import blind_run_m

RANGE_GAIN_PER_S = 1.5
CLOSE_ENOUGH_M = 0.05
FRAME_MARGIN_RAD = math.radians(13)
"""Between the person's middle and the side of the picture."""
TURN_CHANGES_RAD_S = np.array([0, 0.1, -0.1, 0.35, -0.35, 0.9, -0.9])
TRIED_SPEED_SHARES = np.array([1.0, 0.85, 0.7, 0.5, 0.3, 0.12])
SURE_RETURN_M = 0.6
"""A raw return this near is an obstacle where it seems to be, since the beam is still narrow."""
OPEN_SPARE_M, DETOUR_WATCH_WEIGHT = (0.05, 0.7), 0.1
"""Keeping the person in view has its full weight if the line to them has the second gap to spare
at the base's
side. With only the first, the way is round something, and it has this weight at 1 m/s: less than
getting on."""
LEAST_WATCH_WEIGHT, UNHURRIED_M_S = 0.03, 0.5
AT_HEEL_M, AT_HEEL_WEIGHT = (0.25, 0.38), 0.05
"""Within the first gap beyond the following distance there is no hurry, and it has this weight at least."""
ONWARD_STEPS = 9
"""Of the path. One doorpost beside this much of it means that another may stand unheard."""
UNBLOCKING_RAD_S = 0.9
NOSE_GAP_M = 0.12
PASSER_BY_M, PASSER_BY_SIDE_M = 0.45, 0.1
"""From the base's nose to somebody who crosses its path, and from its side to where that path ends."""
WARY_M, WARY_RAD, WARY_M_S = 0.9, math.radians(70), 0.4
"""Somebody this far from its side, and within this angle of ahead, is passed at about this speed."""
PATIENCE_S = 1.5
"""How long the base waits for something new on its path to move on, before it turns to go round."""
COMPANY_PATIENCE_S = 4.0
COMPANY_WATCH_WEIGHT = 0.2
SEARCH_STUCK_S = 1.2
ASTERN_RAD = 1.5
OVERRUN_M = 0.1
"""How far past the goal of a search the base may need to stop."""
BRAKING_SHARE, REACTION_S = 0.8, 0.15
CREEP_M_S, STUCK_M_S = 0.02, 0.1

CLOSE = "the person is close enough"
CROSSING = "somebody is crossing, or something has been put in the way"
BLOCKED = "there is no free floor straight ahead; turning to find some"


class SmoothController:
    """Asks the planner what each place costs, and tries velocities against that."""

    drives_unseen = True

    def __init__(self, settings: FollowSettings, floor: Floor, field_of_view_deg: float) -> None:
        self._settings, self._floor = settings, floor
        self._widest_rad = max(math.radians(field_of_view_deg) / 2 - FRAME_MARGIN_RAD, 0.0)
        self._easing = Easing(settings)
        self._patience_s, self._stuck_s = -math.inf, 0.0

    def halt(self) -> None:
        self._easing.halt()

    def steer(self, goal: Goal, motion: Motion) -> Steering:
        facing = Velocity(0.0, face_toward(goal, motion, self._settings))
        if not goal.top_speed_m_s:
            return Steering(self._easing.turn(facing.turn_rad_s, motion.step_s))
        if abs(goal.place - motion.at) <= goal.stand_off_m:
            return Steering(self._easing.drive(facing, motion), CLOSE)

        unturn = np.exp(-1j * motion.heading_rad)
        returns = self._floor.returns.points(
            Pose(motion.at.real, motion.at.imag, motion.heading_rad), 3.0
        ).ravel()
        if goal.stand_off_m:
            returns = returns[
                abs(returns - (goal.place - motion.at) * unturn) > PERSON_M + 0.3 * abs(goal.velocity)
            ]
        near = motion.at + returns[abs(returns) < SURE_RETURN_M] / unturn
        way = plan(self._floor.map, near, motion.at, goal.place, motion.limits.radius_m)
        path = tuple(way.path.tolist())
        limits = {CLOSE: _pace_m_s(goal, motion, way.path), CROSSING: self._yielding_m_s(way.path, motion)}
        reason = min(limits, key=limits.__getitem__)
        if limits[reason] < CREEP_M_S:
            return Steering(self._easing.drive(facing, motion), reason, path)
        wish = self._best(way, returns, min(limits[reason], goal.top_speed_m_s), goal, motion)
        if (
            goal.known_floor_only
            and wish.speed_m_s < 2 * STUCK_M_S
            and abs(wish.turn_rad_s) < 0.3
            and self._stuck_s > SEARCH_STUCK_S
        ):
            return Steering(self._easing.drive(facing, motion), BLOCKED, path)
        if not wish.speed_m_s and self._floor.in_company and self._stuck_s < COMPANY_PATIENCE_S:
            return Steering(self._easing.drive(facing, motion), CROSSING, path)
        return Steering(
            self._easing.drive(wish, motion),
            None if wish.speed_m_s else CROSSING if self._patience_s > 0 else BLOCKED,
            path,
        )

    def _best(
        self, way: PlannedPath, returns: Floats, top_m_s: float, goal: Goal, motion: Motion
    ) -> Velocity:
        settings, limits, turn_rad_s = self._settings, motion.limits, self._easing.turn_rad_s
        top_rad_s = min(settings.max_turn_rad_s, limits.top_turn_rad_s)
        turns_rad_s = np.append(0, turn_rad_s + TURN_CHANGES_RAD_S).clip(-top_rad_s, top_rad_s)
        if abs(onward_rad := bearing_rad(complex(way.path[:4][-1]), motion)) > ASTERN_RAD:
            return Velocity(0.0, math.copysign(top_rad_s, onward_rad))
        speeds_m_s = top_m_s * TRIED_SPEED_SHARES
        runs_m = np.array([min(blind_run_m(speed_m_s, limits), 10.0) for speed_m_s in speeds_m_s.tolist()])
        sweep_m = limits.radius_m + SIDE_MARGIN_M, NOSE_GAP_M + max(limits.nose_m - limits.radius_m, 0)
        returns = returns[abs(returns) < runs_m[0] + sum(sweep_m)]
        allowed_m_s = allowed_speeds_m_s(returns, turns_rad_s, speeds_m_s, runs_m, *sweep_m)
        if not allowed_m_s.any() and self._patience_s > 0:
            return Velocity(0.0, face_toward(goal, motion, settings))
        if not allowed_m_s.any():  # Waiting would look best to the trials, and frees nothing.
            turns_rad_s = np.array([-UNBLOCKING_RAD_S, UNBLOCKING_RAD_S]).clip(-top_rad_s, top_rad_s)
        now = Situation(
            at=motion.at - way.origin,
            heading_rad=float(motion.heading_rad),
            speed_m_s=max(float(motion.velocity.speed_m_s), 0.0),
            turn_rad_s=turn_rad_s,
            goal=goal.place - way.origin,
            watch=goal.watch - way.origin,
            watch_velocity=complex(goal.velocity),
            watch_weight=goal.watch_weight * self._leisure(way, goal, motion),
            widest_rad=self._widest_rad,
            top_speed_m_s=float(top_m_s),
            top_turn_rad_s=float(top_rad_s),
            acceleration_m_s2=settings.acceleration_m_s2,
            braking_m_s2=BRAKING_SHARE * min(limits.braking_m_s2, 2 * settings.acceleration_m_s2),
            turn_acceleration_rad_s2=BRAKING_SHARE * settings.turn_acceleration_rad_s2,
            radius_m=float(limits.radius_m),
            known_floor_only=goal.known_floor_only,
        )
        return Velocity(*best_trial(way.layers, now, turns_rad_s, allowed_m_s))

    def _leisure(self, way: PlannedPath, goal: Goal, motion: Motion) -> float:
        """From 0 to 1: how far the base can afford to face the person, and not only to get on."""
        if self._patience_s > 0 and goal.watch_weight > DETOUR_WATCH_WEIGHT:
            return 1.0
        self._stuck_s = self._stuck_s + motion.step_s if motion.velocity.speed_m_s < STUCK_M_S else 0.0
        if self._stuck_s < PATIENCE_S and goal.watch_weight > DETOUR_WATCH_WEIGHT:
            if self._floor.map.is_walked(motion.at, goal.place):
                return 1.0  # Whatever is on that line has come since, and will go.
        ends = goal.watch + 0.5 * goal.velocity, complex(way.path[: ONWARD_STEPS + 1][-1])
        spare_m = min(way.clearance_along_m(motion.at, end) for end in ends) - motion.limits.radius_m
        openness = clip((spare_m - OPEN_SPARE_M[0]) / (OPEN_SPARE_M[1] - OPEN_SPARE_M[0]), 0, 1) ** 2
        gap_m = abs(goal.place - motion.at) - goal.stand_off_m if goal.stand_off_m else math.inf
        at_heel = float(np.interp(gap_m, AT_HEEL_M, (AT_HEEL_WEIGHT, 0)))
        at_heel *= abs(goal.velocity) < UNHURRIED_M_S
        waits = self._floor.in_company and self._stuck_s < COMPANY_PATIENCE_S
        return max(openness, at_heel, COMPANY_WATCH_WEIGHT if waits else LEAST_WATCH_WEIGHT)

    def _yielding_m_s(self, path: Floats, motion: Motion) -> float:
        """Stop short of somebody on the path, and be ready to for somebody beside it, who may step in."""
        top_m_s, limits = math.inf, motion.limits
        self._patience_s -= motion.step_s
        for point in self._floor.map.passing.values():
            aside_m = abs(path[2:] - point).min(initial=math.inf) - limits.radius_m
            if aside_m < WARY_M and abs(bearing_rad(point, motion)) < WARY_RAD:
                in_the_way = aside_m < PASSER_BY_SIDE_M
                stopping_m_s = _stopping_m_s(abs(point - motion.at) - limits.nose_m - PASSER_BY_M, motion)
                top_m_s = min(top_m_s, stopping_m_s + (not in_the_way) * WARY_M_S)
                if in_the_way and self._patience_s < -PATIENCE_S:
                    self._patience_s = PATIENCE_S
        return top_m_s


def warm_up_planner() -> None:
    """Compile the loops of the map and the planner now, so that no frame waits for them."""
    floor = Floor()
    floor.map.add(Scan("laser", ORIGIN, [1.0, 1.0], 5.0, step_rad=0.1), ORIGIN, None)
    floor.map.add(sonar := Scan("sonar", ORIGIN, [3.0], 5.0, beam_rad=0.5), ORIGIN, None)
    floor.returns.add(sonar, ORIGIN, 0.0)
    motion = Motion(0j, 0.0, Velocity.ZERO, PIONEER_LIMITS, 0.1)
    SmoothController(FollowSettings(), floor, 70).steer(Goal(2 + 0j, 0j, 1.0, 0.4, 2 + 0j), motion)


def _pace_m_s(goal: Goal, motion: Motion, path: Floats) -> float:
    """Match the goal's pace and close the gap, slowly enough to stop short if it stands still."""
    offset = goal.place - motion.at
    away_m_s = (goal.velocity * offset.conjugate()).real / abs(offset)
    if not goal.stand_off_m:
        return _stopping_m_s(abs(offset) + OVERRUN_M, motion)
    gap_m = float(abs(np.diff(path)).sum()) - goal.stand_off_m
    matching_m_s = away_m_s + RANGE_GAIN_PER_S * max(gap_m - CLOSE_ENOUGH_M, 0)
    spare_m = abs(offset) - 0.85 * goal.stand_off_m + min(away_m_s, 0.5) * 0.5
    return max(min(matching_m_s, _stopping_m_s(spare_m, motion)), 0.0)


def _stopping_m_s(room_m: float, motion: Motion) -> float:
    """The speed from which the base can stop within `room_m`."""
    braking = BRAKING_SHARE * motion.limits.braking_m_s2
    return math.sqrt((braking * REACTION_S) ** 2 + 2 * braking * max(room_m, 0)) - braking * REACTION_S
