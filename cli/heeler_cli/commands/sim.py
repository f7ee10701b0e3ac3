"""`heeler sim`."""

import time
from contextlib import suppress
from pathlib import Path

import click

from heeler_cli import lab_options, options

SETS = ("lan", "wifi", "flaky", "outage", "thesis", "odometry", "swing", "fastest")


@click.group(invoke_without_command=True)
@click.option("--port", type=options.PORT, default=8101, metavar="PORT", help="The base's TCP port.")
@click.option("--pty", is_flag=True, help="Serve the base on a pseudo-terminal, not on TCP.")
@click.option(
    "--camera-port", type=options.PORT, default=8102, metavar="PORT", help="The camera's HTTP port."
)
@click.option("--model", default="p3dx-sh", metavar="NAME", help="Which Pioneer to be.")
@options.config
@options.seed
@click.pass_context
def command(
    ctx: click.Context, port: int, pty: bool, camera_port: int, model: str, config: Path | None, seed: int
) -> None:
    """Serve a simulated Pioneer and its camera, in a building with a person to follow.

    Example: heeler sim --pty
    """
    if ctx.invoked_subcommand:
        return
    from heeler_lab.sim.pioneer import SimulatedPioneer
    from heeler_lab.sim.pioneer_server import serve_pty, serve_tcp
    from heeler_lab.sim.serve import endless_world, serve_camera
    from heeler_robot.config import load_config

    world, camera = endless_world(seed, load_config(config).camera)
    pioneer = SimulatedPioneer(world, model)
    with (
        serve_pty(pioneer) if pty else serve_tcp(pioneer, port) as base,
        serve_camera(camera, camera_port) as stream,
        suppress(KeyboardInterrupt),
    ):
        click.echo("The simulated robot is ready; Ctrl-C ends it. In another terminal:")
        click.echo(f"heeler follow --camera {stream} --base {base} --server local --auto-start")
        while True:
            time.sleep(1)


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
    """Follow a person on seeded walks, on a virtual clock, and plot the paths.

    docs/simulator.md describes the sets. Results are saved after each walk.

    Example: heeler sim walks --only flaky --count 2
    """
    from heeler_lab.sim.trials import Course
    from heeler_lab.sim.walk_report import run_and_report
    from heeler_robot.config import load_config
    from heeler_robot.files.outputs import check_outputs
    from heeler_server.vision import load_vision

    settings = load_config(config, preset)
    check_outputs([out / "walks.html", out / "walks.json"], [config])
    vision = load_vision(detector, data / "models")
    course = Course(settings, vision, range(seed, seed + count), seconds, out if video else None)
    lab_options.use_one_thread()
    run_and_report(course, only or SETS, out, click.echo)
