"""`heeler export`."""

from pathlib import Path

import click

from heeler_cli import options


@click.command()
@click.argument("recording", type=options.FOLDER)
@click.option("--out", type=options.FILE, required=True, help="The MCAP file to write.")
def command(recording: Path, out: Path) -> None:
    """Write a recording as standard ROS 2 messages, for Foxglove and `ros2 bag`.

    Example: heeler export run1 --out run1.mcap
    """
    from heeler_lab.bags.export import export

    click.echo(f"Wrote {export(recording, out)} steps to {out}.")
