"""The entry point: finds the command, and turns the faults that users can act on into one line."""

import atexit
import gc
import importlib
import logging
import os
import pkgutil
import signal
import sys

import click

from heeler.errors import HeelerError
from heeler_cli import commands

EXTRAS = {
    "server": {
        "aiortc",
        "fastapi",
        "grpc_health",
        "ifaddr",
        "onnx",
        "PIL",
        "pooch",
        "prometheus_client",
        "requests",
        "scipy",
        "starlette",
        "tqdm",
        "uvicorn",
        "websockets",
    },
    "ros": {"cyclonedds"},
    "cluster": {"ray"},
    "lab": {
        "jinja2",
        "matplotlib",
        "psutil",
        "rosbags",
        "skimage",
        "sklearn",
        "threadpoolctl",
        "tomli_w",
    },
}


class Commands(click.Group):
    """Each module of `heeler_cli.commands` holds one `command`, named after it."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="heeler")
def heeler() -> None:
    """Keep following one chosen person, even when the network does not keep up.

    `heeler sim footage` makes the videos that the commands' examples use.

    Example: heeler demo
    """


def main() -> None:
    # Each copy of OpenBLAS starts threads that spin as it loads, and Heeler's small matrices need none.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # or the exit spends 0.3 s searching every imported module for cycles
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a script's `&` hands it down as ignored
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    for package in ("heeler_robot", "heeler_server", "heeler_lab"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        heeler()
    except HeelerError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        extra = next((extra for extra, modules in EXTRAS.items() if missing in modules), None)
        if extra is None:
            raise
        sys.exit(
            f"Error: this command needs the '{extra}' extra. In Heeler's folder: pip install '.[{extra}]'"
        )
