"""A steady stream of cars that meets one jam on a highway."""

import numpy as np

from agents.plans import PlannedTrip
from scenarios.settings.scenario import Scenario
from sim.background import Stream
from sim.driving import drive
from sim.jams.jam import Jam
from sim.road import Car
from sim.runs import RunPlan, RunSettings
from tests.support.small_maps import edges_named, highway


def jam_run(folder, kind, severity, *, lanes=1, every_s=4, end_s=1000, side=False, drivers=(), gui=False, **settings):
    """A steady stream meets a jam 400 m into Near from second 400 on."""
    folder.mkdir(exist_ok=True)
    city = highway(folder, lanes)
    far, near, beyond, side_road = edges_named(city.roads, "Far", "Near", "Beyond", "Side")
    route = np.array([far, near, beyond])
    cars = [(at_s, Car(f"main{at_s}", route)) for at_s in range(0, end_s, every_s)]
    streams = [Stream(cars)]
    if side:
        joining = np.array([side_road, near, beyond])
        streams.append(Stream([(at_s, Car(f"side{at_s}", joining)) for at_s in range(0, end_s, 20)]))
    trips = [PlannedTrip(f"d{at_s}", f"d{at_s}-0-0", 0, at_s, route, 20.0, 100.0, 1.0) for at_s in drivers]
    plan = RunPlan("run", trips, [Jam("j", kind, int(near), 400.0, 400, end_s, severity)], streams)
    return city.roads, drive(city, RunSettings.of(Scenario(**settings)), plan, folder, gui=gui)
