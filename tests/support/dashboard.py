"""The real web app on a loopback port, around a real fleet and bank that a test fills by hand."""

import asyncio
import socket
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import cv2
import httpx
import numpy as np
import uvicorn
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from heeler.settings import TrackerSettings
from heeler.types.box import Box
from heeler.types.detection import Detection, Kind
from heeler.types.estimate import Estimate, State
from heeler.types.lock import LockState
from heeler.types.messages import BaseStatus, Feedback, Offer, Receipt, Status
from heeler_server.bank.store import BankStore
from heeler_server.fleet.fleet import Fleet
from heeler_server.fleet.views import TimelinePoint
from heeler_server.trust.credentials import Trust
from heeler_server.web import create_app, http_config

FRAME_SIZE = (640, 480)
BYSTANDER = Box(500, 330, 80, 80)
BYSTANDERS_BODY = Box(485, 320, 125, 160)  # to the right of every target_box


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def target_box(frame_index):
    """No two neighbouring frames have it in overlapping places, so an overlay on the wrong frame shows."""
    return Box(40 + frame_index % 5 * 110, 60 + frame_index % 2 * 110, 80, 80)


def draw_frame(frame_index):
    """A red square for the target, at half the frame's size, as a robot on a slow link sends it."""
    image = np.full((FRAME_SIZE[1] // 2, FRAME_SIZE[0] // 2, 3), 90, np.uint8)
    x, y, w, h = map(int, target_box(frame_index).scaled(0.5))
    image[y : y + h, x : x + w] = (0, 0, 255)
    return image


class Puppet:
    """Writes to a robot's record as its stream would, and stands in for its session."""

    def __init__(self, site, name):
        self.site = site
        self.name = name
        self.commands = []
        self.frame_index = -1
        self.target_id = 1
        self.lock, self.lock_reason = LockState.CHOSEN, ""
        self.holding = self.floor = self.held_back = None
        self.stored = False
        self.face_of = {}
        """Whose face each target has, where the server can tell."""
        self.vouched = []
        self.latched = None
        self.person = None
        self._robot = site.call(site.fleet.enter, name)
        self.connect()
        self._robot.session = self

    @property
    def naming(self):
        return SimpleNamespace(
            target_id=self.target_id, person=self.person, stored=self.stored, held_back=self.held_back
        )

    def resembles(self, target_id, name):
        return self.face_of[target_id] == name if target_id in self.face_of else None

    def vouch(self, target_id, name):
        self.vouched.append((target_id, name))

    def deliver(self, issued):
        self.commands.append(issued.command)

    def connect(self):
        self.site.call(self._robot.attach, self, 1, self.site.now_s)
        self.site.call(self._robot.heard, self.site.now_s, 0, self.site.now_s)

    def disconnect(self):
        self._robot.outlet = None

    def confirm(self, refusal=None):
        self.site.call(self.site.fleet.confirm, self._robot, Receipt(self.commands[-1].id, refusal))

    def remember(self, age_s, linked=True, state=State.TRACKING, confidence=0.8):
        moment = TimelinePoint(0, state, confidence, linked, int(linked))
        self.site.call(self._robot.remember, self.site.now_s - age_s, moment)

    def send_frame(self, image=None, refusal=None):
        self.frame_index += 1
        index, box, now_s = self.frame_index, target_box(self.frame_index), self.site.now_s
        jpeg = cv2.imencode(".jpg", draw_frame(index) if image is None else image)[1].tobytes()
        estimate = Estimate(State.TRACKING, box, 0.87)
        offer = Offer(
            index,
            index,
            now_s,
            jpeg,
            FRAME_SIZE,
            self.target_id,
            estimate,
            person=self.person,
            particles=((20.0, 400.0),),
            lock=self.lock,
        )
        found = (
            Detection(box, 0.9),
            Detection(BYSTANDER, 0.8),
            Detection(BYSTANDERS_BODY, 0.8, kind=Kind.BODY),
        )
        feedback = Feedback(index, index, self.target_id, found, box, box, refusal=refusal)
        base = BaseStatus(True, 0.25, 0.0, 12.6, self.latched, self.holding, self.floor)
        trusted, why = self.lock.may_approach, self.lock_reason
        status = Status(now_s, estimate, self.target_id, trusted, self.person, base, self.lock, why)

        def arrive():
            self._robot.round_trip_s = 0.12
            self._robot.heard(now_s, len(jpeg), now_s)
            self._robot.told(status, now_s)
            self._robot.answered(offer, feedback, now_s)

        self.site.call(arrive)
        return jpeg

    @contextmanager
    def streaming(self):
        done = threading.Event()

        def stream():
            while not done.wait(0.1):
                self.send_frame()

        thread = threading.Thread(target=stream)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


class Site:
    """The fleet's clock is `now_s`, which stands still until a test moves it."""

    def __init__(self, data_dir, limits=None, detector="yunet", fallback=None, **http_options):
        self.now_s = 1000.0
        self.trust = Trust(data_dir)
        self.store = BankStore(data_dir)
        self.fleet = Fleet(data_dir, detector, fallback, clock=lambda: self.now_s)
        self.app = create_app(self.fleet, self.trust, self.store, limits)
        self._server = uvicorn.Server(http_config(self.app, **http_options))
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.port = self._socket.getsockname()[1]
        self.url = f"{'https' if 'ssl_certfile' in http_options else 'http'}://127.0.0.1:{self.port}"
        self.bearer = {"Authorization": f"Bearer {self.trust.login_token}"}
        self.api = httpx.Client(base_url=self.url, headers=self.bearer, verify=False, timeout=30)
        self.stranger = httpx.Client(base_url=self.url, verify=False, timeout=30)
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()))

    async def _serve(self):
        self._loop = asyncio.get_running_loop()
        await self._server.serve([self._socket])

    def __enter__(self):
        self._thread.start()
        wait_until(lambda: self._server.started)
        return self

    def __exit__(self, *_):
        self.stop()
        self.api.close()
        self.stranger.close()
        self.store.close()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def call(self, function, *arguments):
        """Run it on the server's event loop, where the fleet lives."""

        async def run():
            return function(*arguments)

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result(30)

    def robot(self, name="rex"):
        return Puppet(self, name)

    def teach(self, name, shades=(60, 200)):
        person = self.store.person(name, TrackerSettings())
        for shade in shades:
            image = np.full((120, 160, 3), shade, np.uint8)
            image[30:70, 50:90] = np.random.default_rng(0).integers(0, 255, (40, 40, 3))
            assert person.learn(image, Box(50, 30, 40, 40))

    def socket(self, path, headers=None, **options):
        headers = self.bearer if headers is None else headers
        return connect(f"ws://127.0.0.1:{self.port}{path}", additional_headers=headers, proxy=None, **options)

    def metrics(self):
        """Each sample's value, by its name followed by its label values."""
        families = text_string_to_metric_families(self.api.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return {(sample.name, *sample.labels.values()): sample.value for sample in samples}

    def viewers(self, kind):
        return self.metrics()["heeler_viewers", kind]
