"""An evaluation's results as tables and plots."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from heeler_lab.evaluation.results import DELAY_SWEEP, OUTAGE_SWEEP, Results
from heeler_lab.evaluation.systems import PEERS, TITLES, UNLINKED
from heeler_lab.reports.report import Report, new_figure, text_table

MEASURES = {
    "score": ("Score", "Shared area over the geometric mean of the two boxes' areas. No box scores 0."),
    "auc": ("Success AUC", "The share of frames whose IoU exceeds a threshold, averaged over thresholds."),
    "right": ("Right", "The share of frames with a head-sized box on the target."),
    "wrong": ("Wrong", "The share of frames with a box on something else. Lost is neither right nor wrong."),
    "absent": ("Box while absent", "The share of frames with a box, while the target is out of view."),
    "found": ("Found again", "The share of the target's returns that were followed by a right box."),
    "reacquire_s": ("Seconds to re-acquire", "From a return to the first right box, where there was one."),
    "cpu_ms": ("Robot CPU", "Milliseconds a frame. A peer's is from the run that filled the cache."),
}


class Table(NamedTuple):
    """One table, for the terminal or the report."""

    heading: str
    header: list[str]
    rows: list[list[object]]
    caption: str


def as_text(results: Results, by_sequence: bool = False) -> str:
    tables = [*_overall(results), *_harm(results), *_learning(results)]
    parts = [f"{table.caption}\n{text_table(*table[1:3])}" for table in _by_sequence(results) if by_sequence]
    parts += [f"{table.heading}\n{text_table(*table[1:3])}" for table in tables]
    return "\n\n".join([*parts, *_left_out(results)])


def _left_out(results: Results) -> list[str]:
    return [f"Not in these figures: {name}. {cause}" for name, cause in results.left_out.items()]


def write_report(results: Results, path: Path) -> None:
    report = Report(f"Heeler on {results.dataset}")
    sequences, seeds = results.each("sequence"), results.each("seed")
    report.text(
        f"Sequences: {len(sequences)}. Seeds: {len(seeds)}, from {seeds[0]}. Detector: {results.detector}. "
        "Every system starts from the first true box. Figures are means over seeds and sequences."
    )
    report.text(*_left_out(results))
    if results.recordings:
        report.text(
            "These are recordings, so the detector stands in for ground truth, and only frames in which it "
            "finds the target count. A system that gets its feedback is flattered: compare on the link cut."
        )
    for table in (*_overall(results), *_harm(results), *_learning(results)):
        report.section(table.heading)
        report.table(*table[1:])
    if set(results.each("link")) >= {*DELAY_SWEEP, *OUTAGE_SWEEP}:
        report.section("Delay and outages")
        name = MEASURES[_headline(results)][0]
        report.figure(_plot(results, DELAY_SWEEP, "Round trip (s)"), f"{name} against delay.")
        report.figure(
            _plot(results, OUTAGE_SWEEP, "Outage length (s)"),
            f"{name} against outage length. Between outages there is 1 s of wifi.",
        )
    report.section("By sequence")
    for table in _by_sequence(results):
        report.table(*table[1:])
    report.write(path)


def _title(results: Results, system: str) -> str:
    return TITLES[system].replace("YuNet", "Haar") if results.detector == "haar" else TITLES[system]


def _headline(results: Results) -> str:
    return "right" if results.means()["score"] is None else "score"


def _subjects(results: Results) -> Iterator[tuple[str, dict[str, str]]]:
    """A label and a filter for each system on each copy."""
    for copy in results.each("copy"):
        for system in results.each("system", copy=copy):
            label = _title(results, system) + ("" if copy == "original" else f" ({copy})")
            yield label, {"copy": copy, "system": system}


def _overall(results: Results) -> Iterator[Table]:
    means = {
        label: [results.means(link=link, **where) for link in results.links]
        for label, where in _subjects(results)
    }
    for measure, (heading, caption) in MEASURES.items():
        rows: list[list[object]] = [[label, *(cell[measure] for cell in row)] for label, row in means.items()]
        if any(value is not None for row in rows for value in row[1:]):
            yield Table(heading, ["System", *results.links], rows, caption)


def _harm(results: Results) -> Iterator[Table]:
    measure = _headline(results)
    rows: list[list[object]] = []
    for label, where in _subjects(results) if "cut" in results.links else ():
        changes = [
            (with_link - alone, sequence, link)
            for sequence, link in product(results.each("sequence"), results.links)
            if link != "cut"
            and (alone := results.means(sequence=sequence, link="cut", **where)[measure]) is not None
            and (with_link := results.means(sequence=sequence, link=link, **where)[measure]) is not None
        ]
        if changes and where["system"] not in (*UNLINKED, "recorded"):
            rows.append([label, *min(changes)])
    if rows:
        caption = f"The worst change in {measure} on any sequence, from the link cut to another link."
        yield Table("Harm from feedback", ["System", "Change", "Sequence", "Link"], rows, caption)


def _learning(results: Results) -> Iterator[Table]:
    if not {"heeler", "trained"} <= set(results.each("system")):
        return
    from scipy.stats import binomtest  # half a second, which most evaluations can do without

    measure, rows = _headline(results), []
    for link in results.links:
        gains = [
            (results.means(system="trained", sequence=sequence, link=link)[measure] or 0)
            - (results.means(system="heeler", sequence=sequence, link=link)[measure] or 0)
            for sequence in results.each("sequence")
        ]
        wins, losses = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
        p_value = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
        rows.append([link, wins, losses, len(gains) - wins - losses, f"{p_value:.3g}"])
    caption = "Sequences in which the trained tracker did better, with a two-sided binomial test."
    yield Table(
        "Gain from learning", ["Link", "Better", "Worse", "Same", "p"], [list(r) for r in rows], caption
    )


def _by_sequence(results: Results) -> Iterator[Table]:
    for (label, where), measure in product(_subjects(results), (_headline(results), "wrong")):
        rows: list[list[object]] = [
            [
                sequence,
                *(results.means(sequence=sequence, link=link, **where)[measure] for link in results.links),
            ]
            for sequence in results.each("sequence")
        ]
        yield Table(label, [label, *results.links], rows, f"{MEASURES[measure][0]}, on each link.")


def _plot(results: Results, sweep: dict[str, float], across: str) -> Figure:
    figure = new_figure()
    axes, measure, copy = figure.subplots(), _headline(results), results.each("copy")[0]
    for system, marker in zip(results.each("system"), "osD^vP*X<>h", strict=False):
        values = [results.means(copy=copy, system=system, link=link)[measure] or 0 for link in sweep]
        style, width = ("--", 1.2) if system in PEERS else ("-", 2.5)
        axes.plot(
            list(sweep.values()), values, marker + style, linewidth=width, label=_title(results, system)
        )
    axes.set(xlabel=across, ylabel=MEASURES[measure][0], ylim=(0, 1), xticks=list(sweep.values()))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    return figure
