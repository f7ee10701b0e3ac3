"""Answers one robot's frames: detect, decide who is who, and teach the bank."""

from dataclasses import replace
from functools import partial

from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.estimate import State
from heeler.types.messages import NO_TARGET, Detection, Feedback, Hello, Offer
from heeler_server.bank.store import BankStore, StoredPerson
from heeler_server.identity.appearance_evidence import CLEAR, NO_FACES, AppearanceEvidence
from heeler_server.identity.bank_learning import BankLearner
from heeler_server.identity.decision import DOUBT_REFRESH_S, Embed, Identity, Verdict
from heeler_server.identity.tracks import FaceTrack, FaceTracks
from heeler_server.vision import Vision
from heeler_server.vision.haar import detect_haar, most_neighbours
from heeler_server.vision.vision import distinct

STEADY_S = 0.25
STEADY_SURENESS = 0.7


class Session:
    """One for each run of a robot. `answer` blocks, and is called for one frame at a time."""

    def __init__(self, vision: Vision, hello: Hello, store: BankStore | None = None) -> None:
        self._vision = vision
        self._settings = hello.tracker
        self._store = store
        self._tracks = FaceTracks()
        self._target_id = NO_TARGET
        self._identity = Identity()
        self._person: StoredPerson | None = None
        self._stored = NO_FACES
        self._teacher: BankLearner | None = None

    def answer(self, offer: Offer, image: Image) -> Feedback:
        """`image` is the offer's JPEG, decoded. It may be smaller than the robot's frame."""
        scale = image.shape[1] / offer.frame_size[0]
        box = offer.estimate.box and offer.estimate.box.scaled(scale)
        feedback = self._answer(replace(offer, estimate=replace(offer.estimate, box=box)), image)
        return _scaled(feedback, 1 / scale)

    def _answer(self, offer: Offer, image: Image) -> Feedback:
        blank = Feedback(offer.sequence, offer.frame_index, offer.target_id)
        introduces = offer.introduces and offer.target_id > self._target_id
        self._take_name(offer.person, between_targets=introduces or offer.target_id == NO_TARGET)
        if introduces:
            self._target_id, self._identity, self._tracks = offer.target_id, Identity(), FaceTracks()
        if offer.target_id != self._target_id:
            return replace(blank, needs_introduction=offer.target_id > self._target_id)
        if offer.introduces and not introduces:
            return blank
        if self._settings.detection.choice == "most-neighbours":
            return self._answer_as_thesis(offer, image, blank)

        detections = self._detect(image, offer.estimate.box)
        surenesses = [self._vision.sureness(face) for face in detections]
        tracks = self._tracks.update(image, detections, surenesses, offer.captured_at_s)
        verdict = self._decide(offer, image, tracks)
        if offer.person is not None:  # named since its introduction, a target is known only by its own looks
            verdict = replace(verdict, verified=verdict.verified and self._is_named_person(verdict.track))
        verified = verdict.verified
        if self._teacher and self._person:
            self._teacher.teach(self._person, self._stored, offer, image, verdict)
            verified &= not self._teacher.impostor
        return replace(
            blank,
            detections=tuple(detections),
            target=verdict.box,
            face=verdict.track.box if verdict.track else None,
            verified=verified,
            contradicted=verdict.contradicted,
        )

    def _decide(self, offer: Offer, image: Image, tracks: list[FaceTrack]) -> Verdict:
        embed, box = partial(self._embed, image), offer.estimate.box
        if offer.target_id == NO_TARGET:
            return self._first_lock(tracks, embed)
        self._identity.placement.see(image, box, offer.captured_at_s)
        claim_confirmed = self._identity.claimed and offer.chosen and offer.estimate.state is State.TRACKING
        if not (box and (offer.introduces or claim_confirmed)):
            return self._identity.judge(offer.estimate, tracks, embed)
        verdict = self._identity.meet(box, tracks, embed, self._stored, offer.chosen)
        self._teacher = BankLearner()
        if not self._identity.claimed:
            self._teacher.hold(image, box, verdict.track)
        return verdict

    def _answer_as_thesis(self, offer: Offer, image: Image, blank: Feedback) -> Feedback:
        """Whichever face has the most neighbours is the target (van Hoof 2011, 2.2.1)."""
        settings = self._settings.detection
        shrunk_already = offer.frame_size[0] / image.shape[1]
        detections = detect_haar(image, settings.haar, max(settings.downsample / shrunk_already, 1))
        face = best.box if (best := most_neighbours(detections)) else None
        lesson = offer.estimate.box if offer.introduces else face
        if self._person and offer.chosen and lesson:
            self._person.learn(image, lesson)
        return replace(blank, detections=tuple(detections), target=face, face=face)

    def _detect(self, image: Image, box: Box | None) -> list[Detection]:
        if box is None:
            return self._vision.detect(image)
        placement = self._identity.placement
        face = placement.face_within(box)
        whole = self._vision.detect(image, placement.face_px and min(placement.face_px, face.side))
        return distinct(whole + self._vision.detect_near(image, face))

    def _embed(self, image: Image, track: FaceTrack) -> None:
        if track.embedded_at_s != track.seen_at_s:
            track.embedding = self._vision.embed(image, track.detection)
            track.embedded_at_s, track.embedded_quality = track.seen_at_s, track.quality

    def _first_lock(self, tracks: list[FaceTrack], embed: Embed) -> Verdict:
        """The stored person, or for a new name or none the largest steady face."""
        by_size = sorted(tracks, key=lambda track: -track.box.area)
        if len(self._stored):
            due = [
                t for t in by_size if t.quality >= CLEAR and t.seen_at_s - t.embedded_at_s >= DOUBT_REFRESH_S
            ]
            for track in sorted(due, key=lambda track: track.embedded_at_s)[:2]:
                embed(track)
                if self._is_named_person(track):
                    return Verdict(track, track.box, verified=True)
        if self._person and self._person.known:
            return Verdict()  # with no face stored, only the robot's search of the bank can find them
        for track in by_size:
            if self._vision.sureness(track.detection) >= STEADY_SURENESS:
                steady = track.seen_at_s - track.first_seen_at_s >= STEADY_S
                return Verdict(track, track.box) if steady else Verdict()
        return Verdict()

    def _is_named_person(self, track: FaceTrack | None) -> bool:
        likeness = AppearanceEvidence()
        likeness.stored = self._stored
        return track is not None and likeness.recognises(track)

    def _take_name(self, name: str | None, between_targets: bool) -> None:
        """Between targets the faces are read afresh, as another robot or an import may have added some."""
        if self._store and name != (self._person.name if self._person else None):
            self._person = None if name is None else self._store.person(name, self._settings)
            self._stored, self._identity.likeness.stored = self._stored_faces(), NO_FACES
        elif len(self._stored) and self._person and self._person.forgotten:
            self._stored = self._identity.likeness.stored = NO_FACES
        elif between_targets:
            self._stored = self._stored_faces()

    def _stored_faces(self) -> Floats:
        return self._person.faces() if self._person and self._vision.recognises else NO_FACES


def _scaled(feedback: Feedback, factor: float) -> Feedback:
    detections = tuple(
        Detection(
            face.box.scaled(factor), face.score, tuple((x * factor, y * factor) for x, y in face.landmarks)
        )
        for face in feedback.detections
    )
    target, face = (box and box.scaled(factor) for box in (feedback.target, feedback.face))
    return replace(feedback, detections=detections, target=target, face=face)
