import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heeler.cues.dictionary import DictionaryCue
from heeler.dictionary import Dictionary, descriptors
from heeler.dictionary.descriptors import Grid, describe_grid, pool
from heeler.dictionary.dictionary import DIMENSIONS, soft_assign
from heeler.errors import HeelerError
from heeler.presets import preset, with_dictionary_cue
from heeler.settings import TrackerSettings

RNG = np.random.default_rng(0)
IMAGE = RNG.integers(0, 256, (90, 120, 3), np.uint8)
SOME = Dictionary("both", RNG.random((32, 228), np.float32) / 8, 0.2, RNG.normal(size=(3, 3, 32)), -1.0)


def stored(**changes):
    file = io.BytesIO()
    np.savez(file, **dict(np.load(io.BytesIO(SOME.to_bytes()))) | changes)
    return file.getvalue()


def test_soft_assignment_is_codeword_uncertainty():
    points, atoms = RNG.random((5, 4)), RNG.random((7, 4))
    kernel = np.exp(-np.square(points[:, None] - atoms).sum(axis=2) / (2 * 0.3**2))
    assert soft_assign(points, atoms, 0.3) == pytest.approx(kernel / kernel.sum(axis=1, keepdims=True))


def test_descriptor_far_from_every_atom_votes_for_the_nearest():
    assert soft_assign(np.array([[90.0]]), np.array([[0.0], [1.0]]), 0.01)[0] == pytest.approx([0, 1])


def test_pooling_is_the_mean_over_each_cell():
    values = RNG.random((5, 7, 3), np.float32)
    pixels = values.repeat(4, axis=0).repeat(4, axis=1)
    pooled = pool(
        Grid(values, np.array([10, 20]), np.array([4, 4])), values, np.array([[13.0, 21, 18, 15]]), 3
    )
    assert pooled[0] == pytest.approx(pixels[1:16, 3:21].reshape(3, 5, 3, 6, 3).mean(axis=(1, 3)), abs=1e-5)


@pytest.mark.parametrize("descriptor", DIMENSIONS)
def test_descriptors_have_the_papers_lengths(descriptor):
    grid = describe_grid(IMAGE, np.array([[30.0, 20, 36, 48]]), descriptor)
    assert grid.descriptors.shape == (6, 6, {"sift": 128, "hue": 100, "both": 228}[descriptor])


def test_noise_on_a_bare_wall_is_not_magnified():
    box, wall = np.array([[30.0, 20, 24, 24]]), 128 + IMAGE // 128
    faint, strong = (np.linalg.norm(describe_grid(i, box, "sift").descriptors, axis=2) for i in (wall, IMAGE))
    assert faint.max() < 0.2 and strong.min() > 0.95


def test_descriptors_are_made_once_for_all_particles(monkeypatch):
    counts, sift = [], descriptors._sift
    monkeypatch.setattr(descriptors, "_sift", lambda r, xs, ys: counts.append(len(xs)) or sift(r, xs, ys))
    boxes = np.column_stack([RNG.uniform(30, 42, (500, 2)), np.full((500, 2), 24)])
    DictionaryCue(SOME).distances(IMAGE, boxes)
    assert counts == [81]


def test_likelihood_at_the_presets_sigma_is_the_svms():
    cue, boxes = DictionaryCue(SOME), np.array([[30.0, 20, 24, 24], [50, 30, 30, 30]])
    likelihoods = np.exp(-cue.distances(IMAGE, boxes) / (2 * preset("dictionary").cues[0].sigma ** 2))
    assert likelihoods == pytest.approx(1 / (1 + np.exp(-cue.log_odds(IMAGE, boxes))))


@given(st.lists(st.tuples(*[st.floats(-300, 300)] * 2, *[st.floats(0.01, 600)] * 2), min_size=1, max_size=6))
def test_any_boxes_get_finite_distances(boxes):
    distances = DictionaryCue(SOME).distances(IMAGE, np.array(boxes))
    assert np.isfinite(distances).all() and (distances >= 0).all()


def test_scattered_particles_cost_a_bounded_number_of_descriptors():
    grid = describe_grid(IMAGE, np.array([[0.0, 0, 4, 4], [3000, 2000, 4, 4]]), "hue")
    assert np.prod(grid.descriptors.shape[:2]) <= 1.1 * descriptors.MAX_POINTS


def test_stored_dictionary_scores_the_same():
    boxes = np.array([[30.0, 20, 24, 24]])
    again = Dictionary.from_bytes(SOME.to_bytes())
    assert DictionaryCue(again).log_odds(IMAGE, boxes) == pytest.approx(
        DictionaryCue(SOME).log_odds(IMAGE, boxes)
    )


def test_dictionary_runs_without_the_training_libraries():
    code = "import sys, heeler.cues.dictionary; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a Heeler dictionary"),
        (SOME.to_bytes()[:-200], "only part of one"),
        (stored(version=2), "format 2"),
        (stored(descriptor="surf"), "sift, hue or both"),
        (stored(atoms=np.zeros((32, 5))), "228 values"),
        (stored(weights=np.zeros((3, 3, 31))), "do not fit"),
        (stored(bias=np.nan), "out of range"),
        (stored(sigma=0.0), "out of range"),
        (stored(atoms=np.array([{}], object)), "not a usable"),
        (stored(atoms=np.zeros(300_000)), "more than 2 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(HeelerError, match=cause):
        Dictionary.from_bytes(data)


def test_dictionary_cue_is_added_once():
    joined = with_dictionary_cue(TrackerSettings())
    assert [cue.kind for cue in joined.cues[len(TrackerSettings().cues) :]] == ["dictionary"]
    assert with_dictionary_cue(joined) == joined
