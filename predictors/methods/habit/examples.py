"""Examples to train on: each trip as it looked from the trips before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from predictors.methods.habit.diary import PLACE_M, TripHistory, Uses
from predictors.methods.habit.features import FEATURES
from predictors.methods.habit.fleet import Fleet
from predictors.methods.habit.memory import Memory
from predictors.methods.habit.motion import speed_and_acceleration
from predictors.methods.habit.network import Examples
from predictors.methods.habit.options import NO_OPTION, Passes
from predictors.methods.habit.outset import Outset
from predictors.methods.habit.search import describe_trip, first_belief
from predictors.methods.habit.steering import TakenRoutes
from predictors.methods.habit.traffic import Traffic
from scenarios.records import Floats, Trip
from scenarios.roads import RoadGraph

_ROUTES_PER_BATCH = 4
_LEAST_EDGES = 8


@dataclass(frozen=True)
class DriverSplit:
    """One driver's trips in order, each with some edges. The fleet must not hold the later ones."""

    earlier: Sequence[Trip]
    later: Sequence[Trip]
    uses: Uses

    def routes(self, traffic: Traffic) -> Iterator[TakenRoutes]:
        """The trips between places that the driver had not linked before: only there do costs decide."""
        diary, trips = TripHistory(traffic, self.uses, self.earlier), [*self.earlier, *self.later]
        ends_xy_m = np.array([(trip.start_xy_m, trip.end_xy_m) for trip in trips])
        known, novel = len(self.earlier), list[Trip]()
        for number, trip in enumerate(self.later, known):
            apart_m = np.linalg.norm(ends_xy_m[:known] - ends_xy_m[number], axis=2).max(axis=1)
            if len(trip.edges) >= _LEAST_EDGES and (apart_m > PLACE_M).all():
                novel.append(trip)
            if len(novel) == _ROUTES_PER_BATCH or (novel and trip is self.later[-1]):
                yield TakenRoutes(traffic.roads, traffic.turns, diary.turns(), [trip.edges for trip in novel])
                diary.add(trips[known : number + 1])
                known, novel = number + 1, []

    def goals(self, traffic: Traffic) -> Iterator[tuple[Examples, Examples | None]]:
        """For each trip, the place that it went to, and the zone if that was somewhere new."""
        diary = TripHistory(traffic, self.uses, self.earlier)
        for trip in self.later:
            outset, zone = _outset(diary, trip), traffic.zones.of_edge[trip.edges[-1]]
            place = int(np.append(np.hypot(*(diary.place_xy_m - diary.ends_on_map(trip)[0]).T), PLACE_M).argmin())
            is_new = place == len(diary.places)
            yield Examples.one(outset.of_places, place), Examples.one(outset.of_zones, zone) if is_new else None
            diary.add([trip])

    def memories(self, fleet: Fleet) -> Iterator[tuple[Memory, Trip]]:
        """Each trip with the memory before it, which takes the trip in when the next is asked for."""
        memory = Memory(fleet, self.uses, self.earlier)
        for trip in self.later:
            yield memory, trip
            if trip is not self.later[-1]:
                memory.add([trip])


def turn_examples(memory: Memory, trip: Trip) -> Examples:
    context = _outset(memory.diary, trip).context(memory.fleet.networks)
    passes, town = Passes.of(memory.roads, [trip]), memory.fleet.town
    first = town.first_row[passes.edge]
    sizes, known = town.first_row[passes.edge + 1] - first, passes.row != NO_OPTION
    motions = _motions(memory.roads, trip)
    features = np.empty((sizes.sum(), FEATURES), np.float32)
    describe_trip(town, memory.own, context, memory.workspace(), first_belief(context), passes.edge, motions, features)
    weights = np.log(2 + town.traffic[passes.edge] + memory.own.driven[passes.edge])
    return Examples(features[np.repeat(known, sizes)], sizes[known], (passes.row - first)[known], weights[known])


def _outset(diary: TripHistory, trip: Trip) -> Outset:
    return Outset.of(diary, trip.departure, trip.start_s, trip.start_xy_m)


def _motions(roads: RoadGraph, trip: Trip) -> Floats:
    """Each edge's end as seen from the first fix on that edge, or on one of the few before it."""
    steps = np.arange(len(trip.edges))
    seen_from = np.maximum(steps - np.random.default_rng(len(trip.fixes)).choice([0, 0, 1, 2, 4, 6], len(steps)), 0)
    edges, end_m = trip.edges[seen_from], roads.length_m[trip.edges].cumsum()
    fix = np.minimum(trip.fixes.time_s.searchsorted(trip.entered_s[seen_from]), len(trip.fixes) - 1)
    to_go_m = end_m - end_m[seen_from] + roads.length_m[edges] - roads.offsets_along(edges, trip.fixes.xy_m[fix])
    return np.column_stack([to_go_m, [speed_and_acceleration(trip.fixes, at) for at in fix]])
