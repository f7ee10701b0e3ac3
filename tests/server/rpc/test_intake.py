import contextlib
import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heeler.types.box import Box
from heeler.types.estimate import Estimate, State
from heeler.types.messages import Refusal
from heeler_protos.convert import hello_to_wire
from heeler_protos.v1 import link_pb2 as wire
from heeler_server.rpc.intake import MAX_JPEG_BYTES, Refused, admit, read_hello
from support.network import BLANK, HELLO, jpeg, offer, texture

BUSY = jpeg(texture()[:48, :64])


def claiming(width, height):
    at = BUSY.index(b"\xff\xc0") + 5
    return BUSY[:at] + height.to_bytes(2) + width.to_bytes(2) + BUSY[at + 4 :]


def seen(*box, confidence=1.0):
    return {"estimate": Estimate(State.TRACKING, Box(*box) if box else None, confidence)}


def test_a_frame_decodes_as_opencv_would_decode_it():
    expected = cv2.imdecode(np.frombuffer(BUSY, np.uint8), cv2.IMREAD_COLOR)
    assert np.abs(admit(offer(jpeg=BUSY)).astype(int) - expected).max() <= 1


@pytest.mark.parametrize("frame_size", [(3840, 2160), (1081, 1919), (641, 361), (4000, 3)])
def test_a_scaled_down_grey_frame_is_admitted_in_colour(frame_size):
    width, height = (max(1, round(side * 640 / max(frame_size))) for side in frame_size)
    image = admit(offer(jpeg=jpeg(np.zeros((height, width), np.uint8)), frame_size=frame_size))
    assert image.shape == (height, width, 3)


@pytest.mark.parametrize(
    ("changes", "refusal"),
    [
        ({"jpeg": b""}, Refusal.BAD_IMAGE),
        ({"jpeg": BUSY[:-200]}, Refusal.BAD_IMAGE),
        ({"jpeg": cv2.imencode(".png", BLANK)[1].tobytes()}, Refusal.BAD_IMAGE),
        ({"jpeg": jpeg(BLANK, cv2.IMWRITE_JPEG_PROGRESSIVE, 1)}, Refusal.BAD_IMAGE),
        ({"jpeg": claiming(65000, 65000)}, Refusal.TOO_LARGE),
        ({"jpeg": BUSY + bytes(MAX_JPEG_BYTES)}, Refusal.TOO_LARGE),
        ({"frame_size": (64000, 48000)}, Refusal.TOO_LARGE),
        ({"particles": ((0, 0),) * 1000}, Refusal.TOO_LARGE),
        ({"frame_size": (0, 0)}, Refusal.BAD_VALUE),
        ({"frame_size": (480, 640)}, Refusal.BAD_VALUE),
        ({"captured_at_s": math.inf}, Refusal.BAD_VALUE),
        ({"particles": ((math.nan, 0),)}, Refusal.BAD_VALUE),
        ({"turned": (1.0, 0.0)}, Refusal.BAD_VALUE),
        ({"turned": (math.nan,) * 9}, Refusal.BAD_VALUE),
        ({"person": "a\nb"}, Refusal.BAD_VALUE),
        ({"introduces": True}, Refusal.BAD_VALUE),
        (seen(), Refusal.BAD_VALUE),
        (seen(1, 1, math.nan, 5), Refusal.BAD_VALUE),
        (seen(1, 1, 0, 5), Refusal.BAD_VALUE),
        (seen(1, 1, 1e9, 1e9), Refusal.BAD_VALUE),
        (seen(1, 1, 5, 5, confidence=math.nan), Refusal.BAD_VALUE),
    ],
)
def test_bad_input_gets_its_typed_refusal(changes, refusal):
    with pytest.raises(Refused) as caught:
        admit(offer(**changes))
    assert caught.value.refusal is refusal


@given(st.dictionaries(st.integers(0, len(BUSY) - 1), st.integers(0, 255), min_size=1, max_size=12))
def test_a_damaged_jpeg_is_refused_or_gives_a_small_image(damage):
    damaged = bytes(damage.get(at, byte) for at, byte in enumerate(BUSY))
    with contextlib.suppress(Refused):
        assert admit(offer(jpeg=damaged)).nbytes <= 2 * BLANK.nbytes


@pytest.mark.parametrize(
    "settings",
    [
        "not json",
        '{"particles": 1000000000}',
        '{"detection": {"downsample": 0.001}}',
        '{"policy": "reset", "cues": [{"kind": "rgb", "bins": [256, 256, 256]}]}',
        '{"cues": [' + ",".join(['{"kind": "correlation"}'] * 100) + "]}",
        " " * 20_000 + "{}",
    ],
    ids=range(6),
)
def test_settings_that_would_cost_unbounded_work_are_refused(settings):
    with pytest.raises(Refused):
        read_hello(wire.Hello(tracker_json=settings))


def test_a_hello_carries_the_robots_settings():
    assert read_hello(hello_to_wire(HELLO)) == HELLO
