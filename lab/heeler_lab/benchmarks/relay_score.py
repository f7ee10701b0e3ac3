"""Checks the emulated link against the real thing: footage in real time, through gRPC and the relay."""

import secrets
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import cv2

from heeler.errors import HeelerError
from heeler.tracker import Tracker
from heeler.types.box import Box
from heeler.types.messages import Feedback, Hello
from heeler_lab.benchmarks.link_faults import Probe, await_server
from heeler_lab.benchmarks.relay import Relay
from heeler_lab.emulation import PROFILES, LinkProfile
from heeler_lab.evaluation.datasets import Sequence, load_dataset
from heeler_lab.evaluation.measures import score
from heeler_lab.offline import Offline, networks_for
from heeler_robot.cameras.playback import play
from heeler_robot.config import Config, load_dictionary
from heeler_robot.link.grpc_transport import GrpcTransport
from heeler_robot.link.link import Link
from heeler_robot.pipeline import Pipeline
from heeler_server.local import LocalServer, local_server
from heeler_server.vision import load_vision

LINKS = ("wifi", "flaky")
WARM_UP_S = 5.0
"""A server that has just started is slow, which would count against the first sequence."""


@dataclass(frozen=True)
class Relayed:
    """What one sequence gave in real time through the relay."""

    score: float
    answers_hz: float
    kbit_s: float
    longest_step_s: float
    skipped: int
    """Frames that a busy machine did not get to in time."""


def compare_links(dataset: Path, config: Config, seed: int) -> Iterator[str]:
    """The lines of a table, each as soon as it is measured."""
    sequences = [sequence for sequence in load_dataset(dataset) if sequence.truth]
    if not sequences:
        raise HeelerError(f"No sequence in {dataset} has true boxes, which the score needs.")
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch, local_server(Path(scratch, "server")) as server:
        dictionary = load_dictionary(config.dictionary)
        vision = load_vision("auto", Path(scratch, "server", "models"))
        with GrpcTransport(server.join, Path(scratch), "warm-up", Hello(1, config.tracker)) as transport:
            Probe(transport, next(sequences[0].frames()).image).run(WARM_UP_S)
        yield "link   sequence       emulated  relay  answers/s  kbit/s  longest step  skipped"
        for link in LINKS:
            scores = []
            for sequence in sequences:
                offline = Offline(
                    config, PROFILES[link], vision, seed=seed, box=sequence.first_box, dictionary=dictionary
                )
                emulated = score(
                    [offline.step(frame).estimate.box for frame in sequence.frames()], sequence.truth
                )
                real = through_relay(sequence, PROFILES[link], server, Path(scratch), config, seed)
                scores.append((emulated, real.score))
                yield (
                    f"{link:7}{sequence.name:14}{emulated:9.3f}{real.score:7.3f}{real.answers_hz:11.1f}"
                    f"{real.kbit_s:8.0f}{real.longest_step_s * 1000:11.0f} ms{real.skipped:9}"
                )
            emulated, relayed = map(fmean, zip(*scores, strict=True))
            yield f"{link:7}{'mean':14}{emulated:9.3f}{relayed:7.3f}"


def through_relay(
    sequence: Sequence, profile: LinkProfile, server: LocalServer, data_dir: Path, config: Config, seed: int
) -> Relayed:
    """The server's time comes on top of the profile's round trip. A skipped frame scores 0."""
    hello = Hello(secrets.randbits(63), config.tracker)
    with (
        Relay(server.grpc_address, profile.round_trip_s, profile.kbit_s) as relay,
        GrpcTransport(relay.reroute(server.join), data_dir, f"run-{hello.run_id}", hello) as transport,
    ):
        link = Link(transport, config.link, config.tracker.detection.every_n_frames)
        tracker = Tracker(
            config.tracker,
            seed=seed,
            dictionary=load_dictionary(config.dictionary),
            networks=networks_for(config.tracker, download=False),
        )
        pipeline = Pipeline(tracker, link, box=sequence.first_box)
        await_server(transport)
        track: list[Box | None] = [None] * len(sequence.truth)
        start_s, sent_before = time.monotonic(), relay.uplink_bytes
        frames, answers, longest_s, up = 0, 0, 0.0, True
        for frame in filter(None, play(sequence.frames())):
            now_s = time.monotonic()
            if up != (up := profile.spell(now_s - start_s) is not None):
                relay.restore() if up else relay.drop()
            turn = pipeline.step(frame, now_s)
            longest_s = max(longest_s, time.monotonic() - now_s)
            track[frame.index] = turn.estimate.box
            frames += 1
            answers += sum(isinstance(message, Feedback) for message in turn.arrived)
        took_s = time.monotonic() - start_s
        kbit_s = (relay.uplink_bytes - sent_before) * 8 / 1000 / took_s
    return Relayed(score(track, sequence.truth), answers / took_s, kbit_s, longest_s, len(track) - frames)
