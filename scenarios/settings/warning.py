"""The keys of the warning rule."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from scenarios.settings.section import SettingsSection


class WarningSettings(SettingsSection):
    """When a forecast becomes a warning, and how early a warning must come."""

    lead_s: float = Field(default=60, ge=1, le=225)
    """A warning is correct if it comes this long before the car meets the queue. Every run also scores 15, 60 and 120.
    """
    horizon_s: float | None = Field(default=None, gt=0, le=900)
    """How far ahead a forecast is searched for queues; at least `lead_s`. At the other leads it keeps its proportion to
    the lead. By default it is chosen for each predictor.
    """
    threshold: float | None = Field(default=None, ge=0, lt=1)
    """The chance of meeting a queue above which a car is warned. By default it is chosen for each predictor."""
    false_per_100km: float | None = Field(default=None, ge=0)
    """A budget of false warnings. The threshold and horizon with the fewest late warnings within it are chosen. If none
    keeps the budget, the threshold is 1 and nobody is warned.
    """
    carry_from: Path | None = None
    """The output folder of an earlier run, whose thresholds and horizons are used unchanged."""

    @model_validator(mode="after")
    def _horizon_covers_lead(self) -> Self:
        if self.horizon_s is not None and self.horizon_s < self.lead_s:
            raise ValueError(f"horizon_s must be at least lead_s ({self.lead_s:g}), or no warning comes in time")
        return self
