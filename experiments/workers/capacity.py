"""The cores and the memory that this process may use, within the caps of a container or a batch system."""

import os
from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    cores = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            if numbers := _caps(group, files):
                quota, period = numbers
                cores.append(ceil(quota / period))
    return min(cores)


def usable_bytes() -> int:
    """A cap counts in full, since what a group uses includes cached files that give way."""
    files = "memory.max", "memory.high", "memory.limit_in_bytes"
    caps = [cap for group in _groups("memory") for file in files for cap in _caps(group, [file])]
    return min([int(psutil.virtual_memory().available), *caps])


def _groups(controller: str) -> Iterator[Path]:
    """Our control group and all above it, in cgroup v2 and v1. A container sees its own as the top."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top, own = _CGROUPS / (controllers and controller), Path(name.lstrip("/"))
            yield from (top / group for group in (own, *own.parents))


def _caps(group: Path, files: list[str]) -> list[int]:
    """No numbers if there is no cap, which is written as "max" or -1."""
    with suppress(OSError, ValueError):
        numbers = [int(word) for file in files for word in (group / file).read_text().split()]
        if min(numbers) > 0:
            return numbers
    return []
