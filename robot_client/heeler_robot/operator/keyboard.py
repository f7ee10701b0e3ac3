"""Single keys from the terminal that runs the client."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

from heeler.types.messages import Action, Command

KEYS = "Keys: space stops the base, r resumes, c confirms the target."
ACTIONS = {" ": Action.STOP, "s": Action.STOP, "r": Action.RESUME, "c": Action.CONFIRM}
ESCAPE = "\x1b"

if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def _single_keys() -> Iterator[bool]:
        yield True

    def _typed() -> str:
        typed = ""
        while msvcrt.kbhit():
            key = msvcrt.getwch()
            typed += ESCAPE if key in "\0\xe0" else key
        return typed

else:
    import select
    import termios
    import tty

    def _in_background() -> bool:
        """A background job that touches the terminal is suspended."""
        try:
            return os.tcgetpgrp(sys.stdin.fileno()) != os.getpgrp()
        except OSError:
            return False

    def _take_terminal(*_: object) -> None:
        with suppress(termios.error):
            if not _in_background():
                tty.setcbreak(sys.stdin)  # This also discards what was typed earlier.

    @contextmanager
    def _single_keys() -> Iterator[bool]:
        if _in_background():
            yield False
            return
        before = termios.tcgetattr(sys.stdin)
        _take_terminal()
        resumed = signal.signal(signal.SIGCONT, _take_terminal)  # After Ctrl-Z, the shell has reset it.
        try:
            yield True
        finally:
            signal.signal(signal.SIGCONT, resumed)
            with suppress(termios.error):
                if not _in_background():
                    termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)

    def _typed() -> str:
        if _in_background() or not select.select([sys.stdin], [], [], 0)[0]:
            return ""
        with suppress(OSError):
            if typed := os.read(sys.stdin.fileno(), 1024):
                return typed.decode(errors="replace")
        signal.raise_signal(signal.SIGHUP)  # The terminal is gone, and not every way of closing one says so.
        return ""


class Keyboard:
    """Does nothing unless standard input is a terminal and this is the main thread."""

    def __init__(self) -> None:
        self.active = False
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        if sys.stdin and sys.stdin.isatty() and threading.current_thread() is threading.main_thread():
            self.active = self._stack.enter_context(_single_keys())
        return self

    def __exit__(self, *_: object) -> None:
        self.active = False
        self._stack.close()

    def commands(self) -> list[Command]:
        """What was pressed since the last call. Never blocks."""
        return commands_in(_typed()) if self.active else []


def commands_in(typed: str) -> list[Command]:
    """A stop always counts. Only a lone key can start motion: an arrow's code or a paste cannot."""
    keys = set(typed.lower())
    if any(ACTIONS.get(key) is Action.STOP for key in keys):
        return [Command(0, Action.STOP)]
    keys -= set("\r\n")
    return [Command(0, ACTIONS[key]) for key in keys if key in ACTIONS and len(keys) == 1]
