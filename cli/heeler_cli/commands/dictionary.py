"""`heeler dictionary`: learn what heads look like, and hand the result to robots."""

import re
from pathlib import Path
from typing import Any

import click

from heeler_cli import lab_options, options


@click.group("dictionary")
def command() -> None:
    """Learn what heads look like, for the dictionary cue.

    Example: heeler dictionary train footage/room/cam1.mp4 --out heads.npz
    """


def _frames(ctx: click.Context, param: click.Parameter, text: str | None) -> slice:
    if text is None:
        return slice(0, None)
    match = re.fullmatch(r"\s*(\d{1,9})\s*-\s*(\d{0,9})\s*", text)
    if not match or (match[2] and int(match[2]) < int(match[1])):
        raise click.BadParameter(f"expected the first and the last frame, as 0-249 or 250-, got {text!r}")
    return slice(int(match[1]), int(match[2]) + 1 if match[2] else None)


@command.command()
@click.argument("sources", metavar="INPUT...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", type=options.FILE, required=True, help="Write the dictionary to this file.")
@click.option(
    "--frames", metavar="FIRST-LAST", callback=_frames, help="Only these frames of each input, from 0."
)
@click.option(
    "--descriptor",
    type=click.Choice(["sift", "hue", "both"], case_sensitive=False),
    default="both",
    help="What describes a point of a patch.",
)
@click.option("--atoms", type=click.IntRange(32, 1024), default=256, help="Size of the dictionary.")
@click.option(
    "--cells",
    type=click.IntRange(1, 3),
    default=3,
    help="Pool a box in this many parts a side. The paper's is 1.",
)
@click.option(
    "--patches", type=click.IntRange(200, 100_000), default=28_000, help="Heads and background together."
)
@lab_options.detector
@options.seed
def train(detector: str, **job: Any) -> None:
    """Find the heads in footage, and learn to tell them from its background.

    Each INPUT is a video, a folder of images or a recording.

    Example: heeler dictionary train footage/room/cam?.mp4 --frames 0-89 --out heads.npz
    """
    from heeler_lab.dictionary.train import train
    from heeler_server.vision import load_vision

    lab_options.use_one_thread()
    click.echo(train(detector=load_vision(detector), **job))


@command.command()
@click.argument("file", type=options.FILE)
@options.server_data
def publish(file: Path, data: Path) -> None:
    """Have the server send FILE to the robots whose settings have a dictionary cue.

    Run it on the server's machine. The server may be running.

    Example: heeler dictionary publish heads.npz
    """
    from heeler.dictionary.dictionary import MAX_BYTES
    from heeler_robot.files.small_file import read_small_file
    from heeler_server.bank.store import BankStore

    with BankStore(data) as store:
        store.publish_dictionary(read_small_file(file, MAX_BYTES, "a dictionary"))
    click.echo(f"Published {file} in {data}. A robot uses it from its next start.")
