from pathlib import Path

import click

from heeler_cli import lab_options, options
from heeler_cli.size_option import size

RULES = ("max", "min", "mean", "median", "product", "weighted-mean", "weighted-product")
"""Spelled out, so that `--help` need not load the settings."""


@click.command()
@click.argument("dataset", type=options.FOLDER)
@click.option("--out", type=options.FILE, default="tuned.toml", help="Write the settings to this file.")
@click.option(
    "--rule",
    type=click.Choice(RULES, case_sensitive=False),
    help="Combine the cues by this rule instead. Only a weighted rule has weights to learn.",
)
@size
@options.tracker_options
@lab_options.dictionary
def command(
    dataset: Path,
    out: Path,
    rule: str | None,
    size: float,
    config: Path | None,
    preset: str | None,
    seed: int,
    dictionary: Path | None,
) -> None:
    """Learn the sigmas and weights of a tracker's cues from footage with true boxes.

    The cues are those of --preset or --config. Learned values are kept only if they did better in two-fold
    cross-validation. `track` and `follow` load the result with --config.

    Example: heeler tune footage/faces --preset thesis-product --out tuned.toml
    """
    from heeler_lab.tuning.tune import tune_config
    from heeler_robot.config import load_config
    from heeler_robot.files.outputs import check_outputs

    start = load_config(config, preset)
    tracker = start.tracker.model_copy(update={"rule": rule or start.tracker.rule})
    start = start.model_copy(update={"tracker": tracker, "dictionary": dictionary or start.dictionary})
    check_outputs([out], [dataset, config, start.dictionary])
    lab_options.use_one_thread()
    click.echo(tune_config(dataset, start, out, size=size, seed=seed))
    click.echo(f"Wrote {out}. Use it with: heeler track VIDEO --config {out}")
