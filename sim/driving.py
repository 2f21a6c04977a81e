"""One SUMO run, from its plan to what happened."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from agents.plans import PlannedTrip
from scenarios.city import City
from scenarios.errors import CrashError, InputError
from scenarios.records import Bools, Track
from scenarios.seeds import stream
from sim import background
from sim.deadlocks import DeadlockWatch
from sim.jams.feed import Feed
from sim.jams.life import JamLife
from sim.jams.record import JamRecord, record_jam
from sim.recorder import Recorder
from sim.road import Car, CarRecord, Fate, Process, Road
from sim.runs import RunPlan, RunSettings
from sim.sumo import start_sumo
from sim.sumo_files import NETWORK, copy_inputs, write_config, write_traffic
from sim.traffic.day import Hour
from sim.traffic.inflow import WARM_UP_S, Inflow
from sim.traffic.slowing import SlowedRoads

_HOUR_S = 3600
_FILLING_S = 1200
"""For which a user's SUMO scenario runs before our first car or jam."""
_LEAST_STAY_S = 60
# Far beyond any trip with any jam on it. It only ends a run whose cars creep on for ever.
_LONGEST_TRIP_S = 12 * 3600


@dataclass(frozen=True, slots=True)
class DrivenTrip:
    """A planned trip and what became of it. The track is on the run's clock."""

    plan: PlannedTrip
    fate: Fate
    track: Track


@dataclass(frozen=True, slots=True)
class RunResult:
    """The trips in the plan's order, and the jams."""

    trips: list[DrivenTrip]
    jams: list[JamRecord]
    background_removed: int
    journeys: dict[str, CarRecord]


def drive(
    city: City, settings: RunSettings, plan: RunPlan, folder: Path | None, *, part: Bools | None = None,
    gui: bool = False, prepare: Callable[[Run], None] | None = None,
) -> RunResult:  # fmt: skip
    """Run SUMO on all edges or on a `part`, after `prepare` has hooked in.

    A `folder` gets the files with which sumo-gui can show the run again.
    """
    with TemporaryDirectory() as scratch, chdir(scratch), _blaming(settings.route_files):
        route_files = settings.route_files if plan.sends_traffic else ()
        given = copy_inputs(Path(), city, route_files, with_demand=bool(plan.jams) and plan.sends_traffic)
        write_config(Path("run.sumocfg"), given, settings.seed, begin_s=(begin_s := _begin_s(city, settings, plan)))
        part = None if city.sumo else part  # its files name roads all over the network
        if part is not None and plan.traffic:
            plan.traffic.network_parts.write(city.roads.sumo_id[part].tolist(), Path(NETWORK))
        with start_sumo(["--configuration-file", "run.sumocfg"], settings.sumo.backend, gui=gui) as sumo:
            loaded = np.ones(len(city.roads), bool) if part is None else part
            run = Run(Road(sumo, city.roads, begin_s), settings, plan, loaded)
            if prepare:
                prepare(run)
            result = run.finish()
    if folder:
        write_traffic(folder, run.road, [life.holds for life in run.jams])
    return result


def _begin_s(city: City, settings: RunSettings, plan: RunPlan) -> int:
    """The last full hour before any car of ours. A user's cars start at midnight, or an hour before an episode."""
    if settings.route_files and plan.trips:
        return 0
    firsts_s = [
        *(trip.depart_s - _LEAST_STAY_S for trip in plan.trips),
        *(jam.start_s - (_HOUR_S if settings.route_files else WARM_UP_S) for jam in plan.jams),
        *(time_s for flow in plan.background for time_s, _ in flow.departures[:1]),
    ]
    first_s = max(min(firsts_s, default=0), 0)
    if not (city.sumo and plan.jams):
        return first_s // _HOUR_S * _HOUR_S
    return min(first_s, max(city.sumo.facts.begin_s, first_s - _FILLING_S))


@contextmanager
def _blaming(route_files: Sequence[Path]) -> Iterator[None]:
    """SUMO reads route files as it starts, and checks some of them only as their cars depart."""
    try:
        yield
    except (CrashError, InputError) as error:
        if not route_files or not re.search(r"did not start|\b(route|edge|vehicle|flow|trip)\b|\.rou\.xml", str(error)):
            raise
        raise InputError(
            f"background.route_files: SUMO refuses {', '.join(map(str, route_files))}. Check that they are whole "
            f"and made for this network. {error}"
        ) from None


class Run:
    """The SimPy processes of one run."""

    def __init__(self, road: Road, settings: RunSettings, plan: RunPlan, loaded: Bools) -> None:
        self.road = road
        self.recorder = Recorder(road)
        self.jams = [
            JamLife(road, jam, settings.queue, Feed(road, jam.name, settings.feed, settings.seed)) for jam in plan.jams
        ]
        self.awaited: list[Process] = []
        """More processes that the run starts, and waits for."""
        self._plan = plan
        self._driven: dict[str, DrivenTrip] = {}
        names = {trip.name for trip in plan.trips}
        self._deadlocks = DeadlockWatch(
            road, self.jams, settings.queue, settings.sumo.teleport_after_s, names.__contains__
        )
        self._inflow = None
        if plan.traffic and plan.sends_traffic and not (plan.jams and plan.traffic.usual.has_own_vehicles):
            traffic, fed = plan.traffic.day, [flow.fed for flow in plan.background if flow.fed is not None]
            rng = stream(settings.seed, plan.name, "city traffic")
            self._inflow = Inflow(road, traffic, plan.is_weekend, self.jams, fed, loaded, rng)
            if plan.trips:
                slowed = SlowedRoads(road, traffic, loaded, is_weekend=plan.is_weekend)
                self._inflow.on_change.append(slowed.exempt)
                road.clock.process(slowed.follow_hours())

    def finish(self) -> RunResult:
        clock, plan = self.road.clock, self._plan
        days = groupby(plan.trips, lambda trip: (trip.day, trip.driver))
        processes = [
            *(self._drive_day(list(trips)) for _, trips in days),
            *(life.live() for life in self.jams),
            *self.awaited,
            *(background.send(self.road, flow) for flow in plan.background),
            *([self._inflow.send()] if self._inflow else []),
        ]
        clock.process(self._deadlocks.watch())
        self.road.run(until=clock.all_of([clock.process(process) for process in processes]))
        self.road.note_unfinished()
        return RunResult(
            [self._driven[trip.name] for trip in plan.trips],
            [self._record(life) for life in self.jams],
            self._deadlocks.background_removed,
            self.road.journeys,
        )

    def _record(self, life: JamLife) -> JamRecord:
        traffic, hour = self._plan.traffic, Hour.at(life.jam.start_s, is_weekend=self._plan.is_weekend)
        return record_jam(life, self.road.roads.travel_s + (traffic.day.delay_s(hour) if traffic else 0))

    def _drive_day(self, trips: Sequence[PlannedTrip]) -> Process:
        clock = self.road.clock
        for trip in trips:
            yield clock.timeout(max(trip.depart_s - clock.now, _LEAST_STAY_S))
            leaving = self.road.add(Car(trip.name, trip.route, trip.speed_factor, trip.start_lane_m, trip.end_lane_m))
            self.recorder.watch(trip.name)
            yield leaving | clock.timeout(_LONGEST_TRIP_S)
            if not leaving.triggered:
                self.road.remove(trip.name)
            self._driven[trip.name] = DrivenTrip(
                trip, Fate(str(leaving.value)), self.recorder.finish(trip.name, trip.route)
            )
