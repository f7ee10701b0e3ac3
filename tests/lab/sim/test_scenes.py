import cmath
import math

import cv2
import numpy as np
import pytest

from heeler.errors import HeelerError
from heeler_lab.sim.building import Building
from heeler_lab.sim.furniture import on_legs, solid
from heeler_lab.sim.people import TICK_S
from heeler_lab.sim.renderer import Renderer, SceneState
from heeler_lab.sim.scenes import BENCHMARK_SCENES, Scenario, stage
from heeler_lab.sim.sensors import LEAST_RANGE_M, laser_ranges_m, sonar_range_m
from heeler_lab.sim.world import World
from heeler_robot.bases.base import Velocity
from heeler_robot.cameras.lens import CameraSettings
from support.following import person

NOBODY = np.empty(0, complex)


def pings_m(building, origin, heading_deg, people=NOBODY):
    rng, axis = np.random.default_rng(0), cmath.rect(1, math.radians(heading_deg))
    return np.array([sonar_range_m(building, people, origin, axis, rng) for _ in range(100)])


def picture(building, people, at):
    renderer = Renderer(building, people, CameraSettings(pitch_deg=12), (320, 240))
    moment = SceneState(at, 0.0, [one.stance(0, 0) for one in people])
    return renderer.render(moment, moment), renderer.visible_share(moment, 0)


@pytest.mark.parametrize("scene", BENCHMARK_SCENES)
def test_the_leader_walks_forwards_at_pace_and_nobody_walks_through_things(scene):
    world = stage(Scenario(scene=scene, seed=1, pace_m_s=1.0))
    leader = world.people[0]
    velocities = np.gradient(leader.path) / TICK_S
    walking = abs(velocities) > 0.8
    assert np.median(abs(velocities)) == pytest.approx(1.0, abs=0.05)
    assert np.median(abs(np.angle(velocities * np.exp(-1j * leader.headings_rad))[walking])) < 0.15
    assert min(world.building.room_for(at) for one in world.people for at in one.path[::5]) > 0.18


def test_in_a_crowd_every_stranger_comes_close_to_the_leader():
    leader, *strangers = stage(Scenario(scene="crowd", pace_m_s=1.0)).people
    assert [abs(one.path - leader.path).min() < 1 for one in strangers] == [True] * 8


def test_a_route_is_walked_and_one_that_cannot_be_is_refused():
    route = (3, 2.5), (7.5, 2.5), (7.5, 7.5)
    leader = stage(Scenario(scene="door", route=route, pace_m_s=1.0, seconds=30)).people[0]
    assert leader.path[-1] == pytest.approx(7.5 + 7.5j, abs=0.05)
    with pytest.raises(HeelerError, match="Nobody can stand"):
        stage(Scenario(scene="door", route=((3, 2.5), (40, 2))))
    with pytest.raises(HeelerError, match="open floor behind"):
        stage(Scenario(scene="door", route=((0.6, 2.5), (3, 2.5))))


def test_a_leader_who_walks_back_steps_round_the_robot_and_does_not_wait():
    world = World(Building(open_plan=True), [person((0, 5 + 5j), (1, 6 + 5j), (5, 2 + 5j))])
    robot, gaps_m = world.moment(0).at, []
    for _ in range(400):
        world.move(Velocity.ZERO, 0.02)
        gaps_m.append(abs(world.places[0] - robot))
    assert min(gaps_m) > 0.75
    assert world.places[0].real == pytest.approx(2, abs=0.05)


def test_sonar_misses_a_smooth_wall_at_a_shallow_angle_and_has_a_least_range():
    hall = Building(open_plan=True)
    assert pings_m(hall, 7 + 1j, -90) == pytest.approx(1, abs=0.05)
    assert np.isinf(pings_m(hall, 7 + 1j, -45)).all()
    assert set(pings_m(hall, 7 + 0.05j, -90)) == {LEAST_RANGE_M}
    assert 5 < np.isinf(pings_m(hall, 7 + 1j, -45, np.array([7.5 + 0.5j]))).sum() < 30


def test_a_bench_stops_the_robot_though_sonar_and_laser_look_under_it():
    hall = Building(open_plan=True)
    hall.furnish(on_legs("bench", 5 + 5j, 0.4 + 1.1j, 0.45))
    assert (pings_m(hall, 4.3 + 5j, 0) > 5).all()
    assert laser_ranges_m(hall, NOBODY, 4.3 + 5j, np.array([1 + 0j]), np.random.default_rng(0)) > 5
    assert hall.clearance_m(4.3 + 5j) == pytest.approx(0.5)


def test_tall_furniture_hides_a_person_and_a_low_box_hides_only_their_feet():
    people, changed_rows = [person((0, 7 + 5j))], []
    bare, _ = picture(Building(open_plan=True), people, 4 + 5j)
    for height_m, share in ((0.4, 1), (1.9, 0)):
        hall = Building(open_plan=True)
        hall.furnish(solid("box", 6 + 5j, 0.4 + 0.8j, height_m))
        image, seen = picture(hall, people, 4 + 5j)
        assert seen == share
        changed_rows.append((cv2.absdiff(image, bare)[:, 150:170].mean(axis=(1, 2)) > 15).sum())
    assert 30 < changed_rows[0] < 70
    assert changed_rows[1] > 150


def test_a_folder_that_holds_no_walkers_is_refused(tmp_path):
    with pytest.raises(HeelerError, match="at least two strips"):
        stage(Scenario(walkers=tmp_path))
    cv2.imwrite(str(tmp_path / "behind-1.png"), np.zeros((10, 34, 3), np.uint8))
    with pytest.raises(HeelerError, match="with transparency"):
        stage(Scenario(walkers=tmp_path))


@pytest.mark.parametrize("seed", range(10))
def test_a_long_walk_across_the_hall_finds_its_way_out_of_every_corner(seed):
    leader = stage(Scenario(scene="crowd", crowd=0, seed=seed, pace_m_s=2, seconds=200)).people[0]
    assert abs(np.diff(leader.path)).sum() > 350
