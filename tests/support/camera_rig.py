"""A base that follows by the truth, with a `MotionCheck` on a camera that can go wrong."""

import cmath
import math
import time
from collections import deque

import cv2
import numpy as np

from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_lab.sim.renderer import EXPOSURE_S, Renderer
from heeler_lab.sim.scenes import Scenario, stage
from heeler_robot.bases.base import Pose, Reading, Scan, Velocity
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.cameras.motion.check import MotionCheck

SIZE = (320, 240)
SONARS = [Pose(0.1, 0, math.radians(degrees)) for degrees in (90, 50, 30, 10, -10, -30, -50, -90)]


class CameraRig:
    """Set `lag_s`, `yaw_rad`, `spoil`, `on_blocks` or `fixed_at` at any time. `true` is the real camera."""

    def __init__(self, scene="door", seed=0, pace_m_s=0.4, settings=None, true=None, size=SIZE, fps=10):
        settings = settings or CameraSettings()
        self.world = stage(Scenario(scene=scene, seed=seed, pace_m_s=pace_m_s), patience_m=3.0)
        self.renderer = Renderer(self.world.building, self.world.people, true or settings, size)
        self.check = MotionCheck(settings)
        self.lag_s, self.yaw_rad = (true or settings).lag_s + 0.02, 0.0
        self.spoil = lambda image, box: (image, box)
        self.on_blocks, self.fixed_at = False, None
        self.order = None
        """In place of following."""
        self.velocity, self.pose = Velocity.ZERO, Pose(0.0, 0.0, 0.0)
        self.index, self.cpu_s, self.driven_m = 0, 0.0, 0.0
        self._step_s, self._top_m_s = 1 / fps, 1.2 * pace_m_s
        self._trail, self._past = deque(), deque(maxlen=10 * fps)

    @property
    def now_s(self):
        return self.index * self._step_s

    def run(self, seconds, until_fault=True):
        """The seconds until the first fault, or None."""
        began_s = self.now_s
        while self.now_s < began_s + seconds:
            self._step()
            if until_fault and self.check.fault:
                return self.now_s - began_s
        return None

    def _step(self):
        self.index += 1
        self._drive(Velocity.ZERO if self.check.fault else self.order or self._follow())
        seen_at_s = self.now_s - min(self.lag_s, 0.3)
        self._past.append([self.world.moment(seen_at_s - earlier_s) for earlier_s in (0, EXPOSURE_S)])
        back = min(round(max(self.lag_s - 0.3, 0) / self._step_s), len(self._past) - 1)
        moments = [self._from_camera(moment) for moment in self._past[-1 - back]]
        image, box = self.spoil(self.renderer.render(*moments), self.renderer.face_box(moments[0], 0))
        scans = tuple(
            Scan(f"sonar {number}", mount, [min(self.world.echo_m(mount), 5.0)], 5.0)
            for number, mount in enumerate(SONARS)
        )
        reading = Reading(self.now_s, self.pose, self.velocity, 12.0, None, scans=scans)
        self.cpu_s -= time.thread_time()
        self.check.see(Frame(self.index, self.now_s, image), [reading], box)
        self.cpu_s += time.thread_time()

    def _from_camera(self, moment):
        at, heading_rad = self.fixed_at or moment[:2]
        return moment._replace(at=at, heading_rad=heading_rad + self.yaw_rad)

    def _follow(self):
        here, leader = self.world.moment(self.now_s), complex(self.world.places[0])
        self._trail.append(leader)
        while len(self._trail) > 1 and abs(self._trail[0] - here.at) < 0.7:
            self._trail.popleft()
        bearing_rad = cmath.phase((self._trail[0] - here.at) / cmath.rect(1, here.heading_rad))
        speed_m_s = (
            np.clip(abs(leader - here.at) - 1.0, 0, self._top_m_s) * max(math.cos(bearing_rad), 0) ** 4
        )
        return Velocity(speed_m_s, np.clip(2.5 * bearing_rad, -1.2, 1.2))

    def _drive(self, wish):
        step_s, last = self._step_s, self.velocity
        speed_m_s = last.speed_m_s + np.clip(wish.speed_m_s - last.speed_m_s, -step_s, 0.6 * step_s)
        turn_rad_s = last.turn_rad_s + np.clip(wish.turn_rad_s - last.turn_rad_s, -3 * step_s, 3 * step_s)
        self.velocity = Velocity(float(speed_m_s), float(turn_rad_s))
        if not self.world.move(Velocity.ZERO if self.on_blocks else self.velocity, step_s):
            self.velocity = Velocity.ZERO
        half_turn = Pose(0, 0, self.velocity.turn_rad_s * step_s / 2)
        self.pose = (
            self.pose.plus(half_turn).plus(Pose(self.velocity.speed_m_s * step_s, 0, 0)).plus(half_turn)
        )
        self.driven_m += self.velocity.speed_m_s * step_s


def mirrored(image, box):
    return cv2.flip(image, 1), box and box._replace(x=image.shape[1] - box.x - box.w)


def upside_down(image, box):
    height, width = image.shape[:2]
    return cv2.flip(image, -1), box and Box(width - box.x - box.w, height - box.y - box.h, box.w, box.h)


def sideways(image, box):
    turned = cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE)
    return turned, box and Box(image.shape[0] - box.y - box.h, box.x, box.h, box.w)


class Frozen:
    """Repeats the first picture, with fresh sensor noise and a clock that ticks."""

    def __init__(self, noise=4.0, clock=True):
        self._first, self._count, self._noise, self._clock = None, 0, noise, clock
        self._rng = np.random.default_rng(0)

    def __call__(self, image, box):
        self._first, self._count = self._first or (image, box), self._count + 1
        image, box = self._first
        image = (image + self._noise * self._rng.standard_normal(image.shape, np.float32)).clip(0, 255)
        image = image.astype(np.uint8)
        if self._clock:
            cv2.putText(image, f"2027-01-02 05:{self._count * 0.137:06.3f}", (4, 18), 0, 0.5, (255,) * 3, 2)
        return image, box


class Shaken:
    """As on a rough floor: the picture jumps up and down by about `degrees`, and a third of that sideways."""

    def __init__(self, degrees):
        self._share, self._rng = math.radians(degrees) * 0.71, np.random.default_rng(1)

    def __call__(self, image, box):
        x, y = self._share * image.shape[1] * self._rng.standard_normal(2) * (1 / 3, 1)
        shift = np.array([[1, 0, x], [0, 1, y]])
        return cv2.warpAffine(image, shift, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT), box
