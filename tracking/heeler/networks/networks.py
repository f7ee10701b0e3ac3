"""The networks that a tracker can use."""

from dataclasses import dataclass

import numpy as np

from heeler.networks.nanotrack import NanoTrack, template_patch
from heeler.networks.person_detector import PersonDetector
from heeler.networks.reid import ReidEmbedder
from heeler.networks.runtime import OnnxNetwork, Runtime
from heeler.types.box import Box


@dataclass(frozen=True)
class Networks:
    """Each is optional. They keep nothing about a target, so any number of trackers can share them."""

    nanotrack: NanoTrack | None = None
    """The learned cue."""
    detector: PersonDetector | None = None
    embedder: ReidEmbedder | None = None
    """With the detector, it lets the tracker check by itself who it is following."""

    @classmethod
    def load(
        cls,
        nanotrack_backbone: bytes | None = None,
        nanotrack_head: bytes | None = None,
        reid: bytes | None = None,
        person_detector: bytes | None = None,
        runtime: Runtime = OnnxNetwork,
    ) -> "Networks":
        """From the bytes of prepared ONNX files. Each network is run once, since its first run is slow."""
        image, box = np.zeros((128, 128, 3), np.uint8), Box(48, 32, 32, 64)
        nanotrack = detector = embedder = None
        if nanotrack_backbone and nanotrack_head:
            nanotrack = NanoTrack(nanotrack_backbone, nanotrack_head, runtime)
            nanotrack.search(nanotrack.features(template_patch(image, box)), image, box)
        if person_detector:
            detector = PersonDetector(person_detector, runtime)
            detector.detect([image])
        if reid:
            embedder = ReidEmbedder(reid, runtime)
            embedder.embed(image, [box])
        return cls(nanotrack, detector, embedder)
