"""Answers one robot's frames: look, track everybody, decide which track is the target, and teach the bank."""

from collections.abc import Sequence

from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.detection import Kind
from heeler.types.estimate import State
from heeler.types.messages import NO_TARGET, Feedback, Hello, Offer
from heeler_server.bank.galleries import NO_EMBEDDINGS
from heeler_server.bank.store import BankStore, StoredPerson
from heeler_server.identity.anatomy import body_under, head_on
from heeler_server.identity.appearance_evidence import StoredLooks
from heeler_server.identity.bank_learning import UNRECOGNISED, BankLearner, Naming
from heeler_server.identity.decision import TargetBelief, Verdict
from heeler_server.identity.first_lock import find_stored, first_box, pick_anybody
from heeler_server.identity.framing import best_reading
from heeler_server.identity.measurement import OfferedImage
from heeler_server.identity.scene import Scene
from heeler_server.identity.survey import Focus
from heeler_server.identity.thesis_session import ThesisSession
from heeler_server.identity.tracks import PersonTrack
from heeler_server.vision import Vision


class Session:
    """One for each run of a robot. `answer` blocks, and is called for one frame at a time.

    Any thread may set `vision`, read `naming`, and call `resembles` and `vouch`.
    """

    def __init__(self, vision: Vision, hello: Hello, store: BankStore | None = None) -> None:
        self.vision = vision
        """A new one takes over at the next frame, and the lock carries on."""
        self.naming = Naming()
        self._settings, self._store = hello.tracker, store
        detection = hello.tracker.detection
        self._thesis = ThesisSession(detection) if detection.choice == "most-neighbours" else None
        self._target_id = NO_TARGET
        self._scene = Scene()
        self._target: TargetBelief | None = None
        """`None` too while the robot's lock is only its own claim to have found a stored person."""
        self._learner = BankLearner()
        self._person: StoredPerson | None = None
        self._stored = self._read(None, vision)
        self._vouched: tuple[int, str] | None = None

    def answer(self, offer: Offer, image: Image) -> Feedback:
        """`image` is the offer's JPEG, decoded. It may be smaller than the robot's frame."""
        asked, vision = (offer.sequence, offer.frame_index, offer.target_id), self.vision
        introduces = offer.introduces and offer.target_id > self._target_id
        if introduces:
            self._scene, self._target, self._learner = Scene(), None, BankLearner()
            self._target_id = offer.target_id
        self._take_name(offer.person, vision, between_targets=introduces or offer.target_id == NO_TARGET)
        if offer.target_id != self._target_id:
            return Feedback(*asked, needs_introduction=offer.target_id > self._target_id)
        if offer.introduces and not introduces:
            return Feedback(*asked)
        if self._thesis:
            feedback = self._thesis.answer(offer, image, self._person)
            self.naming = self._thesis.naming
            return feedback

        picture = OfferedImage(vision, image, offer.frame_size, offer.captured_at_s)
        seen = self._look(offer, picture)
        verdict = self._decide(offer, picture, seen)
        verified = self._teach(offer, verdict)
        measurement = verdict.track.measurement if verdict.track else None
        return Feedback(
            *asked,
            detections=tuple(
                found for t in seen for found in (t.measurement.body, t.measurement.face) if found
            ),
            target=verdict.box,
            face=measurement.face.box if measurement and measurement.face else None,
            body=measurement.body.box if measurement and measurement.body else None,
            supported=verdict.supported and verdict.box is None,
            verified=verified,
            contradicted=verdict.contradicted,
        )

    def resembles(self, target_id: int, name: str) -> bool | None:
        """Whether that target is the person stored under `name`, or `None` if there is no telling."""
        vision, learner = self._stored.vision, self._learner
        face, body = learner.face, learner.body
        if target_id != self._target_id or vision is not self._stored.vision:
            return None
        return self._read(self._open(name, vision), vision).recognise(face, body)

    def vouch(self, target_id: int, name: str) -> None:
        """An operator was asked, and says that this target is that person whatever the bank makes of them."""
        self._vouched = target_id, name.casefold()

    def _look(self, offer: Offer, picture: OfferedImage) -> list[PersonTrack]:
        warp, box, target = self._scene.predict(picture, offer.turned), offer.estimate.box, self._target
        if target is None:  # the box may be round a head or round a body
            foci = [Focus(box, head_on(box)), Focus(body_under(box), box)] if box else []
            return self._scene.look(picture, foci if box and box.h > 1.6 * box.w else foci[::-1])
        target.predict(picture.at_s, warp)
        by_face = target.framing.kind is Kind.FACE or not picture.vision.body_embedder
        return self._scene.look(picture, target.foci(picture, box), target.track, target.prospect, by_face)

    def _decide(self, offer: Offer, picture: OfferedImage, seen: Sequence[PersonTrack]) -> Verdict:
        if self._target:
            return self._target.decide(offer, picture, seen, self._scene.tracks)
        box = offer.estimate.box
        if offer.target_id == NO_TARGET:
            return self._first_lock(seen)
        if box and offer.estimate.state is State.TRACKING and (offer.chosen or not self._stored):
            return self._enrol(picture, box, seen)
        under, _ = best_reading(box, [track.measurement for track in seen]) if box else (None, None)
        if track := find_stored(self._stored, seen):
            return self._enrol(picture, box if box and track.measurement is under else first_box(track), seen)
        faces = [track.face_looks for track in seen if track.measurement is under]
        return Verdict(contradicted=any(self._stored.by_face(face) is False for face in faces))

    def _enrol(self, picture: OfferedImage, box: Box, seen: Sequence[PersonTrack]) -> Verdict:
        self._target = TargetBelief(picture, box, seen)
        track = self._target.track
        self._learner.hold(picture, box, track)
        return Verdict(track, box, certain=True) if track else Verdict(supported=True)

    def _first_lock(self, seen: Sequence[PersonTrack]) -> Verdict:
        """With nothing stored that can verify a known name, only the robot's own search can find them."""
        if self._stored:
            track = find_stored(self._stored, seen)
        else:
            track = None if self._person and self._person.known else pick_anybody(seen)
        return Verdict(track, first_box(track)) if track else Verdict()

    def _teach(self, offer: Offer, verdict: Verdict) -> bool:
        """Returns whether the answer is verified: under a name, as the person stored under it."""
        if self._target is None:
            self.naming = Naming(offer.target_id, offer.person, held_back=offer.person and UNRECOGNISED)
            return verdict.track is not None and bool(self._stored)
        learner = self._learner
        vouched = self._vouched == (offer.target_id, (offer.person or "").casefold())
        learner.teach(self._person, self._stored, offer, verdict, vouched)
        self.naming = Naming(offer.target_id, offer.person, learner.stored, learner.held_back)
        return verdict.track is not None and (offer.person is None or learner.verified)

    def _take_name(self, name: str | None, vision: Vision, between_targets: bool) -> None:
        """Between targets the bank is read afresh, as another robot or an import may have added to it."""
        person, switched = self._person, vision is not self._stored.vision
        if switched:
            self._learner.forget_embeddings()
            for track in self._scene.tracks:
                track.forget_embeddings()
            if self._target:
                self._target.recognition.switch_to(vision)
        if name != (person.name if person else None) or (switched and not (person and person.forgotten)):
            self._person = None if name is None else self._open(name, vision)
        if (
            self._person is not person
            or switched
            or between_targets
            or (self._stored and person and person.forgotten)
        ):
            self._stored = self._read(self._person, vision)

    def _open(self, name: str, vision: Vision) -> StoredPerson | None:
        body_model = vision.body_embedder.model_id if vision.body_embedder else None
        return self._store.person(name, self._settings, body_model=body_model) if self._store else None

    @staticmethod
    def _read(person: StoredPerson | None, vision: Vision) -> StoredLooks:
        faces, bodies = (person.faces(), person.bodies().today) if person else (NO_EMBEDDINGS, NO_EMBEDDINGS)
        return StoredLooks(vision, faces if vision.recognises else NO_EMBEDDINGS, bodies, len(faces) > 0)
