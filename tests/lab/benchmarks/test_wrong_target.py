"""The robot's loop, the server's session and a simulated Pioneer, when something takes the person's place."""

import pytest

from heeler import Box
from heeler_lab.benchmarks.decoys import DECOYS, DecoyClip, Shot
from heeler_lab.benchmarks.wrong_target import ALLOWED_S, Advance, play
from heeler_lab.emulation import PROFILES
from heeler_robot.cameras.files import read_frames
from heeler_robot.config import Config
from heeler_server.vision import load_vision

FACE, ELSEWHERE = Box(302, 216, 36, 48), Box(0, 0, 36, 48)


@pytest.fixture(scope="module")
def vision(shared):
    return load_vision("yunet")


def test_an_advance_is_late_by_how_long_the_box_has_been_off_the_person():
    steps = [
        (0, FACE, FACE, True),
        (1, FACE, FACE, False),
        (3, FACE, ELSEWHERE, True),
        (9, None, FACE, False),
    ]
    assert Advance.of(steps) == Advance(followed=True, late_s=2)
    assert Advance.of([(0, FACE, FACE, False), (4, None, FACE, True)]) == Advance(followed=False, late_s=4)


@pytest.mark.parametrize("seed", range(len(DECOYS)), ids=DECOYS)
def test_the_base_follows_the_person_and_never_a_staged_decoy(vision, seed):
    result = play(DecoyClip(seed, Config().camera).shots(), Config(), PROFILES["wifi"], vision)
    assert result.followed and result.late_s <= ALLOWED_S


@pytest.mark.parametrize(("name", "gone_s"), [("board", 8), ("board-photo", 4.5), ("steps-in-front", 4.5)])
def test_the_base_stands_once_a_real_person_is_covered(shared, vision, name, gone_s):
    frames = read_frames(shared / "faults" / f"{name}.mp4")
    shots = (Shot(frame, FACE if frame.captured_at_s < gone_s else None) for frame in frames)
    result = play(shots, Config(), PROFILES["wifi"], vision)
    assert result.followed and result.late_s <= ALLOWED_S


@pytest.mark.parametrize(
    "seed", [7023, 7026], ids=["face-behind-a-passer-by", "same-clothes-from-the-far-side"]
)
def test_with_no_link_the_robots_own_check_is_not_misled(vision, seed):
    result = play(DecoyClip(seed, Config().camera).shots(), Config(), PROFILES["cut"], vision, seed)
    assert result.followed and result.late_s <= ALLOWED_S
