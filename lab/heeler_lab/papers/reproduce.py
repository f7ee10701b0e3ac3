"""Rerun the papers' experiments into one report."""

import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Protocol

from heeler_lab.papers.combination import run_combination
from heeler_lab.papers.combined import run_combined
from heeler_lab.papers.findings import MARGIN, Finding, add_findings
from heeler_lab.papers.learning import run_relit, run_simulated
from heeler_lab.papers.pilot import run_pilot
from heeler_lab.papers.study import Study
from heeler_lab.reports.report import Report


class Experiment(Protocol):
    """The results of one part of a paper, which can judge its claims and fill a report."""

    def findings(self) -> list[Finding]: ...

    def present(self, report: Report) -> None: ...


THESIS_PARTS: dict[str, Callable[[Study], Experiment]] = {
    "systems": run_combined,
    "cues": run_pilot,
    "rules": run_combination,
    "learning-sim": run_simulated,
    "learning-real": run_relit,
}


def reproduce(study: Study, parts: Collection[str], out: Path, say: Callable[[str], None]) -> None:
    """Run `parts` in the papers' order. The report is written anew after each, so none is lost."""
    report = Report("Heeler: the papers, rerun")
    report.text(
        "The thesis is van Hoof (2011), whose footage is not available: a finding that does not hold here "
        "may well hold there. Each verdict is computed from the results beside it. Unless a test of "
        f"significance is named, one score beats another when it is over {MARGIN} higher; a ranking is "
        "taken as it falls.",
        f"Size {study.size:g}, seed {study.seed}. Parts asked for: {', '.join(parts)}.",
    )
    for part in (*THESIS_PARTS, "dictionary"):
        if part not in parts:
            continue
        started_s = time.process_time()
        if part == "dictionary":
            from heeler_lab.papers import barnard  # brings the training libraries with it

            findings = barnard.reproduce(report, study.data, study.size, study.seed)
        else:
            result = THESIS_PARTS[part](study)
            findings = result.findings()
            result.present(report)
            add_findings(report, findings)
        report.write(out)
        say(f"{part} ({time.process_time() - started_s:.0f} s of CPU), saved in {out}")
        for finding in findings:
            say(f"  {finding.verdict.upper():15}{finding.source}: {finding.claim}")
            say(f"  {'':15}{finding.evidence}")
