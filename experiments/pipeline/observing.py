"""The cached stage in which each car's receiver and matcher turn the truth into what the car knows."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from experiments.pipeline.driving import DrivenRun
from experiments.pipeline.matchers import matcher_for
from experiments.pipeline.study import DriverTrips, Study
from experiments.scoring.observed import ObservedTrip
from experiments.workers import Workers
from predictors.matching import matched_trip
from scenarios.city import City
from scenarios.errors import InputError
from scenarios.runtime import cache
from scenarios.seeds import stream
from scenarios.settings.drivers import DaySettings
from scenarios.settings.gnss import GnssProfile
from scenarios.settings.scenario import Scenario
from sim.gnss import Receiver


def time_zone(city: City, scenario: Scenario) -> str:
    return scenario.map.time_zone or city.time_zone


def observe(city: City, scenario: Scenario, runs: list[DrivenRun], workers: Workers) -> Study:
    """Pass every trip that arrived through a receiver and the matcher."""
    zone, summaries = time_zone(city, scenario), [run.summary for run in runs]
    names = sorted({driver for summary in summaries for driver in summary.drivers})
    tested = {d for run, summary in zip(runs, summaries, strict=True) if run.days.is_test for d in summary.drivers}
    if not names:
        raise InputError("No trip was driven. Raise drivers.count, the days, or drivers.recorded_share.")
    work = partial(_observe, city, scenario.days, zone, scenario.gnss.receiver, scenario.seed, runs)
    folders = workers.make("observed", work, names, "matching fixes")
    test_from_s = day_begins_s(scenario.days, zone, scenario.days.history)
    drivers = {name: DriverTrips(name, at, test_from_s, test_from_s) for name, at in zip(names, folders, strict=True)}
    return Study(cache.digest([at.name for at in folders]), city, drivers, tuple(sorted(tested)), scenario.seed)


def day_begins_s(days: DaySettings, zone: str, day: int) -> float:
    """An instant in the night before a day's first departure, and after the last of the day before."""
    return days.zero_hour_s(day, zone) + 4.5 * 3600


def receiver_for(profile: GnssProfile, seed: int, trip: str) -> Receiver:
    return Receiver(profile, stream(seed, trip, "gnss"))


def _observe(
    city: City, days: DaySettings, zone: str, profile: GnssProfile, seed: int, runs: list[DrivenRun], driver: str,
    folder: Path,
) -> None:  # fmt: skip
    matcher, observed = matcher_for(city, profile.sigma_m), []
    for driven in (driven for run in runs for driven in run.trips(driver) if len(driven.track.time_s)):
        track = replace(driven.track, time_s=driven.track.time_s + days.zero_hour_s(driven.plan.day, zone))
        fixes = receiver_for(profile, seed, driven.plan.name).observe(track.time_s, track.xy_m)
        match, departure = matcher.match(fixes), datetime.fromtimestamp(track.time_s[0], ZoneInfo(zone))
        observed.append(ObservedTrip(matched_trip(driver, driven.plan.name, departure, fixes, match), match, (track,)))
    cache.write_record(folder, [observed[row] for row in np.argsort([seen.trip.start_s for seen in observed])])
