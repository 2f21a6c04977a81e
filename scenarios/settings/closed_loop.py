"""The keys of the closed loop."""

from typing import Literal

from pydantic import Field

from scenarios.settings.section import SettingsSection, Share


class ClosedLoopSettings(SettingsSection):
    """Which cars are warned, and how their drivers react. Only a run with `--closed-loop` reads these keys."""

    incidents: int = Field(default=20, ge=1, le=2000)
    """How many of the scenario's jams are driven, at most. Intervals need at least 10."""
    equipped_share: Share = 1
    """The share of all cars that run the predictor. A car that is equipped at one share is also equipped at every
    higher one.
    """
    navigation_share: Share = 0.2
    """The share of all cars whose navigation already routes round reported queues."""
    turn_away_share: Share = 0.1
    """The share of the drivers without navigation who look for another way when they see a queue."""
    compliance: Share = 0.8
    """The chance that a driver acts on a warning."""
    reaction_s: int = Field(default=10, ge=0, le=900)
    """Whole seconds from a warning until the driver acts."""
    message: Literal["distance", "map"] = "distance"
    """A warning gives the queue's `distance`, length and delay. If it also shows a `map`, the driver sees when the
    queue is not on their way.
    """
    longest_detour_s: float = Field(default=300, ge=0)
    """The most that any detour may add to the trip on an empty road."""
    approach_speed_share: float = Field(default=0.7, ge=0.3, le=1)
    """The share of their usual speed at which a warned driver nears the queue. 1 is no slowing."""
    recommend: bool = False
    """Choose detours by the congestion estimate, and compare that with each driver's own choice."""
    window_s: int = Field(default=180, ge=30, le=900)
    """How far ahead congestion is estimated."""
