"""The whole pipeline in closed loop, with a camera that goes wrong."""

from heeler.types.frame import Frame
from heeler.types.messages import Action, Command
from heeler_lab.emulation import PROFILES
from heeler_lab.offline import Offline
from heeler_lab.sim.scenes import Scenario, stage
from heeler_lab.sim.walks.followers import FPS, Rig
from heeler_robot.bases.base import Velocity
from heeler_robot.cameras.open import open_camera
from heeler_robot.config import Config
from heeler_robot.following.pilot import Pilot
from heeler_server.vision import load_vision
from support.camera_rig import mirrored
from support.footage import shade, write_video


def test_a_mirrored_camera_holds_the_base_with_its_cause_until_resume():
    config = Config()
    rig = Rig(stage(Scenario(scene="door")), config)
    pilot = Pilot(rig.base, config.camera, config.follow)
    _, box = mirrored(rig.camera.frame(0, 0.0).image, rig.camera.face_box())
    offline = Offline(config, PROFILES["cut"], load_vision("haar"), box=box, pilot=pilot)
    orders = []
    for index in range(5 * FPS):
        rig.base.advance(index / FPS)
        frame = Frame(index, index / FPS, mirrored(rig.camera.frame(index, 0.0).image, None)[0])
        orders.append(offline.step(frame).order.velocity)
    assert "mirrored or upside down" in pilot.status().holding
    assert set(orders[2 * FPS :]) == {Velocity.ZERO}
    offline.pipeline.listen(5.0, [Command(0, Action.RESUME)])
    assert offline.pipeline.motion_check.reason is None


def test_a_file_is_not_held_to_the_wheels(tmp_path):
    with open_camera(write_video(tmp_path / "a.mkv", [shade(0)])) as camera:
        assert not camera.settings.check_motion
