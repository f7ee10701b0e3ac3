"""Picks a target for a robot that has none: the person stored under its name, or else a likely one."""

import math
from collections.abc import Sequence

from heeler.types.box import Box
from heeler_server.identity.appearance_evidence import StoredLooks
from heeler_server.identity.decision import CANDIDATES_PER_FRAME
from heeler_server.identity.tracks import PersonTrack
from heeler_server.identity.tuning import TUNING


def first_box(track: PersonTrack) -> Box:
    """A lock that Heeler takes by itself begins on the face if there is one."""
    return track.measurement.face.box if track.measurement.face else track.measurement.box


def find_stored(stored: StoredLooks, seen: Sequence[PersonTrack]) -> PersonTrack | None:
    """The track that the bank recognises, one that moves before one that does not."""

    def embedded_at_s(track: PersonTrack) -> float:
        return max((looks.at_s for looks in (track.face_looks, track.body_looks) if looks), default=-math.inf)

    def recognised(track: PersonTrack) -> bool:
        by_body = track.age_s >= TUNING.hold_s and not track.measurement.at_side
        return bool(stored.recognise(track.face_looks, track.body_looks if by_body else None))

    worth_it = [t for t in seen if t.measurement.face_quality >= TUNING.clear_face or len(stored.bodies)]
    for track in sorted(worth_it, key=embedded_at_s)[:CANDIDATES_PER_FRAME]:
        track.refresh(TUNING.refresh_s)
    found = [track for track in seen if track.measurement.is_sure and recognised(track)]
    for track in found:
        track.embed_face()  # a body's word stands only if the face does not object
    return _likeliest([track for track in found if recognised(track)], least_age_s=0)


def pick_anybody(seen: Sequence[PersonTrack]) -> PersonTrack | None:
    """The largest who has moved, so not a poster; failing that, the largest."""
    return _likeliest([track for track in seen if track.measurement.is_sure], TUNING.hold_s)


def _likeliest(tracks: list[PersonTrack], least_age_s: float) -> PersonTrack | None:
    steady = [track for track in tracks if track.age_s >= least_age_s]
    moving = [track for track in steady if abs(track.travel_heads) > TUNING.moved_heads]
    if not moving and len(tracks) > 1 and max(track.age_s for track in tracks) < TUNING.patience_s:
        return None
    return max(moving or steady, key=lambda track: track.measurement.head.side, default=None)
