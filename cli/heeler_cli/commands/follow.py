import os
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from heeler_cli import options


@click.command()
@click.option(
    "--camera",
    required=True,
    metavar="SOURCE",
    help="Camera index, RTSP or HTTP address, ros2://TOPIC, video or folder.",
)
@click.option(
    "--server",
    metavar="JOIN|local",
    envvar="HEELER_SERVER",
    show_envvar=True,
    help="A file that holds the join string, the string itself, or `local` to start a server here. "
    "The robot remembers its server.",
)
@click.option(
    "--base",
    metavar="ADDRESS",
    help="A Pioneer's serial port or tcp://HOST:PORT, ros2://[NAMESPACE], or your driver as MODULE:CLASS. "
    "Without it nothing is driven.",
)
@options.box
@click.option("--name", metavar="ROBOT", help="The robot's name on the dashboard.")
@click.option(
    "--person", metavar="NAME", help="Keep what is learned under this name, and look for that person."
)
@click.option("--auto-start", is_flag=True, help="Drive toward any lock, without confirmation.")
@options.robot_data
@click.option("--out", type=options.FILE, help="Write the track to this CSV file.")
@click.option("--record", type=options.FOLDER, help="Record the run in this new folder.")
@click.option("--dictionary", type=options.FILE, help="A trained dictionary, for the dictionary cue.")
@options.tracker_options
def command(
    camera: str,
    server: str | None,
    base: str | None,
    box: tuple[float, float, float, float] | None,
    name: str | None,
    person: str | None,
    auto_start: bool,
    data: Path,
    out: Path | None,
    record: Path | None,
    dictionary: Path | None,
    config: Path | None,
    preset: str | None,
    seed: int,
) -> None:
    """Track a person live, and drive a base after them.

    Example: heeler follow --camera 0 --server join.txt --base /dev/ttyUSB0
    """
    from heeler.types.box import Box
    from heeler_robot.cameras.open import open_camera
    from heeler_robot.config import load_config, with_dictionary
    from heeler_robot.files.outputs import check_outputs
    from heeler_robot.run import RunOptions, run

    settings = with_dictionary(load_config(config, preset), dictionary)
    check_outputs([out, record], [camera, config, server, settings.dictionary])
    local = (server or "").strip().lower() == "local"
    with ExitStack() as stack:
        if local:
            from heeler_server.local import local_server
            from heeler_server.options import LOCAL_FOLDER

            folder = data / LOCAL_FOLDER
            started = stack.enter_context(local_server(folder, quiet=False, robot_data=(data,)))
            server = started.join
            without_secret = f"{started.dashboard_url} (log in with `heeler login-link --data {folder}`)"
            click.echo(f"Dashboard: {started.login_link if sys.stdout.isatty() else without_secret}")
        chosen = RunOptions(
            data=data,
            config=settings,
            join=server,
            remember_server=not local,
            base=base,
            name=name,
            box=box and Box(*box),
            person=person,
            auto_start=auto_start,
            seed=seed,
            out=out,
            record=record,
            own_networks=_own_networks if os.environ.get("HEELER_MODELS") and not server else None,
        )
        run(chosen, open_camera(camera, settings.camera))


def _own_networks() -> dict[str, bytes]:
    """The published weights have to be rewritten, which takes the `server` extra."""
    try:
        from heeler_server.networks import robot_files

        return robot_files()
    except ModuleNotFoundError:
        click.echo("HEELER_MODELS needs the 'server' extra. Tracking without the networks.", err=True)
        return {}
