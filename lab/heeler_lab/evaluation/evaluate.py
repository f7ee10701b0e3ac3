"""`heeler eval`: each system on each sequence, under each link."""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path

import cv2
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from heeler.errors import HeelerError
from heeler.networks.runtime import OnnxNetwork
from heeler_lab.bags.reader import Bag
from heeler_lab.emulation import PROFILES, parse_link
from heeler_lab.evaluation.cache import DecodedVideo, PeerCache
from heeler_lab.evaluation.copies import COPIES
from heeler_lab.evaluation.datasets import load_dataset, with_odometry
from heeler_lab.evaluation.measures import measure
from heeler_lab.evaluation.peers import NEEDS
from heeler_lab.evaluation.recordings import find_recordings, watch
from heeler_lab.evaluation.remembered import RememberedRuntime
from heeler_lab.evaluation.results import DELAY_SWEEP, OUTAGE_SWEEP, Result, Results
from heeler_lab.evaluation.summary import write_report
from heeler_lab.evaluation.systems import PEERS, Equipment, Systems
from heeler_lab.offline import networks_for
from heeler_robot.config import load_config, load_dictionary, with_dictionary
from heeler_robot.files.outputs import check_outputs
from heeler_robot.files.recording import is_recording
from heeler_server.vision import load_vision, weights

log = logging.getLogger(__name__)

RESULTS_VERSION = 1


@dataclass(frozen=True)
class Plan:
    """What `heeler eval` is to run. An empty choice means the usual ones."""

    dataset: Path
    out: Path
    systems: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    sequences: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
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
    topic: str | None = None


def evaluate(plan: Plan) -> Results:
    """Writes `results.json` into the plan's folder after each sequence, and `report.html` at the end."""
    recordings = {path.resolve().name: path for path in find_recordings(plan.dataset)}
    faults: dict[str, str] = {}
    loaded = [] if recordings else load_dataset(plan.dataset, faults, partial(Bag, topic=plan.topic))
    sequences = {each.name: each for each in loaded}
    chosen = _chosen(plan, [*recordings, *sequences, *faults])
    links = {
        name.strip().lower(): parse_link(name) for name in plan.links or (["cut"] if recordings else PROFILES)
    }
    swept = {**DELAY_SWEEP, **OUTAGE_SWEEP} if plan.sweeps and not recordings else {}
    profiles = links | {name: parse_link(name) for name in swept if name not in links}
    outputs = plan.out / "results.json", plan.out / "report.html"
    equipment = _equip(plan, outputs, remember=not recordings)
    systems = _systems(plan)
    systems[1:1] = ["trained"] * bool(plan.learn_from) + ["recorded"] * any(
        map(is_recording, recordings.values())
    )
    seeds = range(plan.seed, plan.seed + plan.seeds)
    copies = list(dict.fromkeys(plan.copies or ["original"]))
    # The sweeps are for the plots, which show the first copy.
    trials = [
        (copy, system, link, seed)
        for copy, system, link, seed in product(copies, systems, profiles, seeds)
        if (link in links or copy == copies[0]) and (system != "recorded" or copy == "original")
    ]
    decoded = DecodedVideo()

    def runs(name: str) -> Iterator[Result]:
        if recordings:
            log.info("Finding the target in every frame of %s.", recordings[name])
            original, recorded, _ = watch(recordings[name], equipment.config, equipment.vision, plan.topic)
        else:
            original, recorded = decoded.of(with_odometry(sequences[name], equipment.config.camera)), None
        for copy in copies:
            sequence = COPIES[copy](original)
            runner = Systems(sequence, equipment, recorded)
            for system, link, seed in (trial[1:] for trial in trials if trial[0] == copy):
                if system == "recorded" and recorded is None:
                    continue
                bar.set_description(f"{name}, {system}", refresh=False)
                run = runner.run(system, profiles[link], seed)
                measures = measure(sequence, run.track, runner.times_s)
                yield Result(name, copy, system, link, seed, measures, run.cpu_ms)
                bar.update()

    left_out = {name: faults[name] for name in chosen if name in faults}
    names = [name for name in chosen if name not in faults]
    results = Results(
        plan.dataset.resolve().name, equipment.vision.name, list(links), bool(recordings), [], left_out
    )
    with (
        logging_redirect_tqdm(),
        tqdm(total=len(names) * len(trials), unit="run", mininterval=2, smoothing=0) as bar,
    ):
        try:
            for name in names:
                try:
                    results.runs.extend(list(runs(name)))
                except HeelerError as error:
                    left_out[name] = str(error)
                if results.runs:
                    _write_json(results, equipment, outputs[0])
        finally:  # Ctrl-C too leaves a report of the sequences that were finished.
            if results.runs:
                write_report(results, outputs[1])
    if not results.runs:
        raise HeelerError(next(iter(left_out.values())))
    return results


def _chosen(plan: Plan, names: list[str]) -> list[str]:
    """A video's name stands for all its targets, which are named `VIDEO.N`."""

    def named(choices: tuple[str, ...]) -> set[str]:
        found = set()
        for choice in map(str.casefold, choices):
            matches = {n for n in names if re.fullmatch(rf"{re.escape(choice)}(\.\d+)?", n.casefold())}
            if not matches:
                raise HeelerError(f"{plan.dataset} has no sequence {choice!r}. It has: {', '.join(names)}.")
            found |= matches
        return found

    if not (chosen := (named(plan.sequences) or set(names)) - named(plan.skipped)):
        raise HeelerError("--skip leaves no sequence to score.")
    return [name for name in names if name in chosen]


def _systems(plan: Plan) -> list[str]:
    """A peer that lacks its weights is an error if it was asked for, and is otherwise left out."""
    systems = list(dict.fromkeys(plan.systems or ("heeler", *PEERS)))
    failures = weights.download(each for system in systems for each in NEEDS.get(system, ()))
    for system in list(systems):
        if cause := next((failures[each] for each in NEEDS.get(system, ()) if each in failures), None):
            if plan.systems:
                raise HeelerError(cause)
            log.warning("Leaving out the peer %s. %s", system, cause)
            systems.remove(system)
    return systems


def _equip(plan: Plan, outputs: tuple[Path, Path], remember: bool) -> Equipment:
    """A robot's own footage shows bystanders, of whom nothing is to be kept, so it is not remembered."""
    config = with_dictionary(load_config(plan.config, plan.preset), plan.dictionary)
    check_outputs(outputs, [plan.config, config.dictionary])
    remembers = remember and not plan.learn_from
    vision = load_vision(
        plan.detector, runtime=RememberedRuntime(plan.cache) if plan.cache and remembers else OnnxNetwork
    )
    networks = networks_for(config.tracker, download=plan.detector != "haar")
    equipment = Equipment(config, vision, networks, load_dictionary(config.dictionary), PeerCache(plan.cache))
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
        "left_out": results.left_out,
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
