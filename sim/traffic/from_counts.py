"""Fitting a day's traffic to counts: routeSampler.py draws anew the trips that the counts would have seen."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree as ET

import numpy as np
import pandas as pd

from scenarios.city import City
from scenarios.demand.counts import Count
from scenarios.demand.periods import HOUR_S
from scenarios.errors import InputError
from scenarios.network.packed_files import top_elements
from scenarios.network.sumo_programs import run_program
from scenarios.records import Floats
from scenarios.roads import RoadGraph, routes_from, routes_to
from scenarios.seeds import stream
from scenarios.sites.places import Use
from scenarios.sites.spots import road_name
from sim.traffic.day import DayTraffic, covered_shares, spans_of
from sim.traffic.fit import flow_table, hourly_shares, require_few_enough
from sim.traffic.survey import survey_cars

_Route = tuple[int, ...]
_Site = tuple[int, ...]
"""The edges of a count."""
_Cars = Counter[tuple[int, _Route]]

_LEAST_ROUTES = 10
_TYPICAL_LEG_S = 200.0
_LAST_RESORT = 1e-3
_MOST_PER_LANE_H = 3000
_LONGEST_WAIT_S = 600


class _Candidate(NamedTuple):
    route: _Route
    per_h: Floats
    """Before the fit, by hour."""


class _CountedRoads:
    """Finds the counted roads along a route."""

    def __init__(self, sites: Iterable[_Site]) -> None:
        self._from_edge = defaultdict[int, list[_Site]](list)
        for site in sites:
            self._from_edge[site[0]].append(site)

    def along(self, route: _Route) -> list[tuple[int, _Site]]:
        """Each with the step at which it begins."""
        begun = ((step, site) for step, edge in enumerate(route) for site in self._from_edge.get(edge, ()))
        return [(step, site) for step, site in begun if route[step : step + len(site)] == site]


def hourly_counts(roads: RoadGraph, counts: Sequence[Count]) -> dict[_Site, Floats]:
    """The mean flow of each hour, or NaN. A part of an hour stands for all of it."""
    vehicles, hours = (defaultdict[_Site, Floats](lambda: np.zeros(24)) for _ in range(2))
    for site, period, number in counts:
        vehicles[site] += number * hourly_shares(period)
        hours[site] += covered_shares([period])
    wanted = {site: vehicles[site] / np.where(hours[site] > 0, hours[site], np.nan) for site in vehicles}
    for (edge, *_), per_h in wanted.items():
        if (most := np.nanmax(per_h)) > _MOST_PER_LANE_H * roads.lanes[edge]:
            raise InputError(
                f"{road_name(roads, edge)} has {most:,.0f} vehicles in hour {np.nanargmax(per_h)}, which is "
                f"{most / roads.lanes[edge]:,.0f} a lane and more than any road carries. Give each direction's count, "
                "and check its period and the road that it fell on."
            )
    return wanted


def counted_traffic(
    city: City, prior: DayTraffic, wanted: Mapping[_Site, Floats], scratch: Path
) -> tuple[DayTraffic, pd.DataFrame]:
    """And its table of flows."""
    require_few_enough(np.nansum(list(wanted.values())))
    sites, rng = _CountedRoads(wanted), stream(0, "counts")
    candidates, kept = [], np.ones((len(prior.purpose), 24), bool)
    for number in np.unique(prior.route_of[np.isin(prior.edges, [site[0] for site in wanted])]).tolist():
        if passed := sites.along(route := tuple(prior.route(number).tolist())):
            kept[number] = np.isnan([wanted[site] for _, site in passed]).all(axis=0)
            shares = prior.by_hour[0, :, prior.purpose[number]]
            candidates.append(_Candidate(route, prior.cars_per_day[number] * (shares + _LAST_RESORT * shares.mean())))
    cars = _sample(city.roads, _grouped(city, sites, wanted, candidates, rng), wanted, rng, scratch)
    counted = np.flatnonzero(np.isfinite(list(wanted.values())).any(axis=0)).tolist()
    spans_s = spans_of([*np.flatnonzero(prior.covered).tolist(), *counted]) if prior.spans_s else ()
    day = _joined(_in_hours(prior, kept), DayTraffic.of_routes(city.roads, prior.junctions, cars, spans_s))
    return day, _compare(city, sites, wanted, cars, rng, scratch)


def _grouped(
    city: City, sites: _CountedRoads, wanted: Iterable[_Site], candidates: list[_Candidate], rng: np.random.Generator
) -> list[list[_Candidate]]:
    """By the counts that they pass, which is all that routeSampler.py looks at. It is slow with many routes."""
    passing = Counter(site for one in candidates for _, site in sites.along(one.route))
    rare = (site for site in wanted if passing[site] < _LEAST_ROUTES)
    local = [_Candidate(route, np.full(24, 0.1)) for site in rare for route in _routes_through(city, site, rng)]
    groups = defaultdict[tuple[_Site, ...], list[_Candidate]](list)
    for one in (*candidates, *local):
        passed = sites.along(one.route)
        groups[tuple(sorted(site for _, site in passed))].append(one)
        # Where neighbouring counts differ, cars must begin or end between them.
        for step, site in passed if len(passed) > 1 else ():
            first = max((at + 1 for at, _ in passed if at < step), default=0)
            ends = (at + len(other) - 1 for at, other in passed if at + len(other) > step + len(site))
            piece = one.route[first : min(ends, default=None)]
            own = tuple(sorted(site for _, site in sites.along(piece)))
            groups[own].append(_Candidate(piece, _LAST_RESORT * one.per_h))
    return list(groups.values())


def _routes_through(city: City, site: _Site, rng: np.random.Generator) -> Iterator[_Route]:
    """From homes nearby to places nearby, for a road that the city's routes seldom take."""
    legs = []
    for tree, use in ((routes_to(city.roads, site[0]), Use.HOME), (routes_from(city.roads, site[-1]), Use.VISIT)):
        odds = city.place_chances[use] * np.exp(-tree.cost / _TYPICAL_LEG_S)
        ends = rng.choice(len(odds), _LEAST_ROUTES, p=odds / odds.sum()).tolist() if odds.any() else []
        legs.append([tree.route(end).tolist() for end in ends] or [[]] * _LEAST_ROUTES)
    for before, after in zip(*legs, strict=True):
        yield (*before[:-1], *site, *after[1:])


def _sample(
    roads: RoadGraph, groups: list[list[_Candidate]], wanted: Mapping[_Site, Floats], rng: np.random.Generator,
    scratch: Path,
) -> _Cars:  # fmt: skip
    per_h = [np.array([one.per_h for one in group]) for group in groups]
    counted = np.isfinite(list(wanted.values())).any(axis=0)
    spelt = [_spelt(roads, group[0].route) for group in groups]
    routes, edge_data, turn_data = ET.Element("routes"), ET.Element("data"), ET.Element("data")
    for number, edges in enumerate(spelt):
        ET.SubElement(routes, "route", id=str(number), edges=edges, probability=str(per_h[number][:, counted].sum()))
    for hour in np.flatnonzero(counted).tolist():
        times = {"begin": str(HOUR_S * hour), "end": str(HOUR_S * (hour + 1))}
        on_edges, on_turns = (ET.SubElement(data, "interval", times) for data in (edge_data, turn_data))
        for site in (site for site in wanted if np.isfinite(wanted[site][hour])):
            (first, *onward), count = roads.sumo_id[list(site)].tolist(), str(round(wanted[site][hour]))
            if onward:
                via = {"via": " ".join(onward[:-1])} if onward[1:] else {}
                ET.SubElement(on_turns, "edgeRelation", {"from": first, "to": onward[-1], "count": count} | via)
            else:
                ET.SubElement(on_edges, "edge", id=first, entered=count)
    arguments = ["--weighted", "--write-flows", "number", "--output-file", "sampled.xml"]
    for option, root in (("route-files", routes), ("edgedata-files", edge_data), ("turn-files", turn_data)):
        ET.ElementTree(root).write(scratch / f"{option}.xml", encoding="utf-8")
        arguments += [f"--{option}", f"{option}.xml"]
    run_program("routeSampler.py", arguments, scratch, "routeSampler.py cannot fit them")
    cars, group_of = _Cars(), {edges: number for number, edges in enumerate(spelt)}
    for flow in (element for element in top_elements(scratch / "sampled.xml") if element.tag == "flow"):
        group, hour = group_of[flow[0].attrib["edges"]], int(float(flow.attrib["begin"]) // HOUR_S)
        odds = per_h[group][:, hour]
        for member in rng.choice(len(odds), int(flow.attrib["number"]), p=odds / odds.sum()).tolist():
            cars[hour, groups[group][member].route] += 1
    return cars


def _in_hours(traffic: DayTraffic, kept: np.ndarray) -> DayTraffic:
    """Each route only in the hours that are kept for it. Routes that keep all stay in their columns."""
    by_hour, changed = traffic.by_hour, np.flatnonzero(~kept.all(axis=1))
    kinds, column = np.unique(np.column_stack([traffic.purpose, kept])[changed], axis=0, return_inverse=True)
    purpose = traffic.purpose.copy()
    purpose[changed] = by_hour.shape[2] + column
    return replace(traffic, purpose=purpose, by_hour=np.dstack([by_hour, by_hour[..., kinds[:, 0]] * kinds[:, 1:].T]))


def _joined(one: DayTraffic, other: DayTraffic) -> DayTraffic:
    return replace(
        other,
        route_start=np.append(one.route_start[:-1], len(one.edges) + other.route_start),
        edges=np.append(one.edges, other.edges),
        purpose=np.append(one.purpose, one.by_hour.shape[2] + other.purpose),
        is_local=np.append(one.is_local, other.is_local),
        cars_per_day=np.append(one.cars_per_day, other.cars_per_day),
        by_hour=np.dstack([one.by_hour, other.by_hour]),
    )


def _compare(
    city: City,
    sites: _CountedRoads,
    wanted: Mapping[_Site, Floats],
    cars: _Cars,
    rng: np.random.Generator,
    scratch: Path,
) -> pd.DataFrame:
    """Each car sets out so as to reach its first count within its hour, on a clock that is an hour ahead."""
    roads, vehicles = city.roads, list[ET.Element]()
    routed, simulated = Counter[tuple[_Site, int]](), Counter[tuple[_Site, int]]()
    for (hour, route), number in cars.items():
        passed = sites.along(route)
        routed.update({(site, hour): number for _, site in passed})
        lead_s = min(roads.travel_s[list(route[: passed[0][0] + 1])].sum(), HOUR_S)
        way = ET.Element("route", edges=_spelt(roads, route))
        for depart_s in HOUR_S * (1 + hour + rng.random(number)) - lead_s:
            vehicles.append(ET.Element("vehicle", id=str(len(vehicles)), depart=f"{depart_s:.1f}", departSpeed="max"))
            vehicles[-1].append(way)
    for car in survey_cars(city, scratch, vehicles, {"max-depart-delay": _LONGEST_WAIT_S}):
        passed = sites.along(car.route[: len(car.left_s)])
        simulated.update((site, int(car.left_s[step] // HOUR_S) - 1) for step, site in passed)
    rows = [
        (str(roads.street[site[0]]), _spelt(roads, site), hour, per_h[hour], routed[site, hour], simulated[site, hour])
        for site, per_h in wanted.items()
        for hour in np.flatnonzero(np.isfinite(per_h)).tolist()
    ]
    return flow_table(("street", "edge"), rows)


def _spelt(roads: RoadGraph, route: _Route) -> str:
    return " ".join(roads.sumo_id[list(route)])
