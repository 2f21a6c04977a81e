"""The cached stage that works out a map's own traffic, or the user's."""

from functools import partial

from experiments.workers import Workers
from scenarios.city import City
from scenarios.settings.traffic import BackgroundSettings
from sim.traffic.city_traffic import CityTraffic, traffic_folder
from sim.traffic.given import given_traffic_folder


def begin_traffic(city: City, settings: BackgroundSettings, workers: Workers) -> None:
    """It is one long task, so a worker starts on it while the others plan trips."""
    workers.beside_next(partial(city_traffic, city, settings))


def city_traffic(city: City, settings: BackgroundSettings) -> CityTraffic:
    if city.sumo:
        return CityTraffic(given_traffic_folder(city, (), ()))
    own = settings.od, settings.counts
    folder = given_traffic_folder(city, *own) if any(own) else traffic_folder(city)
    return CityTraffic(folder, settings.level, settings.trips_per_day)
