"""`heeler demo`."""

from pathlib import Path

import click

from heeler_cli import options


@click.command()
@click.option("--seconds", type=click.FloatRange(0, min_open=True), metavar="N", help="End after this long.")
@click.option(
    "--port",
    type=options.PORT,
    default=0,
    show_default="any free one",
    metavar="PORT",
    help="The dashboard's port.",
)
@click.option(
    "--server",
    metavar="JOIN",
    help="Join this server, by its join string or a file that holds it, and start none.",
)
@click.option("--name", default="demo", metavar="ROBOT", help="The robot's name on the dashboard.")
@options.robot_data
@options.tracker_options
def command(
    seconds: float | None,
    port: int,
    server: str | None,
    name: str,
    data: Path,
    config: Path | None,
    preset: str | None,
    seed: int,
) -> None:
    """Watch a simulated robot follow a person while its link drops. Needs no hardware.

    Example: heeler demo --seconds 60
    """
    from heeler_lab.demo import demo
    from heeler_robot.config import load_config
    from heeler_robot.run import RunOptions

    demo(RunOptions(data, load_config(config, preset), join=server, name=name, seed=seed), port, seconds)
