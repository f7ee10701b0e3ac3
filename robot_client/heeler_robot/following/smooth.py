"""The default controller: it plans a way to the person, drives it at their pace, and keeps them in view."""

import math

import numpy as np

from heeler.types.arrays import Floats
from heeler_robot.bases.base import ORIGIN, PIONEER_LIMITS, Pose, Scan, Velocity
from heeler_robot.following.controller import FollowSettings, Goal, Motion, Steering
from heeler_robot.following.courtesy import Courtesy
from heeler_robot.following.easing import BRAKING_SHARE, Easing, bearing_rad, face_toward, stopping_m_s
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
UNBLOCKING_RAD_S = 0.9
NOSE_GAP_M = 0.12
ASTERN_RAD = 1.5
"""If the path begins further round than this, the base turns to it on the spot."""
STUCK_S, STUCK = 1.2, Velocity(0.2, 0.3)
"""A search that has stood for this long, and can do no better than this, looks toward the person."""
OVERRUN_M = 0.1
"""How far past the goal of a search the base may need to stop."""
CREEP_M_S = 0.02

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
        self._courtesy = Courtesy(floor)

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
        path, courtesy = tuple(way.path.tolist()), self._courtesy
        limits = {CLOSE: _pace_m_s(goal, motion, way.path), CROSSING: courtesy.yielding_m_s(way.path, motion)}
        reason = min(limits, key=limits.__getitem__)
        if limits[reason] < CREEP_M_S:
            return Steering(self._easing.drive(facing, motion), reason, path)
        wish = self._best(way, returns, min(limits[reason], goal.top_speed_m_s), goal, motion)
        idle = wish.speed_m_s < STUCK.speed_m_s and abs(wish.turn_rad_s) < STUCK.turn_rad_s
        if goal.known_floor_only and idle and courtesy.stood_s > STUCK_S:
            return Steering(self._easing.drive(facing, motion), BLOCKED, path)
        if not wish.speed_m_s and courtesy.waits_in_company:
            return Steering(self._easing.drive(facing, motion), CROSSING, path)
        return Steering(
            self._easing.drive(wish, motion),
            None if wish.speed_m_s else CROSSING if courtesy.lets_pass else BLOCKED,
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
        if not allowed_m_s.any() and self._courtesy.lets_pass:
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
            watch_weight=self._courtesy.watch_weight(way, goal, motion),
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
        return stopping_m_s(abs(offset) + OVERRUN_M, motion)
    gap_m = float(abs(np.diff(path)).sum()) - goal.stand_off_m
    matching_m_s = away_m_s + RANGE_GAIN_PER_S * max(gap_m - CLOSE_ENOUGH_M, 0)
    spare_m = abs(offset) - 0.85 * goal.stand_off_m + min(away_m_s, 0.5) * 0.5
    return max(min(matching_m_s, stopping_m_s(spare_m, motion)), 0.0)
