"""Table 1 and figure 4 of Barnard et al., rerun on another sequence of the same corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np

from heeler.dictionary.dictionary import Descriptor, Dictionary
from heeler.errors import HeelerError
from heeler.presets import preset
from heeler.room.head import MOUTH_BELOW_M, boxes_at
from heeler.room.tracker import FaceFinder, RoomTracker
from heeler.settings import CueSettings
from heeler.types.box import Box
from heeler_lab.dictionary.learn import learn
from heeler_lab.dictionary.train import harvest
from heeler_lab.papers.barnard_baseline import ExemplarCue
from heeler_lab.papers.findings import Finding, add_findings
from heeler_lab.reports.report import Report, new_figure
from heeler_lab.room.calibration import read_calibration
from heeler_lab.room.footage import synchronised
from heeler_lab.room.score import MIN_COVERAGE, Accuracy, read_mouths, score
from heeler_server.vision import load_vision

TRAINING = range(250)
TEST = range(303, 468)
SIZES = (32, 64, 128, 256, 512, 1024)
TABLE_ATOMS = 64
THEIRS_CM = {
    "Their sequence 1": (10.90, 12.64, 9.16, 9.75),
    "Their sequence 2": (13.03, 15.16, 9.59, 10.00),
    "Their sequence 3": (22.36, 13.42, 15.16, 10.48),
}
NAMES: dict[Descriptor, str] = {"hue": "Hue", "sift": "SIFT", "both": "Hue and SIFT"}
SINGLE: tuple[Descriptor, ...] = ("hue", "sift")
ALIKE_CM = 0.5

Runs = Sequence[Accuracy]


@dataclass(frozen=True)
class BarnardResults:
    """Each system's runs, one for each seed."""

    baselines: dict[Descriptor, Runs]
    dictionaries: dict[Descriptor, dict[int, Runs]]


class _Room:
    def __init__(self, folder: Path, detector: FaceFinder) -> None:
        self.cameras = read_calibration(folder / "calibration.toml")
        self.videos = [folder / f"{camera.name}.mp4" for camera in self.cameras]
        self.truth = read_mouths(folder / "mouth3d.csv")
        self.moments = list(
            islice(synchronised(dict(zip(self.cameras, self.videos, strict=True)), {}), TEST.stop)
        )
        if len(self.moments) < TEST.stop or TEST.start not in self.truth:
            raise HeelerError(f"{folder} must hold AV16.3's seq30, with truth from frame {TEST.start}.")
        self.exemplars = [self._exemplar(number, detector) for number in range(len(self.cameras))]

    def _exemplar(self, number: int, detector: FaceFinder) -> tuple[int, Box]:
        """The training frame and box in which this camera has its clearest view of the person's face."""
        camera, found = self.cameras[number], []
        for index in sorted(self.truth.keys() & set(TRAINING[::5])):
            box = Box(*boxes_at(camera, self.truth[index][None] + [0, 0, MOUTH_BELOW_M])[0].tolist())
            if camera.shows(np.array(box.centre)):
                faces = detector.detect_near(self.moments[index].frames[camera].image, box)
                found += [(face.score, index, face.box) for face in faces if face.box.overlap(box) > 0.5]
        if not found:
            raise HeelerError(f"No face was found in the training frames of {camera.name}.")
        return max(found)[1:]

    def with_dictionary(self, dictionary: Dictionary, seed: int) -> Accuracy:
        start_m = self.truth[TEST.start].tolist()
        return self._run(
            RoomTracker(self.cameras, preset("dictionary"), at_m=start_m, dictionary=dictionary, seed=seed)
        )

    def with_exemplars(self, descriptor: Descriptor, seed: int) -> Accuracy:
        settings = preset("dictionary").model_copy(update={"cues": (CueSettings(kind="hue"),)})
        tracker = RoomTracker(self.cameras, settings, at_m=self.truth[TEST.start].tolist(), seed=seed)
        for (camera, view), (index, box) in zip(tracker.views.items(), self.exemplars, strict=True):
            view.cues = [ExemplarCue(descriptor)]
            view.learn(self.moments[index].frames[camera].image, box, 1.0)
        return self._run(tracker)

    def _run(self, tracker: RoomTracker) -> Accuracy:
        track = {m.index: tracker.step(m.frames, m.time_s).mouth_m for m in self.moments[TEST.start :]}
        return score(track, self.truth)


def reproduce(report: Report, data: Path, size: float, seed: int) -> list[Finding]:
    """`size` scales the patches and the seeds. Below 1, figure 4 has only its ends and table 1's size."""
    if not (data / "room").is_dir():
        raise HeelerError(f"{data} has no room/ folder, which the dictionary paper's experiments need.")
    vision = load_vision()
    room = _Room(data / "room", vision)
    count, seeds = int(np.clip(3000 * size, 400, 28_000)), range(seed, seed + max(1, round(2 * size)))
    patches = harvest(room.videos, vision, slice(TRAINING.start, TRAINING.stop), count, seed=seed)
    results = BarnardResults(
        {d: [room.with_exemplars(d, s) for s in seeds] for d in SINGLE}, {d: {} for d in NAMES}
    )
    for descriptor, by_size in results.dictionaries.items():
        for atoms in SIZES if size >= 1 else (SIZES[0], TABLE_ATOMS, SIZES[-1]):
            dictionary = learn(patches, descriptor, atoms, cells=1, seed=seed).dictionary
            by_size[atoms] = [room.with_dictionary(dictionary, s) for s in seeds]
    report.section(
        "Dictionary tracking in 3D (Barnard et al.)",
        f"AV16.3 seq30, three cameras. Trained on {len(patches)} patches of frames {TRAINING[0]} to "
        f"{TRAINING[-1]} (the paper: 28,000), pooled over the whole box as in the paper. Scored on frames "
        f"{TEST[0]} to {TEST[-1]}, from the true first position, with 50 particles and no detector; the mean "
        f"of {len(seeds)} seed(s). The paper used other sequences, with one person in each.",
        "Errors are RMSE in centimetres. Where a system lost the person, the share of frames in which it had "
        f"a position follows in brackets, and under {MIN_COVERAGE:.0%} it ranks below any that kept them. "
        f"Errors within {ALIKE_CM} cm count as alike.",
    )
    present(report, results)
    add_findings(report, found := findings(results))
    return found


def present(report: Report, results: BarnardResults) -> None:
    ours = [*results.baselines.values(), *(results.dictionaries[d][TABLE_ATOMS] for d in SINGLE)]
    report.table(
        ["Sequence", "Hue histogram", "SIFT", "Hue dictionary", "SIFT dictionary"],
        [*([name, *row] for name, row in THEIRS_CM.items()), ["Ours: seq30", *map(_shown, ours)]],
        f"Table 1. Dictionaries have {TABLE_ATOMS} atoms.",
    )
    figure, sizes = new_figure(), list(results.dictionaries["both"])
    axes = figure.subplots()
    for descriptor, by_size in results.dictionaries.items():
        errors_cm = [_error_cm(runs) if _kept(runs) else np.nan for runs in by_size.values()]
        axes.plot(sizes, errors_cm, "o-", label=NAMES[descriptor])
    axes.set(xscale="log", yscale="log", xlabel="Atoms", ylabel="RMSE (cm)")
    axes.set_xticks(sizes, [str(atoms) for atoms in sizes])
    axes.set_xticks([], minor=True)
    axes.legend()
    report.figure(figure, "Figure 4. A gap means that the person was lost. We lack the paper's own values.")
    report.table(
        ["Atoms", *map(str, sizes)],
        [[NAMES[d], *map(_shown, by_size.values())] for d, by_size in results.dictionaries.items()],
    )


def findings(results: BarnardResults) -> list[Finding]:
    found = []
    for descriptor, baseline in results.baselines.items():
        learned = results.dictionaries[descriptor][TABLE_ATOMS]
        claim = f"{NAMES[descriptor]}: the dictionary beats the distance from an exemplar"
        found.append(
            Finding(
                "Table 1", claim, _beats(learned, baseline), f"{_shown(learned)} against {_shown(baseline)}"
            )
        )
    fused = results.dictionaries["both"]
    wins = [n for n in fused if all(_beats(fused[n], results.dictionaries[d][n]) for d in SINGLE)]
    best, smallest = min(fused, key=lambda n: (not _kept(fused[n]), _error_cm(fused[n]))), min(fused)
    return [
        *found,
        Finding(
            "Figure 4",
            "Hue and SIFT together beat each alone at every size",
            len(wins) == len(fused),
            f"at {len(wins)} of {len(fused)} sizes",
        ),
        Finding(
            "Figure 4",
            "The smallest dictionary of both is the best",
            _kept(fused[smallest]) and not _beats(fused[best], fused[smallest]),
            f"{_shown(fused[smallest])} with {smallest} atoms; the best is {_shown(fused[best])} with {best}",
        ),
    ]


def _error_cm(runs: Runs) -> float:
    return 100 * fmean(run.rmse_m for run in runs)


def _kept(runs: Runs) -> bool:
    return fmean(run.coverage for run in runs) >= MIN_COVERAGE


def _beats(one: Runs, other: Runs) -> bool:
    return _kept(one) and (not _kept(other) or _error_cm(one) < _error_cm(other) - ALIKE_CM)


def _shown(runs: Runs) -> str:
    return f"{_error_cm(runs):.1f}" + ("" if _kept(runs) else f" ({fmean(run.coverage for run in runs):.0%})")
