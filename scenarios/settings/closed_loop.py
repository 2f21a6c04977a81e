"""The keys of the closed loop."""

from typing import Literal

from pydantic import Field

from scenarios.settings.section import SettingsSection, Share


class ClosedLoopSettings(SettingsSection):
    """How drivers answer warnings. Only a run with --closed-loop reads these."""

    incidents: int = Field(default=20, ge=1, le=2000)
    """How many of the jams are driven, at most."""
    equipped_share: Share = 1
    """Of all cars."""
    navigation_share: Share = 0.2
    """Of all cars, those whose navigation already routes round reported queues."""
    turn_away_share: Share = 0.1
    """Of the others, those whose drivers look for another way when they see a queue."""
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
