import logging
import signal
import time
from contextlib import nullcontext

import numba
import pytest

from heeler.types.box import Box
from heeler_robot import run
from heeler_robot.cameras.camera import FrameSource
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.operator.interrupts import Interrupts


class Swallower:
    """Ctrl-C comes while it is being finalised, as it can for the compiler's own objects."""

    def __del__(self):
        signal.raise_signal(signal.SIGINT)


def drop_it(*_):
    Swallower()


def drop_it_and_compile_on(*_):
    Swallower()
    for _ in range(3000):
        time.sleep(0.01)
    raise SystemExit("the compile ran to its end")


def turn_it_into_an_error(*_):
    try:
        signal.raise_signal(signal.SIGTERM)
    except KeyboardInterrupt:
        raise RuntimeError("no compiled object yet") from None


@pytest.mark.parametrize("compiler", [drop_it, drop_it_and_compile_on, turn_it_into_an_error])
def test_ctrl_c_during_the_compile_ends_the_run_before_the_base_is_opened(compiler, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(run, "warm_up", compiler)
    monkeypatch.setattr(run, "open_base", lambda *arguments: opened.append(arguments))
    handler = signal.getsignal(signal.SIGINT)
    camera = nullcontext(FrameSource([], CameraSettings()))
    run.run(run.RunOptions(tmp_path, base="tcp://127.0.0.1:9", box=Box(1, 1, 9, 9)), camera)
    assert opened == [] and signal.getsignal(signal.SIGINT) is handler


def test_it_says_once_that_it_is_compiling_and_only_if_it_is(caplog):
    caplog.set_level(logging.INFO, "heeler_robot")
    double = numba.njit(lambda x: 2 * x)
    for _ in range(2):
        with Interrupts() as interrupts, interrupts.compiling():
            assert double(1) == double(1.0) == 2
    assert caplog.text.count("Compiling") == 1
