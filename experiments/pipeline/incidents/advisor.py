"""The open loop's warning rule, applied to an incident's equipped cars as they move along their routes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from experiments.closed_loop.recording import Recording
from experiments.pipeline.incidents.recordings import read_once
from experiments.pipeline.scoring_context import ScoringContext, Source
from experiments.scoring.observed import ObservedTrip
from experiments.scoring.reception import Reception
from experiments.scoring.upstream import Upstream
from experiments.scoring.yardsticks import Oracle, Radius, true_forecasts
from predictors.forecast_log import ForecastLog
from predictors.warning import Positions, Rule, Stretches, first_warnings
from scenarios.records import Bools, Edges, Queue
from scenarios.runtime.cache import read_record
from sim.closed_loop.area import leading_to, upstream_m
from sim.closed_loop.demand import NO_PAST
from sim.closed_loop.incident import Incident

_TAILS_APART_M = 100.0


@dataclass(frozen=True)
class Service:
    """One predictor as an incident's equipped cars carry it. It is cheap to send to a worker."""

    source: Source
    rules: Sequence[Rule]
    """The open loop's: for each half of the drivers, and for cars with no past."""
    logs: tuple[Path, Path] | None
    """The forecasts of the pool's trips, and of the incident's trips without a past."""


class _Target(NamedTuple):
    """A queue as the rule takes it."""

    stretches: Stretches
    edges: Bools
    """A warning of it needs one of these in the forecast or, without forecasts, the car to be on one."""


class RecordedAdvisor:
    """A car that is some way along its route knows what it knew at that point of the recording."""

    def __init__(
        self, context: ScoringContext, service: Service, incident: Incident, pool: Path, without_past: Path,
        range_m: float | None,
    ) -> None:  # fmt: skip
        self._context, self._service, self._incident, self._roads = context, service, incident, context.study.city.roads
        self._reception = Reception(context.study.city, range_m) if range_m else None
        self._pool: list[tuple[int, ObservedTrip]] = read_once(pool)
        self._without_past: dict[int, ObservedTrip] = read_record(without_past)
        self._logs = service.logs and (read_once(service.logs[0]), read_record(service.logs[1]))
        self._latest: tuple[Queue, _Target] | None = None
        self._recording, self.earliest_m = cache(self._record), cache(self._earliest_m)

    def next_warning_m(self, route: int, along_m: float, queue: Queue) -> tuple[float, float]:
        if not self._latest or queue is not self._latest[0]:
            self._latest = queue, self._target(queue)
        recording, (queues, edges) = self._recording(route), self._latest[1]
        ahead = _edges_from(recording, second := recording.second(along_m))
        if not edges[ahead].any():
            return np.inf, along_m if self._possible.edges[ahead].any() else np.inf
        if self._reception:
            from_now = replace(queues, from_s=np.full(len(queues.jam), recording.track.time_s[second]))
            queues = self._reception.heard(from_now, recording.track)
        return self._first_m(recording, second, queues), along_m

    def recordings_near(self, edges: Bools) -> dict[int, Recording] | None:
        """By route, those whose forecasts ever lead to these edges. None for a yardstick that makes no forecast."""
        if isinstance(self._service.source, Radius):
            return None
        routes = range(len(self._incident.flows.routes))
        return {route: self._recording(route) for route in routes if edges[self._all_edges(route)].any()}

    @cached_property
    def _possible(self) -> _Target:
        """All roads where a queue could be, with a tail every so often, since a yardstick may ask where that lies."""
        edges = np.flatnonzero(leading_to(self._roads, self._incident.area, self._incident.jam.edge))
        edges = np.repeat(edges, np.ceil(self._roads.length_m[edges] / _TAILS_APART_M).astype(int))
        tail_m = _TAILS_APART_M * (np.arange(len(edges)) - edges.searchsorted(edges))
        return self._target(Queue(edges.astype(np.int32), tail_m, self._roads.length_m[edges]))

    def _target(self, queue: Queue) -> _Target:
        source, edges = self._service.source, np.isin(np.arange(len(self._roads)), queue.edges)
        if isinstance(source, Upstream):
            horizons_s = np.array([rule.horizon_s for rule in self._service.rules])
            reach_m = source.radii_m(horizons_s, self._context.conditions.speed_mps).max()
            edges |= upstream_m(self._roads, queue.edges, queue.tail_m) <= reach_m + 1  # it rounds its distances
        elif isinstance(source, Radius):
            edges[:] = True
        rows = np.column_stack(np.broadcast_arrays(0, queue.edges, queue.tail_m, queue.head_m, -np.inf, np.inf))
        return _Target(Stretches.of_rows(rows), edges)

    def _earliest_m(self, route: int) -> float:
        queues, edges = self._possible
        return self._first_m(self._recording(route), 0, queues) if edges[self._all_edges(route)].any() else np.inf

    def _first_m(self, recording: Recording, second: int, queues: Stretches) -> float:
        source, conditions, (track, along_m, at, log, rule) = self._service.source, self._context.conditions, recording
        at, grid = Positions._make(column[second:] for column in at), np.array(rule)[:, None]
        if log:
            found = first_warnings(self._roads, conditions.travel_s, log, at, queues, *grid)
        else:
            found = cast("Radius", source).warnings(self._roads, conditions.speed_mps, at, queues, *grid)
        time_s = found.time_s.min(initial=np.inf)
        return float(along_m[int(time_s - track.time_s[0])]) if time_s < np.inf else np.inf

    def _trip(self, route: int) -> tuple[ObservedTrip, ForecastLog | None]:
        if (past := int(self._incident.flows.past[route])) == NO_PAST:
            return self._without_past[route], self._logs and self._logs[1][route]
        return self._pool[past][1], self._logs and self._logs[0][past]

    def _all_edges(self, route: int) -> Edges:
        """`_edges_from` the trip's start, without the cost of a recording."""
        observed, log = self._trip(route)
        if isinstance(self._service.source, Oracle):
            return observed.truth[0].route
        return log.edges if log else observed.match.edge

    def _record(self, route: int) -> Recording:
        observed, log = self._trip(route)
        (track,), trip = observed.truth, observed.trip
        if isinstance(self._service.source, Oracle):
            log, at = true_forecasts(track)
        else:
            at = Positions.believed(track.time_s, trip.fixes, observed.match)
        has_past = self._incident.flows.past[route] != NO_PAST
        rule = self._service.rules[self._context.half(trip.driver, track.time_s[0]) if has_past else -1]
        return Recording.of(self._roads, track, log, at, rule)


def _edges_from(recording: Recording, second: int) -> Edges:
    """The edges of all forecasts from this second on or, without forecasts, those that the car believes it is on."""
    if (log := recording.log) is None:
        return recording.at.edge[second:]
    return log.edges[log.edge_start[log.path_start[max(recording.call(second), 0)]] :]
