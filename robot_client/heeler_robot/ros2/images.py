"""Turns ROS's image messages into pictures, and takes a calibrated lens's distortion out. Needs no extra."""

import math
from typing import Any

import cv2
import numpy as np

from heeler.errors import HeelerError
from heeler.types.arrays import Image

ENCODINGS: dict[str, tuple[int, int | None]] = {
    "bgr8": (3, None),
    "8uc3": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    "8uc1": (1, cv2.COLOR_GRAY2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerRGGB2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerBGGR2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGBRG2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGRBG2BGR),
}
"""Bytes for each pixel, and the conversion to BGR."""
SAME_PX = 1.0
"""A correction that moves no pixel further than this is not worth its time."""


def raw_picture(message: Any) -> Image:
    """Of an Image message."""
    if (known := ENCODINGS.get(message.encoding.lower())) is None:
        raise HeelerError(
            f"Heeler cannot read images encoded as {message.encoding!r}. Use a colour or grey topic."
        )
    depth, conversion = known
    data, height, width = np.frombuffer(message.data, np.uint8), message.height, message.width
    step = message.step or width * depth
    if not (height and width and step >= width * depth and data.size >= step * height):
        raise HeelerError(f"An image of {width}x{height} in {message.encoding} came with {data.size} bytes.")
    pixels = data[: step * height].reshape(height, step)[:, : width * depth].reshape(height, width, depth)
    return pixels.copy() if conversion is None else cv2.cvtColor(pixels, conversion)


class Rectifier:
    """Maps a camera's images to those of a centred pinhole with square pixels, going by its CameraInfo."""

    def __init__(self, info: Any, size: tuple[int, int], *, rectified: bool) -> None:
        """`rectified` images have been through ROS's image_proc."""
        width, height = size
        matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        left, top, roi_height, roi_width = info.roi
        scale_x, scale_y = (
            width / (roi_width or info.width or width),
            height / (roi_height or info.height or height),
        )
        (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
        real = np.array(
            [
                [fx * scale_x, 0, (cx - left + 0.5) * scale_x - 0.5],
                [0, fy * scale_y, (cy - top + 0.5) * scale_y - 0.5],
                [0, 0, 1],
            ]
        )
        self.focal_px = focal_px = fx * scale_x
        ideal = np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]])
        distortion = np.array([] if rectified else info.d, float)
        if not math.isclose(scale_x, scale_y, rel_tol=0.02):
            raise HeelerError(
                f"camera_info is for {info.width}x{info.height}, and the images are {width}x{height}. "
                "Calibrate the camera at the size that it runs at."
            )
        if distortion.size and info.distortion_model in ("equidistant", "fisheye"):
            maps = cv2.fisheye.initUndistortRectifyMap(
                real, _padded(distortion, 4), np.eye(3), ideal, size, cv2.CV_32FC1
            )
        elif not distortion.any() or info.distortion_model in ("plumb_bob", "rational_polynomial"):
            maps = cv2.initUndistortRectifyMap(
                real, _padded(distortion, 14), np.eye(3), ideal, size, cv2.CV_32FC1
            )
        else:
            raise HeelerError(f"Heeler knows no lens model {info.distortion_model!r}. Use a rectified topic.")
        moved_px = max(abs(maps[0] - np.arange(width)).max(), abs(maps[1] - np.arange(height)[:, None]).max())
        self._maps = cv2.convertMaps(*maps, cv2.CV_16SC2) if moved_px > SAME_PX else None

    def __call__(self, image: Image) -> Image:
        if self._maps is None:
            return image
        return cv2.remap(image, *self._maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def is_calibrated(info: Any) -> bool:
    """A driver with no calibration file publishes zeros."""
    return bool(np.isfinite([*info.k, *info.p, *info.d]).all() and min(info.k[0], info.k[4]) > 1)


def _padded(coefficients: np.ndarray, count: int) -> np.ndarray:
    return np.concatenate([coefficients, np.zeros(count)])[:count]
