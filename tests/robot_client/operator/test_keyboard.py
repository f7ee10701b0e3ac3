import io
import os
import sys

import pytest

from heeler.types.messages import Action
from heeler_robot.operator.keyboard import Keyboard, commands_in
from support.pioneer import wait_for


@pytest.mark.parametrize(
    ("typed", "actions"),
    [
        (" ", [Action.STOP]),
        ("R", [Action.RESUME]),
        ("c\n", [Action.CONFIRM]),
        (" r", [Action.STOP]),
        ("\x1b[C", []),
        ("clear", []),
    ],
)
def test_any_stop_key_counts_but_only_a_lone_key_starts_motion(typed, actions):
    assert [command.action for command in commands_in(typed)] == actions


def test_keys_need_no_enter_and_the_terminal_is_restored(monkeypatch):
    termios = pytest.importorskip("termios")
    keys, terminal = os.openpty()
    with os.fdopen(terminal) as stdin, os.fdopen(keys, "wb", buffering=0) as typist:
        monkeypatch.setattr(sys, "stdin", stdin)
        before = termios.tcgetattr(stdin)
        with Keyboard() as keyboard:
            assert keyboard.commands() == []
            typist.write(b" ")
            assert wait_for(keyboard.commands)[0].action is Action.STOP
        assert termios.tcgetattr(stdin) == before


def test_piped_input_is_no_keyboard(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("r"))
    with Keyboard() as keyboard:
        assert keyboard.commands() == []
