"""From labelled patches to a dictionary and its SVM (Barnard et al., sections 2.1 and 2.2)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from tqdm import tqdm

from heeler.dictionary.descriptors import pool
from heeler.dictionary.dictionary import Descriptor, Dictionary, soft_assign
from heeler.errors import HeelerError
from heeler.types.arrays import Floats
from heeler_lab.dictionary.patches import Patch

_CLUSTERED_PATCHES = 1000
"""Their 49,000 descriptors place even 1024 atoms."""
_HELD_OUT = 0.2
_SMALLEST_COEFFICIENT = 1e-6
_SMALLEST_SIGMA = 1e-3


@dataclass(frozen=True)
class TrainedDictionary:
    """A dictionary, and how well it told heads from background."""

    dictionary: Dictionary
    accuracy: float
    """On patches that the SVM was not fitted to. They come from the same footage."""


def learn(
    patches: Sequence[Patch],
    descriptor: Descriptor,
    atoms: int,
    *,
    cells: int,
    seed: int = 0,
    progress: bool = False,
) -> TrainedDictionary:
    rng = np.random.default_rng(seed)
    sample = [patches[i] for i in rng.permutation(len(patches))[:_CLUSTERED_PATCHES]]
    grids = [patch.grid(descriptor).descriptors for patch in tqdm(sample, "Describing", disable=not progress)]
    descriptors = np.concatenate(grids).reshape(-1, grids[0].shape[-1])
    centres, sigma = cluster(descriptors, atoms, seed, progress)

    rows = [
        _encode(p, descriptor, centres, sigma, cells) for p in tqdm(patches, "Encoding", disable=not progress)
    ]
    roots = sparse.vstack(rows, format="csr")
    heads = np.array([patch.head for patch in patches])
    held_out = rng.random(len(patches)) < _HELD_OUT
    with tqdm(desc="Fitting the SVM", total=1, disable=not progress) as bar:
        svm = LinearSVC(C=0.1, dual=True, max_iter=10_000, random_state=seed).fit(
            roots[~held_out], heads[~held_out]
        )
        bar.update()
    # Platt scaling turns the SVM's margin into log odds.
    margins = svm.decision_function(roots[held_out])[:, None]
    platt = LogisticRegression().fit(margins, heads[held_out])
    gain = platt.coef_.item()
    weights = (gain * svm.coef_).astype(np.float32).reshape(cells, cells, -1)
    bias = gain * svm.intercept_.item() + platt.intercept_.item()
    return TrainedDictionary(
        Dictionary(descriptor, centres, sigma, weights, bias), platt.score(margins, heads[held_out])
    )


def cluster(descriptors: Floats, atoms: int, seed: int = 0, progress: bool = False) -> tuple[Floats, float]:
    """Two levels of k-means. Returns the atoms, and the spread of the descriptors' distances to them.

    Each branch gets a share of the atoms in proportion to its distinct descriptors. Footage with too few of
    those, such as the hue of grey video, yields fewer atoms.
    """
    as_bytes = descriptors.view(np.dtype((np.void, descriptors[0].nbytes)))  # Sorts far faster than rows do.
    _, firsts, repeats = np.unique(as_bytes, return_index=True, return_counts=True)
    distinct = descriptors[firsts]
    atoms = min(atoms, len(distinct))
    if atoms < 2:
        raise HeelerError("All patches have the same descriptors. Grey footage needs --descriptor sift.")
    top = KMeans(math.isqrt(atoms), n_init=1, random_state=seed).fit(distinct, sample_weight=repeats)
    sizes = np.bincount(top.labels_)
    spare = np.cumsum(sizes - 1) * (atoms - len(sizes)) // (len(distinct) - len(sizes))
    centres, distances = [], np.empty(len(distinct))
    for branch, leaves in enumerate(tqdm(1 + np.diff(spare, prepend=0), "Clustering", disable=not progress)):
        members = top.labels_ == branch
        low = KMeans(leaves, n_init=1, random_state=seed).fit(
            distinct[members], sample_weight=repeats[members]
        )
        centres.append(low.cluster_centers_)
        distances[members] = np.linalg.norm(distinct[members] - low.cluster_centers_[low.labels_], axis=1)
    return np.vstack(centres), max(float(np.repeat(distances, repeats).std()), _SMALLEST_SIGMA)


def _encode(
    patch: Patch, descriptor: Descriptor, atoms: Floats, sigma: float, cells: int
) -> sparse.csr_array:
    """The roots of the patch's coefficients. Most are next to 0, and 1024 atoms would fill the memory."""
    grid = patch.grid(descriptor)
    coefficients = pool(grid, soft_assign(grid.descriptors, atoms, sigma), np.array([patch.box]), cells)
    return sparse.csr_array(np.sqrt(coefficients * (coefficients > _SMALLEST_COEFFICIENT)).reshape(1, -1))
