"""The server of van Hoof 2011, section 2.2.1, which knows nothing of who is who."""

from dataclasses import replace

from heeler.settings import DetectionSettings
from heeler.types.arrays import Image
from heeler.types.messages import Feedback, Offer
from heeler_server.bank.store import StoredPerson
from heeler_server.identity.bank_learning import NO_VIEW, UNCONFIRMED, Naming
from heeler_server.vision.haar import detect_haar, most_neighbours
from heeler_server.vision.vision import rescaled


class ThesisSession:
    """Whichever face has the most neighbours is the target."""

    def __init__(self, settings: DetectionSettings) -> None:
        self.naming = Naming()
        self._settings = settings

    def answer(self, offer: Offer, image: Image, person: StoredPerson | None) -> Feedback:
        scale = image.shape[1] / offer.frame_size[0]
        shrunk_already = offer.frame_size[0] / image.shape[1]
        faces = detect_haar(image, self._settings.haar, max(self._settings.downsample / shrunk_already, 1))
        face = best.box if (best := most_neighbours(faces)) else None
        lesson = offer.estimate.box.scaled(scale) if offer.introduces and offer.estimate.box else face

        naming = Naming(offer.target_id, offer.person)
        stored = self.naming == replace(naming, stored=True)
        if person and offer.chosen and lesson:
            stored |= person.learn(image, lesson)
        held_back = (
            None if stored or not person else person.trouble or (NO_VIEW if offer.chosen else UNCONFIRMED)
        )
        self.naming = replace(naming, stored=stored, held_back=held_back)

        face = face and face.scaled(1 / scale)
        detections = tuple(rescaled(found, 1 / scale) for found in faces)
        return Feedback(
            offer.sequence, offer.frame_index, offer.target_id, detections, target=face, face=face
        )
