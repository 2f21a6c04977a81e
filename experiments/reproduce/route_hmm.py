"""The study of the whole-route HMM against Froehlich and Krumm, on other drivers, since its own are private."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from experiments.pipeline.real_trips import RealTrips, real_trips
from experiments.reproduce.study import Row, StudyOptions, StudyTable
from predictors.contract import Progress
from predictors.methods.route_hmm import FroehlichKrumm, RouteHmm
from predictors.methods.route_hmm.closest_match import Lines
from predictors.methods.route_hmm.whole_routes import WholeRoutePredictor
from scenarios.city import City
from scenarios.errors import InputError
from scenarios.records import Bools, Floats, Ints, Trip
from scenarios.roads import RoadGraph
from scenarios.seeds import stream

_DRIVERS, _TRIPS, _ROUTES = 20, 1052, 51
_FOLDS = 10
_MILE_M = 1609.344
_LEAST_CONNECTED_SHARE = 0.9
_REPEAT_SHARE = 0.9
_SHARES = (0.35, 0.5, 0.65)
_MOMENTS = ("35% of the trip", "half the trip", "65% of the trip", "one mile")
_HALF = 1

# 130 ends in five clusters make about as many pairs as the paper has added routes.
_HMM = RouteHmm(most_ends=130)
_METHODS: dict[str, WholeRoutePredictor[Any]] = {
    "HMM": _HMM,
    "Froehlich and Krumm": FroehlichKrumm(tie_m=0),
    "Extension at weight 0.5": replace(_HMM, extension_weight=0.5),
    "Extension at weight 0.8": replace(_HMM, extension_weight=0.8),
    "No extension": replace(_HMM, extension_weight=0),
    "Peak and off-peak models": replace(_HMM, peak_split=True),
    "Only routes from the same start": replace(_HMM, same_start=True),
    "The same start, and no extension": replace(_HMM, same_start=True, extension_weight=0),
    "Froehlich and Krumm with ties, from the same start": FroehlichKrumm(same_start=True),
}
# For the first two methods, at each moment.
_PUBLISHED_ALL = (0.4969, 0.6252, None, 0.3193), (0.2994, 0.3854, None, 0.2304)
_PUBLISHED_REPEATED = (None, 0.9086, None, None), (None, None, 0.9086, None)


@dataclass(frozen=True)
class Protocol:
    """Trips, and the fold in which each is tested. Those in fold -1 are only trained on."""

    trips: Sequence[Trip]
    fold: Ints
    extend_from_all: bool
    """The paper extends its training set before it takes the test trips out, so their ends are joined too."""

    def folds(self) -> Iterator[tuple[list[Trip], Ints]]:
        for fold in np.unique(self.fold[self.fold >= 0]):
            kept = zip(self.trips, self.fold != fold, strict=True)
            yield [trip for trip, trained in kept if trained], np.flatnonzero(self.fold == fold)


def run(options: StudyOptions) -> list[StudyTable]:
    path, city = options.data_path("VED's weekly files"), options.city("Ann Arbor, Michigan")
    drivers = whole_trips(real_trips(path, city, "default", options.workers))
    protocols = plan_protocols(drivers, options.seed)
    tasks = [(method, protocol, city, options.seed) for method in _METHODS.values() for protocol in protocols.values()]
    measured = iter(options.workers.map(measure, tasks, "predicting routes"))
    overlaps = {name: [next(measured) for _ in protocols] for name in _METHODS}
    tested = [protocol.fold >= 0 for protocol in protocols.values()]
    repeated = [is_repeated(protocol) for protocol in protocols.values()]
    new = [test & ~again for test, again in zip(tested, repeated, strict=True)]

    def row(label: str, paper: float | None, method: str, moment: int, among: list[Bools], weighted: int = 0) -> Row:
        values = (found[chosen, moment, weighted] for found, chosen in zip(overlaps[method], among, strict=True))
        return Row(label, paper, [None if np.isnan(v).all() else float(np.nanmean(v)) for v in values])

    def by_moment(published: Sequence[Sequence[float | None]], among: list[Bools]) -> list[Row]:
        return [
            row(f"{method}, {_MOMENTS[moment]}", paper, method, moment, among)
            for method, papers in zip(_METHODS, published, strict=False)
            for moment, paper in enumerate(papers)
            if paper or moment == _HALF
        ]

    columns = list(protocols)
    counts = [
        Row("Drivers", _DRIVERS, [len({trip.driver for trip in p.trips}) for p in protocols.values()], "d"),
        Row("Trips", _TRIPS, [len(p.trips) for p in protocols.values()], ",d"),
        Row("Different routes", _ROUTES, [len(set(route_labels(p.trips))) for p in protocols.values()], "d"),
        Row("Test trips", None, [int(test.sum()) for test in tested], ",d"),
        Row("Of those, repeats of a training route", None, [int(again.sum()) for again in repeated], ",d"),
    ]

    def variations(among: list[Bools]) -> list[Row]:
        weighted = row("Routes weighted as in the forecast", None, "HMM", _HALF, among, weighted=1)
        return [*(row(method, None, method, _HALF, among) for method in list(_METHODS)[2:]), weighted]

    on_new = [row(f"{method}, half the trip", None, method, _HALF, new) for method in list(_METHODS)[:2]]
    return [
        StudyTable(
            "Trips", counts, columns,
            "The paper's data is private. These are the drivers with most trips in --data, pooled in one model. "
            "The folds follow the paper, and leak: they train on later trips, and on routes added between the test "
            "trips' own ends. The split by time tests each driver's last quarter, and does neither.",
        ),
        StudyTable(
            "Overlap with the true route, all trips", by_moment(_PUBLISHED_ALL, tested), columns,
            "The edges that the predicted routes share with the true one, over all their edges, driven ones included.",
        ),
        StudyTable("Overlap with the true route, repeated trips", by_moment(_PUBLISHED_REPEATED, repeated), columns),
        StudyTable("Overlap with the true route, new trips", on_new, columns),
        StudyTable("Variations at half the trip, all trips", variations(tested), columns),
        StudyTable("Variations at half the trip, repeated trips", variations(repeated), columns),
    ]  # fmt: skip


def whole_trips(matched: RealTrips) -> list[list[Trip]]:
    """The busiest drivers' trips that are matched in one piece, with the offline route, as the paper mends its own."""
    table = matched.table
    counts = np.bincount(table.driver, table.connected_m >= _LEAST_CONNECTED_SHARE * table.driven_m)
    drivers = []
    for driver in np.argsort(-counts, kind="stable")[:_DRIVERS]:
        trips = []
        for real in matched.load(matched.drivers[driver]):
            if len(real.truth) == 1 and real.connected_m >= _LEAST_CONNECTED_SHARE * real.driven_m:
                (track,) = real.truth
                entered_s = track.time_s[np.searchsorted(track.step, np.arange(len(track.route)))]
                trips.append(replace(real.trip, edges=track.route, entered_s=entered_s))
        drivers.append(trips)
    if max(map(len, drivers)) < _FOLDS:
        raise InputError(f"No driver in these traces has {_FOLDS} trips that are matched in one piece. Give more.")
    return [trips for trips in drivers if trips]


def route_labels(trips: Sequence[Trip]) -> list[int]:
    lines = Lines()
    return [lines.place(trip.fixes.xy_m, FroehlichKrumm().merge_m) for trip in trips]


def plan_protocols(drivers: Sequence[Sequence[Trip]], seed: int) -> dict[str, Protocol]:
    """As many trips as the paper has: each driver's first, or else a sample from as few routes as it has."""
    random = stream(seed, "route_hmm")
    first = [own[: _TRIPS // _DRIVERS + (number < _TRIPS % _DRIVERS)] for number, own in enumerate(drivers)]
    trips = [trip for own in first for trip in own]
    by_time = np.concatenate([np.where(np.arange(len(own)) < 0.75 * len(own), -1, 0) for own in first])
    every = [trip for own in drivers for trip in own]
    labels = np.array(route_labels(every))
    on_commonest = np.flatnonzero(np.isin(labels, np.argsort(-np.bincount(labels), kind="stable")[:_ROUTES]))
    regular = [every[trip] for trip in np.sort(random.permutation(on_commonest)[:_TRIPS])]
    return {
        f"{_FOLDS} folds": Protocol(trips, random.permutation(len(trips)) % _FOLDS, extend_from_all=True),
        "by time": Protocol(trips, by_time, extend_from_all=False),
        "commonest routes, folds": Protocol(regular, random.permutation(len(regular)) % _FOLDS, extend_from_all=True),
    }


def is_repeated(protocol: Protocol) -> Bools:
    """Whether each test trip shares nine in ten edges with a training trip, counted on the longer of the two."""
    repeated = np.zeros(len(protocol.trips), np.bool_)
    for training, tests in protocol.folds():
        known = [set(trip.edges.tolist()) for trip in training]
        for test in tests:
            edges = set(protocol.trips[test].edges.tolist())
            repeated[test] = any(len(edges & other) >= _REPEAT_SHARE * max(len(edges), len(other)) for other in known)
    return repeated


def measure(task: tuple[WholeRoutePredictor[Any], Protocol, City, int]) -> Floats:
    """The overlap by trip and moment: of the whole predicted set, and with the forecast's weights. NaN if untested."""
    method, protocol, city, seed = task
    roads, overlaps = city.roads, np.full((len(protocol.trips), len(_MOMENTS), 2), np.nan)
    untrained = method.untrained(seed)
    if protocol.extend_from_all and isinstance(method, RouteHmm):
        method.extend(untrained, roads, protocol.trips)
    for training, tests in protocol.folds():
        learned = method.train(deepcopy(untrained), roads, training)
        for test in tests:
            trip = protocol.trips[test]
            on_route = np.zeros(len(roads), np.bool_)
            on_route[trip.edges] = True
            for moment, now in _moments(trip, roads):
                routes, search = method.start_search(learned, roads, now)
                picked = method.predicted(routes, search, roads, now)
                lengths = routes.start[picked + 1] - routes.start[picked]
                owner = np.repeat(np.arange(len(picked)), lengths)
                rows = np.arange(len(owner)) + (routes.start[picked + 1] - lengths.cumsum())[owner]
                shared = np.bincount(owner, on_route[routes.edges[rows]], len(picked))
                weights = np.stack([np.ones(len(picked)), routes.shares(picked)])
                overlaps[test, moment] = weights @ shared / (weights @ lengths) if len(picked) else 0.0
    return overlaps


def _moments(trip: Trip, roads: RoadGraph) -> Iterator[tuple[int, Progress]]:
    """The trip as known on entering the edge that holds each share of its length, and its first mile if it has one."""
    end_m = np.cumsum(roads.length_m[trip.edges])
    for moment, driven_m in enumerate([*(share * end_m[-1] for share in _SHARES), _MILE_M]):
        if driven_m < end_m[-1]:
            count = int(np.searchsorted(end_m, driven_m)) + 1
            fixes = trip.fixes[: int(np.searchsorted(trip.fixes.time_s, trip.entered_s[count - 1])) + 1]
            yield moment, Progress(trip.departure, fixes, 0, trip.edges[:count], trip.entered_s[:count], 0.0)
