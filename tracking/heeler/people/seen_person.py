"""One person in the picture, from one look to the next."""

import math
from dataclasses import dataclass, replace

import numpy as np

from heeler.features import clothing
from heeler.filtering import motion
from heeler.types.arrays import Floats, Image, Warp
from heeler.types.box import Box

SPREADS = np.array([0.1, 0.04, 0.12, 0.06])
SPREADS_PER_S = np.array([0.6, 0.25, 0.25, 0.25])
"""Of a body's middle and its top, in its widths, and of the logarithms of its width and height: at once, and
more for each second. Measured on footage and in the simulator."""
NEWCOMER_SPREAD = 1.0
"""More for the middle of somebody whose speed is not known."""
FREEDOM = 4
"""Errors follow Student's t, since a detector now and then boxes half a person, or two."""
DRIFT_S, COAST_S = 0.2, 1.0
"""The time over which a velocity is averaged, and for which somebody unseen is taken to keep it."""
COLOUR_WEIGHT, EVEN_COLOURS, COLOURS_S = 15.0, 0.82, 1.0
"""The log odds of a link for each unit of likeness above the even one. That one falls as the light changes."""


def colours_of(image: Image, body: Box) -> Floats:
    """A unit vector. The product of two is their Bhattacharyya coefficient."""
    return np.sqrt(clothing.histogram(image, Box(body.x + body.w / 4, body.y + body.h / 10, body.w / 2, 0.8 * body.h)))


@dataclass(eq=False)
class SeenPerson:
    """A track, which may be no real person's, and may be the target's."""

    box: Box
    colours: Floats
    seen_at_s: float
    existence: float
    """The chance that it is on somebody whom no other track is on."""
    chance: float = 0.0
    """That it is on the target."""
    velocity: complex | None = None
    """Of the top of the box, in pixels a second, less the camera's own turn."""
    misses: int = 0
    sure_sightings: int = 0
    unmixed_since_s: float = -math.inf
    """No link has been in doubt since."""
    evidence: float = 0.0
    checked_at_s: float = -math.inf
    """The log odds for the target of the last check of their looks, and its time."""
    reachable: bool = False
    """They first appeared where the target could have got to."""
    merged: bool = False
    followed: bool = False
    """They have been taken for the target."""
    beside_at_s: float = -math.inf
    """When they were last seen apart from the target, as a poster or a reflection would be."""
    past: tuple[tuple[float, Box], ...] = ()

    @property
    def is_bystander(self) -> bool:
        """Two seen at once are two people, for as long as the track is not in doubt."""
        return self.beside_at_s >= self.unmixed_since_s and self.sure_sightings > 0

    def predicted(self, at_s: float) -> Box:
        shift = (self.velocity or 0j) * COAST_S * (1 - math.exp((self.seen_at_s - at_s) / COAST_S))
        return self.box._replace(x=self.box.x + shift.real, y=self.box.y + shift.imag)

    def carry(self, warp: Warp) -> None:
        x, y, w, h = self.box
        points = np.array([(x + w / 2, y + h / 2), (x + w / 2, y)])
        motion.carry(points, warp)
        self.box = Box(float(points[0, 0]) - w / 2, float(points[1, 1]), w, h)

    def continued(self, box: Box, colours: Floats, at_s: float) -> "SeenPerson":
        gone_s, velocity = at_s - self.seen_at_s, self.velocity or 0j
        moved = complex(box.centre[0] - self.box.centre[0], (box.y - self.box.y) / 2)
        velocity += (moved - velocity * gone_s) / (gone_s + DRIFT_S)
        return replace(self, box=box, colours=colours, seen_at_s=at_s, velocity=velocity, misses=0, merged=False)


def link_densities(people: list[SeenPerson], predicted: Floats, boxes: Floats, colours: Floats, at_s: float) -> Floats:
    """For each person (row) and detection (column): how likely it is for them, against for anybody."""
    gone_s = np.array([at_s - person.seen_at_s for person in people])[:, None]
    spreads = SPREADS + SPREADS_PER_S * gone_s
    spreads[:, :1] += NEWCOMER_SPREAD * gone_s * [[person.velocity is None] for person in people]
    widths = np.array([max(person.box.w, person.box.h / 2.5) for person in people])
    errors = _features(boxes) - _features(predicted)[:, None]
    errors[..., :2] /= widths[:, None, None]
    errors /= spreads[:, None]
    by_place = (1 + (errors**2).sum(axis=2) / FREEDOM) ** (-FREEDOM / 2 - 2) / spreads.prod(axis=1)[:, None] / 26
    likeness = np.array([person.colours for person in people]) @ colours.T
    fresh = np.exp(-gone_s / COLOURS_S)
    by_colours = (0.5 + fresh / 2) * COLOUR_WEIGHT * (likeness - EVEN_COLOURS + 0.12 * (1 - fresh))
    return np.asarray(by_place * np.exp(by_colours.clip(-6)))


def _features(boxes: Floats) -> Floats:
    return np.column_stack([boxes[:, 0] + boxes[:, 2] / 2, boxes[:, 1], np.log(boxes[:, 2:])])
