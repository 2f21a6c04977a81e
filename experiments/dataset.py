"""The trips of a simulation or a replay as predictors get them, for training a model outside a run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from scenarios.records import Trip
from scenarios.roads import RoadGraph
lazy from experiments.jobs.real_traces import replay_scenario, replayed_trips
lazy from experiments.jobs.request import Request
lazy from experiments.jobs.simulation import simulate_trips
lazy from experiments.pipeline.fleet_trips import FleetTrips
lazy from experiments.pipeline.splitting import split_by_time
lazy from experiments.pipeline.timings import Timings
lazy from experiments.workers import InProcess
lazy from scenarios.city import build_city
lazy from scenarios.settings.readers import Reader


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Trips are in the order of their ends. They hold GNSS fixes and matched edges, and nothing of the truth."""

    roads: RoadGraph
    history: Sequence[Trip]
    """Each driver's trips before their first test. Real drivers' tests begin at different times, so there one
    driver's history may be later than another's tests."""
    test: Sequence[Trip]
    """The trips that are scored."""
    fleets: Sequence[Sequence[Trip]]
    """The parts of `history` that `fit_fleet` is called with: one in a simulation, and up to eight in a replay.
    Each had ended before the first test of every driver whom it serves."""

    def __repr__(self) -> str:
        return f"Dataset({len(self.roads):,} edges, {len(self.history):,} trips of history, {len(self.test):,} tests)"


def load(
    scenario: str | Path | None = None,
    *,
    traces: str | Path | None = None,
    osm: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
) -> Dataset:
    """The trips that a run with these arguments uses, or with `traces` a replay. It shares their cache."""
    # No pool, since its workers would import the caller's script and begin its training again.
    request, workers = Request(scenario, osm, None, settings or {}, seed), InProcess()
    if traces is None:
        study = simulate_trips(request.load(Reader.CLOSED_LOOP), workers, Timings()).study
    else:
        loaded = replay_scenario(request)
        city = build_city(loaded.map)
        study = split_by_time(replayed_trips(Path(traces), city, loaded, workers), city, loaded.replay, loaded.seed)
    history, tested = list(FleetTrips(study, float("inf"))), [study.drivers[name] for name in study.tested]
    test = sorted((observed.trip for driver in tested for observed in driver.split()[1]), key=lambda trip: trip.end_s)
    cuts_s = sorted({driver.fleet_until_s for driver in tested})
    fleets = [[trip for trip in history if trip.end_s <= cut_s] for cut_s in cuts_s]
    return Dataset(study.city.roads, history, test, fleets)


def fingerprint(trips: Iterable[Trip]) -> str:
    """A name for exactly these trips. A model that is saved under it can be found again from `fit_fleet`'s trips."""
    digest = sha256()
    for trip in trips:
        digest.update(repr((trip.driver, trip.name, len(trip.fixes), len(trip.edges))).encode())
        for values in (trip.fixes.time_s, trip.fixes.xy_m, trip.edges):
            digest.update(values.astype(float).tobytes())
    return digest.hexdigest()[:24]
