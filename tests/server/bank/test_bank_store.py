import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from heeler.bank.bank import MAX_CLUSTERS
from heeler.errors import HeelerError
from heeler.settings import CueSettings
from heeler.types.box import Box
from heeler_protos import bank_file
from heeler_server.bank import embeddings
from heeler_server.bank.store import MAX_PROFILES, BankStore, UnknownPerson
from support.banks import DEFAULT, THESIS, embedding, files, sighting, teach

NAME = "Zoë <b>'; DROP TABLE people; --/../x"


@pytest.fixture
def store(tmp_path):
    with BankStore(tmp_path / "server") as store:
        yield store


def exported(store, name):
    return bank_file.from_bytes(store.export(name), "export")


def entries(store, name):
    return {shelf.profile: [entry.data for entry in shelf.entries] for shelf in exported(store, name).shelves}


def child(script, folder):
    head = (
        "import sys, itertools, pathlib\nfrom support.banks import *\n"
        "from heeler_server.bank.store import BankStore\nfolder = pathlib.Path(sys.argv[1])\n"
    )
    command = [sys.executable, "-u", "-c", head + script, str(folder)]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True)


def test_what_is_learned_outlives_the_server_and_goes_on_growing(tmp_path):
    for _ in range(2):
        with BankStore(tmp_path) as store:
            teach(store, NAME, rooms=3)
    with BankStore(tmp_path) as store:
        (summary,) = store.people()
        (face,) = store.person(NAME, DEFAULT).faces()
    assert (summary.name, summary.detections, summary.entries, summary.faces) == (NAME, 6, 3, 1)
    assert face == pytest.approx(embedding(0) / np.linalg.norm(embedding(0)), abs=1e-6)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_only_the_owner_can_read_the_bank(store, tmp_path):
    teach(store, "Ada")
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "server").glob("bank.sqlite*")} == {0}


def test_asking_for_a_person_stores_nothing_and_neither_does_a_box_out_of_view(store):
    person = store.person("Ada", DEFAULT)
    assert len(person.faces()) == 0
    assert not person.learn(sighting()[0], Box(500, 0, 10, 10), embedding(0))
    assert not person.learn(sighting()[0], Box(float("nan"), 0, 10, 10), embedding(0))
    assert store.people() == []


def test_letter_case_makes_no_second_person(store):
    teach(store, "Ada")
    teach(store, " ADA")
    assert [(person.name, person.detections) for person in store.people()] == [("Ada", 2)]


def test_conditions_show_the_scene_s_colour_and_support(store):
    person = store.person("Ada", DEFAULT)
    for room in (0, 7 << 6, 7 << 6):
        person.learn(*sighting(room), None)
    red, dark = store.people()[0].conditions
    assert (red.support, dark.support) == (2, 1)
    assert list(bytes.fromhex(red.colour[1:])) == pytest.approx([240, 16, 16], abs=12)
    assert dark.brightness < 0.12 < red.brightness


def test_robots_with_different_cues_share_a_person(store):
    teach(store, "Ada", rooms=3)
    teach(store, "Ada", rooms=2, settings=THESIS)
    assert sorted(map(len, entries(store, "Ada").values())) == [2, 3]


def test_one_set_of_cues_too_many_is_refused_and_harms_nothing(store, caplog):
    def with_bins(count):
        return THESIS.model_copy(update={"cues": (CueSettings(kind="rgb", bins=(count, 2, 2)),)})

    for count in range(1, MAX_PROFILES + 1):
        teach(store, "Ada", settings=with_bins(count))
    assert not store.person("Ada", with_bins(8)).learn(*sighting(), None)
    assert "sets of cues" in caplog.text
    teach(store, "Ada", settings=with_bins(1))


def test_store_and_gallery_stay_bounded(store, tmp_path):
    person = store.person("Ada", DEFAULT)
    for number in range(600):
        person.learn(*sighting(number % 300, look=number), embedding(number))
    (summary,) = store.people()
    assert (summary.entries, summary.faces) == (MAX_CLUSTERS, embeddings.MAX_CLUSTERS)
    assert sum(map(len, files(tmp_path).values())) < 4_000_000


def test_one_wrong_face_is_outvoted(store):
    person = teach(store, "Ada", rooms=3)
    person.learn(*sighting(), embedding(1))
    person.learn(*sighting(), embedding(0) + 1.5 * embedding(2))
    cosines = person.faces() @ embedding(0) / np.linalg.norm(embedding(0))
    assert cosines == pytest.approx([1, 0.55], abs=0.12)


def test_twelve_robots_learn_at_once_and_nothing_is_lost(store):
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda robot: teach(store, f"P{robot % 4}", rooms=20), range(12)))
    assert [(person.detections, person.entries) for person in store.people()] == [(60, 20)] * 4
    assert {sum(each.support for each in person.conditions) for person in store.people()} == {60}


def test_export_and_import_move_a_person_exactly_and_a_second_import_adds_nothing(store, tmp_path):
    for look in (0, 0, 1):
        teach(store, NAME, rooms=3, look=look)
    teach(store, NAME, rooms=2, settings=THESIS)
    with BankStore(tmp_path / "other") as other:
        for _ in range(2):
            assert other.import_(store.export(NAME)) == NAME
            assert entries(other, NAME) == entries(store, NAME)
            assert exported(other, NAME).galleries == exported(store, NAME).galleries
            assert other.people()[0].detections == 11


def test_import_beside_a_running_server_merges_with_what_it_is_learning(store, tmp_path):
    teach(store, "Elsewhere", rooms=4, look=1)
    person = teach(store, "Ada", rooms=2)
    with BankStore(tmp_path / "server") as command:
        command.import_(command.export("Elsewhere"), "Ada")
    person.learn(*sighting(9), None)
    assert (store.people()[0].entries, len(person.faces())) == (7, 1)  # The face seen twice is outvoted.


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "not a Heeler bank file"),
        (lambda data: data[:-9], "damaged"),
        (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "damaged"),
        (lambda data: data[:8] + b"\x03" + data[9:], "format 3"),
    ],
)
def test_bad_export_is_refused_by_name_and_nothing_is_imported(store, spoil, message):
    teach(store, "Ada")
    with pytest.raises(HeelerError, match=f"ada.bank .*{message}"):
        store.import_(spoil(store.export("Ada")), "Copy", "ada.bank")
    assert len(store.people()) == 1


def test_unknown_name_gets_the_nearest_one(store):
    teach(store, "Adeline")
    with pytest.raises(UnknownPerson, match="Did you mean 'Adeline'"):
        store.forget("Adelin")


def test_forgetting_beside_a_running_server_removes_every_byte_of_that_person_alone(store, tmp_path):
    traces, ada, bob = (
        {b"Adeline", b"adeline"},
        store.person("Adeline", DEFAULT, body_model="reid"),
        store.person("Bob", DEFAULT),
    )
    for number in range(60):
        ada.learn(
            *sighting(number % 20, look=number % 7), embedding(number % 30), embedding(200 + number % 30)
        )
        bob.learn(*sighting(number % 20, look=100), embedding(100))
        contents = exported(store, "Adeline")
        for data in (part.data for part in (*contents.galleries, *contents.shelves[0].entries)):
            traces.add(data[-300:-276])
    before, kept = b"".join(files(tmp_path).values()), entries(store, "Bob")
    assert sum(trace in before for trace in traces) > len(traces) / 2

    with BankStore(tmp_path / "server") as command:
        command.forget("adeline")

    assert not ada.learn(*sighting(), embedding(0))
    assert (ada.forgotten, len(ada.faces())) == (True, 0)
    after = b"".join(files(tmp_path).values())
    assert [trace for trace in traces if trace in after] == []
    assert entries(store, "Bob") == kept
    assert bob.learn(*sighting(), None)


def test_forgetting_that_was_killed_halfway_is_finished_at_the_next_start(tmp_path):
    script = """
import os
store = BankStore(folder)
teach(store, "Adeline", rooms=5)
store._database.scrub = lambda: os._exit(9)
store.forget("Adeline")
"""
    with child(script, tmp_path) as process:
        assert process.wait(120) == 9
    assert b"Adeline" in b"".join(files(tmp_path).values())
    with BankStore(tmp_path) as store:
        assert store.people() == []
        assert b"Adeline" not in b"".join(files(tmp_path).values())


def test_kill_9_loses_nothing_acknowledged(tmp_path):
    script = """
store = BankStore(folder)
person = store.person("Ada", DEFAULT)
for number in itertools.count():
    assert person.learn(*sighting(number % 20), embedding(number))
    print()
    if number % 9 == 0:
        store.import_(store.export("Ada"), "Copy")
        store.forget("Copy")
"""
    stored = 0
    for patience in (1, 10, 37, 150):
        with child(script, tmp_path) as process:
            acknowledged = "".join(process.stdout.readline() for _ in range(patience))
            process.kill()
            acknowledged += process.stdout.read()
        with BankStore(tmp_path) as store:
            ada = store.people()[0]
        assert len(acknowledged) >= patience
        assert ada.detections - stored - len(acknowledged) in (0, 1)
        assert sum(condition.support for condition in ada.conditions) == ada.detections
        stored = ada.detections


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_full_disk_loses_nothing_acknowledged_and_learning_resumes(tmp_path):
    script = """
import resource
store = BankStore(folder)
person = teach(store, "Ada")
_, roomy = resource.getrlimit(resource.RLIMIT_FSIZE)
for limit in (300_000, roomy):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, roomy))
    print(sum(person.learn(*sighting(number % 20), embedding(0)) for number in range(50)))
    print(len(person.faces()))
"""
    with child(script, tmp_path) as process:
        when_full, faces, afterwards, _ = map(int, process.communicate(timeout=120)[0].split())
    assert (0 < when_full < 50, faces, afterwards) == (True, 1, 50)
    with BankStore(tmp_path) as store:
        (ada,) = store.people()
    assert ada.detections == sum(each.support for each in ada.conditions) == 1 + when_full + afterwards


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as sql:
        sql.executescript(statement)


def flip_a_bit_of_a_model(path):
    with closing(sqlite3.connect(path)) as sql:
        (data,) = sql.execute("SELECT data FROM revisions").fetchone()
    path.write_bytes(path.read_bytes().replace(data[50:70], bytes([data[50] ^ 1]) + data[51:70]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b"not a database" * 100), "is damaged"),
        (lambda path: path.write_bytes(b"x"), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-6000]), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size)), "is damaged"),
        (flip_a_bit_of_a_model, "is damaged"),
        (lambda path: run_sql(path, "PRAGMA application_id = 0"), "is damaged"),
        (lambda path: run_sql(path, "PRAGMA user_version = 3"), "has bank format 3"),
    ],
)
def test_damaged_or_newer_file_is_refused_by_name_and_left_untouched(tmp_path, spoil, message):
    with BankStore(tmp_path) as store:
        teach(store, "Ada", rooms=10)
    spoil(tmp_path / "bank.sqlite")
    before = files(tmp_path)
    with pytest.raises(HeelerError, match=f"bank.sqlite {message}"):
        BankStore(tmp_path)
    assert files(tmp_path) == before


@pytest.mark.parametrize("contents", [b"", b"not a database" * 100])
def test_file_damaged_after_a_crash_is_refused_and_its_log_is_kept(tmp_path, contents):
    with BankStore(tmp_path / "running") as store:
        teach(store, "Ada")
        crashed = shutil.copytree(tmp_path / "running", tmp_path / "crashed")
    (crashed / "bank.sqlite").write_bytes(contents)
    before = files(crashed)
    with pytest.raises(HeelerError, match=r"bank\.sqlite is damaged"):
        BankStore(crashed)
    assert all(files(crashed)[name] == before[name] for name in ("bank.sqlite", "bank.sqlite-wal"))


def test_file_that_a_crash_left_in_mid_checkpoint_is_not_taken_for_damaged(tmp_path):
    with BankStore(tmp_path / "running") as store:
        teach(store, "Ada", rooms=5)
        crashed = shutil.copytree(tmp_path / "running", tmp_path / "crashed")
    (crashed / "bank.sqlite").write_bytes((tmp_path / "running" / "bank.sqlite").read_bytes()[:8192])
    with BankStore(crashed) as store:
        assert store.people()[0].entries == 5
