from pathlib import Path

import click

from heeler_cli import lab_options, options


@click.command()
@click.argument("dataset", type=options.FOLDER)
def cues(dataset: Path) -> None:
    """Time the thesis's five cues at 100 particles against a loop over cv2.calcHist.

    Times are CPU ms a frame. "Difference" is the largest between the two ways' results.

    Example: heeler bench cues footage/faces
    """
    from heeler_lab.papers.cue_speed import cue_speeds
    from heeler_lab.reports.report import text_table

    lab_options.use_one_thread()
    rows = [
        [s.name, s.tracker_ms, s.cues_ms, s.loop_ms, f"{s.loop_ms / s.cues_ms:.0f}x", f"{s.difference:.0e}"]
        for s in cue_speeds(dataset)
    ]
    click.echo(
        text_table(["Sequence", "Whole step", "Five cues", "calcHist loop", "Ratio", "Difference"], rows)
    )
