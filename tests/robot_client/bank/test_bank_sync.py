import pytest

from heeler.bank.bank import MAX_CLUSTERS, scene_histogram
from heeler.bank.profile import Describer
from heeler.errors import HeelerError
from heeler_robot.bank import folder as bank_folder
from heeler_server.bank.store import BankStore
from support.banks import DEFAULT, THESIS, WITH_DICTIONARY, Clock, Robot, dictionary, files, sighting, teach


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(tmp_path, clock):
    with BankStore(tmp_path / "server", clock) as store:
        yield store


@pytest.fixture
def disk(tmp_path):
    return tmp_path / "robot"


def names(store):
    return [person.name for person in store.people()]


def test_robot_gains_what_another_learned_and_has_it_after_a_restart_with_no_server(store, clock, disk):
    teacher = store.person("Ada", DEFAULT)
    for room in range(5):
        teacher.learn(*sighting(room, look=room), None)
    Robot(disk, clock, "Ada").catch_up(store)
    bank = Robot(disk, clock, "ada").sync.bank
    for room in range(5):
        scene, models, _ = Describer(DEFAULT).describe(*sighting(room, look=room))
        assert bank.nearest(scene).models["colour"] == pytest.approx(models["colour"], rel=0.03, abs=1e-3)


def test_robot_holds_only_the_person_it_follows_and_no_faces(store, clock, disk):
    teach(store, "Adeline", rooms=2)
    teach(store, "Robert", rooms=9)
    Robot(disk, clock).catch_up(store)
    assert not disk.exists()
    Robot(disk, clock, "Adeline").catch_up(store)
    (copy,) = bank_folder.BankFolder(disk).load("Adeline").values()
    assert (len(files(disk)), len(copy.shelves[0].entries), list(copy.galleries)) == (1, 2, [])


def test_each_set_of_cues_gets_its_own_entries_and_leaves_the_other_s(store, clock, disk):
    teach(store, "Ada", rooms=2)
    teach(store, "Ada", rooms=30, settings=THESIS)
    Robot(disk, clock, "Ada").catch_up(store)
    assert len(Robot(disk, clock, "Ada", THESIS).catch_up(store)) == 30
    assert len(Robot(disk, clock, "Ada").sync.bank) == 2


def test_sync_resumes_inside_an_entry_and_fetches_no_byte_twice(tmp_path, clock, disk):
    with BankStore(tmp_path / "server", clock) as store:
        teach(store, "Ada", rooms=3)
        whole = Robot(tmp_path / "whole", clock, "Ada")
        whole.catch_up(store)
    robot = Robot(disk, clock, "Ada")
    for _ in range(20):
        clock.now_s += 60
        with BankStore(tmp_path / "server", clock) as store:
            robot.call(store)
            robot.sync.request(clock(), 500)  # its answer is lost
            robot.call(store, 500)
    assert (len(robot.sync.bank), robot.fetched_bytes) == (3, whole.fetched_bytes)


def test_link_so_slow_that_a_check_is_always_due_still_brings_entries(store, clock, disk):
    teach(store, "Ada", rooms=2)
    robot = Robot(disk, clock, "Ada")
    for _ in range(6):
        clock.now_s += 5
        robot.call(store)
    assert len(robot.sync.bank) == 2


def test_restarted_robot_fetches_only_what_is_new(store, clock, disk):
    person = teach(store, "Ada", rooms=10)
    first = Robot(disk, clock, "Ada")
    first.catch_up(store)
    person.learn(*sighting(room=10), None)
    second = Robot(disk, clock, "Ada")
    assert len(second.catch_up(store)) == 11
    assert second.fetched_bytes == pytest.approx(first.fetched_bytes / 10, rel=0.3)


def test_entry_is_not_sent_again_at_each_detection(store, clock, disk):
    person, robot, sent = store.person("Ada", DEFAULT), Robot(disk, clock, "Ada"), set()
    for _ in range(200):
        person.learn(*sighting(), None)
        sent |= {entry.support for entry in robot.catch_up(store)}
    assert sent == {1, 3, 12, 48, 192}


def test_entry_replaced_while_it_is_fetched_comes_again_whole(store, clock, disk):
    person, robot = teach(store, "Ada"), Robot(disk, clock, "Ada")
    robot.call(store)
    robot.call(store, 500)
    person.learn(*sighting(), None)
    person.learn(*sighting(), None)
    robot.call(store, 500)
    assert [entry.support for entry in robot.catch_up(store)] == [3]


def test_outvoted_and_evicted_entries_leave_the_robot(store, clock, disk):
    robot = Robot(disk, clock, "Ada")
    teach(store, "Ada", look=99)
    (wrong,) = robot.catch_up(store)
    teach(store, "Ada")
    teach(store, "Ada")
    (right,) = robot.catch_up(store)
    assert right.id != wrong.id
    for rooms in (60, 150):
        teach(store, "Ada", rooms)
        robot.catch_up(store)
    assert len(robot.sync.bank) <= MAX_CLUSTERS
    assert {entry.id for entry in Robot(disk, clock, "Ada").sync.bank} == {
        entry.id for entry in robot.sync.bank
    }


def test_copy_is_saved_while_the_robot_runs(store, clock, disk):
    teach(store, "Ada")
    robot = Robot(disk, clock, "Ada")
    while robot.call(store):
        robot.sync.save_when_due(clock())
    clock.now_s += 1
    robot.sync.save_when_due(clock())
    assert len(Robot(disk, clock, "Ada").sync.bank) == 1


@pytest.mark.parametrize("next_person", [None, "Bob", "Ada"])
def test_forgotten_person_leaves_a_robot_when_it_next_connects(store, clock, disk, next_person):
    teach(store, "Ada")
    Robot(disk, clock, "Ada").catch_up(store)
    (copy,) = (disk / "bank").iterdir()
    copy.with_name(f".{copy.name}.left_by_a_crash").write_bytes(copy.read_bytes()[:999])
    store.forget("Ada")
    robot = Robot(disk, clock, next_person)
    assert robot.catch_up(store) is None
    assert (files(disk), robot.sync.forgotten) == ({}, next_person == "Ada")


@pytest.mark.parametrize("synced", [True, False])
def test_robot_that_was_away_cannot_undo_forgetting_even_after_a_server_restart(store, clock, disk, synced):
    teach(store, "Ada")
    robot = Robot(disk, clock, "Ada")
    if synced:
        robot.catch_up(store)
    clock.now_s += 1
    store.forget("Ada")
    with BankStore(disk.with_name("server"), clock) as restarted:
        session = restarted.person("Ada", DEFAULT)
        session.learn(*sighting(), None)  # its frames arrive before its check
        robot.catch_up(restarted)
        session.learn(*sighting(), None)
        assert (names(restarted), robot.sync.forgotten, files(disk)) == ([], True, {})


def test_robot_restarted_from_its_old_copy_cannot_undo_forgetting(store, clock, disk):
    teach(store, "Ada")
    Robot(disk, clock, "Ada").catch_up(store)
    store.forget("Ada")
    Robot(disk, clock, "Ada").catch_up(store)
    assert not store.person("Ada", DEFAULT).learn(*sighting(), None)


@pytest.mark.parametrize("box_first", [True, False])
def test_forgotten_person_can_be_taught_afresh_from_a_single_box(store, clock, disk, box_first):
    old = teach(store, "Ada", rooms=3)
    store.forget("Ada")
    robot = Robot(disk, clock, "Ada")
    if not box_first:
        robot.call(store)
    store.person("Ada", DEFAULT).learn(*sighting(), None)
    assert len(robot.catch_up(store)) == 1
    assert not robot.sync.forgotten
    assert not old.learn(*sighting(), None)


def test_person_imported_after_being_forgotten_replaces_the_old_copy(store, clock, disk):
    teach(store, "Ada", rooms=2)
    backup = store.export("Ada")
    teach(store, "Ada", rooms=5)
    Robot(disk, clock, "Ada").catch_up(store)
    store.forget("Ada")
    store.import_(backup)
    robot = Robot(disk, clock, "Ada")
    assert (len(robot.catch_up(store)), robot.sync.forgotten, len(files(disk))) == (2, False, 1)


def test_forgetting_reaches_copies_made_from_the_server_that_exported_the_person(
    store, clock, disk, tmp_path
):
    teach(store, "Ada")
    Robot(disk, clock, "Ada").catch_up(store)
    with BankStore(tmp_path / "successor", clock) as successor:
        successor.import_(store.export("Ada"))
        successor.forget("Ada")
        Robot(disk, clock).catch_up(successor)
    assert files(disk) == {}


def test_another_server_adds_to_the_copy_and_wipes_nothing(store, clock, disk, tmp_path):
    teach(store, "Ada", rooms=3)
    Robot(disk, clock, "Ada").catch_up(store)
    with BankStore(tmp_path / "laptop", clock) as laptop:
        assert len(Robot(disk, clock, "Ada").catch_up(laptop)) == 3
        laptop.person("Ada", DEFAULT).learn(*sighting(room=9), None)
        Robot(disk, clock, "Ada").catch_up(laptop)
    assert len({entry.id for entry in Robot(disk, clock, "Ada").sync.bank}) == 4


def test_robot_s_copy_can_restock_a_lost_server(store, clock, disk, tmp_path):
    teach(store, "Ada", rooms=3)
    Robot(disk, clock, "Ada").catch_up(store)
    with BankStore(tmp_path / "new") as new:
        new.import_(*files(disk).values())
        assert [(person.name, person.entries) for person in new.people()] == [("Ada", 3)]


@pytest.mark.parametrize("spoil", [lambda data: data[:-5], lambda data: data[:8] + b"\x07" + data[9:]])
def test_damaged_or_newer_copy_is_named_and_left_untouched_until_forgotten(store, clock, disk, spoil, caplog):
    teach(store, "Ada", rooms=2)
    Robot(disk, clock, "Ada").catch_up(store)
    (path,) = (disk / "bank").iterdir()
    path.write_bytes(spoil(path.read_bytes()))
    before, robot = files(disk), Robot(disk, clock, "Ada")
    assert robot.sync.bank is None
    assert str(path) in caplog.text
    assert (len(robot.catch_up(store)), files(disk)) == (2, before)
    store.forget("Ada")
    robot.catch_up(store)
    assert files(disk) == {}


def test_robot_with_a_full_disk_keeps_its_old_copy_and_saves_later(store, clock, disk, monkeypatch, caplog):
    def full(_):
        raise OSError(28, "No space left on device")

    teach(store, "Ada")
    robot = Robot(disk, clock, "Ada")
    robot.catch_up(store)
    teach(store, "Ada", rooms=4)
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        assert robot.catch_up(store).nearest(scene_histogram(sighting(3)[0], "rgb")).id == 4
        robot.catch_up(store)
    assert caplog.text.count("No space left") == len(Robot(disk, clock, "Ada").sync.bank) == 1
    robot.catch_up(store)
    assert (len(Robot(disk, clock, "Ada").sync.bank), len(files(disk))) == (4, 1)


def test_robot_keeps_copies_of_a_bounded_number_of_people(store, clock, disk, monkeypatch):
    monkeypatch.setattr(bank_folder, "MAX_COPIES", 2)
    for name in "ABC":
        teach(store, name)
        Robot(disk, clock, name).catch_up(store)
    assert len(files(disk)) == 2


def test_dictionary_goes_to_robots_with_that_cue_is_kept_and_is_replaced(store, clock, disk, tmp_path):
    store.publish_dictionary(dictionary(1).to_bytes())
    other = Robot(tmp_path / "other", clock)
    other.catch_up(store)
    assert other.fetched_bytes == 0
    for seed in (1, 2):
        store.publish_dictionary(dictionary(seed).to_bytes())
        Robot(disk, clock, settings=WITH_DICTIONARY).catch_up(store)
        restarted = Robot(disk, clock, settings=WITH_DICTIONARY)
        assert (restarted.sync.dictionary.atoms == dictionary(seed).atoms).all()
        restarted.catch_up(store)
        assert restarted.fetched_bytes == 0


def test_only_a_dictionary_can_be_published(store):
    with pytest.raises(HeelerError, match="not a Heeler dictionary"):
        store.publish_dictionary(b"weights")
