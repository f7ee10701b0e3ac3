"""Two public-domain portraits, on paper bodies, in front of a patterned wall."""

import cv2
import numpy as np
from matplotlib import cbook
from skimage import data

from heeler.types.box import Box
from heeler.types.frame import Frame

SIZE = (320, 240)
WALL = cv2.resize(np.random.default_rng(3).integers(110, 190, (9, 12, 3), np.uint8), SIZE)
_HOPPER = cv2.imread(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
PEOPLE = {
    "ann": (data.astronaut()[15:205, 150:300, ::-1], (170, 70, 30)),
    "bea": (_HOPPER[50:370, 135:390], (30, 40, 170)),
}
"""A head, and the colour of a shirt."""


def head_at(x, y=70, width=60):
    return Box.around(x, y, width, width * 1.25)


def scene(light=1.0, **heads):
    """People are drawn in the order given, so the last is in front."""
    image = WALL.copy()
    for name, box in heads.items():
        portrait, shirt = PEOPLE[name]
        x, y, w, h = map(round, box)
        cv2.ellipse(image, (x + w // 2, y + 3 * h), (w, 2 * h + 4), 0, 0, 360, shirt, -1)
        outline = cv2.ellipse(
            np.zeros((h, w), np.uint8), (w // 2, h // 2), (w // 2, h // 2), 0, 0, 360, 1, -1
        )
        move = np.array([[1.0, 0, x], [0, 1, y]])
        head = cv2.resize(portrait, (w, h), interpolation=cv2.INTER_AREA)
        cv2.copyTo(cv2.warpAffine(head, move, SIZE), cv2.warpAffine(outline, move, SIZE), image)
    return cv2.convertScaleAbs(image, alpha=light)


def frames(images, fps=30):
    return [Frame(index, index / fps, image) for index, image in enumerate(images)]


def is_on(estimate, box):
    return estimate.box is not None and estimate.box.overlap(box) > 0.7
