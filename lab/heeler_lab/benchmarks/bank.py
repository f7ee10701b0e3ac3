"""How large and how quick one person's bank is after very many detections, beside the thesis's list."""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from heeler.bank.bank import Bank, scene_histogram
from heeler.bank.codec import unpack
from heeler.bank.profile import Describer
from heeler.errors import HeelerError
from heeler.settings import TrackerSettings
from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler_protos import bank_file
from heeler_server.bank.embeddings import SFACE_DIMENSIONS
from heeler_server.bank.store import BankStore

LIGHTINGS = 200
STAY = 50
"""Detections in a row under one lighting."""
WRONG_SHARE = 0.02
_FACE = Box(85.0, 32.0, 55.0, 60.0)


@dataclass(frozen=True)
class Figures:
    """The size of a bank, and the time that it takes to learn and to look up."""

    entries: int
    stored_bytes: int
    """All the files of a running server, its log included."""
    wire_bytes: int
    learn_ms: float
    histogram_ms: float
    """Of a 640x480 frame."""
    look_up_ms: float
    list_bytes: int
    """Every pair as float32, as in the thesis."""
    list_look_up_ms: float


def sightings(rng: np.random.Generator) -> Iterator[tuple[Image, Box]]:
    """A portrait under many lightings, with a box that jitters and is sometimes somewhere else."""
    portrait = cv2.resize(skimage.data.astronaut()[:, :, ::-1], (256, 256), interpolation=cv2.INTER_AREA)
    gains = rng.uniform(0.25, 1.3, (LIGHTINGS, 1)) * rng.uniform(0.6, 1.2, (LIGHTINGS, 3))
    while True:
        lit = (portrait * gains[rng.integers(LIGHTINGS)]).clip(0, 255).astype(np.uint8)
        for _ in range(STAY):
            wrong = rng.random() < WRONG_SHARE
            centre = rng.uniform(30, 226, 2) if wrong else rng.normal(_FACE.centre, 2.5)
            yield lit, Box.around(centre[0], centre[1], _FACE.w, _FACE.h).grown(rng.uniform(0.9, 1.1))


def measure(settings: TrackerSettings, detections: int) -> Figures:
    """Teach a real store, one commit a detection, and time look-ups in the bank that results."""
    describer, rng = Describer(settings), np.random.default_rng(0)
    if not describer.profile:
        raise HeelerError("These settings keep no bank. Try the preset default or thesis-learning.")
    cv2.setNumThreads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder, BankStore(Path(folder)) as store:
        person, identity = store.person("Sample", settings), rng.normal(size=SFACE_DIMENSIONS)
        roots, learn_s = [], 0.0
        for image, box in tqdm(
            islice(sightings(rng), detections), total=detections, leave=False, disable=None
        ):
            embedding = identity + rng.normal(0, 0.6, SFACE_DIMENSIONS)
            began_s = time.thread_time()
            if not person.learn(image, box, embedding):
                raise HeelerError(f"Could not store a detection in {folder}.")
            learn_s += time.thread_time() - began_s
            roots.append(np.sqrt(scene_histogram(image, settings.bank.scene)))
        stored_bytes = sum(path.stat().st_size for path in Path(folder).iterdir())
        (shelf,) = bank_file.from_bytes(store.export("Sample"), "The export").shelves

        bank = Bank(settings.bank, (unpack(entry.data, shelf.profile, entry.id) for entry in shelf.entries))
        scene, models, _ = describer.describe(image, box)
        frame, listed = cv2.resize(image, (640, 480)), np.array(roots)
        return Figures(
            entries=len(bank),
            stored_bytes=stored_bytes,
            wire_bytes=shelf.ByteSize(),
            learn_ms=learn_s / detections * 1000,
            histogram_ms=_median_ms(lambda: scene_histogram(frame, settings.bank.scene), 1000),
            look_up_ms=_median_ms(lambda: bank.nearest(scene), 1000),
            list_bytes=detections * (scene.nbytes + sum(model.nbytes for model in models.values())),
            list_look_up_ms=_median_ms(lambda: (listed @ np.sqrt(scene)).argmax(), 20),
        )


def _median_ms(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began_s = time.thread_time()
        work()
        times.append(time.thread_time() - began_s)
    return float(np.median(times)) * 1000
