"""A city: the SUMO network, the road graph and the places made from one map, kept in the cache."""

import gzip
import shutil
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal, cast

import numpy as np

from scenarios.area import MAX_AREA_KM2, Box, DrivingSide, driving_side_at, time_zone_at
from scenarios.errors import InputError, blaming
from scenarios.network.packed_files import open_unpacked
from scenarios.network.sumocfg.configuration import read_configuration
from scenarios.network.sumocfg.scenario import SumoScenario, copy_scenario
from scenarios.records import Floats
from scenarios.roads import RoadGraph
from scenarios.runtime import cache
from scenarios.settings.maps import MapSettings
from scenarios.sites.places import Sites, place_chances
lazy from scenarios.network.reading import IN_THE_ATLANTIC, driving_side_of, read_network
lazy from scenarios.osm.car_roads import car_roads
lazy from scenarios.osm.demo_town import write_demo_town
lazy from scenarios.osm.download import downloaded_map
lazy from scenarios.osm.extract import read_osm
lazy from scenarios.osm.netconvert import write_network
lazy from scenarios.osm.site_tags import find_sites

_NETWORK = "city.net.xml.gz"
_LEAST_CORE_M = 2000.0

_Kind = Literal["osm", "network", "sumo"]


@dataclass(frozen=True)
class _CityRecord:
    roads: RoadGraph
    place_chances: Floats
    time_zone: str
    driving_side: DrivingSide
    notes: list[str]


@dataclass(frozen=True)
class City:
    """A handle on a built city. It is cheap to send to a worker, which loads the contents once."""

    folder: Path
    sumo: SumoScenario | None = None
    """The user's scenario that it is the network of."""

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
    def driving_side(self) -> DrivingSide:
        return _load(self.folder).driving_side

    @property
    def notes(self) -> list[str]:
        """What was dropped from the map or ignored in it, with counts."""
        return [*_load(self.folder).notes, *(self.sumo.facts.notes if self.sumo else ())]


@lru_cache(maxsize=2)
def _load(folder: Path) -> _CityRecord:
    return cast("_CityRecord", cache.read_record(folder))


def build_city(settings: MapSettings) -> City:
    source, sumo = map_file(settings), None
    kind: _Kind = "sumo" if settings.sumo else "network" if settings.network else "osm"
    if settings.sumo:
        with blaming("map.sumo"):
            source, sumo = (given := read_configuration(source)).network, copy_scenario(given)
    work = partial(_build, source, kind, settings.box, settings.driving_side)
    return City(cache.cached_folder(cache.entry_for("cities", work), work), sumo)


def map_file(settings: MapSettings) -> Path:
    """The user's file, else the download of their place or box, else the demo town."""
    used, *unread = [key for key in ("sumo", "network", "osm", "box") if getattr(settings, key)] or [""]
    if used in ("sumo", "network") and unread:
        raise InputError(f"map.{unread[0]} would not be read: map.{used} is used whole and as it is. Give one of them.")
    if file := settings.file:
        if not file.is_file():
            raise InputError(f"There is no map file {file}. Check its path.")
        return file
    if area := settings.place or settings.box:
        return downloaded_map(area)
    return cache.cached_folder(cache.entry_for("demo-town", write_demo_town), write_demo_town) / "demo.osm"


def _build(source: Path, kind: _Kind, box: Box | None, wanted_side: DrivingSide | None, folder: Path) -> None:
    if kind == "osm":
        roads, sites, notes = _from_osm(source, box, wanted_side, folder / _NETWORK)
    else:
        roads, sites, notes = _from_network(source, folder / _NETWORK, anywhere=kind == "sumo")
    side = driving_side_of(folder / _NETWORK)
    if wanted_side not in (None, side):
        raise InputError(
            f"map.driving_side is {wanted_side}, but {source} is built for driving on the {side}. "
            "Leave the key out, or build the network again with netconvert's --lefthand set to suit."
        )
    core_m = roads.length_m[roads.in_core].sum()
    if core_m < _LEAST_CORE_M:
        raise InputError(
            f"Only {core_m:.0f} m of the roads in {source} can be driven both to and from, so drivers could not "
            "live there. Give a larger area, or one whose roads are joined."
        )
    notes.append(
        f"{np.count_nonzero(~roads.in_core):,} of {len(roads):,} edges cannot be both reached and left, "
        "and get no places or jams"
    )
    time_zone = time_zone_at(*roads.projection.to_lonlat(roads.shape_xy_m.mean(axis=0)))
    cache.write_record(folder, _CityRecord(roads, place_chances(roads, sites), time_zone, side, notes))


def _from_network(source: Path, network: Path, *, anywhere: bool) -> tuple[RoadGraph, Sites, list[str]]:
    roads = read_network(source, anywhere=anywhere)
    with open_unpacked(source) as file, gzip.open(network, "wb", compresslevel=1) as copy:
        shutil.copyfileobj(file, copy)
    drawn_m = roads.lane_end_m - roads.lane_start_m
    stretched = np.count_nonzero(~np.isclose(roads.lane_length_m, drawn_m, rtol=0.1, atol=10))
    note = (
        f"edges whose length in SUMO is not that of their shape, along which all distances are measured: {stretched:,}"
    )
    notes = [note] if stretched else []
    if roads.projection.definition == IN_THE_ATLANTIC:
        notes.append("the network has no usable projection, so its longitudes and latitudes are made up")
    return roads, Sites(), notes


def _from_osm(
    source: Path, box: Box | None, side: DrivingSide | None, network: Path
) -> tuple[RoadGraph, Sites, list[str]]:
    elements = read_osm(source, box)
    streets = car_roads(elements)
    if not streets.elements.ways:
        where = f" inside the box {list(box)} (west, south, east, north)" if box else ""
        raise InputError(f"{source} has no roads open to cars{where}. Give a map that covers the area.")
    lonlat = np.array([node[:2] for node in streets.elements.nodes.values()])
    # Percentiles, since an extract often keeps a few long roads that run far outside it.
    if (area_km2 := Box(*np.percentile(lonlat, [1, 99], axis=0).ravel()).area_km2) > MAX_AREA_KM2:
        raise InputError(
            f"{source} covers {area_km2:,.0f} km², and the limit is {MAX_AREA_KM2:,}. Set map.box to a part."
        )
    lon, lat = lonlat.mean(axis=0)
    write_network(streets, (lon, lat), side or driving_side_at(lon, lat), network)
    roads = read_network(network)
    notes = [*elements.notes, *streets.notes]
    notes += [f"ignored {rule}: {number:,}" for rule, number in sorted(streets.ignored.items()) if number]
    return roads, find_sites(elements, roads.projection), notes
