"""An incident: one jam, the roads around it, and all the cars that are under way while it has a queue."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from scenarios.records import NO_EDGE, Bools, Edges, Floats, Ints
from scenarios.roads import RoadGraph
from scenarios.seeds import stream
from sim.closed_loop.area import detour_area, diverted_flows, queue_area
from sim.closed_loop.demand import Flows, mix
from sim.jams.jam import Jam
from sim.jams.record import JamRecord
from sim.road import CarRecord
from sim.runs import RunSpec
from sim.traffic.capacity import Junctions, loads
from sim.traffic.day import DayTraffic, Hour, Purpose
from sim.traffic.inflow import WARM_UP_S

_AFTERMATH_S = 180
_LEAST_SPARE_PER_H = 100


@dataclass(frozen=True)
class Incident:
    """All that paired runs share. Cars are numbered, and times are on the day's clock."""

    jam: Jam
    until_s: int
    """No car first comes to the area later than this."""
    area: Bools
    """The edges that SUMO drives."""
    usual_s: Floats
    usual_per_h: Floats
    spare_per_h: Floats
    """These three by edge: its time and its flow at that hour, and how many more cars it could take."""
    flows: Flows
    route_of: Ints
    depart_s: Floats
    """These two by car. A car's route is one of those of `flows`."""

    @property
    def begin_s(self) -> int:
        return max(self.jam.start_s - WARM_UP_S, 0)

    @property
    def is_due(self) -> Bools:
        """Whether each car would pass the jam's place while it stands, at the usual pace."""
        jam, routes = self.jam, self.flows.routes
        to_jam_s = [
            self.usual_s[way[: (way == jam.edge).argmax()]].sum() if jam.edge in way else np.inf for way in routes
        ]
        due_s = self.depart_s + np.array(to_jam_s)[self.route_of]
        return np.asarray((jam.start_s <= due_s) & (due_s < jam.end_s))


def step_times_s(roads: RoadGraph, usual_s: Floats, route: Edges) -> Floats:
    """What each edge of a route takes, with the turn at its end."""
    return np.asarray(usual_s[route] + np.append(roads.turn_delay_s[roads.turns_along(route)], 0))


def middle_hour(spec: RunSpec) -> Hour:
    (jam,) = spec.jams
    return Hour.at((jam.start_s + jam.end_s) / 2, is_weekend=spec.days.is_weekend)


def plan_incident(
    spec: RunSpec, record: JamRecord, episode_cars: Mapping[str, CarRecord], drivers: Flows, most_extra_s: float
) -> Incident:
    """`record` is from the episode of the spec's one jam. Nobody turns away in it, so it shows how far the queue gets.

    Of `episode_cars`, only those of a user's files are read.
    """
    traffic, hour = spec.traffic.day, middle_hour(spec)
    roads, jam, usual_s = traffic.roads, record.jam, traffic.roads.travel_s + traffic.delay_s(hour)
    span_s = max(jam.start_s - WARM_UP_S, 0), record.dissolved_s + _AFTERMATH_S
    through, local = _city_flows(spec, hour)
    given, given_route, given_s = _given_cars(jam, episode_cars, span_s)
    everyone = through + local + given
    usual = everyone.per_h @ everyone.uses(roads)

    area = queue_area(roads, record)
    first_mix = mix(roads, through, local, drivers, area, jam.edge) + given
    area |= detour_area(
        roads, traffic.junctions, usual, diverted_flows(roads, first_mix, record, usual_s, most_extra_s)
    )
    flows = mix(roads, through, local, drivers, area, jam.edge)

    route_of, depart_s = _draw_cars(spec, flows, area, usual_s, span_s)
    route_of, depart_s = np.append(route_of, len(flows.routes) + given_route), np.append(depart_s, given_s)
    used, route_of = np.unique(route_of, return_inverse=True)
    spare_per_h = _spare_per_h(roads, traffic.junctions, usual)
    return Incident(
        jam, span_s[1], area, usual_s, usual[: len(roads)], spare_per_h, (flows + given)[used], route_of, depart_s
    )


def _city_flows(spec: RunSpec, hour: Hour) -> tuple[Flows, Flows]:
    """Through traffic, and the rest."""
    traffic, (jam,) = spec.traffic.day, spec.jams
    is_assumed = traffic.by_hour.shape[2] == len(Purpose)  # a user's traffic has no purposes
    flows, is_through = _flows_of(traffic, hour), (traffic.purpose == Purpose.THROUGH) & is_assumed
    flows = flows.scaled(not traffic.has_own_vehicles)  # those come one by one from the episode
    if spec.jam_flow_per_lane_h is None:
        return flows[is_through], flows[~is_through]
    fed_per_h = spec.jam_flow_per_lane_h * traffic.roads.lanes[jam.edge]
    is_fed = flows.sums(np.arange(len(traffic.roads)) == jam.edge) > 0
    odds = _flows_of(spec.traffic.usual, hour).per_h * is_fed
    flows = replace(flows, per_h=np.where(is_fed, fed_per_h * odds / (odds.sum() or 1), flows.per_h))
    stub = Flows.without_past([np.array([jam.edge], np.int32)], np.array([0.0 if odds.any() else fed_per_h]))
    return flows[is_through] + stub, flows[~is_through]


def _flows_of(traffic: DayTraffic, hour: Hour) -> Flows:
    routes = [traffic.edges[first:last] for first, last in pairwise(traffic.route_start.tolist())]
    return Flows.without_past(routes, traffic.route_flow(np.arange(len(routes)), hour))


def _given_cars(jam: Jam, episode_cars: Mapping[str, CarRecord], span_s: tuple[int, int]) -> tuple[Flows, Ints, Floats]:
    """The cars of a user's files: their routes, and each one's route and departure."""
    cars = [
        car
        for name, car in episode_cars.items()
        if not name.startswith(f"{jam.name}.") and car.left_s > span_s[0] and NO_EDGE not in car.route
    ]
    counts = Counter(car.route.tobytes() for car in cars)
    number = {route: number for number, route in enumerate(counts)}
    per_h = np.array(list(counts.values())) * 3600 / (span_s[1] - span_s[0])
    flows = Flows.without_past([np.frombuffer(route, np.int32).copy() for route in counts], per_h)
    return flows, np.array([number[car.route.tobytes()] for car in cars], int), np.array([c.ready_s for c in cars])


def _draw_cars(
    spec: RunSpec, flows: Flows, area: Bools, usual_s: Floats, span_s: tuple[int, int]
) -> tuple[Ints, Floats]:
    """Poisson departures, of the cars that are in the area during the span, or on the road if they never enter it."""
    roads, (jam,) = spec.traffic.day.roads, spec.jams
    rng, marks = stream(spec.settings.seed, jam.name, "closed loop"), []
    for route in flows.routes:
        at_s = np.append(0, step_times_s(roads, usual_s, route).cumsum())
        steps = np.flatnonzero(area[route]) if area[route].any() else np.arange(len(route))
        is_bound = jam.edge in route
        marks.append((at_s[steps[0]], at_s[steps[-1] + 1], at_s[(route == jam.edge).argmax()], is_bound))
    first_s, last_s, jam_s, bound = np.reshape(marks, (-1, 4)).T
    earliest_s, latest_s = span_s[0] - last_s, span_s[1] - first_s
    pace = _pace_by_hour(spec, area)
    hours = np.arange(span_s[0] // 3600 - 1, span_s[1] // 3600 + 2)
    most = pace[hours % 24].max()
    route_of = np.repeat(np.arange(len(bound)), rng.poisson(most * flows.per_h * (latest_s - earliest_s) / 3600))
    depart_s = rng.uniform(earliest_s[route_of], latest_s[route_of])
    hour = ((depart_s + np.where(bound, jam_s, first_s)[route_of]) // 3600 % 24).astype(int)
    kept = most * rng.random(len(hour)) < pace[hour, bound[route_of].astype(int)]
    return route_of[kept], depart_s[kept]


def _pace_by_hour(spec: RunSpec, area: Bools) -> Floats:
    """Each hour's flow over that of the jam's hour: in the area, and past the jam."""
    traffic, (jam,) = spec.traffic.day, spec.jams
    by_hour: Sequence[Floats] = [traffic.edge_flow(Hour(spec.days.is_weekend, hour)) for hour in range(24)]
    is_fed = spec.jam_flow_per_lane_h is not None
    per_h = np.array([(flow[area].sum(), 1 if is_fed else flow[jam.edge]) for flow in by_hour], float)
    own = per_h[middle_hour(spec).hour]
    return np.asarray(np.divide(per_h, own, out=np.ones_like(per_h), where=own > 0))


def _spare_per_h(roads: RoadGraph, junctions: Junctions, usual: Floats) -> Floats:
    # A car more on each turn gives an unused road a capacity too.
    on_edges, on_turns = usual[: len(roads)] + np.diff(roads.turn_start).clip(1), usual[len(roads) :] + 1
    load = loads(roads, junctions, on_edges, on_turns).of_edges
    return np.asarray((on_edges / load - on_edges).clip(_LEAST_SPARE_PER_H))
