"""What all drivers share: a policy towards each zone of the map, and how the fleet went on from each edge."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from predictors.methods.habit.features import LAGS
from predictors.methods.habit.options import NO_OPTION, QuantisedChances, road_features, summed
from predictors.methods.habit.policy import Goal, policy
from predictors.methods.habit.tables import ZONES, FleetTables
from predictors.methods.habit.traffic import Traffic, tally
from predictors.methods.habit.weights import Networks, pretrained
from predictors.paths import first_rows
from scenarios.records import Edges, Floats, Floats32, Ints
from scenarios.roads import RoadGraph

_STOP_IN_ZONE = 0.12
_BLUR_S_PER_M = 0.1
_ZONE_GOALS = 6


@dataclass(frozen=True)
class Fleet:
    """Without trips, it holds what the map alone can tell."""

    traffic: Traffic
    networks: Networks
    tables: FleetTables
    turn_s: Floats
    """What each turn costs a driver who has never been near it."""
    bound_for: list[tuple[Ints, Floats]]
    """For each zone, the options that trips to it took on the way, and how often."""

    @classmethod
    def of(cls, traffic: Traffic, networks: Networks) -> Self:
        roads, turn_s = traffic.roads, traffic.turns.cost_s(networks.cost)
        table, bound_for = _zone_policies(traffic, turn_s)
        tables = FleetTables(
            first_rows(roads), roads.turn_edge, roads.opposite, roads.length_m, roads.travel_s, roads.end_xy_m,
            road_features(roads), table, traffic.driven.astype(np.float32), *_lagged_counts(traffic),
        )  # fmt: skip
        return cls(traffic, networks, tables, turn_s, bound_for)


@lru_cache(maxsize=1)
def no_fleet(roads: RoadGraph) -> Fleet:
    return Fleet.of(Traffic.of(roads, ()), pretrained())


def _zone_policies(traffic: Traffic, turn_s: Floats) -> tuple[QuantisedChances, list[tuple[Ints, Floats]]]:
    roads, passes, zones = traffic.roads, traffic.passes, traffic.zones
    known = passes.row != NO_OPTION
    row, by, here = passes.row[known], traffic.driver[passes.trip[known]], zones.of_edge[passes.edge[known]]
    goal_zone = zones.of_edge[traffic.last_edge][passes.trip[known]]
    table, bound_for = np.zeros((first_rows(roads)[-1], ZONES), np.uint8), []
    for zone in range(ZONES):
        bound, inside = np.flatnonzero(goal_zone == zone), np.flatnonzero(zones.of_edge == zone)
        on_the_way = bound[here[bound] != zone]
        bound_for.append(tally(row[on_the_way], by[on_the_way]))
        if len(inside):
            off_m = np.hypot(*(roads.end_xy_m[inside] - zones.xy_m[zone]).T) + 1e6 * ~roads.in_core[inside]
            goal = Goal(
                inside[np.argsort(off_m, kind="stable")[:_ZONE_GOALS]].tolist(), _BLUR_S_PER_M * zones.radius_m[zone]
            )
            taken = summed(*tally(row[bound], by[bound]), len(table))
            table[:, zone] = policy(roads, turn_s, goal, _STOP_IN_ZONE * (zones.of_edge == zone), taken)
    return table, bound_for


def _lagged_counts(traffic: Traffic) -> tuple[Edges, Edges, Floats32]:
    """The last three fields of `FleetTables`."""
    passes, edges, rows = traffic.passes, len(traffic.roads), first_rows(traffic.roads)[-1]
    known = np.flatnonzero(passes.row != NO_OPTION)
    before = [passes.edge[np.maximum(known - lag, passes.first[passes.trip[known]])] for lag in LAGS]
    # A key holds an option, a lag, and the edge that lay so many steps before it.
    keys = [(passes.row[known] * len(LAGS) + number) * edges + edge for number, edge in enumerate(before)]
    key, count = tally(np.concatenate(keys), np.tile(traffic.driver[passes.trip[known]], len(LAGS)))
    start = np.searchsorted(key // edges, np.arange(rows * len(LAGS) + 1))
    return start.astype(np.int32), (key % edges).astype(np.int32), count.astype(np.float32)
