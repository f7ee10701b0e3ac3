"""The pilot on the real driver and safety rules, told the truth about where the face or the body is."""

import cmath
from collections import deque

import numpy as np

from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler_lab.sim.bases.pioneer import SimulatedPioneer
from heeler_lab.sim.bases.pioneer_virtual import virtual_base
from heeler_lab.sim.building import Building
from heeler_lab.sim.camera import SimulatedCamera
from heeler_lab.sim.figure import LOOKS
from heeler_lab.sim.people import TICK_S, Person
from heeler_lab.sim.world import World
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.following.controller import FollowSettings
from heeler_robot.following.pilot import Pilot
from heeler_robot.safety.rules import SafetySettings

SIZE = (320, 240)
STEP_S = 0.1


def person(*waypoints, look=LOOKS[0], turn_rad=0.0):
    """Walks through (time, point) pairs, and stays at the last for a minute."""
    times_s, points = zip(*waypoints, strict=True)
    path = np.interp(np.arange(0, times_s[-1] + 60, TICK_S), times_s, np.array(points, complex))
    return Person(look, 1.6, 1.0, path, np.tile([turn_rad, turn_rad, 0, 0], (len(path), 1)))


class PilotRig:
    def __init__(
        self, *people, building=None, delay_steps=0, camera=None, watchdog_s=2.0, top_m_s=0.4, **follow
    ):
        camera = camera or CameraSettings()
        self.world = World(building or Building(), people)
        self.camera = SimulatedCamera(self.world, camera, SIZE)
        self.pioneer = SimulatedPioneer(self.world, watchdog_s=watchdog_s)
        self.base = virtual_base(self.pioneer, SafetySettings(max_speed_m_s=top_m_s))
        self.pilot = Pilot(self.base, camera, FollowSettings(**follow))
        self.image = np.full((*SIZE[::-1], 3), 60, np.uint8)
        self.image[: SIZE[1] // 2] = 180
        self._on_the_way = deque(maxlen=delay_steps + 1)
        self._steps = 0
        self.warp = None

    @property
    def moment(self):
        return self.world.moment(self.world.now_s)

    @property
    def place(self):
        """The person's true range and bearing."""
        return cmath.polar(self.moment.relative(0))

    def step(
        self, state=State.TRACKING, trusted=True, face_share=1.0, framing=1.0, lock=None, body=False, who=0
    ):
        """With `body`, the box is the body's, and is lost while the person is hidden."""
        now_s = self._steps * STEP_S
        self.base.advance(now_s)
        seen = (
            (self.camera.visible_share() > 0.3 and self.camera.body_box())
            if body
            else self.camera.face_box(who)
        )
        self._on_the_way.append((Frame(self._steps, now_s, self.image), seen))
        self._steps += 1
        frame, box = self._on_the_way[0]
        self.warp = self.pilot.sense(frame, now_s)
        estimate = Estimate(state, box.grown(framing), 1.0) if box and state is not State.LOST else LOST
        lock = lock or (LockState.CHOSEN if trusted else LockState.UNCONFIRMED)
        self.pilot.ranging.face_share = None if body else face_share
        return self.pilot.steer(frame, estimate, lock, estimate.box if body else None).velocity

    def run(self, seconds, **told):
        return [self.step(**told) for _ in range(round(seconds / STEP_S))]
