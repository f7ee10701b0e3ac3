"""Short staged clips in which something else takes the place of the person followed. A seed settles each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np
import skimage.data
from numpy.random import Generator

from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_lab.sim.building import Building, centre
from heeler_lab.sim.drawing.photographs import Photographed
from heeler_lab.sim.figure import ADMIRAL, ASTRONAUT, Appearance, wardrobe
from heeler_lab.sim.people import TICK_S, Person
from heeler_lab.sim.renderer import EXPOSURE_S, Renderer, SceneState
from heeler_robot.cameras.lens import CameraSettings

Decoy = Literal["board", "same-clothes", "steps-in-front", "passer-by", "poster"]
DECOYS: tuple[Decoy, ...] = get_args(Decoy)
SIZE = (640, 480)
FPS = 15
BEGINS_S = 2.5
"""Until then the person stands alone, or beside their poster."""
AFTER_S = 4.0
"""How long the clip goes on once the decoy is in place."""


@dataclass(frozen=True)
class Shot:
    """One frame, and the truth about it."""

    frame: Frame
    target: Box | None
    """The person, framed as in the first frame. `None` while they are hidden or out of view."""


class DecoyClip:
    """A still camera, somebody about 2 m before it, and one decoy."""

    def __init__(self, seed: int, camera: CameraSettings, walkers: Sequence[Photographed] = ()) -> None:
        """With `walkers`, every other round of decoys is played by photographed people."""
        rng = self._rng = np.random.default_rng([seed, 11])
        self.decoy = DECOYS[seed % len(DECOYS)]
        photographed = len(walkers) > 1 and seed // len(DECOYS) % 2 == 1 and self.decoy != "same-clothes"
        self.on_body = photographed or rng.random() < 0.3
        self._side = int(rng.choice((-1, 1)))
        self._speed_m_s = rng.uniform(0.15, 1.0)
        self._home = complex(rng.uniform(1.7, 2.2), rng.uniform(-0.1, 0.1))
        self._robot = centre(int(rng.integers(6))) - 1.2
        self._people = self._cast(*_looks(rng, walkers if photographed else (), self.decoy == "same-clothes"))
        self._renderer = Renderer(Building(seed), self._people, camera, SIZE)

    def shots(self) -> Iterator[Shot]:
        first = self._moment(0)
        body = self._renderer.body_box(first, 0)
        assert body
        poster = self._poster(first, body) if self.decoy == "poster" else None
        board = _board(self._rng, round(1.6 * body.w)) if self.decoy == "board" else None
        for index in range(round(self._seconds * FPS)):
            at_s = index / FPS
            moment = self._moment(at_s)
            image = self._renderer.render(moment, self._moment(at_s - EXPOSURE_S))
            seen = self._renderer.visible_share(moment, 0) > 0
            if poster:
                _paste(image, *poster)
            if board is not None:
                short_px = self._side * max(1 - self._walked_m(at_s), 0) * 2.6 * body.w
                _paste(image, board, round(body.centre[0] - short_px - board.shape[1] / 2))
                seen = abs(short_px) > (board.shape[1] - body.w) / 2
            box = (self._renderer.body_box if self.on_body else self._renderer.face_box)(moment, 0)
            yield Shot(Frame(index, at_s, image), box if seen else None)

    def _walked_m(self, at_s: float) -> float:
        return max(at_s - BEGINS_S, 0) * self._speed_m_s

    def _cast(self, own: Appearance | Photographed, other: Appearance | Photographed) -> list[Person]:
        home, across = self._home, 1j * self._side
        ahead = home * (1 - self._rng.uniform(0.05, 0.5) / abs(home))
        aside = across * self._rng.choice((0.9, 2.0))  # in view from the start, or not
        if self.decoy in ("same-clothes", "poster"):
            self._speed_m_s += 0.5
        paths = {
            "board": [[home, home]],
            "same-clothes": [[home, home + 2.2 * across], [home - 3.6 * across, home]],
            "steps-in-front": [[home, home], [ahead - aside, ahead]],
            "passer-by": [[home, home], [ahead - aside, ahead + 0.8 * across]],
            "poster": [[home, home + 2.2 * across]],
        }[self.decoy]
        longest_m = max(1.0, *(abs(end - start) for start, end in paths))
        self._seconds = BEGINS_S + longest_m / self._speed_m_s + AFTER_S
        times_s = np.arange(0, self._seconds + 1, TICK_S)
        walked_m = (times_s - BEGINS_S).clip(0) * self._speed_m_s
        height_m = self._rng.uniform(1.5, 1.7)
        people = []
        for look, (start, end) in zip((own, other), paths, strict=False):
            path = self._robot + start + (end - start) * (walked_m / (abs(end - start) or 1)).clip(0, 1)
            motions = [self._sway(times_s, 0.08), self._sway(times_s, 0.25), self._sway(times_s, 0.05)]
            strides_rad = abs(path - path[0]) / 0.7 * math.tau
            people.append(Person(look, height_m, 1.0, path, np.column_stack([*motions, strides_rad])))
        return people

    def _sway(self, times_s: Floats, reach_rad: float) -> Floats:
        return reach_rad * np.sin(times_s * self._rng.uniform(0.5, 2) + self._rng.uniform(0, math.tau))

    def _moment(self, at_s: float) -> SceneState:
        return SceneState(self._robot, 0.0, [person.stance(at_s, at_s) for person in self._people])

    def _poster(self, moment: SceneState, body: Box) -> tuple[Image, int]:
        """The person at full size, or their reflection, on the side that they do not leave by."""
        left, right = max(round(body.x) - 8, 0), round(body.x + body.w) + 8
        picture = self._renderer.render(moment, moment)[:, left:right]
        mirrored = self._rng.random() < 0.5
        return picture[:, ::-1] if mirrored else picture, left + round(self._side * 1.3 * (right - left))


def _looks(
    rng: Generator, walkers: Sequence[Photographed], alike: bool
) -> tuple[Appearance | Photographed, Appearance | Photographed]:
    if walkers:
        first, second = rng.choice(len(walkers), 2, replace=False)
        return walkers[first], walkers[second]
    own, other = (ASTRONAUT, ADMIRAL)[:: int(rng.choice((-1, 1)))]
    clothes = wardrobe(rng)
    return Appearance(own, clothes[0]), Appearance(other, clothes[0 if alike else 1])


def _board(rng: Generator, width_px: int) -> Image:
    """Blotches of any size, a plain colour, or a photograph."""
    cells = int(rng.choice((1, 4, 10, 25)))
    picture = rng.integers(0, 256, (2 * cells - 1, cells, 3), np.uint8)
    if rng.random() < 0.4:
        picture = (skimage.data.coffee, skimage.data.rocket, skimage.data.chelsea)[rng.integers(3)]()[
            ..., ::-1
        ]
    return cv2.resize(picture, (width_px, SIZE[1]), interpolation=cv2.INTER_CUBIC)


def _paste(image: Image, strip: Image, left_px: int) -> None:
    start, end = np.clip((left_px, left_px + strip.shape[1]), 0, image.shape[1]).tolist()
    image[:, start:end] = strip[:, start - left_px : end - left_px] if end > start else 0
