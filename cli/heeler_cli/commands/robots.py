"""`heeler robots`."""

from pathlib import Path

import click
from click.core import ParameterSource

from heeler_cli import options


def _folder(data: Path) -> Path:
    """--data may stand before the subcommand or after it."""
    context = click.get_current_context()
    assert context.parent
    given_after = context.get_parameter_source("data") is ParameterSource.COMMANDLINE
    return data if given_after else context.parent.params["data"]


@click.group(invoke_without_command=True)
@options.server_data
@click.pass_context
def command(context: click.Context, data: Path) -> None:
    """List and revoke the robots' credentials, and rotate secrets. A running server follows at once.

    Example: heeler robots revoke pioneer-1
    """
    if context.invoked_subcommand is None:
        context.invoke(list_robots, data=data)


@command.command("list")
@options.server_data
def list_robots(data: Path) -> None:
    """List the enrolled robots.

    Example: heeler robots list
    """
    from heeler_server.trust.credentials import Trust

    robots = Trust.existing(_folder(data)).robots()
    lines = [f"{robot.enrolled_at.astimezone():%Y-%m-%d %H:%M}  {robot.name}" for robot in robots]
    click.echo("\n".join([f"{'Enrolled':18}Name", *lines]) if lines else "No robot is enrolled yet.")


@command.command()
@click.argument("name")
@options.server_data
def revoke(name: str, data: Path) -> None:
    """Shut one robot out, and free its name.

    Example: heeler robots revoke pioneer-1
    """
    from heeler_server.trust.credentials import Trust

    Trust.existing(_folder(data)).revoke(name)
    click.echo(
        f"Revoked {name!r}. The join string has changed, so it cannot enrol again; other robots carry on."
    )


@command.command()
@click.argument("secret", type=click.Choice(["join", "login", "both"]), default="both")
@options.server_data
def rotate(secret: str, data: Path) -> None:
    """Replace the join secret, the dashboard's login token, or both. Enrolled robots carry on.

    Example: heeler robots rotate login
    """
    from heeler_server.trust.credentials import Trust

    Trust.existing(_folder(data)).rotate(join=secret != "login", login=secret != "join")
    if secret != "login":
        click.echo("Earlier join strings no longer work. `heeler join-string` prints the new one.")
    if secret != "join":
        click.echo("Everyone is logged out. `heeler login-link` prints the new link.")
