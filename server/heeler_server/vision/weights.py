"""Every network that Heeler runs: where its weights come from, and how they are found and checked."""

import hashlib
import os
import re
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs

from heeler.errors import HeelerError

SILENCE_S = 5.0
"""A host that says nothing for this long is given up."""
DEADLINE_S = 300.0
"""For all the files together, which needs about 0.5 Mbit/s."""


@dataclass(frozen=True)
class Weights:
    """One published ONNX file."""

    file: str
    purpose: str
    source: str
    """The address of the folder that holds it."""
    licence: str
    size_bytes: int
    sha256: str

    @property
    def url(self) -> str:
        """At the mirror that `HEELER_MODELS_URL` names, or else at its maker's own address."""
        return f"{(os.environ.get('HEELER_MODELS_URL') or self.source).rstrip('/')}/{self.file}"

    @property
    def shown_url(self) -> str:
        """Without a mirror's user and password."""
        return re.sub(r"//[^/]*@", "//", self.url)


_NANOTRACK = "https://raw.githubusercontent.com/HonglinChu/SiamTrackers/master/NanoTrack/models/nanotrackv2"

YOLOX = Weights(
    "yolox_nano.onnx",
    "finds people",
    "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0",
    "Apache-2.0",
    3_659_407,
    "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
)
REID = Weights(
    "person-reidentification-retail-0267.onnx",
    "tells people apart",
    "https://storage.openvinotoolkit.org/repositories/open_model_zoo/2023.0/models_bin/1/"
    "person-reidentification-retail-0287",
    "Apache-2.0",
    3_571_437,
    "ca531dc7b2f0efabc6d26b128dbf6a5e9c7b634339acdb36d11476f999f2c186",
)
YUNET = Weights(
    "face_detection_yunet_2023mar.onnx",
    "finds faces",
    "https://huggingface.co/opencv/face_detection_yunet/resolve/main",
    "MIT",
    232_589,
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
SFACE = Weights(
    "face_recognition_sface_2021dec_int8bq.onnx",
    "recognises faces",
    "https://huggingface.co/opencv/face_recognition_sface/resolve/main",
    "Apache-2.0",
    10_667_852,
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
NANOTRACK_BACKBONE = Weights(
    "nanotrack_backbone_sim.onnx",
    "the robot's learned cue",
    _NANOTRACK,
    "Apache-2.0",
    1_056_849,
    "530bdd0cd00f19afab79a863e71ba71e3312395a5dc9151af675082bdaaa2fc4",
)
NANOTRACK_HEAD = Weights(
    "nanotrack_head_sim.onnx",
    "the robot's learned cue",
    _NANOTRACK,
    "Apache-2.0",
    726_198,
    "0d8c0637be849f092cc7236cae02e55c8b9455ebe37ba50601d6115db4247cd9",
)
VITTRACK = Weights(
    "object_tracking_vittrack_2023sep.onnx",
    "a peer in `heeler eval`",
    "https://huggingface.co/opencv/object_tracking_vittrack/resolve/main",
    "Apache-2.0",
    714_726,
    "2990f0b7cd44d92afa48cd97db6de7be113fc1d9594fddb74e2725c10478e91d",
)

FOR_SERVER = (YOLOX, REID, YUNET, SFACE)
MANIFEST = (*FOR_SERVER, NANOTRACK_BACKBONE, NANOTRACK_HEAD, VITTRACK)


class MissingWeights(HeelerError):
    """No sound copy of a file is on this machine."""


def default_cache() -> Path:
    """Where `heeler serve` keeps its downloads by default, so that every command shares them."""
    data = os.environ.get("HEELER_SERVER_DATA")
    return Path(data or platformdirs.user_data_path("heeler", appauthor=False) / "server") / "models"


def locate(weights: Weights, cache: Path | None = None) -> Path:
    """A sound copy, in the folder that `HEELER_MODELS` names or under `cache` or the default one."""
    cache, chosen = cache or default_cache(), os.environ.get("HEELER_MODELS")
    paths = [Path(chosen).expanduser() / weights.file] if chosen else []
    faults = []
    for path in filter(
        os.path.isfile, [*paths, *cache.rglob(weights.file), *default_cache().rglob(weights.file)]
    ):
        try:
            if path.stat().st_size == weights.size_bytes and _sha256(path) == weights.sha256:
                return path
            faults.append(f"{path} has the wrong checksum.")
        except OSError as error:
            faults.append(f"Cannot read {path}: {error.strerror}.")
    raise MissingWeights(faults[0] if faults else f"{weights.file} is not in {chosen or cache}.")


def read(weights: Weights, cache: Path | None = None) -> bytes:
    """The bytes of the copy that `locate` finds."""
    return locate(weights, cache).read_bytes()


def fetch(weights: Weights, cache: Path | None = None) -> bytes:
    """As `read`, after a download if that is needed."""
    if failures := download([weights], cache):
        raise MissingWeights(failures[weights])
    return read(weights, cache)


def missing(wanted: Iterable[Weights], cache: Path | None = None) -> dict[Weights, str]:
    """Those of which there is no sound copy, each with the reason."""
    reasons = {}
    for weights in dict.fromkeys(wanted):
        try:
            locate(weights, cache)
        except MissingWeights as error:
            reasons[weights] = str(error)
    return reasons


def download(
    wanted: Iterable[Weights], cache: Path | None = None, progress: Callable[[int], object] = int
) -> dict[Weights, str]:
    """Downloads what is missing, side by side. Returns within `DEADLINE_S`, with what failed and why.

    `progress` is given the size of each piece that arrives. The threads never delay the program's exit.
    """
    cache = cache or default_cache()
    lacking = missing(wanted, cache)
    if lacking:
        import pooch  # noqa: F401  In a thread, a missing extra would go unseen until the deadline.
    until_s = time.monotonic() + DEADLINE_S
    jobs: dict[Weights, Future[str | None]] = {weights: Future() for weights in lacking}

    def work(weights: Weights) -> None:
        jobs[weights].set_result(_retrieve(weights, cache, until_s, progress))

    for weights in jobs:
        threading.Thread(target=work, args=[weights], name="weights", daemon=True).start()
    wait(jobs.values(), DEADLINE_S)
    return {
        weights: f"{lacking[weights]} It could not be had from {weights.shown_url}: {cause}. Run "
        "`heeler models` where that address can be reached, and set HEELER_MODELS to a folder with the files."
        for weights, job in jobs.items()
        if (cause := job.result() if job.done() else f"not finished after {DEADLINE_S:g} s")
    }


def _retrieve(weights: Weights, cache: Path, until_s: float, progress: Callable[[int], object]) -> str | None:
    """`None` once the file is in place, or else what went wrong."""
    offline = os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "true", "yes")
    if offline and not os.environ.get("HEELER_MODELS_URL"):
        return "HF_HUB_OFFLINE is set"
    import pooch  # slow to import, and not needed with the weights in place
    import requests

    def bounded(url: str, path: str, owner: Any) -> None:
        with Path(path).open("wb") as file:
            get = pooch.HTTPDownloader(timeout=SILENCE_S, chunk_size=16384)
            get(url, _BoundedFile(file, weights.size_bytes, until_s, progress), owner)

    pooch.get_logger().setLevel("WARNING")
    try:
        _sweep(cache)
        pooch.retrieve(weights.url, weights.sha256, weights.file, cache, downloader=bounded)
    except requests.HTTPError as error:
        return f"it answered {error.response.status_code}" if error.response is not None else str(error)
    except requests.Timeout:
        return f"no answer for {SILENCE_S:g} s"
    except requests.RequestException as error:
        return f"the connection failed ({type(error).__name__})"
    except TimeoutError:
        return f"not finished after {DEADLINE_S:g} s"
    except OSError as error:
        return f"cannot write in {cache} ({error.strerror or error})"
    except ValueError:
        return "what it sent has the wrong checksum"
    return None


def _sweep(cache: Path) -> None:
    """Deletes the pieces that a killed download left."""
    for piece in cache.glob("tmp????????"):
        with suppress(OSError):
            if piece.stat().st_mtime < time.time() - DEADLINE_S:
                piece.unlink()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass
class _BoundedFile:
    """Ends a download that outgrows the published size, or its deadline."""

    file: BinaryIO
    size_bytes: int
    until_s: float
    progress: Callable[[int], object]

    def write(self, piece: bytes) -> None:
        if time.monotonic() > self.until_s:
            raise TimeoutError
        if self.file.tell() + len(piece) > self.size_bytes:
            raise ValueError("longer than the published file")
        self.progress(self.file.write(piece))

    def flush(self) -> None:
        self.file.flush()
