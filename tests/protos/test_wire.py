import json
import stat
from dataclasses import MISSING, fields
from typing import Literal

import numpy as np
import pytest
from pydantic import BaseModel

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.detection import Detection, Kind
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.lock import LockState
from heeler.types.messages import Action, BaseStatus, Command, Feedback, Offer, Refusal, Status
from heeler.types.names import check_name
from heeler_protos import convert
from heeler_protos.join import Address, Join
from heeler_protos.private_file import PrivateFile
from heeler_protos.v1 import link_pb2 as wire

BOX = Box(1.25, -2.0, 30.1, 40.0)
SEEN = Estimate(State.COASTING, BOX, 0.3)
FULL = [
    Offer(
        7,
        70,
        12345.678,
        b"jpeg",
        (640, 480),
        2,
        SEEN,
        True,
        True,
        "Zoë",
        ((1.5, 2.0), (3.0, 4.0)),
        LockState.DISPUTED,
        (1.0, 0.0, -40.5, 0.0, 1.0, 2.25, 0.0, 0.0, 1.0),
    ),
    Feedback(
        7,
        70,
        2,
        (Detection(BOX, 0.9, ((1.0, 2.0),)),),
        BOX,
        BOX.grown(2),
        True,
        True,
        True,
        Refusal.TOO_LARGE,
        0.1,
        0.2,
        True,
        BOX.grown(3),
    ),
    Status(
        1.5,
        SEEN,
        2,
        True,
        "Zoë",
        BaseStatus(True, 0.3, -0.1, 12.4, "a bump", "an echo"),
        LockState.RECOGNISED,
        "By face.",
    ),
    Command(2**52, Action.SELECT, 0, 0, BOX, "Zoë"),
]
BARE = [
    Offer(0, 0, 0.0, b"", (1, 1), 0, LOST),
    Feedback(0, 0, 0),
    Status(0.0, LOST, 0, False, None, None),
    Status(0.0, LOST, 0, False, None, BaseStatus(False, 0.0, 0.0, None, None, None)),
    *(Offer(0, 0, 0.0, b"", (1, 1), 1, LOST, lock=lock) for lock in LockState),
    *(Feedback(0, 0, 0, (Detection(BOX, 0.5, kind=kind),)) for kind in Kind),
    *(Command(1, action) for action in Action),
    *(Feedback(0, 0, 0, refusal=refusal) for refusal in Refusal),
]
JOIN = Join(Address("lab.example", 50051), "ab" * 16, "cd" * 32)


def across(message):
    kind = type(message).__name__.lower()
    sent = getattr(convert, f"{kind}_to_wire")(message, *([0.0] if kind == "command" else []))
    return getattr(convert, f"{kind}_from_wire")(type(sent).FromString(sent.SerializeToString()))


@pytest.mark.parametrize("message", FULL + BARE)
def test_a_message_crosses_the_wire_unchanged(message):
    assert across(message) == message


@pytest.mark.parametrize("message", FULL)
def test_the_full_examples_use_every_field(message):
    assert [
        f.name for f in fields(message) if f.default is not MISSING and getattr(message, f.name) == f.default
    ] == []


def test_numpy_scalars_cross_the_wire():
    box = Box(*np.float32([1, 2, 3, 4]))
    assert across(Feedback(1, np.int64(2), 3, target=box, verified=np.True_)).target == (1, 2, 3, 4)


def test_an_unknown_action_stops_the_robot():
    assert convert.command_from_wire(wire.Command(id=1, action=99)).action is Action.STOP


@pytest.mark.parametrize("saved", ["{}", " {}\r\n", '"{}"', "Join string:\n\n{}\n", "HEELER_SERVER={}"])
@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_a_join_string_is_read_as_people_paste_it(saved, case):
    assert Join.parse(saved.format(case(str(JOIN)))) == JOIN


@pytest.mark.parametrize("text", [str(JOIN)[:-1], f"{JOIN}0", f"{JOIN} {str(JOIN).replace('cd', 'ef')}"])
def test_a_cut_or_doubled_join_string_is_refused_without_repeating_its_secret(text):
    with pytest.raises(HeelerError, match="heeler join-string") as caught:
        Join.parse(text)
    assert JOIN.secret not in str(caught.value) + repr(JOIN)


def test_an_ipv6_address_keeps_its_brackets():
    assert str(Address.parse("[::1]:7")) == "[::1]:7"


@pytest.mark.parametrize("text", ["", "host", "host:0", "host:70000", "http://host:1", "a b:1", "::1"])
def test_a_bad_address_is_refused(text):
    with pytest.raises(HeelerError, match="HOST:PORT"):
        Address.parse(text)


def test_a_name_has_one_spelling():
    assert check_name(" Zoe\u0308\u00a0 O'Neil/<b>\n") == "Zoë O'Neil/<b>"


@pytest.mark.parametrize(
    "text", ["", "  ", "\u200d", "x" * 65, "a\nb", "a\0", "a\u202eb", "\ud800", "\x1b[2J"]
)
def test_a_name_that_could_garble_a_log_or_page_is_refused(text):
    with pytest.raises(HeelerError):
        check_name(text)


class Note(BaseModel):
    version: Literal[1] = 1
    secret: str = ""


def test_a_private_file_is_the_owners_alone_and_survives_a_failed_edit(tmp_path):
    file = PrivateFile(tmp_path / "data" / "note.json", Note)
    with file.edit() as note:
        note.secret = "kept"
    with pytest.raises(ZeroDivisionError), file.edit() as note:
        note.secret = "lost"
        raise ZeroDivisionError
    assert file.read().secret == "kept"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file.path, file.path.parent)] == [0o600, 0o700]


def test_a_newer_private_file_is_refused_and_not_quoted(tmp_path):
    (path := tmp_path / "note.json").write_text(json.dumps({"version": 2, "secret": "hush"}))
    with pytest.raises(HeelerError, match="newer Heeler") as caught:
        PrivateFile(path, Note).read()
    assert "hush" not in str(caught.value)
