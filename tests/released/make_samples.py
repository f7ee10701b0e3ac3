"""Makes `samples/` with the released Heeler and its simulator. It runs on that code alone:

    git archive 95e7f24 | tar -x -C OLD
    PYTHONPATH=OLD/tracking:OLD/protos:OLD/robot_client:OLD/server:OLD/lab python make_samples.py samples

`expected.json` is what that code reads from each file. Secrets become placeholders, which the tests fill.
"""

import dataclasses
import json
import shutil
import sys
import tempfile
from contextlib import nullcontext
from itertools import islice
from pathlib import Path

import cv2
import httpx
import numpy as np
import tomli_w
from heeler.bank_codec import unpack
from heeler_robot.pioneer.latch import Latch
from heeler_robot.recording import Recording
from heeler_server.bank_store import BankStore

from heeler.dictionary import Dictionary
from heeler.settings import TrackerSettings
from heeler_lab.dictionary.train import train
from heeler_lab.sim.bases.pioneer import SimulatedPioneer
from heeler_lab.sim.bases.pioneer_server import serve_tcp
from heeler_lab.sim.camera import SimulatedCamera
from heeler_lab.sim.serve import endless_world
from heeler_protos import bank_file
from heeler_robot.config import Config, load_config
from heeler_robot.run import RunOptions, run
from heeler_server.local import local_server
from heeler_server.vision import load_vision

PERSON, ROBOT = "Zoë O'Hara", "pioneer-1"
CHANGED = {
    "tracker": {"particles": 150, "resampling": "multinomial", "detection": {"every_n_frames": 2}},
    "camera": {"field_of_view_deg": 62.0, "height_m": 0.6, "pitch_deg": 30.0, "face_size_m": 0.2},
    "link": {"max_rate_hz": 8.0, "max_kbit_s": 600.0, "max_side_px": 480, "jpeg_quality": 60},
    "follow": {"distance_m": 1.2, "max_speed_m_s": 0.3, "target_size_m": 0.25, "look_s": 3.0},
    "safety": {"max_speed_m_s": 0.35, "clearance_m": 0.2, "watchdog_s": 1.5, "bumpers_fitted": False},
}


def moments(vector):
    values = np.asarray(vector, float).ravel()
    return [len(values), np.abs(values).sum(), values @ np.cos(np.arange(len(values)))]


def shelves_of(data):
    def described(entry):
        models = {name: moments(model) for name, model in entry.models.items()}
        return [entry.id, entry.support, entry.size, moments(entry.scene), models]

    return {
        shelf.profile: [described(unpack(entry.data, shelf.profile, entry.id)) for entry in shelf.entries]
        for shelf in bank_file.from_bytes(data, "").shelves
    }


def follow(work, server, person, frames, record=None):
    config = Config(dictionary=work / "dictionary.npz" if record else None)
    world, _ = endless_world(0, config.camera)
    camera = SimulatedCamera(world, config.camera, (400, 300))
    headers = {"Authorization": f"Bearer {server.login_link.rpartition('=')[2]}"}
    api = httpx.Client(base_url=server.dashboard_url, headers=headers, trust_env=False)

    def watch(turn, pipeline):
        if record and turn.frame.index == 3:
            api.post("/api/robot/commands", params={"name": ROBOT}, json={"action": "confirm"})
        elif not record:
            (work / "footage").mkdir(exist_ok=True)
            cv2.imwrite(str(work / "footage" / f"{turn.frame.index:03}.png"), turn.frame.image)

    with serve_tcp(SimulatedPioneer(world, "p3dx-sh")) as base:
        options = RunOptions(
            work / "robot", config, server.join, base=base, name=ROBOT, box=camera.face_box(), person=person
        )
        live = nullcontext(islice(camera.live_frames(3 if record else 5), frames))
        run(dataclasses.replace(options, record=record), live, watch)
    return api


def live_a_little(work, out):
    with local_server(work / "server") as server:
        follow(work, server, "Forgotten", 12)
        follow(work, server, PERSON, 40)
        job = {"frames": slice(0, None), "patches": 200, "atoms": 32, "cells": 2, "seed": 0}
        train([work / "footage"], work / "dictionary.npz", load_vision(), descriptor="hue", **job)
        api = follow(work, server, PERSON, 9, record=out / "recording")
        api.post("/api/robot/commands", params={"name": ROBOT}, json={"action": "stop"}).raise_for_status()
    Latch(work / "robot").set("the dashboard")
    with BankStore(work / "server") as store:
        forgotten_key = bank_file.from_bytes(store.export("Forgotten"), "").keys[0]
        store.forget("Forgotten")
        store.publish_dictionary((work / "dictionary.npz").read_bytes())
        (out / "export.bank").write_bytes(store.export(PERSON))
        return {
            "people": [dataclasses.asdict(person) for person in store.people()],
            "faces": [moments(face) for face in store.person(PERSON, TrackerSettings()).faces()],
            "forgotten_key": forgotten_key.hex(),
            "export": shelves_of(store.export(PERSON)),
        }


def copy_without_secrets(work, out):
    for name in "server/bank.sqlite", "server/stops.json", "robot/latched-stop.json":
        (out / name).parent.mkdir(exist_ok=True)
        shutil.copy(work / name, out / name)
    shutil.copytree(work / "robot/bank", out / "robot/bank")
    trust = json.loads((work / "server/trust.json").read_text())
    trust |= {"join_secret": "$join_secret", "login_token": "$login_token"}
    (robot,) = trust["robots"].values()
    trust["robots"] = {"$credential_sha256": robot}
    (out / "server/trust.json").write_text(json.dumps(trust, indent=2))
    servers = json.loads((work / "robot/servers.json").read_text())
    servers["enrolments"][0] |= {key: f"${key}" for key in ("fingerprint", "credential", "certificate")}
    (out / "robot/servers.json").write_text(json.dumps(servers, indent=2))


def settings_with_every_key(out):
    (out / "settings.toml").write_text(tomli_w.dumps(CHANGED))
    every = load_config(out / "settings.toml").model_dump(mode="json")
    every |= {"preset": "default", "dictionary": "recording/dictionary.npz"}
    (out / "settings.toml").write_text(tomli_w.dumps(every))


def main(out):
    out.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        expected = live_a_little(Path(folder), out)
        copy_without_secrets(Path(folder), out)
    settings_with_every_key(out)
    copies = [path.read_bytes() for path in (out / "robot/bank").glob("*.bank")]
    dictionary = Dictionary.from_bytes((out / "recording/dictionary.npz").read_bytes())
    expected |= {
        "copies": {bank_file.from_bytes(data, "").person: shelves_of(data) for data in copies},
        "recorded_bank": shelves_of((out / "recording/stored.bank").read_bytes()),
        "frames": [[f.index, f.size, f.image.mean()] for f in Recording(out / "recording").frames()],
        "dictionary": [
            dictionary.descriptor,
            *map(moments, (dictionary.atoms, dictionary.sigma, dictionary.weights, dictionary.bias)),
        ],
    }
    (out / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
