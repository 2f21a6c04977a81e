"""The city's traffic in the cache, worked out once for each map."""

import gzip
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import cast
from xml.etree import ElementTree as ET

from scenarios.city import City
from scenarios.network.parts import NetworkParts
from scenarios.runtime import cache
from sim.traffic.assignment import usual_day
from sim.traffic.capacity import Junctions
from sim.traffic.day import DayTraffic


@dataclass(frozen=True)
class CityTraffic:
    """A handle on a map's traffic at a scenario's level. It is cheap to send to a worker."""

    folder: Path
    level: float = 1.0
    local_errands: int = 0

    @property
    def usual(self) -> DayTraffic:
        return _usual(self.folder)

    @property
    def day(self) -> DayTraffic:
        return _scaled(self)

    @property
    def network_parts(self) -> NetworkParts:
        return _network_parts(self.folder)


def traffic_folder(city: City) -> Path:
    return cache.cached_folder(cache.entry_for("traffic", _work_out, city), partial(_work_out, city))


def _work_out(city: City, folder: Path) -> None:
    network = gzip.decompress(city.network.read_bytes())
    cache.write_record(folder / "network", NetworkParts.of(network))
    junctions = Junctions.read(ET.fromstring(network), city.roads)
    cache.write_record(folder, usual_day(city.roads, city.place_chances, junctions))


@lru_cache(maxsize=1)
def _usual(folder: Path) -> DayTraffic:
    return cast("DayTraffic", cache.read_record(folder))


@lru_cache(maxsize=1)
def _scaled(traffic: CityTraffic) -> DayTraffic:
    return traffic.usual.scaled(traffic.level, traffic.local_errands)


@lru_cache(maxsize=1)
def _network_parts(folder: Path) -> NetworkParts:
    return cast("NetworkParts", cache.read_record(folder / "network"))
