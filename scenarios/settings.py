"""Every key of a scenario, with its default and its limits."""

import re
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from scenarios.area import MAX_AREA_KM2, Box, DrivingSide
from scenarios.errors import suggestion

MAX_DRIVER_DAYS = 2_000_000
SEVERE = 0.93
"""A severity at which even thin traffic queues."""

Share = Annotated[float, Field(ge=0, le=1)]
JamKind = Literal["lane_closure", "full_closure", "slowdown"]

_TAKE_WORDS = (
    "backend",
    "direction",
    "driving_side",
    "kind",
    "kinds",
    "message",
    "placement",
    "profile",
    "regularity",
    "scoring",
)


class Section(BaseModel):
    """A table of the scenario file."""

    # Defaults are validated so that 0 becomes 0.0, as a given value does, and has the same cache key.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    @field_validator(*_TAKE_WORDS, mode="before", check_fields=False)
    @classmethod
    def _words_take_any_case(cls, value: object) -> object:
        if isinstance(value, list):
            return list(map(cls._words_take_any_case, value))
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("is no switch: give it a value other than true or false")
        return value


class MapSettings(Section):
    """A file is used before a download. The demo town has no source."""

    osm: Path | None = None
    network: Path | None = None
    place: str | None = None
    box: Box | None = None
    driving_side: DrivingSide | None = None
    time_zone: str | None = None

    @property
    def credit(self) -> str:
        if self.network:
            return f"Roads from {self.network.name}"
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


POPULATIONS = {"erratic": 0.0, "irregular": 0.25, "typical": 0.5, "regular": 0.75, "clockwork": 1.0}


def _named_regularity(value: object) -> object:
    if isinstance(value, str) and value not in POPULATIONS:
        raise ValueError(f"must be a number from 0 to 1, or one of {', '.join(POPULATIONS)}")
    return POPULATIONS[value] if isinstance(value, str) else value


class DriverSettings(Section):
    """Who drives."""

    count: int = Field(default=160, ge=1, le=20_000)
    regularity: Annotated[Share, BeforeValidator(_named_regularity)] = 0.5
    """From erratic (0) to clockwork (1), or the name of a population."""
    recorded_share: float = Field(default=1, gt=0, le=1)
    """The share of trips that are driven and logged; the others happen unseen."""
    new_job_share: Share = 0
    move_share: Share = 0
    """The shares of drivers who change their workplace, and their home, on `change_day`."""
    change_day: int | None = Field(default=None, ge=0)
    """Counted from 0. By default, the first test day."""
    trip_km: float = Field(default=5.5, gt=0, le=100)
    """How far from home, in a straight line, places typically lie."""


class DaySettings(Section):
    """The calendar. History comes first, and the test days follow it."""

    start: date = date(2025, 4, 7)
    history: int = Field(default=28, ge=0, le=1000)
    test: int = Field(default=33, ge=1, le=1000)
    per_run: int | None = Field(default=None, ge=1, le=100)
    """How many days of one kind share a SUMO run, and so its jams. By default each test day has its own."""

    @property
    def total(self) -> int:
        return self.history + self.test

    def weekday(self, day: int) -> int:
        """Monday is 0."""
        return (self.start.weekday() + day) % 7

    def is_weekend(self, day: int) -> bool:
        return self.weekday(day) >= 5

    def zero_hour_s(self, day: int, time_zone: str) -> float:
        """The instant that a day's clock counts from. Taken from noon, since summer time starts at night."""
        return datetime.combine(self.start + timedelta(day), time(12), ZoneInfo(time_zone)).timestamp() - 12 * 3600


class JamPlace(Section):
    """A spot on the roads. Each value that is given narrows it down."""

    street: str | None = None
    way: int | None = None
    edge: str | None = None
    lon: float | None = Field(default=None, ge=-180, le=180)
    lat: float | None = Field(default=None, ge=-90, le=90)
    direction: Literal["north", "east", "south", "west"] | float | None = None
    """Where the cars are heading: a word, or degrees clockwise from north."""

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if (self.lon is None) != (self.lat is None):
            raise ValueError("needs both lon and lat")
        if (self.street, self.way, self.edge, self.lon) == (None,) * 4:
            raise ValueError("needs a place: street, way, edge, or lon and lat")
        return self


class PlacedJam(JamPlace):
    """A jam that the scenario names. It happens on every test day."""

    kind: JamKind = "full_closure"
    start: time = time(8)
    duration_s: float = Field(default=1200, ge=60, le=6 * 3600)
    severity: float | None = Field(default=None, gt=0, le=1)

    @property
    def start_s(self) -> int:
        return self.start.hour * 3600 + self.start.minute * 60 + self.start.second

    @property
    def end_s(self) -> int:
        return self.start_s + round(self.duration_s)

    @field_validator("start", mode="before")
    @classmethod
    def _is_on_the_local_clock(cls, start: object) -> object:
        # pydantic would read 7 as seconds after midnight.
        if not re.fullmatch(r"\d\d?(:\d\d){1,2}", clock := str(start).strip()):
            raise ValueError('must be a local time of day, such as "07:30" or "16:45"')
        return clock if clock[2] == ":" else f"0{clock}"

    @model_validator(mode="after")
    def _severity_fits_kind(self) -> Self:
        if self.kind == "full_closure" and self.severity not in (None, 1):
            raise ValueError("is a full closure, whose severity is 1: make its kind slowdown or lane_closure")
        return self


class JamSettings(Section):
    """The jams that are drawn, and those that are placed."""

    per_day: int | None = Field(default=None, ge=0, le=2000)
    """By default, the test days share out as many as suit the size of the map, or none if some are placed."""
    scoring: Literal["every_trip", "as_driven"] | None = None
    """By default the first, or the second if jams are placed."""
    placement: Literal["volume", "fork"] = "volume"
    kinds: tuple[JamKind, ...] = Field(default=("lane_closure", "full_closure", "slowdown"), min_length=1)
    duration_s: float = Field(default=1000, ge=60, le=6 * 3600)
    """Drawn jams last from half of this to one and a half times this."""
    severity: float | None = Field(default=None, gt=0, le=1)
    """The share of the road's capacity that a lane closure or a slowdown takes. By default, as real ones do."""
    placed: tuple[PlacedJam, ...] = ()

    @property
    def as_driven(self) -> bool:
        return self.scoring == "as_driven" if self.scoring else bool(self.placed)

    @field_validator("kinds")
    @classmethod
    def _each_kind_once(cls, kinds: tuple[JamKind, ...]) -> tuple[JamKind, ...]:
        return tuple(dict.fromkeys(kinds))


class BackgroundSettings(Section):
    """The traffic that is not watched."""

    level: float = Field(default=1, ge=0, le=3)
    """The city's traffic as a multiple of a usual day's."""
    jam_flow_per_lane_h: float | None = Field(default=None, ge=0, le=2400)
    """Cars sent through each jam's place while it lasts, in place of the city's."""
    trips_per_day: int = Field(default=0, ge=0, le=1_000_000)
    """More trips all over the map."""
    route_files: tuple[Path, ...] = ()


class QueueSettings(Section):
    """What counts as a queue."""

    speed_mps: float | None = Field(default=None, gt=0, le=20)
    """By default 5, or on a fast road two fifths of its limit."""
    gap_m: float = Field(default=50, ge=10, le=500)
    least_m: float = Field(default=50, ge=0, le=5000)


class FeedSettings(Section):
    """How cars hear of queues."""

    period_s: int = Field(default=30, ge=1, le=3600)
    delay_s: int = Field(default=10, ge=0, le=3600)


class GnssProfile(Section):
    """A receiver in its surroundings."""

    sigma_m: float = Field(ge=0, le=200)
    """The error's standard deviation on each axis."""
    correlation_s: float = Field(default=45, gt=0, le=3600)
    outlier_share: float = Field(default=0, ge=0, le=0.5)
    outlier_m: float = Field(default=50, ge=0, le=5000)
    outages_per_h: float = Field(default=0, ge=0, le=120)
    outage_s: float = Field(default=15, ge=1, le=3600)
    interval_s: int = Field(default=1, ge=1, le=120)


GNSS_PROFILES = {
    "perfect": GnssProfile(sigma_m=0),
    "open_sky": GnssProfile(sigma_m=1.5, outlier_share=0.0005, outlier_m=20),
    "urban": GnssProfile(sigma_m=6, outlier_share=0.005, outlier_m=50, outages_per_h=2, outage_s=10),
    "canyon": GnssProfile(sigma_m=20, outlier_share=0.02, outlier_m=100, outages_per_h=10, outage_s=20),
}


class GnssSettings(Section):
    """A named profile, and any of its values to replace."""

    profile: Literal["perfect", "open_sky", "urban", "canyon"] = "urban"
    sigma_m: float | None = None
    correlation_s: float | None = None
    outlier_share: float | None = None
    outlier_m: float | None = None
    outages_per_h: float | None = None
    outage_s: float | None = None
    interval_s: int | None = None

    @property
    def receiver(self) -> GnssProfile:
        replaced = self.model_dump(exclude={"profile"}, exclude_none=True)
        return GnssProfile(**GNSS_PROFILES[self.profile].model_dump() | replaced)

    @model_validator(mode="after")
    def _values_are_in_range(self) -> Self:
        _ = self.receiver
        return self


class WarningSettings(Section):
    """The warning rule. A threshold or horizon that is not given is chosen for each predictor."""

    lead_s: float = Field(default=60, ge=1, le=225)
    horizon_s: float | None = Field(default=None, gt=0, le=900)
    threshold: float | None = Field(default=None, ge=0, lt=1)
    false_per_100km: float | None = Field(default=None, ge=0)
    """A budget: the rule with the fewest late warnings within it is chosen."""
    carry_from: Path | None = None
    """An earlier run's output folder, whose thresholds and horizons are used."""

    @model_validator(mode="after")
    def _horizon_covers_lead(self) -> Self:
        if self.horizon_s is not None and self.horizon_s < self.lead_s:
            raise ValueError(f"horizon_s must be at least lead_s ({self.lead_s:g}), or no warning comes in time")
        return self


class ListedJam(JamPlace):
    """A queue that stood on real roads. Times that name no zone are the scenario's."""

    start: datetime | None = None
    end: datetime | None = None
    queue_m: float = Field(default=300, gt=0, le=50_000)

    @field_validator("start", "end", mode="before")
    @classmethod
    def _is_no_bare_number(cls, instant: object) -> object:
        # pydantic would read 20240325 as seconds since 1970.
        if re.fullmatch(r"[\d.]+", str(instant)):
            raise ValueError("must be a date with a time, such as 2024-03-25T08:30:00")
        return instant


class ReplayColumns(Section):
    """The columns of a table of traces, by their headings. One that is not given is known by its name; "" is none."""

    driver: str | None = Field(default=None, min_length=1)
    """Or, for files without such a column: @file, @folder, @author or @one."""
    time: str | None = Field(default=None, min_length=1)
    latitude: str | None = Field(default=None, min_length=1)
    longitude: str | None = Field(default=None, min_length=1)
    trip: str | None = None
    date: str | None = None
    zone: str | None = None

    model_config = Section.model_config | {"coerce_numbers_to_str": True}

    @property
    def driver_is_from_path(self) -> bool:
        return self.driver in ("@file", "@folder", "@author", "@one")


class ReplaySettings(Section):
    """How real traces become history and tests."""

    cleaning: str | dict[str, Any] = "default"
    """A preset's name, or a table of rules."""
    columns: ReplayColumns = ReplayColumns()
    time_format: str | None = None
    """In the codes of `strptime`, such as "%d/%m/%Y %H:%M:%S"."""
    history_share: float = Field(default=0.75, ge=0, lt=1)
    least_trips: int = Field(default=2, ge=1)
    """Drivers with fewer are not tested; their trips serve the fleet."""
    drivers: tuple[str, ...] | None = None
    """Test only these."""
    jams: tuple[ListedJam, ...] = ()
    """Without any, every edge in turn is a jam."""

    model_config = Section.model_config | {"coerce_numbers_to_str": True}

    @field_validator("time_format")
    @classmethod
    def _has_a_date_and_a_time(cls, codes: str | None) -> str | None:
        if codes is not None and not all(re.search(f"%[{one}]", codes) for one in ("Yy", "mbBj", "dj", "HI", "M")):
            raise ValueError("must give year, month, day, hour and minute, as in '%d/%m/%Y %H:%M:%S'")
        if codes is not None and ("%I" in codes) != ("%p" in codes):
            raise ValueError("needs %I with %p for a clock of 12 hours, or %H alone for one of 24")
        return codes


class ClosedLoopSettings(Section):
    """How drivers answer warnings. Only a run with --closed-loop reads these."""

    equipped_share: Share = 1
    compliance: Share = 0.8
    """The chance that a driver acts on a warning."""
    reaction_s: int = Field(default=10, ge=0, le=900)
    message: Literal["distance", "map"] = "distance"
    """What a warning shows. On a map, a driver sees when the queue is not on their way."""
    longest_detour_s: float = Field(default=300, ge=0)
    """The most that a detour may add to the trip on an empty road."""
    approach_speed_share: float = Field(default=0.7, ge=0.3, le=1)
    """The share of their usual speed at which a warned driver nears a queue."""
    recommend: bool = False
    """Choose detours by the congestion estimate, and compare that with each driver's own choice."""
    window_s: int = Field(default=180, ge=30, le=900)
    """How far ahead congestion is estimated."""


class SumoSettings(Section):
    """How SUMO is run."""

    backend: Literal["libsumo", "traci"] = "libsumo"
    teleport_after_s: float = Field(default=300, ge=120, le=3600)


class Scenario(Section):
    """Everything that decides a run's numbers, but for the predictors."""

    version: Literal[1] = 1
    name: str = "scenario"
    description: str = ""
    seed: int = Field(default=0, ge=0)
    map: MapSettings = MapSettings()
    drivers: DriverSettings = DriverSettings()
    days: DaySettings = DaySettings()
    jams: JamSettings = JamSettings()
    background: BackgroundSettings = BackgroundSettings()
    queue: QueueSettings = QueueSettings()
    feed: FeedSettings = FeedSettings()
    gnss: GnssSettings = GnssSettings()
    warning: WarningSettings = WarningSettings()
    closed_loop: ClosedLoopSettings = ClosedLoopSettings()
    sumo: SumoSettings = SumoSettings()
    replay: ReplaySettings = ReplaySettings()

    @property
    def jam_severity(self) -> float | None:
        """A set flow is mostly far thinner than a city's, and queues only at a severe jam."""
        return self.jams.severity or (None if self.background.jam_flow_per_lane_h is None else SEVERE)

    @model_validator(mode="after")
    def _size_is_within_limit(self) -> Self:
        if (driver_days := self.drivers.count * self.days.total) > MAX_DRIVER_DAYS:
            raise ValueError(f"drivers times days is {driver_days:,}, and the limit is {MAX_DRIVER_DAYS:,}")
        return self

    @model_validator(mode="after")
    def _habits_change_in_time(self) -> Self:
        if (self.drivers.change_day or 0) >= self.days.total:
            raise ValueError(f"drivers.change_day must be one of the days, from 0 to {self.days.total - 1}")
        return self
