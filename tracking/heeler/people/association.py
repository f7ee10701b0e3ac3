"""Which detection continues which track, as chances. The figures come from footage and simulated walks."""

import numpy as np

from heeler.people.seen_person import SeenPerson
from heeler.types.arrays import Floats
from heeler.types.box import Box

SPREADS = np.array([0.1, 0.04, 0.12, 0.06])
SPREADS_PER_S = np.array([0.6, 0.25, 0.25, 0.25])
"""Of a body's middle and its top, in its widths, and of the logarithms of its width and height: at once, and
more for each second. The middle of somebody whose speed is not known spreads by a width a second more."""
NEWCOMERS = 0.26
"""The density of detections that continue nobody, against that of a perfect fit with spreads of 1."""
COLOUR_WEIGHT, EVEN_COLOURS, COLOURS_S = 15.0, (0.82, 0.7), 1.0
"""The log odds of a link for each unit of likeness above the even one, which falls over that time."""
DETECTED, MISSED_AGAIN = 0.9, 0.7
"""The chance that somebody in plain view is detected, and what each miss in a row leaves of it."""
NEARER = 1.1
"""Somebody this many times as tall in the picture is in front."""
ROUNDS = 6


def detection_chances(people: list[SeenPerson], boxes: Floats, watched: Box) -> Floats:
    """For each person, who is predicted at a row of `boxes`: less outside `watched`, or behind another."""
    shown = (1.5 * _shares_inside(boxes, np.array([watched]))[:, 0]).clip(max=1)
    in_front = np.array([person.existence for person in people]) * (boxes[:, 3] > NEARER * boxes[:, 3:])
    shown *= (1 - DETECTED * in_front * _shares_inside(boxes, boxes)).prod(axis=1)
    misses = np.array([person.misses for person in people])
    return np.asarray(DETECTED * shown.clip(0.05) * MISSED_AGAIN**misses)


def link_odds(
    people: list[SeenPerson], predicted: Floats, boxes: Floats, colours: Floats, at_s: float
) -> Floats:
    """For each person (row) and detection (column): how likely it is for them, against for a newcomer.

    Errors follow Student's t, since a detector now and then boxes half a person, or two.
    """
    gone_s = np.array([[at_s - person.seen_at_s] for person in people])
    spreads = SPREADS + SPREADS_PER_S * gone_s
    spreads[:, :1] += gone_s * [[person.velocity is None] for person in people]
    errors = (_features(boxes) - _features(predicted)[:, None]) / spreads[:, None]
    errors[..., :2] /= np.array([[[max(person.box.w, person.box.h / 2.5)]] for person in people])
    by_place = (1 + (errors**2).sum(axis=2) / 4) ** -4 / spreads.prod(axis=1, keepdims=True)
    fresh = np.exp(-gone_s / COLOURS_S)
    even = fresh * EVEN_COLOURS[0] + (1 - fresh) * EVEN_COLOURS[1]
    by_colours = (
        COLOUR_WEIGHT * (1 + fresh) / 2 * (np.array([one.colours for one in people]) @ colours.T - even)
    )
    return np.asarray(by_place * np.exp(by_colours.clip(-6)) / NEWCOMERS)


def link_chances(odds: Floats) -> Floats:
    """For each track (row) and detection (column), the chance that they are one person.

    `odds` are for each link, against the track being missed and the detection being new. Nobody is linked
    twice. The method is loopy belief propagation (Williams and Lau, 2014).
    """
    wanted = odds
    for _ in range(ROUNDS):
        claims = odds / (1 + (wanted.sum(axis=1, keepdims=True) - wanted).clip(0))
        wanted = odds / (1 + (claims.sum(axis=0) - claims).clip(0))
    return np.asarray(wanted / (1 + wanted.sum(axis=1, keepdims=True)))


def _features(boxes: Floats) -> Floats:
    return np.column_stack([boxes[:, 0] + boxes[:, 2] / 2, boxes[:, 1], np.log(boxes[:, 2:])])


def _shares_inside(boxes: Floats, others: Floats) -> Floats:
    """How much of each box (row) is inside each of the others (column)."""
    starts = np.maximum(boxes[:, None, :2], others[:, :2])
    ends = np.minimum((boxes[:, :2] + boxes[:, 2:])[:, None], others[:, :2] + others[:, 2:])
    return np.asarray(((ends - starts).clip(0) / boxes[:, None, 2:]).prod(axis=2))
