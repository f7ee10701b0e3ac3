"""A paper's claims, each with a verdict that was computed from our results."""

from collections.abc import Iterable
from typing import NamedTuple

from heeler_lab.reports.report import Report

MARGIN = 0.02
"""Scores closer than this count as alike."""


class Finding(NamedTuple):
    """A claim of one of the papers, and whether it holds here."""

    source: str
    """The table or figure of the paper."""
    claim: str
    holds: bool
    evidence: str

    @property
    def verdict(self) -> str:
        return "holds" if self.holds else "does not hold"


def add_findings(report: Report, findings: Iterable[Finding]) -> None:
    report.table(
        ["Source", "The paper's finding", "Here", "Our result"],
        [(finding.source, finding.claim, finding.verdict, finding.evidence) for finding in findings],
    )
