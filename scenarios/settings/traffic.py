"""The keys of the other traffic, and of SUMO."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from scenarios.settings.section import SettingsSection, as_list


class BackgroundSettings(SettingsSection):
    """The traffic that is not watched."""

    level: float = Field(default=1, ge=0, le=3)
    """The city's traffic as a multiple of a usual day's."""
    jam_flow_per_lane_h: float | None = Field(default=None, ge=0, le=2400)
    """Cars sent through each jam's place while it lasts, in place of the city's."""
    trips_per_day: int = Field(default=0, ge=0, le=1_000_000)
    """More trips all over the map."""
    route_files: tuple[Path, ...] = ()
    od: Annotated[tuple[Path, ...], BeforeValidator(as_list)] = ()
    """Origin-destination matrices, and the zones that they name."""
    counts: Annotated[tuple[Path, ...], BeforeValidator(as_list)] = ()

    @model_validator(mode="after")
    def _own_traffic_is_used(self) -> Self:
        if (self.od or self.counts) and not self.level:
            raise ValueError(
                "has level = 0, which would leave none of the traffic of od or counts. They take the place of the "
                "assumed traffic by themselves: remove level"
            )
        return self


class SumoSettings(SettingsSection):
    """How SUMO is run."""

    backend: Literal["libsumo", "traci"] = "libsumo"
    teleport_after_s: float = Field(default=300, ge=120, le=3600)
