"""The re-identification network, as one of the server's embedders."""

from collections.abc import Sequence

from heeler.networks.reid import ReidEmbedder, repair
from heeler.networks.runtime import Runtime
from heeler.types.arrays import Floats, Image
from heeler.types.detection import Detection
from heeler_server.vision.interfaces import Cosines


class BodyEmbedder:
    """Knows a person from any side, for as long as they wear the same clothes."""

    model_id = ReidEmbedder.model_id
    cosines = Cosines(other=0.15, same=0.79)

    def __init__(self, published: bytes, runtime: Runtime) -> None:
        self._embedder = ReidEmbedder(repair(published), runtime)

    def embed(self, image: Image, detections: Sequence[Detection]) -> Floats:
        return self._embedder.embed(image, [detection.box for detection in detections])
