"""The real server and the real client, with a simulated Pioneer, camera and person, on a link that drops."""

import cmath
import logging
import math
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from typing import TextIO

from heeler.types.frame import Frame
from heeler_lab.benchmarks.relay import Relay
from heeler_lab.emulation import LinkProfile
from heeler_lab.sim.bases.pioneer import SimulatedPioneer
from heeler_lab.sim.bases.pioneer_server import serve_tcp
from heeler_lab.sim.camera import SimulatedCamera
from heeler_lab.sim.scenes import Scenario
from heeler_lab.sim.serve import FPS, endless_world
from heeler_lab.sim.walks.trials import changed
from heeler_lab.sim.world import World
from heeler_robot.cameras.camera import FrameSource
from heeler_robot.link.enrolment import read_join
from heeler_robot.pipeline import Pipeline, StepRecord
from heeler_robot.run import RunOptions, run
from heeler_robot.safety.rules import SafetySettings
from heeler_server.local import local_server

LINK = LinkProfile(round_trip_s=0.1, up_s=12, down_s=6)
FIRST_DROP_S = 6.0
"""Counted from the first lock."""
SCENARIO = Scenario(pace_m_s=0.8, watchdog_s=0.5)
TOP_SPEED_M_S = 1.5
"""Unless the settings name another."""
TERMINAL_PERIOD_S = 0.2
LOG_PERIOD_S = 2.0
HINT_AFTER_S = 12.0

log = logging.getLogger(__name__)


def demo(options: RunOptions, http_port: int, seconds: float | None) -> None:
    """Starts a server unless `options.join` names one. A real robot's data is left alone."""
    folder = options.data / "demo"
    with ExitStack() as stack:
        print("Starting. The first run compiles for up to a minute.", flush=True)
        given = options.join
        if given is None:
            server = stack.enter_context(local_server(folder / "server", http_port))
            print(f"Dashboard: {server.login_link}", flush=True)
            given = server.join
        join = read_join(given)
        relay = stack.enter_context(Relay(str(join.address), LINK.round_trip_s))
        config = options.config
        world, camera = endless_world(SCENARIO.model_copy(update={"seed": options.seed}), config.camera)
        base = stack.enter_context(serve_tcp(SimulatedPioneer(world, watchdog_s=SCENARIO.watchdog_s)))
        if config.safety.max_speed_m_s == SafetySettings().max_speed_m_s:
            options = replace(options, config=changed(config, safety={"max_speed_m_s": TOP_SPEED_M_S}))
        show = _Show(world, relay, sys.stdout)
        for handler in logging.getLogger().handlers:
            handler.addFilter(show.make_way)
            stack.callback(handler.removeFilter, show.make_way)
        robot = replace(
            options, data=folder / "robot", join=relay.reroute(str(join)), base=base, box=camera.body_box()
        )
        run(
            robot,
            nullcontext(FrameSource(_frames(camera, seconds or math.inf), options.config.camera)),
            show.watch,
        )
        show.close()


def _frames(camera: SimulatedCamera, seconds: float) -> Iterator[Frame]:
    end_s = None
    for frame in camera.live_frames(FPS):
        end_s = end_s or frame.captured_at_s + seconds
        if frame.captured_at_s > end_s:
            return
        yield frame


class _Show:
    """Drops the link on schedule, and says how the robot is doing. The ranges are the true ones."""

    def __init__(self, world: World, relay: Relay, out: TextIO) -> None:
        self._world, self._relay, self._out = world, relay, out
        self._at = world.moment(world.now_s).at
        self._started_at_s: float | None = None
        self._locked_at_s = self._hint_at_s = math.inf
        self._due_at_s = -math.inf
        self._dropped = False
        self._driven_m = self._driven_alone_m = 0.0

    def watch(self, turn: StepRecord, pipeline: Pipeline) -> None:
        self._started_at_s = self._started_at_s or turn.now_s
        if turn.estimate.box:
            self._locked_at_s = min(self._locked_at_s, turn.now_s)
        dropped = LINK.spell(max(turn.now_s - self._locked_at_s, 0) + LINK.up_s - FIRST_DROP_S) is None
        if dropped != self._dropped:
            self._dropped = dropped
            self._relay.drop() if dropped else self._relay.restore()

        moment = self._world.moment(self._world.now_s)
        step_m, self._at = abs(moment.at - self._at), moment.at
        self._driven_m += step_m
        self._driven_alone_m += dropped * step_m
        if turn.trusted:
            self._hint_at_s = turn.now_s + HINT_AFTER_S
        elif turn.now_s >= self._hint_at_s:
            self._hint_at_s = math.inf
            log.warning("The robot has lost the person. Drag a box round them in the dashboard to go on.")
        if turn.now_s >= self._due_at_s:
            base = pipeline.pilot.status()
            range_m, bearing_rad = cmath.polar(moment.relative(0))
            link = "DROPPED" if dropped else "up" if pipeline.link.up else "dialling"
            self._say(
                f"{turn.now_s - self._started_at_s:4.0f} s  {turn.estimate.state:8}  link {link:8}  "
                f"person {range_m:.2f} m {math.degrees(bearing_rad):+3.0f} deg  {base.speed_m_s:.2f} m/s  "
                f"{base.holding or ''}"
            )
            self._due_at_s = turn.now_s + (TERMINAL_PERIOD_S if self._out.isatty() else LOG_PERIOD_S)

    def make_way(self, record: logging.LogRecord) -> bool:
        """Blank the status line, so that a log message does not land on it."""
        if self._out.isatty():
            self._say("")
        return True

    def close(self) -> None:
        print(
            f"\nDrove {self._driven_m:.1f} m, {self._driven_alone_m:.1f} m of it with the link down, "
            f"with {self._world.collisions} collisions.",
            file=self._out,
        )

    def _say(self, line: str) -> None:
        if self._out.isatty():
            width = shutil.get_terminal_size().columns - 1
            print(line[:width].ljust(width), end="\r", file=self._out, flush=True)
        else:
            print(line.rstrip(), file=self._out, flush=True)
