"""One particle filter in room coordinates, weighed by every camera."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from heeler.dictionary import Dictionary
from heeler.room.camera import CalibratedCamera, level_axes
from heeler.room.clothes_gallery import ClothesGallery, Frames
from heeler.room.head import MOUTH_BELOW_M, face_evidence
from heeler.room.people import Faces, TriangulatedPerson, find_people
from heeler.room.view import RoomView
from heeler.room.walker import Walker
from heeler.settings import TrackerSettings
from heeler.types.arrays import Floats, Image
from heeler.types.box import Box
from heeler.types.detection import Detection
from heeler.types.estimate import State
from heeler.types.frame import Frame

_UNSEEN_S = 0.8
_UNPLACED_S = 3.0
"""The cues of one view give no depth. A face does, by its size, and so do the cues of two views."""
_SURVEY_S = 0.19
"""Whole frames are searched for faces this often. In between, only the place of the head is."""
_LEARNING_RATE = 0.2
_SEEN = 1.0
"""A view sees the head when its cues' mean log-likelihood ratio exceeds this."""
_FITS = 3.0
"""A face is the person's when its log-likelihood ratio exceeds this."""
_ADRIFT_M = 0.08
_REACH_M = 0.35
"""A face triangulated between these distances from the estimate is the same person, and draws particles."""
_SEARCH_POINTS = 400
_NEAR_SPREAD_M = (0.2, 0.2, 0.03)
_SEARCH_SPREAD_M = (0.5, 0.5, 0.05)


class FaceFinder(Protocol):
    """A face detector that can search a whole image, or only round a box."""

    def detect(self, image: Image) -> list[Detection]: ...

    def detect_near(self, image: Image, box: Box) -> list[Detection]: ...

    @property
    def sureness(self) -> Callable[[Detection], float]: ...


@dataclass(frozen=True, eq=False)
class RoomEstimate:
    """Where the person's mouth is, in room coordinates."""

    state: State
    mouth_m: Floats | None
    """`None` exactly when the state is lost."""


LOST = RoomEstimate(State.LOST, None)


class RoomTracker:
    """Follows the person whose mouth is at `at_m`, or else the first whose face two cameras see."""

    def __init__(
        self,
        cameras: Sequence[CalibratedCamera],
        settings: TrackerSettings | None = None,
        *,
        at_m: Sequence[float] | None = None,
        detector: FaceFinder | None = None,
        dictionary: Dictionary | None = None,
        seed: int = 0,
    ) -> None:
        self._settings = settings or TrackerSettings()
        self._rng = np.random.default_rng(seed)
        self._detector = detector
        self._axes = level_axes(cameras)
        self.views = {camera: RoomView(camera, self._settings, self._rng, dictionary) for camera in cameras}
        self.survey: Faces = {}
        """Every face in the frames of the last step, if it searched them whole."""
        self._identity = ClothesGallery(self._axes[2])
        self._last_m = None if at_m is None else np.array(at_m, float)
        self._walker = None if self._last_m is None else self._walker_at(self._last_m)
        self._unproven_m = self._last_m if detector else None
        """`at_m`, until what is there has moved or shown its face to two cameras."""
        self._time_s: float | None = None
        self._seen_s = self._placed_s = self._surveyed_s = -np.inf

    def step(self, frames: Frames, time_s: float) -> RoomEstimate:
        """`frames` has the nearest frame of each camera that has one, on the clock of `time_s`."""
        if self._time_s is None:
            self._seen_s = self._placed_s = time_s
        elif self._walker:
            self._walker.advance(max(time_s - self._time_s, 0.0))
        self._time_s, self.survey = time_s, {}
        people: list[TriangulatedPerson] = []
        if due := time_s - self._surveyed_s >= _SURVEY_S:
            self._surveyed_s = time_s
            if self._detector:
                self.survey = {camera: self._detector.detect(frame.image) for camera, frame in frames.items()}
            people = find_people(self.survey)
            self._identity.follow_bystanders(frames, people, self._walker.mouth_m if self._walker else None)
            self._reconsider(frames, people, time_s)
        if not (walker := self._walker):
            return LOST

        by_face, by_cues = self._weigh(walker, frames, time_s)
        mouth_m = walker.mouth_m
        if len(by_face) >= 2 and self._identity.is_bystander({c: frames[c] for c in by_face}, mouth_m):
            self._walker = None
            return LOST
        self._learn_heads(frames, walker.centre_m, by_face)
        if due and len(by_face if self._detector else by_cues) >= 2:
            self._identity.learn_target(frames, mouth_m, people)
        return self._judge(mouth_m, by_face, by_cues, time_s)

    def _judge(
        self, mouth_m: Floats, by_face: set[CalibratedCamera], by_cues: set[CalibratedCamera], time_s: float
    ) -> RoomEstimate:
        # Cues that learned their models at `at_m` would see a head there even if it were a bare wall.
        if self._unproven_m is not None and (
            len(by_face) >= 2 or math.dist(mouth_m, self._unproven_m) > _REACH_M
        ):
            self._unproven_m = None
        if by_face or by_cues:
            self._seen_s = time_s
        if by_face or (len(by_cues) >= 2 and self._unproven_m is None):
            self._placed_s, self._last_m = time_s, mouth_m
            return RoomEstimate(State.TRACKING, mouth_m)
        if time_s - self._seen_s <= _UNSEEN_S and time_s - self._placed_s <= _UNPLACED_S:
            return RoomEstimate(State.COASTING, mouth_m)
        self._walker = None
        return LOST

    def _walker_at(self, mouth_m: Floats) -> Walker:
        return Walker(mouth_m, self._axes, self._settings, self._rng)

    def _weigh(
        self, walker: Walker, frames: Frames, time_s: float
    ) -> tuple[set[CalibratedCamera], set[CalibratedCamera]]:
        """Returns the cameras that see the person's face, and those whose cues see the head."""
        faces = {camera: self._faces_near(camera, frame, walker.centre_m) for camera, frame in frames.items()}
        for person in find_people({camera: list(found) for camera, found in faces.items()}):
            if _ADRIFT_M < math.dist(person.mouth_m, walker.mouth_m) < _REACH_M:
                walker.propose(person.mouth_m)
        cues, fits = {}, {}
        for camera, frame in frames.items():
            lead_s = frame.captured_at_s - time_s
            cues[camera] = self.views[camera].evidence(frame.image, walker.centres_m(lead_s))
            fits[camera] = face_evidence(camera, walker.mouths_m(lead_s), faces[camera])
        # A face is surer than a cue, which can take an occluder for the head. Two faces fix the place alone.
        with_face = {camera for camera in frames if fits[camera].max() > _FITS}
        cue_say = max(0.0, 1 - len(with_face) / 2)
        terms = [fits[c] + (0 if c in with_face else cue_say * cues[c]) for c in frames]
        walker.filter.weigh(sum(terms, np.zeros(self._settings.particles)))
        weights = walker.filter.weights
        by_face = {camera for camera in frames if weights @ fits[camera] > _FITS}
        return by_face, {camera for camera in frames if weights @ cues[camera] > _SEEN}

    def _faces_near(self, camera: CalibratedCamera, frame: Frame, centre_m: Floats) -> dict[Detection, float]:
        """Each with the detector's sureness."""
        if not (self._detector and (box := self.views[camera].head_box(centre_m))):
            return {}
        return {face: self._detector.sureness(face) for face in self._detector.detect_near(frame.image, box)}

    def _learn_heads(self, frames: Frames, centre_m: Floats, by_face: set[CalibratedCamera]) -> None:
        """Only where faces vouch for the place, so that no view comes to follow the wall."""
        for camera, frame in frames.items():
            view = self.views[camera]
            vouched = self._settings.policy == "guarded" and (camera in by_face or len(by_face) >= 2)
            if (box := view.head_box(centre_m)) and camera.shows(np.array(box.centre), box.w / 2):
                view.learn(frame.image, box, _LEARNING_RATE * vouched)

    def _reconsider(self, frames: Frames, people: Sequence[TriangulatedPerson], time_s: float) -> None:
        """Start afresh on someone who is likelier to be the target than whoever is followed now."""
        found = [(person.mouth_m, {c: frames[c] for c in person.faces}) for person in people]
        if not (candidates := found if self._detector else self._heads_near_last(frames)):
            return
        merits = [self._merit(*candidate) for candidate in candidates]
        merit, mouth_m = max(merits), candidates[int(np.argmax(merits))][0]
        if self._walker:
            followed_m = self._walker.mouth_m
            if math.dist(mouth_m, followed_m) < 2 * _ADRIFT_M:
                return
            if not self._detector:
                self._walker.propose(mouth_m)  # The cues alone are not sure enough to overrule the particles.
                return
            if self._identity.known:
                merit -= max(0, self._identity.match(frames, followed_m))
        if merit > 0:
            self._walker = self._walker_at(mouth_m)
            self._seen_s = self._placed_s = time_s

    def _merit(self, mouth_m: Floats, seen_in: Frames) -> float:
        """Above 0 for someone who may be the target."""
        if self._last_m is None:
            return len(seen_in)
        if self._identity.known:
            return self._identity.match(seen_in, mouth_m)
        return _REACH_M - math.dist(mouth_m, self._last_m)

    def _heads_near_last(self, frames: Frames) -> list[tuple[Floats, Frames]]:
        """With no detector: the place near the last one where the cues of two cameras best see a head."""
        if self._last_m is None or len(frames) < 2:
            return []
        spread_m = _NEAR_SPREAD_M if self._walker else _SEARCH_SPREAD_M
        centres_m = self._last_m + self._rng.normal(0, spread_m, (_SEARCH_POINTS, 3)) @ self._axes
        ratios = np.array([self.views[c].evidence(frame.image, centres_m) for c, frame in frames.items()])
        best = ratios.sum(axis=0).argmax()
        seen_in = {
            c: frame
            for (c, frame), ratio in zip(frames.items(), ratios[:, best], strict=True)
            if ratio > _SEEN
        }
        return [(centres_m[best] - MOUTH_BELOW_M * self._axes[2], seen_in)] if len(seen_in) >= 2 else []
