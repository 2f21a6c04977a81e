"""Which jams stand on each test day."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scenarios.errors import InputError
from scenarios.records import Floats
from scenarios.roads import RoadGraph
from scenarios.seeds import stream
from scenarios.settings.scenario import Scenario
from sim.jams.drawn import JamOdds
from sim.jams.jam import Jam
from sim.jams.placed import placed_jams
from sim.runs import RunDays
from sim.traffic.city_traffic import CityTraffic
from sim.traffic.day import BY_HOUR

_ROAD_KM_PER_JAM = 5.0
_DEFAULT_RANGE = (64, 200)
_IN_SUMO_SCENARIO = 32
"""Fewer, since each of its episodes runs the whole scenario."""
# Two jams this far apart seldom feel each other.
_APART_M = 2000.0
_APART_S = 3600.0


@dataclass(frozen=True, slots=True)
class DatedJam:
    """A jam, its run of test days, and when else it might have come."""

    jam: Jam
    days: RunDays
    chance_by_hour: Floats
    """Of its middle falling in each hour of any one weekday or weekend day of the tests: shape (2, 24)."""
    placed: int | None
    """Its number among the placed jams."""


def jam_calendar(traffic: CityTraffic, scenario: Scenario, tests: Sequence[RunDays]) -> list[DatedJam]:
    """In the order of the runs, and within each the placed jams first."""
    usual = traffic.usual
    roads, odds = usual.roads, JamOdds.of(traffic, scenario)
    kinds_of_day = [[run for run in tests if run.is_weekend == is_weekend] for is_weekend in (False, True)]
    counts = _counts(roads, scenario, odds, np.array(list(map(len, kinds_of_day))))
    days = np.array([sum(len(run.days) for run in runs) for runs in kinds_of_day])
    # The odds of one draw become those of one day.
    draws_per_day = counts / np.maximum(list(map(len, kinds_of_day)), 1) / odds.odds.sum(axis=(1, 2, 3)).clip(1e-12)
    placed = placed_jams(roads, scenario)
    standing = {run: list(placed) for run in tests}  # on all days, so that each keeps its number
    for is_weekend, (runs, count) in enumerate(zip(kinds_of_day, counts.tolist(), strict=True)):
        rng = stream(scenario.seed, "jams", is_weekend)
        drawn = odds.draw(count, rng, is_weekend=bool(is_weekend)) if count else []
        for number, row in enumerate(rng.permutation(count).tolist()):
            with_room = [run for run in runs if len(standing[run]) - len(placed) <= number // len(runs)]
            standing[min(with_room, key=lambda run: _closeness(roads, drawn[row], standing[run]))].append(drawn[row])
    dated = []
    for run, jams in standing.items():
        for number, jam in enumerate(jams):
            if number >= len(placed):
                by_hour = draws_per_day[:, None] * odds.by_hour(jam)
            elif scenario.jams.placed[number].stands_on(scenario.days.date_of(run.days[0])):
                # It is as likely as its road is busy, and where no car goes, as any errand.
                by_hour = usual.by_hour @ usual.per_day[0][:, jam.edge] + 1e-6 * BY_HOUR.sum(axis=2)
            else:
                continue
            by_hour = _over_whole_day(by_hour, usual.covered)
            named = replace(jam, name=f"{run.name.removeprefix('test-')}-j{number:02d}")
            chance = len(run.days) * by_hour / (days @ by_hour.sum(axis=1))
            dated.append(DatedJam(named, run, chance, number if number < len(placed) else None))
    return dated


def _over_whole_day(by_hour: Floats, covered: Floats) -> Floats:
    """A user's traffic may cover only some hours. Its queues then stand for the other hours too."""
    return np.asarray(by_hour + (1 - covered) * by_hour.sum(axis=1, keepdims=True) / covered.sum())


def _counts(roads: RoadGraph, scenario: Scenario, odds: JamOdds, runs: np.ndarray) -> np.ndarray:
    """How many jams to draw for all weekdays, and for all weekend days."""
    settings, likely = scenario.jams, runs * odds.odds.sum(axis=(1, 2, 3))
    if settings.per_day == 0 or (settings.per_day is None and settings.placed):
        return np.zeros(2, int)
    if not likely.any():
        more = "Set background.jam_flow_per_lane_h or raise" if scenario.map.sumo else "Raise background.level or"
        raise InputError(
            "No jam of these jams.kinds would make a queue on the test days: no road that is long and wide enough has "
            f"more traffic than would pass. {more} jams.severity, or place the jams yourself."
        )
    if settings.per_day:
        return np.asarray(settings.per_day * runs * (likely > 0))
    by_size = np.clip(roads.length_m[roads.in_core].sum() / 1000 / _ROAD_KM_PER_JAM, *_DEFAULT_RANGE)
    total = _IN_SUMO_SCENARIO if scenario.map.sumo else by_size
    return np.asarray(total * likely / likely.sum()).round().astype(int)


def _closeness(roads: RoadGraph, jam: Jam, others: Sequence[Jam]) -> float:
    apart_m = np.hypot(*(roads.end_xy_m[[other.edge for other in others]] - roads.end_xy_m[jam.edge]).T)
    apart_s = np.array([other.start_s - jam.start_s for other in others])
    return float(np.exp(-((apart_m / _APART_M) ** 2) - (apart_s / _APART_S) ** 2).sum())
