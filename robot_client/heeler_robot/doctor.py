"""Checks each part of a robot before a run, and says how to mend what fails. It never moves the base."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from serial.tools.list_ports import comports

from heeler.errors import HeelerError
from heeler.types.frame import Frame
from heeler_robot.bases.base import BaseLimits
from heeler_robot.bases.check import check_base
from heeler_robot.cameras.camera import Camera
from heeler_robot.cameras.open import open_camera
from heeler_robot.cameras.sources import is_device, public_name
from heeler_robot.cameras.view import person_in_view
from heeler_robot.cameras.webcam import cropped_view_deg
from heeler_robot.config import Config
from heeler_robot.link.server_check import check_server
from heeler_robot.ros2.names import is_ros2
from heeler_robot.safety.latch import Latch
from heeler_robot.safety.rules import person_gap_m

FIRST_FRAME_S = 20.0
WATCH_CAMERA_S = 1.5
SLOWEST_HZ = 5.0
"""Below this, orders lapse between frames."""
DARKEST = 10
USUAL_SIZE = (640, 480)
WALKING_M_S = 1.0
SHORT_WATCHDOG_S = 0.5
SHORTEN_IN_FIRMWARE = (
    f"Set the firmware's watchdog to {1000 * SHORT_WATCHDOG_S:.0f} ms (on a Pioneer 3, with ARCOScf), "
    "and safety.watchdog_s no longer."
)
SHORTEN_ON_ROS = "Shorten the cmd_vel timeout of the robot's controller, and set safety.watchdog_s to match."


class CheckResult(StrEnum):
    """Only a failure keeps the robot from working."""

    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"
    SKIP = "skip"


class Diagnosis(NamedTuple):
    """One line of the doctor's report."""

    part: str
    result: CheckResult
    text: str


class Doctor:
    """Examines a robot part by part, with the settings that a run would have."""

    def __init__(self, config: Config, data_dir: Path) -> None:
        self._config = config
        self._data_dir = data_dir
        self._mounted, self._frame_size = config.camera, USUAL_SIZE
        self._limits: BaseLimits | None = None
        self._on_ros = False

    def examine(self, camera: str | None, server: str | None, base: str | None) -> Iterator[Diagnosis]:
        """One part's failure does not keep the next from being checked."""
        checks: dict[str, Callable[[], tuple[CheckResult, str]]] = {
            "camera": lambda: self._camera(camera),
            "view": self._view,
            "server": lambda: self._server(server),
            "base": lambda: self._base(base),
            "pace": self._pace,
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
        with open_camera(source, self._config.camera) as camera:
            self._mounted = camera.settings
            count, last = _watch(camera)
        if last is None:
            return (
                CheckResult.FAIL,
                f"No frame from {name} in {FIRST_FRAME_S:g} s. Check its cable and power.",
            )
        self._frame_size = width, height = last.size
        if not camera.live:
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
        found = f"{name} gives {width}x{height} at {rate_hz:.0f} frames a second."
        if is_device(source) and (degrees := cropped_view_deg(source, self._mounted, last.size)):
            return CheckResult.WARN, (
                f"{found} It is a 16:9 camera, so that probably crops it to about {degrees:.0f} degrees, and "
                "ranges will read short. Run `heeler calibrate`, or set camera.width = 640 and height = 360."
            )
        return CheckResult.OK, found

    def _view(self) -> tuple[CheckResult, str]:
        camera, (width, height) = self._mounted, self._frame_size
        view = person_in_view(camera, (width, height))
        found = (
            f"At {width}x{height}, {camera.field_of_view_deg:.0f} degrees across, "
            f"{camera.height_m:.2g} m high and tilted up by {camera.pitch_deg:.0f} degrees, "
            f"the camera sees {view.text}."
        )
        if view.advice:
            return CheckResult.WARN if view.body else CheckResult.FAIL, f"{found} {view.advice}"
        return CheckResult.OK, found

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
        text, self._limits = check_base(address, config.safety, config.base, self._data_dir)
        self._on_ros = is_ros2(address)
        return CheckResult.OK, text

    def _pace(self) -> tuple[CheckResult, str]:
        if (limits := self._limits) is None:
            return CheckResult.SKIP, "It depends on the base."
        clearance_m, top_m_s = self._config.safety.clearance_m, limits.top_speed_m_s
        gap_m = person_gap_m(top_m_s, limits, clearance_m)
        text = (
            f"With its {limits.watchdog_s:g} s watchdog, the base keeps {gap_m:.1f} m behind at its limit of "
            f"{top_m_s:g} m/s."
        )
        if top_m_s < WALKING_M_S:
            walking_gap_m = person_gap_m(WALKING_M_S, limits, clearance_m)
            text += (
                f" Raise safety.max_speed_m_s to walk at {WALKING_M_S:g} m/s, {walking_gap_m:.1f} m behind."
            )
        if (limits.watchdog_s or 0) > SHORT_WATCHDOG_S:
            short_gap_m = person_gap_m(WALKING_M_S, replace(limits, watchdog_s=SHORT_WATCHDOG_S), clearance_m)
            text += (
                f" A {SHORT_WATCHDOG_S:g} s watchdog allows {WALKING_M_S:g} m/s at {short_gap_m:.1f} m. "
                + (SHORTEN_ON_ROS if self._on_ros else SHORTEN_IN_FIRMWARE)
            )
        return CheckResult.OK, text

    def _stop(self) -> tuple[CheckResult, str]:
        if reason := Latch(self._data_dir).reason():
            return CheckResult.FAIL, f"Stopped by {reason}. When it is safe to move, run `heeler resume`."
        return CheckResult.OK, "No stop is latched."


def _watch(camera: Camera) -> tuple[int, Frame | None]:
    """How many frames came in `WATCH_CAMERA_S` from the first, and the last of them."""
    count, last = 0, None
    until_s = time.monotonic() + FIRST_FRAME_S
    for frame in camera:
        if frame and not last:
            until_s = time.monotonic() + WATCH_CAMERA_S * camera.live
        if frame:
            count, last = count + 1, frame
        if time.monotonic() >= until_s:
            break
    return count, last
