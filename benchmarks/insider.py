"""A predictor that cheats: it rebuilds each simulated driver, and so knows their places, routine and taste in roads.

It does not know which trip was drawn. Its errors estimate how few an honest predictor could make on a built-in city:

python -m experiments.queue_warning --scenario ann_arbor --osm MAP --predictor markov \
    --predictor 'benchmarks/insider.py:Insider(scenario=ann_arbor, osm="MAP")'
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from agents.population import Driver, Population
from agents.routine import Stop
from predictors.contract import Forecast, Past, Predictor, Progress
from predictors.paths import Choices, expand
from scenarios.city import build_city
from scenarios.records import NO_EDGE, Edges, Floats, Ints
from scenarios.roads import RoadGraph, RouteTree, routes_from
from scenarios.scenario_file import load_scenario

DAYS = 700
HOME, WORK, ELSEWHERE = range(3)
AT_PLACE_M = 120.0
REGRET_S = 15.0


@dataclass(frozen=True)
class KnownDriver:
    """A driver, and many days drawn from their routine: each trip's hour, weekday, kind of origin and last edge."""

    roads: RoadGraph
    driver: Driver
    trips: Floats

    def ways(self, edges: int | list[int]) -> RouteTree:
        return routes_from(self.roads, edges, self.driver.routes.felt_s)


@dataclass
class InsiderState:
    """The chance of ending on each edge, the ways from the origin, and those from where the car last left them."""

    prior: Floats
    from_origin: RouteTree
    followed: RouteTree | None = None
    choices: Choices | None = None


@dataclass(frozen=True)
class Insider(Predictor[KnownDriver | None, InsiderState | None]):
    """For a built-in scenario with its default drivers and seed."""

    scenario: str
    osm: str

    def fit(self, past: Past) -> KnownDriver | None:
        if not past.trips:
            return None
        scenario, number = load_scenario(self.scenario, osm=self.osm), int(past.trips[0].driver[1:])
        (driver,) = Population(
            build_city(scenario.map), scenario.drivers, scenario.days, scenario.seed, [number]
        ).agents
        routine, rng, trips = driver.routine, np.random.default_rng(0), []
        kinds = {place.edge: ELSEWHERE for place in routine.places} | {routine.work.edge: WORK, routine.home.edge: HOME}
        for day in range(DAYS):
            at, hour = routine.home.edge, 5.0
            for tour in routine.tours(day % 7, rng):
                hour = max(hour, tour.start_h)
                for place, stay_h in (*tour.stops, Stop(routine.home, 0.3)):
                    if place.edge != at and (hour <= 22 or place is routine.home):
                        hour = min(hour, 23.25)
                        trips.append(
                            (hour, day % 7, kinds.get(at, ELSEWHERE), place.edge if place.edge in kinds else -1)
                        )
                        at, hour = place.edge, hour + 0.13 + stay_h
        return KnownDriver(past.roads, driver, np.array(trips))

    def learn(self, model: KnownDriver | None, past: Past) -> KnownDriver | None:
        return model or self.fit(past)

    def start(self, model: KnownDriver | None, now: Progress) -> InsiderState | None:
        if model is None:
            return None
        roads, routine, (hour, weekday, kind, goal) = model.roads, model.driver.routine, model.trips.T
        anchors = [roads.position(at.edge, at.share * roads.length_m[at.edge]) for at in (routine.home, routine.work)]
        here = np.append(np.hypot(*(anchors - now.start_xy_m).T), AT_PLACE_M).argmin()
        day, hours = now.departure.weekday(), hour - now.departure.hour - now.departure.minute / 60
        like_day = np.where(weekday == day, 1, np.where((weekday >= 5) == (day >= 5), 0.5, 0.01))
        weight = (np.exp(-((hours / 0.6) ** 2)) + 1e-3) * (kind == here) * like_day + 1e-9
        anywhere, known = np.diff(routine.visit_odds, prepend=0) / routine.visit_odds[-1], goal >= 0
        prior = np.bincount(goal[known].astype(int), weight[known], len(roads))
        prior += (weight[~known].sum() + 1e-3 * weight.sum()) * anywhere
        first = int(now.edges[0])
        return InsiderState(prior, model.ways([edge for edge in (first, roads.opposite[first]) if edge != NO_EDGE]))

    def forecast(self, model: KnownDriver | None, state: InsiderState | None, now: Progress) -> Forecast:
        if model is None or state is None:
            return Forecast()
        roads, tree = model.roads, state.followed
        if tree is None or len(now.edges) < 2 or tree.towards_root[now.edge] != now.edges[-2]:
            state.followed = tree = model.ways(now.edge)
            state.choices = _choices(roads, tree, state, now.edge)
        return Forecast(*expand(roads, now.edge, state.choices))


def _choices(roads: RoadGraph, tree: RouteTree, state: InsiderState, edge: int) -> Choices:
    """Each goal sends its chance along the best way there. A goal is less likely the more time has been lost."""
    opposite, direct_s = (
        np.where(roads.opposite == NO_EDGE, np.arange(len(roads)), roads.opposite),
        state.from_origin.cost,
    )
    side = np.where(tree.cost[opposite] < tree.cost, opposite, np.arange(len(roads)))
    with np.errstate(invalid="ignore"):
        lost_s = np.nan_to_num(direct_s[edge] + tree.cost[side] - np.minimum(direct_s, direct_s[opposite]), nan=1e6)
    flow = np.bincount(side, state.prior * (np.exp(-lost_s.clip(0, 1e4) / REGRET_S) + 1e-12), len(roads))
    _add_up(np.argsort(-tree.cost), tree.towards_root, flow)
    on_tree = tree.towards_root[roads.turn_edge] == roads.turn_from
    return Choices.from_turns(roads, on_tree * flow[roads.turn_edge] / (flow[roads.turn_from] + 1e-300))


@njit
def _add_up(farthest_first: Ints, towards_root: Edges, flow: Floats) -> None:
    for edge in farthest_first:
        if towards_root[edge] != NO_EDGE:
            flow[towards_root[edge]] += flow[edge]
