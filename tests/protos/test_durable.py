"""What must survive a power cut is on the disk, with its folder, by the time that it is acknowledged."""

import os
import secrets
import sys
from pathlib import Path

import pytest

from heeler_protos.join import Address
from heeler_robot.safety.latch import Latch
from heeler_server.bank.store import BankStore
from heeler_server.trust.credentials import Trust
from support.banks import teach

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def synced(monkeypatch):
    paths, fsync = [], os.fsync

    def noting(descriptor):
        paths.append(Path(f"/proc/self/fd/{descriptor}").readlink())
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    return paths


def test_a_latched_stop_is_synced_with_every_folder_that_leads_to_it(tmp_path, synced):
    latch = Latch(tmp_path / "heeler" / "robot")
    latch.set("a bumper")
    assert synced[-2:] == [latch.path, latch.path.parent]
    assert {tmp_path, tmp_path / "heeler"} <= set(synced)


def test_a_revocation_is_synced_and_then_its_folder(tmp_path, synced):
    trust = Trust(tmp_path)
    trust.enrol(trust.join(Address("lab", 1)).secret, "rex", secrets.token_hex(32))
    synced.clear()
    trust.revoke("rex")
    draft, folder = synced
    assert draft.name.startswith(".trust.json") and folder == tmp_path


def test_an_import_and_a_forgetting_wait_for_the_disk_and_a_sighting_does_not(tmp_path, synced):
    with BankStore(tmp_path / "server") as store:
        assert {tmp_path, tmp_path / "server"} <= set(synced)
        teach(store, "Ada")

        def waited(action, *arguments):
            action(*arguments)
            return store._database._sql.execute("PRAGMA synchronous").fetchone() == (2,)

        assert waited(store.import_, store.export("Ada"), "Twin")
        assert not waited(teach, store, "Ada")
        assert waited(store.forget, "Twin")
