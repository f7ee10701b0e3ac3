"""Builds a `Vision` from the name that a user gives, and from whichever weights can be had."""

import logging
from pathlib import Path

from heeler.networks.person_detector import PersonDetector, prepare
from heeler.networks.runtime import OnnxNetwork, Runtime
from heeler_server.detectors import check_detector
from heeler_server.vision import weights
from heeler_server.vision.built_in import GradientEmbedder, HaarFaces, HogPeople
from heeler_server.vision.own_detector import OwnDetector
from heeler_server.vision.reid import BodyEmbedder
from heeler_server.vision.sface import SFace
from heeler_server.vision.vision import Vision
from heeler_server.vision.yunet import YuNet

log = logging.getLogger(__name__)

_WITHOUT = {
    weights.YOLOX: "OpenCV's HOG detector, which finds only whole, upright people",
    weights.REID: "colours to tell bodies apart",
    weights.YUNET: "the Haar detector, which misses more faces",
    weights.SFACE: "no face recognition",
}


def load_vision(
    choice: str = "auto",
    cache: Path | None = None,
    *,
    runtime: Runtime = OnnxNetwork,
    download: bool = True,
) -> Vision:
    """`choice` is one of `heeler_server.detectors.DETECTORS`, or MODULE:CLASS. `cache` holds downloads."""
    choice = check_detector(choice)
    if ":" in choice:
        return Vision(choice, OwnDetector(choice), None, GradientEmbedder())
    wanted = () if choice == "haar" else weights.FOR_SERVER
    faults = (weights.download if download else weights.missing)(wanted, cache)
    files = {file: weights.read(file, cache) for file in wanted if file not in faults}
    cause = faults.get(weights.YUNET) or next(iter(faults.values()), None)
    if cause and choice != "auto":
        raise weights.MissingWeights(cause)
    fallback = None
    if faults:
        fallback = f"Running with {'; '.join(_WITHOUT[file] for file in faults)}. {cause}"
        log.warning("%s", fallback)
    yolox, reid, yunet = (files.get(file) for file in (weights.YOLOX, weights.REID, weights.YUNET))
    sface = files.get(weights.SFACE) if yunet else None  # it needs YuNet's landmarks
    return Vision(
        "yunet" if yunet else "haar",
        bodies=PersonDetector(prepare(yolox), runtime) if yolox else HogPeople(),
        faces=YuNet(yunet, runtime) if yunet else HaarFaces(),
        face_embedder=SFace(sface, runtime) if sface else GradientEmbedder(),
        body_embedder=BodyEmbedder(reid, runtime) if reid else None,
        recognises=bool(sface),
        fallback=fallback,
    )
