"""The keys of the drivers and their days."""

import re
from datetime import date, datetime, time, timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, field_validator, model_validator

from scenarios.settings.section import SettingsSection, Share, as_list
from scenarios.settings.spots import JamPlace, TimeOfDay

POPULATIONS = {"erratic": 0.0, "irregular": 0.25, "typical": 0.5, "regular": 0.75, "clockwork": 1.0}
DAY_BEGINS = time(5)


def _named_regularity(value: object) -> object:
    if isinstance(value, str) and value not in POPULATIONS:
        raise ValueError(f"must be a number from 0 to 1, or one of {', '.join(POPULATIONS)}")
    return POPULATIONS[value] if isinstance(value, str) else value


def plain_name(name: str) -> str:
    """As part of a car's id, in which SUMO takes no spaces or quotes."""
    return re.sub(r"[^\w-]", "_", name)


class Via(JamPlace):
    """A place on a named driver's way to work."""

    share: float | None = Field(default=None, gt=0, le=1)
    """Of the commutes. Places that have one are alternatives to each other."""


class NamedDriver(SettingsSection):
    """A commuter who is written by hand."""

    name: str
    home: JamPlace
    work: JamPlace
    leaves: TimeOfDay = time(8)
    returns: TimeOfDay = time(17)
    """When they leave work. On a night shift, that is the next morning."""
    via: Annotated[tuple[Via, ...], BeforeValidator(as_list)] = Field(default=(), max_length=20)

    @field_validator("name")
    @classmethod
    def _can_name_a_file(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w .'\N{RIGHT SINGLE QUOTATION MARK}-]{0,49}(?<!\.)", name := name.strip()):
            raise ValueError("must be at most 50 letters, digits, spaces or hyphens, since files are named after it")
        if re.fullmatch(r"(?i)d\d{3,}", name):
            raise ValueError("is how drawn drivers are named: choose another")
        return name

    @field_validator("leaves", "returns")
    @classmethod
    def _is_within_the_day(cls, clock: time) -> time:
        if clock < DAY_BEGINS:
            raise ValueError(
                f"is too early: drivers set out from {DAY_BEGINS:%H:%M} until midnight, on a 24-hour clock"
            )
        return clock

    @model_validator(mode="after")
    def _is_one_commute(self) -> Self:
        if self.leaves == self.returns:
            raise ValueError("leaves and returns at the same time: set returns to when they leave work")
        if (total := sum(place.share or 0 for place in self.via)) > 1 + 1e-9:
            raise ValueError(f"has shares in via that add up to {total:g}: they are alternatives, so 1 is the most")
        return self


class DriverSettings(SettingsSection):
    """Who drives."""

    count: int = Field(default=160, ge=0, le=20_000)
    """How many are drawn."""
    named: tuple[NamedDriver, ...] = Field(default=(), max_length=2000)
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

    @property
    def total(self) -> int:
        return self.count + len(self.named)

    @field_validator("named")
    @classmethod
    def _names_differ(cls, named: tuple[NamedDriver, ...]) -> tuple[NamedDriver, ...]:
        seen: dict[str, NamedDriver] = {}
        for driver in named:
            if (other := seen.setdefault(plain_name(driver.name).casefold(), driver)) is not driver:
                raise ValueError(f"has drivers called '{other.name}' and '{driver.name}': rename one")
        return named

    @model_validator(mode="after")
    def _somebody_drives(self) -> Self:
        if not self.total:
            raise ValueError("has nobody who drives: raise count, or add [[drivers.named]]")
        return self


class DaySettings(SettingsSection):
    """The calendar. History comes first, and the test days follow it."""

    start: date = date(2025, 4, 7)
    history: int = Field(default=28, ge=0, le=1000)
    test: int = Field(default=33, ge=1, le=1000)
    per_run: int | None = Field(default=None, ge=1, le=100)
    """How many days of one kind share a SUMO run, and so its jams. By default each test day has its own."""

    @property
    def total(self) -> int:
        return self.history + self.test

    def date_of(self, day: int) -> date:
        return self.start + timedelta(day)

    def weekday(self, day: int) -> int:
        """Monday is 0."""
        return (self.start.weekday() + day) % 7

    def is_weekend(self, day: int) -> bool:
        return self.weekday(day) >= 5

    def zero_hour_s(self, day: int, time_zone: str) -> float:
        """The instant that a day's clock counts from. Taken from noon, since summer time starts at night."""
        return datetime.combine(self.date_of(day), time(12), ZoneInfo(time_zone)).timestamp() - 12 * 3600
