from pathlib import Path

import click

from heeler_cli import options


@click.command()
@options.robot_data
def command(data: Path) -> None:
    """Clear a latched stop. A running client may move the base at once.

    Example: heeler resume
    """
    from heeler_robot.safety.stop_command import resume

    for line in resume(data):
        click.echo(line)
