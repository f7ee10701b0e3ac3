"""Saves what the robot saw on a walk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from heeler_lab.emulation import LinkProfile
from heeler_lab.reports.annotate import annotated
from heeler_lab.reports.video_writer import VideoWriter
from heeler_lab.sim.walks.followers import Follower, HeelerFollower, Rig
from heeler_lab.sim.walks.walk import Watch


@contextmanager
def filming(path: Path, link: LinkProfile) -> Iterator[Watch]:
    """Yields the `watch` of a walk by Heeler's own follower."""
    with VideoWriter(path) as video:

        def watch(_: Rig, follower: Follower) -> None:
            assert isinstance(follower, HeelerFollower) and follower.record
            turn = follower.record
            video.write(annotated(turn, link_up=link.spell(turn.now_s) is not None), turn.now_s)

        yield watch
