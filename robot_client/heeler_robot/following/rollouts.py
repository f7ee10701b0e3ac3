"""Picks the next velocity by trying a few hundred for a second and a half, as a dynamic window planner does.

Each trial holds one speed and rate of turn for a short while, and then another rate of turn. Its cost is that
of the floor that it crosses, plus the planner's cost from where it ends, plus that of losing sight
of the person.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Floats
from heeler_robot.following.local_map import CELL_M
from heeler_robot.following.planner import CLEARANCE, COST, KNOWN, SPEED, TO_GO, interpolated

STEP_S, STEPS, FIRST_STEPS = 0.125, 12, 4
SPEED_SHARES = np.array([1.0, 0.8, 0.6, 0.35, 0.0])
LATER_TURN_SHARES = np.array([0, 0.3, -0.3, 0.9, -0.9])
RESTART_M_S = 0.25
"""How much faster a trial may go after its first part. From this speed it could still stop short."""
SIDE_MARGIN_M = 0.03
NOSE_M = 0.25
"""The cost to go is read this far ahead of where a trial ends, so that its last heading counts."""
ARRIVED_M = 0.3
MOVING_REWARD = 1.5
"""For each metre, so that a way that is only nearly the best still beats standing."""
STANDING_COST = 0.1
"""Without it, a trial that waits and then drives can win in every frame."""
CONTACT_COST = 6.0
SPEEDING_COST = 8.0
"""For each metre driven 1 m/s faster than its cell allows."""
CENTRE_COST, EDGE_COST, MOST_EDGE_RAD = 5.0, 40.0, 0.35
"""For each second: for the square of the person's bearing, and for that of its excess over the
widest allowed.
More keeps them in view at the price of leaving their trail."""
PERSON_BERTH_M, PERSON_COST = 0.85, 30.0
PREDICTION_S = 1.0
CHANGE_COST = 0.08
"""For the square of the change in the rate of turn. More is smoother, and slower to come round."""


class Situation(NamedTuple):
    """Where the trials start and what bounds them. Points are x + iy in metres from the costmap's
    first cell."""

    at: complex
    heading_rad: float
    speed_m_s: float
    turn_rad_s: float
    goal: complex
    watch: complex
    watch_velocity: complex
    watch_weight: float
    widest_rad: float
    top_speed_m_s: float
    top_turn_rad_s: float
    acceleration_m_s2: float
    braking_m_s2: float
    turn_acceleration_rad_s2: float
    radius_m: float
    known_floor_only: bool


@kernel
def best_trial(
    layers: Floats, now: Situation, turns_rad_s: Floats, allowed_m_s: Floats
) -> tuple[float, float]:
    """The first speed and rate of turn of the cheapest trial. `allowed_m_s` has a top speed for each turn."""
    least, best = 1e12, (0.0, 0.0)
    for index in range(len(turns_rad_s)):
        turn_rad_s = turns_rad_s[index]
        for share in SPEED_SHARES:
            speed_m_s = share * allowed_m_s[index]
            for later in LATER_TURN_SHARES:
                cost = _trial(layers, now, speed_m_s, turn_rad_s, later * now.top_turn_rad_s)
                cost += STANDING_COST * (speed_m_s == 0)
                cost += CHANGE_COST * (turn_rad_s - now.turn_rad_s) ** 2
                if cost < least:
                    least, best = cost, (speed_m_s, turn_rad_s)
    return best


@kernel
def _trial(layers: Floats, now: Situation, first_m_s: float, first_rad_s: float, later_rad_s: float) -> float:
    at, course, speed_m_s, turn_rad_s = now.at, cmath.exp(1j * now.heading_rad), now.speed_m_s, now.turn_rad_s
    cost, limit_m_s, clearance_m = 0.0, now.top_speed_m_s, interpolated(layers[CLEARANCE], at / CELL_M)
    for step in range(STEPS):
        first = step < FIRST_STEPS
        wish_m_s = first_m_s if first else min(first_m_s + RESTART_M_S, now.top_speed_m_s, limit_m_s)
        change_m_s = min(
            max(wish_m_s - speed_m_s, -now.braking_m_s2 * STEP_S), now.acceleration_m_s2 * STEP_S
        )
        most_rad_s = now.turn_acceleration_rad_s2 * STEP_S
        change_rad_s = min(max((first_rad_s if first else later_rad_s) - turn_rad_s, -most_rad_s), most_rad_s)
        half_rad, run_m = (turn_rad_s + change_rad_s / 2) * STEP_S / 2, (speed_m_s + change_m_s / 2) * STEP_S
        half_turn = complex(1 - half_rad**2 / 2, half_rad)
        speed_m_s, turn_rad_s = speed_m_s + change_m_s, turn_rad_s + change_rad_s
        onward, course = at + run_m * course * half_turn, course * half_turn * half_turn

        before_m, clearance_m = clearance_m, interpolated(layers[CLEARANCE], onward / CELL_M)
        touching = clearance_m < min(now.radius_m + SIDE_MARGIN_M, before_m - 0.1 * run_m)
        if now.known_floor_only and run_m > 0:
            touching |= interpolated(layers[KNOWN], (onward + now.radius_m * course) / CELL_M) < 0.5
        if touching:
            cost += CONTACT_COST * max(speed_m_s - (not first) * RESTART_M_S, 0.0) * (1 - step / STEPS)
            clearance_m, speed_m_s = before_m, 0.0
        else:
            at = onward
            limit_m_s = interpolated(layers[SPEED], at / CELL_M)
            cost += SPEEDING_COST * run_m * max(speed_m_s - limit_m_s, 0.0)
            cost += run_m * (interpolated(layers[COST], at / CELL_M) - 1 - MOVING_REWARD)

        person = (
            now.watch + now.watch_velocity * min((step + 1) * STEP_S, PREDICTION_S) - at
        ) * course.conjugate()
        off_rad = abs(math.atan2(person.imag, person.real))
        excess_rad = max(off_rad - now.widest_rad, 0.0)
        edge = min(excess_rad, MOST_EDGE_RAD) ** 2
        cost += now.watch_weight * STEP_S * (CENTRE_COST * min(off_rad, 0.8) ** 2 + EDGE_COST * edge)
        if person.real > 0:
            cost += (
                PERSON_COST * run_m * max(PERSON_BERTH_M - math.sqrt(person.real**2 + person.imag**2), 0.0)
            )
        if (at.real - now.goal.real) ** 2 + (at.imag - now.goal.imag) ** 2 < ARRIVED_M**2:
            return (
                cost
                + abs(at - now.goal)
                - NOSE_M
                - (1 + MOVING_REWARD) * speed_m_s * STEP_S * (STEPS - 1 - step)
            )
    here, ahead = (
        interpolated(layers[TO_GO], at / CELL_M),
        interpolated(layers[TO_GO], (at + NOSE_M * course) / CELL_M),
    )
    return cost + min(ahead, here + 4 * NOSE_M)


@kernel
def allowed_speeds_m_s(
    returns: Floats, turns_rad_s: Floats, speeds_m_s: Floats, runs_m: Floats, width_m: float, spare_m: float
) -> Floats:
    """For each turn, the first of the falling `speeds_m_s` whose blind run meets none of the `returns`, or 0.

    This foresees the safety rules, so that the base takes an arc that they will let it drive. `returns` are
    x + iy from the base, and `spare_m` is the gap left at the end of the run.
    """
    allowed_m_s = np.zeros(len(turns_rad_s))
    for index in range(len(turns_rad_s)):
        for speed in range(len(speeds_m_s)):
            half_turn = cmath.exp(0.5j * turns_rad_s[index] * runs_m[speed] / speeds_m_s[speed] / 10)
            at, course, clear = 0j, 1 + 0j, True
            for step in range(11):
                at += course * (half_turn * runs_m[speed] / 10 if step < 10 else spare_m)
                course *= half_turn * half_turn
                for point in returns:
                    gap = point - at
                    clear &= gap.real**2 + gap.imag**2 >= min(width_m**2, point.real**2 + point.imag**2)
                if not clear:
                    break
            if clear:
                allowed_m_s[index] = speeds_m_s[speed]
                break
    return allowed_m_s
