"""One real server process, and clients of every kind."""

import math
import pickle
import secrets
import socket
from dataclasses import replace

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.estimate import Estimate, State
from heeler.types.messages import Refusal
from heeler_protos import convert
from heeler_protos.channel import MAX_REQUEST_BYTES, open_channel
from heeler_protos.join import Join
from heeler_protos.v1 import bank_pb2
from heeler_protos.v1 import link_pb2 as wire
from heeler_robot.link.enrolment import Membership
from heeler_robot.link.server_check import check_server
from heeler_server.local import local_server
from heeler_server.trust.credentials import Trust
from support.network import (
    PATIENCE_S,
    RawStream,
    answered,
    dashboard,
    eventually,
    offer,
    probe,
    problem,
)

Code = grpc.StatusCode


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def server(data):
    with local_server(data, detector="haar", max_robots=3) as server:
        yield server


@pytest.fixture
def trust(server, data):
    return Trust(data)


@pytest.fixture
def join(trust):
    return str(trust.join())


@pytest.fixture
def name():
    return f"robot/{secrets.token_hex(4)} é"


@pytest.fixture
def raw(join, tmp_path, name):
    with RawStream(join, tmp_path, name) as raw:
        yield raw


def channel_with(trust, credential):
    return open_channel(str(trust.grpc_address), trust.certificate_path.read_text(), credential)


def code_of(call, *arguments):
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, timeout=PATIENCE_S)
    return caught.value.code()


def test_health_needs_no_secret(trust):
    with channel_with(trust, "none") as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=PATIENCE_S)
    assert reply.status == health_pb2.HealthCheckResponse.SERVING


def test_no_other_method_opens_to_anything_but_a_robots_credential(trust):
    services = [*wire.DESCRIPTOR.services_by_name.values(), *bank_pb2.DESCRIPTOR.services_by_name.values()]
    methods = [
        f"/{s.full_name}/{method.name}" for s in services for method in s.methods if method.name != "Enrol"
    ]
    assert len(methods) >= 3
    for secret in ("", secrets.token_hex(32), trust.login_token, trust.join().secret):
        with channel_with(trust, secret) as channel:
            assert {code_of(channel.unary_unary(method), b"") for method in methods} == {Code.UNAUTHENTICATED}


def test_grpc_without_tls_gets_nowhere(server):
    with grpc.insecure_channel(server.grpc_address, [("grpc.enable_http_proxy", 0)]) as channel:
        assert code_of(channel.unary_unary("/grpc.health.v1.Health/Check"), b"") is Code.UNAVAILABLE


def test_a_pickle_is_just_a_malformed_message(raw):
    follow = raw.channel.stream_unary("/heeler.v1.RobotLink/Follow")
    assert code_of(follow, iter([pickle.dumps({"frame": 1})])) is Code.INVALID_ARGUMENT


def test_a_robots_credential_does_not_open_the_dashboard(server, raw, tmp_path, join):
    credential = Membership.find(join, tmp_path, None).enrolment.credential
    with dashboard(server) as http:
        assert http.get("/api/fleet").status_code == 200
        assert http.get("/api/fleet", headers={"Authorization": f"Bearer {credential}"}).status_code == 401


def test_bad_frames_are_refused_counted_and_cost_nobody_their_stream(server, raw, join, tmp_path, name):
    nan = Estimate(State.TRACKING, Box(math.nan, 0, 1, 1), 1.0)
    with probe(join, tmp_path / "other") as other, dashboard(server) as http:
        raw.greet()
        raw.send(report=wire.Report(status=wire.Status(base=wire.BaseStatus(battery_v=math.nan))))
        refusals = [
            raw.ask(frame).refusal for frame in (offer(1, jpeg=b"junk"), offer(2, estimate=nan), offer(3))
        ]
        assert refusals == [Refusal.BAD_IMAGE, Refusal.BAD_VALUE, None]
        drops = http.get("/api/robot", params={"name": name}).json()["link"]["drops"]
        assert drops == {"bad_image": 1, "bad_value": 1, "bad_report": 1}
        assert answered(other)


@pytest.mark.parametrize(
    ("first", "code", "words"),
    [
        ({"hello": wire.Hello(protocol_version=2)}, Code.FAILED_PRECONDITION, "protocol 2"),
        (
            {"hello": wire.Hello(protocol_version=1, tracker_json='{"particles": 0}')},
            Code.INVALID_ARGUMENT,
            "particles",
        ),
        ({"offer": convert.offer_to_wire(offer())}, Code.INVALID_ARGUMENT, "Hello"),
        ({"offer": wire.Offer(jpeg=bytes(MAX_REQUEST_BYTES))}, Code.RESOURCE_EXHAUSTED, "larger"),
    ],
)
def test_a_bad_opening_gets_a_typed_refusal(raw, first, code, words):
    raw.send(**first)
    ending = raw.ending()
    assert ending.code() is code and words in ending.details()


def test_a_flood_of_messages_is_cut_off(raw):
    raw.greet()
    for _ in range(2000):
        raw.send(report=wire.Report())
    assert raw.ending().code() is Code.RESOURCE_EXHAUSTED


def test_a_robot_that_reconnects_takes_its_stream_back_at_once(raw, join, tmp_path, name):
    raw.greet()
    raw.ask(offer())
    with RawStream(join, tmp_path, name) as again:
        again.greet()
        assert raw.ask(offer(2)).refusal is None  # a Hello alone takes nothing
        assert again.ask(offer(3)).refusal is None
        assert raw.ending().code() is Code.ABORTED


@pytest.mark.parametrize(
    ("folder", "words"), [("other", "Another robot is enrolled"), ("own", "Another client")]
)
def test_a_name_does_not_take_over_a_live_stream(join, tmp_path, name, folder, words):
    with probe(join, tmp_path / "own", name) as first:
        assert answered(first)
        connection = first.transport.connection(0)
        with probe(join, tmp_path / folder, name) as second:
            assert words in problem(second)
        assert answered(first) and first.transport.connection(0) == connection


def test_a_full_server_says_so(join, tmp_path):
    with probe(join, tmp_path, "1") as a, probe(join, tmp_path, "2") as b, probe(join, tmp_path, "3") as c:
        assert all(map(answered, (a, b, c)))
        with probe(join, tmp_path, "4") as late:
            assert "full at 3 robots" in problem(late)


def test_revocation_ends_a_live_stream_and_only_a_new_join_string_helps(trust, join, tmp_path, name):
    with probe(join, tmp_path, name) as robot, probe(join, tmp_path / "other") as other:
        assert answered(robot) and answered(other)
        revoked = Membership.find(join, tmp_path, name).enrolment.credential
        trust.revoke(name)
        assert eventually(robot, lambda: "out of date" in (robot.transport.problem or ""))
        assert not robot.link.up and answered(other)
    with probe(str(trust.join()), tmp_path, name) as robot:
        assert answered(robot)
    assert trust.robot_for(revoked) is None


def test_a_robot_remembers_its_server_but_not_the_join_secret(trust, join, tmp_path):
    with probe(join, tmp_path) as robot:
        assert answered(robot)
    assert trust.join().secret not in (tmp_path / "servers.json").read_text()
    trust.rotate(login=False)
    with probe(None, tmp_path) as robot:
        assert answered(robot)
    assert "knows this robot" in check_server(None, tmp_path)
    with pytest.raises(HeelerError, match="give --server too"):
        Membership.find(None, tmp_path, "another name")


def test_a_passing_server_is_not_remembered(join, tmp_path):
    with probe(join, tmp_path, remember=False) as robot:
        assert answered(robot)
    assert check_server(None, tmp_path) is None


def test_nothing_is_sent_to_a_server_with_another_certificate(trust, tmp_path, name):
    with probe(str(replace(trust.join(), fingerprint="0" * 64)), tmp_path, name) as robot:
        assert "fingerprint" in problem(robot)
    assert name not in [robot.name for robot in trust.robots()]


def test_an_enrolled_robot_refuses_another_server_at_the_same_address(trust, join, tmp_path):
    other = Trust(tmp_path / "other")
    membership = Membership.find(str(replace(trust.join(), fingerprint=other.fingerprint)), tmp_path, "a")
    membership._update(certificate=other.certificate_path.read_text(), accepted=True, remembered=True)
    with probe(None, tmp_path) as robot:
        assert "fingerprint" in problem(robot)


def test_the_server_check_tells_each_fault_apart_and_enrols_nobody(trust, join, tmp_path):
    before, good = trust.robots(), Join.parse(join)
    assert "accepts the join string" in check_server(join, tmp_path)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for change, words in [
            ({"secret": "0" * 32}, "out of date"),
            ({"fingerprint": "0" * 64}, "fingerprint"),
            ({"address": good.address._replace(port=closed.getsockname()[1])}, "No answer"),
        ]:
            with pytest.raises(HeelerError, match=words):
                check_server(str(replace(good, **change)), tmp_path)
    assert trust.robots() == before and list(tmp_path.iterdir()) == []
