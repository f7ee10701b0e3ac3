"""One person in the picture, from one look to the next."""

import math
from dataclasses import dataclass, replace

import numpy as np

from heeler.features import clothing
from heeler.filtering import motion
from heeler.types.arrays import Floats, Image, Warp
from heeler.types.box import Box

DRIFT_S, COAST_S = 0.2, 1.0
"""The time over which a velocity is averaged, and for which somebody unseen is taken to keep it."""
EVIDENCE_S = 1.0
"""Two views of a person this close in time say much the same thing."""
ALL_VIEWS_WORTH, LEAST_CREDIT = 1.5, -4.0
"""Somebody who resembles the target does so in every view. So all of them say at most so many times what
one does. Earlier views against them are made up for only that far, since nobody is ever quite ruled out."""
BREAK_S = 0.5
"""Somebody who is missed in plain view, and is gone for longer than this, counts as a new find."""


def colours_of(image: Image, body: Box) -> Floats:
    """A unit vector. The product of two is their Bhattacharyya coefficient."""
    return np.sqrt(clothing.histogram(image, Box.around(*body.centre, body.w / 2, 0.8 * body.h)))


@dataclass(eq=False)
class SeenPerson:
    """A track, which may be no real person's, and may be the target's."""

    box: Box
    colours: Floats
    seen_at_s: float
    unmixed_since_s: float
    """No link has been in doubt since."""
    reachable: bool
    """They first appeared where the target could have got to."""
    existence: float = 1.0
    """The chance that it is on somebody whom no other track is on."""
    chance: float = 0.0
    """That it is on the target."""
    velocity: complex | None = None
    """Of the top of the box, in pixels a second, less the camera's own turn."""
    misses: int = 0
    sure_sightings: int = 0
    evidence: float = 0.0
    checked_at_s: float = -math.inf
    """The log odds for the target of the last check of their looks, and its time."""
    credit: float = 0.0
    """What all checks have added to their log odds, since they were last taken for the target."""
    merged: bool = False
    merged_at_s: float = -math.inf
    """Somebody else has vanished into this box and not come out, and when they were last known there."""
    followed: bool = False
    """They have been taken for the target."""
    beside_at_s: float = -math.inf
    """When they were last seen apart from the target, as a poster or a reflection would be."""
    past: tuple[tuple[float, Box], ...] = ()

    @property
    def is_bystander(self) -> bool:
        """Two seen at once are two people, for as long as the track is not in doubt."""
        return self.beside_at_s >= self.unmixed_since_s and self.sure_sightings > 0

    def evidence_left(self, at_s: float) -> float:
        """What the last check still says, which another must not count again."""
        return self.evidence * math.exp((self.checked_at_s - at_s) / EVIDENCE_S)

    def check(self, evidence: float, at_s: float) -> float:
        """Their looks give these log odds for the target. Returns as much of that as is news."""
        news = evidence - min(max(self.evidence_left(at_s), min(evidence, 0)), max(evidence, 0))
        news = min(news, max(ALL_VIEWS_WORTH * evidence - self.credit, 0))
        self.evidence, self.checked_at_s, self.credit = evidence, at_s, max(self.credit + news, LEAST_CREDIT)
        return news

    def predicted(self, at_s: float) -> Box:
        shift = (self.velocity or 0j) * COAST_S * (1 - math.exp((self.seen_at_s - at_s) / COAST_S))
        return self.box._replace(x=self.box.x + shift.real, y=self.box.y + shift.imag)

    def carry(self, warp: Warp) -> None:
        """A tilted camera that turns moves a head up or down more than the middle of the body."""
        x, y, w, h = self.box
        points = np.array([(x + w / 2, y + h / 2), (x + w / 2, y)])
        motion.carry(points, warp)
        self.box = Box(float(points[0, 0]) - w / 2, float(points[1, 1]), w, h)

    def continued(self, box: Box, colours: Floats, at_s: float) -> "SeenPerson":
        """A copy that has been detected at `box`. This one stays, as the guess that they were missed."""
        gone_s, velocity = at_s - self.seen_at_s, self.velocity or 0j
        moved = complex(box.centre[0] - self.box.centre[0], (box.y - self.box.y) / 2)
        velocity += (moved - velocity * gone_s) / (gone_s + DRIFT_S)
        followed = self.followed and (gone_s < BREAK_S or not self.misses)
        return replace(
            self, box=box, colours=colours, seen_at_s=at_s, velocity=velocity, misses=0, followed=followed
        )
