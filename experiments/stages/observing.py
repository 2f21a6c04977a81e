"""The cached stage in which each car's receiver and matcher turn the truth into what the car knows."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from experiments.stages.driving import DrivenRun
from experiments.stages.matchers import matcher_for
from experiments.study import Driver, ObservedTrip, Study
from experiments.workers import Workers
from predictors.matching import matched_trip
from scenarios import cache
from scenarios.city import City
from scenarios.errors import InputError
from scenarios.seeds import stream
from scenarios.settings import Scenario
from sim.gnss import Receiver


def time_zone(city: City, scenario: Scenario) -> str:
    return scenario.map.time_zone or city.time_zone


def observe(city: City, scenario: Scenario, runs: list[DrivenRun], workers: Workers) -> Study:
    """Pass every trip that arrived through a receiver and the matcher."""
    zone = time_zone(city, scenario)
    key = cache.digest([run.folder.name for run in runs], scenario.gnss.receiver, zone, cache.code_digest(__name__))
    names = sorted({driver for run in runs for driver in run.summary.drivers})
    tested = sorted({driver for run in runs if run.days.is_test for driver in run.summary.drivers})
    if not names:
        raise InputError("No trip was driven. Raise drivers.count, the days, or drivers.recorded_share.")
    test_from_s = day_begins_s(scenario, zone, scenario.days.history)
    drivers = {name: Driver(name, cache.entry("observed", f"{key}-{name}"), test_from_s, test_from_s) for name in names}
    tasks = {driver.folder: name for name, driver in drivers.items()}
    workers.fill(partial(_observe, city, scenario, runs), tasks, "matching fixes")
    return Study(key, city, drivers, tuple(tested), scenario.seed)


def day_begins_s(scenario: Scenario, zone: str, day: int) -> float:
    """An instant in the night before a day's first departure, and after the last of the day before."""
    return scenario.days.zero_hour_s(day, zone) + 4.5 * 3600


def receiver_for(scenario: Scenario, trip: str) -> Receiver:
    return Receiver(scenario.gnss.receiver, stream(scenario.seed, trip, "gnss"))


def _observe(city: City, scenario: Scenario, runs: list[DrivenRun], driver: str, folder: Path) -> None:
    zone = time_zone(city, scenario)
    matcher = matcher_for(city, scenario.gnss.receiver.sigma_m)
    observed = []
    for driven in (driven for run in runs for driven in run.trips(driver) if len(driven.track.time_s)):
        track = replace(driven.track, time_s=driven.track.time_s + scenario.days.zero_hour_s(driven.plan.day, zone))
        fixes = receiver_for(scenario, driven.plan.name).observe(track.time_s, track.xy_m)
        match, departure = matcher.match(fixes), datetime.fromtimestamp(track.time_s[0], ZoneInfo(zone))
        observed.append(ObservedTrip(matched_trip(driver, driven.plan.name, departure, fixes, match), match, (track,)))
    cache.write_record(folder, [observed[row] for row in np.argsort([seen.trip.start_s for seen in observed])])
