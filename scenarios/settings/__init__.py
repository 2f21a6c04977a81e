"""The scenario: what its file may say, and how it is read."""

from scenarios.settings.model import (
    BackgroundSettings,
    DaySettings,
    DriverSettings,
    FeedSettings,
    GnssProfile,
    GnssSettings,
    JamKind,
    JamSettings,
    MapSettings,
    PlacedJam,
    QueueSettings,
    Scenario,
    Section,
    SumoSettings,
    WarningSettings,
)

__all__ = [
    "BackgroundSettings",
    "DaySettings",
    "DriverSettings",
    "FeedSettings",
    "GnssProfile",
    "GnssSettings",
    "JamKind",
    "JamSettings",
    "MapSettings",
    "PlacedJam",
    "QueueSettings",
    "Scenario",
    "Section",
    "SumoSettings",
    "WarningSettings",
]
