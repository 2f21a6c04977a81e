"""The keys of a replay of real traces."""

import re
from datetime import datetime
from typing import Any

from pydantic import Field, field_validator

from scenarios.settings.section import SettingsSection
from scenarios.settings.spots import JamPlace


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


class ReplayColumns(SettingsSection):
    """The columns of a table of traces, by their headings. One that is not given is known by its name; "" is none."""

    driver: str | None = Field(default=None, min_length=1)
    """Or, for files without such a column: @file, @folder, @author or @one."""
    time: str | None = Field(default=None, min_length=1)
    latitude: str | None = Field(default=None, min_length=1)
    longitude: str | None = Field(default=None, min_length=1)
    trip: str | None = None
    date: str | None = None
    zone: str | None = None

    model_config = SettingsSection.model_config | {"coerce_numbers_to_str": True}

    @property
    def driver_is_from_path(self) -> bool:
        return self.driver in ("@file", "@folder", "@author", "@one")


class ReplaySettings(SettingsSection):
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

    model_config = SettingsSection.model_config | {"coerce_numbers_to_str": True}

    @field_validator("time_format")
    @classmethod
    def _has_a_date_and_a_time(cls, codes: str | None) -> str | None:
        if codes is not None and not all(re.search(f"%[{one}]", codes) for one in ("Yy", "mbBj", "dj", "HI", "M")):
            raise ValueError("must give year, month, day, hour and minute, as in '%d/%m/%Y %H:%M:%S'")
        if codes is not None and ("%I" in codes) != ("%p" in codes):
            raise ValueError("needs %I with %p for a clock of 12 hours, or %H alone for one of 24")
        return codes
