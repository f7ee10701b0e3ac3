import pytest

from heeler import HeelerError
from heeler.types.messages import Feedback
from heeler_lab.emulation import EmulatedTransport, LinkProfile, parse_link
from support.network import offer


def arrivals(link, seconds=10, seed=0):
    """For an offer every 0.1 s: when each that was answered was sent, and when its answer came."""
    transport = EmulatedTransport(parse_link(link), lambda sent: Feedback(sent.sequence, 0, 0), seed)
    times = {}
    for tick in range(seconds * 100):
        times |= {answer.sequence / 100: tick / 100 for answer in transport.receive(tick / 100)}
        if tick % 10 == 0:
            transport.send(offer(tick, jpeg=bytes(1000)), tick / 100)
    return times


@pytest.mark.parametrize(("link", "delay_s"), [("lan", 0.05), ("WiFi", 0.3), ("delay=2", 2)])
def test_answers_take_the_round_trip(link, delay_s):
    assert {round(came - sent, 2) for sent, came in arrivals(link).items()} == {delay_s}


def test_what_is_in_flight_when_the_link_drops_is_lost():
    assert list(arrivals("flaky")) == [round(start + n / 10, 1) for start in (0, 5) for n in range(7)]
    assert not [sent for sent in arrivals("wifi,outage=2+0.1") if 1.7 <= sent < 2.1]


def test_a_bandwidth_cap_queues_offers():
    assert arrivals("delay=0,kbit=40")[1.0] == pytest.approx(11 * 0.2)


def test_loss_and_jitter_follow_the_seed():
    link = "wifi,loss=0.3,jitter=0.4"
    assert arrivals(link) == arrivals(link) != arrivals(link, seed=1)
    assert 50 < len(arrivals(link)) < 80 and list(arrivals(link)) != sorted(arrivals(link))


def test_a_named_link_can_be_altered():
    assert parse_link(" wifi, loss = 0.1") == LinkProfile(0.3, loss=0.1)


@pytest.mark.parametrize(
    "text", ["", "5g", "delay=-1", "delay=nan", "loss=2", "outage=3", "down=4", "kbit=0"]
)
def test_a_bad_link_is_refused(text):
    with pytest.raises(HeelerError, match="link"):
        parse_link(text)
