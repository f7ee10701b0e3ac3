from pathlib import Path

import click

from heeler_cli import lab_options, options
from heeler_cli.commands.bench import bank, cues, network, stops, wrong_target


class Benchmarks(click.Group):
    """Runs `tracker` unless another benchmark is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        named = args and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if named else ["tracker", *args])


@click.command()
@click.argument("dataset", type=options.FOLDER, required=False)
@click.option(
    "--frames", type=click.IntRange(min=2), show_default="all", help="Frames timed in each sequence."
)
@click.option(
    "--memory-frames",
    type=click.IntRange(min=0),
    default=100_000,
    help="Length of the memory run; 0 skips it.",
)
@options.tracker_options
@lab_options.detector
@lab_options.dictionary
def tracker(
    dataset: Path | None,
    frames: int | None,
    memory_frames: int,
    config: Path | None,
    preset: str | None,
    seed: int,
    detector: str,
    dictionary: Path | None,
) -> None:
    """Time Heeler beside TrackerNano and a detector on the robot, and watch the client's memory.

    With no DATASET, the footage is rendered by the simulator. Allow about five minutes.

    Example: heeler bench footage/people --frames 100 --memory-frames 0
    """
    from heeler_lab.benchmarks.speed import bench
    from heeler_robot.config import load_config, with_dictionary
    from heeler_server.vision import load_vision

    lab_options.use_one_thread()
    settings = with_dictionary(load_config(config, preset), dictionary)
    click.echo(bench(dataset, settings, load_vision(detector), seed, frames, memory_frames))


@click.group(
    cls=Benchmarks,
    commands=[
        tracker,
        cues.cues,
        bank.command,
        network.load,
        network.relay,
        network.faults,
        wrong_target.command,
        stops.stops,
    ],
    subcommand_metavar="[COMMAND] [ARGS]...",
)
def command() -> None:
    """Measure speed and memory. With no COMMAND, runs `tracker`.

    Example: heeler bench --frames 100 --memory-frames 0
    """
