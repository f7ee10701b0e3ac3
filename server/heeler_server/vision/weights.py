"""Finds the face models' weights, and checks them."""

import hashlib
import os
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from heeler.errors import HeelerError

HUB_PATIENCE_S = 5.0


@dataclass(frozen=True)
class Weights:
    repository: str
    file: str
    sha256: str


YUNET = Weights(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
SFACE = Weights(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)


def fetch(weights: Weights, cache: Path | None) -> bytes:
    """From the folder that `HEELER_MODELS` names, else from the Hugging Face hub by way of `cache`."""
    folder = os.environ.get("HEELER_MODELS")
    path = Path(folder or "").expanduser() / weights.file
    if not (folder and path.is_file()):
        try:
            path = _from_hub(weights, cache)
        except Exception as error:  # the hub's client passes on whatever its HTTP library raises
            place = f"is not in {folder}, and " if folder else ""
            raise HeelerError(
                f"{weights.file} {place}could not be had from the Hugging Face hub ({type(error).__name__}). "
                f"{_advice(weights)}"
            ) from None
    try:
        data = path.read_bytes()
    except OSError as error:
        raise HeelerError(f"Cannot read {path}: {error.strerror}. Let the server's user read it.") from None
    if hashlib.sha256(data).hexdigest() != weights.sha256:
        raise HeelerError(f"{path} has the wrong checksum. {_advice(weights)}")
    return data


def _advice(weights: Weights) -> str:
    return (
        f"Download it from https://huggingface.co/{weights.repository}, and set HEELER_MODELS to its folder."
    )


def _from_hub(weights: Weights, cache: Path | None) -> Path:
    import huggingface_hub as hub  # slow to import, and not needed with local weights
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    with suppress(FileNotFoundError):
        return Path(
            hub.hf_hub_download(weights.repository, weights.file, cache_dir=cache, local_files_only=True)
        )

    # The hub's client retries for minutes, and no timeout of its own covers a silent name server.
    answer: Future[object] = Future()

    def ask() -> None:
        try:
            answer.set_result(hub.get_hf_file_metadata(hub.hf_hub_url(weights.repository, weights.file)))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, name="hub", daemon=True).start()
    answer.result(HUB_PATIENCE_S)
    return Path(hub.hf_hub_download(weights.repository, weights.file, cache_dir=cache))
