"""A robot that shows images to a real session, five times a second."""

from dataclasses import replace

from heeler import Estimate, State, TrackerSettings
from heeler.types.estimate import LOST
from heeler.types.messages import Hello, Offer
from heeler_server.identity.session import Session
from support.stage import SIZE


class Robot:
    def __init__(self, vision, store=None, **always):
        self.session = Session(vision, Hello(1, TrackerSettings()), store)
        self.always = {"target_id": 1, "chosen": True} | always
        self.count = 0

    def show(self, image, box=None, times=1, **changes):
        estimate = Estimate(State.TRACKING, box, 1.0) if box else LOST
        for _ in range(times):
            self.count += 1
            offer = Offer(self.count, self.count, self.count / 5, b"", SIZE, 0, estimate)
            feedback = self.session.answer(replace(offer, **self.always | changes), image)
        return feedback

    def introduce(self, image, box):
        self.show(image, box, introduces=True)
        return self
