"""The thesis's funnel, from cleaned GeoLife journeys to those between its places (section 2.2.3)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from experiments.pipeline.real_trips import RealTrip
from predictors.routes.places import NOWHERE, Places, cluster_places, trip_ends
from scenarios.records import Trip

RADIUS_M = 550.0
MIN_POINTS = 9
LEAST_JOURNEY_M = 1000.0
FRAGMENT_FIXES = 100
"""The thesis drops journeys "too short to be meaningful" and names no limit. This is ours."""


@dataclass(frozen=True)
class Funnel:
    """The journeys that are left after each step."""

    cleaned: list[Trip]
    clusters: int
    clustered: int
    journeys: list[Trip]
    places: Places

    def pair_counts(self) -> list[int]:
        """The journeys of each pair of places, most first."""
        pairs = self.places.locate(trip_ends(self.journeys)).reshape(-1, 2)
        return sorted(Counter(map(tuple, pairs.tolist())).values(), reverse=True)


def funnel(trips: Sequence[RealTrip], least_fixes: int = FRAGMENT_FIXES) -> Funnel:
    kept = sorted((real for real in trips if len(real.trip.fixes) >= least_fixes), key=lambda real: real.trip.start_s)
    cleaned = [real.trip for real in kept]
    ends_xy_m = trip_ends(cleaned)
    clusters = cluster_places(ends_xy_m, RADIUS_M, MIN_POINTS)
    ends = clusters.locate(ends_xy_m).reshape(-1, 2)
    clustered = (ends != NOWHERE).all(axis=1)
    wanted = clustered & (ends[:, 0] != ends[:, 1]) & np.array([r.driven_m >= LEAST_JOURNEY_M for r in kept], bool)
    # A cluster that now holds a single end goes too.
    wanted[wanted] = (np.bincount(ends[wanted].ravel())[ends[wanted]] > 1).all(axis=1)
    used = np.unique(ends[wanted])
    labels = np.where(np.isin(clusters.member_place, used), used.searchsorted(clusters.member_place), NOWHERE)
    journeys = list(compress(cleaned, wanted))
    places = Places.from_labels(clusters.member_xy_m, labels, RADIUS_M)
    return Funnel(cleaned, len(clusters), int(clustered.sum()), journeys, places)


def split(journeys: Sequence[Trip], seed: int) -> tuple[list[Trip], list[Trip]]:
    """Three quarters to train on and a quarter to test on, drawn at random, each in time order."""
    tested = np.random.default_rng(seed).permutation(len(journeys)) < len(journeys) / 4
    return list(compress(journeys, ~tested)), list(compress(journeys, tested))
