"""How Heeler's hot loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the machine code for the next run. Arguments must be finite."""
    return cast(Function, numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")(function))
