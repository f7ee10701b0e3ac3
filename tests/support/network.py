"""Rigs for tests of the link: a real server process, real clients, and a client that sends anything."""

import queue
import secrets
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import cv2
import grpc
import httpx
import numpy as np

from heeler.settings import TrackerSettings
from heeler.types.estimate import LOST
from heeler.types.messages import Hello, Offer
from heeler_lab.benchmarks.link_faults import Probe
from heeler_protos import convert
from heeler_protos.v1 import link_pb2 as wire
from heeler_protos.v1.link_pb2_grpc import RobotLinkStub
from heeler_robot.link.enrolment import Membership
from heeler_robot.link.grpc_transport import GrpcTransport

HELLO = Hello(1, TrackerSettings())
BLANK = np.full((48, 64, 3), 128, np.uint8)
PATIENCE_S = 30


def jpeg(image=BLANK, *flags):
    return cv2.imencode(".jpg", image, flags)[1].tobytes()


def offer(sequence=1, **changes):
    return replace(Offer(sequence, sequence, 0.0, jpeg(), (64, 48), 0, LOST), **changes)


def texture(blur=1.5):
    """A 640x480 image with no face, which compresses about as well as a busy scene."""
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), dtype=np.uint8)
    return cv2.GaussianBlur(noise, (0, 0), blur)


@contextmanager
def probe(join, data_dir, name=None, image=BLANK, **options):
    hello = replace(HELLO, run_id=secrets.randbits(63))
    with GrpcTransport(join, data_dir, name, hello, **options) as transport:
        yield Probe(transport, image)


def answered(robot):
    return robot.await_feedback() < PATIENCE_S


def eventually(robot, condition):
    return robot.run(PATIENCE_S, condition) < PATIENCE_S


def problem(robot):
    assert eventually(robot, lambda: robot.transport.problem)
    return robot.transport.problem


def dashboard(server):
    headers = {"Authorization": f"Bearer {server.login_link.rpartition('=')[2]}"}
    return httpx.Client(base_url=server.dashboard_url, headers=headers, timeout=PATIENCE_S, trust_env=False)


class RawStream:
    """An enrolled client that sends what it is told to."""

    def __init__(self, join, data_dir, name):
        self._stack = ExitStack()
        self.channel = self._stack.enter_context(Membership.find(join, data_dir, name).connect())
        self._requests = queue.SimpleQueue()
        self._call = RobotLinkStub(self.channel).Follow(iter(self._requests.get, None), timeout=PATIENCE_S)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._requests.put(None)
        self._stack.close()

    def send(self, **kind):
        self._requests.put(wire.FromRobot(clock_s=time.monotonic(), **kind))

    def greet(self):
        self.send(hello=convert.hello_to_wire(HELLO))
        assert next(self._call).HasField("welcome")

    def ask(self, offer):
        self.send(offer=convert.offer_to_wire(offer))
        return convert.feedback_from_wire(next(m for m in self._call if m.HasField("feedback")).feedback)

    def ending(self):
        try:
            list(self._call)
        except grpc.RpcError as error:
            return error
