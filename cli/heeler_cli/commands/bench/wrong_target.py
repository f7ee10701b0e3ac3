"""`heeler bench wrong-target`."""

from pathlib import Path

import click

from heeler_cli import lab_options, options


@click.command("wrong-target")
@click.option("--clips", type=click.IntRange(1, 10_000), default=100, help="How many, with rising seeds.")
@click.option("--link", default="wifi", help=lab_options.LINKS)
@click.option("--walkers", type=options.FOLDER, help="Photographed people, to play half of the clips.")
@options.tracker_options
@lab_options.detector
def command(
    clips: int,
    link: str,
    walkers: Path | None,
    config: Path | None,
    preset: str | None,
    seed: int,
    detector: str,
) -> None:
    """Stage boards, posters and strangers in the person's place, and time the last order to advance.

    Example: heeler bench wrong-target --clips 10 --link cut
    """
    from heeler_lab.benchmarks.wrong_target import report
    from heeler_lab.emulation import parse_link
    from heeler_lab.sim.drawing.photographs import read_walkers
    from heeler_robot.config import load_config
    from heeler_server.vision import load_vision

    lab_options.use_one_thread()
    settings, people = load_config(config, preset), read_walkers(walkers) if walkers else []
    for line in report(range(seed, seed + clips), settings, parse_link(link), load_vision(detector), people):
        click.echo(line)
