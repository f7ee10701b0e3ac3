"""Somebody who has left the picture, followed by the range sensors and by where they are not."""

import cmath
import math

import numpy as np
import pytest

from heeler_robot.bases.base import ORIGIN, PIONEER_LIMITS, Pose, Reading, Scan, Velocity
from heeler_robot.following.controller import Motion
from heeler_robot.following.courtesy import Courtesy
from heeler_robot.following.floor import Floor
from heeler_robot.following.people.person_filter import PersonFilter
from heeler_robot.following.people.whereabouts import Whereabouts
from heeler_robot.following.ranging import Sighting

BEAMS = np.exp(1j * np.radians(np.arange(-135, 135, 0.5)))
LEG_RADIUS_M = 0.07


def laser(*people):
    """From the origin, in a round room of 4.9 m. Each person is two legs."""
    ranges_m = np.full(len(BEAMS), 4.9)
    for leg in (place + side for place in people for side in (0.08 + 0.08j, -0.08 - 0.08j)):
        seen = leg / BEAMS
        hit = (abs(seen.imag) < LEG_RADIUS_M) & (seen.real > 0)
        ranges_m[hit] = np.minimum(ranges_m, seen.real - LEG_RADIUS_M)[hit]
    return Scan(
        "laser", ORIGIN, ranges_m.tolist(), 5.0, first_rad=math.radians(-135), step_rad=math.radians(0.5)
    )


def play(floor, step, target, *others, scans=True):
    """One frame of a base that stands at the origin, with a camera that sees 70 degrees."""
    at_s = step / 10
    floor.roll(0j, 0.1)
    floor.sense(reading(at_s, [laser(target, *others)] if scans else []))
    range_m, bearing_rad = cmath.polar(target)
    if abs(bearing_rad) < math.radians(35):
        floor.see(sighting(range_m, bearing_rad), range_m, ORIGIN, at_s, checked=True)
    else:
        floor.miss(ORIGIN, at_s, 0.1, 1.0)


def reading(at_s, scans):
    return Reading(at_s, ORIGIN, Velocity.ZERO, None, None, tuple(scans))


def sighting(range_m, bearing_rad):
    return Sighting(bearing_rad, range_m, 0.05, 0.02, box=None, size_m=None, lens=None)


def round_the_base(step):
    return cmath.rect(1.5, (step - 8) / 15)


def test_a_laser_follows_legs_round_the_base_where_the_camera_alone_cannot_tell():
    with_laser, without = Floor(70), Floor(70)
    for step in range(38):
        play(with_laser, step, round_the_base(step))
        play(without, step, round_the_base(step), scans=False)
    assert with_laser.is_placed
    assert with_laser.whereabouts.place == pytest.approx(round_the_base(37), abs=0.2)
    assert not without.is_placed


def test_legs_that_were_seen_beside_the_person_are_not_taken_for_theirs():
    floor = Floor(70)
    for step in range(38):
        play(floor, step, round_the_base(step), round_the_base(step - 2) * 1.6)
    assert floor.whereabouts.place == pytest.approx(round_the_base(37), abs=0.2)


@pytest.mark.parametrize(("found", "borne_out"), [(round_the_base(24), True), (2 - 2j, False)])
def test_a_find_is_borne_out_only_where_the_person_may_have_got_to(found, borne_out):
    floor = Floor(70)
    for step in range(24):
        play(floor, step, round_the_base(step), scans=False)
    range_m, bearing_rad = cmath.polar(found)
    floor.see(sighting(range_m, 0.0), range_m, Pose(0, 0, bearing_rad), 2.4, checked=False)
    assert floor.bears_out_a_find is borne_out


@pytest.mark.parametrize(("stride", "yields"), [(-0.1j, True), (0.1j, False)])
def test_a_laser_base_yields_to_somebody_who_walks_toward_its_path_and_not_away(stride, yields):
    floor = Floor(70)
    for step in range(11):
        play(floor, step, 3.5 + 0j, 1 + 1.3j + stride * (step - 10))
    motion = Motion(0j, 0.0, Velocity(1.0, 0.0), PIONEER_LIMITS, 0.1)
    top_m_s = Courtesy(floor).yielding_m_s(np.linspace(0, 3, 21, dtype=complex), motion)
    assert (top_m_s < 1.0) is yields


@pytest.mark.parametrize("covered", [False, True])
def test_the_look_goes_to_a_less_likely_place_if_a_bystander_covers_the_likelier(covered):
    where, floor = Whereabouts(np.random.default_rng(0), 0.0), Floor(70)
    where.start_from(PersonFilter(3 + 0j, 0.1, 0.0), 0.0, 1.0)
    where.start_from(PersonFilter(3j, 0.1, 0.0), 0.0, 0.35)
    where.advance(floor.map, 0j, 0.0, crowded=True)
    where.not_in_view(ORIGIN, 0.55, [1 + 0j] * covered, 0.0)
    assert where.likeliest(0j, 0.0, 0.5) == pytest.approx(3j if covered else 3, abs=0.2)
