"""Compiling with numba, so that machine code is reused only while all of its source is unchanged."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit

from scenarios.runtime.fingerprints import code_digest


def compiled[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with its cache on disk.

    numba looks only at the function's own file, and would miss a change in a function or record that it imports. It
    names its files by the function, so the hash of all those goes into the name.
    """

    def decorate(function: Function) -> Function:
        function.__qualname__ += f"_{code_digest(function.__module__)}"
        return cast("Function", njit(cache=True, **options)(function))

    return decorate
