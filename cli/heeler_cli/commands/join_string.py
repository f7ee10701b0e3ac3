"""`heeler join-string`."""

from pathlib import Path

import click

from heeler_cli import options


@click.command()
@options.server_data
@click.option(
    "--address", metavar="HOST:PORT", help="Where the robot finds the server, if not where it says."
)
@click.option("--out", type=options.FILE, help="Write it to this file, which only you can read.")
def command(data: Path, address: str | None, out: Path | None) -> None:
    """Print what a robot needs to enrol. It holds a secret.

    Example: heeler join-string --out join.txt
    """
    from heeler_protos.private_file import write_private
    from heeler_server.trust.credentials import join_string

    text = join_string(data, address)
    if out is None:
        click.echo(text)
    elif out.exists() and not (out.is_file() and out.suffix.lower() == ".txt"):
        raise click.BadParameter(f"{out} exists, and only a .txt file is replaced", param_hint="--out")
    else:
        write_private(out, f"{text}\n".encode())
