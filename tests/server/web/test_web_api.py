"""The REST routes and the metrics."""

import base64
import re
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from heeler.types.box import Box
from heeler.types.messages import Action, Refusal
from heeler_protos.join import Address, Join
from heeler_server.web.limits import MAX_BODY_BYTES
from support.dashboard import BYSTANDER, BYSTANDERS_BODY, Site, target_box

AWKWARD_NAMES = ["..", "a/b?c=d&e#f%20+", '<img src=x> "Zoë" \\', "犬"]


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


def command(site, name="rex", **wish):
    return site.api.post("/api/robot/commands", params={"name": name}, json=wish)


def test_the_fleet_shows_each_robot_and_why_its_frames_were_dropped(site):
    rex = site.robot()
    rex.send_frame()
    rex.send_frame(refusal=Refusal.BAD_IMAGE)
    site.now_s += 1

    fleet = site.api.get("/api/fleet").json()
    (robot,) = fleet["robots"]
    assert (fleet["server"]["detector"], fleet["server"]["connected"]) == ("yunet", 1)
    assert (robot["name"], robot["last_seen_s"], robot["link"]["drops"]) == ("rex", 1, {"bad_image": 1})
    assert robot["status"]["base"]["battery_v"] == 12.6
    assert site.api.get("/api/robot?name=rex").json() == robot


def test_a_frame_comes_with_its_own_overlay(site):
    rex = site.robot()
    assert site.api.get("/api/robot/frame?name=rex").status_code == 404
    rex.send_frame()
    jpeg = rex.send_frame()

    still = site.api.get("/api/robot/frame?name=rex").json()
    assert base64.b64decode(still["jpeg"]) == jpeg
    assert (still["overlay"]["frame_index"], still["overlay"]["frame_size"]) == (1, [640, 480])
    found = [(one["kind"], Box(*one["box"])) for one in still["overlay"]["detections"]]
    assert found == [("face", target_box(1)), ("face", BYSTANDER), ("body", BYSTANDERS_BODY)]


def test_the_timeline_covers_the_seconds_asked_for(site):
    rex = site.robot()
    rex.remember(age_s=20)
    rex.remember(age_s=5, linked=False)
    moments = site.api.get("/api/robot/timeline?name=rex&seconds=10").json()["moments"]
    assert [(moment["age_s"], moment["linked"]) for moment in moments] == [(5, False)]
    assert site.api.get("/api/robot/timeline?name=rex&seconds=nan").status_code == 422


def test_a_command_is_pending_until_the_robot_confirms_it(site):
    rex = site.robot()
    rex.send_frame()
    response = command(site, action="select", frame_index=0, box=list(BYSTANDER))
    assert (response.status_code, response.json()["outcome"]) == (202, "pending")
    assert [(sent.action, sent.frame_index, sent.box) for sent in rex.commands] == [
        (Action.SELECT, 0, BYSTANDER)
    ]

    rex.confirm()
    (shown,) = site.api.get("/api/robot?name=rex").json()["commands"]
    assert (shown["id"], shown["outcome"]) == (response.json()["id"], "done")


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff",
        b"[" * 3000,
        b'{"action": "dance"}',
        b'{"action": "confirm", "targetid": 3}',
        b'{"action": "confirm", "target_id": -1}',
        b'{"action": "name", "person": "\\ud800"}',
        b'{"action": "name", "\\ud800": 1}',
        b'{"action": "name", "person": " "}',
        b'{"action": "select", "frame_index": 0}',
        b'{"action": "select", "frame_index": 0, "box": [NaN, 0, 9, 9]}',
        b'{"action": "select", "frame_index": 0, "box": [0, 0, 0, 9]}',
    ],
    ids=lambda body: repr(body[-30:]),
)
def test_a_bad_command_gets_a_reason_and_reaches_no_robot(site, body):
    rex = site.robot()
    rex.send_frame()
    headers = {"Content-Type": "application/json"}
    response = site.api.post("/api/robot/commands?name=rex", content=body, headers=headers)
    assert response.status_code in (400, 422)
    assert isinstance(response.json()["detail"], str)
    assert rex.commands == []


def test_a_large_body_is_refused_whether_or_not_it_states_its_size(site):
    body = b" " * (MAX_BODY_BYTES + 1)
    assert site.stranger.post("/api/login", content=body).status_code == 413
    assert site.stranger.post("/api/login", content=iter([body])).status_code == 413


def test_silent_connections_make_room_for_a_stop(site, monkeypatch):
    monkeypatch.setattr("heeler_server.web.serving.MAX_CONNECTIONS", 4)
    site.robot()
    with ExitStack() as stack:
        silent = [
            stack.enter_context(socket.create_connection(("127.0.0.1", site.port), 30)) for _ in range(4)
        ]
        assert command(site, action="stop").status_code == 202
        assert silent[0].recv(1) == b""


def test_an_unknown_name_is_not_found(site):
    assert command(site, "nobody", action="stop").status_code == 404
    assert site.api.get("/api/person/export?name=nobody").status_code == 404
    assert site.api.delete("/api/person?name=nobody").status_code == 404


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_a_name_stays_text_in_queries_headers_and_metrics(site, name):
    site.robot(name).send_frame()
    site.teach(name)
    assert command(site, name, action="stop").status_code == 202
    assert site.metrics()["heeler_robot_battery_volts", name] == 12.6

    export = site.api.get("/api/person/export", params={"name": name})
    assert re.fullmatch(r"attachment; filename\*=UTF-8''[\w%-]+\.bank", export.headers["content-disposition"])
    assert site.api.delete("/api/person", params={"name": name}).status_code == 204
    assert site.api.get("/api/people").json() == []
    assert site.store.import_(export.content) == name


def test_the_bank_lists_the_conditions_learned(site):
    site.teach("Ada", shades=(40, 220))
    (person,) = site.api.get("/api/people").json()
    dark, light = sorted(condition["brightness"] for condition in person["conditions"])
    assert (person["name"], person["detections"]) == ("Ada", 2)
    assert dark < 0.3 < 0.7 < light


def test_the_join_string_is_the_servers_own(site):
    site.trust.announce(Address("lab", 50051), site.url)
    assert Join.parse(site.api.post("/api/join-string").json()["join"]) == site.trust.join()


def test_metrics_drop_the_readings_of_a_robot_that_is_gone(tmp_path):
    with Site(tmp_path, detector="haar", fallback="No weights.") as site:
        rex = site.robot()
        rex.send_frame()
        rex.send_frame(refusal=Refusal.BAD_IMAGE)
        before = site.metrics()
        site.now_s += 60
        after = site.metrics()
    assert before["heeler_detector_fallback", "haar"] == 1
    assert before["heeler_robot_speed_meters_per_second", "rex"] == 0.25
    assert ("heeler_robot_speed_meters_per_second", "rex") not in after
    assert (after["heeler_robot_connected", "rex"], after["heeler_robot_last_seen_seconds", "rex"]) == (0, 60)
    assert (
        after["heeler_robot_drops_total", "bad_image", "rex"]
        == after["heeler_robot_answers_total", "rex"]
        == 1
    )


def test_the_manual_names_every_route_and_metric(site):
    manual = (Path(__file__).parents[3] / "docs" / "http-api.md").read_text()
    paths = site.stranger.get("/openapi.json").json()["paths"]
    routes = [f"`{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    metrics = re.findall(r"# TYPE (heeler_\w+)", site.api.get("/metrics").text)
    assert routes and metrics
    assert [name for name in routes + metrics if name not in manual] == []
