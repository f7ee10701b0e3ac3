"""Sightings to teach a bank with, and a robot's sync wired straight to a store on a fake clock."""

import cv2
import numpy as np

from heeler.dictionary import Dictionary
from heeler.settings import BankSettings, CueSettings, TrackerSettings
from heeler.types.box import Box
from heeler_protos.v1.bank_pb2 import BankCheck
from heeler_robot.bank.folder import BankFolder
from heeler_robot.bank.sync import BankSync

DEFAULT = TrackerSettings()
THESIS = TrackerSettings(
    policy="reset", cues=(CueSettings(kind="rgb"),), bank=BankSettings(scene="grey", clustered=False)
)
WITH_DICTIONARY = TrackerSettings(cues=(*DEFAULT.cues, CueSettings(kind="dictionary")))
BOX = Box(60.0, 40.0, 40.0, 40.0)


def sighting(room=0, look=0):
    """A textured patch before a wall of one colour, which differs for each room from 0 to 511."""
    image = np.empty((120, 160, 3), np.uint8)
    image[:] = [16 + 32 * (room >> shift & 7) for shift in (0, 3, 6)]
    texture = np.random.default_rng(look).integers(0, 256, (6, 6, 3), np.uint8)
    image[40:80, 60:100] = cv2.resize(texture, (40, 40))
    return image, BOX


def embedding(seed):
    return np.random.default_rng(seed).normal(size=128).astype(np.float32)


def teach(store, name, rooms=1, settings=DEFAULT, look=0):
    person = store.person(name, settings)
    for room in range(rooms):
        assert person.learn(*sighting(room, look), embedding(look))
    return person


def dictionary(seed=0, atoms=32):
    rng = np.random.default_rng(seed)
    return Dictionary(
        "hue", rng.random((atoms, 100), np.float32), 0.1, rng.random((1, 1, atoms), np.float32), 0.0
    )


def files(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Clock:
    def __init__(self):
        self.now_s = 1000.0

    def __call__(self):
        self.now_s += 1e-3
        return self.now_s


class Robot:
    def __init__(self, data_dir, clock, person=None, settings=DEFAULT):
        self.clock = clock
        self.sync = BankSync(BankFolder(data_dir), settings)
        self.sync.follow(person, clock())
        self.fetched_bytes = 0

    def call(self, store, max_bytes=3000):
        """Make the next call, if there is one to make."""
        request = self.sync.request(self.clock(), max_bytes)
        if isinstance(request, BankCheck):
            self.sync.checked(store.check(request), self.clock())
        elif request is not None:
            reply = store.fetch(request)
            self.fetched_bytes += sum(map(len, reply.pieces))
            self.sync.fetched(request, reply)
        return request is not None

    def catch_up(self, store):
        for _ in range(2):
            self.clock.now_s += 1
            while self.call(store):
                pass
        self.sync.save()
        return self.sync.bank
