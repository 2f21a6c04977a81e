"""The features known at departure: each past trip's similarity to this one, and those of each place and zone."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

import numpy as np

from predictors.methods.habit.tables import GOALS, PLACES, TripContext
from predictors.methods.habit.trip_history import ELSEWHERE, TripHistory, hour_of
from predictors.methods.habit.weights import Networks
from scenarios.records import Floats, Floats32, Ints
from scenarios.runtime.compiling import compiled

_HOUR_S = 3600.0
_HERE_M = 300.0
_END_COUNTS, _START_COUNTS = 15, 5


@dataclass(frozen=True)
class DepartureFeatures:
    """`of_places` has a row of features for each of the driver's places, and a last one for somewhere new."""

    places: Ints
    start_xy_m: Floats
    similarity: Floats32
    of_places: Floats32
    of_zones: Floats32

    @classmethod
    def of(cls, history: TripHistory, departure: datetime, start_s: float, xy_m: Floats) -> Self:
        xy_m = np.array(xy_m, float)
        similarity, counts = _count_visits(
            (history.start_xy_m, history.end_xy_m, history.start_s, history.hour, history.weekday,
             history.long_term, history.short_term),
            history.origin, history.destination, (hour_of(departure), departure.weekday(), float(start_s)), xy_m,
            history.evidence.clock,
        )  # fmt: skip
        of_places = _describe_places(history, counts, departure, start_s, xy_m)
        return cls(history.places, xy_m, similarity, of_places, _describe_zones(history, xy_m))

    def context(self, networks: Networks) -> TripContext:
        chances, prior = networks.place.chances(self.of_places), np.zeros(GOALS, np.float32)
        prior[self.places], prior[PLACES:] = chances[:-1], max(chances[-1], 1e-4) * networks.zone.chances(self.of_zones)
        return TripContext(self.start_xy_m, self.similarity, prior)


def _describe_places(
    history: TripHistory, counts: Floats, departure: datetime, start_s: float, xy_m: Floats
) -> Floats32:
    totals, kinds = counts[-1], counts.shape[1]
    away_m = np.hypot(*(history.place_xy_m - xy_m).T)
    features = np.zeros((len(away_m) + 1, 2 * kinds + 11), np.float32)
    features[:, :kinds] = np.log(counts[np.append(history.places, ELSEWHERE)] + 0.05) / 2 + 1
    features[:, kinds : 2 * kinds] = np.log(totals + 0.3) / 3
    features[:-1, -11], features[:-1, -10], features[-1, -9] = np.log((away_m + 100) / 2000), away_m < _HERE_M, 1
    features[:-1, -8] = np.log1p(np.arange(len(away_m))) / 2 - 1
    if len(away_m):
        features[:, -7], features[:, -6] = np.log((away_m[0] + 100) / 2000), away_m.min() < _HERE_M
        if history.evidence.clock:
            stayed_h, hour = max(start_s - history.end_s[-1], 0) / _HOUR_S, hour_of(departure) * np.pi / 12
            here = np.hypot(*(history.end_xy_m[-1] - xy_m)) < _HERE_M
            weekend = departure.weekday() >= 5
            features[:, -5:] = np.log(min(stayed_h, 200) + 0.1) / 2, here, np.sin(hour), np.cos(hour), weekend
    return features


def _describe_zones(history: TripHistory, xy_m: Floats) -> Floats32:
    zones = history.traffic.zones
    away_m, home = np.hypot(*(zones.xy_m - xy_m).T), history.place_xy_m[0] if len(history.places) else xy_m
    home_m = np.hypot(*(home - xy_m))
    detour_m = away_m + np.hypot(*(zones.xy_m - home).T) - home_m
    features = np.empty((len(away_m), history.zone_features.shape[1] + 5), np.float32)
    features[:, 5:], features[:, 4] = history.zone_features, zones.between[away_m.argmin()]
    features[:, 0], features[:, 1] = np.log((away_m + 300) / 3000), np.minimum(away_m / 5000, 5)
    features[:, 2], features[:, 3] = np.log((detour_m + 500) / 3000), np.log((home_m + 300) / 3000)
    return features


@compiled(inline="always")
def _proximity(one_m: Floats, other_m: Floats) -> Any:
    return 1 / (1 + (((one_m[0] - other_m[0]) ** 2 + (one_m[1] - other_m[1]) ** 2) / _HERE_M**2) ** 2)


@compiled()
def _count_visits(
    trips: tuple[Floats, Floats, Floats, Floats, Floats, Floats, Floats], origin: Ints, destination: Ints,
    now: tuple[float, int, float], xy_m: Floats, clock: bool,
) -> tuple[Floats32, Floats]:  # fmt: skip
    """Each past trip's similarity, and the visits to each place counted in many ways, with a last row of totals."""
    start_xy_m, end_xy_m, start_s, hour, weekday, long_term, short_term = trips
    similarity, last = np.empty((5, len(hour)), np.float32), len(hour) - 1
    counts, ends = np.zeros((PLACES + 2, _END_COUNTS + _START_COUNTS)), np.zeros(PLACES + 1)
    for trip in range(len(hour)):
        from_here, to_here = _proximity(start_xy_m[trip], xy_m), _proximity(end_xy_m[trip], xy_m)
        hours = clock * abs((hour[trip] - now[0] + 12) % 24 - 12)
        like_day = 0.2 if clock and (weekday[trip] >= 5) != (now[1] >= 5) else 1.0
        same_day = weekday[trip] == now[1] or not clock
        about_now, just_now = like_day * np.exp(-((hours / 2.5) ** 2)), like_day * np.exp(-((hours / 0.6) ** 2))
        ago_h, old, new = max(now[2] - start_s[trip], 0) / _HOUR_S, long_term[trip], short_term[trip]
        today, latest, usual = np.exp(-ago_h / 8), 1.0 * (trip == last), old * from_here
        after_the_same = trip > 0 and origin[trip - 1] == origin[last]
        as_end = (
            old, new, usual, new * from_here, old * about_now, old * just_now, usual * about_now, usual * just_now,
            old * about_now * same_day, new * about_now, today, np.exp(-ago_h / 72), latest, usual * after_the_same,
            old * just_now * same_day,
        )  # fmt: skip
        as_start = old, old * to_here, today, latest * to_here * today, old * (hour[trip] < 10 and clock)
        for kind in range(_END_COUNTS):
            counts[destination[trip], kind] += as_end[kind]
        for kind in range(_START_COUNTS):
            counts[origin[trip], _END_COUNTS + kind] += as_start[kind]
        ends[destination[trip]] += 1
        like_time, led_here = 0.6 * about_now + 0.4 * just_now, to_here * (today + 0.2 * new)
        for row, value in enumerate((old, new, from_here, like_time, led_here)):
            similarity[row, trip] = value
    for place in range(PLACES + 1):
        for kind in range(counts.shape[1]):
            counts[-1, kind] += counts[place, kind]
    for place in range(PLACES):  # places seen once tell how often this driver goes somewhere new
        for kind in range(counts.shape[1]):
            counts[ELSEWHERE, kind] += counts[place, kind] * (ends[place] == 1)
    return similarity, counts
