"""What the controller's trials start from, and the speeds that the safety rules will allow them."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from heeler.jit import kernel
from heeler.types.arrays import Floats
from heeler_robot.following.mapping.local_map import CELL_M
from heeler_robot.following.planner import interpolated

SIDE_MARGIN_M, NOSE_GAP_M = 0.03, 0.13
"""A little more than the rules leave beside the base, and ahead of it."""
RANGE_GAIN_PER_S = 1.5
LEAST_TOWARD = 0.7
"""The cosine of a bearing beyond which the base gains no more speed. It is about to turn."""
ARRIVED_M = 0.25
REACTION_S = 0.15
TURNS = 13
"""How many rates of turn the rules are foreseen for."""
SPEED_SHARES = np.array([1.0, 0.88, 0.77, 0.66, 0.56, 0.46, 0.36, 0.24, 0.12])


class Situation(NamedTuple):
    """Points are x + iy in metres from the costmap's first cell."""

    at: complex
    heading_rad: float
    speed_m_s: float
    turn_rad_s: float
    goal: complex
    searching: bool
    """The base stops at the goal, and keeps to floor that is known to be free."""
    watch: complex
    watch_velocity: complex
    stand_off_m: float
    watch_weight: float
    centring: float
    """How much it counts to head straight for the person. Like the way made, it grows with the top speed."""
    unseen_s: float
    widest_rad: float
    """The bearing beyond which the person begins to leave the picture."""
    top_speed_m_s: float
    top_turn_rad_s: float
    acceleration_m_s2: float
    braking_m_s2: float
    turn_acceleration_rad_s2: float
    radius_m: float
    blind_s: float
    """How long the base would drive on with its cable pulled, before it brakes."""
    person_gap_m: float
    """What the rules leave between the base's centre and the person's after that."""


@kernel
def length(offset: complex) -> float:
    """Several times as fast as `abs`."""
    return math.sqrt(offset.real**2 + offset.imag**2)


@kernel
def stoppable_m_s(room_m: float, after_s: float, braking_m_s2: float) -> float:
    """The speed that can be kept for `after_s`, and then braked from, within `room_m`."""
    lag_m_s = braking_m_s2 * after_s
    return math.sqrt(lag_m_s**2 + 2 * braking_m_s2 * max(room_m, 0.0)) - lag_m_s


@kernel
def by_person_m_s(now: Situation, at: complex, course: complex, person: complex) -> float:
    """Match their pace and close the gap, as far as the rules allow. A search also stops at its goal.

    The place of somebody unseen is a guess, which limits only the part of the speed that is toward it.
    """
    range_m = length(person - at)
    away_m_s = (now.watch_velocity * (person - at).conjugate()).real / (range_m + 1e-6)
    left_m = length(now.goal - at) + ARRIVED_M if now.searching else 10.0
    toward = ((person - at) * course.conjugate()).real / (range_m + 1e-6) if now.unseen_s else 1.0
    return min(
        max(away_m_s + RANGE_GAIN_PER_S * (range_m - now.stand_off_m), 0.0) / max(toward, LEAST_TOWARD),
        stoppable_m_s(range_m - now.person_gap_m, now.blind_s, now.braking_m_s2),
        stoppable_m_s(left_m, REACTION_S, now.braking_m_s2),
    )


@kernel
def allowed_speeds_m_s(now: Situation, returns: Floats) -> Floats:
    """For evenly spaced rates of turn from right to left, the top speed whose blind run meets no return."""
    allowed_m_s, width_m = np.zeros(TURNS), now.radius_m + SIDE_MARGIN_M
    returns = (returns - now.at) * cmath.exp(-1j * now.heading_rad)
    furthest_m = now.top_speed_m_s * _run_s(now, now.top_speed_m_s) + NOSE_GAP_M + width_m
    returns = returns[np.abs(returns) < furthest_m]
    for index in range(TURNS):
        turn_rad_s = now.top_turn_rad_s * (2 * index / (TURNS - 1) - 1)
        for speed_m_s in now.top_speed_m_s * SPEED_SHARES:
            tenth_s = _run_s(now, speed_m_s) / 10
            at, course, half_turn, clear = 0j, 1 + 0j, cmath.exp(0.5j * turn_rad_s * tenth_s), True
            for step in range(11):
                at += course * (half_turn * speed_m_s * tenth_s if step < 10 else NOSE_GAP_M)
                course *= half_turn * half_turn
                for point in returns:
                    gap = point - at
                    clear &= gap.real**2 + gap.imag**2 >= min(width_m**2, point.real**2 + point.imag**2)
                if not clear:
                    break
            if clear:
                allowed_m_s[index] = speed_m_s
                break
    return allowed_m_s


@kernel
def by_returns_m_s(now: Situation, allowed_m_s: Floats, turn_rad_s: float) -> float:
    place = min((turn_rad_s / now.top_turn_rad_s + 1) / 2, 0.9999) * (TURNS - 1)
    return allowed_m_s[int(place)] + place % 1 * (allowed_m_s[int(place) + 1] - allowed_m_s[int(place)])


@kernel
def by_disc_m_s(now: Situation, offset: complex, radius_m: float) -> float:
    """The speed at which a straight blind run would end short of a disc, at `offset` in the base's axes."""
    width_m = now.radius_m + radius_m
    if offset.real <= 0 or abs(offset.imag) >= width_m:
        return now.top_speed_m_s
    free_m = offset.real - math.sqrt(width_m**2 - offset.imag**2)
    return stoppable_m_s(free_m - NOSE_GAP_M, now.blind_s, now.braking_m_s2)


@kernel
def by_map_m_s(
    now: Situation, clearances_m: Floats, at: complex, course: complex, speed_m_s: float, turn_rad_s: float
) -> float:
    """The speed, up to `speed_m_s`, at which a blind run along this arc would end short of the map."""
    run_s, clearance_m = _run_s(now, speed_m_s), interpolated(clearances_m, at / CELL_M)
    stride_m, half_rad = (speed_m_s * run_s + NOSE_GAP_M) / 5, turn_rad_s * run_s / 10
    if clearance_m > 5 * stride_m + now.radius_m:
        return speed_m_s
    half_turn, least_m = complex(1 - half_rad**2 / 2, half_rad), min(now.radius_m, clearance_m - 0.01)
    for stride in range(5):
        at, course = at + stride_m * course * half_turn, course * half_turn * half_turn
        before_m, clearance_m = clearance_m, interpolated(clearances_m, at / CELL_M)
        if clearance_m < least_m:
            free_m = (stride + (before_m - least_m) / (before_m - clearance_m)) * stride_m
            return stoppable_m_s(free_m - NOSE_GAP_M, now.blind_s, now.braking_m_s2)
    return speed_m_s


@kernel
def _run_s(now: Situation, speed_m_s: float) -> float:
    return now.blind_s + speed_m_s / (2 * now.braking_m_s2)
