import json

from click.testing import CliRunner

from heeler_cli.main import heeler
from heeler_lab.emulation import PROFILES
from heeler_lab.sim.walks.trials import thesis_config
from heeler_lab.sim.walks.walk import slow_walk, swing
from heeler_robot.config import Config
from heeler_robot.following.controller import FollowSettings
from heeler_server.vision import load_vision


def test_follows_on_a_flaky_link_past_a_turned_back_and_two_strangers():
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
