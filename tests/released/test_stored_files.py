"""What users stored with the released Heeler opens whole. `make_samples.py` made the samples."""

import dataclasses
import hashlib
import json
import secrets
import shutil
import sqlite3
import tomllib
from contextlib import closing
from string import Template

import numpy as np
import pytest

from heeler.bank.codec import unpack
from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.settings import TrackerSettings
from heeler.types.messages import Action
from heeler_lab.replay import Replay, recorded_config
from heeler_protos import bank_file
from heeler_protos.v1.bank_pb2 import BankCheck
from heeler_robot.bank.folder import BankFolder
from heeler_robot.bank.sync import BankSync
from heeler_robot.config import load_config, load_dictionary
from heeler_robot.files.recorded_bank import read_bank
from heeler_robot.files.recording import Recording
from heeler_robot.link.enrolment import Membership
from heeler_robot.safety.latch import Latch
from heeler_server.bank import database
from heeler_server.bank.store import BankStore
from heeler_server.fleet.fleet import Fleet
from heeler_server.trust.credentials import Trust
from support.released import PERSON, ROBOT, SAMPLES

EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "stored")


def assert_holds(found, expected, where=""):
    """`found` has all that `expected` has. Its tables may have gained keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{where}.{key}"
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for place, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{where}[{place}]")
    else:
        assert found == (pytest.approx(expected, 1e-4, 1e-5) if isinstance(expected, float) else expected), (
            where
        )


def moments(vector):
    values = np.asarray(vector, float).ravel()
    return [len(values), np.abs(values).sum(), values @ np.cos(np.arange(len(values)))]


def described(entry):
    models = {name: moments(model) for name, model in entry.models.items()}
    return [entry.id, entry.support, entry.size, moments(entry.scene), models]


def shelves_of(contents):
    return {
        shelf.profile: [described(unpack(entry.data, shelf.profile, entry.id)) for entry in shelf.entries]
        for shelf in contents.shelves
    }


def assert_knows_the_person(store):
    assert_holds(
        [moments(face) for face in store.person(PERSON, TrackerSettings()).faces()], EXPECTED["faces"]
    )
    found = shelves_of(bank_file.from_bytes(store.export(PERSON), "export"))
    for profile, entries in EXPECTED["export"].items():  # an import numbers the entries afresh
        assert_holds([entry[1:] for entry in found[profile]], [entry[1:] for entry in entries])


def sync(robot, store):
    for step in range(100):
        request = robot.request(step / 10, 16_000)
        if isinstance(request, BankCheck):
            robot.checked(store.check(request), step / 10)
        elif request is not None:
            robot.fetched(request, store.fetch(request))


def test_the_bank_keeps_its_people_however_often_it_is_opened(stored):
    for _ in range(2):
        with BankStore(stored / "server") as store:
            assert_holds([dataclasses.asdict(person) for person in store.people()], EXPECTED["people"])
            assert_knows_the_person(store)


def test_an_upgraded_bank_has_the_tables_of_a_new_one(stored, tmp_path):
    def schema(folder):
        BankStore(folder).close()
        with closing(sqlite3.connect(folder / "bank.sqlite")) as sql:
            return set(sql.execute("SELECT name, sql, user_version FROM sqlite_master, pragma_user_version"))

    assert schema(stored / "server") == schema(tmp_path / "new")


def test_an_upgrade_that_fails_halfway_loses_nothing(stored, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(HeelerError):
        patch.setitem(database._UPGRADES, 1, database._UPGRADES[1] + "SELECT no_such_column;")
        BankStore(stored / "server")
    with BankStore(stored / "server") as store:
        assert_knows_the_person(store)


def test_forgetting_after_the_upgrade_leaves_no_trace_of_the_old_faces(stored):
    face = bank_file.from_bytes((SAMPLES / "export.bank").read_bytes(), "export").untagged_faces[100:124]
    assert face in (stored / "server" / "bank.sqlite").read_bytes()
    with BankStore(stored / "server") as store:
        store.forget(PERSON)
        assert not any(face in path.read_bytes() for path in (stored / "server").iterdir())


def test_the_bank_still_serves_its_entries_and_its_dictionary(stored, tmp_path):
    robot = BankSync(BankFolder(tmp_path / "new"), TrackerSettings())
    robot.follow(PERSON, 0.0)
    dictionary = (stored / "recording" / "dictionary.npz").read_bytes()
    with BankStore(stored / "server") as store:
        sync(robot, store)
        assert store.check(BankCheck()).dictionary_digest == hashlib.sha256(dictionary).digest()
    (entries,) = EXPECTED["export"].values()
    assert {entry.id for entry in robot.bank} == {entry[0] for entry in entries}


def test_somebody_forgotten_stays_forgotten_and_leaves_the_robot(stored):
    folder = BankFolder(stored / "robot")
    assert list(folder.load("Forgotten")) == [bytes.fromhex(EXPECTED["forgotten_key"])]
    with BankStore(stored / "server") as store:
        sync(BankSync(folder, TrackerSettings()), store)
    assert not folder.load("Forgotten") and folder.load(PERSON)


def test_an_export_imports_whole(tmp_path):
    with BankStore(tmp_path) as store:
        assert store.import_((SAMPLES / "export.bank").read_bytes()) == PERSON
        assert_knows_the_person(store)


@pytest.mark.parametrize("person", EXPECTED["copies"])
def test_a_robots_copy_reaches_the_default_tracker_whole(stored, person):
    robot = BankSync(BankFolder(stored / "robot"), TrackerSettings())
    robot.follow(person, 0.0)
    (entries,) = EXPECTED["copies"][person].values()
    assert_holds([described(entry) for entry in robot.bank], entries)


def test_a_recording_reads_whole():
    folder = SAMPLES / "recording"
    recording = Recording(folder)
    assert_holds(
        recording.header.model_dump(mode="json"), json.loads((folder / "recording.json").read_text())
    )
    turns = [json.loads(line) for line in (folder / "turns.jsonl").read_text().splitlines()]
    found = [entry.model_dump(mode="json") for entry in recording.entries()]
    for reading in (reading for turn in found for reading in turn["readings"]):
        beams = [(scan["ranges_m"][0], scan["mount"][2]) for scan in reading["scans"]]
        reading["echoes"] = [[range_m * np.cos(rad), range_m * np.sin(rad)] for range_m, rad in beams]
    assert_holds(found, turns)
    assert_holds([[f.index, f.size, f.image.mean()] for f in recording.frames()], EXPECTED["frames"])
    (entries,) = EXPECTED["recorded_bank"].values()
    bank = read_bank(folder / "stored.bank", recorded_config(recording).tracker)
    assert_holds([described(entry) for entry in bank], entries)


def test_a_recording_replays_with_its_own_settings():
    recording = Recording(SAMPLES / "recording")
    config = recorded_config(recording)
    turns = Replay(recording, config, recording.header.seed, load_dictionary(config.dictionary)).turns()
    for turn, entry in zip(turns, recording.entries(), strict=True):
        assert turn.estimate.box.overlap(entry.estimate.box) > 0.5


def test_a_dictionary_reads_whole():
    read = Dictionary.from_bytes((SAMPLES / "recording" / "dictionary.npz").read_bytes())
    numbers = map(moments, (read.atoms, read.sigma, read.weights, read.bias))
    assert_holds([read.descriptor, *numbers], EXPECTED["dictionary"])


def test_every_key_of_a_settings_file_keeps_its_value():
    written = tomllib.loads((SAMPLES / "settings.toml").read_text())
    config = load_config(SAMPLES / "settings.toml")
    assert config.dictionary == SAMPLES / written.pop("dictionary")
    del written["preset"]
    assert_holds(config.model_dump(mode="json"), written)


def fill(path, **values):
    escaped = {name: json.dumps(value)[1:-1] for name, value in values.items()}
    path.write_text(Template(path.read_text()).substitute(escaped))


def test_the_server_and_its_robot_still_know_each_other(stored):
    join_secret, token, credential = secrets.token_hex(16), secrets.token_hex(16), secrets.token_hex(32)
    digest = hashlib.sha256(credential.encode()).hexdigest()
    fill(stored / "server/trust.json", join_secret=join_secret, login_token=token, credential_sha256=digest)
    written = json.loads((stored / "server/trust.json").read_text())
    trust = Trust(stored / "server")
    assert trust.is_operator(token) and trust.robot_for(credential) == ROBOT
    assert (trust.join().secret, list(trust.join().address)) == (join_secret, written["grpc_address"])
    assert trust.dashboard_url == written["dashboard_url"]
    assert [robot.model_dump(mode="json") for robot in trust.robots()] == list(written["robots"].values())

    path, certificate = stored / "robot/servers.json", trust.certificate_path.read_text()
    fill(path, fingerprint=trust.fingerprint, credential=credential, certificate=certificate)
    enrolment = Membership.find(None, stored / "robot", None).enrolment
    assert_holds([enrolment.model_dump(mode="json")], json.loads(path.read_text())["enrolments"])


def test_stops_still_hold(stored):
    assert Latch(stored / "robot").reason() == "the dashboard"
    (stop,) = Fleet(stored / "server", "yunet").robot(ROBOT).commands
    assert (stop.action, stop.outcome) == (Action.STOP, "pending")
