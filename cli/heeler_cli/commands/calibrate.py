"""`heeler calibrate`."""

from pathlib import Path

import click

from heeler_cli import options


@click.command()
@click.option(
    "--camera", required=True, metavar="SOURCE", help="Camera index, stream address, file or folder."
)
@click.option(
    "--range",
    "range_m",
    type=click.FloatRange(0.5, 5),
    required=True,
    metavar="METRES",
    help="How far ahead of the camera the person stands, along the floor.",
)
@click.option(
    "--face-height",
    "face_height_m",
    type=click.FloatRange(0.3, 2.1),
    metavar="METRES",
    help="Of the person's nose above the floor. Also measures the camera's pitch.",
)
@click.option(
    "--aside",
    "aside_m",
    type=click.FloatRange(0.3, 3),
    metavar="METRES",
    help="How far to one side of straight ahead the person stands. Also measures the field of view.",
)
@options.config
@options.server_data
def command(
    camera: str,
    range_m: float,
    face_height_m: float | None,
    aside_m: float | None,
    config: Path | None,
    data: Path,
) -> None:
    """Measure the settings that turn a face's size into range.

    Stand alone at a measured distance in front of the robot, and look at its camera for a few seconds.
    Nothing moves. Put the lines it prints in your settings file.

    Example: heeler calibrate --camera 0 --range 2 --aside 0.7 --face-height 1.62
    """
    from heeler_lab.calibrate import calibrate
    from heeler_robot.cameras.open import open_camera
    from heeler_robot.config import load_config
    from heeler_server.vision import load_vision

    settings, vision = load_config(config).camera, load_vision("auto", data / "models")
    with open_camera(camera, settings) as frames:
        click.echo(calibrate(frames, vision, frames.settings, range_m, face_height_m, aside_m))
