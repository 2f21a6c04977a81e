"""Compiling with numba, so that machine code is reused only while all of its source is unchanged."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from scenarios.runtime.fingerprints import code_digest

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[_Function], _Function]:
    """`numba.njit` with its cache on disk.

    numba looks only at the function's own file, and would miss a change in a function or record that it imports. It
    names its files by the function, so the hash of all those goes into the name.
    """

    def decorate(function: _Function) -> _Function:
        function.__qualname__ += f"_{code_digest(function.__module__)}"
        return cast("_Function", njit(cache=True, **options)(function))

    return decorate
