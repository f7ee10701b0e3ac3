"""Whether the base is ever told to advance on something that has taken the person's place."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from heeler.types.box import Box
from heeler_lab.benchmarks.decoys import DECOYS, DecoyClip, Shot
from heeler_lab.emulation import LinkProfile
from heeler_lab.offline import Offline
from heeler_lab.sim.bases.pioneer import SimulatedPioneer
from heeler_lab.sim.bases.pioneer_virtual import virtual_base
from heeler_lab.sim.drawing.photographs import Photographed
from heeler_robot.bases.base import Pose, Velocity
from heeler_robot.config import Config
from heeler_robot.following.pilot import Pilot
from heeler_server.vision import Vision

ALLOWED_S = 1.5
ON_TARGET = 0.3
"""The overlap with the truth from which a box counts as on the person."""


@dataclass(frozen=True)
class Advance:
    """What the base was told during one clip."""

    followed: bool
    """It advanced while the box was on the person, without which the clip would prove nothing."""
    late_s: float
    """The longest that the person had been gone from under the box at an order to advance."""

    @classmethod
    def of(cls, steps: Iterable[tuple[float, Box | None, Box | None, bool]]) -> "Advance":
        """From each frame's time, true box and estimated box, and whether the order was to advance."""
        followed, late_s, held_at_s = False, 0.0, 0.0
        for at_s, truth, box, advancing in steps:
            if truth and box and truth.overlap(box) > ON_TARGET:
                followed, held_at_s = followed or advancing, at_s
            elif advancing:
                late_s = max(late_s, at_s - held_at_s)
        return cls(followed, late_s)


class _OpenFloor:
    """Nothing to bump into, and nothing for the sonar to hear."""

    def move(self, velocity: Velocity, dt_s: float) -> bool:
        return True

    def echo_m(self, mount: Pose) -> float:
        return 5.0


def play(shots: Iterator[Shot], config: Config, link: LinkProfile, vision: Vision, seed: int = 0) -> Advance:
    """Run the robot's loop and a simulated Pioneer on the clip, from its first true box."""
    first = next(shots)
    # The picture never moves with the wheels, and a stop for that would hide a wrong advance.
    config = config.model_copy(update={"camera": config.camera.model_copy(update={"check_motion": False})})
    pilot = Pilot(virtual_base(SimulatedPioneer(_OpenFloor()), config.safety), config.camera, config.follow)
    run = Offline(config, link, vision, seed=seed, box=first.target, pilot=pilot)
    steps = ((shot.target, run.step(shot.frame)) for shot in chain([first], shots))
    return Advance.of(
        (step.now_s, truth, step.estimate.box, step.order.velocity.speed_m_s > 0) for truth, step in steps
    )


def report(
    seeds: Iterable[int], config: Config, link: LinkProfile, vision: Vision, walkers: Sequence[Photographed]
) -> Iterator[str]:
    """A line for each clip that fails, and then one for each kind of decoy."""
    results: dict[str, list[Advance]] = {decoy: [] for decoy in DECOYS}
    for seed in seeds:
        clip = DecoyClip(seed, config.camera, walkers)
        results[clip.decoy].append(result := play(clip.shots(), config, link, vision, seed))
        if result.late_s > ALLOWED_S or not result.followed:
            fault = f"advanced {result.late_s:.1f} s late" if result.followed else "never followed the person"
            yield f"Seed {seed}, {clip.decoy}, {'body' if clip.on_body else 'face'} box: {fault}."
    for decoy, each in results.items():
        passed = sum(result.followed and result.late_s <= ALLOWED_S for result in each)
        latest_s = max((result.late_s for result in each), default=0)
        yield f"{decoy}: {passed} of {len(each)} followed and then stood. Latest advance: {latest_s:.2f} s."
