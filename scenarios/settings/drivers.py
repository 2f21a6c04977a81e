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
    """A spot that a named driver passes on the way to work."""

    share: float | None = Field(default=None, gt=0, le=1)
    """The chance that a commute passes here. Spots with a share are alternatives: a commute passes at most one of them.
    A spot without a share is always passed.
    """


class NamedDriver(SettingsSection):
    """A commuter whose home, workplace and hours you choose."""

    name: str
    """Up to 50 letters, digits, spaces and hyphens. Names like `d007` are kept for the random drivers."""
    home: JamPlace
    """A spot, which needs no `direction`."""
    work: JamPlace
    """A spot, which needs no `direction`."""
    leaves: TimeOfDay = time(8)
    """When they leave home, give or take four minutes. Not before 05:00."""
    returns: TimeOfDay = time(17)
    """When they leave work, give or take four minutes. Not before 05:00. A time earlier than `leaves` means a night
    shift.
    """
    via: Annotated[tuple[Via, ...], BeforeValidator(as_list)] = Field(default=(), max_length=20)
    """A spot, or a list of spots, that the commute passes in that order. The way back passes them in reverse, except
    those on one-way roads.
    """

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
    """The drivers whose trips are predicted and scored."""

    count: int = Field(default=160, ge=0, le=20_000)
    """How many drivers are drawn at random. It may be 0 if some are named."""
    named: tuple[NamedDriver, ...] = Field(default=(), max_length=2000)
    """Drivers that you describe yourself, each written as `[[drivers.named]]`."""
    regularity: Annotated[Share, BeforeValidator(_named_regularity)] = 0.5
    """How closely drivers keep to their habits. It may also be a word: `erratic` (0), `irregular` (0.25), `typical`
    (0.5, calibrated on real drivers), `regular` (0.75) or `clockwork` (1).
    """
    recorded_share: float = Field(default=1, gt=0, le=1)
    """The share of trips that are driven and logged. Lower it to imitate a logger that misses trips."""
    new_job_share: Share = 0
    """The share of drivers who change workplace on `change_day`."""
    move_share: Share = 0
    """The share of drivers who move home on `change_day`, which changes all their places."""
    change_day: int | None = Field(default=None, ge=0)
    """The day of those changes, counted from 0. By default, the first test day."""
    trip_km: float = Field(default=5.5, gt=0, le=100)
    """The straight-line distance from home beyond which a driver's places become rare. Work may be twice as far."""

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
    """The calendar. The days of history come first, and the test days follow."""

    start: date = date(2025, 4, 7)
    """The first day of history. The default is a Monday."""
    history: int = Field(default=28, ge=0, le=1000)
    """Days that predictors learn from before they are scored. These have no jams."""
    test: int = Field(default=33, ge=1, le=1000)
    """Days whose trips are scored."""
    per_run: int | None = Field(default=None, ge=1, le=100)
    """How many weekdays, or weekend days, are driven at once in one SUMO run. Test days that share a run share its
    jams. By default a run holds one test day, or up to 5 days of history.
    """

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
