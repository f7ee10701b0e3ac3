"""Everybody whom one robot's camera shows, from frame to frame."""

from collections.abc import Sequence

from heeler.types.arrays import Warp
from heeler_server.identity.association import associate
from heeler_server.identity.camera_motion import CameraMotion
from heeler_server.identity.measurement import OfferedImage
from heeler_server.identity.survey import Focus, Prospect, Survey
from heeler_server.identity.tracks import PersonTrack


class Scene:
    """Call `predict` and then `look` with each frame."""

    def __init__(self) -> None:
        self.tracks: list[PersonTrack] = []
        self._camera = CameraMotion()
        self._survey = Survey()

    def predict(self, picture: OfferedImage, turned: tuple[float, ...] = ()) -> Warp:
        """Brings the tracks to this frame's time. Returns how the camera's motion moved the scene."""
        warp = self._camera.since_last(picture, [t.trail.body for t in self.tracks if not t.misses], turned)
        for track in self.tracks:
            track.trail.predict(picture.at_s, warp)
        return warp

    def look(
        self,
        picture: OfferedImage,
        foci: Sequence[Focus] = (),
        watched: PersonTrack | None = None,
        prospect: Prospect = Prospect.NEW,
        by_face: bool = True,
    ) -> list[PersonTrack]:
        """The tracks that are in this frame. `watched` is the target's; the rest is as for `Survey.look`."""
        self.tracks = associate(self.tracks, self._survey.look(picture, foci, prospect, by_face), watched)
        return [track for track in self.tracks if track.measurement.picture is picture]
