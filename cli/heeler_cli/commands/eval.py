from pathlib import Path
from typing import Any

import click
import platformdirs

from heeler_cli import lab_options, options

SYSTEMS = click.Choice(
    ["heeler", "hold", "kcf", "csrt", "yunet", "nano", "vit", "reid"], case_sensitive=False
)
COPIES = click.Choice(
    ["original", "mirrored", "smaller", "larger", "grey", "dropped", "shaken"], case_sensitive=False
)


@click.command()
@click.argument("dataset", type=click.Path(path_type=Path))
@click.option(
    "--out", type=options.FOLDER, default="heeler-eval", help="Folder for results.json and report.html."
)
@click.option("--system", "systems", type=SYSTEMS, multiple=True, help="Run only this system; repeatable.")
@click.option("--link", "links", metavar="LINK", multiple=True, help=f"{lab_options.LINKS}; repeatable.")
@click.option(
    "--sequence", "sequences", metavar="NAME", multiple=True, help="Only this video or target; repeatable."
)
@click.option("--skip", "skipped", metavar="NAME", multiple=True, help="Not this one; repeatable.")
@click.option("--by-sequence", is_flag=True, help="Also print each sequence's figures.")
@click.option(
    "--copy", "copies", type=COPIES, multiple=True, help="Run on this copy of the footage; repeatable."
)
@click.option(
    "--seeds", type=click.IntRange(1, 100), default=3, help="How many seeds, counting up from --seed."
)
@click.option("--sweeps/--no-sweeps", default=True, help="Also run the links of the delay and outage plots.")
@click.option(
    "--learn-from", type=options.FOLDER, help="Also run Heeler with the bank learned from this recording."
)
@options.tracker_options
@lab_options.detector
@lab_options.dictionary
@lab_options.topic
@click.option(
    "--cache",
    type=options.FOLDER,
    default=lambda: platformdirs.user_cache_path("heeler", appauthor=False) / "peers",
    show_default="heeler/peers in your user cache folder",
    help="Folder that keeps the peers' boxes and the server's network outputs between runs.",
)
def command(out: Path, by_sequence: bool, **plan: Any) -> None:
    """Score Heeler and stock trackers on footage with ground truth, under slow and broken links.

    DATASET is a sequence in OTB's layout, a recording, a ROS bag, or a folder of those; docs/evaluation.md
    has the layouts. Footage with no labels is scored against the detector, with the link cut.

    Example: heeler eval footage/people --system heeler --link wifi --no-sweeps
    """
    from heeler_lab.evaluation.evaluate import Plan, evaluate
    from heeler_lab.evaluation.summary import as_text

    lab_options.use_one_thread()
    click.echo(as_text(evaluate(Plan(out=out, **plan)), by_sequence))
    click.echo(f"\nReport: {out / 'report.html'}")
