"""A trip as it was observed, beside the truth that it is scored against."""

from dataclasses import dataclass

from predictors.matching import Match
from scenarios.records import Track, Trip


@dataclass(frozen=True, slots=True)
class ObservedTrip:
    """A trip as its car knows it, and the truth about it."""

    trip: Trip
    """With the online matcher's path. It has no edges if it never touched the map."""
    match: Match
    truth: tuple[Track, ...]
    """Connected pieces in time order; nothing is known between them. A simulated trip has one."""
