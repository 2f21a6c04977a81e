"""Drawing jams from the city's traffic. No predictor and no driver's trip has a say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from scenarios.records import Bools, Edges, Floats
from scenarios.roads import RoadClass
from scenarios.settings.jams import JamKind
from scenarios.settings.scenario import Scenario
from scenarios.sites.jam_sites import RUN_OUT_M, can_hold_jam, run_in_m
from sim.jams.jam import Jam, severities
from sim.sumo import CAR_SPACING_M, lane_capacity_per_s
from sim.traffic.city_traffic import CityTraffic
from sim.traffic.day import DayTraffic, Span

_FULL_CLOSURE_SHARE = 0.04
_FILLING_S = 300
_PAST_RED_PER_LANE_H = 80
"""The two cars in each cycle that pass a jam and wait at the stop line."""


@dataclass(frozen=True)
class JamOdds:
    """How likely a jam is that makes a queue: by weekday or weekend, kind, hour and edge, adding up to 1."""

    traffic: DayTraffic
    scenario: Scenario
    edges: Edges
    odds: Floats

    @classmethod
    def of(cls, traffic: CityTraffic, scenario: Scenario) -> Self:
        """In proportion to vehicle-kilometres, where and when more cars come than the jam lets pass."""
        roads, settings, fed = traffic.usual.roads, scenario.jams, scenario.background.jam_flow_per_lane_h
        by_hour = traffic.usual.by_hour
        exposure = _exposure(traffic.usual, at_forks=settings.placement == "fork")
        driven = (by_hour * traffic.usual.covered[:, None]) @ exposure * roads.length_m
        edges = np.flatnonzero(_possible(traffic.usual) & driven.any(axis=(0, 1))).astype(np.int32)
        driven = driven[..., edges]
        demand = (by_hour @ traffic.day.per_day[0])[..., edges] if fed is None else fed * roads.lanes[edges]
        if traffic.usual.spans_s:  # a user's traffic may be so thin that even a closure gathers too few cars to count
            queued = scenario.queue.least_m / CAR_SPACING_M * roads.lanes[edges]
            demand = demand - queued * 3600 / (settings.duration_s / 2)
        odds = np.stack(
            [
                driven * (demand > _left_per_h(traffic.usual, kind, scenario.jam_severity)[edges])
                * (roads.lanes[edges] > (kind == "lane_closure"))
                for kind in settings.kinds
            ],
            axis=1,
        )  # fmt: skip
        # A motorway is full for much of the day, and any closure makes a queue. Each would crowd out the rest.
        is_closure = np.array(settings.kinds) == "full_closure"
        for is_fast in (True, False):
            group = (roads.road_class[edges] <= RoadClass.TRUNK) == is_fast
            for kinds, share in ((is_closure, _FULL_CLOSURE_SHARE), (~is_closure, 1 - _FULL_CLOSURE_SHARE)):
                part = np.ix_(range(2), kinds, range(24), group)
                odds[part] *= share * _in_week(driven[..., group]) / (_in_week(odds[part]) or 1)
        return cls(traffic.usual, scenario, edges, odds / (odds.sum() or 1))

    def draw(self, count: int, rng: np.random.Generator, *, is_weekend: bool) -> list[Jam]:
        """They have no names yet. Even steps through the odds spread them better than independent draws would."""
        roads, settings, odds = self.traffic.roads, self.scenario.jams, self.odds[int(is_weekend)].transpose(0, 2, 1)
        running = odds.cumsum()
        drawn = np.searchsorted(running, (np.arange(count) + rng.random(count)) * running[-1] / max(count, 1), "right")
        jams, least_m = [], run_in_m(roads)
        for row, column, hour in np.transpose(np.unravel_index(drawn, odds.shape)).tolist():
            kind, edge = settings.kinds[row], int(self.edges[column])
            duration_s = round(settings.duration_s * rng.uniform(0.5, 1.5))
            start_s, end_s = _timed(self.traffic.spans_s, hour, rng.random(), duration_s)
            last_m = roads.lane_length_m[edge] - RUN_OUT_M
            lane_m = last_m if roads.ends_at_signal[edge] else rng.uniform(least_m[edge], last_m)
            severity = float(severities(roads, kind, self.scenario.jam_severity)[edge])
            jams.append(Jam("", kind, edge, round(float(lane_m), 2), start_s, end_s, severity))
        return jams

    def by_hour(self, jam: Jam) -> Floats:
        """The odds of a drawn jam's like in each hour of a weekday and of a weekend day."""
        return self.odds[:, self.scenario.jams.kinds.index(jam.kind), :, np.searchsorted(self.edges, jam.edge)]


def _possible(traffic: DayTraffic) -> Bools:
    roads, (on_edges, on_turns) = traffic.roads, traffic.per_day
    if not traffic.spans_s:
        return can_hold_jam(roads)
    # A user's network is often cut so that its main roads only enter or only leave. Where most cars begin, a queue
    # would have no road to grow on.
    arriving = np.bincount(roads.turn_edge, on_turns.sum(axis=0), len(roads))
    return np.asarray(can_hold_jam(roads, with_approaches=True) & (2 * arriving > on_edges.sum(axis=0)))


def _timed(spans_s: Sequence[Span], hour: int, luck: float, duration_s: int) -> tuple[int, int]:
    """With its middle in the hour. A user's traffic begins and ends, so the jam is moved or cut to lie within it."""
    if not spans_s:
        start_s = max(0, round(3600 * (hour + luck) - duration_s / 2))
        return start_s, start_s + duration_s
    first_s, last_s = next(span for span in spans_s if span[1] > 3600 * hour)
    earliest_s = first_s + min(_FILLING_S, (last_s - first_s) // 5)
    duration_s = min(duration_s, last_s - earliest_s)
    starts_s = np.clip(3600 * np.array([hour, hour + 1]) - duration_s / 2, earliest_s, last_s - duration_s)
    start_s = round(float(starts_s[0] + luck * np.ptp(starts_s)))
    return start_s, start_s + duration_s


def _in_week(by_kind_of_day: Floats) -> float:
    return float(5 * by_kind_of_day[0].sum() + 2 * by_kind_of_day[1].sum())


def _exposure(traffic: DayTraffic, *, at_forks: bool) -> Floats:
    """Cars a day, by purpose and edge."""
    roads, (on_edges, on_turns) = traffic.roads, traffic.per_day
    if not at_forks:
        return on_edges
    # Just past a fork: as many as both take this branch and do not.
    parting = [np.minimum(cars, np.bincount(roads.turn_from, cars)[roads.turn_from] - cars) for cars in on_turns]
    return np.array([np.bincount(roads.turn_edge, cars.clip(0), len(roads)) for cars in parting])


def _left_per_h(traffic: DayTraffic, kind: JamKind, severity: float | None) -> Floats:
    """What passes a jam. One before a signal stands at the stop line, where cars pass only on green."""
    roads, junctions = traffic.roads, traffic.junctions
    open_per_h = (1 - severities(roads, kind, severity)) * roads.lanes * 3600 * lane_capacity_per_s(roads.speed_mps)
    green = np.zeros(len(roads))
    np.maximum.at(green, roads.turn_from, junctions.free + junctions.yielding)
    at_signal = np.minimum(open_per_h, green * open_per_h + _PAST_RED_PER_LANE_H * roads.lanes)
    return np.where(roads.ends_at_signal, at_signal, open_per_h)
