"""Three ways to follow in a simulated world. All drive through the real safety rules."""

import math
import time
from typing import NamedTuple, Protocol

import numpy as np

from heeler.types.box import Box
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler_lab.emulation import LinkProfile
from heeler_lab.evaluation.reid_peer import DetectorWithReid
from heeler_lab.offline import Offline
from heeler_lab.sim.bases.laser_base import LaserBase
from heeler_lab.sim.bases.pioneer import SimulatedPioneer
from heeler_lab.sim.bases.pioneer_virtual import virtual_base
from heeler_lab.sim.bases.virtual_base import VirtualBase
from heeler_lab.sim.camera import SimulatedCamera
from heeler_lab.sim.world import World
from heeler_robot.bases.base import DriveCommand, Velocity
from heeler_robot.cameras.lens import Lens
from heeler_robot.config import Config, load_dictionary
from heeler_robot.following.pilot import Pilot
from heeler_robot.following.ranging import Ranging
from heeler_robot.following.smooth import warm_up_planner
from heeler_robot.pipeline import StepRecord
from heeler_server.vision import Vision

SIZE = (480, 360)
FPS = 10

STOCK_RANGE_GAIN_PER_S, STOCK_BEARING_GAIN_PER_S = 1.5, 2.5

LEAST_SHARE = 0.4
"""Of the body's width that has to be in view for a geometric sighting."""
EDGE_NOISE, EDGE_MEMORY = 0.03, 0.7
"""The spread of each edge as a share of the box's height, and how much of an error lasts to the
next frame."""
DROPOUT_PERIOD_S, LONGEST_DROPOUT_S = 8.0, 0.8
COASTING_S = 0.6
CHECKING_S = 0.5
"""How long a re-find stays unverified."""


class Rig:
    """A base and a camera in `world`. With `laser`, the base is the round one and not a Pioneer."""

    def __init__(self, world: World, config: Config, *, laser: bool = False, watchdog_s: float = 2.0) -> None:
        self.world, self.config = world, config
        self.camera = SimulatedCamera(world, config.camera, SIZE)
        self.base = (
            VirtualBase(LaserBase(world, watchdog_s), config.safety)
            if laser
            else virtual_base(SimulatedPioneer(world, watchdog_s=watchdog_s), config.safety)
        )


class FollowerStep(NamedTuple):
    """What a follower made of one frame."""

    estimate: Estimate
    order: DriveCommand
    planning_s: float = 0.0
    """The CPU time of the pilot, where it is measured apart."""


class Follower(Protocol):
    """Something that drives a rig's base after the leader."""

    def step(self, index: int) -> FollowerStep:
        """The rig's clock has been run on to this frame."""


class HeelerFollower:
    """The pipeline of a live run, and a server behind an emulated link. An operator has drawn `box`."""

    def __init__(self, rig: Rig, box: Box | None, link: LinkProfile, vision: Vision) -> None:
        self._camera, config = rig.camera, rig.config
        self.pilot = Pilot(rig.base, config.camera, config.follow)
        dictionary = load_dictionary(config.dictionary)
        seed = rig.world.building.seed
        self._offline = Offline(
            config, link, vision, seed=seed, box=box, pilot=self.pilot, dictionary=dictionary
        )
        self.record: StepRecord | None = None

    def step(self, index: int) -> FollowerStep:
        self.record = self._offline.step(self._camera.frame(index, index / FPS))
        return FollowerStep(self.record.estimate, self.record.order)


class StockFollower:
    """What a lab would build: the detector with re-identification on the robot, and proportional control of
    range and bearing. It is lent Heeler's ranging."""

    def __init__(self, rig: Rig, box: Box) -> None:
        self._rig, self._tracker, self._ranging = rig, DetectorWithReid(box), Ranging()
        self._lens = Lens(rig.config.camera, SIZE)

    def step(self, index: int) -> FollowerStep:
        frame = self._rig.camera.frame(index, index / FPS)
        box = self._tracker.step(frame)
        estimate = Estimate(State.TRACKING, box, 1.0) if box else LOST
        order = DriveCommand(Velocity.ZERO, frame.captured_at_s)
        if (seen := self._ranging.measure(frame, estimate, box, self._lens)) and seen.range_m:
            speed_m_s = STOCK_RANGE_GAIN_PER_S * max(seen.range_m - self._rig.config.follow.distance_m, 0)
            velocity = Velocity(speed_m_s, STOCK_BEARING_GAIN_PER_S * seen.bearing_rad)
            order = DriveCommand(velocity, frame.captured_at_s, seen.range_m)
        self._rig.base.drive(order)
        return FollowerStep(estimate, order)


class GeometricFollower:
    """The real pilot, told what shows of the body, with noise and dropouts. Nobody is drawn or mistaken.

    A hidden person coasts and is then lost, and a re-find is unverified for as long as a server would take.
    """

    def __init__(self, rig: Rig) -> None:
        warm_up_planner()
        self._camera = rig.camera
        self.pilot = Pilot(rig.base, rig.config.camera, rig.config.follow)
        self._rng = np.random.default_rng(
            [rig.world.building.seed, round(1e6 * rig.world.people[0].head_scale)]
        )
        self._image = np.broadcast_to(self._rng.integers(0, 255, (SIZE[1], 1, 1), np.uint8), (*SIZE[::-1], 3))
        self._strangers = range(1, len(rig.world.people))
        self._errors = np.zeros(4)
        self._box: Box | None = None
        self._seen_at_s = self._dropped_until_s = 0.0
        self._checked_at_s = -math.inf

    def step(self, index: int) -> FollowerStep:
        now_s = index / FPS
        if box := self._sighting(now_s):
            if now_s - self._seen_at_s > COASTING_S + 1.5 / FPS:
                self._checked_at_s = now_s + CHECKING_S
            self._box, self._seen_at_s, estimate = box, now_s, Estimate(State.TRACKING, box, 1.0)
        elif self._box and now_s - self._seen_at_s < COASTING_S + 0.5 / FPS:
            estimate = Estimate(State.COASTING, self._box, 0.3)
        else:
            estimate = LOST
        lock = LockState.CHOSEN if estimate.box and now_s >= self._checked_at_s else LockState.UNVERIFIED
        frame = Frame(index, now_s, self._image)
        in_view = [person for person in self._strangers if self._camera.visible_share(person) >= LEAST_SHARE]
        others = [box for person in in_view if (box := self._camera.body_box(person))]
        others = [
            box._replace(x=box.x + across * box.w, y=box.y + down * box.h, h=(1 - down) * box.h)
            for box, (across, down) in zip(
                others, self._rng.normal(0, EDGE_NOISE, (len(others), 2)).tolist(), strict=True
            )
        ]
        began_s = time.thread_time()
        self.pilot.sense(frame, now_s)
        self.pilot.note_people(others, {})
        order = self.pilot.steer(frame, estimate, lock, estimate.box)
        return FollowerStep(estimate, order, time.thread_time() - began_s)

    def _sighting(self, now_s: float) -> Box | None:
        fresh = self._rng.normal(0, EDGE_NOISE * math.sqrt(1 - EDGE_MEMORY**2), 4)
        self._errors = EDGE_MEMORY * self._errors + fresh
        if self._rng.random() < 1 / (FPS * DROPOUT_PERIOD_S):
            self._dropped_until_s = now_s + self._rng.uniform(0, LONGEST_DROPOUT_S)
        box = self._camera.visible_box()
        if box is None or now_s < self._dropped_until_s or self._camera.visible_share() < LEAST_SHARE:
            return None
        edges = np.array([box.x, box.y, box.x + box.w, box.y + box.h])
        cut = (edges <= 0) | (edges >= (*SIZE, *SIZE))
        left, top, right, bottom = (
            edges + ~cut * self._errors * (box.w * 2, box.h, box.w * 2, box.h)
        ).tolist()
        return Box(left, top, right - left, bottom - top) if right > left and bottom > top else None
