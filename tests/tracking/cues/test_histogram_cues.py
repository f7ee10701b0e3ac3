import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heeler.cues.histogram import HistogramCue
from heeler.cues.noise import NoiseCue
from heeler.presets import FIVE_CUES, PILOT_CUES
from heeler.settings import CueSettings
from heeler.types.box import Box

RED, GREEN, BLUE = (0, 0, 255), (0, 255, 0), (255, 0, 0)
IMAGE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8), (0, 0), 0.6)
LOPSIDED = [CueSettings(kind=cue.kind, bins=(3, 2, 5)) for cue in FIVE_CUES]
boxes = st.tuples(st.floats(-30, 70), st.floats(-30, 50), st.floats(0, 70), st.floats(0, 60))


def twin(settings, image, box):
    """The histogram in plain NumPy, from the whole image."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV)
    slopes = cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    values, tops = {
        "rgb": (image[..., ::-1], [256, 256, 256]),
        "hsv": (hsv, [180, 256, 256]),
        "gradient": (np.floor(cv2.phase(*slopes, angleInDegrees=True)), [360]),
        "intensity": (grey, [256]),
        "hue": (hsv[..., 0], [180]),
    }[settings.kind]
    columns, rows, *bins = (1, 1, *settings.bins) if len(tops) == 3 else settings.bins
    x, y, w, h = box
    xs = (x + w * np.arange(columns + 1) / columns + 0.5).clip(0).astype(int)
    ys = (y + h * np.arange(rows + 1) / rows + 0.5).clip(0).astype(int)
    cells = [values[ys[r] : ys[r + 1], xs[c] : xs[c + 1]] for r in range(rows) for c in range(columns)]
    ranges = [(0, top) for top in tops]
    counts = np.ravel([np.histogramdd(cell.reshape(-1, len(tops)), bins, ranges)[0] for cell in cells])
    return counts / max(counts.sum(), 1)


def cue_for(kind, bins, image):
    cue = HistogramCue(CueSettings(kind=kind, bins=bins))
    model = cue.describe(image, Box(0, 0, image.shape[1], image.shape[0]))
    cue.adopt(model)
    return cue, model


def row_of(*pixels):
    return np.array([pixels], np.uint8)


@pytest.mark.parametrize("settings", [*PILOT_CUES, *LOPSIDED], ids=lambda cue: cue.model_name)
def test_compiled_cue_matches_its_numpy_twin(settings):
    particles = np.random.default_rng(1).uniform([-25, -25, 0, 0], [60, 45, 50, 40], (25, 4))
    target = Box(12.3, 7.6, 21.2, 18.9)
    cue = HistogramCue(settings)
    model = cue.describe(IMAGE, target)
    cue.adopt(model)
    expected = twin(settings, IMAGE, target)
    assert model == pytest.approx(expected)
    distances = [1 - np.sqrt(twin(settings, IMAGE, box) * expected).sum() for box in particles]
    assert cue.distances(IMAGE, particles) == pytest.approx(distances, abs=1e-5)


@given(st.sampled_from(FIVE_CUES), st.lists(boxes, min_size=1, max_size=5))
def test_a_box_scores_the_same_alone_and_among_others(settings, particles):
    cue, _ = cue_for(settings.kind, settings.bins, IMAGE)
    alone = [cue.distances(IMAGE, np.array([box]))[0] for box in particles]
    assert cue.distances(IMAGE, np.array(particles)) == pytest.approx(alone)


def test_equation_2_8_on_four_pixels():
    cue, _ = cue_for("rgb", (8, 8, 8), row_of(RED, RED, BLUE, BLUE))
    distance = cue.distances(row_of(RED, BLUE, BLUE, GREEN), np.array([[0, 0, 4, 1]]))
    assert distance == pytest.approx([1 - math.sqrt(1 / 2 * 1 / 4) - math.sqrt(1 / 2 * 1 / 2)])


def test_equation_3_3_compares_cell_with_cell():
    dark, light = (0, 0, 0), (255, 255, 255)
    cue, model = cue_for("intensity", (2, 1, 2), row_of(dark, dark, light, light))
    assert model.tolist() == [0.5, 0, 0, 0.5]
    whole = np.array([[0, 0, 4, 1]])
    assert cue.distances(row_of(dark, light, light, light), whole) == pytest.approx([0.5 - math.sqrt(1 / 8)])
    assert cue.distances(row_of(light, light, dark, dark), whole) == pytest.approx([1])


@pytest.mark.parametrize(
    ("kind", "bins", "expected"),
    [("rgb", (8, 8, 8), 7), ("hsv", (8, 8, 4), 5 * 32 + 7 * 4 + 3), ("hue", (1, 1, 8), 5)],
)
def test_pure_blue_falls_in_the_bin_of_240_degrees(kind, bins, expected):
    assert np.flatnonzero(cue_for(kind, bins, row_of(BLUE))[1]).tolist() == [expected]


@pytest.mark.parametrize("octant", range(8))
def test_a_ramp_falls_in_the_bin_of_its_direction(octant):
    angle = math.radians(45 * octant + 22.5)
    y, x = np.mgrid[-4:5, -4:5]
    ramp = np.dstack([128 + 15 * (x * math.cos(angle) + y * math.sin(angle))] * 3).astype(np.uint8)
    model = HistogramCue(CueSettings(kind="gradient", bins=(1, 1, 8))).describe(ramp, Box(1, 1, 7, 7))
    assert model[octant] == 1


@pytest.mark.parametrize("settings", FIVE_CUES, ids=lambda cue: cue.kind)
@pytest.mark.parametrize("box", [(-90, -90, 9, 9), (1e12, 5, 9, 9), (5, 5, 0, 0), (20, 20, -9, -9)])
def test_a_box_without_pixels_is_as_far_as_can_be(settings, box):
    cue, _ = cue_for(settings.kind, settings.bins, IMAGE)
    assert cue.distances(IMAGE, np.array([box])).tolist() == [1]


def test_noise_cue_gives_likelihoods_of_the_stated_mean_and_spread():
    settings = CueSettings(kind="noise", sigma=0.2, noise_mean=0.4, noise_spread=0.05)
    distances = NoiseCue(settings, np.random.default_rng(0)).distances(IMAGE, np.zeros((20_000, 4)))
    likelihoods = np.exp(-distances / (2 * 0.2**2))
    assert (likelihoods.mean(), likelihoods.std()) == pytest.approx((0.4, 0.05), abs=0.002)


def test_noise_cue_stays_in_the_range_of_a_histogram_cue():
    settings = CueSettings(kind="noise", noise_mean=0.5, noise_spread=3)
    distances = NoiseCue(settings, np.random.default_rng(0)).distances(IMAGE, np.zeros((200, 4)))
    assert (distances.min(), distances.max()) == (0, 1)
