"""`heeler bench load`, `relay` and `faults`."""

import logging
from pathlib import Path

import click

from heeler_cli import options


def _hush_links() -> None:
    """Outages are the point here, and no news."""
    logging.getLogger("heeler_robot").setLevel(logging.ERROR)


@click.command()
@click.argument("footage", type=click.Path(path_type=Path))
@click.option(
    "--robots", type=click.IntRange(1, 256), multiple=True, default=[12, 120], help="May be repeated."
)
@click.option("--seconds", type=click.IntRange(2, 3600), default=30, help="How long to measure each count.")
@click.option("--viewers", type=click.IntRange(0, 16), default=4, help="Dashboard viewers that never read.")
def load(footage: Path, robots: tuple[int, ...], seconds: int, viewers: int) -> None:
    """Measure a real server while many robots send it FOOTAGE at 640x480.

    Example: heeler bench load two-faces.mp4 --robots 12
    """
    from heeler_lab.benchmarks.load import measure_load

    _hush_links()
    for count in robots:
        click.echo(measure_load(footage, count, seconds, min(viewers, count)))


@click.command()
@click.argument("dataset", type=options.FOLDER)
@options.tracker_options
def relay(dataset: Path, config: Path | None, preset: str | None, seed: int) -> None:
    """Score DATASET in real time over gRPC through a faulty relay, beside the emulated link.

    Example: heeler bench relay ../shared/data/faces
    """
    from heeler_lab.benchmarks.relay_score import compare_links
    from heeler_robot.config import load_config

    _hush_links()
    for line in compare_links(dataset, load_config(config, preset), seed):
        click.echo(line)


@click.command()
@click.argument("footage", type=click.Path(path_type=Path))
def faults(footage: Path) -> None:
    """Time the link through drops, a reset, a restart, delay and a cap, sending FOOTAGE's first frame.

    Example: heeler bench faults walk.mp4
    """
    from heeler_lab.benchmarks.link_faults import time_faults
    from heeler_lab.benchmarks.load import vga
    from heeler_robot.cameras.files import read_frames

    _hush_links()
    for line in time_faults(vga(next(read_frames(footage)).image)):
        click.echo(line)
