"""`heeler bench load`, `relay` and `faults`."""

import logging
from pathlib import Path
from typing import Any

import click

from heeler_cli import options


def _hush_links() -> None:
    """Outages are the point here, and no news."""
    logging.getLogger("heeler_robot").setLevel(logging.ERROR)


@click.command()
@click.argument("footage", type=click.Path(path_type=Path))
@click.option("--robots", type=click.IntRange(1, 256), multiple=True, default=[24], help="May be repeated.")
@click.option("--seconds", type=click.IntRange(2, 3600), default=30, help="How long to measure each count.")
@click.option("--viewers", type=click.IntRange(0, 8), default=3, help="Dashboard viewers that watch live.")
@click.option("--stalled", type=click.IntRange(0, 8), default=0, help="Viewers that never read.")
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", help="As for `serve`.")
@click.option("--ray", metavar="HOST:PORT", help="As for `serve`.")
def load(
    footage: Path, robots: tuple[int, ...], seconds: int, viewers: int, stalled: int, **server: Any
) -> None:
    """Measure a real server while many robots send it FOOTAGE, 640 pixels wide.

    Example: heeler bench load footage/people/crowd --robots 24
    """
    from heeler_lab.benchmarks.load import measure_load

    _hush_links()
    for count in robots:
        click.echo(measure_load(footage, count, seconds, min(viewers, count), min(stalled, count), **server))


@click.command()
@click.argument("dataset", type=options.FOLDER)
@options.tracker_options
def relay(dataset: Path, config: Path | None, preset: str | None, seed: int) -> None:
    """Score DATASET in real time over gRPC through a faulty relay, beside the emulated link.

    Example: heeler bench relay footage/people/light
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

    Example: heeler bench faults footage/people/light/video.mp4
    """
    from heeler_lab.benchmarks.link_faults import time_faults
    from heeler_lab.benchmarks.load import vga
    from heeler_robot.cameras.files import read_frames

    _hush_links()
    for line in time_faults(vga(next(read_frames(footage)).image)):
        click.echo(line)
