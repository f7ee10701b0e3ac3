"""Checks each part of a robot before a run, and says how to mend what fails. It never moves the base."""

import time
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from serial.tools.list_ports import comports

from heeler.errors import HeelerError
from heeler.types.frame import Frame
from heeler_robot.bases.check import check_base
from heeler_robot.cameras.lens import CameraSettings, view_fault
from heeler_robot.cameras.open import open_camera
from heeler_robot.cameras.sources import is_live, public_name
from heeler_robot.config import Config
from heeler_robot.link.server_check import check_server
from heeler_robot.ros2.names import is_ros2
from heeler_robot.safety.latch import Latch

FIRST_FRAME_S = 20.0
WATCH_CAMERA_S = 1.5
SLOWEST_HZ = 5.0
"""Below this, orders lapse between frames."""
DARKEST = 10
USUAL_SIZE = (640, 480)


class CheckResult(StrEnum):
    OK = "ok"
    FAIL = "FAIL"
    SKIP = "skip"


class Diagnosis(NamedTuple):
    part: str
    result: CheckResult
    text: str


class Doctor:
    def __init__(self, config: Config, data_dir: Path) -> None:
        self._config = config
        self._data_dir = data_dir
        self._frame_size: tuple[int, int] | None = None

    def examine(self, camera: str | None, server: str | None, base: str | None) -> Iterator[Diagnosis]:
        """One part's failure does not keep the next from being checked."""
        checks: dict[str, Callable[[], tuple[CheckResult, str]]] = {
            "camera": lambda: self._camera(camera),
            "view": self._view,
            "server": lambda: self._server(server),
            "base": lambda: self._base(base),
            "stop": self._stop,
        }
        if any(is_ros2(address or "") for address in (camera, base)):
            from heeler_robot.ros2.survey import survey  # Needs the `ros` extra.

            checks = {"ros": lambda: (CheckResult.OK, survey())} | checks
        for part, check in checks.items():
            try:
                yield Diagnosis(part, *check())
            except HeelerError as error:
                yield Diagnosis(part, CheckResult.FAIL, str(error))

    def _camera(self, source: str | None) -> tuple[CheckResult, str]:
        if source is None:
            return CheckResult.SKIP, "Give --camera to check one; 0 is the first webcam."
        name = public_name(source)
        count, last = _watch(source, self._config.camera)
        if last is None:
            return (
                CheckResult.FAIL,
                f"No frame from {name} in {FIRST_FRAME_S:g} s. Check its cable and power.",
            )
        self._frame_size = width, height = last.size
        if not is_live(source):
            return CheckResult.OK, f"{name} plays, at {width}x{height}."
        rate_hz = (count - 1) / WATCH_CAMERA_S
        if last.image.mean() < DARKEST:
            return (
                CheckResult.FAIL,
                f"The image from {name} is black. Uncover the lens, or switch on a light.",
            )
        if rate_hz < SLOWEST_HZ:
            return CheckResult.FAIL, (
                f"{name} gives {rate_hz:.0f} new frames a second, and driving needs {SLOWEST_HZ:g}. "
                "Add light, lower camera.width and camera.height, or try another USB port."
            )
        return CheckResult.OK, f"{name} gives {width}x{height} at {rate_hz:.0f} frames a second."

    def _view(self) -> tuple[CheckResult, str]:
        camera, (width, height) = self._config.camera, self._frame_size or USUAL_SIZE
        if fault := view_fault(camera, (width, height)):
            return CheckResult.FAIL, fault
        return CheckResult.OK, (
            f"A face at 1 m is in view at {width}x{height}, if the lens is {camera.height_m:g} m high and "
            f"tilted up by {camera.pitch_deg:g} degrees, as the settings say."
        )

    def _server(self, join: str | None) -> tuple[CheckResult, str]:
        if join == "local":
            return CheckResult.SKIP, "`heeler follow` starts a local server itself."
        if answer := check_server(join, self._data_dir):
            return CheckResult.OK, answer
        return (
            CheckResult.SKIP,
            "None is given or remembered. Give --server the output of `heeler join-string`.",
        )

    def _base(self, address: str | None) -> tuple[CheckResult, str]:
        if address is None:
            ports = ", ".join(sorted(port.device for port in comports())) or "none"
            return CheckResult.SKIP, f"Give --base to check one. Serial ports here: {ports}."
        config = self._config
        return CheckResult.OK, check_base(address, config.safety, config.base, self._data_dir).text

    def _stop(self) -> tuple[CheckResult, str]:
        if reason := Latch(self._data_dir).reason():
            return CheckResult.FAIL, f"Stopped by {reason}. When it is safe to move, run `heeler resume`."
        return CheckResult.OK, "No stop is latched."


def _watch(source: str, settings: CameraSettings) -> tuple[int, Frame | None]:
    """How many frames came in `WATCH_CAMERA_S` from the first, and the last of them."""
    count, last = 0, None
    with open_camera(source, settings) as frames:
        until_s = time.monotonic() + FIRST_FRAME_S
        for frame in frames:
            if frame and not last:
                until_s = time.monotonic() + (WATCH_CAMERA_S if is_live(source) else 0)
            if frame:
                count, last = count + 1, frame
            if time.monotonic() >= until_s:
                break
    return count, last
