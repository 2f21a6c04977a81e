"""A scenario: all its tables together."""

from typing import Literal, Self

from pydantic import Field, model_validator

from scenarios.settings.closed_loop import ClosedLoopSettings
from scenarios.settings.drivers import DaySettings, DriverSettings
from scenarios.settings.feed import FeedSettings
from scenarios.settings.gnss import GnssSettings
from scenarios.settings.jams import SEVERE, JamSettings, QueueSettings
from scenarios.settings.maps import MapSettings
from scenarios.settings.replay import ReplaySettings
from scenarios.settings.section import SettingsSection
from scenarios.settings.traffic import BackgroundSettings, SumoSettings
from scenarios.settings.warning import WarningSettings

MAX_DRIVER_DAYS = 2_000_000


class Scenario(SettingsSection):
    """Everything that decides a run's numbers, except the predictors."""

    version: Literal[1] = 1
    """The version of the file format."""
    name: str = "scenario"
    """Names the report and the default output folder. A file is named after itself unless it sets this."""
    description: str = ""
    """A line that says what the scenario is."""
    seed: int = Field(default=0, ge=0)
    """Fixes every random choice, so the same seed gives the same result."""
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
        if (driver_days := self.drivers.total * self.days.total) > MAX_DRIVER_DAYS:
            raise ValueError(f"drivers times days is {driver_days:,}, and the limit is {MAX_DRIVER_DAYS:,}")
        return self

    @model_validator(mode="after")
    def _habits_change_in_time(self) -> Self:
        if (self.drivers.change_day or 0) >= self.days.total:
            raise ValueError(f"drivers.change_day must be one of the days, from 0 to {self.days.total - 1}")
        return self

    @model_validator(mode="after")
    def _traffic_has_one_source(self) -> Self:
        if self.map.sumo and (self.background.od or self.background.counts):
            raise ValueError(
                "has map.sumo, which brings its own traffic, and also background.od or background.counts: remove "
                "those, or give only the network, as map.network"
            )
        return self

    @model_validator(mode="after")
    def _jams_begin_on_test_days(self) -> Self:
        first, last = self.days.date_of(self.days.history), self.days.date_of(self.days.total - 1)
        for number, jam in enumerate(self.jams.placed):
            if jam.date and not first <= jam.date <= last:
                raise ValueError(
                    f"jams.placed[{number}].date is {jam.date}, but only the test days have jams, and they run from "
                    f"{first} to {last}: choose one of them, or move them with days.start or days.history"
                )
        return self
