"""The real pilot at walking pace, on geometric sightings, with somebody in the way."""

import numpy as np

from heeler_lab.sim.building import Building
from heeler_lab.sim.walks.followers import FPS, GeometricFollower, Rig
from heeler_lab.sim.walks.outcome import WalkScorer
from heeler_lab.sim.walks.trials import changed
from heeler_lab.sim.world import World
from heeler_robot.config import Config
from support.following import person


def past_somebody_who_stops(seed, aside_m):
    leader = person((0, 2.5 + 5j), (1, 2.5 + 5j), (11, 12.5 + 5j))
    stop = complex(6.3, 5 + aside_m)
    stranger = person((0, stop + 2j), (3.6, stop + 2j), (5.6, stop))
    world = World(Building(seed, open_plan=True), [leader, stranger], start_range_m=1.5)
    rig = Rig(world, changed(Config(), safety={"max_speed_m_s": 1.5}), watchdog_s=0.5)
    follower, scorer = GeometricFollower(rig), WalkScorer(rig, on_face=False)
    for index in range(20 * FPS):
        rig.base.advance(index / FPS)
        scorer.add(follower.step(index))
    return scorer.outcome()


def test_the_base_goes_round_somebody_who_stops_between_it_and_the_person():
    walks = [past_somebody_who_stops(*case) for case in enumerate(np.linspace(-0.25, 0.25, 10).tolist())]
    assert not any(walk.collisions for walk in walks)
    assert sum(walk.kept and walk.unseen_s < 5 for walk in walks) >= 9
