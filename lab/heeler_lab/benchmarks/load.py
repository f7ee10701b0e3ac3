"""The load benchmark: many robots' links against one real server."""

import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np
import psutil
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from heeler.errors import HeelerError
from heeler.settings import TrackerSettings
from heeler.types.arrays import Image
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame
from heeler.types.messages import NO_TARGET, Feedback, Hello, Status
from heeler_lab.benchmarks.link_faults import FRAME_S, await_server
from heeler_robot.cameras.files import read_frames
from heeler_robot.link.grpc_transport import GrpcTransport
from heeler_robot.link.link import Link, LinkSettings, Target
from heeler_server.local import LocalServer, local_server
from heeler_server.trust.credentials import Trust

FRAME_SIZE = (640, 480)
MAX_FOOTAGE_S = 5.0
WARM_UP_S = 10.0
FRESH_S = 0.5
VIEWER_LIFE_S = 8.0
NO_PARTICLES = np.empty((0, 2))


@dataclass(frozen=True)
class LoadResult:
    robots: int
    refused: int
    answers_hz: list[float]
    """Of each robot that was not refused."""
    ages_s: list[float]
    """From capture to answer."""
    faces: float
    """Detections an answer."""
    identified: float
    """The share of answers that name the target."""
    memory_mb: list[float]
    """The server's, once a second."""
    server_cores: float

    def __str__(self) -> str:
        least, median, most = np.percentile(self.answers_hz, [0, 50, 100])
        usual_ms, late_ms = np.percentile(self.ages_s, [50, 95]) * 1000
        fresh = np.mean(np.less(self.ages_s, FRESH_S))
        first, midway, last = (self.memory_mb[at] for at in (0, len(self.memory_mb) // 2, -1))
        return (
            f"{self.robots} robots: {len(self.answers_hz)} served, {self.refused} refused (server full)\n"
            f"  answers a second  least {least:.1f}, median {median:.1f}, most {most:.1f}\n"
            f"  age of an answer  median {usual_ms:.0f} ms, 95th percentile {late_ms:.0f} ms, "
            f"{fresh:.1%} under {FRESH_S * 1000:.0f} ms\n"
            f"  in an answer      {self.faces:.1f} faces, the target in {self.identified:.0%}\n"
            f"  server            {self.server_cores:.2f} cores, {first:.0f} MB at the start, "
            f"{midway:.0f} midway, {last:.0f} at the end"
        )


class _Robot:
    """A robot's real link. A tracker would take the server's cores, so it holds the last answer."""

    def __init__(self, transport: GrpcTransport, person: str) -> None:
        self.answers: list[tuple[float, Feedback]] = []
        self._link = Link(transport, LinkSettings())
        self._person = person
        self._target = Target()
        self._estimate = LOST
        self._offered: dict[int, Frame] = {}

    def step(self, frame: Frame) -> None:
        now_s = time.monotonic()
        for message in self._link.arrived(now_s):
            if isinstance(message, Feedback) and not message.refusal and message.frame_index in self._offered:
                self._take(message, self._offered.pop(message.frame_index), now_s)
        self._link.report(Status(frame.captured_at_s, self._estimate, self._target.id, False, None, None))
        if self._link.wants_frame(frame, now_s):
            self._offered = dict(list(self._offered.items())[-8:]) | {frame.index: frame}
            self._link.offer(frame, self._estimate, self._target, NO_PARTICLES, now_s)

    def _take(self, feedback: Feedback, frame: Frame, now_s: float) -> None:
        self.answers.append((now_s - frame.captured_at_s, feedback))
        if feedback.target:
            self._estimate = Estimate(State.TRACKING, feedback.target, 1.0)
            if self._target.id == NO_TARGET:
                self._target = Target(1, self._person, chosen=True)
                self._link.introduce(frame, feedback.target, self._target)


def measure_load(footage: Path, count: int, seconds: float, viewers: int) -> LoadResult:
    """Each robot follows a named person, so identity and the bank are at work. A refused robot leaves."""
    cv2.setNumThreads(1)
    images = _at_camera_rate(footage)
    images += images[-2:0:-1]  # there and back, so that nobody jumps
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(local_server(folder / "server", detector="yunet"))
        hello = Hello(1, TrackerSettings())
        robots = []
        for number in range(count):  # in turn: one process cannot make a hundred handshakes at once
            with ExitStack() as own:
                transport = GrpcTransport(server.join, folder / str(number), f"robot-{number}", hello)
                await_server(own.enter_context(transport))
                if transport.problem is None:
                    robots.append(_Robot(transport, f"person-{number}"))
                    stack.push(own.pop_all())
                elif "is full" not in transport.problem:
                    raise HeelerError(transport.problem)
        process = psutil.Process(server.process.pid)
        _play(robots, images, WARM_UP_S, process)
        for robot in robots:
            robot.answers.clear()
        process.cpu_percent()
        with _stalled_viewers(server, Trust(folder / "server").login_token, viewers):
            memory_mb = _play(robots, images, seconds, process)
            cores = process.cpu_percent() / 100
    answers = [answer for robot in robots for answer in robot.answers]
    if not answers:
        raise HeelerError("The server answered no frame. Try fewer --robots, or more --seconds.")
    return LoadResult(
        robots=count,
        refused=count - len(robots),
        answers_hz=[len(robot.answers) / seconds for robot in robots],
        ages_s=[age_s for age_s, _ in answers],
        faces=statistics.fmean(len(feedback.detections) for _, feedback in answers),
        identified=statistics.fmean(feedback.target is not None for _, feedback in answers),
        memory_mb=memory_mb,
        server_cores=cores,
    )


def _at_camera_rate(footage: Path) -> list[Image]:
    images: list[Image] = []
    for frame in takewhile(lambda frame: frame.captured_at_s < MAX_FOOTAGE_S, read_frames(footage)):
        images += [vga(frame.image)] * (round(frame.captured_at_s / FRAME_S) + 1 - len(images))
    return images


def vga(image: Image) -> Image:
    """Scaled and cropped to 640x480."""
    height, width = image.shape[:2]
    scale = max(FRAME_SIZE[0] / width, FRAME_SIZE[1] / height)
    large = cv2.resize(image, None, fx=scale, fy=scale)
    return cv2.getRectSubPix(large, FRAME_SIZE, ((large.shape[1] - 1) / 2, (large.shape[0] - 1) / 2))


def _play(robots: list[_Robot], images: list[Image], seconds: float, server: psutil.Process) -> list[float]:
    """Returns the server's memory in MB, once a second."""
    start_s = time.monotonic()
    memory_mb: list[float] = []
    while (now_s := time.monotonic()) - start_s < seconds:
        index = int(now_s / FRAME_S)
        for number, robot in enumerate(robots):
            robot.step(Frame(index, now_s, images[(index + 7 * number) % len(images)]))
        if len(memory_mb) <= now_s - start_s:
            memory_mb.append(server.memory_info().rss / 1e6)
        time.sleep(max(0.0, (index + 1) * FRAME_S - time.monotonic()))
    return memory_mb


@contextmanager
def _stalled_viewers(server: LocalServer, token: str, count: int) -> Iterator[None]:
    """Viewers that keep asking for video and never read it. They come back, since the server ends them."""
    done = threading.Event()
    url = server.dashboard_url.replace("http", "ws", 1)

    def stall(number: int) -> None:
        while not done.is_set():
            leave_at_s = time.monotonic() + VIEWER_LIFE_S
            with (
                suppress(WebSocketException, OSError),
                connect(
                    f"{url}/api/robot/video?name=robot-{number}",
                    additional_headers={"Authorization": f"Bearer {token}"},
                    proxy=None,
                    max_queue=1,
                    close_timeout=0.1,
                ) as viewer,
            ):
                while not done.wait(0.2) and time.monotonic() < leave_at_s:
                    viewer.send('{"type":"next"}')
            done.wait(0.2)

    threads = [threading.Thread(target=stall, args=[number]) for number in range(count)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()
