"""The camera on the simulated robot: it shows the world as it was a moment ago."""

import itertools
import time
from collections.abc import Iterator

from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_lab.sim.renderer import EXPOSURE_S, Renderer, SceneState
from heeler_lab.sim.world import World
from heeler_robot.cameras.lens import CameraSettings

UNKNOWN_LAG_S = 0.02
"""The true lag is this much more than the settings say, since nobody knows theirs exactly."""


class SimulatedCamera:
    """Frames of a world from its robot, and the truth about each."""

    def __init__(self, world: World, settings: CameraSettings, size: tuple[int, int]) -> None:
        self._world = world
        self._renderer = Renderer(world.building, world.people, settings, size)
        self._lag_s = settings.lag_s + UNKNOWN_LAG_S
        self._last_seen: tuple[float, SceneState] | None = None

    def frame(self, index: int, captured_at_s: float) -> Frame:
        """What reaches the computer now. `captured_at_s` is the caller's name for now."""
        return Frame(index, captured_at_s, self._renderer.render(self._seen(0), self._seen(EXPOSURE_S)))

    def face_box(self, person: int = 0) -> Box | None:
        """The truth about a frame taken now."""
        return self._renderer.face_box(self._seen(0), person)

    def body_box(self, person: int = 0) -> Box | None:
        """Round as much of the body as is within a frame taken now, hidden or not."""
        return self._renderer.body_box(self._seen(0), person)

    def visible_box(self, person: int = 0) -> Box | None:
        return self._renderer.visible_box(self._seen(0), person)

    def visible_share(self, person: int = 0) -> float:
        return self._renderer.visible_share(self._seen(0), person)

    def live_frames(self, fps: float) -> Iterator[Frame]:
        """In real time, while something else moves the world on."""
        for index in itertools.count():
            now_s = time.monotonic()
            yield self.frame(index, now_s)
            time.sleep(max(now_s + 1 / fps - time.monotonic(), 0))

    def _seen(self, earlier_s: float) -> SceneState:
        at_s, last = self._world.now_s - self._lag_s - earlier_s, self._last_seen
        if last is None or last[0] != at_s:
            last = self._last_seen = at_s, self._world.moment(at_s)
        return last[1]
