from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.estimate import LOST
from heeler.types.frame import Frame
from heeler.types.messages import STALE, Action, Command, Feedback, Receipt, Status
from heeler_lab.emulation import EmulatedTransport, LinkProfile
from heeler_protos.join import Address, Join
from heeler_robot.link.enrolment import read_join
from heeler_robot.link.link import Link, LinkSettings, Target
from heeler_robot.link.mailbox import KEPT_SAMPLES, Mailbox
from support.network import probe, texture

NOBODY = Target()
JOIN = Join(Address("127.0.0.1", 1), "ab" * 16, "cd" * 32)


class Rig:
    """A link on a fake clock, to a server that finds nothing."""

    def __init__(self, image, **profile):
        self.image, self.index, self.offers, self.reply = image, 0, [], {}
        self.transport = EmulatedTransport(LinkProfile(**profile), self.answer)
        self.link = Link(self.transport, LinkSettings())

    def answer(self, offer):
        self.offers.append(offer)
        return Feedback(offer.sequence, offer.frame_index, offer.target_id, **self.reply)

    def run(self, seconds, target=NOBODY):
        """Returns the offers of these seconds."""
        self.offers = []
        for _ in range(round(seconds * 30)):
            self.index += 1
            frame = Frame(self.index, now_s := self.index / 30, self.image)
            self.link.arrived(now_s)
            if self.link.wants_frame(frame, now_s):
                self.link.offer(frame, LOST, target, np.empty((0, 2)), now_s)
        return self.offers


def kbit_s(offers, seconds):
    return sum(len(offer.jpeg) for offer in offers) * 8 / 1000 / seconds


def width(offer):
    return cv2.imdecode(np.frombuffer(offer.jpeg, np.uint8), cv2.IMREAD_COLOR).shape[1]


@pytest.mark.parametrize("blur", [0.3, 1.5, 6])
def test_the_busiest_video_stays_under_a_megabit(blur):
    assert 400 < kbit_s(Rig(texture(blur)).run(10), 10) < 1000


def test_a_narrow_link_gets_smaller_frames_and_no_queue_until_it_widens():
    rig = Rig(texture(), round_trip_s=0.3, kbit_s=256)
    rig.run(6)
    offers = rig.run(5)
    assert kbit_s(offers, 5) < 256 and len(offers) >= 10 and rig.link.round_trip_s < 0.8
    assert width(offers[-1]) < 640
    rig.transport._profile = replace(rig.transport._profile, kbit_s=None)
    assert width(rig.run(3)[-1]) == 640


def test_delay_alone_costs_no_quality_and_leaves_two_in_flight():
    near, far = (Rig(texture(), round_trip_s=trip_s).run(10) for trip_s in (0.05, 2.0))
    assert far[-1].jpeg == near[-1].jpeg
    assert all(
        third.captured_at_s - first.captured_at_s >= 1.99 for first, third in zip(far, far[2:], strict=False)
    )


def test_a_busy_server_gets_fewer_frames():
    rig = Rig(texture(6))
    rig.reply = {"pause_s": 1.0}
    rig.run(1)
    assert [b.frame_index - a.frame_index for a, b in pairwise(rig.run(4))] == [30] * 3


def test_lost_answers_do_not_silence_the_robot():
    assert len(Rig(texture(6), loss=0.3).run(20)) > 40


def test_the_target_is_introduced_again_when_the_server_forgets():
    rig, target = Rig(texture(6)), Target(1)
    rig.link.introduce(Frame(0, 0.0, rig.image), Box(1, 1, 9, 9), target)
    assert [offer.introduces for offer in rig.run(1, target)][:3] == [True, False, False]
    rig.reply = {"needs_introduction": True}
    assert any(offer.introduces for offer in rig.run(1, target))


def test_a_late_resume_is_discarded_on_the_robot_and_a_late_stop_is_not():
    mailbox, stop, resume = Mailbox(), Command(1, Action.STOP), Command(2, Action.RESUME)
    with mailbox.changed:
        for command in (stop, resume):
            mailbox.put_command(command, issued_clock_s=100.0)
        assert mailbox.take_arrivals(103.1) == [stop]
    assert list(mailbox.receipts) == [Receipt(2, STALE)]


def test_a_repeated_command_is_confirmed_again_but_obeyed_once():
    mailbox, resume = Mailbox(), Command(2, Action.RESUME)
    with mailbox.changed:
        mailbox.put_command(resume, 100.0)
        assert mailbox.take_arrivals(101.0) == [resume]
        mailbox.put_receipt(Receipt(2))
        mailbox.put_command(resume, 100.0)
        assert mailbox.take_arrivals(101.0) == []
    assert list(mailbox.receipts) == [Receipt(2)] * 2


def test_a_long_outage_keeps_a_bounded_timeline_and_sends_it_in_order():
    mailbox, clocks_s = Mailbox(), [-1.0]
    for second in range(2 * KEPT_SAMPLES):
        mailbox.put_status(Status(0.0, LOST, 0, False, None, None), False, second)
    while samples := mailbox.take_report(clocks_s[-1]).samples:
        clocks_s += [sample.clock_s for sample in samples]
    assert clocks_s[1:] == list(range(KEPT_SAMPLES, 2 * KEPT_SAMPLES))


def test_with_no_server_the_transport_is_simply_down(tmp_path):
    with probe(None, tmp_path) as robot:
        robot.step()
        assert not (robot.transport.has_server or robot.link.up or robot.transport.open_channel())


def test_a_join_file_is_read_as_notepad_saves_it(tmp_path):
    (path := tmp_path / "join é.txt").write_text(f"Lab server\r\n{JOIN}\r\n", "utf-8-sig")
    assert read_join(str(path)) == read_join(str(JOIN)) == JOIN


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"", "no complete"), (str(JOIN).encode("utf-16"), "UTF-8")],
    ids=["empty", "utf-16"],
)
def test_an_unusable_join_file_is_named(tmp_path, content, words):
    (path := tmp_path / "join.txt").write_bytes(content)
    with pytest.raises(HeelerError, match=f"join.txt.*{words}"):
        read_join(str(path))


@pytest.mark.parametrize("given", [str(JOIN)[10:], str(JOIN)[:60]], ids=["no start", "no end"])
def test_a_mangled_join_string_stays_out_of_the_error(given):
    with pytest.raises(HeelerError) as caught:
        read_join(given)
    assert JOIN.secret not in str(caught.value)
