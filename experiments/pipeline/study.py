"""What predictors are judged on: drivers' observed trips, split into past and future, and the jams around them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from experiments.scoring.observed import ObservedTrip
from scenarios.city import City
from scenarios.records import Trip
from scenarios.runtime import cache


@dataclass(frozen=True, slots=True)
class DriverTrips:
    """A handle on one driver's trips in the cache."""

    name: str
    folder: Path
    test_from_s: float
    """Trips that start from now on are tests."""
    fleet_until_s: float
    """Others' history counts if it had ended by now, which is not after `test_from_s`."""

    def trips(self) -> list[ObservedTrip]:
        return cast("list[ObservedTrip]", cache.read_record(self.folder))

    def split(self) -> tuple[list[ObservedTrip], list[ObservedTrip]]:
        """The history and the tests, each in time order."""
        trips = self.trips()
        past = sum(observed.trip.start_s < self.test_from_s for observed in trips)
        return trips[:past], trips[past:]


@dataclass(frozen=True)
class Study:
    """It is cheap to send to a worker."""

    key: str
    """The hash of the trips and their split."""
    city: City
    drivers: Mapping[str, DriverTrips]
    tested: tuple[str, ...]
    """The drivers who have test trips."""
    seed: int

    def history(self, until_s: float = float("inf")) -> Iterator[Trip]:
        """All drivers' trips that are no tests and had ended by an instant."""
        for driver in self.drivers.values():
            yield from (past.trip for past in driver.split()[0] if past.trip.end_s <= until_s)
