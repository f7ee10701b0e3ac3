"""A ROS 2 image topic as a camera, with its lens from `camera_info` and its mounting from tf."""

import io
import logging
import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

import cv2
import imagesize
import numpy as np
from pydantic import ValidationError

from heeler.errors import HeelerError
from heeler.types.arrays import Floats, Image
from heeler_robot.cameras.camera import IDLE_S, Images
from heeler_robot.cameras.files import MAX_PIXELS
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.ros2.clock import TopicClock
from heeler_robot.ros2.images import Rectifier, is_calibrated, raw_picture
from heeler_robot.ros2.messages import CameraInfo, CompressedImage, RawImage
from heeler_robot.ros2.mounts import Mounts
from heeler_robot.ros2.names import name_in
from heeler_robot.ros2.node import Subscription, join, type_name
from heeler_robot.ros2.transforms import camera_mounting

log = logging.getLogger(__name__)

Found = TypeVar("Found")

FIRST_IMAGE_S = 10.0
DISCOVERY_S = 2.0
"""How long after the first image the publishers of `camera_info` and tf may take to be found."""
DESCRIPTION_S = 6.0
"""How long each, once found, may take to tell of the camera."""
SILENCE_S = 1.5
LATE_S = 0.25
"""An image that was held up for longer is dropped."""


class RosCamera:
    """Waits for a first image, so that `settings` can hold what the robot tells of its camera."""

    def __init__(self, address: str, settings: CameraSettings) -> None:
        self._node, self._topic = join(), name_in(address)
        if not self._topic:
            raise HeelerError(
                f"Name the camera's topic, as in ros2://camera/image_raw/compressed, not {address}."
            )
        self._clock = TopicClock()
        self._images: Subscription[Any] = self._node.subscribe(self._topic, RawImage)
        self._rectify: Callable[[Image], Image] = lambda image: image
        self._rectifier_size: tuple[int, ...] | None = None

        message, image = self._first_image()
        until_s = time.monotonic() + DISCOVERY_S
        info = self._camera_info(until_s)
        mount = self._mount(message.header.frame_id, until_s)
        self._info = info if info and is_calibrated(info) else None
        told = {} if mount is None else camera_mounting(mount, message.header.frame_id)
        if self._info:
            upright = settings.rotate or told.get("rotate", 0)
            across_px = image.shape[0] if upright in (90, 270) else image.shape[1]
            half_rad = math.atan(across_px / 2 / self._rectifier(image).focal_px)
            told["field_of_view_deg"] = round(math.degrees(2 * half_rad), 1)
        self.settings = _overlaid(settings, told)
        for missing, keys in (
            (not self._info, "field_of_view_deg"),
            (mount is None, "height_m and pitch_deg"),
        ):
            if missing:
                log.info("The robot does not tell its camera's %s, so the settings count.", keys)

    def open(self) -> Images:
        """Ends with an error when the topic falls silent. Calling it again picks up a new publisher."""
        self._subscribe()
        heard_at_s = time.monotonic()
        while time.monotonic() - heard_at_s < SILENCE_S:
            self._images.wait(IDLE_S)
            if taken := self._take():
                heard_at_s, image = time.monotonic(), taken[1]
                if self._info and image.shape != self._rectifier_size:
                    self._rectify, self._rectifier_size = self._rectifier(image), image.shape
                yield self._rectify(image)
        raise HeelerError(f"No image: {self._node.why_silent(self._images)}.")

    def _first_image(self) -> tuple[Any, Image]:
        def take() -> tuple[Any, Image] | None:
            self._subscribe()
            return self._take()

        if taken := _awaited(take, time.monotonic() + FIRST_IMAGE_S):
            return taken
        published = {found.topic for found in self._node.publishers() if found.type_name.endswith("Image")}
        if self._images.topic not in published and published:
            raise HeelerError(
                f"No node publishes {self._topic}. The image topics are {', '.join(sorted(published))}."
            )
        advice = (
            ". Large raw images get lost on the way; use a compressed topic" if self._images.matched else ""
        )
        raise HeelerError(f"No image: {self._node.why_silent(self._images)}{advice}.")

    def _camera_info(self, until_s: float) -> CameraInfo | None:
        """From beside the image topic. Some drivers publish it only once, latched."""
        topic = self._topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
        if not (publishers := _awaited(lambda: self._node.publishers(topic) or None, until_s)):
            return None
        infos = self._node.subscribe(topic, CameraInfo, latched=all(each.latched for each in publishers))
        return _awaited(lambda: next(iter(infos.take()), None), time.monotonic() + DESCRIPTION_S)

    def _mount(self, frame: str, until_s: float) -> Floats | None:
        mounts = Mounts(self._node, self._topic)
        if _awaited(mounts.namespace, until_s) is None:
            return None
        return _awaited(lambda: mounts.find(frame, "base_footprint"), time.monotonic() + DESCRIPTION_S)

    def _subscribe(self) -> None:
        """In the publisher's type, and reliably if it allows that: one lost packet loses a whole image."""
        for topic in (self._topic, f"{self._topic}/compressed"):
            for kind in (CompressedImage, RawImage):
                if found := [
                    each for each in self._node.publishers(topic) if each.type_name == type_name(kind)
                ]:
                    wanted = topic, kind, all(each.reliable for each in found)
                    if wanted != (self._images.topic, self._images.kind, self._images.reliable):
                        self._images = self._node.subscribe(topic, kind, reliable=wanted[2])
                    return

    def _take(self) -> tuple[Any, Image] | None:
        for message in self._images.take():
            age_s = self._clock.age_s(message, time.monotonic())
            if age_s is None or age_s > LATE_S:
                continue
            if isinstance(message, RawImage):
                return message, raw_picture(message)
            width, height = imagesize.get(io.BytesIO(message.data))
            if width * height > MAX_PIXELS:
                raise HeelerError(f"{self._topic} is {width}x{height}, and the limit is 8K. Scale it down.")
            data = np.frombuffer(message.data, np.uint8)
            if data.size and (image := cv2.imdecode(data, cv2.IMREAD_COLOR)) is not None:
                return message, image
        return None

    def _rectifier(self, image: Image) -> Rectifier:
        rectified = "rect" in self._topic.removesuffix("/compressed").rpartition("/")[2]
        return Rectifier(self._info, (image.shape[1], image.shape[0]), rectified=rectified)


def _awaited(look: Callable[[], Found | None], until_s: float) -> Found | None:
    while (found := look()) is None and time.monotonic() < until_s:
        time.sleep(IDLE_S)
    return found


def _overlaid(settings: CameraSettings, told: dict[str, float]) -> CameraSettings:
    """What the user has changed from its default stands."""
    try:
        return CameraSettings.model_validate(told | settings.model_dump(exclude_defaults=True))
    except ValidationError as error:
        key, value = error.errors()[0]["loc"][0], error.errors()[0]["input"]
        raise HeelerError(
            f"The robot says that its camera's {key} is {value}, which Heeler cannot use. Set camera.{key}."
        ) from None
