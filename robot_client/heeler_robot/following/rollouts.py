"""Picks the next velocity by driving the planned path for two seconds in a few dozen styles.

Each trial is a pure pursuit with its own lookahead, and a swerve that fades as it goes. It is never faster
than the safety rules would let it be, so the base takes the line on which they hold it back least. Its cost
is the way that it wastes, less the way that it makes, plus those of crowding a bystander and of losing
sight of the person.
"""

import cmath
import math

from heeler.jit import kernel
from heeler.types.arrays import Floats
from heeler_robot.following.mapping.local_map import CELL_M
from heeler_robot.following.planner import CLEARANCE, COST, KNOWN, SPEED, TO_GO, interpolated
from heeler_robot.following.situation import (
    ARRIVED_M,
    SIDE_MARGIN_M,
    Situation,
    allowed_speeds_m_s,
    by_disc_m_s,
    by_map_m_s,
    by_person_m_s,
    by_returns_m_s,
    length,
)

STEP_S, STEPS = 0.15, 14
LOOKAHEADS_M = 0.35, 0.55, 0.8, 1.15, 2.5
SWERVES_RAD = 0.0, 0.12, -0.12, 0.3, -0.3, 0.6, -0.6, 1.1, -1.1
SWERVE_M, SWERVE_S = 0.4, 0.5
"""A swerve fades over so far, plus so long at the present speed."""
LEAST_GAIN_PER_S = 2.5
SLOWING_RAD, SIDEWAYS_RAD = 0.5, 2.0
"""A trial slows when its aim is further round than the first, and beyond the second it turns on the spot."""
RETURNS_STEPS, CREEPING_M_S = 3, 0.35
"""For so many steps the safety rules are foreseen from the present returns, and then from the map. Under that
speed the near returns go on counting."""

DISCOUNT = 0.97
"""For each step."""
METRE_REWARD, MOST_TOLL = 1.5, 5.0
"""For each metre driven; and the most that a wasted one costs, so that a tight spot can be left."""
STUCK_COST, UNSTUCK_M = 2.0, 0.25
"""For a trial that does not get this far."""
CONTACT_COST = 6.0
"""For the square of the speed at which it meets an obstacle, or floor that a search may not use."""
SPEEDING_COST = 3.0
"""For each metre driven 1 m/s faster than its cell allows."""
CHANGE_COST = 0.08
"""For the square of each change in the rate of turn. More is smoother, and slower to come round."""
CENTRE_COST, UNSEEN_COST = 1.6, 0.8
"""For each second: for the square of the person's bearing, and for each second beyond `GLIMPSE_S` that they
have been out of view. More keeps them in view at the price of leaving their trail."""
GLIMPSE_S, EDGE_RAD = 0.6, 0.2
"""The person fades from view over that angle."""
FACING_COST = 0.3
"""For each radian that a search has left to turn when it arrives."""
PREDICTION_S = 1.5
BODY_M, BERTH_M, BERTH_M_S = 0.17, 0.15, 0.15
"""Half a bystander's width; and the berth that they are given, which grows with the time ahead."""
CROWDING_COST, STILL_M_S = 9.0, 0.2
"""For each second with none of that berth, times the square of the speed. Standing counts as that speed."""


@kernel
def best_velocity(
    now: Situation, layers: Floats, path: Floats, returns: Floats, near: Floats, people: Floats
) -> tuple[float, float]:
    """The first speed and rate of turn of the cheapest trial. `near` are those of the returns that will still
    be there after a turn on the spot. Each row of `people` is a bystander's place and velocity."""
    least, best, allowed_m_s = 1e12, (0.0, 0.0), allowed_speeds_m_s(now, returns)
    for lookahead_m in LOOKAHEADS_M:
        for swerve_rad in SWERVES_RAD:
            cost, first = _trial(now, layers, path, allowed_m_s, near, people, lookahead_m, swerve_rad)
            if cost < least:
                least, best = cost, first
    return best


@kernel
def _trial(
    now: Situation,
    layers: Floats,
    path: Floats,
    allowed_m_s: Floats,
    near: Floats,
    people: Floats,
    lookahead_m: float,
    swerve_rad: float,
) -> tuple[float, tuple[float, float]]:
    """Its cost, and its first speed and rate of turn."""
    at, course, speed_m_s, turn_rad_s = now.at, cmath.exp(1j * now.heading_rad), now.speed_m_s, now.turn_rad_s
    total, weight, unseen_s, person, driven_m, aimed = 0.0, 1.0, now.unseen_s, now.watch, 0.0, 1
    first = 0.0, 0.0
    for step in range(STEPS):
        while aimed < len(path) - 1 and length(path[aimed] - at) < lookahead_m:
            aimed += 1
        fading = max(1 - driven_m / (SWERVE_M + SWERVE_S * now.speed_m_s), 0.0)
        error_rad = _bearing_rad(path[aimed] - at, course) + swerve_rad * fading
        wish_rad_s = _pursuit_rad_s(now, error_rad, speed_m_s, lookahead_m)
        facing = min(max((SIDEWAYS_RAD - abs(error_rad)) / (SIDEWAYS_RAD - SLOWING_RAD), 0.0), 1.0)
        wish_m_s = min(facing * now.top_speed_m_s, by_person_m_s(now, at, course, person))
        wish_m_s = min(wish_m_s, _by_floor_m_s(now, layers[SPEED], at, course * speed_m_s, turn_rad_s))
        if step < RETURNS_STEPS:
            wish_m_s = min(wish_m_s, by_returns_m_s(now, allowed_m_s, wish_rad_s))
        else:
            wish_m_s = by_map_m_s(now, layers[CLEARANCE], at, course, wish_m_s, wish_rad_s)
            if speed_m_s < CREEPING_M_S:
                for point in near:
                    wish_m_s = min(
                        wish_m_s, by_disc_m_s(now, (point - at) * course.conjugate(), SIDE_MARGIN_M)
                    )
        for other, velocity in people:
            soon = other + velocity * min(step * STEP_S, PREDICTION_S)
            wish_m_s = min(wish_m_s, by_disc_m_s(now, (soon - at) * course.conjugate(), BODY_M))
        first = first if step else (wish_m_s, wish_rad_s)

        change_m_s = min(
            max(wish_m_s - speed_m_s, -now.braking_m_s2 * STEP_S), now.acceleration_m_s2 * STEP_S
        )
        most_rad_s = now.turn_acceleration_rad_s2 * STEP_S
        change_rad_s = min(max(wish_rad_s - turn_rad_s, -most_rad_s), most_rad_s)
        half_rad, run_m = (turn_rad_s + change_rad_s / 2) * STEP_S / 2, (speed_m_s + change_m_s / 2) * STEP_S
        half_turn = complex(1 - half_rad**2 / 2, half_rad)
        speed_m_s, turn_rad_s = speed_m_s + change_m_s, turn_rad_s + change_rad_s
        onward, course = at + run_m * course * half_turn, course * half_turn * half_turn

        cost = CHANGE_COST * change_rad_s**2
        if _is_barred(now, layers, at, onward):
            cost += CONTACT_COST * speed_m_s**2 * (length(now.goal - at) > 2 * ARRIVED_M)
            speed_m_s, first = 0.0, (first[0] * (step > 1), first[1])
        else:
            cost += _step_cost(layers, at, onward, speed_m_s)
            at, driven_m = onward, driven_m + run_m
        ahead_s = min((step + 1) * STEP_S, PREDICTION_S)
        person = now.watch + now.watch_velocity * ahead_s
        off_rad = _bearing_rad(person - at, course)
        crowding, hidden = _among(now, people, at, person, ahead_s)
        cost += STEP_S * CROWDING_COST * crowding * (STILL_M_S + speed_m_s) ** 2
        unseen_s = min(max((abs(off_rad) - now.widest_rad) / EDGE_RAD, hidden), 1.0) * (unseen_s + STEP_S)
        cost += now.centring * STEP_S * CENTRE_COST * min(abs(off_rad), 1.0) * abs(off_rad)
        cost += now.watch_weight * STEP_S * UNSEEN_COST * max(unseen_s - GLIMPSE_S, 0.0)
        total, weight = total + weight * cost, weight * DISCOUNT
        if length(now.goal - at) < ARRIVED_M:
            off_rad -= turn_rad_s * abs(turn_rad_s) / (2 * now.turn_acceleration_rad_s2)
            spare_m = (weight - DISCOUNT**STEPS) / (1 - DISCOUNT) * STEP_S * now.top_speed_m_s
            return total + FACING_COST * now.searching * min(
                abs(off_rad), 1.5
            ) - METRE_REWARD * spare_m, first
    return total + STUCK_COST * max(1 - driven_m / UNSTUCK_M, 0.0), first


@kernel
def _among(
    now: Situation, people: Floats, at: complex, person: complex, ahead_s: float
) -> tuple[float, float]:
    """How far the base intrudes on bystanders at that time, and how far one of them hides the person."""
    crowding, hidden = 0.0, 0.0
    for other, velocity in people:
        offset = other + velocity * ahead_s - at
        spare_m = length(offset) - now.radius_m - BODY_M
        crowding += max(1 - spare_m / (BERTH_M + BERTH_M_S * ahead_s), 0.0) ** 2
        between = offset / (person - at + 1e-6)
        if 0 < between.real < 1:
            hidden = max(hidden, 1.5 - abs(between.imag) * length(person - at) / BODY_M)
    return crowding, hidden


@kernel
def _bearing_rad(offset: complex, course: complex) -> float:
    seen = offset * course.conjugate()
    return math.atan2(seen.imag, seen.real)


@kernel
def _pursuit_rad_s(now: Situation, error_rad: float, speed_m_s: float, lookahead_m: float) -> float:
    """Pure pursuit, which also turns on the spot, and no faster than it can stop turning."""
    gain_per_s = max(2 * speed_m_s / lookahead_m, LEAST_GAIN_PER_S)
    most_rad_s = math.sqrt(now.turn_acceleration_rad_s2 * abs(error_rad)) + speed_m_s * abs(error_rad)
    return math.copysign(min(gain_per_s * abs(error_rad), most_rad_s, now.top_turn_rad_s), error_rad)


@kernel
def _by_floor_m_s(
    now: Situation, speeds_m_s: Floats, at: complex, velocity: complex, turn_rad_s: float
) -> float:
    """The speed that the floor allows a step ahead, and that can be braked to for three steps ahead."""
    least_m_s = now.top_speed_m_s
    for soon_s in (STEP_S, 3 * STEP_S):
        ahead = at + velocity * soon_s * complex(1, turn_rad_s * soon_s / 2)
        least_m_s = min(
            least_m_s, interpolated(speeds_m_s, ahead / CELL_M) + now.braking_m_s2 * (soon_s - STEP_S)
        )
    return least_m_s


@kernel
def _is_barred(now: Situation, layers: Floats, at: complex, onward: complex) -> bool:
    """A base that is too near an obstacle may still move away from it."""
    leaving_m = interpolated(layers[CLEARANCE], at / CELL_M) - 0.1 * length(onward - at)
    if interpolated(layers[CLEARANCE], onward / CELL_M) < min(now.radius_m + SIDE_MARGIN_M, leaving_m):
        return True
    return now.searching and interpolated(layers[KNOWN], onward / CELL_M) < 0.5


@kernel
def _step_cost(layers: Floats, at: complex, onward: complex, speed_m_s: float) -> float:
    run_m, toll = length(onward - at), interpolated(layers[COST], onward / CELL_M)
    made_m = (interpolated(layers[TO_GO], at / CELL_M) - interpolated(layers[TO_GO], onward / CELL_M)) / toll
    speeding_m_s = max(speed_m_s - interpolated(layers[SPEED], onward / CELL_M), 0.0)
    wasted_m = min(max(run_m - made_m, 0.0), 2 * run_m)
    return wasted_m * min(toll, MOST_TOLL) + run_m * (SPEEDING_COST * speeding_m_s - METRE_REWARD)
