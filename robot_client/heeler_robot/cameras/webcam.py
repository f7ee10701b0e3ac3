"""A camera on this computer, through OpenCV."""

import math
from contextlib import closing, suppress
from pathlib import Path

import cv2

from heeler.errors import HeelerError
from heeler_robot.cameras.camera import Images
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.cameras.sources import public_name

DEVICES = Path("/dev")


class Webcam:
    """Reopens only the device that it opened first: after an unplug, its index can be another camera's.

    Linux gives each device a lasting name. Elsewhere the size of its pictures is all there is to go by.
    """

    def __init__(self, source: str, settings: CameraSettings) -> None:
        self._name, self._settings = public_name(source), settings
        self._device: int | str = int(source[:6]) if source.isdecimal() else source
        self._lasting_name = lasting_name(source)
        self._shape: tuple[int, ...] | None = None

    def open(self) -> Images:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        if self._lasting_name:
            # Left to choose, OpenCV hands a path to FFmpeg, which ignores the size and rate asked for.
            capture = cv2.VideoCapture(str(self._lasting_name), cv2.CAP_V4L2)
        else:
            capture = cv2.VideoCapture(self._device)
        if not capture.isOpened():
            raise HeelerError(
                f"Cannot open {self._name}. Check that it is plugged in, that no other program is "
                "using it, and that you have permission to use cameras."
            )
        for key, value in (
            (cv2.CAP_PROP_FRAME_WIDTH, self._settings.width),
            (cv2.CAP_PROP_FRAME_HEIGHT, self._settings.height),
            (cv2.CAP_PROP_FPS, self._settings.fps),
        ):
            if value:
                capture.set(key, value)
        return self._images(capture)

    def _images(self, capture: cv2.VideoCapture) -> Images:
        try:
            while (read := capture.read())[0]:
                self._shape = self._shape or read[1].shape
                if read[1].shape != self._shape:
                    raise HeelerError(f"Another device has become {self._name}. Plug the first one back in.")
                yield read[1]
        finally:
            capture.release()


def cropped_view_deg(source: str, settings: CameraSettings, size: tuple[int, int]) -> float | None:
    """What is left of the default field of view, if a wide sensor is giving narrow pictures of `size`."""
    narrow = max(size) / min(size)
    if narrow > 1.5 or settings.field_of_view_deg != CameraSettings().field_of_view_deg:
        return None
    with (
        suppress(HeelerError),
        closing(Webcam(source, CameraSettings(width=1920, height=1080)).open()) as images,
    ):
        if (image := next(images, None)) is not None and (wide := image.shape[1] / image.shape[0]) > 1.7:
            half_rad = math.radians(settings.field_of_view_deg / 2)
            return 2 * math.degrees(math.atan(math.tan(half_rad) * narrow / wide))
    return None


def lasting_name(source: str) -> Path | None:
    """The link to this device by its make and serial number, or else by its socket."""
    device = DEVICES / f"video{int(source[:6])}" if source.isdecimal() else Path(source)
    links = [*sorted(DEVICES.glob("v4l/by-id/*")), *sorted(DEVICES.glob("v4l/by-path/*"))]
    if device in links:
        return device
    return next((link for link in links if link.resolve() == device.resolve()), None)
