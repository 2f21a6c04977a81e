"""How long one call of a plug-in may take, and the shared file by which a parent process sees the call."""

import math
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from mmap import mmap
from typing import NamedTuple

from scenarios.errors import InputError

VARIABLE = "QUEUECAST_CALL_LIMIT_S"
DEFAULT_LIMIT_S = 120.0
FLEET_FACTOR = 30
"""`fit_fleet` learns from all drivers, and may take this many times as long."""

_LAYOUT = struct.Struct("qq32p")
STATUS_BYTES = _LAYOUT.size

_status_files: list[mmap] = []
_numbers = count(1)


class Call(NamedTuple):
    """The call that is under way. Between calls, `factor` is 0."""

    number: int
    factor: int
    name: bytes


def call_limit_s() -> float:
    text = os.environ.get(VARIABLE) or DEFAULT_LIMIT_S
    try:
        limit_s = float(text)
    except ValueError:
        limit_s = math.nan
    if not limit_s > 0:
        raise InputError(f"{VARIABLE} must be a number of seconds above 0, not '{text}'.")
    return limit_s


def report_calls_to(status: mmap) -> None:
    _status_files.append(status)


def current_call(status: mmap) -> Call:
    return Call(*_LAYOUT.unpack_from(status))


@contextmanager
def limited(name: str, factor: int = 1) -> Iterator[None]:
    """Mark a call of a predictor. Only an isolated process has a parent who can stop it."""
    for status in _status_files:
        _LAYOUT.pack_into(status, 0, next(_numbers), factor, name.encode())
    try:
        yield
    finally:
        for status in _status_files:
            _LAYOUT.pack_into(status, 0, 0, 0, b"")
