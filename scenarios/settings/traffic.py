"""The keys of the other traffic, and of SUMO."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from scenarios.settings.section import SettingsSection, as_list


class BackgroundSettings(SettingsSection):
    """The city's traffic: all the cars that fill the roads but are not scored."""

    level: float = Field(default=1, ge=0, le=3)
    """The city's traffic as a multiple of a usual day's. 0 is none."""
    jam_flow_per_lane_h: float | None = Field(default=None, ge=0, le=2400)
    """Cars an hour and lane that are sent through each jam while it lasts, from 1.2 km upstream, in place of the
    city's. Such a flow is mostly thin, so it makes the default severity 0.93.
    """
    trips_per_day: int = Field(default=0, ge=0, le=1_000_000)
    """More trips all over the map, added to the city's."""
    route_files: tuple[Path, ...] = ()
    """Your own SUMO route files, timed in seconds from midnight. They run every day, on top of the city's traffic. Edge
    ids are those of `map.network`, or of `sumo/city.net.xml.gz` in an output folder.
    """
    od: Annotated[tuple[Path, ...], BeforeValidator(as_list)] = ()
    """A file or a list of files: origin-destination matrices, and the zones that they name. They replace the assumed
    traffic.
    """
    counts: Annotated[tuple[Path, ...], BeforeValidator(as_list)] = ()
    """A file or a list of files with counts by road and hour. The traffic is adjusted to match them."""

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
    """`traci` talks to SUMO over a socket, and gives the same results more slowly. It takes over by itself if libsumo
    does not load.
    """
    teleport_after_s: float = Field(default=300, ge=120, le=3600)
    """Clears deadlocks. A driver who stands this long is taken off the road, and the trip is left out of history and
    scores. Background cars go after half the time. Nobody is taken out of a jam's queue.
    """
