"""The live feed and the video socket: every viewer gets the newest, and none can cost the server much."""

import json
import socket
import tracemalloc
from contextlib import ExitStack

import cv2
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from heeler_server.web.limits import MAX_SOCKET_MESSAGE_BYTES, Limits
from heeler_server.web.stamp import MAX_SIDE_PX, stamped
from support.dashboard import Site, wait_until

VIDEO = "/api/robot/video?name=rex"
NEXT = json.dumps({"type": "next"})
NOISE = np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8)
OFFER = """v=0
o=- 1 2 IN IP4 127.0.0.1
s=-
t=0 0
m=video 9 UDP/TLS/RTP/SAVPF 96
c=IN IP4 0.0.0.0
a=ice-ufrag:abcd
a=ice-pwd:abcdefghijklmnopqrstuvwx
a=fingerprint:sha-256 00:11
a=setup:actpass
a=mid:0
a=recvonly
a=rtcp-mux
a=rtpmap:96 VP8/90000
"""


@pytest.fixture(autouse=True)
def webrtc_on_loopback(monkeypatch):
    monkeypatch.setattr("aioice.ice.get_host_addresses", lambda **_: ["127.0.0.1"])


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path, Limits(live=2, video=3, webrtc=1)) as site:
        yield site


def next_frame(viewer):
    viewer.send(NEXT)
    return json.loads(viewer.recv(30))["overlay"]["frame_index"], viewer.recv(30)


def offer(viewer, sdp=OFFER):
    viewer.send(json.dumps({"type": "offer", "sdp": sdp}))
    return json.loads(viewer.recv(30))


def closing_of(viewer):
    with pytest.raises(ConnectionClosed) as closed:
        for _ in range(100):
            viewer.recv(30)
    return closed.value.rcvd


def test_the_live_feed_tells_of_a_robot_that_joins(site):
    with site.socket("/api/live") as live:
        assert json.loads(live.recv(30))["robots"] == []
        site.robot()
        assert wait_until(lambda: json.loads(live.recv(30))["robots"])[0]["name"] == "rex"


def test_two_viewers_each_get_every_frame_and_a_slow_one_the_newest(site):
    rex = site.robot()
    with site.socket(VIDEO) as first, site.socket(VIDEO) as second, site.socket(VIDEO) as slow:
        for index in range(6):
            jpeg = rex.send_frame()
            assert next_frame(first) == next_frame(second) == (index, jpeg)
        assert next_frame(slow) == (5, jpeg)


@pytest.mark.parametrize(("path", "kind", "limit"), [("/api/live", "live", 2), (VIDEO, "video", 3)])
def test_a_viewer_past_the_limit_is_told_so_and_gets_in_when_another_leaves(site, path, kind, limit):
    site.robot()
    with ExitStack() as stack:
        viewers = [stack.enter_context(site.socket(path, max_queue=None)) for _ in range(limit)]
        wait_until(lambda: site.viewers(kind) == limit)
        closing = closing_of(stack.enter_context(site.socket(path)))
        assert (closing.code, f"limit of {limit} viewers" in closing.reason) == (1013, True)

        viewers[0].close()
        wait_until(lambda: site.viewers(kind) == limit - 1)
        stack.enter_context(site.socket(path, max_queue=None))
        wait_until(lambda: site.viewers(kind) == limit)


def stalled_viewer(site, stack):
    """Asks for frames, but stops reading once it holds one."""
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    narrow.connect(("127.0.0.1", site.port))
    return stack.enter_context(
        site.socket(VIDEO, sock=narrow, max_queue=1, close_timeout=0, ping_interval=None)
    )


def test_stalled_viewers_hold_no_frames_and_hold_nobody_up(tmp_path):
    with Site(tmp_path, Limits(stall_s=600)) as site, ExitStack() as stack:
        rex = site.robot()
        stalled = [stalled_viewer(site, stack) for _ in range(3)]
        healthy = stack.enter_context(site.socket(VIDEO))
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        for index in range(100):
            jpeg = rex.send_frame(NOISE)
            assert next_frame(healthy) == (index, jpeg)
            for viewer in stalled:
                viewer.send(NEXT)
        assert tracemalloc.get_traced_memory()[1] < 30 * len(jpeg)


def test_a_stalled_viewer_loses_its_seat(tmp_path):
    with Site(tmp_path, Limits(stall_s=0.05)) as site, ExitStack() as stack:
        rex = site.robot()
        viewer = stalled_viewer(site, stack)
        wait_until(lambda: site.viewers("video") == 1)

        def dropped():
            rex.send_frame(NOISE)
            viewer.send(NEXT)
            return site.viewers("video") == 0

        wait_until(dropped)


@pytest.mark.parametrize(
    ("message", "code"),
    [("{", 1008), (b"\x00", 1008), ("x" * (MAX_SOCKET_MESSAGE_BYTES + 1), 1009)],
    ids=["not JSON", "binary", "large"],
)
def test_a_bad_message_closes_only_that_viewer(site, message, code, caplog):
    rex = site.robot()
    with site.socket(VIDEO) as good, site.socket(VIDEO) as bad:
        bad.send(message)
        assert closing_of(bad).code == code
        jpeg = rex.send_frame()
        assert next_frame(good) == (0, jpeg)
    assert not any(record.exc_info for record in caplog.records)


def test_the_video_of_a_revoked_robot_ends(site):
    site.robot()
    with site.socket(VIDEO) as viewer:
        viewer.send(NEXT)
        site.call(site.fleet.keep, [])
        assert "No robot is enrolled" in closing_of(viewer).reason


@pytest.mark.parametrize("sdp", ["", "m=video", OFFER.replace("VP8", "AV1"), OFFER + OFFER], ids=len)
def test_a_bad_webrtc_offer_leaves_the_jpeg_route(site, sdp):
    jpeg = site.robot().send_frame()
    with site.socket(VIDEO) as viewer:
        assert offer(viewer, sdp)["type"] == "no-webrtc"
        assert next_frame(viewer) == (0, jpeg)
        assert site.viewers("webrtc") == 0


def test_an_encoder_is_freed_as_soon_as_its_viewer_leaves(site):
    site.robot()
    with site.socket(VIDEO) as first, site.socket(VIDEO) as second:
        assert offer(first)["type"] == "answer"
        assert "on WebRTC already" in offer(second)["reason"]
    wait_until(lambda: site.viewers("webrtc") == 0)


def test_the_server_sends_nothing_to_an_address_named_in_an_offer(site):
    site.robot()
    with socket.socket(type=socket.SOCK_DGRAM) as bystander, site.socket(VIDEO) as viewer:
        bystander.bind(("127.0.0.1", 0))
        bystander.settimeout(0.5)
        candidate = f"a=candidate:1 1 udp 2122260223 127.0.0.1 {bystander.getsockname()[1]} typ host\n"
        assert offer(viewer, OFFER + candidate)["type"] == "answer"
        with pytest.raises(TimeoutError):
            bystander.recv(1500)


@pytest.mark.parametrize("size", [(1, 1), (161, 99), (641, 480), (1920, 1080), (1080, 1920)])
def test_any_picture_becomes_one_that_the_encoder_takes(size):
    jpeg = cv2.imencode(".jpg", np.full((*size[::-1], 3), 128, np.uint8))[1].tobytes()
    image, (width, height) = stamped(jpeg, 0b0000_0101)
    assert image.shape[0] % 2 == image.shape[1] % 2 == 0
    assert max(width, height) == min(max(size), MAX_SIDE_PX)
    assert (image[:height, :width] == 128).all()
    assert (image[-8, 8:256:16, 0] // 255).tolist() == [1, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 1, 1, 1, 1, 1]
