"""`heeler bank`: see, move and erase what the server has learned."""

import json
import sys
from contextlib import ExitStack
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from heeler.errors import HeelerError
from heeler_cli import options
from heeler_server.options import LOCAL_FOLDER

if TYPE_CHECKING:
    from heeler_server.bank.store import BankStore


@click.group("bank")
def command() -> None:
    """See, move and erase what the server has learned about people.

    Run it on the server's machine. The server may be running. Without --data it also finds the bank of
    `heeler follow --server local`.

    Example: heeler bank list
    """


def _folders(data: Path) -> list[Path]:
    """Those that hold a bank: `data`, and unless that was given, the one of `follow --server local`."""
    from heeler_server.bank.database import FILE_NAME

    given = click.get_current_context().get_parameter_source("data") is ParameterSource.COMMANDLINE
    folders = [data] if given else [data, options.default_data("robot") / LOCAL_FOLDER]
    return [folder for folder in dict.fromkeys(folders) if (folder / FILE_NAME).exists()]


def _holders(data: Path, name: str, stack: ExitStack) -> list["BankStore"]:
    """The banks that hold somebody of that name, or else the first, whose refusal suggests another name."""
    from heeler_server.bank.store import BankStore

    stores = []
    for folder in _folders(data):
        robots = [options.default_data("robot"), *([folder.parent] if folder.name == LOCAL_FOLDER else [])]
        stores.append(stack.enter_context(BankStore(folder, robot_data=robots)))
    if not stores:
        raise HeelerError(f"There is no bank in {data}. Give --data the folder that `heeler serve` uses.")
    return [store for store in stores if store.holds(name)] or stores[:1]


@command.command("list")
@options.server_data
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each person's conditions.")
def list_(data: Path, as_json: bool) -> None:
    """Show who is in the bank.

    Example: heeler bank list
    """
    from heeler_server.bank.store import BankStore

    banks = {}
    for folder in _folders(data):
        with BankStore(folder) as store:
            if people := store.people():
                banks[folder] = people
    if as_json:
        rows = [asdict(person) | {"data": str(folder)} for folder in banks for person in banks[folder]]
        click.echo(json.dumps(rows, indent=2))
        return
    if not banks:
        click.echo(
            f"Nobody is in the bank in {data}. `heeler follow --person NAME` teaches the server someone."
        )
    for folder, people in banks.items():
        if list(banks) != [data]:
            click.echo(f"In {folder}:")
        click.echo("Detections  Entries  Faces  Bodies     Size  Last learned      Name")
        for person in people:
            click.echo(
                f"{person.detections:10}  {person.entries:7}  {person.faces:5}  {person.bodies:6}  "
                f"{person.size_bytes / 1000:4.0f} kB  "
                f"{datetime.fromtimestamp(person.learned_at):%Y-%m-%d %H:%M}  {person.name}"
            )


@command.command()
@click.argument("name")
@click.argument("file", type=options.FILE)
@options.server_data
def export(name: str, file: Path, data: Path) -> None:
    """Write a person's models and embeddings to a new FILE.

    Example: heeler bank export Ada ada.bank
    """
    from heeler_protos.private_file import write_private

    with ExitStack() as stack:
        store, *_ = _holders(data, name, stack)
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
    folder, *_ = _folders(data) or [data]
    with BankStore(folder) as store:
        imported = store.import_(contents, name, str(file))
    click.echo(f"Imported {imported}." if folder == data else f"Imported {imported} into {folder}.")


@command.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. Only a terminal is ever asked.")
@options.server_data
def forget(name: str, yes: bool, data: Path) -> None:
    """Erase a person from this computer now, and from other robots when they next connect.

    Example: heeler bank forget Ada
    """
    with ExitStack() as stack:
        stores = _holders(data, name, stack)
        if sys.stdin.isatty() and not yes:
            click.confirm(f"Erase everything learned about {name}?", abort=True)
        for store in stores:
            store.forget(name)
    click.echo(f"Forgot {name}. Robots on other computers delete their copies when they next connect.")
