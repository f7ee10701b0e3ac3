"""Makes Ctrl-C end a run, whatever the run is doing."""

import _thread
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

from numba.core import event

log = logging.getLogger(__name__)

SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
REPEAT_S = 0.1


class Interrupts:
    """Turns Ctrl-C, a request to end and a closed terminal into `KeyboardInterrupt`, and remembers them.

    Python drops an exception that is raised in a finaliser or in a callback from C, and the compiler is
    full of both. So the run also asks `check`, before it opens the base and with every frame.
    """

    def __init__(self) -> None:
        self._asked = False
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (getattr(signal, name) for name in SIGNALS if hasattr(signal, name)):
                self._stack.callback(signal.signal, number, signal.signal(number, self._interrupt))
            report = sys.unraisablehook
            self._stack.callback(setattr, sys, "unraisablehook", report)
            sys.unraisablehook = lambda lost: None if self._asked else report(lost)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def check(self) -> None:
        if self._asked:
            raise KeyboardInterrupt

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Says so if Numba has to compile, and repeats an interrupt until it gets through."""
        done = threading.Event()

        def insist() -> None:
            while not done.wait(REPEAT_S):
                if self._asked:
                    _thread.interrupt_main()

        insister = threading.Thread(target=insist, name="interrupts", daemon=True)
        self._stack.callback(done.set)
        insister.start()
        try:
            with event.install_listener("numba:compile", _CompileNotice()):
                yield
        finally:
            done.set()
            insister.join()
            self.check()  # The compiler may have turned it into an error of its own.

    def _interrupt(self, *_: object) -> None:
        self._asked = True
        raise KeyboardInterrupt


class _CompileNotice(event.Listener):
    def __init__(self) -> None:
        self._told = False

    def on_start(self, event: Any) -> None:
        if not self._told:
            self._told = True
            log.info("Compiling the tracker for this computer. This happens once, and can take a minute.")

    def on_end(self, event: Any) -> None:
        pass
