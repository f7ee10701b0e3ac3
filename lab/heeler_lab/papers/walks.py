"""Chapter 4's footage, in place of the thesis's walks through its lab and corridor."""

from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from heeler.errors import HeelerError
from heeler.presets import preset
from heeler.types.box import Box
from heeler_lab.papers.lighting import LIGHTS, relit
from heeler_lab.papers.study import MIN_FRAMES, Study, by_frame, look
from heeler_lab.sim import routes
from heeler_lab.tuning.clips import Clip, cache_clip

TRAINING_FRAMES, TEST_FRAMES = 800, 240
THESIS_WIDTH_PX = 640
"""The width that we take the thesis's 20 and 8 px of noise to be meant for; it gives none."""
REAL_CLIPS, REAL_TESTS = 6, 3


@dataclass(frozen=True, eq=False)
class Walk:
    """The footage of one route, with the boxes that teach and score a tracker on it."""

    clip: Clip
    """Its truth is what teaches, starts and scores the trackers."""
    teacher: Clip
    """What the learning tracker is trained on."""
    exact: list[Box | None]
    """The true boxes, where `clip` has the detector's."""


def simulated_walks(study: Study) -> list[Walk]:
    """As in the thesis, the detector's boxes stand in for the truth."""
    detection = preset("thesis-learning").detection
    training_frames, test_frames = (
        max(round(frames * min(study.size, 1)), MIN_FRAMES) for frames in (TRAINING_FRAMES, TEST_FRAMES)
    )
    recorded = []
    planned = [routes.training_route(training_frames), *routes.test_routes(test_frames)]
    for route in tqdm(planned, desc="Rendering routes", unit="route", leave=False):
        clip = by_frame(cache_clip(route.name, route.frames()))
        detections = [look(frame.image, detection).box for frame in clip.frames]
        if not any(detections):
            raise HeelerError(f"The detector found no face on route {route.name}. Try a larger --size.")
        recorded.append((Clip(clip.name, clip.frames, detections), clip.truth))
    (teacher, _), *tests = recorded
    return [Walk(clip, teacher, exact) for clip, exact in tests]


def relit_walks(study: Study) -> list[Walk]:
    """Each of the longest clips trains on its first two fifths, under every light. Each other fifth is a
    test under three lights. The faces are too small for the downsampled detector, so the true boxes serve."""
    rng = np.random.default_rng(study.seed)
    walks = []
    for clip in sorted(study.clips, key=len, reverse=True)[:REAL_CLIPS]:
        edges = np.linspace(0, len(clip), REAL_TESTS + 3).astype(int)[2:]
        teacher = cache_clip(clip.name, relit(clip.cut(0, edges[0]), 2 * list(range(len(LIGHTS)))))
        for number in range(REAL_TESTS):
            lights = rng.permutation(len(LIGHTS))[:3].tolist()
            test = cache_clip(
                f"{clip.name} {number + 1}", relit(clip.cut(*edges[number : number + 2]), lights)
            )
            if any(test.truth):
                walks.append(Walk(test, teacher, test.truth))
    return walks
