"""Options that several commands share."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
import platformdirs

from heeler.errors import HeelerError
from heeler_server.detectors import DETECTORS, check_detector

Function = TypeVar("Function", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
PORT = click.IntRange(0, 65535)


class Numbers(click.ParamType):
    """A fixed count of numbers, such as `X,Y,W,H`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, ...]:
        count = self.name.count(",") + 1
        try:
            numbers = tuple(map(float, value.strip("()[] ").replace(",", " ").replace(";", " ").split()))
        except ValueError:
            numbers = ()
        if len(numbers) != count or not all(map(math.isfinite, numbers)):
            self.fail(f"expected {count} numbers as {self.name}, got {value!r}", param, ctx)
        return numbers


class DetectorName(click.ParamType):
    """One of the server's own detectors, or a user's."""

    name = f"[{'|'.join(DETECTORS)}|MODULE:CLASS]"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return check_detector(value)
        except HeelerError as error:
            self.fail(str(error), param, ctx)


DETECTOR_HELP = " ".join(f"{name}: {meaning}." for name, meaning in DETECTORS.items())


def default_data(role: str) -> Path:
    """The data folder of the "robot" or the "server", for a command that is given none."""
    named = os.environ.get(f"HEELER_{role.upper()}_DATA")
    return Path(named) if named else platformdirs.user_data_path("heeler", appauthor=False) / role


def _data(role: str, holds: str) -> Callable[[Function], Function]:
    return click.option(
        "--data",
        type=FOLDER,
        default=lambda: default_data(role),
        envvar=f"HEELER_{role.upper()}_DATA",
        show_default=f"heeler/{role} in your user data folder",
        show_envvar=True,
        help=f"Folder for {holds}.",
    )


server_data = _data("server", "the server's secrets, bank and weights")
robot_data = _data("robot", "the robot's credential, its copy of the bank and a latched stop")
box = click.option("--box", type=Numbers("X,Y,W,H"), help="The target in the first frame, in 0-based pixels.")
config = click.option("--config", type=FILE, help="Settings, as a TOML file.")
preset = click.option("--preset", metavar="NAME", help="Tracker preset; docs/papers.md lists them.")
seed = click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of the random numbers.")


def tracker_options(function: Function) -> Function:
    """`--config`, `--preset` and `--seed`, for every command that runs a tracker."""
    return config(preset(seed(function)))
