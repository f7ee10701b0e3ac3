"""`heeler eval`: each system on each sequence, under each link."""

import json
import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from itertools import product
from pathlib import Path

import cv2
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler_lab.emulation import PROFILES, parse_link
from heeler_lab.evaluation.cache import PeerCache
from heeler_lab.evaluation.copies import COPIES
from heeler_lab.evaluation.datasets import Sequence, load_dataset
from heeler_lab.evaluation.measures import measure
from heeler_lab.evaluation.recordings import find_recordings, watch
from heeler_lab.evaluation.results import DELAY_SWEEP, OUTAGE_SWEEP, Result, Results
from heeler_lab.evaluation.summary import write_report
from heeler_lab.evaluation.systems import PEERS, Equipment, Systems
from heeler_robot.config import load_config, load_dictionary, with_dictionary
from heeler_robot.files.outputs import check_outputs
from heeler_server.vision import load_vision

log = logging.getLogger(__name__)

RESULTS_VERSION = 1


@dataclass(frozen=True)
class Plan:
    """An empty choice means the usual ones."""

    dataset: Path
    out: Path
    systems: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    sequences: tuple[str, ...] = ()
    copies: tuple[str, ...] = ()
    seed: int = 0
    seeds: int = 3
    sweeps: bool = True
    learn_from: Path | None = None
    config: Path | None = None
    preset: str | None = None
    detector: str = "auto"
    dictionary: Path | None = None
    cache: Path | None = None


def evaluate(plan: Plan) -> Results:
    """Writes `results.json` and `report.html` into the plan's folder after each sequence."""
    recordings = find_recordings(plan.dataset)
    sequences = [] if recordings else load_dataset(plan.dataset)
    chosen = _chosen(plan, [path.resolve().name for path in recordings] + [s.name for s in sequences])
    links = {
        name.strip().lower(): parse_link(name) for name in plan.links or (["cut"] if recordings else PROFILES)
    }
    swept = {**DELAY_SWEEP, **OUTAGE_SWEEP} if plan.sweeps and not recordings else {}
    profiles = links | {name: parse_link(name) for name in swept if name not in links}
    outputs = plan.out / "results.json", plan.out / "report.html"
    equipment = _equip(plan, outputs)
    systems = list(dict.fromkeys(plan.systems or ("heeler", *PEERS)))
    systems[1:1] = ["trained"] * bool(plan.learn_from) + ["recorded"] * bool(recordings)
    seeds = range(plan.seed, plan.seed + plan.seeds)
    copies = list(dict.fromkeys(plan.copies or ["original"]))

    def subjects() -> Iterator[tuple[Sequence, list[Box | None] | None]]:
        yield from ((sequence, None) for sequence in sequences if sequence.name in chosen)
        for path in recordings:
            if path.resolve().name in chosen:
                log.info("Finding the target in every frame of %s.", path)
                yield watch(path, equipment.config, equipment.vision)[:2]

    results = Results(plan.dataset.resolve().name, equipment.vision.name, list(links), bool(recordings), [])
    # The sweeps are for the plots, which show the first copy.
    trials = [
        (copy, system, link, seed)
        for copy, system, link, seed in product(copies, systems, profiles, seeds)
        if (link in links or copy == copies[0]) and (system != "recorded" or copy == "original")
    ]
    with (
        logging_redirect_tqdm(),
        tqdm(total=len(chosen) * len(trials), unit="run", mininterval=2, smoothing=0) as bar,
    ):
        for original, recorded in subjects():
            for copy in copies:
                sequence = COPIES[copy](original)
                runner = Systems(sequence, equipment, recorded)
                for system, link, seed in (trial[1:] for trial in trials if trial[0] == copy):
                    bar.set_description(f"{sequence.name}, {system}", refresh=False)
                    run = runner.run(system, profiles[link], seed)
                    measures = measure(sequence, run.track, runner.times_s)
                    results.runs.append(Result(sequence.name, copy, system, link, seed, measures, run.cpu_ms))
                    bar.update()
            _write_json(results, equipment, outputs[0])
            write_report(results, outputs[1])
    return results


def _chosen(plan: Plan, names: list[str]) -> set[str]:
    wanted = {name.casefold() for name in plan.sequences}
    if unknown := sorted(wanted - {name.casefold() for name in names}):
        raise HeelerError(f"{plan.dataset} has no sequence {unknown[0]!r}. It has: {', '.join(names)}.")
    return {name for name in names if not wanted or name.casefold() in wanted}


def _equip(plan: Plan, outputs: tuple[Path, Path]) -> Equipment:
    config = with_dictionary(load_config(plan.config, plan.preset), plan.dictionary)
    check_outputs(outputs, [plan.config, config.dictionary])
    vision = load_vision(plan.detector)
    equipment = Equipment(config, vision, load_dictionary(config.dictionary), PeerCache(plan.cache))
    if plan.learn_from is None:
        return equipment
    if find_recordings(plan.learn_from) != [plan.learn_from]:
        raise HeelerError(f"{plan.learn_from} is not a recording. Make one with heeler follow --record.")
    if config.tracker.bank.scene == "off":
        raise HeelerError("These settings keep no bank, so they cannot learn. Try --preset thesis-learning.")
    log.info("Learning from %s.", plan.learn_from)
    return replace(equipment, trained=watch(plan.learn_from, config, vision)[2])


def _write_json(results: Results, equipment: Equipment, path: Path) -> None:
    document = {
        "version": RESULTS_VERSION,
        "heeler": version("heeler"),
        "opencv": cv2.__version__,
        "dataset": results.dataset,
        "detector": results.detector,
        "settings": equipment.config.model_dump(mode="json", include={"tracker", "link"}),
        "summary": [
            {
                "copy": copy,
                "system": system,
                "link": link,
                **results.means(copy=copy, system=system, link=link),
            }
            for copy, system, link in dict.fromkeys((run.copy, run.system, run.link) for run in results.runs)
        ],
        "runs": [asdict(run) for run in results.runs],
    }
    path.write_text(json.dumps(document, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
