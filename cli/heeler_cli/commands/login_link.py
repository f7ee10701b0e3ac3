"""`heeler login-link`"""

from pathlib import Path

import click

from heeler_cli import options


@click.command("login-link")
@options.server_data
@click.option("--url", metavar="URL", help="Where your browser reaches the dashboard, as through a proxy.")
@click.option("--token", is_flag=True, help="Print only the token, for scripts and Prometheus.")
def command(data: Path, url: str | None, token: bool) -> None:
    """Print the link that opens the dashboard.

    Whoever has it can watch and move every robot, until `heeler robots rotate login`.

    Example: heeler login-link
    """
    from heeler_server.trust.credentials import Trust

    if url and not url.lower().startswith(("http://", "https://")):
        raise click.BadParameter("it must start with https:// or http://", param_hint="--url")
    trust = Trust.existing(data)
    click.echo(trust.login_token if token else trust.login_link(url))
