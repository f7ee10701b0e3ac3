import math
from pathlib import Path
from typing import Any

import click

from heeler_cli import lab_options, options
from heeler_server.detectors import DETECTORS


def _offsets(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> list[tuple[str, float]]:
    offsets = []
    for text in texts:
        name, _, seconds = text.rpartition("=")
        try:
            offset_s = float(seconds)
        except ValueError:
            offset_s = math.nan
        if not name or not math.isfinite(offset_s):
            raise click.BadParameter(f"expected a camera's name and seconds, as cam2=0.25, got {text!r}")
        offsets.append((name.strip(), offset_s))
    return offsets


@click.command()
@click.argument("calibration", type=options.FILE)
@click.argument("videos", metavar="VIDEO...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--start", metavar="FRAME", type=click.IntRange(0, 10**9), default=0, help="Begin at this frame."
)
@click.option(
    "--unit",
    metavar="m|cm|mm|METRES",
    default="m",
    help="Of the calibration's translations. Metres if not given.",
)
@click.option("--at", "at_m", type=options.Numbers("X,Y,Z"), help="The person's mouth then, in metres.")
@click.option(
    "--offset",
    "offsets_s",
    metavar="CAMERA=SECONDS",
    multiple=True,
    callback=_offsets,
    help="How much later this camera began to record. Repeat for others.",
)
@options.tracker_options
@click.option(
    "--detector",
    type=click.Choice([*DETECTORS, "none"], case_sensitive=False),
    default="auto",
    help="auto is YuNet, or else Haar. none leaves it all to the cues.",
)
@lab_options.dictionary
@click.option("--out", type=options.FILE, help="Write the CSV to this file instead of standard output.")
@click.option("--video", type=options.FILE, help="Write the views, beside a floor plan, to this video.")
def command(
    config: Path | None, preset: str | None, detector: str, dictionary: Path | None, unit: str, **job: Any
) -> None:
    """Follow one person's mouth in 3D, through two or more calibrated cameras.

    CALIBRATION is a TOML file of Anipose, Pose2Sim or Caliscope. Name each VIDEO after its camera, or give
    them in the file's order. With no --at, the first person whom two cameras see is followed.

    Example: heeler track3d footage/room/calibration.toml footage/room/cam?.mp4 --out mouth.csv
    """
    from heeler_lab.room.scale import parse_unit
    from heeler_lab.room.track import track3d
    from heeler_robot.config import load_config, load_dictionary, with_dictionary
    from heeler_robot.files.outputs import check_outputs
    from heeler_server.vision import load_vision

    lab_options.use_one_thread()
    settings = with_dictionary(load_config(config, preset), dictionary)
    check_outputs(
        [job["out"], job["video"]], [job["calibration"], *job["videos"], config, settings.dictionary]
    )
    track3d(
        settings=settings.tracker,
        unit_m=parse_unit(unit),
        dictionary=load_dictionary(settings.dictionary),
        detector=None if detector == "none" else load_vision(detector),
        **job,
    )
