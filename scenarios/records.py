"""The records that pass between stages. Instants are UTC seconds since 1970, positions are map metres."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Edges = NDArray[np.int32]
"""Indices into the arrays of a `RoadGraph`."""

NO_EDGE = -1


@dataclass(frozen=True, slots=True)
class Fixes:
    """GNSS positions in time order: `time_s` has shape (n,) and `xy_m` (n, 2)."""

    time_s: Floats
    xy_m: Floats

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, which: slice | Bools | Ints) -> Self:
        # A copy, because a view would carry the fixes outside it along as its base.
        return type(self)(self.time_s[which].copy(), self.xy_m[which].copy())

    @classmethod
    def join(cls, parts: Sequence[Fixes]) -> Self:
        return cls(np.concatenate([p.time_s for p in parts]), np.concatenate([p.xy_m for p in parts]))


@dataclass(frozen=True, slots=True)
class Trip:
    """A finished trip as the car knows it: its fixes and the route matched to them.

    It has at least one fix. `edges` is empty if the trip never touched the map, and two neighbours in it
    are not connected where the trip left the map in between.
    """

    driver: str
    name: str
    departure: datetime
    """In the scenario's time zone, so `.hour` and `.weekday()` are the driver's."""
    fixes: Fixes
    edges: Edges
    entered_s: Floats
    """When each of `edges` was entered."""

    @property
    def start_s(self) -> float:
        return float(self.fixes.time_s[0])

    @property
    def end_s(self) -> float:
        return float(self.fixes.time_s[-1])

    @property
    def start_xy_m(self) -> Floats:
        return np.asarray(self.fixes.xy_m[0])

    @property
    def end_xy_m(self) -> Floats:
        return np.asarray(self.fixes.xy_m[-1])


@dataclass(frozen=True, slots=True)
class Track:
    """Where a car really was, second by second. Only scoring and the GNSS receiver may see it."""

    route: Edges
    time_s: Floats
    xy_m: Floats
    step: Ints
    """The index into `route` in each second."""
    offset_m: Floats
    """How far along that edge the car was."""


@dataclass(frozen=True, slots=True)
class Queue:
    """The stretches of road that one queue covers: on each edge, from `tail_m` up to `head_m`."""

    edges: Edges
    tail_m: Floats
    head_m: Floats

    @property
    def length_m(self) -> float:
        return float((self.head_m - self.tail_m).sum())


@dataclass(frozen=True, slots=True)
class JamMessage:
    """What the feed says of one jam. It holds from `received_s` until the jam's next message."""

    jam: str
    received_s: float
    queue: Queue
    """Without edges when there is no queue any more."""
