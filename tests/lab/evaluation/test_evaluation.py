import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.estimate import LOST
from heeler.types.frame import Frame
from heeler.types.lock import LockState
from heeler_cli.main import heeler
from heeler_lab.emulation import parse_link
from heeler_lab.evaluation import peers
from heeler_lab.evaluation.copies import COPIES, excerpt
from heeler_lab.evaluation.datasets import Sequence, load_dataset
from heeler_lab.evaluation.evaluate import Plan, evaluate
from heeler_lab.evaluation.measures import measure, score
from heeler_lab.evaluation.remembered import RememberedRuntime
from heeler_lab.evaluation.summary import as_text
from heeler_robot.cameras.files import read_frames
from heeler_robot.config import Config
from heeler_robot.files.recorder import Recorder
from heeler_robot.pipeline import StepRecord
from heeler_server.vision import weights
from support.footage import moving_patch, shade, write_sequence


def schedule(link, count=300, seed=0):
    return peers.answer_schedule((Frame(n, n / 30, shade(n)) for n in range(count)), parse_link(link), seed)


def test_peers_get_feedback_at_the_published_rates():
    assert schedule("lan") == {n + 2: n for n in range(298)}
    assert schedule("wifi") == {n + 9: n for n in range(0, 291, 5)}
    assert schedule("flaky") == {n + 9: n for n in (0, 5, 10, 15, 20, 150, 155, 160, 165, 170)}
    assert schedule("cut") == {}


def test_peers_feel_loss_jitter_and_bandwidth():
    for link in ("wifi,loss=0.3", "wifi,jitter=0.5", "wifi,kbit=10"):
        described = list(schedule(link).values())
        assert described == sorted(set(described)) and 3 < len(described) < len(schedule("wifi"))


def test_catching_up_beats_holding_the_late_box():
    images, truth = moving_patch(40)
    frames = [Frame(n, n / 30, image) for n, image in enumerate(images)]
    faces = peers.Detections([[Box(0, 100, 20, 20), box] for box in truth], 0.0)
    held = peers.hold_last_box(faces, truth[0], schedule("wifi", 40)).track
    assert held[13:15] == [truth[0], truth[5]]
    caught = peers.caught_up("csrt", frames, faces, truth[0], schedule("wifi", 40)).track
    assert score(caught, truth) > 0.9 > 0.7 > score(held, truth)
    assert peers.detector_on_robot(faces, truth[0]).track == truth


@pytest.mark.parametrize("copy", COPIES)
def test_truth_follows_the_footage_into_each_copy(tmp_path, copy):
    def frames(_):
        for n in range(30):
            image = np.zeros((96, 200, 3), np.uint8)
            if not 10 <= n < 20:
                image[20:36, 4 * n : 4 * n + 12] = (255, 200, 100)
            yield Frame(n, n / 30, image)

    truth = [None if 10 <= n < 20 else Box(4 * n, 20, 12, 16) for n in range(30)]
    mouths = {n: box.centre for n, box in enumerate(truth) if box}
    sequence = COPIES[copy](Sequence("a", tmp_path, truth[0], truth, mouths, (range(10, 20),), reader=frames))
    found, times_s = [], []
    for frame in sequence.frames():
        ys, xs = np.nonzero(frame.image[..., 1] > 100)
        found.append(Box(xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1) if len(xs) else None)
        times_s.append(frame.captured_at_s)
    measures = measure(sequence, found, times_s)
    assert measures.score > 0.95 and (measures.right, measures.absent) == (1, 0)
    assert sequence.first_box == sequence.truth[0]
    same = all(
        np.array_equal(a.image, b.image) for a, b in zip(sequence.frames(), frames(None), strict=False)
    )
    assert same == (copy == "original")


def test_eval_writes_json_and_a_page_that_stands_alone(tmp_path):
    write_sequence(tmp_path / "data/<b>one", 12)
    options = ["--out", tmp_path / "out", "--cache", tmp_path / "cache", "--detector", "haar", "--seeds", "1"]
    result = CliRunner().invoke(
        heeler, ["eval", *map(str, [tmp_path / "data", *options])], catch_exceptions=False
    )
    assert "Success AUC" in result.stdout and "Haar on the robot" in result.stdout
    summary = json.loads((tmp_path / "out/results.json").read_text())["summary"]
    scores = {row["system"]: row["score"] for row in summary if row["link"] == "cut"}
    assert min(scores["heeler"], scores["csrt"]) > 0.8 > scores["hold"]
    page = (tmp_path / "out/report.html").read_text()
    assert page.count("<img") == 2 and "&lt;b&gt;one" in page and "<b>" not in page
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)', page))


def test_peers_run_once_for_the_same_footage_and_afresh_for_other(tmp_path, monkeypatch):
    calls, real = [], peers.caught_up
    monkeypatch.setattr(peers, "caught_up", lambda *arguments: calls.append(1) or real(*arguments))
    write_sequence(tmp_path / "a", 6)
    choices = {"sweeps": False, "detector": "haar", "cache": tmp_path / "cache"}
    plan = Plan(tmp_path / "a", tmp_path / "out", ("kcf",), ("lan",), **choices)
    assert evaluate(plan) == evaluate(plan) and len(calls) == 1
    evaluate(Plan(tmp_path / "a", tmp_path / "out", ("kcf",), ("lan",), copies=("mirrored",), **choices))
    assert len(calls) == 2


def test_unknown_sequence_is_named_beside_those_that_exist(tmp_path):
    write_sequence(tmp_path / "Boy", 2)
    with pytest.raises(HeelerError, match=r"no sequence 'girl'.*Boy"):
        evaluate(Plan(tmp_path, tmp_path / "out", sequences=("Girl",)))


def test_a_bad_sequence_is_named_and_the_rest_are_scored(tmp_path):
    for name in ("good", "garbled", "outside", "skipped"):
        write_sequence(tmp_path / "set" / name, 3)
    (tmp_path / "set/garbled/video.mp4").write_text("not a video")
    (tmp_path / "set/outside/groundtruth_rect.txt").write_text("900,900,9,9\n")
    choices = {"skipped": ("Skipped",), "seeds": 1, "sweeps": False, "detector": "haar"}
    results = evaluate(Plan(tmp_path / "set", tmp_path / "out", ("heeler",), ("cut",), **choices))
    assert results.each("sequence") == ["good"] and results.means()["wrong"] == 0
    assert re.findall(r"Not in these figures: (\w+)", as_text(results)) == ["garbled", "outside"]
    assert "not a video" in json.loads((tmp_path / "out/results.json").read_text())["left_out"]["garbled"]


@pytest.mark.parametrize("kind", ["nano", "vit", "reid"])
def test_the_learned_peers_follow_a_person(shared, kind):
    sequence = excerpt(load_dataset(shared / "data/people/Woman")[0], list(range(0, 40, 2)))
    track = peers.alone(kind, sequence.frames(), sequence.first_box).track
    assert track[-1].overlap(sequence.truth[-1]) > 0.4 > sequence.first_box.overlap(sequence.truth[-1])


def test_the_reid_peer_admits_a_loss_and_finds_the_person_among_others_elsewhere(shared):
    sequence = load_dataset(shared / "data/people/TUD-Stadtmitte")[0]
    image, box = next(sequence.frames()).image, sequence.first_box
    step = peers.start("reid", box)
    views = [image, np.zeros_like(image), np.roll(image, 200, axis=1)]
    _, gone, back = (step(Frame(n, n, view)) for n, view in enumerate(views))
    assert gone is None and back.overlap(box._replace(x=box.x + 200)) > 0.7


def test_a_network_runs_once_for_an_input_and_again_for_another_input_or_model(tmp_path):
    calls = []

    def runtime(model):
        return SimpleNamespace(run=lambda x: calls.append(model) or [x + len(model), x.T])

    def run(model, x):
        return RememberedRuntime(tmp_path, runtime)(model).run(x)

    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    first, again = run(b"a", x), run(b"a", x)
    assert len(calls) == 1 and all(map(np.array_equal, first, again))
    assert run(b"bb", x)[0][0, 0] == 2 and run(b"a", x.reshape(3, 2))[1].shape == (2, 3) and len(calls) == 3


def test_recording_is_scored_against_the_detector(shared, tmp_path):
    (sequence,) = load_dataset(shared / "data/faces/FaceOcc2")
    for name in ("training", "tests/a"):
        with Recorder(tmp_path / name, Config()) as recorder:
            for frame, _ in zip(sequence.frames(), range(40), strict=False):
                recorder.write(
                    StepRecord(frame, frame.captured_at_s, [], None, LOST, LockState.NONE, "", [], None)
                )
    plan = Plan(tmp_path / "tests", tmp_path / "out", ("heeler",), seeds=1, learn_from=tmp_path / "training")
    results = evaluate(plan)
    assert results.each("link") == ["cut"] and "Gain from learning" in as_text(results)
    assert results.means(system="recorded")["score"] == 0
    assert min(results.means(system=system)["score"] for system in ("heeler", "trained")) > 0.8


def test_track_gives_the_same_output_for_the_same_seed(tmp_path):
    write_sequence(tmp_path / "a")

    def run(seed):
        outputs = ["--out", tmp_path / "track.csv", "--video", tmp_path / "track.mp4", "--seed", seed]
        arguments = [
            "track",
            tmp_path / "a/video.mp4",
            "--box",
            "60,40,32,32",
            "--detector",
            "haar",
            *outputs,
        ]
        result = CliRunner().invoke(heeler, list(map(str, arguments)), catch_exceptions=False)
        assert re.match(r"30 frames: .* ms a frame", result.stdout)
        return (tmp_path / "track.csv").read_text(), (tmp_path / "track.mp4").read_bytes()

    assert run(1) == run(1) != run(2)
    assert [frame.size for frame in read_frames(tmp_path / "track.mp4")] == [(160, 120)] * 30


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.mp4"], "does not exist"),
        (["a/video.mp4", "--box", "500,500,10,10"], "box"),
        (["a/video.mp4", "--video", "a/video.mp4"], "overwrite"),
        (["a/video.mp4", "--video", "track.txt"], "must end in"),
        (["a/video.mp4", "--link", "slow"], "A link is"),
    ],
)
def test_track_that_cannot_start_says_why_and_keeps_the_last_result(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write_sequence(tmp_path / "a", 2)
    (tmp_path / "track.csv").write_text("last result")
    with pytest.raises(HeelerError, match=cause):
        CliRunner().invoke(
            heeler, ["track", *arguments, "--detector", "haar", "--out", "track.csv"], catch_exceptions=False
        )
    assert (tmp_path / "track.csv").read_text() == "last result"


def test_bench_needs_no_data_set_and_reports_every_target():
    arguments = ["bench", "--frames", "3", "--memory-frames", "20", "--detector", "haar"]
    printed = CliRunner().invoke(heeler, arguments, catch_exceptions=False).stdout
    assert len(re.findall(r"\d.* (?:yes|no)$", printed, re.MULTILINE)) == (
        4 if weights.missing(weights.MANIFEST) else 6
    )
    assert 50 < float(re.search(r"peak in 20 frames +([\d.]+) MB", printed)[1]) < 1000
