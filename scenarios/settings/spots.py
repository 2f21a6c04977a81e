"""The keys that name a spot on the roads, and a time of day."""

import re
from datetime import time
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from scenarios.settings.section import SettingsSection


def _on_the_local_clock(given: object) -> object:
    # pydantic would read 7 as seconds after midnight.
    if not re.fullmatch(r"\d\d?(:\d\d){1,2}", clock := str(given).strip()):
        raise ValueError('must be a local time of day, such as "07:30" or "16:45"')
    return clock if clock[2] == ":" else f"0{clock}"


TimeOfDay = Annotated[time, BeforeValidator(_on_the_local_clock)]


def seconds_of(clock: time) -> int:
    return clock.hour * 3600 + clock.minute * 60 + clock.second


def clock_of(time_s: float) -> str:
    return f"{int(time_s) // 3600:02}:{int(time_s) // 60 % 60:02}"


class JamPlace(SettingsSection):
    """A spot on the roads. Give at least one of `street`, `way`, `edge`, or `lon` with `lat`. Each narrows it down."""

    street: str | None = None
    """A street's name. Alone, it means the middle of the street. If you give only part of a name, the error lists the
    streets that contain it, the busiest first.
    """
    way: int | None = None
    """The id of an OpenStreetMap way."""
    edge: str | None = None
    """The id of a SUMO edge."""
    lon: float | None = Field(default=None, ge=-180, le=180)
    """The longitude of a point within 60 m of a road."""
    lat: float | None = Field(default=None, ge=-90, le=90)
    """The latitude of that point."""
    direction: Literal["north", "east", "south", "west"] | float | None = None
    """Where the cars are heading: a word, or degrees clockwise from north. A jam on a two-way road needs it."""

    @model_validator(mode="before")
    @classmethod
    def _is_a_table(cls, given: object) -> object:
        if not isinstance(given, dict | JamPlace):
            raise ValueError('must be a table, such as { street = "High Street" } or { lon = 13.19, lat = 55.70 }')
        return given

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if (self.lon is None) != (self.lat is None):
            raise ValueError("needs both lon and lat")
        if (self.street, self.way, self.edge, self.lon) == (None,) * 4:
            raise ValueError("needs a place: street, way, edge, or lon and lat")
        return self
