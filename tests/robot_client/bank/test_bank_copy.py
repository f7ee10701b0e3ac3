"""The robot's sync thread against the real server, in its own process."""

import time
from contextlib import contextmanager

import grpc
import pytest

from heeler.types.messages import Hello
from heeler_lab.benchmarks.relay import Relay
from heeler_protos.v1.bank_pb2 import BankCheck, BankFetch
from heeler_protos.v1.bank_pb2_grpc import BankStub
from heeler_robot.bank.copy import BESIDE_VIDEO, BankCopy
from heeler_robot.link.grpc_transport import GrpcTransport
from heeler_robot.link.link import LinkSettings
from heeler_server.bank.store import BankStore
from heeler_server.local import local_server
from support.banks import DEFAULT, WITH_DICTIONARY, dictionary, files, teach


@pytest.fixture(scope="module")
def server_data(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def server(server_data):
    with local_server(server_data, detector="haar") as server:
        yield server


@pytest.fixture
def store(server, server_data):
    with BankStore(server_data) as store:
        yield store


@contextmanager
def robot(data, join, settings=DEFAULT):
    with (
        GrpcTransport(join, data, data.name, Hello(1, settings)) as transport,
        BankCopy(data, settings, transport) as copy,
    ):
        yield copy


def eventually(condition):
    deadline_s = time.monotonic() + 90
    while not (outcome := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.02)
    return outcome


def test_sync_survives_a_broken_link_and_its_copy_serves_with_no_link(server, store, tmp_path):
    teach(store, "Ada", rooms=12)
    with Relay(server.grpc_address) as relay:
        with robot(tmp_path, relay.reroute(server.join)) as copy:
            copy.follow("Ada")
            first = eventually(lambda: copy.bank)
            relay.reset()
            eventually(lambda: len(copy.bank) == 12)
            assert len(first) < 12
        relay.drop()
        with robot(tmp_path, None) as copy:
            copy.follow("Ada")
            assert len(eventually(lambda: copy.bank)) == 12
            copy.follow("Somebody else")
            assert copy.bank is None


def test_robot_hears_once_that_its_person_is_forgotten_and_can_use_the_name_again(server, store, tmp_path):
    teach(store, "Bea")
    with robot(tmp_path, server.join) as copy:
        copy.follow("Bea")
        eventually(lambda: copy.bank and list((tmp_path / "bank").glob("*.bank")))
        store.forget("Bea")
        eventually(copy.take_forgotten)
        assert (copy.take_forgotten(), copy.bank, files(tmp_path / "bank")) == (False, None, {})
        with BankStore(tmp_path / "elsewhere") as elsewhere:
            teach(elsewhere, "Bea", rooms=2)
            store.import_(elsewhere.export("Bea"))
        copy.follow("Bea")
        eventually(lambda: copy.bank and len(copy.bank) == 2)


def test_robot_can_wait_for_the_dictionary_but_not_for_one_that_does_not_exist(server, store, tmp_path):
    with robot(tmp_path, server.join, WITH_DICTIONARY) as copy:
        assert copy.await_dictionary(timeout_s=600) is None
    store.publish_dictionary(dictionary(atoms=128).to_bytes())
    with robot(tmp_path, server.join, WITH_DICTIONARY) as copy:
        assert (copy.await_dictionary(timeout_s=90).atoms == dictionary(atoms=128).atoms).all()


def test_bad_requests_get_a_typed_refusal_and_unknown_things_get_nothing(server, store, tmp_path):
    teach(store, "Cy")
    with (
        GrpcTransport(server.join, tmp_path, "careless", Hello(1, DEFAULT)) as transport,
        eventually(transport.open_channel) as channel,
    ):
        stub = BankStub(channel)
        for check in (
            BankCheck(person="x" * 999),
            BankCheck(person="Cy", followed_for_s=float("nan")),
            BankCheck(other_keys=[b"k"] * 999),
        ):
            with pytest.raises(grpc.RpcError) as refusal:
                stub.Check(check, timeout=60)
            assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
        assert not stub.Check(BankCheck(person="Cy", profile="nonsense"), timeout=60).ids
        fetch = BankFetch(key=b"nobody's", revisions=[*range(100), 2**64 - 1], max_bytes=9999)
        assert not stub.Fetch(fetch, timeout=60).pieces


@pytest.mark.parametrize(
    ("link_kbit_s", "most_kbit_s"), [(1e6, 1000 - LinkSettings().max_kbit_s), (256, 64), (64, 36)]
)
def test_sync_leaves_most_of_any_link_to_video(link_kbit_s, most_kbit_s):
    kbit, quickest_s = BESIDE_VIDEO.piece_bytes * 8 / 1000, 0.05
    took_s = quickest_s + kbit / link_kbit_s
    rate_kbit_s = kbit / (took_s + BESIDE_VIDEO.pause_s(BESIDE_VIDEO.piece_bytes, took_s, quickest_s))
    assert 25 < rate_kbit_s <= most_kbit_s


def test_sync_does_not_sit_out_the_short_spell_of_link_after_an_outage():
    assert BESIDE_VIDEO.pause_s(3000, took_s=4.3, quickest_s=0.3) == 0
