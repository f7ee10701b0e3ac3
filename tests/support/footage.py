"""Small made-up videos whose frames can be told apart."""

from fractions import Fraction

import av
import cv2
import numpy as np

from heeler.types.box import Box


def shade(number, size=(64, 48)):
    """A flat image whose brightness is its number."""
    return np.full((size[1], size[0], 3), 10 + 8 * (number % 30), np.uint8)


def number_of(image):
    return round((float(image[image.shape[0] // 2, image.shape[1] // 2].mean()) - 10) / 8)


def write_video(path, images, codec="libx264", pix_fmt="yuv420p", stamps_ms=None, turn=None):
    """`turn` is (degrees anticlockwise, mirrored), as a phone would tag the file."""
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=25, time_base=Fraction(1, 1000))
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt = pix_fmt
        stream.options = {"preset": "ultrafast", "crf": "12", "x265-params": "log-level=none:pools=none"}
        if turn:
            stream.set_display_rotation(turn[0], hflip=turn[1])
        packets = []
        for number, image in enumerate(images):
            picture = av.VideoFrame.from_ndarray(image, format="bgr24")
            picture.pts, picture.time_base = 40 * number, Fraction(1, 1000)
            packets += stream.encode(picture)
        for number, packet in enumerate(packets + stream.encode(None)):
            if stamps_ms:
                packet.pts = packet.dts = stamps_ms[number]
            container.mux(packet)
    return path


def moving_patch(count, size=(160, 120)):
    """Images of a textured square that drifts over a textured wall, and its true boxes."""
    rng = np.random.default_rng(1)
    wall = cv2.resize(rng.integers(60, 110, (12, 16, 3), np.uint8), size)
    patch = cv2.resize(rng.integers(0, 256, (6, 6, 3), np.uint8), (32, 32), interpolation=cv2.INTER_NEAREST)
    images, boxes = [], []
    for number in range(count):
        x, y = round(60 + 40 * np.sin(number / 20)), round(40 + 15 * np.sin(number / 13))
        images.append(wall.copy())
        images[-1][y : y + 32, x : x + 32] = patch
        boxes.append(Box(x, y, 32, 32))
    return images, boxes


def write_sequence(folder, count=30):
    """A `moving_patch` in OTB's layout."""
    folder.mkdir(parents=True)
    images, boxes = moving_patch(count)
    write_video(folder / "video.mp4", images)
    (folder / "groundtruth_rect.txt").write_text(
        "".join(f"{x + 1},{y + 1},{w},{h}\n" for x, y, w, h in boxes)
    )
    return boxes
