"""One walk in closed loop and in real time, with nothing between the simulator and Heeler but ROS 2.

It has no passers-by, whose effect in real time differs from run to run. `heeler sim scenes` measures them.
"""

import subprocess
import sys

from heeler_lab.sim.bases.laser_base import LaserBase
from heeler_lab.sim.scenes import Scenario
from heeler_lab.sim.serve import endless_world
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.cameras.open import open_camera
from support.pioneer import wait_for

WALKED_M = 3.0


def test_heeler_follow_walks_behind_a_person_with_no_settings_file(shared, ros, tmp_path):
    from heeler_lab.sim.bases.ros_robot import serve_ros

    mounting = CameraSettings(field_of_view_deg=80, height_m=0.7, pitch_deg=25)
    world, camera = endless_world(Scenario(pace_m_s=0.3, crowd=0), mounting)
    start, wheels = world.moment(0).at, LaserBase(world, 2.0)
    with serve_ros(wheels, camera, mounting) as (base, images):
        with open_camera(images) as opened:
            assert opened.settings == mounting
        options = (
            f"--base={base}",
            f"--camera={images}",
            f"--data={tmp_path}",
            "--server=local",
            "--auto-start",
        )
        with subprocess.Popen([sys.executable, "-m", "heeler_cli", "follow", *options]) as client:
            try:
                wait_for(
                    lambda: client.poll() is not None or abs(world.moment(world.now_s).at - start) > WALKED_M,
                    120,
                )
                assert client.poll() is None
                person = world.moment(world.now_s).relative(0)
            finally:
                client.terminate()
    assert world.collisions == 0 and 0.7 < person.real < 2.6 and abs(person.imag) < person.real
