"""`heeler serve`."""

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from heeler_cli import options
from heeler_server.options import ServerOptions

if TYPE_CHECKING:
    from heeler_server.trust.credentials import Trust

IN_CONTAINER = """\
Secrets stay out of this log. In another terminal, beside docker-compose.yml:
  docker compose exec server heeler login-link      prints the dashboard's link
The dashboard offers join.txt, which lets a robot in. So does:
  docker compose exec server heeler join-string"""


def _option(name: str, **details: Any) -> Any:
    field = name.replace("-", "_")
    default, envvar = getattr(ServerOptions, field), f"HEELER_{field.upper()}"
    return click.option(f"--{name}", default=default, envvar=envvar, show_envvar=True, **details)


@click.command()
@options.server_data
@_option("host", metavar="HOST", help="Where to listen. 0.0.0.0 lets other machines in.")
@_option("grpc-port", type=options.PORT, metavar="PORT", help="The robots' port.")
@_option("http-port", type=options.PORT, metavar="PORT", help="The dashboard's port.")
@_option("detector", type=options.DetectorName(), help=options.DETECTOR_HELP)
@_option(
    "device",
    type=click.Choice(["auto", "cpu", "cuda"], case_sensitive=False),
    help="auto is a GPU if one works.",
)
@_option(
    "ray", metavar="HOST[:PORT]", help="Run the networks on this Ray cluster; docs/inference.md says how."
)
@_option("advertise", metavar="HOST[:PORT]", help="The address for join strings, if not this machine's own.")
@_option("certificate", type=options.FILE, help="Your own certificate for the dashboard, as PEM.")
@_option("key", type=options.FILE, help="The key of --certificate, unless that file holds it.")
@_option("plain-http", is_flag=True, help="Serve the dashboard without TLS, because a proxy adds it.")
@_option("max-robots", type=click.IntRange(1, 256), help="Further robots are refused.")
def command(**chosen: Any) -> None:
    """Run the lab server: the detectors, the bank and the dashboard.

    Example: heeler serve --host 0.0.0.0
    """
    from heeler_server.app import serve

    serve(ServerOptions(**chosen, robot_data=(options.default_data("robot"),)), _show_the_way_in)


def _show_the_way_in(trust: "Trust") -> None:
    """A container's terminal is copied to its log, so secrets are not shown there either."""
    in_container = 1 in (os.getpid(), os.getppid())
    if in_container:
        click.echo(IN_CONTAINER)
    elif sys.stdout.isatty():
        click.echo(f"Dashboard:   {trust.login_link()}\nJoin string: {trust.join()}")
    else:
        click.echo(
            "`heeler login-link` opens the dashboard; `heeler join-string --out FILE` lets a robot in."
        )
