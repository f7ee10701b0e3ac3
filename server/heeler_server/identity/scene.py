"""Everybody whom one robot's camera shows, from frame to frame."""

from collections.abc import Sequence

from heeler.types.arrays import Floats
from heeler_server.identity.association import associate
from heeler_server.identity.camera_motion import CameraMotion
from heeler_server.identity.sightings import Picture
from heeler_server.identity.survey import Focus, Prospect, Survey
from heeler_server.identity.tracks import Track


class Scene:
    """Call `predict` and then `look` with each frame."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._camera = CameraMotion()
        self._survey = Survey()

    def predict(self, picture: Picture) -> Floats:
        """Brings the tracks to this frame's time. Returns how the camera's motion moved the scene."""
        warp = self._camera.since_last(picture, [t.trail.body for t in self.tracks if not t.misses])
        for track in self.tracks:
            track.trail.predict(picture.at_s, warp)
        return warp

    def look(
        self,
        picture: Picture,
        foci: Sequence[Focus] = (),
        watched: Track | None = None,
        prospect: Prospect = Prospect.NEW,
        by_face: bool = True,
    ) -> list[Track]:
        """The tracks that are in this frame. `watched` is the target's; the rest is as for `Survey.look`."""
        self.tracks = associate(self.tracks, self._survey.look(picture, foci, prospect, by_face), watched)
        return [track for track in self.tracks if track.sighting.picture is picture]
