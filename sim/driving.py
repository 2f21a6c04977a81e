"""One SUMO run, from its plan to what happened."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from agents.plans import PlannedTrip
from scenarios.city import City
from scenarios.errors import CrashError, InputError
from scenarios.records import Track
from scenarios.settings import Scenario
from sim import background
from sim.deadlocks import DeadlockWatch
from sim.jams.life import JamLife, JamRecord
from sim.recorder import Recorder
from sim.road import Car, Fate, Process, Road
from sim.runs import RunPlan
from sim.sumo import start_sumo
from sim.sumo_files import copy_inputs, write_config, write_traffic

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
    journeys: dict[str, tuple[int, float]]
    """Of all cars, as in `Road`."""


def drive(
    city: City, scenario: Scenario, plan: RunPlan, folder: Path, *, gui: bool = False,
    prepare: "Callable[[Run], None] | None" = None,
) -> RunResult:  # fmt: skip
    """Run SUMO, after `prepare` has hooked in. `folder` gets the files with which sumo-gui can show the run again."""
    with TemporaryDirectory() as scratch, chdir(scratch), _blaming(scenario.background.route_files):
        write_config(
            Path("run.sumocfg"), copy_inputs(Path(), city.network, scenario.background.route_files), scenario.seed
        )
        with start_sumo(["--configuration-file", "run.sumocfg"], scenario.sumo.backend, gui=gui) as sumo:
            run = Run(Road(sumo, city.roads), scenario, plan)
            if prepare:
                prepare(run)
            result = run.finish()
    write_traffic(folder, run.road, [life.holds for life in run.jams])
    return result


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

    def __init__(self, road: Road, scenario: Scenario, plan: RunPlan) -> None:
        self.road = road
        self.recorder = Recorder(road)
        self.jams = [JamLife(road, jam, scenario.queue, scenario.feed) for jam in plan.jams]
        self.trip_begins: list[Callable[[PlannedTrip], None]] = []
        self.trip_ends: list[Callable[[PlannedTrip], None]] = []
        self._plan = plan
        self._driven: dict[str, DrivenTrip] = {}
        names = {trip.name for trip in plan.trips}
        self._deadlocks = DeadlockWatch(
            road, self.jams, scenario.queue, scenario.sumo.teleport_after_s, names.__contains__
        )

    def finish(self) -> RunResult:
        clock = self.road.clock
        days = groupby(self._plan.trips, lambda trip: (trip.day, trip.driver))
        processes = [
            *(self._drive_day(list(trips)) for _, trips in days),
            *(life.live() for life in self.jams),
            *(background.send(self.road, stream) for stream in self._plan.background),
        ]
        clock.process(self._deadlocks.watch())
        self.road.run(until=clock.all_of([clock.process(process) for process in processes]))
        trips = [self._driven[trip.name] for trip in self._plan.trips]
        jams = [life.record() for life in self.jams]
        return RunResult(trips, jams, self._deadlocks.background_removed, self.road.journeys)

    def _drive_day(self, trips: Sequence[PlannedTrip]) -> Process:
        clock = self.road.clock
        for trip in trips:
            yield clock.timeout(max(trip.depart_s - clock.now, _LEAST_STAY_S))
            leaving = self.road.add(Car(trip.name, trip.route, trip.speed_factor, trip.start_lane_m, trip.end_lane_m))
            self.recorder.watch(trip.name)
            for tell in self.trip_begins:
                tell(trip)
            yield leaving | clock.timeout(_LONGEST_TRIP_S)
            if not leaving.triggered:
                self.road.remove(trip.name)
            for tell in self.trip_ends:
                tell(trip)
            self._driven[trip.name] = DrivenTrip(
                trip, Fate(str(leaving.value)), self.recorder.finish(trip.name, trip.route)
            )
