"""Reads video files, image folders and recordings on their own clocks."""

import logging
from collections.abc import Generator, Iterator
from pathlib import Path

import av
import av.container
import cv2
import imagesize
import numpy as np
from natsort import natsorted, ns

from heeler.errors import HeelerError
from heeler.types.arrays import Image
from heeler.types.frame import Frame
from heeler_robot.cameras.adjustments import adjusted_frames
from heeler_robot.cameras.decoding import DEFAULT_FPS, fitted, rising_times, upright, video_stream
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.files.recording import Recording, is_recording
from heeler_robot.files.small_file import read_small_file

log = logging.getLogger(__name__)

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
GIF_END = b"\0;"
MAX_PIXELS = 8192 * 4320
MAX_IMAGE_BYTES = 320 * 2**20
SIZE_LIMIT = {"max_pixels": str(MAX_PIXELS)}
"""FFmpeg's decoders refuse a larger picture before they make room for it."""

Timed = Generator[tuple[float, Image], None, None]


def read_frames(path: Path | str, settings: CameraSettings | None = None) -> Generator[Frame, None, None]:
    """Upright frames of one size, numbered and timed from 0. Raises at once if `path` cannot be opened.

    `settings` size, turn and thin them, unless they are a recording's, which have been through that.
    """
    path = Path(path)
    if is_recording(path):
        return Recording(path).frames()
    images = _folder_images(list_images(path)) if path.is_dir() else container_images(_open(path), path)
    return adjusted_frames(numbered(images, path), settings or CameraSettings())


def count_frames(path: Path | str) -> int | None:
    """How many frames `read_frames` should yield, where that is known without decoding."""
    path = Path(path)
    if is_recording(path):
        return Recording(path).frame_count
    if path.is_dir():
        return len(list_images(path))
    with _open(path) as container:
        return video_stream(container, path).frames or None


def list_images(folder: Path) -> list[Path]:
    """In natural order, without stray and hidden files. An OTB sequence keeps them in `img/`."""
    for place in (folder / "img", folder):
        if place.is_dir() and (images := [file for file in place.iterdir() if _is_image(file)]):
            return natsorted(images, key=lambda file: (file.stem, file.suffix), alg=ns.IGNORECASE)
    raise HeelerError(f"{folder} holds no images. Give a video file, a folder of images or a recording.")


def numbered(images: Timed, name: object) -> Generator[Frame, None, None]:
    size = None
    for index, (at_s, image) in enumerate(images):
        size = size or (image.shape[1], image.shape[0])
        _check_size(name, *size)
        yield Frame(index, at_s, fitted(image, size))
    if size is None:
        raise HeelerError(f"{name} holds no frame that can be decoded.")


def container_images(container: av.container.InputContainer, name: object) -> Timed:
    """All that can be decoded, with a warning if that is less than the container promises."""
    with container:
        stream = video_stream(container, name)
        _check_size(name, stream.codec_context.width, stream.codec_context.height)
        stream.thread_count, stream.codec_context.options = 1, dict(SIZE_LIMIT)
        faults: list[str] = []
        count, at_s = 0, 0.0
        for at_s, picture in rising_times(_salvage(container, stream, faults), stream):
            count += 1
            yield at_s, upright(picture)
        if faults and count:
            log.warning("%s is truncated or damaged (%s): read %d frames.", name, faults[0], count)


def _salvage(
    container: av.container.InputContainer, stream: av.VideoStream, faults: list[str]
) -> Iterator[av.VideoFrame]:
    packets, end_s, last = 0, 0.0, None
    try:
        for packet in container.demux():
            if not packet.size:
                continue
            ticks = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
            end_s = max(end_s, float(ticks * (packet.time_base or 0)))
            if packet.stream.index != stream.index:
                continue
            packets, last = packets + 1, packet
            try:
                pictures = stream.decode(packet)
            except av.FFmpegError:
                faults.append("a frame cannot be decoded")
                continue
            if packet.is_corrupt or any(picture.is_corrupt for picture in pictures):
                faults.append("a frame is incomplete")
            yield from pictures
    except av.FFmpegError as error:
        faults.append(str(error.strerror))
    try:
        yield from stream.decode(None)
    except av.FFmpegError:
        faults.append("the last frame cannot be decoded")
    promised_s, slack_s = (container.duration or 0) / av.time_base, 0.25
    if container.format.name == "gif" and last is not None and not bytes(last).endswith(GIF_END):
        faults.insert(0, "it has no end mark")
    if container.format.name == "avi":  # Its header counts ticks, with or without a frame.
        promised_s = float(stream.frames * (stream.time_base or 0))
    elif packets < stream.frames:
        slack_s = 1e-3
    if 0 < end_s < promised_s - slack_s:
        faults.insert(0, f"it should last {promised_s:.1f} s")


def _open(path: Path) -> av.container.InputContainer:
    if not path.exists():
        raise HeelerError(f"{path} does not exist.")
    if path.is_file() and not path.stat().st_size:
        raise HeelerError(f"{path} is empty.")
    try:
        _check_image_header(path)
        return av.open(
            f"file:{path}", options={"pattern_type": "none"} | SIZE_LIMIT, metadata_errors="replace"
        )
    except PermissionError:
        raise HeelerError(f"{path} cannot be read: permission denied.") from None
    except av.FFmpegError:
        raise HeelerError(f"{path} is not a video, or was cut off before its index was written.") from None


def _check_image_header(path: Path) -> None:
    """Before anything is decoded. A file that is no image, or a damaged one, is left to the decoder."""
    if path.is_file() and path.suffix.lower() in IMAGE_SUFFIXES | {".gif"}:
        _check_size(path, *imagesize.get(path))


def _check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise HeelerError(f"{name} is {width}x{height}, and the limit is 8K. Scale it down.")


def _is_image(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".") and file.is_file()


def _folder_images(files: list[Path]) -> Timed:
    """A damaged image keeps its place, as a black frame, so that the numbers still match ground truth."""
    last, owed = None, []
    for index, file in enumerate(files):
        _check_image_header(file)
        data = np.frombuffer(read_small_file(file, MAX_IMAGE_BYTES, "an image"), np.uint8)
        image = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
        if image is None:
            log.warning("%s cannot be decoded; a black frame stands in for it.", file)
            owed.append(index)
        else:
            last = image
        if last is not None:
            yield from ((missing / DEFAULT_FPS, np.zeros_like(last)) for missing in owed)
            owed.clear()
        if image is not None:
            yield index / DEFAULT_FPS, image
