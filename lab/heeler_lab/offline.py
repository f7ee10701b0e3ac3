"""The robot's pipeline and the server's session in one process, joined by an emulated link."""

import time

from heeler.dictionary import Dictionary
from heeler.networks.networks import Networks
from heeler.settings import TrackerSettings
from heeler.tracker import Tracker
from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler.types.messages import Feedback, Hello, Offer
from heeler.warm_up import warm_up
from heeler_lab.emulation import EmulatedTransport, LinkProfile
from heeler_robot.config import Config
from heeler_robot.following.pilot import Pilot
from heeler_robot.following.smooth import warm_up_planner
from heeler_robot.link.link import Link
from heeler_robot.pipeline import Pipeline, StepRecord
from heeler_server.identity.session import Session
from heeler_server.networks import load_networks
from heeler_server.rpc.intake import Refused, admit
from heeler_server.vision import Vision


def networks_for(settings: TrackerSettings, *, download: bool) -> Networks:
    """The networks that these settings use, as far as their weights can be had."""
    return load_networks(download=download) if settings.policy == "guarded" else Networks()


class Offline:
    """The same seed and frames give the same turns."""

    def __init__(
        self,
        config: Config,
        profile: LinkProfile,
        vision: Vision,
        *,
        seed: int = 0,
        box: Box | None = None,
        pilot: Pilot | None = None,
        auto_start: bool = False,
        person: str | None = None,
        dictionary: Dictionary | None = None,
        networks: Networks | None = None,
    ) -> None:
        """Unless given, `networks` are those on this machine, as on a robot that has met its server."""
        networks = networks or networks_for(config.tracker, download=False)
        warm_up(config.tracker, dictionary)
        if pilot:
            warm_up_planner()
        self.tracker = Tracker(config.tracker, seed=seed, dictionary=dictionary, networks=networks)
        self.session = Session(vision, Hello(0, config.tracker))
        transport = EmulatedTransport(profile, self._answer, seed)
        link = Link(transport, config.link, config.tracker.detection.every_n_frames)
        self.pipeline = Pipeline(self.tracker, link, pilot, box=box, person=person, auto_start=auto_start)
        self.robot_cpu_s = 0.0
        """What the last step cost the robot."""

    def step(self, frame: Frame, now_s: float | None = None) -> StepRecord:
        self.robot_cpu_s = -time.thread_time()
        turn = self.pipeline.step(frame, frame.captured_at_s if now_s is None else now_s)
        self.robot_cpu_s += time.thread_time()
        return turn

    def _answer(self, offer: Offer) -> Feedback:
        self.robot_cpu_s += time.thread_time()
        try:
            return self.session.answer(offer, admit(offer))
        except Refused as refused:
            return Feedback(offer.sequence, offer.frame_index, offer.target_id, refusal=refused.refusal)
        finally:
            self.robot_cpu_s -= time.thread_time()
