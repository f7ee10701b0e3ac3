"""`heeler join-string`."""

from pathlib import Path

import click

from heeler_cli import options


@click.command()
@options.server_data
@click.option(
    "--address", metavar="HOST:PORT", help="Where the robot finds the server, if not where it says."
)
def command(data: Path, address: str | None) -> None:
    """Print what a robot needs to enrol. It holds a secret.

    Example: heeler join-string > join.txt
    """
    from heeler_server.trust.credentials import join_string

    click.echo(join_string(data, address))
