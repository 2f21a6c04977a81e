"""How the matcher's search and its reporting are compiled, and what both use."""

import math
from collections.abc import Callable
from typing import Any, cast

from numba import njit

from scenarios.runtime.compiling import compiled

BEAM = 16.0
"""How much more than the best a guess may cost before it is dropped."""

# Nothing there allocates, and counting references to the arrays would take most of the time.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

entry_point = compiled(**_OPTIONS)


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Not to be called from Python: the ways in from there would add a third to the time of compiling."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast("Function", njit(**options)(function))


@inner
def distance(east_m: float, north_m: float) -> float:
    return math.sqrt(east_m**2 + north_m**2)
