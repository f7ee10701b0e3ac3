import json
import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heeler.errors import HeelerError
from heeler_robot.bases.base import Pose, Velocity
from heeler_robot.bases.pioneer import status
from heeler_robot.bases.pioneer.models import MODELS, find_model
from heeler_robot.bases.pioneer.packets import HEADER, Op, Parser, argument, command, frame
from heeler_robot.bases.pioneer.session import PioneerSession

GOLDEN = [
    (Op.SYNC0, None, "fafb03000000"),
    (Op.SYNC1, None, "fafb03010001"),
    (Op.SYNC2, None, "fafb03020002"),
    (Op.OPEN, 1, "fafb06013b0100023b"),
    (Op.CLOSE, 1, "fafb06023b0100033b"),
    (Op.ENABLE, 1, "fafb06043b0100053b"),
    (Op.CONFIG, 1, "fafb06123b0100133b"),
    (Op.VEL, 300, "fafb060b3b2c01373c"),
    (Op.VEL, -200, "fafb060b1bc800d31b"),
    (Op.RVEL, 30, "fafb06153b1e00333b"),
    (Op.RVEL, -45, "fafb06151b2d00421b"),
    (Op.VEL2, 10 * 256 + 5, "fafb06203b050a2545"),
    (Op.VEL2, 5 * 256 + 251, "fafb06203bfb051b40"),
    (Op.VEL2, -5 * 256 + 5, "fafb06201bfb041b1f"),
    (Op.SETA, -300, "fafb06051b2c01311c"),
    (Op.SETV, 500, "fafb06063bf401fa3c"),
    (Op.SONAR, 0, "fafb061c3b00001c3b"),
    (Op.STOP, None, "fafb031d001d"),
    (Op.E_STOP, None, "fafb03370037"),
]
PAYLOADS = st.lists(st.binary(min_size=1, max_size=253), max_size=6)
NOISE = st.lists(st.sampled_from([HEADER, b"\xfa", b"\xff", b"\x03"]) | st.binary(max_size=9)).map(b"".join)


@pytest.mark.parametrize(("op", "value", "golden"), GOLDEN)
def test_commands_are_the_bytes_that_aria_sends(op, value, golden):
    assert command(op, value).hex() == golden
    assert argument(bytes.fromhex(golden)[3:-2]) == value


def test_a_leftover_byte_is_xored_into_the_checksum():
    assert frame(bytes.fromhex("323b2d")).hex() == "fafb05323b2d3216"


@given(PAYLOADS, st.lists(st.integers(0, 1600)))
def test_frames_survive_being_split_anywhere(payloads, cuts):
    stream, parser = b"".join(map(frame, payloads)), Parser()
    pieces = [stream[a:b] for a, b in pairwise([0, *sorted(cuts), None])]
    assert [payload for piece in pieces for payload in parser.feed(piece, 0.0)] == payloads


def test_a_frame_that_trickles_in_is_kept_though_it_holds_a_header():
    payload, parser = b"\x32" + HEADER + b"\x05" + bytes(range(30)), Parser()
    found = [parser.feed(bytes([byte]), n * 0.05) for n, byte in enumerate(frame(payload))]
    assert [payloads for payloads in found if payloads] == [[payload]]


@given(NOISE)
def test_garbage_delays_good_frames_by_one_cycle_and_loses_none(noise):
    parser, payloads = Parser(), [b"\x32first", b"\x32second"]
    found = parser.feed(noise + frame(payloads[0]), 0.0) + parser.feed(frame(payloads[1]), 0.11)
    assert found[-2:] == payloads


@given(st.integers(0, 8 * 14 - 1))
def test_a_flipped_bit_costs_only_its_own_frame(bit):
    damaged = bytearray(frame(b"\x32damaged!"))
    damaged[bit // 8] ^= 1 << bit % 8
    parser = Parser()
    assert parser.feed(bytes(damaged) + frame(b"\x32good"), 0.0) + parser.feed(b"", 0.11) == [b"\x32good"]


def test_endless_false_headers_take_bounded_memory():
    parser = Parser()
    for n in range(200):
        assert parser.feed((HEADER + b"\xff") * 30, n * 0.1) == []
        assert len(parser._buffer) < 258


@given(st.lists(st.tuples(st.sampled_from([0, 1, 2, 0x20, 0x32, 0x33, 0xFF]), st.binary(max_size=60))))
def test_no_well_framed_nonsense_crashes_an_open_session_or_moves_the_base(packets):
    session = PioneerSession(Velocity(0.4, 1.2))
    for n, answer in enumerate([b"", frame(b"\0"), frame(b"\1"), frame(b"\2a\0Pioneer\0P2DX\0")]):
        session.hear(answer, 0.3 + n * 0.02)
        session.speak(Velocity.ZERO, 0.3 + n * 0.02)
    assert session.model.name == "p2dx"
    for n, (kind, rest) in enumerate(packets[:50]):
        session.hear(frame(bytes([kind]) + rest), 0.4 + n * 0.02)
        for said in Parser().feed(session.speak(Velocity.ZERO, 0.4 + n * 0.02), 0.0):
            assert said[0] not in (Op.VEL, Op.RVEL) or argument(said) == 0


@pytest.mark.parametrize(
    ("capture", "subtype"),
    [("sim-p2de-drive", "p2de"), ("sim-p3dx-sh-drive", "p3dx-sh"), ("mock-p2dx-wrap", "p2dx")],
)
def test_captures_decode_as_aria_decoded_them(shared, capture, subtype):
    folder, model = shared / "pioneer" / "captures", MODELS[subtype]
    payloads = Parser().feed((folder / f"{capture}.robot.bin").read_bytes(), 0.0)
    ours = {frame(p).hex(): status.decode_status(p, model) for p in payloads if status.is_status(p)}
    rows = [json.loads(line) for line in (folder / f"{capture}.aria.jsonl").read_text().splitlines()]
    odometry, sonar_m = status.WheelOdometry(model, Pose(0.0, 0.0, 0.0)), dict.fromkeys(range(16), 5.0)
    assert len(rows) > 30
    for aria in rows:
        packet = ours[aria["hex"]]
        pose = odometry.update(packet.counts)
        sonar_m |= packet.ranges_m
        assert (pose.x_m * 1000, pose.y_m * 1000) == pytest.approx((aria["x_mm"], aria["y_mm"]), abs=0.2)
        assert abs(math.remainder(math.degrees(pose.heading_rad) - aria["th_deg"], 360)) < 0.02
        assert packet.velocity.speed_m_s * 2000 == pytest.approx(aria["left_mm_s"] + aria["right_mm_s"])
        assert math.degrees(packet.velocity.turn_rad_s) == pytest.approx(aria["rot_deg_s"], abs=0.01)
        assert [metres * 1000 for metres in sonar_m.values()] == pytest.approx(aria["sonar_mm"], abs=1)
        assert (packet.battery_v, packet.motors_on, packet.stop_button, packet.stalled) == (
            aria["battery_v"],
            aria["motors"],
            aria["estop"],
            aria["stall_left"] or aria["stall_right"],
        )


def test_the_vendors_simulator_is_recognised_and_its_watchdog_read(shared):
    payloads = Parser().feed((shared / "pioneer/captures/sim-p2de-drive.robot.bin").read_bytes(), 0.0)
    assert status.decode_identity(payloads[2]) == ("AMRISim", "p2de")
    assert status.decode_config(payloads[3]) == (9.999, math.radians(9999), 2.0)


@given(st.sampled_from([12, 15, 16]), st.integers(0, 65535), st.lists(st.integers(-2000, 2000), min_size=1))
def test_odometry_crosses_the_wrap_of_any_firmware(bits, start, steps):
    odometry, total = status.WheelOdometry(MODELS["p3dx"], Pose(0.0, 0.0, 0.0)), 0
    for step in [0, *steps]:
        total += step
        pose = odometry.update(((start + total) % 2**bits, 0, 0))
    assert pose == pytest.approx((total * 0.000485, 0, 0))


def test_models_are_found_in_any_case_and_strangers_are_refused_by_name():
    assert find_model("P2D8").mm_a_count == 0.485
    assert find_model("p2d8", "AMRISim").mm_a_count == 1.0
    with pytest.raises(HeelerError, match=r"'amigo'.*p3at-sh"):
        find_model("amigo")
