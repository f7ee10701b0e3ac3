"""Picks the driver for a base's address."""

import importlib
import inspect
import re
import sys
from pathlib import Path

from heeler.errors import HeelerError
from heeler_robot.bases.driver import Driver
from heeler_robot.bases.pioneer.driver import PioneerDriver
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.ros2.names import is_ros2
from heeler_robot.safety.rules import SafetySettings

MODULE_AND_CLASS = re.compile(r"([^\W\d][\w.]*):([^\W\d]\w*)")


def make_driver(address: str, safety: SafetySettings, base: BaseSettings) -> Driver:
    """Touches no hardware."""
    if is_ros2(address):
        from heeler_robot.bases.ros2.driver import RosDriver  # Needs the `ros` extra.

        return RosDriver(address, safety, base)
    if named := MODULE_AND_CLASS.fullmatch(address):
        return _own_driver(named[1], named[2], base)
    return PioneerDriver(address, safety)


def _own_driver(module_name: str, class_name: str, base: BaseSettings) -> Driver:
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    module_name = module_name.removesuffix(".py")
    try:
        kind = getattr(importlib.import_module(module_name), class_name, None)
    except (ImportError, SyntaxError) as error:
        raise HeelerError(
            f"Cannot import the driver's module {module_name}: {error}. Heeler looks among the installed "
            "packages and in the present folder."
        ) from None
    if not (isinstance(kind, type) and Driver in kind.__mro__):
        raise HeelerError(
            f"{module_name} has no class {class_name} that derives from heeler_robot.bases.driver.Driver. "
            "docs/own-base.md has an example."
        )
    if missing := sorted(getattr(kind, "__abstractmethods__", ())):
        raise HeelerError(f"The driver {class_name} lacks these methods: {', '.join(missing)}.")
    try:
        inspect.signature(kind).bind(**base.options)
    except TypeError as error:
        raise HeelerError(f"base.options does not suit the driver {class_name}: {error}.") from None
    return kind(**base.options)
