"""The measures of a walk, from the truth. A person behind a wall is neither seen nor at heel."""

import math
from dataclasses import dataclass

import numpy as np

from heeler.types.box import Box
from heeler.types.estimate import State
from heeler_lab.sim.walks.followers import FPS, FollowerStep, Rig

NEAREST_M, FURTHEST_M = 0.7, 1.8
WIDEST_RAD = math.radians(15)
WANTED_SHARE = 0.95
LONGEST_UNSEEN_S = 5.0
END_WITHIN_M = 2.0
POINTS_PER_S = 2
SURE_FIT = 0.7
"""A box with this IoU on the leader is on them, whoever else is near."""


@dataclass(frozen=True)
class WalkOutcome:
    """How one walk went."""

    seed: int
    at_heel: float
    """The share of the time with the person in sight, within 0.7 to 1.8 m and 15 degrees."""
    collisions: int
    wrong_person_s: float
    """Time spent advancing with the box on a stranger."""
    astray_s: float
    """Time spent advancing on a box that is not on the person."""
    unseen_s: float
    """The longest stretch in which the robot was not tracking the person, for whatever reason."""
    nearest_m: float
    """From the middle of the base to the middle of the person."""
    score: float
    """Mean overlap of the estimate with the true box."""
    median_range_m: float
    driven_m: float
    planning_ms: float
    """The pilot's mean CPU time a frame. Only the geometric follower measures it."""
    kept: bool
    """At the end the robot is within 2 m of the person, with no wall or tall furniture between."""
    paths: list[list[tuple[float, float]]]
    """The robot's, the person's, and each stranger's, with two points a second."""
    at_heel_along: list[bool]
    obstacles: list[list[tuple[float, float]]]
    """The two ends of each wall and of each side of a piece of furniture."""

    @property
    def passed(self) -> bool:
        """The measure of the slow walks, which is to stay at heel."""
        return self.at_heel >= WANTED_SHARE and not self.collisions and not self.wrong_person_s

    @property
    def failures(self) -> list[str]:
        """By FollowBench's measure, which is no contact and no long loss, and three conditions more."""
        faults = {
            "contact": self.collisions,
            "unseen": self.unseen_s > LONGEST_UNSEEN_S,
            "stranger": self.wrong_person_s,
            "too near": self.nearest_m < NEAREST_M,
            "left behind": not self.kept,
        }
        return [name for name, found in faults.items() if found]

    @property
    def succeeded(self) -> bool:
        return not self.failures


class WalkScorer:
    """Watches a walk frame by frame. With `on_face`, the follower's box is meant to frame the face."""

    def __init__(self, rig: Rig, *, on_face: bool) -> None:
        self._rig, self._on_face = rig, on_face
        self._offsets: list[complex] = []
        self._in_sight: list[bool] = []
        self._overlaps: list[float] = []
        self._places: list[list[complex]] = []
        self._wrong = self._astray = self._unseen = self._longest_unseen = 0
        self._planning_s = 0.0

    def add(self, step: FollowerStep) -> None:
        world, box = self._rig.world, step.estimate.box
        self._planning_s += step.planning_s
        at, heading_rad = world.robot
        leader = complex(world.places[0])
        if len(self._offsets) % (FPS // POINTS_PER_S) == 0:
            self._places.append([at, *world.places.tolist()])
        self._offsets.append((leader - at) * np.exp(-1j * heading_rad))
        self._in_sight.append(world.building.in_sight(at, leader))
        truth = self._rig.camera.face_box() if self._on_face else self._rig.camera.body_box()
        self._overlaps.append(box.overlap(truth) if box and truth else 0.0)

        who = self._whose(box, truth) if box and step.estimate.state is State.TRACKING else None
        self._unseen = 0 if who == 0 else self._unseen + 1
        self._longest_unseen = max(self._longest_unseen, self._unseen)
        if step.estimate.state is State.TRACKING and step.order.velocity.speed_m_s > 0 and who != 0:
            self._astray += 1
            self._wrong += who is not None

    def outcome(self) -> WalkOutcome:
        world, offsets = self._rig.world, np.array(self._offsets)
        ranges_m = abs(offsets)
        at_heel = (ranges_m >= NEAREST_M) & (ranges_m <= FURTHEST_M) & (abs(np.angle(offsets)) <= WIDEST_RAD)
        at_heel &= self._in_sight
        return WalkOutcome(
            seed=world.building.seed,
            at_heel=float(at_heel.mean()),
            collisions=world.collisions,
            wrong_person_s=self._wrong / FPS,
            astray_s=self._astray / FPS,
            unseen_s=self._longest_unseen / FPS,
            nearest_m=float(ranges_m.min()),
            score=float(np.mean(self._overlaps)),
            median_range_m=float(np.median(ranges_m)),
            driven_m=float(abs(np.diff([places[0] for places in self._places])).sum()),
            planning_ms=1000 * self._planning_s / len(offsets),
            kept=bool(self._in_sight[-1] and ranges_m[-1] <= END_WITHIN_M),
            paths=_pairs(np.transpose(self._places)),
            at_heel_along=at_heel[:: FPS // POINTS_PER_S].tolist(),
            obstacles=_pairs(world.building.obstacles),
        )

    def _whose(self, box: Box, leader: Box | None) -> int | None:
        """Whoever the box fits best, of those whom its middle is on. None for nobody, or a hidden leader."""
        camera, middle = self._rig.camera, Box.around(*box.centre, 1, 1)
        on_leader = leader and leader.grown(2 if self._on_face else 1.2).intersection(middle)
        fits = {0: box.iou(leader)} if leader and on_leader else {}
        if not (fits and (self._on_face or fits[0] > SURE_FIT) and camera.visible_share()):
            for person in range(1, len(self._rig.world.people)):
                body = camera.body_box(person)
                if body and body.grown(1.2).intersection(middle) and camera.visible_share(person):
                    fits[person] = box.iou(body)
        best = max(fits, key=fits.__getitem__, default=None)
        return None if best == 0 and not camera.visible_share() else best


def _pairs(rows: np.ndarray) -> list[list[tuple[float, float]]]:
    return [[(point.real, point.imag) for point in row] for row in rows.round(2).tolist()]
