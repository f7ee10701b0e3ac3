"""Starts the server on the weights that it has, and switches over as the others arrive."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from heeler.networks.runtime import Runtime
from heeler.settings import TrackerSettings
from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.estimate import Estimate, State
from heeler.types.messages import Feedback, Hello, Offer
from heeler_server import networks
from heeler_server.bank.store import BankStore
from heeler_server.detectors import check_detector
from heeler_server.identity.session import Session
from heeler_server.vision import Vision, load_vision, weights

log = logging.getLogger(__name__)

LOOK_EVERY_S = 1.0
RETRY_S = 600.0


class WeightsSupply:
    """Holds the best `Vision` that can be had so far. Files count however they came: `heeler models` too."""

    def __init__(
        self, detector: str, cache: Path, runtime: Runtime, offer: Callable[[Mapping[str, bytes]], None]
    ) -> None:
        """`offer` is given the robots' networks, each time that there are more."""
        self._detector, self._cache, self._runtime, self._offer = (
            check_detector(detector),
            cache,
            runtime,
            offer,
        )
        own_detector = ":" in self._detector
        self._lacking = weights.missing(
            [*(() if own_detector else weights.FOR_SERVER), *networks.FOR_ROBOTS], cache
        )
        self._failures: dict[weights.Weights, str] = {}
        self._downloading = bool(self._lacking) and self._detector != "haar"
        self.vision: Vision | None = None
        """`None` until `start` has returned."""

    def start(self, stop: threading.Event) -> None:
        """Returns at once, unless the chosen detector cannot run without a download. `stop` ends the wait."""
        if self._downloading:
            threading.Thread(target=self._download, args=[stop], name="downloads", daemon=True).start()
        while self._detector == "yunet":
            finished = not self._downloading
            if not (lacking := weights.missing(weights.FOR_SERVER, self._cache)):
                break
            if finished:
                raise weights.MissingWeights(self._failure or next(iter(lacking.values())))
            if stop.wait(LOOK_EVERY_S):
                return
        self.vision = self._load()

    def watch(self, stop: threading.Event) -> None:
        """Runs until every file is there. Robots keep their locks when the vision changes."""
        assert self.vision
        _warm_up(self.vision)
        self._offer(networks.robot_files(self._cache))
        while self._lacking and not stop.wait(LOOK_EVERY_S):
            lacking = weights.missing(self._lacking, self._cache)
            arrived, self._lacking = self._lacking.keys() - lacking, lacking
            if arrived & {*networks.FOR_ROBOTS}:
                self._offer(networks.robot_files(self._cache))
            if arrived & {*weights.FOR_SERVER} and self._detector in ("auto", "yunet"):
                _warm_up(vision := self._load())
                self.vision = vision
                log.info("Now running with %s.", ", ".join(sorted(each.file for each in arrived)))

    @property
    def shortfall(self) -> str | None:
        """What the server does without, and what is being done about it."""
        if not (self.vision and self.vision.fallback):
            return None
        news = "The download is under way." if self._downloading else self._failure
        return f"{self.vision.fallback} {news}" if news else self.vision.fallback

    @property
    def _failure(self) -> str | None:
        """Of the first download that failed, and whose file has not come since."""
        return next((self._failures[each] for each in self._lacking if each in self._failures), None)

    def _load(self) -> Vision:
        return load_vision(self._detector, self._cache, runtime=self._runtime, download=False)

    def _download(self, stop: threading.Event) -> None:
        while not stop.is_set():
            began_s, told = time.monotonic(), self._failures
            self._failures, self._downloading = weights.download(self._lacking, self._cache), False
            if not self._failures:
                return
            for failure in {*self._failures.values()} - {*told.values()}:
                log.warning("%s", failure)
            stop.wait(began_s + RETRY_S - time.monotonic())


class SuppliedSession(Session):
    """One robot's session, which answers each frame with the newest vision."""

    def __init__(self, supply: WeightsSupply, store: BankStore, hello: Hello) -> None:
        assert supply.vision
        super().__init__(supply.vision, hello, store=store)
        self._supply = supply

    def answer(self, offer: Offer, image: Image) -> Feedback:
        if (vision := self._supply.vision) and vision is not self.vision:
            self.vision = vision
        return super().answer(offer, image)


def _warm_up(vision: Vision) -> None:
    """Loads the compiled code before a robot has to wait for it."""
    estimate = Estimate(State.TRACKING, Box(24, 8, 16, 16), 1.0)
    offer = Offer(0, 0, 0.0, b"", (64, 64), target_id=1, estimate=estimate, introduces=True)
    Session(vision, Hello(0, TrackerSettings())).answer(offer, np.zeros((64, 64, 3), np.uint8))
