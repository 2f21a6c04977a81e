"""The cached stages that plan each incident and drive it: with no jam, unwarned, and with each predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np

from experiments.closed_loop.advisor import RecordedAdvisor, Service
from experiments.closed_loop.congestion import CongestionEstimate
from experiments.closed_loop.recordings import Observer, drivers_flows, pool_trips
from experiments.pipeline.episodes import drive_episodes
from experiments.pipeline.observing import time_zone
from experiments.pipeline.scoring_context import ScoringContext
from experiments.pipeline.study import Study
from experiments.scoring.yardsticks import Oracle
from experiments.workers import Workers
from scenarios.city import City
from scenarios.records import Floats, Ints
from scenarios.runtime import cache
from scenarios.seeds import stream
from scenarios.settings.closed_loop import ClosedLoopSettings
from scenarios.settings.scenario import Scenario
from sim.closed_loop.drivers import Drivers
from sim.closed_loop.incident import Incident, middle_hour, plan_incident
from sim.closed_loop.run import IncidentResult, drive_incident
from sim.closed_loop.travellers import Travellers
from sim.episodes import drive_episode
from sim.runs import RunSpec

_STAGE = "loop-runs"
_LEAST_DELAY_S = 3600
_OF_THE_BASELINE = {"navigation_share", "turn_away_share", "longest_detour_s"}


@dataclass(frozen=True)
class Planned:
    """A handle on one incident in the cache."""

    spec: RunSpec
    folder: Path

    @property
    def incident(self) -> Incident:
        incident: Incident = cache.read_record(self.folder)
        return incident

    @property
    def strangers(self) -> Path:
        return self.folder / "strangers"


@dataclass(frozen=True)
class Driven:
    """A run's outcome, and the sums by which its congestion estimate is scored."""

    outcome: IncidentResult
    congestion: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Incidents:
    """A study's incidents, the costliest first, so that no worker is left alone with one at the end."""

    city: City
    pool: Path
    planned: Sequence[Planned]
    weights: Floats

    @classmethod
    def plan(cls, study: Study, scenario: Scenario, jammed: Sequence[RunSpec], workers: Workers) -> Self:
        zone, pool, settings = time_zone(study.city, scenario), pool_trips(study), scenario.closed_loop
        every = [replace(spec, jams=(jam,)) for spec in jammed for jam in spec.jams]
        delay_s = np.array([run.jams()[0].total_delay_s for run in drive_episodes(study.city, jammed, workers)])
        drawn, weights = sample_incidents(delay_s, settings.incidents, stream(scenario.seed, "incidents"))
        specs = [every[number] for number in drawn]
        observer = Observer(study.city, scenario.gnss.receiver, zone, scenario.seed)
        tasks = [(spec, scenario.days.zero_hour_s(spec.days.days[0], zone)) for spec in specs]
        work = partial(_plan, observer, pool, settings.longest_detour_s)
        folders = workers.make("incidents", work, tasks, "planning incidents")
        return cls(study.city, pool, list(map(Planned, specs, folders)), weights)

    def clear(self, workers: Workers) -> list[IncidentResult]:
        """The same cars with no jam."""
        return self._unadvised(None, workers, "without the jams")

    def unwarned(self, settings: ClosedLoopSettings, workers: Workers) -> list[IncidentResult]:
        """All predictors and equipped shares have the same."""
        return self._unadvised(ClosedLoopSettings(**settings.model_dump(include=_OF_THE_BASELINE)), workers, "unwarned")

    def warned(
        self, context: ScoringContext, services: Sequence[Service], settings: ClosedLoopSettings, workers: Workers
    ) -> list[Driven]:
        """`services` are by incident."""
        work = partial(_drive_warned, context, self.pool, settings.model_copy(update={"incidents": 1}))
        tasks = list(zip(self.planned, services, strict=True))
        return list(map(cache.read_record, workers.make(_STAGE, work, tasks, "warned")))

    def _unadvised(self, settings: ClosedLoopSettings | None, workers: Workers, title: str) -> list[IncidentResult]:
        work = partial(_drive_unadvised, self.city, settings)
        return list(map(cache.read_record, workers.make(_STAGE, work, self.planned, title)))


def sample_incidents(delay_s: Floats, most: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Which jams to drive, the worst first, and the weights that make their mean stand for that of all.

    A few jams cause most of the delay, so a jam's chance grows with the root of its own.
    """
    order, count = np.argsort(-delay_s, kind="stable"), min(most, len(delay_s))
    size = np.sqrt(delay_s[order].clip(_LEAST_DELAY_S))
    # The largest are certain, and the others share out what is left.
    chances = (np.append(np.ones(sure), size[sure:] * (count - sure) / size[sure:].sum()) for sure in range(count))
    chance = np.ones(count) if count == len(order) else next(own for own in chances if own.max() <= 1)
    drawn = np.searchsorted(chance.cumsum(), np.arange(count) + rng.random())
    return order[drawn], count / len(order) / chance[drawn]


def _plan(observer: Observer, pool: Path, most_extra_s: float, task: tuple[RunSpec, float], folder: Path) -> None:
    spec, zero_s = task
    with TemporaryDirectory() as scratch:
        plan = replace(spec.plan(()), name=spec.jams[0].name)
        episode = drive_episode(observer.city, spec.settings, plan, Path(scratch))
    incident = plan_incident(spec, episode, drivers_flows(pool, middle_hour(spec)), most_extra_s)
    cache.write_record(folder / "strangers", observer.strangers(incident, zero_s))
    cache.write_record(folder, incident)


def _drive_unadvised(city: City, settings: ClosedLoopSettings | None, planned: Planned, folder: Path) -> None:
    spec = planned.spec
    cache.write_record(folder, drive_incident(city, spec.traffic, spec.settings, planned.incident, settings))


def _drive_warned(
    context: ScoringContext, pool: Path, settings: ClosedLoopSettings, task: tuple[Planned, Service], folder: Path
) -> None:
    planned, service = task
    spec, incident, estimates = planned.spec, planned.incident, []
    advisor = RecordedAdvisor(context, service, incident, pool, planned.strangers, spec.settings.feed.range_m)
    has_forecasts = bool(service.logs) or isinstance(service.source, Oracle)

    def equip(travellers: Travellers, drivers: Drivers) -> None:
        drivers.equip(advisor)
        if settings.equipped_share:
            travel_s = context.conditions.travel_s
            estimates.append(
                CongestionEstimate(travellers, drivers, advisor, settings, travel_s, has_forecasts=has_forecasts)
            )

    outcome = drive_incident(context.study.city, spec.traffic, spec.settings, incident, settings, equip)
    cache.write_record(folder, Driven(outcome, dict(estimates[0].sums) if estimates else {}))
