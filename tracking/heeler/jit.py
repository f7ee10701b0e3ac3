"""How Heeler's hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the machine code for the next run. Arguments must be finite."""
    compiled = numba.njit(fastmath=True, nogil=True, error_model="numpy")(function)
    # With nowhere to write, as in a read-only install with no home, every run compiles afresh.
    with suppress(RuntimeError):
        if not numba.config.DISABLE_JIT:
            compiled.enable_caching()
    return cast(Function, compiled)
