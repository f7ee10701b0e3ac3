from typing import get_args

import cv2
import numpy as np
import pytest
import skimage.data
from click.testing import CliRunner

from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.settings import Rule
from heeler_cli.commands.bench.cues import cues
from heeler_cli.commands.tune import RULES
from heeler_cli.main import heeler
from heeler_robot.config import load_config
from support.squares import square_clip, write_dataset

OWN_SETTINGS = """
preset = "thesis-rgb"
[camera]
pitch_deg = 12.5
[[tracker.cues]]
kind = "rgb"
sigma = 5
[[tracker.cues]]
kind = "hue"
sigma = 5
"""


def run(*arguments, command=heeler):
    return CliRunner().invoke(command, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A public-domain portrait, which the Haar cascade finds, sliding sideways."""
    face = cv2.resize(skimage.data.astronaut()[50:190, 155:295, ::-1], (70, 70), interpolation=cv2.INTER_AREA)
    clips = [square_clip(20, speed, f"face{speed}", face, (150, 110)) for speed in (2, 3)]
    return write_dataset(tmp_path_factory.mktemp("data") / "faces", *clips).parent


def test_tune_writes_a_config_that_loads_and_keeps_the_other_settings(data, tmp_path):
    (own := tmp_path / "own.toml").write_text(OWN_SETTINGS)
    out = tmp_path / "tuned.toml"
    result = run(
        "tune", data / "faces", "--config", own, "--rule", "weighted-mean", "--size", 0.02, "--out", out
    )
    tuned = load_config(out)
    assert (tuned.camera.pitch_deg, tuned.tracker.policy, tuned.tracker.rule) == (
        12.5,
        "reset",
        "weighted-mean",
    )
    assert min(cue.sigma for cue in tuned.tracker.cues) < 1
    assert "Gain on unseen footage: +" in result.stdout
    assert "Fold 2, weights" in result.stderr


def test_tune_takes_the_default_cues(tmp_path):
    run(
        "tune",
        write_dataset(tmp_path / "one", square_clip(8)),
        "--size",
        0.01,
        "--out",
        tmp_path / "out.toml",
    )
    kinds = [[cue.kind for cue in load_config(path).tracker.cues] for path in (tmp_path / "out.toml", None)]
    assert kinds[0] == kinds[1]


@pytest.mark.parametrize(
    ("preset", "message"), [("memory", "nothing to tune"), ("dictionary", "dictionary train")]
)
def test_tune_says_why_it_cannot_tune(data, tmp_path, preset, message):
    with pytest.raises(HeelerError, match=message):
        run("tune", data / "faces", "--preset", preset, "--out", tmp_path / "out.toml")
    assert not (tmp_path / "out.toml").exists()


def test_tune_offers_every_rule():
    assert get_args(Rule) == RULES


def test_a_tuned_dictionary_tracker_names_its_dictionary(tmp_path):
    rng = np.random.default_rng(0)
    made_up = Dictionary("hue", rng.random((4, 100), np.float32), 1.0, rng.random((1, 1, 4), np.float32), 0.0)
    (file := tmp_path / "heads.npz").write_bytes(made_up.to_bytes())
    dataset, out = write_dataset(tmp_path / "one", square_clip(6)), tmp_path / "elsewhere" / "out.toml"
    run("tune", dataset, "--preset", "dictionary", "--dictionary", file, "--size", 0.01, "--out", out)
    tuned = load_config(out)
    assert ([cue.kind for cue in tuned.tracker.cues], tuned.dictionary) == (["dictionary"], file.resolve())


def test_tune_never_overwrites_its_config(data, tmp_path):
    (own := tmp_path / "own.toml").write_text(OWN_SETTINGS)
    with pytest.raises(HeelerError, match="overwrite"):
        run("tune", data / "faces", "--config", own, "--out", own)
    assert own.read_text() == OWN_SETTINGS


def test_reproduce_sets_each_table_and_figure_beside_the_thesis(data, tmp_path):
    parts = [f"--only={part}" for part in ("systems", "cues", "rules", "learning-real")]
    result = run("reproduce", data, *parts, "--size", 0.01, "--out", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    for table in ("2.1", "2.2", "3.1", "4.1"):
        assert f"<figcaption>Table {table}" in page
    for figure in ("2.3", "2.4", "2.5", "3.2", "3.3", "4.4", "4.5"):
        assert f"<figcaption>Figure {figure}" in page
    assert "(13/13, P=0.00024)" in page
    assert result.stdout.count("  HOLDS  ") + result.stdout.count("  DOES NOT HOLD  ") == 8 + 1 + 9 + 5
    assert "DOES NOT HOLD  Table 2.1" in result.stdout, "two sequences can never be significant"


def test_reproduce_labels_simulated_routes_and_keeps_them_when_a_later_part_fails(tmp_path):
    out = tmp_path / "report.html"
    with pytest.raises(HeelerError, match="faces"):
        run(
            "reproduce", tmp_path, "--only=learning-sim", "--only=learning-real", "--size", 0.01, "--out", out
        )
    page = out.read_text()
    assert "18 test routes" in page
    assert "<figcaption>Figure 4.6, simulated routes" in page


def test_bench_cues_compares_like_with_like(data):
    name, *_, difference = run(data / "faces", command=cues).stdout.splitlines()[-1].split()
    assert name == "all"
    assert float(difference) < 1e-4
