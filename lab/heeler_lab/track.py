"""`heeler track`: the robot's pipeline on a file, a camera or a recording."""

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
from heeler_lab.emulation import parse_link
from heeler_lab.offline import Offline
from heeler_lab.replay import Replay, recorded_config
from heeler_lab.reports.annotate import annotated
from heeler_lab.reports.video_writer import VideoWriter
from heeler_robot.cameras.files import count_frames, read_frames
from heeler_robot.cameras.open import open_camera
from heeler_robot.cameras.sources import is_live, public_name
from heeler_robot.config import Config, load_config, load_dictionary, with_dictionary
from heeler_robot.files.outputs import check_outputs
from heeler_robot.files.recording import Recording, is_recording
from heeler_robot.files.track_csv import TrackCsv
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


@dataclass
class TrackSummary:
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


def track(job: TrackJob) -> TrackSummary:
    """No output is touched until the first frame has been tracked."""
    recording = (
        Recording(Path(job.source)) if not is_live(job.source) and is_recording(Path(job.source)) else None
    )
    as_recorded = recording and not (job.config or job.preset)
    config = recorded_config(recording) if recording and as_recorded else load_config(job.config, job.preset)
    config = with_dictionary(config, job.dictionary)
    check_outputs([job.out, job.video], [job.source, job.config, config.dictionary])
    video = job.video and VideoWriter(job.video)
    summary = TrackSummary()
    with ExitStack() as stack:
        runner, turns = _start(job, config, recording, stack)
        if (first := next(turns, None)) is None:
            raise HeelerError(f"{public_name(job.source)} holds no frame.")
        rows = job.out and stack.enter_context(TrackCsv(job.out))
        video = video and stack.enter_context(video)
        if is_live(job.source):
            stack.enter_context(suppress(KeyboardInterrupt))  # A camera has no other end.
        total = None if is_live(job.source) else count_frames(job.source)
        stack.enter_context(logging_redirect_tqdm())
        for turn in stack.enter_context(
            tqdm(chain([first], turns), total=total, unit="frame", mininterval=0.5)
        ):
            summary.add(turn, runner.robot_cpu_s)
            if rows:
                rows.write(turn.frame, turn.estimate)
            if video:
                video.write(annotated(turn, runner.pipeline.link.up), turn.frame.captured_at_s)
    if summary.states[State.LOST] == summary.states.total():
        log.warning("No target was found. Show one with --box X,Y,W,H.")
    return summary


def _start(
    job: TrackJob, config: Config, recording: Recording | None, stack: ExitStack
) -> tuple[Offline | Replay, Iterator[StepRecord]]:
    dictionary = load_dictionary(config.dictionary)
    seed = job.seed if job.seed is not None else recording.header.seed if recording else 0
    if recording and not (job.link or job.box):
        replay = Replay(recording, config, seed, dictionary)
        return replay, replay.turns()
    profile = parse_link(job.link or DEFAULT_LINK)
    if is_live(job.source):
        frames: Iterator[Frame] = filter(None, stack.enter_context(open_camera(job.source, config.camera)))
    else:
        frames = read_frames(job.source, config.camera)
    box = job.box or (recording.header.box if recording else None)
    never_asked = profile.cut and box is not None
    vision = load_vision("haar" if never_asked else job.detector)
    offline = Offline(config, profile, vision, seed=seed, box=box, dictionary=dictionary)
    return offline, map(offline.step, frames)
