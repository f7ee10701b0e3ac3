"""`heeler sim`."""

import re
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from heeler_cli import lab_options, options

SETS = ("lan", "wifi", "flaky", "outage", "thesis", "odometry", "swing", "fastest")
SCENES = ("corners", "door", "furniture", "crowd", "look-alike", "turn-back", "light")
ROWS = ("default", "wifi", "flaky", "outage", "laser")

if TYPE_CHECKING:
    from heeler_lab.sim.scenes import Scenario


def _scenario_options(command: Callable[..., None]) -> Callable[..., None]:
    """Each is named for its field of `Scenario`, and is None unless given."""
    for option in (
        click.option(
            "--walkers", type=options.FOLDER, help="Photographed people, in place of the drawn ones."
        ),
        click.option(
            "--watchdog", "watchdog_s", type=float, metavar="S", help="The base's watchdog, in seconds."
        ),
        click.option("--crowd", type=int, metavar="N", help="How many people cross and come the other way."),
        click.option("--furniture", type=int, metavar="N", help="How many pieces stand in the way."),
        click.option(
            "--facing", type=click.Choice(["forwards", "backwards", "turning"], case_sensitive=False)
        ),
        click.option(
            "--route", metavar='"X,Y X,Y ..."', help="Points to walk through, in a floor of 15 by 10 m."
        ),
        click.option("--pace", "pace_m_s", type=float, metavar="M_S", help="The person's speed, in m/s."),
    ):
        command = option(command)
    return command


def _scenario(start: "Scenario", **given: Any) -> "Scenario":
    from pydantic import ValidationError

    if given.get("route"):
        given["route"] = [
            point.split(",") for point in re.sub(r"\s*,\s*", ",", given["route"]).replace(";", " ").split()
        ]
    try:
        return start.model_validate(start.model_dump() | {k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0]).partition("_")[0]
        reason = 'Give two or more points, as in "3,2.5 7.5,2.5"' if name == "route" else fault["msg"]
        raise click.BadParameter(f"{reason}.", param_hint=f"--{name}") from None


@click.group(invoke_without_command=True)
@click.option("--port", type=options.PORT, default=8101, metavar="PORT", help="The base's TCP port.")
@click.option("--pty", is_flag=True, help="Serve the base on a pseudo-terminal, not on TCP.")
@click.option("--ros", is_flag=True, help="Serve a ROS 2 robot with a laser and a camera, not a Pioneer.")
@click.option(
    "--camera-port", type=options.PORT, default=8102, metavar="PORT", help="The camera's HTTP port."
)
@click.option("--model", default="p3dx-sh", metavar="NAME", help="Which Pioneer to be.")
@click.option("--scene", type=click.Choice(["tour", *SCENES], case_sensitive=False), default="tour")
@_scenario_options
@options.config
@options.seed
@click.pass_context
def command(
    ctx: click.Context,
    port: int,
    pty: bool,
    ros: bool,
    camera_port: int,
    model: str,
    config: Path | None,
    **given: Any,
) -> None:
    """Serve a simulated robot and its camera, in a building with a person to follow.

    Example: heeler sim --pty
    """
    if ctx.invoked_subcommand:
        return
    from heeler_lab.sim.bases.pioneer import SimulatedPioneer
    from heeler_lab.sim.bases.pioneer_server import serve_pty, serve_tcp
    from heeler_lab.sim.scenes import Scenario
    from heeler_lab.sim.serve import endless_world, serve_camera
    from heeler_robot.config import load_config

    scenario = _scenario(Scenario(facing="turning"), **given)
    mounting = load_config(config).camera
    world, camera = endless_world(scenario, mounting)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        if ros:
            from heeler_lab.sim.bases.laser_base import LaserBase
            from heeler_lab.sim.bases.ros_robot import serve_ros

            base, stream = stack.enter_context(
                serve_ros(LaserBase(world, scenario.watchdog_s), camera, mounting)
            )
        else:
            pioneer = SimulatedPioneer(world, model, scenario.watchdog_s)
            base = stack.enter_context(serve_pty(pioneer) if pty else serve_tcp(pioneer, port))
            stream = stack.enter_context(serve_camera(camera, camera_port))
        click.echo("The simulated robot is ready; Ctrl-C ends it. In another terminal:")
        click.echo(f"heeler follow --camera {stream} --base {base} --server local --auto-start")
        while True:
            time.sleep(1)


@command.command()
@click.option("--out", type=options.FOLDER, default="footage", help="A new or empty folder.")
@click.option("--seconds", type=click.IntRange(1, 600), default=6, help="Length of each video.")
@options.seed
def footage(out: Path, seconds: int, seed: int) -> None:
    """Render sample videos with their truth, for the other commands' examples.

    people/ and faces/ are data sets of two walks each. room/ has three calibrated cameras.

    Example: heeler sim footage
    """
    from heeler_lab.sim.footage import FPS, write_footage

    if out.exists() and any(out.iterdir()):
        raise click.BadParameter(f"{out} is not empty. Remove it, or name another.", param_hint="--out")
    write_footage(out, seconds * FPS, seed, click.echo)


@command.command()
@click.option("--out", type=options.FOLDER, default="walks", help="For walks.html and walks.json.")
@click.option(
    "--only",
    type=click.Choice(SETS, case_sensitive=False),
    multiple=True,
    help="Run only this set; repeatable.",
)
@click.option(
    "--count", type=click.IntRange(1, 100), default=10, help="Walks a set, with seeds from --seed up."
)
@click.option("--seconds", type=click.IntRange(10, 3600), default=120, help="Length of a walk.")
@lab_options.detector
@click.option("--video", is_flag=True, help="Also save what the robot saw on each walk.")
@options.tracker_options
@options.server_data
def walks(
    out: Path,
    only: tuple[str, ...],
    count: int,
    seconds: int,
    detector: str,
    video: bool,
    config: Path | None,
    preset: str | None,
    seed: int,
    data: Path,
) -> None:
    """Follow a face on slow, seeded walks, on a virtual clock, and plot the paths.

    docs/simulator.md describes the sets. Results are saved after each walk.

    Example: heeler sim walks --only flaky --count 2
    """
    from heeler_lab.sim.walks.report import run_and_report
    from heeler_lab.sim.walks.trials import Course
    from heeler_robot.config import load_config
    from heeler_robot.files.outputs import check_outputs
    from heeler_server.vision import load_vision

    settings = load_config(config, preset)
    check_outputs([out / "walks.html", out / "walks.json"], [config])
    vision = load_vision(detector, data / "models")
    course = Course(settings, vision, range(seed, seed + count), seconds, out if video else None)
    lab_options.use_one_thread()
    run_and_report(course, only or SETS, out, click.echo)


@command.command()
@click.option("--out", type=options.FOLDER, default="walks", help="For scenes.html and scenes.json.")
@click.option(
    "--row",
    "rows",
    type=click.Choice(ROWS, case_sensitive=False),
    multiple=True,
    help="Run only this row; repeatable.",
)
@click.option(
    "--scene",
    "chosen",
    type=click.Choice(SCENES, case_sensitive=False),
    multiple=True,
    help="Run only this scene; repeatable.",
)
@click.option("--count", type=click.IntRange(1, 1000), default=3, help="Seeds a scene, from --seed up.")
@click.option(
    "--follower",
    type=click.Choice(["heeler", "stock", "geometric"], case_sensitive=False),
    default="heeler",
    help="stock is a detector with proportional control; geometric is Heeler's planner with nothing drawn.",
)
@_scenario_options
@click.option(
    "--base", type=click.Choice(["sonar", "laser"], case_sensitive=False), help="In place of the row's."
)
@click.option("--seconds", type=float, metavar="S", help="Length of a walk, in place of 60.")
@lab_options.detector
@click.option("--video", is_flag=True, help="Also save what the robot saw on each walk.")
@options.tracker_options
@options.server_data
def scenes(
    out: Path,
    rows: tuple[str, ...],
    chosen: Any,
    count: int,
    follower: Any,
    detector: str,
    video: bool,
    config: Path | None,
    preset: str | None,
    seed: int,
    data: Path,
    **given: Any,
) -> None:
    """Follow a person from behind at walking pace: corners, doors, furniture and crowds.

    docs/simulator.md describes the rows and scenes. An interrupted run reports the walks that it finished.

    Example: heeler sim scenes --row wifi --scene door --count 1
    """
    from dataclasses import replace

    from heeler_lab.sim.scenes import BENCHMARK_SCENES
    from heeler_lab.sim.walks import benchmark
    from heeler_robot.config import load_config
    from heeler_robot.files.outputs import check_outputs
    from heeler_server.vision import load_vision

    if video and follower != "heeler":
        raise click.UsageError("--video needs --follower heeler.")
    settings = load_config(config, preset)
    # Only Heeler's own follower has a link, so for the others the rows that differ in nothing else are one.
    names = rows or (ROWS if follower == "heeler" else ("default", "wifi", "laser"))
    table = {name: benchmark.ROWS[name] for name in names}
    table = {name: replace(row, scenario=_scenario(row.scenario, **given)) for name, row in table.items()}
    check_outputs([out / "scenes.html", out / "scenes.json"], [config])
    vision = load_vision(detector, data / "models") if follower == "heeler" else None
    lab_options.use_one_thread()
    seeds, videos = range(seed, seed + count), out if video else None
    run = benchmark.SceneBenchmark(
        table, chosen or BENCHMARK_SCENES, seeds, settings, follower, vision, videos
    )
    run.run_and_report(out, click.echo)
