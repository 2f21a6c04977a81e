"""The keys of the jams, and of what counts as a queue."""

import datetime as dt
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from scenarios.settings.section import SettingsSection
from scenarios.settings.spots import JamPlace, TimeOfDay, seconds_of

SEVERE = 0.93
"""A severity at which even thin traffic queues."""

JamKind = Literal["lane_closure", "full_closure", "slowdown"]


class PlacedJam(JamPlace):
    """A jam at a spot and time that you choose."""

    kind: JamKind | None = None
    """By default a full closure, or a lane closure if `lanes` leaves some lanes open."""
    lanes: int | None = Field(default=None, ge=1)
    """How many lanes are shut, counted from the kerb. A lane closure shuts 1 by default."""
    start: TimeOfDay = dt.time(8)
    """The local time at which it begins."""
    duration_s: float = Field(default=1200, ge=60, le=24 * 3600)
    """How long it stands."""
    severity: float | None = Field(default=None, gt=0, le=1)
    """Replaces `jams.severity` for this jam. If neither is set, a placed slowdown takes 0.93, so that even thin traffic
    queues.
    """
    date: dt.date | None = None
    """The one test day on which it stands, or with `last_date` the first. By default it stands on every test day."""
    last_date: dt.date | None = None
    """The last day on which it stands. On each day it begins at `start` and lasts for `duration_s`."""

    @property
    def is_full_closure(self) -> bool:
        """Whatever the road."""
        return self.kind == "full_closure" or (self.kind, self.lanes) == (None, None)

    @property
    def dates(self) -> tuple[dt.date, dt.date]:
        """The first and the last."""
        return (self.date, self.last_date or self.date) if self.date else (dt.date.min, dt.date.max)

    def stands_on(self, day: dt.date) -> bool:
        return self.dates[0] <= day <= self.dates[1]

    def overlaps(self, other: PlacedJam) -> bool:
        on_one_day = self.stands_on(other.dates[0]) or other.stands_on(self.dates[0])
        return on_one_day and other.start_s < self.end_s and self.start_s < other.end_s

    @property
    def start_s(self) -> int:
        return seconds_of(self.start)

    @property
    def end_s(self) -> int:
        return self.start_s + round(self.duration_s)

    @model_validator(mode="after")
    def _severity_fits_kind(self) -> Self:
        if self.is_full_closure and self.severity not in (None, 1):
            raise ValueError("is a full closure, whose severity is 1: make its kind slowdown or lane_closure")
        if self.kind == "slowdown" and self.lanes:
            raise ValueError("is a slowdown, which shuts no lane: leave out lanes, or make its kind lane_closure")
        return self

    @model_validator(mode="after")
    def _dates_are_in_order(self) -> Self:
        if self.last_date and not (self.date and self.date <= self.last_date):
            raise ValueError("has a last_date, so it needs a date that is no later: the first day on which it stands")
        return self


class JamSettings(SettingsSection):
    """The jams of the test days. They are drawn at random, or placed by you."""

    per_day: int | None = Field(default=None, ge=0, le=2000)
    """How many jams are drawn for each test day. By default, all test days together get one for each 5 km of road, from
    64 to 200 in all. That becomes 32 with `map.sumo`, and none if jams are placed.
    """
    scoring: Literal["every_trip", "as_driven"] | None = None
    """Score every test trip against every recorded queue, or only the trips that are driven through the jams. The
    default is `every_trip`, or `as_driven` if jams are placed.
    """
    placement: Literal["volume", "fork"] = "volume"
    """Draw jams in proportion to the `volume` of the city's traffic, or just past a `fork`, where its routes part."""
    kinds: tuple[JamKind, ...] = Field(default=("lane_closure", "full_closure", "slowdown"), min_length=1)
    """The kinds of jam that are drawn."""
    duration_s: float = Field(default=1000, ge=60, le=6 * 3600)
    """Drawn jams last from half of this to one and a half times this."""
    severity: float | None = Field(default=None, gt=0, le=1)
    """The share of the road's capacity that a lane closure or a slowdown takes away. Open lanes crawl at the speed that
    lets the rest pass. By default it depends on the number of lanes, as in real incidents.
    """
    placed: tuple[PlacedJam, ...] = ()
    """Jams that you place yourself, each written as `[[jams.placed]]`."""

    @property
    def as_driven(self) -> bool:
        return self.scoring == "as_driven" if self.scoring else bool(self.placed)

    @field_validator("kinds")
    @classmethod
    def _each_kind_once(cls, kinds: tuple[JamKind, ...]) -> tuple[JamKind, ...]:
        return tuple(dict.fromkeys(kinds))


class QueueSettings(SettingsSection):
    """What counts as a queue: an unbroken chain of slow cars upstream of a jam."""

    speed_mps: float | None = Field(default=None, gt=0, le=20)
    """A car is slow below this speed. By default 5, or two fifths of the speed limit if that is more."""
    gap_m: float = Field(default=50, ge=10, le=500)
    """A longer gap between two slow cars ends the chain."""
    least_m: float = Field(default=50, ge=0, le=5000)
    """A shorter chain is not a queue."""
