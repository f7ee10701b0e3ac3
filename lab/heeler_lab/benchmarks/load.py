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
from typing import Any

import cv2
import numpy as np
import psutil
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from heeler.errors import HeelerError
from heeler.settings import TrackerSettings
from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame
from heeler.types.messages import NO_TARGET, Feedback, Hello, Status
from heeler_lab.benchmarks.link_faults import FRAME_S, await_server
from heeler_lab.evaluation.datasets import Span, has_labels, load_dataset
from heeler_lab.evaluation.peers import stock_detector
from heeler_robot.cameras.files import read_frames
from heeler_robot.link.grpc_transport import GrpcTransport
from heeler_robot.link.link import Link, LinkSettings, Target
from heeler_server.local import LocalServer, local_server
from heeler_server.trust.credentials import Trust
from heeler_server.vision import weights

WIDTH_PX = 640
VGA = (640, 480)
MAX_FOOTAGE_S = 5.0
WARM_UP_S = 10.0
FRESH_S = 0.4
LOST_AFTER_S = 1.0
VIEWER_LIFE_S = 8.0
NO_PARTICLES = np.empty((0, 2))


@dataclass(frozen=True)
class LoadResult:
    """What the robots got, and what that cost the server."""

    robots: int
    refused: int
    answers_hz: list[float]
    """Of each robot that was not refused."""
    ages_s: list[float]
    """From capture to answer."""
    detections: float
    """Detections an answer."""
    identified: float
    """The share of answers that bear the target out."""
    memory_mb: list[float]
    """The server's, once a second."""
    server_cores: float
    yunet_ms: float
    """The CPU time of one pass of OpenCV's YuNet at 640x480, in the same run."""
    pictures_hz: float
    """Received by all the live viewers together."""

    def __str__(self) -> str:
        least, median, most = np.percentile(self.answers_hz, [0, 50, 100])
        usual_ms, late_ms = np.percentile(self.ages_s, [50, 95]) * 1000
        fresh = np.mean(np.less(self.ages_s, FRESH_S))
        first, midway, last = (self.memory_mb[at] for at in (0, len(self.memory_mb) // 2, -1))
        answer_ms = 1000 * self.server_cores / sum(self.answers_hz)
        return (
            f"{self.robots} robots: {len(self.answers_hz)} served, {self.refused} refused (server full)\n"
            f"  answers a second  least {least:.1f}, median {median:.1f}, most {most:.1f}\n"
            f"  age of an answer  median {usual_ms:.0f} ms, 95th percentile {late_ms:.0f} ms, "
            f"{fresh:.1%} under {FRESH_S * 1000:.0f} ms\n"
            f"  in an answer      {self.detections:.1f} detections, the target in {self.identified:.0%}\n"
            f"  CPU an answer     {answer_ms:.1f} ms, or {answer_ms / self.yunet_ms:.2f} YuNet passes "
            f"of {self.yunet_ms:.1f} ms\n"
            f"  live viewers      {self.pictures_hz:.1f} pictures a second in all\n"
            f"  server            {self.server_cores:.2f} cores, {first:.0f} MB at the start, "
            f"{midway:.0f} midway, {last:.0f} at the end"
        )


class _Robot:
    """A robot's real link. Labels or the last answer stand in for a tracker, which would need a core."""

    def __init__(self, transport: GrpcTransport, person: str, truth: list[Box | None] | None) -> None:
        self._truth = truth
        self.answers: list[tuple[float, Feedback]] = []
        self._link = Link(transport, LinkSettings())
        self._person = person
        self._target = Target()
        self._estimate = LOST
        self._borne_out_at_s = 0.0
        self._offered: dict[int, Frame] = {}

    def step(self, frame: Frame, place: int) -> None:
        """`place` is the frame's in the footage."""
        now_s = time.monotonic()
        for message in self._link.arrived(now_s):
            if isinstance(message, Feedback) and not message.refusal and message.frame_index in self._offered:
                self._take(message, self._offered.pop(message.frame_index), now_s)
        if self._truth:
            box = self._truth[place]
            self._estimate = Estimate(State.TRACKING, box, 1.0) if box else LOST
            if self._target.id == NO_TARGET:
                if box is None:
                    return
                self._choose(frame, box)
        self._link.report(Status(frame.captured_at_s, self._estimate, self._target.id, False, None, None))
        if self._link.wants_frame(frame, now_s):
            self._offered = dict(list(self._offered.items())[-8:]) | {frame.index: frame}
            self._link.offer(frame, self._estimate, self._target, NO_PARTICLES, now_s)

    def _take(self, feedback: Feedback, frame: Frame, now_s: float) -> None:
        self.answers.append((now_s - frame.captured_at_s, feedback))
        if feedback.bears_out:
            self._borne_out_at_s = now_s
        elif feedback.contradicted or now_s - self._borne_out_at_s > LOST_AFTER_S:
            self._estimate = LOST
        if feedback.target:
            self._estimate = Estimate(State.TRACKING, feedback.target, 1.0)
            if self._target.id == NO_TARGET:
                self._choose(frame, feedback.target)

    def _choose(self, frame: Frame, box: Box) -> None:
        self._target = Target(1, self._person, chosen=True)
        self._link.introduce(frame, box, self._target)


def measure_load(
    footage: Path, count: int, seconds: float, viewers: int, stalled: int = 0, **server_options: Any
) -> LoadResult:
    """Each robot follows a named person, so identity and the bank are at work. A refused robot leaves."""
    cv2.setNumThreads(1)
    images, truths = _looped(footage)
    yunet_ms = _yunet_ms(images)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(local_server(folder / "server", detector="yunet", **server_options))
        hello = Hello(1, TrackerSettings())
        robots = []
        for number in range(count):  # in turn: one process cannot make a hundred handshakes at once
            with ExitStack() as own:
                transport = GrpcTransport(server.join, folder / str(number), f"robot-{number}", hello)
                await_server(own.enter_context(transport))
                if transport.problem is None:
                    robots.append(
                        _Robot(
                            transport, f"person-{number}", truths[number % len(truths)] if truths else None
                        )
                    )
                    stack.push(own.pop_all())
                elif "is full" not in transport.problem:
                    raise HeelerError(transport.problem)
        process = psutil.Process(server.process.pid)
        _play(robots, images, WARM_UP_S, process)
        for robot in robots:
            robot.answers.clear()
        process.cpu_percent()
        with _viewers(server, Trust(folder / "server").login_token, viewers, stalled) as pictures:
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
        detections=statistics.fmean(len(feedback.detections) for _, feedback in answers),
        identified=statistics.fmean(feedback.bears_out for _, feedback in answers),
        memory_mb=memory_mb,
        server_cores=cores,
        yunet_ms=yunet_ms,
        pictures_hz=sum(pictures) / seconds,
    )


def _looped(footage: Path) -> tuple[list[Image], list[list[Box | None]]]:
    """The start of the footage at a camera's rate, and the boxes of each person who is labelled in it."""
    labelled = load_dataset(footage) if footage.is_dir() and has_labels(footage) else []
    source = labelled[0].source if labelled else footage
    images, order, scale = list[Image](), list[int](), 1.0
    for frame in takewhile(lambda frame: frame.captured_at_s < MAX_FOOTAGE_S, read_frames(source)):
        order += [len(images)] * (round(frame.captured_at_s / FRAME_S) + 1 - len(order))
        images.append(as_sent(frame.image))
        scale = WIDTH_PX / frame.size[0]
    order += order[-2:0:-1]  # there and back, so that nobody jumps
    truths = []
    for person in labelled:
        if person.source == source and isinstance(person.reader, Span):
            boxes = {n: box.scaled(scale) for n, box in enumerate(person.truth, person.reader.start) if box}
            truths.append([boxes.get(n) for n in order])
    return [images[n] for n in order], [truth for truth in truths if any(truth)]


def as_sent(image: Image) -> Image:
    """Scaled to `WIDTH_PX`."""
    height, width = image.shape[:2]
    return cv2.resize(
        image, (WIDTH_PX, max(1, round(height * WIDTH_PX / width))), interpolation=cv2.INTER_AREA
    )


def vga(image: Image) -> Image:
    """Scaled and cropped to 640x480."""
    height, width = image.shape[:2]
    scale = max(VGA[0] / width, VGA[1] / height)
    large = cv2.resize(image, None, fx=scale, fy=scale)
    return cv2.getRectSubPix(large, VGA, ((large.shape[1] - 1) / 2, (large.shape[0] - 1) / 2))


def _yunet_ms(images: list[Image]) -> float:
    weights.fetch(weights.YUNET)
    detect, times_s = stock_detector("yunet"), []
    for image in images[::10]:
        sized, began_s = vga(image), time.thread_time()
        detect(sized)
        times_s.append(time.thread_time() - began_s)
    return 1000 * statistics.median(times_s)


def _play(robots: list[_Robot], images: list[Image], seconds: float, server: psutil.Process) -> list[float]:
    """Returns the server's memory in MB, once a second."""
    start_s = time.monotonic()
    memory_mb: list[float] = []
    while (now_s := time.monotonic()) - start_s < seconds:
        index = int(now_s / FRAME_S)
        for number, robot in enumerate(robots):
            place = (index + 7 * number) % len(images)
            robot.step(Frame(index, now_s, images[place]), place)
        if len(memory_mb) <= now_s - start_s:
            memory_mb.append(server.memory_info().rss / 1e6)
        time.sleep(max(0.0, (index + 1) * FRAME_S - time.monotonic()))
    return memory_mb


@contextmanager
def _viewers(server: LocalServer, token: str, live: int, stalled: int) -> Iterator[list[int]]:
    """Yields each viewer's count of pictures. A stalled one never reads, and comes back when thrown off."""
    done, pictures = threading.Event(), [0] * (live + stalled)
    url = server.dashboard_url.replace("http", "ws", 1)
    options: dict[str, Any] = {"additional_headers": {"Authorization": f"Bearer {token}"}, "proxy": None}

    def view(number: int, robot: int) -> None:
        with connect(
            f"{url}/api/robot/video?name=robot-{robot}", max_queue=1, close_timeout=0.1, **options
        ) as video:
            leave_at_s = time.monotonic() + VIEWER_LIFE_S
            while number >= live and not done.wait(0.2) and time.monotonic() < leave_at_s:
                video.send('{"type":"next"}')
            if number < live:
                with connect(f"{url}/api/live", close_timeout=0.1, **options) as status:
                    while not done.is_set():
                        video.send('{"type":"next"}')
                        while not isinstance(video.recv(VIEWER_LIFE_S), bytes):
                            pass
                        pictures[number] += 1
                        with suppress(TimeoutError):
                            while status.recv(0):
                                pass

    def keep_viewing(number: int) -> None:
        while not done.is_set():
            with suppress(WebSocketException, OSError):
                view(number, number if number < live else number - live)
            done.wait(0.2)

    threads = [threading.Thread(target=keep_viewing, args=[number]) for number in range(len(pictures))]
    for thread in threads:
        thread.start()
    try:
        yield pictures
    finally:
        done.set()
        for thread in threads:
            thread.join()
