"""Traces as they come from a file, and as trips. Instants are UTC seconds since 1970, positions WGS-84 degrees."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from scenarios.errors import InputError
from scenarios.records import Floats, Ints

MAX_FIXES = 200_000_000
INVALID = "fixes without a valid time or position"


@dataclass(frozen=True, slots=True)
class Trace:
    """Fixes of one driver. From a reader they are raw, and `name` is the file's own word for the trip, if any."""

    driver: str
    name: str
    time_s: Floats
    lon: Floats
    lat: Floats

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, which: slice | Ints) -> Trace:
        return Trace(self.driver, self.name, self.time_s[which], self.lon[which], self.lat[which])


def joined(driver: str, name: str, parts: Sequence[Trace]) -> Trace:
    columns = zip(*((part.time_s, part.lon, part.lat) for part in parts), strict=True)
    return Trace(driver, name, *(np.concatenate(column) if len(column) > 1 else column[0] for column in columns))


@dataclass
class ReadingLog:
    """What reading and cleaning have to tell."""

    dropped: Counter[str] = field(default_factory=Counter)
    notes: set[str] = field(default_factory=set)
    fixes: int = 0

    def count_fixes(self, count: int) -> None:
        self.fixes += count
        if self.fixes > MAX_FIXES:
            raise InputError(f"The traces have over {MAX_FIXES:,} fixes, the limit. Give fewer drivers at a time.")


@dataclass(frozen=True)
class Traces:
    """Clean trips, sorted by driver and then by time. Trip `i` owns the rows `start[i]:start[i + 1]`."""

    driver: list[str]
    """For each trip."""
    name: list[str]
    """For each trip, and unique."""
    start: Ints
    time_s: Floats
    lon: Floats
    lat: Floats
    dropped: dict[str, int]
    """How many of what were left out, such as 12 "fixes without a valid time or position"."""
    notes: list[str]
    """The columns and time formats that were used, and the files that were not."""

    def __len__(self) -> int:
        return len(self.name)

    def __getitem__(self, trip: int) -> Trace:
        rows = slice(self.start[:-1][trip], self.start[1:][trip])
        return Trace(self.driver[trip], self.name[trip], self.time_s[rows], self.lon[rows], self.lat[rows])

    def __iter__(self) -> Iterator[Trace]:
        return (self[trip] for trip in range(len(self)))

    @property
    def drivers(self) -> list[str]:
        return list(dict.fromkeys(self.driver))
