"""Atoms and the classifier over them, with their stored form."""

import io
import math
import zipfile
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from heeler.errors import HeelerError
from heeler.types.arrays import Floats

Descriptor = Literal["sift", "hue", "both"]
DIMENSIONS: dict[str, int] = {"sift": 128, "hue": 100, "both": 228}
MAX_ATOMS = 1024
MAX_CELLS = 3
MAX_BYTES = 2 * 2**20
VERSION = 1


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Tells a head from background, given the descriptors inside a box."""

    descriptor: Descriptor
    atoms: Floats
    """One descriptor a row."""
    sigma: float
    """Width of the kernel that shares a descriptor among the atoms."""
    weights: Floats
    """The SVM's, scaled to give log odds: rows of cells x columns of cells x atoms."""
    bias: float

    def __post_init__(self) -> None:
        if self.descriptor not in DIMENSIONS:
            raise ValueError(f"the descriptor must be sift, hue or both, not {self.descriptor[:20]!r}")
        count, width = len(self.atoms), DIMENSIONS[self.descriptor]
        if self.atoms.shape != (count, width) or not 1 <= count <= MAX_ATOMS:
            raise ValueError(f"it needs 1 to {MAX_ATOMS} atoms of {width} values, not {self.atoms.shape}")
        if self.weights.shape != (self.cells, self.cells, count) or not 1 <= self.cells <= MAX_CELLS:
            raise ValueError(f"weights of shape {self.weights.shape} do not fit {count} atoms")
        numbers = np.concatenate([self.atoms.ravel(), self.weights.ravel(), [self.bias, self.sigma]])
        if not (np.abs(numbers) < 1e6).all() or self.sigma < 1e-6:
            raise ValueError("a number in it is out of range")

    @property
    def cells(self) -> int:
        """A box is pooled in `cells` x `cells` parts."""
        return len(self.weights)

    def log_odds(self, coefficients: Floats) -> Floats:
        """Head against background, for boxes x cells x cells x atoms. The root is the Hellinger kernel."""
        return np.sqrt(coefficients).reshape(-1, self.weights.size) @ self.weights.ravel() + self.bias

    def to_bytes(self) -> bytes:
        """A NumPy `.npz` archive of plain arrays."""
        stored = io.BytesIO()
        np.savez(
            stored,
            version=VERSION,
            descriptor=self.descriptor,
            atoms=self.atoms.astype(np.float32),
            sigma=self.sigma,
            weights=self.weights.astype(np.float32),
            bias=self.bias,
        )
        return stored.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Dictionary":
        remedy = "Make one with `heeler dictionary train`."
        if not zipfile.is_zipfile(io.BytesIO(data)):
            raise HeelerError(f"This is not a Heeler dictionary, or only part of one. {remedy}")
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
                if sum(member.file_size for member in arrays.zip.infolist()) > MAX_BYTES:
                    raise ValueError(f"it holds more than {MAX_BYTES // 2**20} MiB")
                if (version := arrays["version"].item()) != VERSION:
                    raise HeelerError(
                        f"This dictionary has format {version}, and this Heeler reads format {VERSION}. "
                        "Upgrade Heeler, or train the dictionary again."
                    )
                return cls(
                    cast(Descriptor, str(arrays["descriptor"].item())),
                    arrays["atoms"].astype(np.float32),
                    float(arrays["sigma"].item()),
                    arrays["weights"].astype(np.float32),
                    float(arrays["bias"].item()),
                )
        except HeelerError:
            raise
        except Exception as error:  # zipfile and NumPy raise a dozen kinds for a damaged archive
            raise HeelerError(f"This is not a usable Heeler dictionary: {error}. {remedy}") from error


def soft_assign(descriptors: Floats, atoms: Floats, sigma: float) -> Floats:
    """Each descriptor's vote for each atom: the summand of codeword uncertainty (eq. 1)."""
    # A descriptor's own length is the same for every atom, and cancels.
    votes = (descriptors @ atoms.T - np.einsum("ij,ij->i", atoms, atoms) / 2) / sigma**2
    votes -= votes.max(axis=-1, keepdims=True)
    np.exp(votes.clip(min=math.log(1e-12), out=votes), out=votes)  # denormal numbers are slow
    return votes / votes.sum(axis=-1, keepdims=True)
