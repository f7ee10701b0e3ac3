from pathlib import Path

import click

from heeler_cli import options


@click.command()
@options.robot_data
def command(data: Path) -> None:
    """Stop the base, and keep it stopped until `heeler resume`.

    Stops every base that you are driving from this computer, whatever its data folder. It needs no network
    and no running client.

    Example: heeler stop
    """
    from heeler_robot.safety.stop_command import stop

    for line in stop(data):
        click.echo(line)
