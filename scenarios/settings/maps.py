"""The keys of the map."""

from pathlib import Path
from zoneinfo import available_timezones

from pydantic import field_validator

from scenarios.area import MAX_AREA_KM2, Box, DrivingSide
from scenarios.errors import suggestion
from scenarios.settings.section import SettingsSection


def map_key(file: Path) -> str:
    """The key that takes a file of this name."""
    name = file.name.lower()
    return "sumo" if name.endswith((".sumocfg", ".sumo.cfg")) else "network" if ".net.xml" in name else "osm"


class MapSettings(SettingsSection):
    """The roads. A scenario needs one of the first five keys, or `extends`. A file takes precedence over a download."""

    osm: Path | None = None
    """An OpenStreetMap file: `.osm` or `.xml`, plain or packed as `.gz` or `.bz2`, or `.osm.pbf`. Or an OSMnx
    `.graphml`.
    """
    network: Path | None = None
    """A projected SUMO `.net.xml` or `.net.xml.gz`. It is used whole and unchanged, so `osm` and `box` do not apply."""
    sumo: Path | None = None
    """A `.sumocfg`, which is run with its own network, additional files and traffic."""
    place: str | None = None
    """A name such as `"Lund, Sweden"`, downloaded once through OSMnx. That brings the roads, land use and points of
    interest within its outline, but no buildings.
    """
    box: Box | None = None
    """`[west, south, east, north]` in degrees. This area is cut from `osm`, or else downloaded."""
    driving_side: DrivingSide | None = None
    """By default it follows from where the map lies. A SUMO network has its own."""
    time_zone: str | None = None
    """A name such as `"Europe/London"`. By default it follows from where the map lies."""

    @property
    def file(self) -> Path | None:
        return self.sumo or self.network or self.osm

    @property
    def credit(self) -> str:
        if own := self.network or self.sumo:
            return f"Roads from {own.name}"
        if self.osm or self.place or self.box:
            return "Map data © OpenStreetMap contributors, ODbL (openstreetmap.org/copyright)"
        return "A generated town, not a real one"

    @field_validator("box")
    @classmethod
    def _box_is_an_area(cls, box: Box | None) -> Box | None:
        if box is None:
            return None
        if max(abs(box.south), abs(box.north)) > 90 or max(abs(box.west), abs(box.east)) > 180:
            raise ValueError("must be degrees in the order west, south, east, north: longitude comes first")
        if box.west >= box.east or box.south >= box.north:
            raise ValueError("is empty: in west, south, east, north, west must be below east and south below north")
        if box.area_km2 > MAX_AREA_KM2:
            raise ValueError(f"covers {box.area_km2:,.0f} km², and the limit is {MAX_AREA_KM2:,}: give a smaller one")
        return box

    @field_validator("time_zone")
    @classmethod
    def _zone_is_known(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in (known := available_timezones()):
            raise ValueError(f"is not a time zone such as 'Europe/Berlin'.{suggestion(zone, known)}")
        return zone
