"""Where on Earth a scenario lies, and what follows from that."""

import math
from importlib.resources import files
from typing import Literal, NamedTuple

lazy from tzfpy import get_tz

MAX_AREA_KM2 = 10_000

DrivingSide = Literal["left", "right"]

# ISO 3166 codes of the countries and territories that keep left.
_KEEP_LEFT = (
    "AG AI AU BB BD BM BN BS BT BW CC CK CX CY DM FJ FK GB GD GG GY HK ID IE IM IN JE JM JP KE KI KN KY LC LK "
    "LS MO MS MT MU MV MW MY MZ NA NF NP NR NU NZ PG PK PN SB SC SG SH SR SZ TC TH TK TL TO TT TV TZ UG VC VG "
    "VI WS ZA ZM ZW"
)


class Box(NamedTuple):
    """An area in WGS-84 degrees."""

    west: float
    south: float
    east: float
    north: float

    @property
    def area_km2(self) -> float:
        return (self.east - self.west) * (self.north - self.south) * 111**2 * math.cos(math.radians(self.south))

    def holds(self, lon: float, lat: float) -> bool:
        return self.west <= lon <= self.east and self.south <= lat <= self.north


# North Vietnam has Thailand's time zone but not its side of the road. These boxes hold it, and none of Thailand.
_NORTH_VIETNAM = (Box(102, 18.6, 109, 24), Box(105, 16.5, 109, 18.6))


def time_zone_at(lon: float, lat: float) -> str:
    return str(get_tz(lon, lat))


def driving_side_at(lon: float, lat: float) -> DrivingSide:
    rows = (line.split("\t") for line in (files("tzdata.zoneinfo") / "zone.tab").read_text("utf-8").splitlines())
    zone = time_zone_at(lon, lat)
    if zone == "Asia/Bangkok" and any(box.holds(lon, lat) for box in _NORTH_VIETNAM):
        return "right"
    return "left" if any(row[2:3] == [zone] and row[0] in _KEEP_LEFT.split() for row in rows) else "right"
