"""Made-up footage for tuning and the papers' experiments: a patterned square crossing a plain ground."""

import cv2
import numpy as np

from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_lab.tuning.clips import Clip

PATTERN = cv2.resize(np.random.default_rng(0).integers(90, 256, (3, 3, 3), np.uint8), (24, 24))


def square_clip(frames=30, speed_px=3, name="square", patch=PATTERN, size=(160, 80)):
    side = len(patch)
    images = np.full((frames, size[1], size[0], 3), 40, np.uint8)
    truth = [Box(10 + speed_px * index, 20, side, side) for index in range(frames)]
    for image, (x, y, w, h) in zip(images, truth, strict=True):
        image[y : y + h, x : x + w] = patch
    return Clip(name, [Frame(index, index / 30, image) for index, image in enumerate(images)], truth)


def write_dataset(folder, *clips):
    """In OTB's layout."""
    for clip in clips:
        (images := folder / clip.name / "img").mkdir(parents=True)
        for frame in clip.frames:
            cv2.imwrite(str(images / f"{frame.index + 1:04}.png"), frame.image)
        rows = "".join(f"{x + 1},{y + 1},{w},{h}\n" for x, y, w, h in clip.truth)
        (folder / clip.name / "groundtruth_rect.txt").write_text(rows)
    return folder
