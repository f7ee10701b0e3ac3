"""Each compiled kernel of the default tracker beside a plain NumPy twin."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from heeler import Box
from heeler.cues import colour, correlation
from heeler.features import clothing, sampling
from heeler.features import gradient_cells as cells
from heeler.features.spectrum import WINDOW_CELLS, Transform
from heeler.policies.guarded import scale
from support.stage import head_at, scene


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def as_complex(spectrum):
    return spectrum[..., 0, :] + 1j * spectrum[..., 1, :]


REGIONS = [(5.3, 7.1, 9.0, 13.0), (-20.0, -9.5, 90.0, 70.0), (70.0, 60.0, 20.0, 20.0)]
"""Inside a 50x40 image, over all its edges, and wholly outside it."""


def centres(start, length, count):
    return start + (np.arange(count) + 0.5) * length / count


@pytest.mark.parametrize("region", REGIONS)
def test_a_grey_patch_is_bilinear_and_repeats_the_edge(rng, region):
    image, (left, top, width, height) = rng.integers(0, 256, (40, 50, 3), np.uint8), region
    points = np.meshgrid(centres(top, height, 16) - 0.5, centres(left, width, 16) - 0.5, indexing="ij")
    twin = ndimage.map_coordinates(image @ [0.114, 0.587, 0.299], points, order=1, mode="nearest")
    assert sampling.grey_patch(image, *region, 16) == pytest.approx(twin, abs=0.51)


@pytest.mark.parametrize("region", REGIONS)
def test_a_cell_has_the_mean_colour_of_four_pixels(rng, region):
    image, (left, top, width, height) = rng.integers(0, 256, (40, 50, 3), np.uint8), region
    rows, columns = (
        np.clip(centres(start, length, 7)[:, None] + np.array([-1, 1]) * length / 56, 0, last).astype(int)
        for start, length, last in ((top, height, 39), (left, width, 49))
    )
    twin = image[rows][:, :, columns].mean(axis=(1, 3))
    assert sampling.cell_colours(image, *region, 7) == pytest.approx(twin)


def test_the_ladder_of_sizes_is_a_stack_of_patches(rng):
    image, box = rng.integers(0, 256, (40, 50, 3), np.uint8), Box(10.0, 12.0, 20.0, 16.0)
    twin = np.vstack([sampling.grey_patch(image, *box.grown(1.4 * 1.05**rung), 28) for rung in range(-5, 6)])
    assert scale._strip(image, *box.centre, box.w, box.h) == pytest.approx(twin.astype(int), abs=1)


def test_votes_are_gradients_shared_among_the_nearest_cells(rng):
    grey = rng.integers(0, 256, (16, 24), np.uint8)
    values = grey.astype(float)
    dx, dy = values[1:-1, 2:] - values[1:-1, :-2], values[2:, 1:-1] - values[:-2, 1:-1]
    strengths = (
        np.hypot(dx, dy)[..., None] * np.eye(18)[np.rint(np.arctan2(dy, dx) * 9 / np.pi).astype(int) % 18]
    )
    rows, columns = (
        np.maximum(1 - np.abs((np.arange(1, n - 1) + 2.5) / 4 - np.arange(n // 4 + 2)[:, None]), 0)
        for n in grey.shape
    )
    twin = np.einsum("jy,ix,yxd->jid", rows, columns, strengths)
    assert cells._vote(grey, cells._DIRECTION_OF) == pytest.approx(twin, abs=0.01)


def test_cells_are_divided_by_the_energy_nearby_and_clipped(rng):
    votes = rng.gamma(0.3, 90, (6, 7, 18)).astype(np.float32)
    nearby = ndimage.convolve((votes**2).sum(axis=2), np.outer([1, 2, 1], [1, 2, 1]) / 4)
    twin = np.minimum(votes / np.sqrt(nearby + cells._NOISE_FLOOR)[..., None], 0.25)[1:-1, 1:-1]
    assert cells._normalise(votes) == pytest.approx(twin, rel=1e-4)


def test_colour_channels_count_from_the_patch_mean(rng):
    colours, features = rng.integers(0, 256, (5, 6, 3), np.uint8), np.zeros((5, 6, 16), np.float32)
    blue, green, red = np.moveaxis(colours.astype(float), 2, 0)
    total = blue + green + red + 60
    twin = np.dstack(
        [0.15 * np.sqrt(total / 48), (red - green) / total, (red + green - 2 * blue) / 2 / total]
    )
    cells._add_colours(features, colours.astype(np.float32))
    assert features[..., 13:] == pytest.approx(twin - twin.mean(axis=(0, 1)), abs=1e-5)


def test_mirrored_cells_are_those_of_the_mirror_image():
    image, head = scene(ann=head_at(160)), head_at(160)
    first = cells.mirrored(cells.cells(image, head, 12))
    second = cells.cells(image[:, ::-1].copy(), head._replace(x=image.shape[1] - head.x - head.w), 12)
    assert np.corrcoef(first.ravel(), second.ravel())[0, 1] > 0.98


def test_match_finds_the_best_cosine(rng):
    features, pattern = (rng.standard_normal((n, n, 16), np.float32) for n in (14, 10))
    windows = sliding_window_view(features, pattern.shape).reshape(5, 5, -1)
    twin = windows @ pattern.ravel() / np.linalg.norm(windows, axis=2) / np.linalg.norm(pattern)
    row, column = np.unravel_index(twin.argmax(), twin.shape)
    assert cells.match(features, pattern) == (pytest.approx(twin.max(), rel=1e-3), column, row)


def test_the_matrix_transform_is_the_fourier_transform(rng):
    values, transform = (
        rng.standard_normal((WINDOW_CELLS, WINDOW_CELLS, 16), np.float32),
        Transform(WINDOW_CELLS),
    )
    spectrum = transform.forward(values)
    twin = np.fft.rfft2(values, axes=(0, 1)).transpose(1, 2, 0)
    assert np.abs(as_complex(spectrum)) == pytest.approx(np.abs(twin), abs=1e-3)
    assert transform.inverse(spectrum) == pytest.approx(values, abs=1e-4)


def test_the_fit_solves_its_least_squares_problem(rng):
    sample, prior = rng.standard_normal((2, 17, 16, 2, WINDOW_CELLS), np.float32)
    energy, response = correlation._correlate(sample, sample), correlation._correlate(sample, prior)
    assert as_complex(response) == pytest.approx(
        (as_complex(sample) * as_complex(prior).conj()).sum(1), abs=1e-4
    )
    x, g0 = as_complex(sample)[2, :, 3], as_complex(prior)[2, :, 3]
    twin = np.linalg.solve(np.outer(x, x.conj()) + 5 * np.eye(16), x * correlation._LABEL[2, 3] + 5 * g0)
    assert as_complex(correlation._fit(sample, energy, prior, response, 5.0))[2, :, 3] == pytest.approx(
        twin, abs=1e-4
    )


def test_the_shifter_rolls_a_window(rng):
    values, transform = (
        rng.standard_normal((WINDOW_CELLS, WINDOW_CELLS, 16), np.float32),
        Transform(WINDOW_CELLS),
    )
    spectrum = transform.forward(values)
    shifted = correlation._add_product(spectrum, 0.0, spectrum, correlation._shifter(3.0, -2.0, 1.0))
    assert transform.inverse(shifted) == pytest.approx(np.roll(values, (2, -3), axis=(0, 1)), abs=1e-3)


def test_peaks_are_local_maxima_to_a_fraction_of_a_step():
    ys, xs = np.mgrid[:40, :40]
    values = sum(
        top * np.exp(-((xs - x) ** 2 + (ys - y) ** 2) / 8) for top, x, y in ((1, 10.3, 25), (2, 30, 8.6))
    )
    assert correlation._peaks(values.astype(np.float32), 5) == pytest.approx(
        np.array([[30, 8.6], [10.3, 25]]), abs=0.05
    )


def test_the_colour_cue_is_the_mean_ratio_in_a_box(rng):
    bins = rng.integers(-1, 50, (20, 20)).astype(np.int16)
    foreground, background = rng.random((2, colour.BINS), np.float32)
    twin = np.where(bins >= 0, (foreground / (foreground + background + 1e-3))[bins], 0)[4:10, 2:7].mean()
    sums = colour._summed_ratios(bins, foreground, background)
    assert colour._box_means(sums, np.array([[2.0, 4, 5, 6]]), 0.0, 0.0, 20.0, 20.0) == pytest.approx(
        [twin], rel=1e-4
    )


def test_colour_shares_count_the_pixels_in_view(rng):
    image = rng.integers(0, 256, (8, 8, 3), np.uint8)
    twin = np.bincount(((image[:, :4] >> 4).astype(int) @ [256, 16, 1]).ravel(), minlength=colour.BINS) / 32
    bins = colour._sample_bins(image, -4.0, 0.0, 8.0, 8.0, 8)
    assert colour._count(bins, 0.0, 0.0, 8.0, 0.0) == pytest.approx(twin)


def test_clothes_match_across_a_change_of_light_and_not_across_people():
    head = head_at(160, 50)
    ann, dim_ann, bea = (
        clothing.clothing(image, head) for image in (scene(ann=head), scene(0.55, ann=head), scene(bea=head))
    )
    assert ann.sum() == pytest.approx(1)
    assert clothing.likeness(ann, dim_ann) > 0.85 > 0.4 > clothing.likeness(ann, bea)
    assert clothing.likeness(ann, clothing.clothing(scene(), Box(100, 200, 30, 38))) is None
