"""The thesis's two hypothesis tests (sections 2.2.6 and 4.2.6)."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from heeler.types.arrays import Floats

ALPHA = 0.05


class Wins(NamedTuple):
    """In how many sequences one system beat another."""

    wins: int
    total: int
    ties: int = 0

    @classmethod
    def of(cls, ours: Floats, theirs: Floats) -> "Wins":
        """As in the thesis, a tie is not a win."""
        return cls(int((ours > theirs).sum()), len(ours), int((ours == theirs).sum()))

    @property
    def p(self) -> float:
        """Two-sided, if each system were as likely to win."""
        return float(stats.binomtest(self.wins, self.total).pvalue)

    @property
    def significant(self) -> bool:
        return self.wins > self.total / 2 and self.p < ALPHA

    def __str__(self) -> str:
        text = f"{self.wins}/{self.total}, " + (f"P={self.p:.2g}" if self.significant else "n.s.")
        untied = Wins(self.wins, self.total - self.ties)
        if self.wins and untied.significant and not self.significant:
            return f"{text} [without ties {untied}]"
        return text


class Correlation(NamedTuple):
    """A correlation coefficient, with the test of its significance."""

    r: float
    points: int

    @classmethod
    def of(cls, xs: Floats, ys: Floats) -> "Correlation":
        """0 if either never varies."""
        return cls(float(np.corrcoef(xs, ys)[0, 1]) if np.ptp(xs) and np.ptp(ys) else 0.0, len(xs))

    @property
    def z(self) -> float:
        """Fisher's transformation (eq. 4.3) over its standard error."""
        return math.atanh(np.clip(self.r, -1 + 1e-12, 1 - 1e-12)) * math.sqrt(max(self.points - 3, 0))

    @property
    def p(self) -> float:
        return float(2 * stats.norm.sf(abs(self.z)))

    @property
    def significant(self) -> bool:
        return self.r > 0 and self.p < ALPHA

    def __str__(self) -> str:
        return f"r={self.r:.3f}, Z={self.z:.2f}, P={self.p:.2g}"
