"""`heeler bench`: Heeler's cost on the robot beside its peers', in CPU time of one thread."""

import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from heeler.errors import HeelerError
from heeler.tracker import Tracker
from heeler.types.frame import Frame
from heeler.warm_up import warm_up
from heeler_lab.benchmarks import endurance
from heeler_lab.emulation import PROFILES
from heeler_lab.evaluation import peers
from heeler_lab.evaluation.cache import DecodedVideo
from heeler_lab.evaluation.copies import excerpt, rescaled
from heeler_lab.evaluation.datasets import Sequence, load_dataset
from heeler_lab.offline import Offline, networks_for
from heeler_lab.reports.report import text_table
from heeler_lab.reports.video_writer import VideoWriter
from heeler_lab.sim.routes import training_route
from heeler_robot.config import Config, load_dictionary
from heeler_robot.networks.folder import NetworkFolder
from heeler_server.networks import robot_files
from heeler_server.vision import Vision, weights

RENDERED_FRAMES = 500
RESOLUTION_FRAMES = 100
"""From each sequence: enlarging frames to 1080p takes far longer than tracking them."""
TITLES = {
    "robot": "Heeler: all robot work, wifi",
    "update": "Heeler: Tracker.update, alone",
    "480": "Heeler: Tracker.update, 480p",
    "1080": "Heeler: Tracker.update, 1080p",
    "nano": "TrackerNano",
    "reid": "YOLOX and re-identification",
}
PEER_RATIOS = {"nano": 1 / 5, "reid": 1 / 20}
"""The most that all robot work may cost, as a share of each peer's."""


class Check(NamedTuple):
    """A measured figure, and its target."""

    name: str
    value: float
    limit: float
    unit: str


def bench(
    dataset: Path | None, config: Config, vision: Vision, seed: int, frames: int | None, memory_frames: int
) -> str:
    """With no data set, the footage is a walk through the simulator."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = dataset or _render(Path(scratch), frames)
        sequences = load_dataset(folder)
        times_ms = _time_all(sequences, config, vision, seed, frames)
        largest = max(sequences, key=lambda sequence: next(sequence.frames()).image.size)
        memory_mb = _memory_mb(folder, largest.name, config, seed, memory_frames) if memory_frames else []
    titles = {key: title for key, title in TITLES.items() if times_ms[key]}
    mean = {key: float(np.mean(times_ms[key])) for key in titles}
    worst = {key: float(np.percentile(times_ms[key], 99)) for key in titles}
    checks = [
        Check(f"All robot work over {TITLES[peer]}", mean["robot"] / mean[peer], limit, "")
        for peer, limit in PEER_RATIOS.items()
        if peer in mean
    ]
    checks.append(Check("All robot work, 99th percentile", worst["robot"], 12, " ms"))
    checks.append(Check("1080p over 480p", mean["1080"] / mean["480"], 2, ""))
    if memory_mb:
        tenth = max(1, len(memory_mb) // 10)
        growth_mb = np.median(memory_mb[-tenth:]) - np.median(memory_mb[tenth : 2 * tenth] or memory_mb)
        checks.append(Check(f"Client memory, peak in {memory_frames:,} frames", max(memory_mb), 400, " MB"))
        checks.append(Check("Client memory, second tenth to last", float(growth_mb), 10, " MB"))
    costs = text_table(
        ["CPU ms a frame", "Mean", "99th percentile", "Frames"],
        [[title, mean[key], worst[key], len(times_ms[key])] for key, title in titles.items()],
    )
    verdicts = text_table(
        ["Target", "Measured", "At most", "Met"],
        [
            [name, f"{value:.3g}{unit}", f"{limit:g}{unit}", "yes" if value <= limit else "no"]
            for name, value, limit, unit in checks
        ],
    )
    return f"{costs}\n\n{verdicts}"


def _time_all(
    sequences: list[Sequence], config: Config, vision: Vision, seed: int, frames: int | None
) -> dict[str, list[float]]:
    """Sequence by sequence, so that a change in the machine's load falls on every system alike."""
    dictionary = load_dictionary(config.dictionary)
    warm_up(config.tracker, dictionary)
    networks, decoded = networks_for(config.tracker, download=vision.name != "haar"), DecodedVideo()
    rivals = [kind for kind in PEER_RATIOS if not weights.missing(peers.NEEDS[kind])]
    times_ms: dict[str, list[float]] = defaultdict(list)

    def updates_ms(sequence: Sequence, count: int | None = None) -> list[float]:
        tracker = Tracker(config.tracker, seed=seed, dictionary=dictionary, networks=networks)
        footage = islice(sequence.frames(), count)
        tracker.start(next(footage).image, sequence.first_box)
        return _calls_ms(lambda frame: tracker.update(frame.image), footage)

    for whole in tqdm(sequences, desc="Timing", unit="sequence"):
        held = decoded.of(whole)
        sequence = excerpt(held, [frame.index for frame in islice(held.frames(), frames)])
        times_ms["update"] += updates_ms(sequence)
        for kind in rivals:
            times_ms[kind] += _calls_ms(peers.start(kind, sequence.first_box), sequence.frames())[1:]
        offline = Offline(
            config,
            PROFILES["wifi"],
            vision,
            seed=seed,
            box=sequence.first_box,
            dictionary=dictionary,
            networks=networks,
        )
        for frame in sequence.frames():
            offline.step(frame)
            times_ms["robot"].append(1000 * offline.robot_cpu_s)
        for lines in (480, 1080):
            factor = lines / min(next(sequence.frames()).size)
            times_ms[str(lines)] += updates_ms(rescaled(sequence, factor), RESOLUTION_FRAMES)
    if not times_ms["update"]:
        raise HeelerError("Timing needs a sequence of at least two frames.")
    return times_ms


def _calls_ms(function: Callable[[Frame], object], frames: Iterable[Frame]) -> list[float]:
    times_ms = []
    for frame in frames:
        began_s = time.thread_time()
        function(frame)
        times_ms.append(1000 * (time.thread_time() - began_s))
    return times_ms


def _memory_mb(folder: Path, name: str, config: Config, seed: int, frames: int) -> list[float]:
    """In a process of its own, which holds none of the server's or the lab's libraries."""
    with tempfile.TemporaryDirectory() as data:
        NetworkFolder(Path(data)).keep(robot_files())
        job = endurance.EnduranceJob(
            folder=folder, sequence=name, config=config, seed=seed, frames=frames, data=Path(data)
        )
        return _watch_memory(job)


def _watch_memory(job: endurance.EnduranceJob) -> list[float]:
    command = [sys.executable, "-m", endurance.__name__, job.model_dump_json()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        assert client.stdout
        samples = tqdm(client.stdout, desc="Memory", total=min(job.frames, endurance.SAMPLES), unit="sample")
        memory_mb = [json.loads(line) for line in samples]
    if client.returncode:
        raise HeelerError(f"The memory run ended early, with status {client.returncode}.")
    return memory_mb


def _render(folder: Path, frames: int | None) -> Path:
    rows = []
    count = min(frames or RENDERED_FRAMES, RENDERED_FRAMES)
    walk = islice(training_route(4 * RENDERED_FRAMES).frames(), count)
    with VideoWriter(folder / "video.mp4") as video:
        for frame, box in tqdm(walk, desc="Rendering", total=count, unit="frame"):
            video.write(frame.image, frame.captured_at_s)
            rows.append(f"{box.x + 1},{box.y + 1},{box.w},{box.h}\n" if box else "0,0,0,0\n")
    (folder / "groundtruth_rect.txt").write_text("".join(rows), encoding="utf-8")
    return folder
