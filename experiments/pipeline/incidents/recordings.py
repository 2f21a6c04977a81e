"""What each car's receiver, matcher and predictor make of its route, worked out once for all runs.

No predictor sees the feed, and a car is warned once, before any detour. So its forecasts depend only on its planned
route. A car with a past repeats one of the drivers' test trips, and has that trip's forecasts from the open loop.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from experiments.pipeline.fleet_models import stage_work
from experiments.pipeline.forecasting import Forecasts, fit_driver
from experiments.pipeline.matchers import matcher_for
from experiments.pipeline.observing import receiver_for
from experiments.pipeline.pinning import require_unchanged
from experiments.pipeline.study import Study
from experiments.scoring.observed import ObservedTrip
from experiments.workers import Workers
from predictors.forecast_log import ForecastLog
from predictors.harness.registry import Spec
from predictors.harness.running import PredictorError, blaming
from predictors.matching import matched_trip
from scenarios.city import City
from scenarios.records import Edges, Floats, Track
from scenarios.roads import RoadGraph
from scenarios.runtime import cache
from scenarios.seeds import stream
from scenarios.settings.gnss import GnssProfile
from sim.closed_loop.demand import NO_PAST, Flows
from sim.closed_loop.incident import Incident, step_times_s
from sim.traffic.day import Hour

# Every worker holds these trips and their forecasts.
_MOST_TRIPS, _MOST_DRIVERS = 3000, 500
_LIKE_HOURS = 1.5
_UNLIKE_WEIGHT = 0.02


@dataclass(frozen=True)
class Observer:
    """All that it takes to pass a route through a receiver and the matcher."""

    city: City
    profile: GnssProfile
    zone: str
    seed: int

    def without_past(self, incident: Incident, zero_s: float) -> dict[int, ObservedTrip]:
        """A trip on each route without a past, at the usual pace and the jam's time. `zero_s` is its day's."""
        return {
            number: self._observe(
                f"{incident.jam.name}-route{number}", route, incident.usual_s, zero_s + incident.jam.start_s
            )
            for number, route in enumerate(incident.flows.routes)
            if incident.flows.past[number] == NO_PAST
        }

    def _observe(self, name: str, route: Edges, usual_s: Floats, start_s: float) -> ObservedTrip:
        track = steady_track(self.city.roads, route, usual_s, start_s)
        fixes = receiver_for(self.profile, self.seed, name).observe(track.time_s, track.xy_m)
        match = matcher_for(self.city, self.profile.sigma_m).match(fixes)
        departure = datetime.fromtimestamp(start_s, ZoneInfo(self.zone))
        return ObservedTrip(matched_trip("no past", name, departure, fixes, match), match, (track,))


def steady_track(roads: RoadGraph, route: Edges, usual_s: Floats, start_s: float) -> Track:
    """A car that drives each edge of a route in its usual time."""
    at_s = np.append(0, step_times_s(roads, usual_s, route).cumsum())
    step, share = np.divmod(np.interp(seconds := np.arange(at_s[-1]), at_s, np.arange(len(at_s))), 1)
    edges = route[step.astype(int)]
    offset_m = share * roads.length_m[edges]
    return Track(route, start_s + seconds, roads.position(edges, offset_m), step.astype(int), offset_m)


@lru_cache(maxsize=2)
def read_once(folder: Path) -> Any:
    """The record of the drivers' trips or of their forecasts, which every run reads."""
    return cache.read_record(folder)


def pool_trips(study: Study) -> Path:
    """A sample of the test trips, as pairs of the trip's index among its driver's tests and the trip."""
    return cache.store(cache.entry_for("loop-trips", _pool, study), partial(_pool, study))


def _pool(study: Study) -> list[tuple[int, ObservedTrip]]:
    rng, pool = stream(study.seed, "closed loop"), []
    drivers = sorted(rng.permutation(study.tested)[:_MOST_DRIVERS].tolist())
    for driver in drivers:
        tests = study.drivers[driver].split()[1]
        pool += [(test, tests[test]) for test in sorted(rng.permutation(len(tests))[: _MOST_TRIPS // len(drivers)])]
    return pool


def drivers_flows(pool: Path, hour: Hour) -> Flows:
    """The pool's routes, favouring trips of about that hour and kind of day. The flows have no scale yet."""
    trips = [observed for _, observed in read_once(pool)]
    departures = [observed.trip.departure for observed in trips]
    apart_h = (np.array([at.hour + at.minute / 60 for at in departures]) - hour.hour - 0.5 + 12) % 24 - 12
    is_like_day = np.array([at.weekday() >= 5 for at in departures]) == hour.is_weekend
    weights = is_like_day * np.exp(-((apart_h / _LIKE_HOURS) ** 2) / 2) + _UNLIKE_WEIGHT
    return Flows([observed.truth[0].route for observed in trips], weights, np.arange(len(trips)))


def pool_forecasts(pool: Path, forecasts: Forecasts) -> Path:
    work = partial(_pool_forecasts, pool, forecasts)
    return cache.store(cache.entry_for("loop-forecasts", work), work)


def _pool_forecasts(pool: Path, forecasts: Forecasts) -> list[ForecastLog]:
    of_driver = lru_cache(maxsize=1)(forecasts.of)
    return [of_driver(observed.trip.driver).logs[test] for test, observed in read_once(pool)]


def forecast_without_past(study: Study, spec: Spec, trips: Sequence[Path], workers: Workers) -> list[Path]:
    """For each incident's trips without a past, the forecasts of a predictor with the fleet's model and no history."""
    try:
        return workers.make("loop-no-past", stage_work(_forecast, study, spec), trips, "cars with no past")
    except PredictorError as error:
        raise PredictorError(f"{spec.label}{error}") from None


def _forecast(study: Study, spec: Spec, trips: Path, folder: Path) -> None:
    with blaming(spec.label, lambda: "a car with no past, in the closed loop"):
        predictor = fit_driver(study, spec, study.drivers[study.tested[0]], [])
        logs = {n: predictor.forecast_trip(seen.trip, seen.match) for n, seen in cache.read_record(trips).items()}
    require_unchanged(spec)
    cache.write_record(folder, logs)
