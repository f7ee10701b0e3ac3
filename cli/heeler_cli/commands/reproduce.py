from pathlib import Path

import click

from heeler_cli import lab_options, options
from heeler_cli.size_option import size

PARTS = ("systems", "cues", "rules", "learning-sim", "learning-real", "dictionary")


@click.command()
@click.argument("data", type=options.FOLDER, default="footage")
@click.option("--out", type=options.FILE, default="reproduce.html", help="The report, saved after each part.")
@click.option(
    "--only",
    type=click.Choice(PARTS, case_sensitive=False),
    multiple=True,
    help="Run only this part; repeatable.",
)
@size
@options.seed
def command(data: Path, out: Path, only: tuple[str, ...], size: float, seed: int) -> None:
    """Rerun the two papers' experiments, and say which findings hold.

    DATA holds faces/ and, for the dictionary paper, room/; docs/papers.md describes the parts. The whole
    takes 30 to 60 minutes of one core. Below --size 1 the footage is cut short too.

    Example: heeler reproduce footage --only systems --size 0.1
    """
    from heeler_lab.papers.reproduce import reproduce
    from heeler_lab.papers.study import Study
    from heeler_robot.files.outputs import check_outputs

    check_outputs([out], [data])
    lab_options.use_one_thread()
    reproduce(Study(data, size, seed), only or PARTS, out, click.echo)
