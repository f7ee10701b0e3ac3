"""One walk in closed loop on the virtual clock, through the pipeline, driver and safety of a live run."""

import math
from collections.abc import Callable
from typing import Literal

from heeler.errors import HeelerError
from heeler_lab.emulation import PROFILES, LinkProfile, parse_link
from heeler_lab.sim.building import Building
from heeler_lab.sim.people import cast
from heeler_lab.sim.scenes import Scenario, stage
from heeler_lab.sim.walks.followers import (
    FPS,
    Follower,
    GeometricFollower,
    HeelerFollower,
    Rig,
    StockFollower,
)
from heeler_lab.sim.walks.outcome import WalkOutcome, WalkScorer
from heeler_lab.sim.world import World
from heeler_robot.bases.base import DriveCommand, Velocity
from heeler_robot.config import Config
from heeler_server.vision import Vision, load_vision

SWING_PERIOD_S = 1.6

FollowerName = Literal["heeler", "stock", "geometric"]
Watch = Callable[[Rig, Follower], None]


def walk(
    scenario: Scenario,
    config: Config | None = None,
    link: LinkProfile | str = "wifi",
    *,
    follower: FollowerName = "heeler",
    vision: Vision | None = None,
    watch: Watch | None = None,
) -> WalkOutcome:
    """An operator boxes the leader's body in the first frame, or their face if it shows.

    `watch` is called after every frame.
    """
    rig = Rig(
        stage(scenario), config or Config(), laser=scenario.base == "laser", watchdog_s=scenario.watchdog_s
    )
    on_face = scenario.facing != "forwards" and follower != "geometric"
    box = rig.camera.face_box() if on_face else rig.camera.body_box()
    if box is None:
        raise HeelerError("The person is not in the first frame. Check the settings under [camera].")
    chosen: Follower
    if follower == "heeler":
        profile = parse_link(link) if isinstance(link, str) else link
        chosen = HeelerFollower(rig, box, profile, vision or load_vision())
    else:
        chosen = StockFollower(rig, box) if follower == "stock" else GeometricFollower(rig)
    return _run(rig, chosen, WalkScorer(rig, on_face=on_face), scenario.seconds, watch)


def slow_walk(
    config: Config,
    link: LinkProfile,
    vision: Vision,
    *,
    seed: int,
    pace_m_s: float,
    seconds: float,
    watch: Watch | None = None,
) -> WalkOutcome:
    """As in the thesis, the leader walks backwards through empty rooms, and the operator boxes their face."""
    building = Building(seed)
    rig = Rig(World(building, cast(building, pace_m_s, seconds)), config)
    follower = HeelerFollower(rig, rig.camera.face_box(), link, vision)
    return _run(rig, follower, WalkScorer(rig, on_face=True), seconds, watch)


def swing(config: Config, vision: Vision, *, seed: int, seconds: float = 8.0) -> float:
    """The tracker's score, with no link, while the base is swung from side to side at its top rate."""
    building = Building(seed)
    rig = Rig(World(building, cast(building, 0.1, 60)[:1]), config)

    def overrule(rig: Rig, _: Follower) -> None:
        swung_s = max(rig.world.now_s - 1, 0)
        side = math.copysign(swung_s > 0, math.cos(math.tau * swung_s / SWING_PERIOD_S))
        rig.base.drive(DriveCommand(Velocity(0.0, side * config.safety.top_turn_rad_s), rig.world.now_s))

    follower = HeelerFollower(rig, rig.camera.face_box(), PROFILES["cut"], vision)
    return _run(rig, follower, WalkScorer(rig, on_face=True), seconds, overrule).score


def _run(
    rig: Rig, follower: Follower, scorer: WalkScorer, seconds: float, watch: Watch | None
) -> WalkOutcome:
    for index in range(round(seconds * FPS)):
        rig.base.advance(index / FPS)
        scorer.add(follower.step(index))
        if watch:
            watch(rig, follower)
    return scorer.outcome()
