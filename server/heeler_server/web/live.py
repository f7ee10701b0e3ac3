"""The fleet's updates, pushed to every dashboard."""

import asyncio
import math
import time

from heeler_server.fleet.fleet import Fleet
from heeler_server.web.schema import Snapshot
from heeler_server.web.viewers import Viewer

PERIOD_S = 0.25


class LiveFeed:
    """Takes one snapshot a period, however many viewers there are."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._snapshot = ""
        self._due_at_s = -math.inf

    async def push_to(self, viewer: Viewer) -> None:
        while True:
            if (now_s := time.monotonic()) >= self._due_at_s:
                self._snapshot = Snapshot.of(self._fleet).model_dump_json()
                self._due_at_s = now_s + PERIOD_S
            due_at_s = self._due_at_s
            await viewer.send(self._snapshot)
            await asyncio.sleep(due_at_s - time.monotonic())
