"""Runs the robot client over one sequence again and again, and prints its resident memory in MB.

The link is `wifi`, emulated. The truth stands in for the server, whose models are not the client's memory.
"""

import importlib
import sys
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import cv2
import psutil
from pydantic import BaseModel

from heeler.networks.networks import Networks
from heeler.networks.runtime import OnnxNetwork
from heeler.tracker import Tracker
from heeler.types.frame import Frame
from heeler.types.messages import Feedback, Offer
from heeler_lab.emulation import PROFILES, EmulatedTransport
from heeler_lab.evaluation.datasets import Sequence, load_dataset
from heeler_robot.cameras.decoding import DEFAULT_FPS
from heeler_robot.config import Config, load_dictionary
from heeler_robot.link.link import Link
from heeler_robot.networks.folder import NetworkFolder
from heeler_robot.pipeline import Pipeline

SAMPLES = 200


class EnduranceJob(BaseModel):
    """What the child process is to run."""

    folder: Path
    sequence: str
    config: Config
    seed: int
    frames: int
    data: Path
    """A robot's data folder, with its networks."""


def memory_mb(job: EnduranceJob) -> Iterator[float]:
    sequence = next(each for each in load_dataset(job.folder) if each.name == job.sequence)

    def answer(offer: Offer) -> Feedback:
        truth = sequence.truth or [offer.estimate.box]
        box = truth[offer.frame_index % len(truth)]
        return Feedback(offer.sequence, offer.frame_index, offer.target_id, target=box, face=box)

    config, networks = job.config, Networks.load(**NetworkFolder(job.data).read(), runtime=OnnxNetwork)
    pipeline = Pipeline(
        Tracker(
            config.tracker, seed=job.seed, dictionary=load_dictionary(config.dictionary), networks=networks
        ),
        Link(EmulatedTransport(PROFILES["wifi"], answer, job.seed), config.link),
        box=sequence.first_box,
    )
    process = psutil.Process()
    for frame in islice(_for_ever(sequence), job.frames):
        pipeline.step(frame, frame.captured_at_s)
        if (frame.index + 1) * SAMPLES // job.frames > frame.index * SAMPLES // job.frames:
            yield process.memory_info().rss / 1e6


def _for_ever(sequence: Sequence) -> Iterator[Frame]:
    images = (frame.image for _ in count() for frame in sequence.frames())
    return (Frame(index, index / DEFAULT_FPS, image) for index, image in enumerate(images))


if __name__ == "__main__":
    importlib.import_module("heeler_robot.run")  # All that a live client loads, gRPC included.
    cv2.setNumThreads(1)
    for sample in memory_mb(EnduranceJob.model_validate_json(sys.argv[1])):
        print(sample, flush=True)
