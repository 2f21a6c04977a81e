"""Incidents on a road with one way round."""

import math

import numpy as np

from scenarios.settings.closed_loop import ClosedLoopSettings
from scenarios.settings.scenario import Scenario
from sim.closed_loop.demand import Flows
from sim.closed_loop.incident import Incident
from sim.closed_loop.run import drive_incident
from sim.jams.jam import Jam
from sim.runs import RunSettings
from sim.traffic.city_traffic import CityTraffic, traffic_folder
from tests.support.small_maps import city_of, draw_map, edges_named

DIRECT, ROUND = ("Far", "In", "Main", "Out"), ("Far", "In", "Bypass", "Neck", "Out")
LOCAL = ("Side", "Bypass", "Neck", "Out")
ALL = {*DIRECT, *ROUND, *LOCAL}
NOBODY = {"navigation_share": 0, "turn_away_share": 0, "compliance": 1, "reaction_s": 0, "approach_speed_share": 1}
FORK_M, NECK_MPS = 2400, 5 / 3.6


def fork_city(folder):
    """One-way at 54 km/h. Far (2,000 m) and In (400 m) fork into Main (900 m) and Bypass, which meet again at Out.

    Bypass also takes the cars of Side, and ends in Neck: 30 m at walking pace, which passes 545 cars an hour.
    """
    points = {0: (-2000, 0), 1: (0, 0), 2: (400, 0), 3: (1300, 0), 4: (1800, 0), 5: (400, -200), 6: (1300, -200)}
    points |= {7: (900, 600), 8: (1300, -40), 9: (0, -400)}
    ways = {"Far": (10, 1), "In": (1, 2), "Main": (2, 3), "Bypass": (2, 5, 6, 8), "Neck": (8, 3), "Side": (9, 2)}
    ways |= {"Out": (3, 4), "Back": (4, 7, 10)}
    other = {"Neck": {"maxspeed": "5"}, "Out": {"lanes": "2"}, "Side": {"highway": "tertiary"}}
    tags = {"oneway": "yes", "lanes": "1", "maxspeed": "54", "highway": "primary"}
    drawn = [(path, tags | {"name": name} | other.get(name, {})) for name, path in ways.items()]
    return city_of(draw_map(points | {10: points[0]}, drawn), folder)


def incident_on(city, departures_s, *, on="Main", severity=1.0, end_s=900, area=ALL, spare_per_h=1e6):
    """A jam from second 300 on, and the departures on each route."""
    roads, (edge,) = city.roads, edges_named(city.roads, on)
    jam = Jam("j", "slowdown" if severity < 1 else "full_closure", int(edge), 400.0, 300, end_s, severity)
    flows = Flows.without_past([edges_named(roads, *way) for way in departures_s], np.ones(len(departures_s)))
    route_of = np.repeat(np.arange(len(departures_s)), list(map(len, departures_s.values())))
    usual_per_h, depart_s = np.zeros(len(roads)), np.concatenate(list(departures_s.values())).astype(float)
    in_area, until_s = np.isin(roads.street, list(area)), max(end_s, int(depart_s.max()))
    return Incident(
        jam, until_s, in_area, roads.travel_s, usual_per_h, usual_per_h + spare_per_h, flows, route_of, depart_s
    )


class Script:
    """Warns the cars of the first route once they have come this far and a queue is reported."""

    def __init__(self, at_m):
        self.at_m = at_m

    def earliest_m(self, route):
        return math.inf if route else 0

    def next_warning_m(self, route, along_m, queue):
        return self.at_m, 0


def drive(city, incident, warned_at_m=None, *, scenario=None, watch=lambda *_: None, **response):
    def equip(travellers, drivers):
        if warned_at_m is not None:
            drivers.equip(Script(warned_at_m))
        watch(travellers, drivers)

    settings, traffic = RunSettings.of(Scenario(**scenario or {})), CityTraffic(traffic_folder(city))
    return drive_incident(city, traffic, settings, incident, ClosedLoopSettings(**NOBODY | response), equip)


def delays_h(city, incident, *outcomes):
    clear = drive_incident(city, CityTraffic(traffic_folder(city)), RunSettings.of(Scenario()), incident, None)
    return [(outcome.took_s - clear.took_s).sum() / 3600 for outcome in outcomes]


def with_queue(city, departures_s, *, on="Main", **settings):
    """These cars, behind twenty that stand at a closure until second 900."""
    return incident_on(city, {DIRECT: departures_s, (on,): range(300, 360, 3)}, on=on, **settings)
