"""The open loop's warning rule, applied to an incident's equipped cars as they move along their routes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from experiments.closed_loop.recordings import held
from experiments.pipeline.scoring_context import ScoringContext, Source
from experiments.scoring.observed import ObservedTrip
from experiments.scoring.reception import Reception
from experiments.scoring.yardsticks import Oracle, Radius, true_forecasts
from predictors.forecast_log import ForecastLog
from predictors.warning import Positions, Rule, Stretches, first_warnings
from scenarios.records import Floats, Queue, Track
from scenarios.runtime.cache import read_record
from sim.closed_loop.area import leading_to
from sim.closed_loop.demand import NO_PAST
from sim.closed_loop.incident import Incident
from sim.jams.queues import NO_QUEUE

_REPORTED, _POSSIBLE = 0, 1
"""The rule takes the two as jams: the queue of the latest message, and all roads where a queue could be."""
_TAILS_APART_M = 100.0


@dataclass(frozen=True)
class Service:
    """One predictor as an incident's equipped cars carry it. It is cheap to send to a worker."""

    source: Source
    rules: Sequence[Rule]
    """The open loop's: for each half of the drivers, and for cars with no past."""
    logs: tuple[Path, Path] | None
    """The forecasts of the pool's trips, and of the incident's strangers."""


class Recording(NamedTuple):
    """One route as its car knows it, second by second."""

    track: Track
    along_m: Floats
    at: Positions
    log: ForecastLog | None
    rule: Rule


class RecordedAdvisor:
    """A car that is some way along its route knows what it knew at that point of the recording."""

    def __init__(
        self,
        context: ScoringContext,
        service: Service,
        incident: Incident,
        pool: Path,
        strangers: Path,
        range_m: float | None,
    ) -> None:
        self._context, self._service, self._incident, self._roads = context, service, incident, context.study.city.roads
        self._reception = Reception(context.study.city, range_m) if range_m else None
        self._trips: tuple[list[tuple[int, ObservedTrip]], dict[int, ObservedTrip]] = held(pool), read_record(strangers)
        self._logs = service.logs and (held(service.logs[0]), read_record(service.logs[1]))
        # A tail every so often, since a yardstick may ask in which direction it lies.
        edges = np.flatnonzero(leading_to(self._roads, incident.area, incident.jam.edge))
        edges = np.repeat(edges, np.ceil(self._roads.length_m[edges] / _TAILS_APART_M).astype(int))
        tail_m = _TAILS_APART_M * (np.arange(len(edges)) - edges.searchsorted(edges))
        self._possible = _standing(_POSSIBLE, Queue(edges.astype(np.int32), tail_m, self._roads.length_m[edges]))
        self._latest = NO_QUEUE, (unreported := Stretches.of_rows(self._possible))
        self.recording = cache(self._recording)
        self.earliest_m = cache(lambda route: self._first_m(self.recording(route), 0, unreported)[_POSSIBLE])

    def outlook(self, route: int, along_m: float, queue: Queue) -> tuple[float, float]:
        if queue is not self._latest[0]:
            self._latest = queue, Stretches.of_rows(np.vstack([_standing(_REPORTED, queue), self._possible]))
        recording, second, queues = self.recording(route), self.second(route, along_m), self._latest[1]
        if self._reception:
            from_now = replace(queues, from_s=np.full(len(queues.jam), recording.track.time_s[second]))
            queues = self._reception.heard(from_now, recording.track)
        return self._first_m(recording, second, queues)

    def second(self, route: int, along_m: float) -> int:
        """The last of the recording in which the car had not got further."""
        return max(int(self.recording(route).along_m.searchsorted(along_m, "right")) - 1, 0)

    def _first_m(self, recording: Recording, second: int, queues: Stretches) -> tuple[float, float]:
        source, conditions, (_, _, at, log, rule) = self._service.source, self._context.conditions, recording
        at, grid = Positions._make(column[second:] for column in at), np.array(rule)[:, None]
        if log:
            found = first_warnings(self._roads, conditions.travel_s, log, at, queues, *grid)
        else:
            found = cast("Radius", source).warnings(self._roads, conditions.speed_mps, at, queues, *grid)
        first_m = [np.inf, np.inf]
        for jam, time_s in zip(found.jams.tolist(), found.time_s.ravel().tolist(), strict=True):
            if time_s < np.inf:
                first_m[jam] = float(recording.along_m[int(time_s - recording.track.time_s[0])])
        return first_m[_REPORTED], first_m[_POSSIBLE]

    def _recording(self, route: int) -> Recording:
        past, rules = int(self._incident.flows.past[route]), self._service.rules
        is_stranger = past == NO_PAST
        observed = self._trips[1][route] if is_stranger else self._trips[0][past][1]
        (track,), trip = observed.truth, observed.trip
        log: ForecastLog | None
        if isinstance(self._service.source, Oracle):
            log, at = true_forecasts(track)
        else:
            log = self._logs and (self._logs[1][route] if is_stranger else self._logs[0][past])
            at = Positions.believed(track.time_s, trip.fixes, observed.match)
        along_m = np.append(0, self._roads.length_m[track.route].cumsum())[track.step] + track.offset_m
        rule = rules[-1 if is_stranger else self._context.half(trip.driver, track.time_s[0])]
        return Recording(track, np.maximum.accumulate(along_m), at, log, rule)


def _standing(jam: int, queue: Queue) -> Floats:
    return np.column_stack(np.broadcast_arrays(jam, queue.edges, queue.tail_m, queue.head_m, -np.inf, np.inf))
