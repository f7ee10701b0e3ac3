from typing import Any

import click

from heeler_cli import lab_options, options


@click.command()
@click.argument("source", metavar="INPUT")
@options.box
@click.option("--link", metavar="LINK", show_default="lan", help=f"The emulated link: {lab_options.LINKS}.")
@options.config
@options.preset
@click.option("--seed", type=click.IntRange(min=0), show_default="0", help="Seed of the random numbers.")
@lab_options.detector
@lab_options.dictionary
@click.option("--out", type=options.FILE, help="Write the track to this CSV file.")
@click.option("--video", type=options.FILE, help="Write the frames, with the track drawn on, to this video.")
@click.option("--orders", type=options.FILE, help="Write what the base would be told to this CSV file.")
@lab_options.topic
def command(box: tuple[float, ...] | None, **job: Any) -> None:
    """Track one person through a video, with the detector behind an emulated link.

    INPUT is a video, a folder of images, a camera, a stream, a ROS bag or a recording. With no --box,
    Heeler picks somebody. A recording is replayed with its own settings, feedback, commands and
    odometry; --link or --box asks the detector afresh.

    Example: heeler track footage/people/light/video.mp4 --box 259,119,115,328 --video track.mp4
    """
    from heeler.types.box import Box
    from heeler_lab.track import TrackJob, track

    lab_options.use_one_thread()
    click.echo(track(TrackJob(box=Box(*box) if box else None, **job)))
    if not (job["out"] or job["video"] or job["orders"]):
        click.echo("Nothing was saved. Add --out FILE.csv for the track, or --video FILE.mp4 to watch it.")
