"""One walk in closed loop on the virtual clock, through the pipeline, driver and safety of a live run."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heeler.types.box import Box
from heeler.types.estimate import State
from heeler_lab.emulation import PROFILES, LinkProfile
from heeler_lab.offline import Offline
from heeler_lab.sim.building import Building
from heeler_lab.sim.camera import SimulatedCamera
from heeler_lab.sim.people import cast
from heeler_lab.sim.pioneer import SimulatedPioneer
from heeler_lab.sim.pioneer_virtual import virtual_base
from heeler_lab.sim.renderer import SceneState
from heeler_lab.sim.world import World
from heeler_robot.bases.base import DriveCommand, Velocity
from heeler_robot.cameras.lens import Lens
from heeler_robot.config import Config, load_dictionary
from heeler_robot.following.pilot import Pilot
from heeler_robot.pipeline import StepRecord
from heeler_server.vision import Vision

SIZE = (480, 360)
FPS = 10
NEAREST_M, FURTHEST_M = 0.7, 1.8
WIDEST_RAD = math.radians(15)
WANTED_SHARE = 0.95
KEPT_WITHIN_M = 3.0
HALF_SHOULDERS_M = 0.25
SWING_PERIOD_S = 1.6


@dataclass(frozen=True)
class WalkOutcome:
    seed: int
    at_heel: float
    """The share of the time with the person within 0.7 to 1.8 m and 15 degrees."""
    collisions: int
    wrong_person_s: float
    """Time spent advancing with the box on a stranger."""
    astray_s: float
    """Time spent advancing with the box anywhere but on the person's head."""
    score: float
    """Mean overlap of the estimate with the true box."""
    median_range_m: float
    kept: bool
    """At the end the robot is within 3 m of the person and tracking them."""
    paths: list[list[tuple[float, float]]]
    """The robot's, the person's, and each stranger's, with two points a second."""
    at_heel_along: list[bool]

    @property
    def passed(self) -> bool:
        return self.at_heel >= WANTED_SHARE and not self.collisions and not self.wrong_person_s


class Rig:
    """A robot in `world`, whose operator has drawn a box round the leader's face in the first frame."""

    def __init__(self, world: World, config: Config, link: LinkProfile, vision: Vision) -> None:
        self.world = world
        self.camera = SimulatedCamera(world, config.camera, SIZE)
        self.base = virtual_base(SimulatedPioneer(world), config.safety)
        pilot = Pilot(self.base, config.camera, config.follow)
        self._offline = Offline(
            config,
            link,
            vision,
            seed=world.building.seed,
            box=self.camera.face_box(),
            pilot=pilot,
            dictionary=load_dictionary(config.dictionary),
        )

    def step(self, index: int) -> StepRecord:
        self.base.advance(index / FPS)
        return self._offline.step(self.camera.frame(index, index / FPS))


def walk(
    config: Config,
    link: LinkProfile,
    vision: Vision,
    *,
    seed: int,
    pace_m_s: float,
    seconds: float,
    watch: Callable[[StepRecord], None] = lambda turn: None,
) -> WalkOutcome:
    """The seed picks the building, the route and what happens on the way. Nobody waits for the robot."""
    building = Building(seed)
    rig = Rig(World(building, cast(building, pace_m_s, seconds)), config, link, vision)
    lens = Lens(config.camera, SIZE)
    moments, overlaps = [], []
    wrong = astray = 0
    on_person = False
    for index in range(round(seconds * FPS)):
        turn = rig.step(index)
        watch(turn)
        moments.append(rig.world.moment(index / FPS))
        box, truth = turn.estimate.box, rig.camera.face_box()
        overlaps.append(_overlap(truth, box))
        on_person = turn.estimate.state is State.TRACKING and _holds(truth, box)
        if box and turn.order and turn.order.velocity.speed_m_s > 0 and not on_person:
            astray += 1
            wrong += _on_stranger(moments[-1], lens.bearing_rad(box))

    offsets = np.array([moment.relative(0) for moment in moments])
    at_heel = (
        (abs(offsets) >= NEAREST_M) & (abs(offsets) <= FURTHEST_M) & (abs(np.angle(offsets)) <= WIDEST_RAD)
    )
    places = np.array(
        [[moment.at, *(stance.at for stance in moment.stances)] for moment in moments[:: FPS // 2]]
    )
    return WalkOutcome(
        seed=seed,
        at_heel=float(at_heel.mean()),
        collisions=rig.world.collisions,
        wrong_person_s=wrong / FPS,
        astray_s=astray / FPS,
        score=float(np.mean(overlaps)),
        median_range_m=float(np.median(abs(offsets))),
        kept=bool(on_person and abs(offsets[-1]) <= KEPT_WITHIN_M),
        paths=[[(at.real, at.imag) for at in path] for path in places.T.round(2).tolist()],
        at_heel_along=at_heel[:: FPS // 2].tolist(),
    )


def swing(config: Config, vision: Vision, *, seed: int, seconds: float = 8.0) -> float:
    """The tracker's score, with no link, while the base is swung from side to side at its top rate."""
    building = Building(seed)
    rig = Rig(World(building, cast(building, 0.1, 60)[:1]), config, PROFILES["cut"], vision)
    overlaps = []
    for index in range(round(seconds * FPS)):
        turn = rig.step(index)
        swung_s = max(index / FPS - 1, 0)
        side = math.copysign(swung_s > 0, math.cos(math.tau * swung_s / SWING_PERIOD_S))
        rig.base.drive(DriveCommand(Velocity(0.0, side * config.safety.max_turn_rad_s), index / FPS))
        overlaps.append(_overlap(rig.camera.face_box(), turn.estimate.box))
    return float(np.mean(overlaps))


def _overlap(face: Box | None, box: Box | None) -> float:
    return box.overlap(face) if box and face else 0.0


def _holds(face: Box | None, box: Box | None) -> bool:
    """Whether the box's middle lies on the head."""
    return bool(face and box and face.grown(2).intersection(Box.around(*box.centre, 1, 1)))


def _on_stranger(moment: SceneState, bearing_rad: float) -> bool:
    """Counts a stranger anywhere along the bearing, head or not."""
    offsets = (
        moment.relative(index) * cmath.rect(1, -bearing_rad) for index in range(1, len(moment.stances))
    )
    return any(offset.real > 0 and abs(offset.imag) < HALF_SHOULDERS_M for offset in offsets)
