"""The keys of the receiver."""

from typing import Literal, Self

from pydantic import Field, model_validator

from scenarios.settings.section import SettingsSection


class GnssProfile(SettingsSection):
    """A receiver in its surroundings."""

    sigma_m: float = Field(ge=0, le=200)
    """The standard deviation of the position error on each axis."""
    correlation_s: float = Field(default=45, gt=0, le=3600)
    """The time constant with which that error drifts."""
    outlier_share: float = Field(default=0, ge=0, le=0.5)
    """The share of fixes that get a further error."""
    outlier_m: float = Field(default=50, ge=0, le=5000)
    """The standard deviation of that further error on each axis."""
    outages_per_h: float = Field(default=0, ge=0, le=120)
    """How often the receiver stops giving fixes."""
    outage_s: float = Field(default=15, ge=1, le=3600)
    """The mean length of an outage."""
    interval_s: int = Field(default=1, ge=1, le=120)
    """Whole seconds between fixes."""


GNSS_PROFILES = {
    "perfect": GnssProfile(sigma_m=0),
    "open_sky": GnssProfile(sigma_m=1.5, outlier_share=0.0005, outlier_m=20),
    "urban": GnssProfile(sigma_m=6, outlier_share=0.005, outlier_m=50, outages_per_h=2, outage_s=10),
    "canyon": GnssProfile(sigma_m=20, outlier_share=0.02, outlier_m=100, outages_per_h=10, outage_s=20),
}


class GnssSettings(SettingsSection):
    """The simulated receiver. `profile` gives the defaults of all the other keys."""

    profile: Literal["perfect", "open_sky", "urban", "canyon"] = "urban"
    """The receiver and its surroundings."""
    sigma_m: float | None = None
    correlation_s: float | None = None
    outlier_share: float | None = None
    outlier_m: float | None = None
    outages_per_h: float | None = None
    outage_s: float | None = None
    interval_s: int | None = None

    @property
    def receiver(self) -> GnssProfile:
        replaced = self.model_dump(exclude={"profile"}, exclude_none=True)
        return GnssProfile(**GNSS_PROFILES[self.profile].model_dump() | replaced)

    @model_validator(mode="after")
    def _values_are_in_range(self) -> Self:
        _ = self.receiver
        return self
