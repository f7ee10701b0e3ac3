import json

import pytest
from click.testing import CliRunner

from heeler.errors import HeelerError
from heeler_cli.commands.bench import bank as bench_bank
from heeler_cli.main import heeler
from heeler_server.bank.store import BankStore
from support.banks import Clock, Robot, files, teach


def bank(data, *arguments):
    result = CliRunner().invoke(
        heeler, ["bank", *map(str, arguments), "--data", data], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.output


def test_person_is_listed_exported_forgotten_and_imported_while_the_server_runs(tmp_path):
    data, file = tmp_path / "server", tmp_path / "backups" / "zoë.bank"
    with BankStore(data) as server:
        teach(server, "Zoë B", rooms=3)
        assert bank(data, "list").splitlines()[1].split()[:3] == ["3", "3", "1"]
        bank(data, "export", "zoë b", file)
        bank(data, "forget", "Zoë B")
        assert server.people() == json.loads(bank(data, "list", "--json")) == []
        assert bank(data, "import", file) == "Imported Zoë B.\n"
        bank(data, "import", file, "--as", "Twin")
        assert [(person.name, person.entries) for person in server.people()] == [("Twin", 3), ("Zoë B", 3)]


@pytest.fixture
def laptop(tmp_path, monkeypatch):
    """The robot's folder after `follow --server local --person Ada`, and `bank` with no --data."""
    monkeypatch.setenv("HEELER_ROBOT_DATA", str(tmp_path / "robot"))
    monkeypatch.setenv("HEELER_SERVER_DATA", str(tmp_path / "server"))
    with BankStore(tmp_path / "robot" / "local-server") as local:
        for name in "Ada", "Bob":
            teach(local, name)
            assert Robot(tmp_path / "robot", Clock(), name).catch_up(local)
    return lambda *words: (
        CliRunner().invoke(heeler, ["bank", *map(str, words)], catch_exceptions=False).output
    )


def test_the_bank_of_a_lone_laptop_is_found_without_being_told(laptop, tmp_path):
    assert "Ada" in laptop("list") and "local-server" in laptop("list")
    laptop("export", "Ada", tmp_path / "ada.bank")
    laptop("import", tmp_path / "ada.bank", "--as", "Twin")
    assert [person["name"] for person in json.loads(laptop("list", "--json"))] == ["Ada", "Bob", "Twin"]
    assert "Nobody" in laptop("list", "--data", tmp_path / "server")
    assert not (tmp_path / "server").exists()


def test_forgetting_on_a_lone_laptop_reaches_every_bank_and_the_robots_copy_at_once(laptop, tmp_path):
    with BankStore(tmp_path / "server") as server:
        teach(server, "Ada")
    laptop("forget", "ada")
    assert [person["name"] for person in json.loads(laptop("list", "--json"))] == ["Bob"]
    assert Robot(tmp_path / "robot", Clock(), "Ada").sync.bank is None
    assert Robot(tmp_path / "robot", Clock(), "Bob").sync.bank


def test_export_overwrites_nothing(tmp_path):
    with BankStore(tmp_path) as server:
        teach(server, "Ada")
    before = files(tmp_path)
    for name in ("bank.sqlite", "bank.sqlite-wal"):
        with pytest.raises(HeelerError, match="Choose another name"):
            bank(tmp_path, "export", "Ada", tmp_path / name)
    assert files(tmp_path) == before


def test_wrong_folder_is_named_and_not_made(tmp_path):
    assert "Nobody is in the bank" in bank(tmp_path / "typo", "list")
    with pytest.raises(HeelerError, match=r"no bank in .*typo"):
        bank(tmp_path / "typo", "forget", "Ada")
    assert not (tmp_path / "typo").exists()


def test_benchmark_sets_the_bank_beside_the_unbounded_list():
    output = CliRunner().invoke(bench_bank.command, ["--detections", "300"], catch_exceptions=False).output
    ours, listed = (int(line.split()[2]) for line in output.splitlines()[2:4])
    assert 0 < ours < listed == 300
