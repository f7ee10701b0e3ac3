import os
import shutil
import socket

import pytest
from click.testing import CliRunner

from heeler import HeelerError
from heeler_cli.main import heeler
from heeler_server.vision import weights
from heeler_server.vision.weights import MANIFEST, YUNET
from support.weights_host import weights_host


@pytest.fixture(autouse=True)
def no_weights(monkeypatch):
    monkeypatch.delenv("HEELER_MODELS", raising=False)


def test_models_fetches_each_file_once_and_again_only_if_it_is_damaged(shared, tmp_path, monkeypatch):
    def models(*more):
        return CliRunner().invoke(heeler, ["models", "--data", str(tmp_path), *more])

    with weights_host(shared / "models") as host:
        monkeypatch.setenv("HEELER_MODELS_URL", host.url)
        listed = models("--no-fetch")
        assert "7 of 7 files are missing" in str(listed.exception) and not host.asked
        assert all(each.url in listed.stdout and each.licence in listed.stdout for each in MANIFEST)
        assert models().stdout.count("verified") == 7 and models().exit_code == 0
        assert sorted(host.asked) == sorted(each.file for each in MANIFEST)
        (tmp_path / "models" / YUNET.file).write_bytes(bytes(YUNET.size_bytes))
        assert "wrong checksum" in models("--no-fetch").stdout
        assert models().exit_code == 0 and host.asked[7:] == [YUNET.file]


@pytest.mark.parametrize(
    ("habit", "cause"),
    [
        ("refusing", "it answered 403"),
        ("silent", "no answer for 0.5 s"),
        ("trickling", "not finished after 1.5 s"),
        ("overlong", "wrong checksum"),
        ("portal", "wrong checksum"),
    ],
)
def test_a_failed_download_ends_and_names_the_address_and_the_way_out(tmp_path, monkeypatch, habit, cause):
    import pooch  # noqa: F401  (its import would use up the deadline)

    monkeypatch.setattr(weights, "SILENCE_S", 0.5)
    monkeypatch.setattr(weights, "DEADLINE_S", 1.5)
    with weights_host(tmp_path, habit) as host, pytest.raises(HeelerError) as raised:
        if habit == "silent":
            host.answering.clear()
        monkeypatch.setenv("HEELER_MODELS_URL", host.url)
        weights.fetch(YUNET, tmp_path)
    assert all(part in str(raised.value) for part in (cause, f"{host.url}/{YUNET.file}", "HEELER_MODELS"))
    assert not (tmp_path / YUNET.file).exists()


def test_offline_means_that_no_address_is_even_looked_up(tmp_path, monkeypatch):
    looked_up = []

    def refuse(host, *_, **__):
        looked_up.append(host)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    assert os.environ["HF_HUB_OFFLINE"] == "1"
    failures = weights.download(MANIFEST, tmp_path)
    assert not looked_up and [each for each in failures if "HF_HUB_OFFLINE" in failures[each]] == [*MANIFEST]


def test_downloads_in_the_hubs_folder_layout_are_found(shared, tmp_path):
    (folder := tmp_path / "models--opencv--face_detection_yunet/snapshots/0a1b").mkdir(parents=True)
    shutil.copy(shared / "models" / YUNET.file, folder)
    assert len(weights.fetch(YUNET, tmp_path)) == YUNET.size_bytes


def test_weights_that_cannot_be_read_are_named(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied", str(path))

    (tmp_path / YUNET.file).write_bytes(bytes(YUNET.size_bytes))
    monkeypatch.setattr(weights, "_sha256", refuse)  # file modes do not stop root
    with pytest.raises(HeelerError, match="Permission denied"):
        weights.fetch(YUNET, tmp_path)


def test_a_mirrors_password_is_never_shown(monkeypatch):
    monkeypatch.setenv("HEELER_MODELS_URL", "http://me:hunter2@127.0.0.1:1/models")
    assert YUNET.shown_url == f"http://127.0.0.1:1/models/{YUNET.file}" and "hunter2" in YUNET.url
