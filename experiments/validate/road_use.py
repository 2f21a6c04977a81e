"""Where and when a group of drivers drives, measured in the same way for real and for simulated trips."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from experiments.scoring.observed import ObservedTrip
from experiments.scoring.sums import Sums
from scenarios.records import Floats
from scenarios.roads import RoadClass, RoadGraph

_CLASSES = {
    "Motorway and trunk": (RoadClass.MOTORWAY, RoadClass.TRUNK),
    "Primary and secondary": (RoadClass.PRIMARY, RoadClass.SECONDARY),
    "Smaller roads": (RoadClass.TERTIARY, RoadClass.MINOR, RoadClass.RESIDENTIAL),
}
_HOURS = ((6, 10), (10, 14), (14, 18), (18, 22))


@dataclass(frozen=True)
class RoadUse(Sums):
    """Metres on each edge, and departures in each hour of the day."""

    driven_m: Floats
    departures: Floats

    @classmethod
    def of(cls, roads: RoadGraph, trips: Iterable[ObservedTrip]) -> Self:
        use = cls(np.zeros(len(roads)), np.zeros(24))
        for observed in trips:
            use.departures[observed.trip.departure.hour] += 1
            for track in observed.truth:
                np.add.at(use.driven_m, track.route, roads.length_m[track.route])
        return use


def overlap(one: Floats, other: Floats) -> float:
    """The sum of the smaller share: 1 where the two are spread alike, and 0 where they never coincide."""
    return float(np.minimum(one / one.sum(), other / other.sum()).sum())


def road_use_table(roads: RoadGraph, groups: Mapping[str, tuple[RoadUse, RoadUse]]) -> pd.DataFrame:
    """A column for each group, which comes with the one that its overlaps are taken with."""

    def column(own: RoadUse, other: RoadUse) -> dict[str, float]:
        by_class, by_hour = np.bincount(roads.road_class, own.driven_m, len(RoadClass)), own.departures
        return {
            **{name: by_class[list(kinds)].sum() / by_class.sum() for name, kinds in _CLASSES.items()},
            "Overlap of distance, edge by edge": overlap(own.driven_m, other.driven_m),
            **{f"Departures from {a}:00 to {b}:00": by_hour[a:b].sum() / by_hour.sum() for a, b in _HOURS},
            "Overlap of departures, hour by hour": overlap(by_hour, other.departures),
        }

    return pd.DataFrame({name: column(*pair) for name, pair in groups.items()}).rename_axis("share").reset_index()
