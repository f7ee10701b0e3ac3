import json

import pytest
from click.testing import CliRunner

from heeler.types.estimate import Estimate, State
from heeler_cli.main import heeler
from heeler_lab.emulation import PROFILES
from heeler_lab.sim.building import Building
from heeler_lab.sim.scenes import Scenario
from heeler_lab.sim.walks.followers import FollowerStep, Rig
from heeler_lab.sim.walks.outcome import WalkScorer
from heeler_lab.sim.walks.trials import thesis_config
from heeler_lab.sim.walks.walk import slow_walk, swing, walk
from heeler_lab.sim.world import World
from heeler_robot.bases.base import DriveCommand, Velocity
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.config import Config
from heeler_robot.following.controller import FollowSettings
from heeler_robot.safety.rules import SafetySettings
from heeler_server.vision import load_vision
from support.following import person


def test_follows_on_a_flaky_link_past_a_turned_back_and_two_strangers(shared):
    outcome = slow_walk(Config(), PROFILES["flaky"], load_vision(), seed=0, pace_m_s=0.3, seconds=40)
    assert len(outcome.paths) == 4
    assert outcome.passed
    assert outcome.kept


def test_a_robot_that_cannot_keep_up_fails_the_walk():
    slow = Config(follow=FollowSettings(max_speed_m_s=0.05))
    outcome = slow_walk(slow, PROFILES["cut"], load_vision("haar"), seed=0, pace_m_s=0.3, seconds=15)
    assert outcome.at_heel < 0.6
    assert not outcome.passed


def test_odometry_keeps_the_target_through_a_fast_pan():
    haar, blind = load_vision("haar"), thesis_config(Config())
    told = blind.model_copy(update={"follow": FollowSettings(controller="thesis")})
    assert swing(Config(), haar, seed=0, seconds=4) > 0.8
    assert swing(told, haar, seed=0, seconds=4) > swing(blind, haar, seed=0, seconds=4) + 0.1


def test_the_command_saves_results_plots_and_video(tmp_path):
    words = ["--only", "flaky", "--count", "1", "--seconds", "10", "--seed", "3", "--video"]
    result = CliRunner().invoke(
        heeler, ["sim", "walks", "--out", str(tmp_path), *words], catch_exceptions=False
    )
    (saved,) = json.loads((tmp_path / "walks.json").read_text())["walks"]["flaky"]
    assert f"flaky, seed 3: at heel {saved['at_heel']:.1%}" in result.output
    assert "image/svg" in (tmp_path / "walks.html").read_text()
    assert (tmp_path / "flaky-3.mp4").stat().st_size > 10_000


@pytest.mark.parametrize(("x_m", "failures"), [(4.5, []), (5.5, ["unseen", "left behind"])])
def test_a_person_behind_a_wall_is_neither_seen_nor_at_heel(x_m, failures):
    rig = Rig(World(Building(), [person((0, x_m + 0.6j))]), Config())
    scorer = WalkScorer(rig, on_face=False)
    for _ in range(60):
        scorer.add(
            FollowerStep(Estimate(State.TRACKING, rig.camera.body_box(), 1), DriveCommand(Velocity.ZERO, 0))
        )
    assert scorer.outcome().failures == failures
    assert scorer.outcome().at_heel == (not failures)


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(scene="door", seconds=30),
        Scenario(scene="corners", pace_m_s=1.0, watchdog_s=0.5, seconds=20),
        Scenario(scene="look-alike", pace_m_s=1.4, base="laser", watchdog_s=0.25, seconds=20),
    ],
    ids=["default", "sonar at pace", "laser"],
)
def test_the_planner_follows_geometric_sightings(scenario):
    config = Config(safety=SafetySettings(max_speed_m_s=0.4 if scenario.pace_m_s < 1 else 2))
    outcome = walk(scenario, config, follower="geometric")
    assert outcome.failures == []
    assert outcome.driven_m > 0.6 * scenario.pace_m_s * (scenario.seconds - 6)


def test_the_scenes_command_reports_why_a_walk_failed(tmp_path):
    words = [
        "--row",
        "default",
        "--scene",
        "crowd",
        "--count",
        "1",
        "--seconds",
        "10",
        "--follower",
        "geometric",
    ]
    words += ["--pace", "1.2", "--crowd", "1", "--route", "3, 5; 13,5"]
    result = CliRunner().invoke(
        heeler, ["sim", "scenes", "--out", str(tmp_path), *words], catch_exceptions=False
    )
    (saved,) = json.loads((tmp_path / "scenes.json").read_text())["walks"]["default"]
    assert "left behind" in saved["failures"]
    assert len(saved["paths"]) == 3
    assert "0/1" in result.output
    assert "image/svg" in (tmp_path / "scenes.html").read_text()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--pace", "9"], "--pace"),
        (["--route", "3,4"], "two or more points"),
        (["--scene", "door", "--route", "3,2 50,2"], "(50, 2)"),
    ],
)
def test_a_scene_that_cannot_be_staged_is_refused_in_words(tmp_path, words, said):
    result = CliRunner().invoke(
        heeler, ["sim", "scenes", "--follower", "geometric", "--out", str(tmp_path), *words]
    )
    assert result.exit_code != 0
    assert said in result.output + str(result.exception)


@pytest.mark.parametrize(
    ("facing", "link", "pitch_deg"),
    [("turning", "wifi", 35), ("turning", "wifi", 12), ("forwards", "loss=1", 35)],
)
def test_follows_somebody_who_walks_away_from_a_lock_on_their_face_or_with_no_server_on_their_body(
    shared, facing, link, pitch_deg
):
    route = (3, 5), (8, 5), (10, 6.5)
    scenario = Scenario(scene="turn-back", route=route, facing=facing, pace_m_s=1, watchdog_s=0.5, seconds=13)
    config = Config(camera=CameraSettings(pitch_deg=pitch_deg), safety=SafetySettings(max_speed_m_s=1.5))
    outcome = walk(scenario, config, link)
    assert outcome.failures == []
    assert outcome.driven_m > 6
