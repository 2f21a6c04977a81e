"""A city: the SUMO network, the road graph and the places made from one map, kept in the cache."""

import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import cast

import numpy as np

from scenarios import cache
from scenarios.area import MAX_AREA_KM2, Box, DrivingSide, driving_side_at, time_zone_at
from scenarios.errors import InputError
from scenarios.places import Sites, place_chances
from scenarios.records import Floats
from scenarios.roads import RoadGraph
from scenarios.settings import MapSettings

_NETWORK = "city.net.xml.gz"
_LEAST_CORE_M = 2000.0


@dataclass(frozen=True)
class _Contents:
    roads: RoadGraph
    place_chances: Floats
    time_zone: str
    notes: list[str]


@dataclass(frozen=True)
class City:
    """A handle on a built city. It is cheap to send to a worker, which loads the contents once."""

    folder: Path

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def network(self) -> Path:
        return self.folder / _NETWORK

    @property
    def roads(self) -> RoadGraph:
        return _load(self.folder).roads

    @property
    def place_chances(self) -> Floats:
        return _load(self.folder).place_chances

    @property
    def time_zone(self) -> str:
        return _load(self.folder).time_zone

    @property
    def notes(self) -> list[str]:
        """What was dropped from the map, with counts."""
        return _load(self.folder).notes


@lru_cache(maxsize=2)
def _load(folder: Path) -> _Contents:
    return cast("_Contents", cache.read_record(folder))


def build_city(settings: MapSettings) -> City:
    source = map_file(settings)
    key = cache.digest(cache.file_digest(source), settings.box, settings.driving_side, cache.code_digest(__name__))
    return City(cache.cached_folder(cache.entry("cities", key), lambda draft: _build(source, settings, draft)))


def map_file(settings: MapSettings) -> Path:
    """The user's file, else the download of their place or box, else the demo town."""
    if file := settings.network or settings.osm:
        if not file.is_file():
            raise InputError(f"There is no map file {file}. Check its path.")
        return file
    if area := settings.place or settings.box:
        from scenarios.osm.download import downloaded_map

        return downloaded_map(area)
    from scenarios.osm.demo_town import demo_town

    folder = cache.entry("demo-town", cache.code_digest("scenarios.osm"))
    return cache.cached_folder(folder, lambda draft: demo_town().write(draft / "demo.osm")) / "demo.osm"


def _build(source: Path, settings: MapSettings, folder: Path) -> None:
    if settings.network:
        roads, sites, notes = _from_network(source, folder / _NETWORK), Sites(), list[str]()
    else:
        roads, sites, notes = _from_osm(source, settings.box, settings.driving_side, folder / _NETWORK)
    core_m = roads.length_m[roads.in_core].sum()
    if core_m < _LEAST_CORE_M:
        raise InputError(
            f"Only {core_m:.0f} m of the roads in {source} can be driven both to and from. "
            "Give a larger area, or one whose roads are joined."
        )
    notes.append(
        f"{np.count_nonzero(~roads.in_core):,} of {len(roads):,} edges cannot be both reached and left, "
        "and get no places or jams"
    )
    time_zone = time_zone_at(*roads.projection.to_lonlat(roads.shape_xy_m.mean(axis=0)))
    cache.write_record(folder, _Contents(roads, place_chances(roads, sites), time_zone, notes))


def _from_network(source: Path, network: Path) -> RoadGraph:
    import gzip

    from scenarios.sumo_network import read_network

    roads = read_network(source)
    with (
        source.open("rb") as file,
        network.open("wb") if source.suffix == ".gz" else gzip.open(network, "wb") as copy,
    ):
        shutil.copyfileobj(file, copy)
    return roads


def _from_osm(
    source: Path, box: Box | None, side: DrivingSide | None, network: Path
) -> tuple[RoadGraph, Sites, list[str]]:
    from scenarios.osm.extract import car_roads, read_osm
    from scenarios.osm.netconvert import write_network
    from scenarios.osm.site_tags import find_sites
    from scenarios.sumo_network import read_network

    elements = read_osm(source, box)
    streets = car_roads(elements)
    if not streets.ways:
        where = f" inside the box {list(box)} (west, south, east, north)" if box else ""
        raise InputError(f"{source} has no roads open to cars{where}. Give a map that covers the area.")
    lonlat = np.array([node[:2] for node in streets.nodes.values()])
    # Percentiles, since an extract often keeps a few long roads that run far outside it.
    if (area_km2 := Box(*np.percentile(lonlat, [1, 99], axis=0).ravel()).area_km2) > MAX_AREA_KM2:
        raise InputError(
            f"{source} covers {area_km2:,.0f} km², and the limit is {MAX_AREA_KM2:,}. Set map.box to a part."
        )
    lon, lat = lonlat.mean(axis=0)
    write_network(streets, (lon, lat), side or driving_side_at(lon, lat), network)
    roads = read_network(network)
    ways = [key for key, way in elements.ways.items() if "highway" in way.tags]
    dropped = sum(key not in streets.ways for key in ways)
    notes = [f"dropped {dropped:,} of {len(ways):,} ways: not for cars, or outside the area"]
    return roads, find_sites(elements, roads.projection), notes
