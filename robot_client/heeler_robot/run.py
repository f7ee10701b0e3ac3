"""A live run: real camera, link, base and clock around the pipeline."""

import gc
import logging
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2

from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.tracker import Tracker
from heeler.types.box import Box
from heeler.types.lock import LockState
from heeler.types.messages import Hello
from heeler.warm_up import warm_up
from heeler_robot.bank.copy import BankCopy
from heeler_robot.bases.base import DriveCommand, Velocity
from heeler_robot.bases.open import open_base
from heeler_robot.cameras.camera import Camera
from heeler_robot.cameras.motion.field import warm_up_motion_field
from heeler_robot.config import Config, load_dictionary
from heeler_robot.files.recorder import Recorder
from heeler_robot.files.track_csv import TrackCsv
from heeler_robot.following.pilot import Pilot
from heeler_robot.following.smooth import warm_up_planner
from heeler_robot.link.grpc_transport import GrpcTransport
from heeler_robot.link.link import Link
from heeler_robot.networks.copy import NetworkCopy
from heeler_robot.operator.interrupts import Interrupts
from heeler_robot.operator.keyboard import KEYS, Keyboard
from heeler_robot.pipeline import Pipeline, StepRecord
from heeler_robot.ros2.names import is_ros2

log = logging.getLogger(__name__)

DICTIONARY_PATIENCE_S = 60.0

Watcher = Callable[[StepRecord, Pipeline], None]


@dataclass(frozen=True)
class RunOptions:
    """How a live run was asked for."""

    data: Path
    config: Config = field(default_factory=Config)
    join: str | None = field(default=None, repr=False)
    remember_server: bool = True
    base: str | None = None
    name: str | None = None
    box: Box | None = None
    person: str | None = None
    auto_start: bool = False
    seed: int = 0
    out: Path | None = None
    record: Path | None = None
    own_networks: Callable[[], Mapping[str, bytes]] | None = None
    """Gives the networks from this computer's own weights, for a robot that has none yet."""


def run(options: RunOptions, camera: AbstractContextManager[Camera], watch: Watcher | None = None) -> None:
    """Follow until the camera ends or a signal comes. `watch` sees each turn, in place of the log."""
    _check_fit_to_drive(options)
    cv2.setNumThreads(1)
    watch = watch or _LockLog()
    with suppress(KeyboardInterrupt), Interrupts() as interrupts, ExitStack() as stack:
        frames = stack.enter_context(camera)
        options = replace(options, config=options.config.model_copy(update={"camera": frames.settings}))
        recorder = _recorder(options)
        pipeline, network_copy = _assemble(options, stack, interrupts)
        keyboard = stack.enter_context(Keyboard())
        if keyboard.active and (pipeline.drives or options.person):
            log.info("%s", KEYS)
        gc.freeze()  # a full collection over everything imported would stall the loop for several frames
        writers: list[Callable[[StepRecord], None]] | None = None
        for frame in frames:
            interrupts.check()
            if frame is None:
                pipeline.listen(time.monotonic(), keyboard.commands())
                continue
            if network_copy:
                pipeline.tracker.networks = network_copy.networks
            turn = pipeline.step(frame, time.monotonic(), keyboard.commands())
            if writers is None:  # only now is it sure that the run replaces an older result with a new one
                writers = _writers(options, recorder, pipeline, stack)
            for write in writers:
                write(turn)
            watch(turn, pipeline)


def _check_fit_to_drive(options: RunOptions) -> None:
    """A box or a confirmation vouches for one person, which is void if the tracker does not keep to them."""
    tracker = options.config.tracker
    keeps_to_one = tracker.policy == "guarded" and tracker.detection.choice == "identity"
    if options.base and not (keeps_to_one or options.auto_start):
        raise HeelerError(
            "These tracker settings can change person or miss a loss, so the base could drive at anyone or "
            "anything. Use the default preset, or give --auto-start to allow that."
        )


def _assemble(
    options: RunOptions, stack: ExitStack, interrupts: Interrupts
) -> tuple[Pipeline, NetworkCopy | None]:
    config = options.config
    hello = Hello(secrets.randbits(63), config.tracker)
    transport = GrpcTransport(
        options.join, options.data, options.name, hello, remember=options.remember_server
    )
    if not (transport.has_server or options.box or options.person):
        raise HeelerError(
            "There is nobody to follow and no server to find somebody. Give --box, --person or --server "
            "(`--server local` starts one on this computer)."
        )
    stack.enter_context(transport)
    bank_copy = stack.enter_context(BankCopy(options.data, config.tracker, transport))
    bank_copy.follow(options.person)
    dictionary = _dictionary(config, bank_copy, transport.has_server)
    network_copy = None
    if config.tracker.policy == "guarded":
        network_copy = stack.enter_context(NetworkCopy(options.data, transport, options.own_networks))
    with interrupts.compiling():
        warm_up(config.tracker, dictionary)
        if options.base:
            warm_up_planner()
            warm_up_motion_field()
    pilot = None
    if options.base:
        base = stack.enter_context(open_base(options.base, config.safety, options.data, config.base))
        pilot = Pilot(base, config.camera, config.follow)
    pipeline = Pipeline(
        Tracker(config.tracker, seed=options.seed, dictionary=dictionary),
        Link(transport, config.link, config.tracker.detection.every_n_frames),
        pilot,
        box=options.box,
        person=options.person,
        auto_start=options.auto_start,
        bank_copy=bank_copy,
    )
    return pipeline, network_copy


def _dictionary(config: Config, bank_copy: BankCopy, has_server: bool) -> Dictionary | None:
    if all(cue.kind != "dictionary" for cue in config.tracker.cues):
        return None
    if config.dictionary:
        return load_dictionary(config.dictionary)
    return bank_copy.await_dictionary(DICTIONARY_PATIENCE_S if has_server else 1.0)


def _recorder(options: RunOptions) -> Recorder | None:
    if options.record is None:
        return None
    return Recorder(
        options.record,
        options.config,
        seed=options.seed,
        box=options.box,
        person=options.person,
        auto_start=options.auto_start,
    )


def _writers(
    options: RunOptions, recorder: Recorder | None, pipeline: Pipeline, stack: ExitStack
) -> list[Callable[[StepRecord], None]]:
    writers: list[Callable[[StepRecord], None]] = []
    if options.out:
        rows = stack.enter_context(TrackCsv(options.out))
        writers.append(lambda turn: rows.write(turn.frame, turn.estimate))
    if recorder:
        stack.enter_context(recorder)
        writers.append(lambda turn: recorder.write(turn, pipeline.tracker.stored))
    if options.base and is_ros2(options.base):
        from heeler_robot.bases.ros2.reporter import RosReporter  # Needs the `ros` extra.

        pilot = pipeline.pilot
        ros = stack.enter_context(RosReporter(options.base, options.config.base, pilot.base))
        writers.append(
            lambda turn: ros.tell(turn.lock, turn.lock_reason, pilot.person, turn.frame.captured_at_s)
        )
    if pipeline.drives:
        # Closing a writer can take a while, and the base should not roll on meanwhile.
        stack.callback(
            lambda base: base.drive(DriveCommand(Velocity.ZERO, time.monotonic())), pipeline.pilot.base
        )
    return writers


class _LockLog:
    """Logs each change of the lock, with its reason."""

    def __init__(self) -> None:
        self._said = ""

    def __call__(self, turn: StepRecord, pipeline: Pipeline) -> None:
        if turn.lock is LockState.NONE:
            news = "Looking for somebody to follow."
        elif turn.estimate.box is None and turn.lock is not LockState.DISPUTED:
            news = "The target is lost; looking for them."
        else:
            news = f"{'Following' if turn.trusted else 'Waiting'}. Lock {turn.lock}. {turn.lock_reason}"
        if news != self._said:
            self._said = news
            log.info("%s", news)
