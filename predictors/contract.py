"""What a predictor is given, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from scenarios.records import Edges, Fixes, Floats, Trip
from scenarios.roads import RoadGraph

REACH_S = 900.0
"""No warning looks further ahead than this, so a path need not either."""


@dataclass(frozen=True, slots=True)
class Past:
    """All that one driver's predictor may learn from."""

    roads: RoadGraph
    trips: Sequence[Trip]
    """The driver's own, oldest first. There may be none."""
    fleet: Any = None
    """What `Predictor.fit_fleet` returned. Drivers share it, so it must not be changed."""
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Progress:
    """The trip so far."""

    departure: datetime
    """In the scenario's time zone."""
    fixes: Fixes
    seen: int
    """How many of `fixes` the previous call already had."""
    edges: Edges
    """The matcher's path so far, never empty. It may revise what it said before, and may have gaps."""
    entered_s: Floats
    offset_m: float
    """How far along the current edge the car is."""

    @property
    def time_s(self) -> float:
        return float(self.fixes.time_s[-1])

    @property
    def edge(self) -> int:
        return int(self.edges[-1])

    @property
    def start_xy_m(self) -> Floats:
        return np.asarray(self.fixes.xy_m[0])

    @property
    def new_fixes(self) -> Fixes:
        return self.fixes[self.seen :]


@dataclass(frozen=True, slots=True)
class ProgressWithDestination(Progress):
    """The beginning of a trip, with where it will end. Only a yardstick that sees the truth is given this."""

    destination_xy_m: Floats

    @classmethod
    def of(cls, now: Progress, destination_xy_m: Floats) -> Self:
        return cls(**{field.name: getattr(now, field.name) for field in fields(now)}, destination_xy_m=destination_xy_m)


@dataclass(frozen=True, slots=True)
class Destinations:
    """Where the trip may end. What the chances leave of 1 is the chance of somewhere new."""

    xy_m: Floats
    chances: Floats


@dataclass(frozen=True, slots=True)
class Forecast:
    """Connected paths that start at the current edge, with weights that sum to at most 1.

    A path ends where the trip is expected to, or where the predictor has no more to say.
    """

    paths: Sequence[Edges | Sequence[int]] = ()
    weights: Floats | Sequence[float] = ()
    destinations: Destinations | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Dependencies:
    """What a plug-in's forecasts depend on, besides its settings and the files that define its class and bases."""

    files: Sequence[str | Path] = ()
    """Files and folders, which count by their contents: data, weights, and modules that it imports."""
    values: Sequence[object] = ()
    """Such as an environment variable's value, or a library's version."""


class Predictor[Model, State](ABC):
    """A method of forecasting the road ahead.

    The instance holds only its settings, which are its constructor's keyword arguments. What it learns of
    a driver is the model, and what it remembers within a trip is the state; the testbed keeps both.
    """

    def depends_on(self) -> Dependencies | None:
        """A plug-in's forecasts are reused by later commands only if its own class declares this."""
        return None

    def fit_fleet(self, roads: RoadGraph, trips: Sequence[Trip]) -> Any:
        """Learn once from all drivers' past trips. The result arrives as `Past.fleet`."""
        return None

    @abstractmethod
    def fit(self, past: Past) -> Model:
        """Learn one driver."""

    def learn(self, model: Model, past: Past) -> Model:
        """Take in the trip that has just ended, `past.trips[-1]`. It may change `model` and return it."""
        return self.fit(past)

    def start(self, model: Model, now: Progress) -> State:
        """Make the state of a new trip, just before its first forecast."""
        return cast("State", None)

    @abstractmethod
    def forecast(self, model: Model, state: State, now: Progress) -> Forecast:
        """Called when the trip is first matched to an edge, and whenever that edge changes."""
