"""Checking a scenario against its map, and saying what it holds."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from agents.commute import Commute, find_commutes
from agents.plans import PlannedTrip
from experiments.checking.jam_trials import try_placed_jams
from experiments.checking.picture import Routes, draw_scenario, refuse_foreign
from experiments.output.traffic_words import counted, fit_words, hours_covered, worst_fits
from experiments.pipeline.planning import Plans, plan_trips
from experiments.pipeline.traffic import city_traffic
from experiments.workers import InProcess
from scenarios.city import City, build_city
from scenarios.errors import InputError
from scenarios.network.route_files import require_route_files
from scenarios.roads import RoadGraph
from scenarios.roads.drawing import extent
from scenarios.settings.maps import MapSettings
from scenarios.settings.scenario import Scenario
from scenarios.settings.spots import clock_of
from scenarios.sites.jam_sites import can_hold_jam, placed_sites
from scenarios.sites.spots import find_spot, road_name
from sim.jams.calendar import jam_calendar
from sim.runs import group_days
from sim.traffic.city_traffic import CityTraffic
from sim.traffic.day import Hour
from sim.traffic.given import flows_of
lazy from scenarios.osm.download import downloaded_place

_MOST_ROUTES_NAMED = 3


def check_scenario(scenario: Scenario, picture: Path) -> list[str]:
    """Build the city and its traffic, try the placed jams, and draw the picture. Return the findings as sentences."""
    refuse_foreign(picture)
    require_route_files(scenario.background.route_files)
    city = build_city(scenario.map)
    roads, commutes = city.roads, find_commutes(city.roads, scenario.drivers)
    jams = [(edge, float(roads.offset_of(edge, lane_m))) for edge, lane_m, _ in placed_sites(roads, scenario.jams)]
    jams += [find_spot(roads, jam, roads.in_core) for jam in scenario.replay.jams]
    traffic, plans = city_traffic(city, scenario.background), _plans(city, scenario)
    routes = {commute: _routes_to_work(roads, commute, plans) for commute in commutes}
    draw_scenario(city, scenario, traffic.day, routes, jams, picture)
    return [
        *_place_found(scenario.map),
        *_of_map(city, scenario),
        *_of_traffic(traffic),
        *(_of_commute(roads, commute, own) for commute, own in routes.items()),
        *(
            f"jam {number} is on {road_name(roads, edge)}, SUMO edge {roads.sumo_id[edge]}"
            for number, (edge, _) in enumerate(jams)
        ),
        *_of_jams(city, scenario, traffic, plans),
    ]


def _plans(city: City, scenario: Scenario) -> Plans:
    """Drawn drivers matter only to placed jams."""
    drivers = scenario.drivers if scenario.jams.placed else scenario.drivers.model_copy(update={"count": 0})
    return plan_trips(city, scenario.model_copy(update={"drivers": drivers}), InProcess())


def _routes_to_work(roads: RoadGraph, commute: Commute, trips: Iterable[PlannedTrip]) -> Routes:
    home, work = ((place.edge, roads.opposite[place.edge]) for place in (commute.home, commute.work))
    own = (trip.route.tolist() for trip in trips if trip.driver == commute.name)
    return Counter(tuple(route) for route in own if route[0] in home and route[-1] in work)


def _place_found(settings: MapSettings) -> list[str]:
    """A search may find a county, or another town of the same name."""
    if not settings.place or settings.file:
        return []
    return [f"'{settings.place}' was found as {found}"] if (found := downloaded_place(settings.place)) else []


def _of_map(city: City, scenario: Scenario) -> list[str]:
    roads, time_zone = city.roads, scenario.map.time_zone or city.time_zone
    width_km, height_km = np.ptp(roads.shape_xy_m, axis=0) / 1000
    return [
        f"{width_km:.1f} by {height_km:.1f} km, time zone {time_zone}, driving on the {city.driving_side}",
        f"the roads lie in box = {[round(degrees, 4) for degrees in extent(roads)]}",
        f"{len(roads):,} edges, {roads.length_m.sum() / 1000:,.0f} km in all; {roads.ends_at_signal.sum():,} end at a "
        f"signal, and {can_hold_jam(roads).sum():,} can hold a jam",
        *city.notes,
    ]


def _of_traffic(traffic: CityTraffic) -> Iterator[str]:
    day = traffic.day
    per_h = np.array([day.edge_flow(Hour(False, hour)) for hour in range(24)])
    hour, edge = np.unravel_index((per_h * day.covered[:, None]).argmax(), per_h.shape)
    if per_h.any():
        yield (
            f"the traffic drives {day.covered @ per_h @ day.roads.length_m / 1000:,.0f} km on a weekday; it is "
            f"heaviest on {road_name(day.roads, int(edge))} in hour {hour}, with {per_h[hour, edge]:,.0f} cars an hour"
        )
    if covered := hours_covered(day):
        yield f"it runs only {covered}, so jams are drawn then, and stand for the other hours too"
    if len(flows := flows_of(traffic)):
        yield fit_words(flows)
        yield from (f"  {line}" for line in worst_fits(flows).to_string(index=False).splitlines())


def _of_commute(roads: RoadGraph, commute: Commute, routes: Routes) -> str:
    ways = [
        f"{count / routes.total():.0%} by a route of {roads.length_m[list(route)].sum() / 1000:.1f} km"
        for route, count in routes.most_common(_MOST_ROUTES_NAMED)
    ]
    return (
        f"{commute.name} leaves {road_name(roads, commute.home.edge)} for {road_name(roads, commute.work.edge)} at "
        f"{clock_of(round(3600 * commute.leaves_h))}: {', '.join([counted(routes.total(), 'commute'), *ways])}"
    )


def _of_jams(city: City, scenario: Scenario, traffic: CityTraffic, plans: Plans) -> list[str]:
    try:
        calendar = jam_calendar(traffic, scenario, [run for run in group_days(city.roads, scenario) if run.is_test])
    except InputError as error:  # the file may be meant for a replay or an export
        return [f"a simulation would stop: {error}"]
    drawn = Counter(dated.jam.kind for dated in calendar if dated.placed is None)
    kinds = ", ".join(counted(count, kind.replace("_", " ")) for kind, count in drawn.most_common())
    return [
        *([f"the drawn jams are {kinds}"] if drawn else []),
        *try_placed_jams(city, scenario, traffic, calendar, plans),
    ]
