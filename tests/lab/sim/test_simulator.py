import math

import cv2
import numpy as np
import pytest

from heeler_lab.sim import routes
from heeler_lab.sim.building import ROOM_M, Building, centre
from heeler_lab.sim.camera import SimulatedCamera
from heeler_lab.sim.figure import LOOKS
from heeler_lab.sim.people import TICK_S, cast
from heeler_lab.sim.renderer import Renderer, SceneState
from heeler_lab.sim.scenes import Scenario, stage
from heeler_lab.sim.world import World
from heeler_robot.bases.base import Pose, Velocity
from heeler_robot.cameras.lens import CameraSettings, Lens
from heeler_server.vision import load_vision
from support.following import person

SIZE = (640, 480)


def view(*people, at=1.2 + 2.5j, turn_rad=0.0):
    """The image, and the first person's true box."""
    renderer = Renderer(Building(), people, CameraSettings(), SIZE)
    stances = [one.stance(0, 0) for one in people]
    moment = SceneState(at, 0.0, stances)
    return renderer.render(moment, SceneState(at, -turn_rad, stances)), renderer.face_box(moment, 0)


def found_at(vision, image, box):
    return [face for face in vision.detect(image) if face.box.overlap(box) > 0.7]


def drive(world, velocity, seconds):
    return [world.move(velocity, 0.02) for _ in range(round(seconds / 0.02))]


def heading_east():
    """The robot starts at 1 + 1j, and its leader is soon out of the way."""
    world = World(Building(), [person((0, 2.3 + 1j), (0.1, 3 + 1j), (0.2, 12 + 8j))])
    drive(world, Velocity(0, 0.15), 1)
    return world


@pytest.mark.parametrize("look", LOOKS[:2])
def test_haar_finds_a_face_and_the_range_is_roughly_right(look):
    image, box = view(person((0, 2.5 + 2.6j), look=look))
    (face,) = found_at(load_vision("haar"), image, box)
    assert Lens(CameraSettings(), SIZE).locate(face.box, 0.18).range_m == pytest.approx(1.3, rel=0.25)


def test_yunet_finds_both_people_and_sface_tells_them_apart(shared):
    vision = load_vision("yunet")
    embeddings = []
    for look, room in ((LOOKS[0], 0), (LOOKS[0], 1), (LOOKS[1], 0)):
        image, box = view(person((0, centre(room)), look=look), at=centre(room) - 1.3)
        (face,) = found_at(vision, image, box)
        embeddings.append(vision.face_embedder.embed(image, [face])[0])
    assert embeddings[0] @ embeddings[1] > 0.6
    assert embeddings[0] @ embeddings[2] < 0.3


def test_a_turned_back_and_a_stranger_in_front_both_hide_the_face():
    haar, leader = load_vision("haar"), person((0, 2.5 + 2.5j))
    assert found_at(haar, *view(leader))
    assert not found_at(haar, *view(person((0, 2.5 + 2.5j), turn_rad=math.pi)))
    assert not found_at(haar, *view(leader, person((0, 2.05 + 2.5j), look=LOOKS[1])))


def test_a_wall_hides_the_person_and_a_doorway_does_not():
    door, haar = Building().door(0, 0), load_vision("haar")
    assert found_at(haar, *view(person((0, door + 0.6)), at=door - 0.7))
    image, box = view(person((0, door + 0.6 + 1.2j)), at=door - 0.7 + 1.2j)
    assert box is None
    assert not haar.detect(image)


def test_a_turn_blurs_the_image():
    still, turning = (view(person((0, 2.5 + 2.5j)), turn_rad=turn_rad)[0] for turn_rad in (0, 0.03))
    edges = [
        np.square(np.diff(cv2.blur(image, (3, 3)).astype(float), axis=1)).mean() for image in (still, turning)
    ]
    assert edges[1] < 0.6 * edges[0]


def test_the_camera_is_noisy_and_lags():
    world = World(Building(), [person((0, 2 + 2j), (1, 3 + 2j))])
    camera = SimulatedCamera(world, CameraSettings(lag_s=0.2), SIZE)
    noise = camera.frame(0, 0).image.astype(float) - camera.frame(1, 0).image
    assert 1.5 < noise.std() / math.sqrt(2) < 3
    drive(world, Velocity.ZERO, 2)
    before = camera.face_box().centre[0]
    drive(world, Velocity(0, 1), 0.2)
    assert camera.face_box().centre[0] == pytest.approx(before)
    drive(world, Velocity.ZERO, 0.3)
    assert camera.face_box().centre[0] > before + 50


def test_sonar_hears_a_wall_and_the_wall_stops_the_robot():
    world = heading_east()
    assert world.echo_m(Pose(0.2, 0, 0)) == pytest.approx(ROOM_M - 1.2, abs=0.05)
    assert not drive(world, Velocity(1, 0), 5)[-1]
    assert world.moment(world.now_s).at.real == pytest.approx(ROOM_M - 0.22, abs=0.03)
    assert world.collisions == 1


def test_sonar_hears_legs_and_driving_into_them_is_a_collision():
    world = World(Building(), [person((0, 2.3 + 1j), (0.1, 3 + 1j))])
    drive(world, Velocity(0, 0.15), 1)
    assert world.echo_m(Pose(0, 0, 0)) == pytest.approx(1.86, abs=0.05)
    drive(world, Velocity(1, 0), 3)
    assert world.collisions == 1


@pytest.mark.parametrize("seed", range(10))
def test_each_seeded_walk_has_all_its_hardships(seed):
    building = Building(seed)
    leader, *strangers = cast(building, 0.3, 120)
    strides = np.diff(leader.path[::20])
    moving = abs(strides) > 0.2
    assert np.median(abs(strides)) == pytest.approx(0.3, abs=0.02)
    assert (abs(strides[5:]) < 0.1).sum() >= 4
    assert np.count_nonzero(np.diff(np.round(np.angle(strides[moving]) / (np.pi / 2)) % 4)) >= 3
    assert np.count_nonzero(np.diff(leader.path.real // ROOM_M + 1j * (leader.path.imag // ROOM_M))) >= 5
    assert (leader.motions[:, 0] > 3).sum() * TICK_S == pytest.approx(5, abs=0.2)
    assert [abs(one.path - leader.path).min() < 0.6 for one in strangers] == [True, True]
    assert min(building.clearance_m(at) for at in leader.path[::10]) > 0.3


@pytest.mark.parametrize("seed", range(4))
def test_the_endless_tour_ends_where_it_began(seed):
    leader = stage(Scenario(seed=seed)).people[0]
    assert abs(leader.path[-1] - leader.path[0]) < 0.1


def test_a_patient_leader_waits_for_the_robot_to_start_and_comes_back_when_it_stands():
    world = stage(Scenario(), patience_m=2.0)
    drive(world, Velocity.ZERO, 10)
    assert abs(world.moment(world.now_s).relative(0)) == pytest.approx(1.5, abs=0.01)
    drive(world, Velocity(0.1, 0), 0.5)
    drive(world, Velocity.ZERO, 3)
    assert abs(world.moment(world.now_s).relative(0)) > 1.6
    drive(world, Velocity(0, 0.8), 1)
    drive(world, Velocity.ZERO, 20)
    assert abs(np.angle(world.moment(world.now_s).relative(0))) < 0.4
    moment = world.moment(world.now_s)
    assert abs(moment.relative(0)) < 1.6
    assert math.cos(moment.stances[0].heading_rad - moment.heading_rad) < -0.7


def test_routes_keep_the_face_in_view_through_changing_light():
    tests = routes.test_routes(count=8)
    assert len({route.name for route in tests}) == 18
    for route in (routes.training_route(count=8), tests[4]):
        frames, boxes = zip(*route.frames(), strict=True)
        assert all(box and box.side > 80 for box in boxes)
        assert np.ptp([frame.image.mean() for frame in frames]) > 40
    assert np.array_equal(next(tests[4].frames())[0].image, frames[0].image)
