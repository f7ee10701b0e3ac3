"""`heeler track`: the robot's pipeline on a file, a camera, a recording or a ROS bag."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.estimate import State
from heeler.types.frame import Frame
from heeler.types.messages import Feedback
from heeler_lab.bags.reader import Bag, is_bag
from heeler_lab.emulation import parse_link
from heeler_lab.offline import Offline, networks_for
from heeler_lab.played_base import PlayedBase
from heeler_lab.replay import Replay, recorded_config
from heeler_lab.reports.annotate import annotated
from heeler_lab.reports.orders_csv import OrdersCsv
from heeler_lab.reports.video_writer import VideoWriter
from heeler_robot.cameras.files import count_frames, read_frames
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.cameras.open import open_camera
from heeler_robot.cameras.sources import is_live, public_name
from heeler_robot.config import Config, load_config, load_dictionary, with_dictionary
from heeler_robot.files.outputs import check_outputs
from heeler_robot.files.recording import Recording, is_recording
from heeler_robot.files.track_csv import TrackCsv
from heeler_robot.following.pilot import Pilot
from heeler_robot.pipeline import StepRecord
from heeler_server.vision import load_vision

log = logging.getLogger(__name__)

DEFAULT_LINK = "lan"


@dataclass(frozen=True)
class TrackJob:
    """What is `None` takes its default or, for a recording, its recorded value."""

    source: str
    box: Box | None = None
    link: str | None = None
    config: Path | None = None
    preset: str | None = None
    seed: int | None = None
    detector: str = "auto"
    dictionary: Path | None = None
    out: Path | None = None
    video: Path | None = None
    orders: Path | None = None
    topic: str | None = None


@dataclass
class TrackSummary:
    """What `heeler track` prints at its end."""

    states: Counter[State] = field(default_factory=Counter)
    answers: int = 0
    robot_cpu_s: float = 0.0

    def add(self, turn: StepRecord, robot_cpu_s: float) -> None:
        self.states[turn.estimate.state] += 1
        self.answers += sum(isinstance(message, Feedback) for message in turn.arrived)
        self.robot_cpu_s += robot_cpu_s

    def __str__(self) -> str:
        frames = self.states.total()
        shares = ", ".join(f"{self.states[state] / frames:.0%} {state}" for state in State)
        return (
            f"{frames} frames: {shares}. {self.answers} answers from the detector. "
            f"Robot CPU: {1000 * self.robot_cpu_s / frames:.2f} ms a frame."
        )


@dataclass(frozen=True)
class _Run:
    """A pipeline that is under way."""

    runner: Offline | Replay
    turns: Iterator[StepRecord]
    base: PlayedBase | None
    frame_count: int | None


def track(job: TrackJob) -> TrackSummary:
    """No output is touched until the first frame has been tracked."""
    path = None if is_live(job.source) else Path(job.source)
    recording = Recording(path) if path and is_recording(path) else None
    bag = Bag(path, job.topic) if path and is_bag(path) else None
    if job.topic and not bag:
        raise HeelerError(f"--topic is for a ROS bag, and {public_name(job.source)} is not one.")
    config = with_dictionary(_config(job, recording, bag), job.dictionary)
    check_outputs([job.out, job.video, job.orders], [job.source, job.config, config.dictionary])
    video = job.video and VideoWriter(job.video)
    summary = TrackSummary()
    with ExitStack() as stack:
        run = _start(job, config, recording, bag, stack)
        if job.orders and not run.base:
            raise HeelerError("--orders needs odometry: a recording of a run with a base, or a bag with one.")
        if (first := next(run.turns, None)) is None:
            raise HeelerError(f"{public_name(job.source)} holds no frame.")
        rows = job.out and stack.enter_context(TrackCsv(job.out))
        orders = job.orders and stack.enter_context(OrdersCsv(job.orders))
        video = video and stack.enter_context(video)
        if path is None:
            stack.enter_context(suppress(KeyboardInterrupt))  # A camera has no other end.
        stack.enter_context(logging_redirect_tqdm())
        for turn in stack.enter_context(
            tqdm(chain([first], run.turns), total=run.frame_count, unit="frame", mininterval=0.5)
        ):
            summary.add(turn, run.runner.robot_cpu_s)
            wheels = run.base.verdict.velocity if run.base else None
            if rows:
                rows.write(turn.frame, turn.estimate)
            if orders and wheels:
                orders.write(turn, wheels)
            if video:
                video.write(annotated(turn, turn.link_up, wheels), turn.frame.captured_at_s)
    if summary.states[State.LOST] == summary.states.total():
        log.warning("No target was found. Show one with --box X,Y,W,H.")
    return summary


def _config(job: TrackJob, recording: Recording | None, bag: Bag | None) -> Config:
    """The camera stays as the footage has it, unless the settings describe another."""
    if recording and not (job.config or job.preset):
        return recorded_config(recording)
    config = load_config(job.config, job.preset)
    if bag:
        return config.model_copy(update={"camera": bag.camera(config.camera)})
    if recording and config.camera == CameraSettings():
        with suppress(HeelerError):
            return config.model_copy(update={"camera": recorded_config(recording).camera})
    return config


def _start(
    job: TrackJob, config: Config, recording: Recording | None, bag: Bag | None, stack: ExitStack
) -> _Run:
    dictionary = load_dictionary(config.dictionary)
    seed = job.seed if job.seed is not None else recording.header.seed if recording else 0
    networks = networks_for(config.tracker, download=job.detector != "haar")
    if recording and not (job.link or job.box):
        replay = Replay(recording, config, seed, dictionary, networks)
        base = replay.base if replay.pipeline.drives else None
        return _Run(replay, replay.turns(), base, recording.frame_count)
    profile, base = parse_link(job.link or DEFAULT_LINK), None
    if is_live(job.source):
        frames: Iterator[Frame] = filter(None, stack.enter_context(open_camera(job.source, config.camera)))
        count = None
    elif bag:
        frames, count = bag.frames(config.camera), bag.frame_count
        if bag.readings:
            frames = (base := PlayedBase(config)).beside(frames, bag.readings)
    else:
        frames, count = read_frames(job.source, config.camera), count_frames(job.source)
    box = job.box or (recording.header.box if recording else None)
    never_asked = profile.cut and box is not None
    offline = Offline(
        config,
        profile,
        load_vision("haar" if never_asked else job.detector),
        seed=seed,
        box=box,
        pilot=Pilot(base, config.camera, config.follow) if base else None,
        dictionary=dictionary,
        networks=networks,
    )
    return _Run(offline, map(offline.step, frames), base, count)
