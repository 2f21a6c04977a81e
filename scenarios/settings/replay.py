"""The keys of a replay of real traces."""

import re
from datetime import datetime
from typing import Any

from pydantic import Field, field_validator

from scenarios.settings.section import SettingsSection
from scenarios.settings.spots import JamPlace


class ListedJam(JamPlace):
    """A queue that stood on real roads, to score real traces against."""

    start: datetime | None = None
    """A date with a time, in the scenario's time zone unless it names another. By default the queue has always stood.
    """
    end: datetime | None = None
    """Written like `start`. By default the queue never ends."""
    queue_m: float = Field(default=300, gt=0, le=50_000)
    """The length of the queue behind the spot."""

    @field_validator("start", "end", mode="before")
    @classmethod
    def _is_no_bare_number(cls, instant: object) -> object:
        # pydantic would read 20240325 as seconds since 1970.
        if re.fullmatch(r"[\d.]+", str(instant)):
            raise ValueError("must be a date with a time, such as 2024-03-25T08:30:00")
        return instant


class ReplayColumns(SettingsSection):
    """The headings of a table of traces. Columns with usual names are found without these keys."""

    driver: str | None = Field(default=None, min_length=1)
    """The driver's name or id. For files without such a column: `@file`, `@folder`, `@author` or `@one`."""
    time: str | None = Field(default=None, min_length=1)
    """The time of the fix."""
    latitude: str | None = Field(default=None, min_length=1)
    """In WGS-84 degrees."""
    longitude: str | None = Field(default=None, min_length=1)
    """In WGS-84 degrees."""
    trip: str | None = None
    """The trip's name or id. Set it to `""` to leave such a column unused."""
    date: str | None = None
    """The date, if `time` holds only a time of day. `""` leaves it unused."""
    zone: str | None = None
    """The time zone, if neither the times nor their heading name one. `""` leaves it unused."""

    model_config = SettingsSection.model_config | {"coerce_numbers_to_str": True}

    @property
    def driver_is_from_path(self) -> bool:
        return self.driver in ("@file", "@folder", "@author", "@one")


class ReplaySettings(SettingsSection):
    """How real traces are read, and split into history and test trips."""

    cleaning: str | dict[str, Any] = "default"
    """The name of a preset, or a table of rules that replace those of `default`."""
    columns: ReplayColumns = ReplayColumns()
    """Which column of a table holds what."""
    time_format: str | None = None
    """How times are written, in the codes of `strptime`, such as `"%d/%m/%Y %H:%M:%S"`. By default, the only usual
    format that fits all times of a file.
    """
    history_share: float = Field(default=0.75, ge=0, lt=1)
    """The share of each driver's trips that are history. The later trips are scored."""
    least_trips: int = Field(default=2, ge=1)
    """Drivers with fewer trips are not scored, but fleet models still learn from them."""
    drivers: tuple[str, ...] | None = None
    """The names of the drivers to score. By default, all."""
    jams: tuple[ListedJam, ...] = ()
    """Known queues, each written as `[[replay.jams]]`. Without any, every edge in turn counts as a jam."""

    model_config = SettingsSection.model_config | {"coerce_numbers_to_str": True}

    @field_validator("time_format")
    @classmethod
    def _has_a_date_and_a_time(cls, codes: str | None) -> str | None:
        if codes is not None and not all(re.search(f"%[{one}]", codes) for one in ("Yy", "mbBj", "dj", "HI", "M")):
            raise ValueError("must give year, month, day, hour and minute, as in '%d/%m/%Y %H:%M:%S'")
        if codes is not None and ("%I" in codes) != ("%p" in codes):
            raise ValueError("needs %I with %p for a clock of 12 hours, or %H alone for one of 24")
        return codes
