"""The thesis's way to score warnings: one outcome for each journey (sections 2.5 and 3.4).

Five common junctions are jammed, and a sixth on the journey's own route. Its first warning is correct if it goes on
to pass that junction, however soon, and false if not. Reaching a jam before any warning is too late.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from predictors.contract import Forecast, Past, Predictor, Progress
from scenarios.records import Edges, Floats, Ints, Trip
from scenarios.roads import RoadGraph
from scenarios.seeds import stream

OUTCOMES = ("correct", "false", "too late")
_COMMON_JAMS = 5
_CLEAR_JUNCTIONS = 15
_APART_JUNCTIONS = 10
_JAMS_APART_M = 1000.0


@dataclass(frozen=True)
class JunctionRule:
    """Warn of a jam fewer than `junctions` ahead whose chance is over `confidence`."""

    junctions: int
    confidence: float


RULES = tuple(JunctionRule(*rule) for rule in product((5, 10, 20), (0.4, 0.9)))
OutcomeShares = dict[JunctionRule, Floats]
"""For each rule, the share of the journeys with each of the `OUTCOMES`."""


def score_predictor(predictor: Predictor[Any, Any], past: Past, journeys: Sequence[Trip]) -> OutcomeShares:
    """Fit any predictor on `past`, and score its forecasts. It learns nothing from the `journeys`."""
    model = predictor.fit(replace(past, fleet=predictor.fit_fleet(past.roads, past.trips)))
    return score_forecasts(
        past, journeys, partial(forecasts_along, predictor, model), common_jams(past.roads, past.trips)
    )


def score_forecasts(
    past: Past, journeys: Sequence[Trip], forecasts: Callable[[Trip], Iterable[Forecast]], common: Ints
) -> OutcomeShares:
    """Journeys with under two edges can meet no jam, and are left out."""
    outcomes = []
    for journey in (journey for journey in journeys if len(journey.edges) > 1):
        route = past.roads.to_junction[journey.edges]
        drawn = stream(past.seed, "jam", journey.name).choice(route[min(_CLEAR_JUNCTIONS, len(route) - 1) :])
        # A jam where the journey starts is behind it.
        jams = np.union1d(np.setdiff1d(common, route[:1]), drawn)
        outcomes.append(judge(past.roads, route, forecasts(journey), jams))
    return {rule: np.array([[one[rule] == name for name in OUTCOMES] for one in outcomes]).mean(0) for rule in RULES}


def forecasts_along(predictor: Predictor[Any, Any], model: Any, journey: Trip) -> Iterator[Forecast]:
    """One for each edge. As in the thesis, the path so far is the start of the journey's final match."""
    known = np.maximum(journey.fixes.time_s.searchsorted(journey.entered_s, "right"), 1).tolist()
    state = None
    for step, (seen, count) in enumerate(zip([0, *known], known, strict=False)):
        path = journey.edges[: step + 1].copy(), journey.entered_s[: step + 1].copy()
        now = Progress(journey.departure, journey.fixes[:count], seen, *path, offset_m=0.0)
        if step == 0:
            state = predictor.start(model, now)
        yield predictor.forecast(model, state, now)


def judge(roads: RoadGraph, route: Edges, forecasts: Iterable[Forecast], jams: Edges) -> dict[JunctionRule, str]:
    """The outcome under each rule. `route` lists junctions, and the car is at each in turn for its forecast."""
    outcomes: dict[JunctionRule, str] = {}
    for step, forecast in enumerate(forecasts):
        if step and route[step] in jams:
            return dict.fromkeys(RULES, "too late") | outcomes
        ahead = np.full((len(forecast.paths), RULES[-1].junctions - 1), -1)
        for row, path in zip(ahead, forecast.paths, strict=True):
            row[: len(path) - 1] = roads.to_junction[np.asarray(path[1 : len(row) + 1], int)]
        jammed = ahead[:, :, None] == jams
        for rule in (rule for rule in RULES if rule not in outcomes):
            chances = np.asarray(forecast.weights) @ jammed[:, : rule.junctions - 1].any(axis=1)
            if chances.max() > rule.confidence:
                outcomes[rule] = "correct" if jams[chances.argmax()] in route[step + 1 :] else "false"
        if len(outcomes) == len(RULES):
            return outcomes
    raise ValueError("a journey must have a jam on its route, and a forecast for each of its junctions")


def common_jams(roads: RoadGraph, journeys: Sequence[Trip], past_fork: int = 1) -> Ints:
    """The thesis picks its five by eye, where routes differ. Ours lie on the usual branch of the forks that part most.

    Routes that meet again within ten junctions have not parted: that is the matcher wavering between parallel roads.
    """
    onward: defaultdict[int, Counter[tuple[int, ...]]] = defaultdict(Counter)
    for edges in (journey.edges.tolist() for journey in journeys):
        for step in range(len(edges) - _APART_JUNCTIONS):
            onward[edges[step]][tuple(edges[step + 1 : step + 1 + _APART_JUNCTIONS])] += 1
    forks = []
    for ways in (ways for ways in onward.values() if len(ways) > 1):
        usual = ways.most_common(1)[0][0]
        junctions = set(roads.to_junction[list(usual)])
        staying = sum(count for way, count in ways.items() if way[0] == usual[0])
        parting = sum(count for way, count in ways.items() if junctions.isdisjoint(roads.to_junction[list(way)]))
        forks.append((-min(staying, parting), usual[past_fork - 1]))
    jams: list[int] = []
    for parted, edge in sorted(forks):
        if parted and (np.linalg.norm(roads.end_xy_m[jams] - roads.end_xy_m[edge], axis=1) > _JAMS_APART_M).all():
            jams.append(edge)
    return roads.to_junction[jams[:_COMMON_JAMS]].astype(np.int64)
