"""`heeler bench load` and `heeler bench relay`."""

from pathlib import Path

import click

from heeler_cli import options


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
    from heeler_lab.load import measure_load

    for count in robots:
        click.echo(measure_load(footage, count, seconds, min(viewers, count)))


@click.command()
@click.argument("dataset", type=options.FOLDER)
@options.tracker_options
def relay(dataset: Path, config: Path | None, preset: str | None, seed: int) -> None:
    """Score DATASET in real time over gRPC through a faulty relay, beside the emulated link.

    Example: heeler bench relay ../shared/data/faces
    """
    from heeler_lab.relay_score import compare_links
    from heeler_robot.config import load_config

    for line in compare_links(dataset, load_config(config, preset), seed):
        click.echo(line)
