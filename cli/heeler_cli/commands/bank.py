"""`heeler bank`: see, move and erase what the server has learned."""

import dataclasses
import json
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from heeler.errors import HeelerError
from heeler_cli import options

if TYPE_CHECKING:
    from heeler_server.bank.store import BankStore


@click.group("bank")
def command() -> None:
    """See, move and erase what the server has learned about people.

    Run it on the server's machine. The server may be running.

    Example: heeler bank list
    """


def _existing(data: Path) -> "BankStore":
    from heeler_server.bank.database import FILE_NAME
    from heeler_server.bank.store import BankStore

    if not (data / FILE_NAME).exists():
        raise HeelerError(f"There is no bank in {data}. Give --data the folder that `heeler serve` uses.")
    return BankStore(data)


@command.command("list")
@options.server_data
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each person's conditions.")
def list_(data: Path, as_json: bool) -> None:
    """Show who is in the bank.

    Example: heeler bank list
    """
    from heeler_server.bank.database import FILE_NAME

    people = []
    if (data / FILE_NAME).exists():
        with _existing(data) as store:
            people = store.people()
    if as_json:
        click.echo(json.dumps([dataclasses.asdict(person) for person in people], indent=2))
    elif not people:
        click.echo(
            f"Nobody is in the bank in {data}. `heeler follow --person NAME` teaches the server someone."
        )
    else:
        click.echo("Detections  Entries  Faces     Size  Last learned      Name")
        for person in people:
            click.echo(
                f"{person.detections:10}  {person.entries:7}  {person.faces:5}  "
                f"{person.size_bytes / 1000:4.0f} kB  "
                f"{datetime.fromtimestamp(person.learned_at):%Y-%m-%d %H:%M}  {person.name}"
            )


@command.command()
@click.argument("name")
@click.argument("file", type=options.FILE)
@options.server_data
def export(name: str, file: Path, data: Path) -> None:
    """Write a person's models and face embeddings to a new FILE.

    Example: heeler bank export Ada ada.bank
    """
    from heeler_protos.private_file import write_private

    with _existing(data) as store:
        if file.exists():  # While the store is open, so that its log counts too.
            raise HeelerError(f"{file} exists already. Choose another name.")
        contents = store.export(name)
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        write_private(file, contents)
    except OSError as error:
        raise HeelerError(f"Cannot write {file}: {error.strerror}.") from error
    click.echo(f"Wrote {name} to {file}. Forgetting them will not reach this file.")


@command.command("import")
@click.argument("file", type=options.FILE)
@click.option("--as", "name", metavar="NAME", help="Use this name instead of the one in the file.")
@options.server_data
def import_(file: Path, name: str | None, data: Path) -> None:
    """Add an exported person, merging with what is known under that name.

    Example: heeler bank import ada.bank
    """
    from heeler_protos.bank_file import read_bytes
    from heeler_server.bank.store import BankStore

    contents = read_bytes(file)
    with BankStore(data) as store:
        click.echo(f"Imported {store.import_(contents, name, str(file))}.")


@command.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. Only a terminal is ever asked.")
@options.server_data
def forget(name: str, yes: bool, data: Path) -> None:
    """Erase a person from the server, and from each robot when it next connects.

    Example: heeler bank forget Ada
    """
    with _existing(data) as store:
        if sys.stdin.isatty() and not yes:
            click.confirm(f"Erase everything learned about {name}?", abort=True)
        store.forget(name)
    click.echo(f"Forgot {name}. Each robot deletes its copy when it next connects.")
