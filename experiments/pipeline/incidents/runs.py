"""The cached stages that plan each incident and drive it: with no jam, unwarned, and with each predictor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np

from experiments.closed_loop.congestion import CongestionEstimate
from experiments.closed_loop.effects import WarnedRun
from experiments.pipeline.driving import DrivenRun
from experiments.pipeline.episodes import drive_episodes
from experiments.pipeline.incidents.advisor import RecordedAdvisor, Service
from experiments.pipeline.incidents.recordings import Observer, drivers_flows, pool_trips
from experiments.pipeline.observing import time_zone
from experiments.pipeline.scoring_context import ScoringContext
from experiments.pipeline.study import Study
from experiments.workers import Workers
from scenarios.city import City
from scenarios.records import Floats, Ints
from scenarios.runtime import cache
from scenarios.seeds import stream
from scenarios.settings.closed_loop import ClosedLoopSettings
from scenarios.settings.scenario import Scenario
from sim.closed_loop.area import way_round_share
from sim.closed_loop.drivers import Drivers
from sim.closed_loop.incident import Incident, middle_hour, plan_incident
from sim.closed_loop.run import IncidentResult, drive_incident
from sim.closed_loop.travellers import Travellers
from sim.episodes import drive_episode
from sim.jams.record import JamRecord
from sim.runs import RunSpec

_STAGE = "loop-runs"
_NO_PAST = "no-past"
_LEAST_DELAY_S = 3600
_WAY_ROUND_FACTOR = 3
_OF_THE_BASELINE = {"navigation_share", "turn_away_share", "longest_detour_s"}


@dataclass(frozen=True)
class PlannedIncident:
    """A handle on one incident in the cache."""

    spec: RunSpec
    folder: Path

    def read(self) -> Incident:
        incident: Incident = cache.read_record(self.folder)
        return incident

    @property
    def trips_without_past(self) -> Path:
        return self.folder / _NO_PAST


@dataclass(frozen=True)
class Incidents:
    """A study's incidents, the largest first, so that no worker is left alone with one at the end."""

    city: City
    pool: Path
    planned: Sequence[PlannedIncident]
    weights: Floats

    @classmethod
    def plan(cls, study: Study, scenario: Scenario, jammed: Sequence[RunSpec], workers: Workers) -> Self:
        zone, pool, settings = time_zone(study.city, scenario), pool_trips(study), scenario.closed_loop
        every = [replace(spec, jams=(jam,)) for spec in jammed for jam in spec.jams]
        episodes = drive_episodes(study.city, jammed, workers)
        sizes = np.array([_size(spec, run.jams()[0]) for spec, run in zip(every, episodes, strict=True)])
        drawn, weights = sample_incidents(sizes, settings.incidents, stream(scenario.seed, "incidents"))
        specs = [every[number] for number in drawn]
        observer = Observer(study.city, scenario.gnss.receiver, zone, scenario.seed)
        zeros_s = [scenario.days.zero_hour_s(spec.days.days[0], zone) for spec in specs]
        tasks = list(zip(specs, (episodes[number] for number in drawn), zeros_s, strict=True))
        work = partial(_plan, observer, pool, settings.longest_detour_s)
        folders = workers.make("incidents", work, tasks, "planning incidents")
        return cls(study.city, pool, list(map(PlannedIncident, specs, folders, strict=True)), weights)

    def clear(self, workers: Workers) -> list[IncidentResult]:
        """The same cars with no jam."""
        return self._unadvised(None, workers, "without the jams")

    def unwarned(self, settings: ClosedLoopSettings, workers: Workers) -> list[IncidentResult]:
        """All predictors and equipped shares have the same."""
        return self._unadvised(ClosedLoopSettings(**settings.model_dump(include=_OF_THE_BASELINE)), workers, "unwarned")

    def warned(
        self, context: ScoringContext, services: Sequence[Service], settings: ClosedLoopSettings, workers: Workers
    ) -> list[WarnedRun]:
        """`services` are by incident."""
        work = partial(_drive_warned, context, self.pool, settings.model_copy(update={"incidents": 1}))
        tasks = list(zip(self.planned, services, strict=True))
        return list(map(cache.read_record, workers.make(_STAGE, work, tasks, "warned")))

    def _unadvised(self, settings: ClosedLoopSettings | None, workers: Workers, title: str) -> list[IncidentResult]:
        work = partial(_drive_unadvised, self.city, settings)
        return list(map(cache.read_record, workers.make(_STAGE, work, self.planned, title)))


def _size(spec: RunSpec, episode: JamRecord) -> float:
    """How large an effect a jam could show: a few cause most of the delay, and little is saved with no way round."""
    way_round = way_round_share(spec.traffic.usual, middle_hour(spec), episode)
    return math.sqrt(max(episode.total_delay_s, _LEAST_DELAY_S)) * (1 + (_WAY_ROUND_FACTOR - 1) * way_round)


def sample_incidents(sizes: Floats, most: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """A systematic sample with chances in proportion to size, the largest first, and the weights that undo that."""
    order, count = np.argsort(-sizes, kind="stable"), min(most, len(sizes))
    size = sizes[order]
    # The largest are certain, and the others share out what is left.
    chances = (np.append(np.ones(sure), size[sure:] * (count - sure) / size[sure:].sum()) for sure in range(count))
    chance = np.ones(count) if count == len(order) else next(own for own in chances if own.max() <= 1)
    drawn = np.searchsorted(chance.cumsum(), np.arange(count) + rng.random())
    return order[drawn], count / len(order) / chance[drawn]


def _plan(
    observer: Observer, pool: Path, most_extra_s: float, task: tuple[RunSpec, DrivenRun, float], folder: Path
) -> None:
    (spec, episode, zero_s), cars = task, {}
    if spec.settings.route_files or observer.city.sumo:  # an episode's entry does not keep the user's own cars
        with TemporaryDirectory() as scratch:
            plan = replace(spec.plan(()), name=spec.jams[0].name)
            cars = drive_episode(observer.city, spec.settings, plan, Path(scratch)).journeys
    incident = plan_incident(spec, episode.jams()[0], cars, drivers_flows(pool, middle_hour(spec)), most_extra_s)
    cache.write_record(folder / _NO_PAST, observer.without_past(incident, zero_s))
    cache.write_record(folder, incident)


def _drive_unadvised(city: City, settings: ClosedLoopSettings | None, planned: PlannedIncident, folder: Path) -> None:
    spec = planned.spec
    cache.write_record(folder, drive_incident(city, spec.traffic, spec.settings, planned.read(), settings))


def _drive_warned(
    context: ScoringContext,
    pool: Path,
    settings: ClosedLoopSettings,
    task: tuple[PlannedIncident, Service],
    folder: Path,
) -> None:
    planned, service = task
    spec, incident, estimates = planned.spec, planned.read(), []
    advisor = RecordedAdvisor(context, service, incident, pool, planned.trips_without_past, spec.settings.feed.range_m)

    def equip(travellers: Travellers, drivers: Drivers) -> None:
        drivers.equip(advisor)
        if settings.equipped_share:
            recordings = advisor.recordings_near(incident.area)
            estimates.append(CongestionEstimate(travellers, drivers, recordings, settings, context.conditions.travel_s))

    outcome = drive_incident(context.study.city, spec.traffic, spec.settings, incident, settings, equip)
    cache.write_record(folder, WarnedRun(outcome, dict(estimates[0].sums) if estimates else {}))
