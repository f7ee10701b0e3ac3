"""Keeps a track for everybody: links each frame's measurements to the tracks by place, colours and looks."""

import numpy as np

from heeler.types.arrays import Floats
from heeler.types.box import Box
from heeler_server.identity.measurement import Measurement, assign
from heeler_server.identity.survey import Seen
from heeler_server.identity.tracks import PersonTrack
from heeler_server.identity.tuning import TUNING
from heeler_server.vision.built_in import ColourEmbedder

MAX_TRACKS = 64


def associate(tracks: list[PersonTrack], seen: Seen, watched: PersonTrack | None) -> list[PersonTrack]:
    """The tracks after this frame. `tracks` are predicted to its time already.

    Only where the `watched` track has a rival is the embedding network asked.
    """
    measurements = seen.measurements
    places = np.array(
        [[track.trail.affinity(measurement) for measurement in measurements] for track in tracks]
    )
    affinities = places.reshape(len(tracks), len(measurements))
    for row, column in zip(*np.nonzero(affinities > TUNING.least_link), strict=True):
        track = tracks[row]
        affinities[row, column] *= _by_colours(track, measurements[column])
    weak = affinities < TUNING.clean_link
    for row, track in enumerate(tracks):  # faint detections, and the tracks they began, take what is left
        affinities[row] /= (1 + track.misses / 4) * (1 if track.was_sure else 3)
    affinities /= [1 if measurement.is_sure else 3 for measurement in measurements]
    if watched in tracks:
        mine = affinities[row := tracks.index(watched)]
        contested = (_rivals(affinities)[row] > mine / 2) & (
            mine > mine.max(initial=2 * TUNING.least_link) / 2
        )
        for column in [column for column in np.argsort(-mine) if contested[column]][:2]:
            affinities[:, column] *= [_by_looks(track, measurements[column]) for track in tracks]
    doubtful = weak | (_rivals(affinities) > affinities / 2)

    links = assign(affinities, TUNING.least_link)
    crowded = {track: track.trail.body for track in tracks if track.was_sure and track.misses < 2}
    unseen = [track for row, track in enumerate(tracks) if row not in links and track.was_sure]
    for row, track in enumerate(tracks):
        if row in links:
            measurement = measurements[links[row]]
            recent = track.misses < 2 and track.trail.unseen_s < TUNING.memory_s
            close = recent and track.trail.affinity(measurement, TUNING.close_s) > TUNING.clean_link
            clean = close and not doubtful[row, links[row]]
            clean &= not any(_is_merged(other, measurement) for other in unseen if track is watched)
            # The target may be hidden behind anybody, and come out as they leave.
            mixable = track is not watched or _is_crowded(track, measurement, crowded)
            track.extend(measurement, clean=clean and not (mixable and _has_jumped(track, measurement)))
        elif any(track.trail.head.share_inside(region) > 0.5 for region in seen.regions):
            track.misses += 1
    kept = [t for t in tracks if t.trail.unseen_s <= TUNING.memory_s * (1 if t.misses > 1 else 3)]
    kept += [
        PersonTrack(measurement) for n, measurement in enumerate(measurements) if n not in links.values()
    ]
    return sorted(kept, key=lambda track: track.trail.unseen_s)[:MAX_TRACKS]


def _is_crowded(track: PersonTrack, measurement: Measurement, places: dict[PersonTrack, Box]) -> bool:
    box = measurement.box
    near = (box.share_inside(place.grown(1.5)) for other, place in places.items() if other is not track)
    return max([track.measurement.hidden, *near]) > TUNING.hidden_share


def _has_jumped(track: PersonTrack, measurement: Measurement) -> bool:
    """A detector gives one box for two who overlap. It may be the other's if its size or colours jump."""
    heights = sorted((measurement.box.h, track.measurement.box.h))
    return heights[0] < TUNING.partial * heights[1] or _by_colours(track, measurement) < 1


def _is_merged(other: PersonTrack, measurement: Measurement) -> bool:
    """Whether somebody in like colours has just vanished into this box, which may now be theirs."""
    inside = other.trail.unseen_s < TUNING.doubt_s and other.trail.body.share_inside(measurement.box) > 0.6
    return inside and other.age_s > TUNING.doubt_s and _by_colours(other, measurement) == 1


def _rivals(affinities: Floats) -> Floats:
    """For each pair, the best affinity of its track or its measurement with another partner."""
    rivals = np.full(affinities.shape, 0.0)
    for axis in 0, 1:
        if affinities.shape[axis] > 1 and affinities.size:
            second, best = np.split(np.sort(affinities, axis).take([-2, -1], axis), 2, axis)
            rivals = np.maximum(rivals, np.where(affinities == best, second, best))
    return rivals


def _by_colours(track: PersonTrack, measurement: Measurement) -> float:
    before, now = track.measurement.outfit_colours, measurement.outfit_colours
    if before is None or now is None:
        before, now = track.measurement.chest_colours, measurement.chest_colours
    return min(max(0.5 + ColourEmbedder.cosines.likeness(float(before @ now)), 0.3), 1.0)


def _by_looks(track: PersonTrack, measurement: Measurement) -> float:
    embedder = measurement.picture.vision.body_embedder
    known = track.last_body_looks
    if not (embedder and known and (seen := measurement.body_looks(track.trail.body_at(measurement.head)))):
        return 0.6
    return min(max(embedder.cosines.likeness(float(known.vector @ seen.vector)), 0.1), 1.2)
