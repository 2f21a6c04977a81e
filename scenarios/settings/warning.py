"""The keys of the warning rule."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from scenarios.settings.section import SettingsSection


class WarningSettings(SettingsSection):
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
