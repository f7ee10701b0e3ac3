import sys
from pathlib import Path

import click

from heeler_cli import options

COLOURS = {"ok": "green", "FAIL": "red", "warn": "yellow", "skip": "yellow"}


@click.command()
@click.option("--camera", metavar="SOURCE", help="A camera index, an RTSP or HTTP address, or a video.")
@click.option(
    "--server", metavar="JOIN", envvar="HEELER_SERVER", help="A join string, or a file that holds one."
)
@click.option("--base", metavar="PORT", help="A serial port, or tcp://HOST:PORT.")
@options.robot_data
@options.config
def command(
    camera: str | None, server: str | None, base: str | None, data: Path, config: Path | None
) -> None:
    """Check the camera, the server and the base, without moving it.

    Says how to mend what fails, and then exits with 1.

    Example: heeler doctor --camera 0 --server join.txt --base /dev/ttyUSB0
    """
    from heeler_robot.config import load_config
    from heeler_robot.doctor import CheckResult, Doctor

    failed = False
    for part, result, text in Doctor(load_config(config), data).examine(camera, server, base):
        click.echo(f"{click.style(f'{result:4}', fg=COLOURS[result])}  {part:6}  {text}")
        failed |= result is CheckResult.FAIL
    sys.exit(int(failed))
