"""What can be told as a trip begins: how like it each past trip is, and where it may be bound."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

import numpy as np

from predictors.methods.habit.diary import ELSEWHERE, TripHistory, hour_of
from predictors.methods.habit.network import Singles
from predictors.methods.habit.search import GOALS, PLACES, Context
from predictors.methods.habit.weights import Networks
from scenarios.records import Floats, Ints
from scenarios.runtime.compiling import compiled

_HOUR_S = 3600.0
_HERE_M = 300.0
_WAYS_TO_END, _WAYS_TO_START = 15, 5


@dataclass(frozen=True)
class Outset:
    """`of_places` has a row of features for each of the driver's places, and a last one for somewhere new."""

    places: Ints
    start_xy_m: Floats
    likeness: Singles
    of_places: Singles
    of_zones: Singles

    @classmethod
    def of(cls, diary: TripHistory, departure: datetime, start_s: float, xy_m: Floats) -> Self:
        xy_m = np.array(xy_m, float)
        likeness, counts = _count_visits(
            (diary.start_xy_m, diary.end_xy_m, diary.start_s, diary.hour, diary.weekday, diary.lasting, diary.fresh),
            diary.origin, diary.destination, (hour_of(departure), departure.weekday(), float(start_s)), xy_m,
            diary.uses.clock,
        )  # fmt: skip
        of_places = _describe_places(diary, counts, departure, start_s, xy_m)
        return cls(diary.places, xy_m, likeness, of_places, _describe_zones(diary, xy_m))

    def context(self, networks: Networks) -> Context:
        chances, prior = networks.place.chances(self.of_places), np.zeros(GOALS, np.float32)
        prior[self.places], prior[PLACES:] = chances[:-1], max(chances[-1], 1e-4) * networks.zone.chances(self.of_zones)
        return Context(self.start_xy_m, self.likeness, prior)


def _describe_places(diary: TripHistory, counts: Floats, departure: datetime, start_s: float, xy_m: Floats) -> Singles:
    totals, ways = counts[-1], counts.shape[1]
    away_m = np.hypot(*(diary.place_xy_m - xy_m).T)
    features = np.zeros((len(away_m) + 1, 2 * ways + 11), np.float32)
    features[:, :ways] = np.log(counts[np.append(diary.places, ELSEWHERE)] + 0.05) / 2 + 1
    features[:, ways : 2 * ways] = np.log(totals + 0.3) / 3
    features[:-1, -11], features[:-1, -10], features[-1, -9] = np.log((away_m + 100) / 2000), away_m < _HERE_M, 1
    features[:-1, -8] = np.log1p(np.arange(len(away_m))) / 2 - 1
    if len(away_m):
        features[:, -7], features[:, -6] = np.log((away_m[0] + 100) / 2000), away_m.min() < _HERE_M
        if diary.uses.clock:
            stayed_h, hour = max(start_s - diary.end_s[-1], 0) / _HOUR_S, hour_of(departure) * np.pi / 12
            here = np.hypot(*(diary.end_xy_m[-1] - xy_m)) < _HERE_M
            weekend = departure.weekday() >= 5
            features[:, -5:] = np.log(min(stayed_h, 200) + 0.1) / 2, here, np.sin(hour), np.cos(hour), weekend
    return features


def _describe_zones(diary: TripHistory, xy_m: Floats) -> Singles:
    zones = diary.traffic.zones
    away_m, home = np.hypot(*(zones.xy_m - xy_m).T), diary.place_xy_m[0] if len(diary.places) else xy_m
    home_m = np.hypot(*(home - xy_m))
    detour_m = away_m + np.hypot(*(zones.xy_m - home).T) - home_m
    features = np.empty((len(away_m), diary.zone_features.shape[1] + 5), np.float32)
    features[:, 5:], features[:, 4] = diary.zone_features, zones.between[away_m.argmin()]
    features[:, 0], features[:, 1] = np.log((away_m + 300) / 3000), np.minimum(away_m / 5000, 5)
    features[:, 2], features[:, 3] = np.log((detour_m + 500) / 3000), np.log((home_m + 300) / 3000)
    return features


@compiled(inline="always")
def _nearness(one_m: Floats, other_m: Floats) -> Any:
    return 1 / (1 + (((one_m[0] - other_m[0]) ** 2 + (one_m[1] - other_m[1]) ** 2) / _HERE_M**2) ** 2)


@compiled()
def _count_visits(
    trips: tuple[Floats, Floats, Floats, Floats, Floats, Floats, Floats], origin: Ints, destination: Ints,
    now: tuple[float, int, float], xy_m: Floats, clock: bool,
) -> tuple[Singles, Floats]:  # fmt: skip
    """Each past trip's likeness, and the visits to each place counted in many ways, with a last row of totals."""
    start_xy_m, end_xy_m, start_s, hour, weekday, lasting, fresh = trips
    likeness, last = np.empty((5, len(hour)), np.float32), len(hour) - 1
    counts, ends = np.zeros((PLACES + 2, _WAYS_TO_END + _WAYS_TO_START)), np.zeros(PLACES + 1)
    for trip in range(len(hour)):
        from_here, to_here = _nearness(start_xy_m[trip], xy_m), _nearness(end_xy_m[trip], xy_m)
        hours = clock * abs((hour[trip] - now[0] + 12) % 24 - 12)
        like_day = 0.2 if clock and (weekday[trip] >= 5) != (now[1] >= 5) else 1.0
        same_day = weekday[trip] == now[1] or not clock
        about_now, just_now = like_day * np.exp(-((hours / 2.5) ** 2)), like_day * np.exp(-((hours / 0.6) ** 2))
        ago_h, old, new = max(now[2] - start_s[trip], 0) / _HOUR_S, lasting[trip], fresh[trip]
        today, latest, usual = np.exp(-ago_h / 8), 1.0 * (trip == last), old * from_here
        after_the_same = trip > 0 and origin[trip - 1] == origin[last]
        as_end = (
            old, new, usual, new * from_here, old * about_now, old * just_now, usual * about_now, usual * just_now,
            old * about_now * same_day, new * about_now, today, np.exp(-ago_h / 72), latest, usual * after_the_same,
            old * just_now * same_day,
        )  # fmt: skip
        as_start = old, old * to_here, today, latest * to_here * today, old * (hour[trip] < 10 and clock)
        for way in range(_WAYS_TO_END):
            counts[destination[trip], way] += as_end[way]
        for way in range(_WAYS_TO_START):
            counts[origin[trip], _WAYS_TO_END + way] += as_start[way]
        ends[destination[trip]] += 1
        like_time, led_here = 0.6 * about_now + 0.4 * just_now, to_here * (today + 0.2 * new)
        for row, value in enumerate((old, new, from_here, like_time, led_here)):
            likeness[row, trip] = value
    for place in range(PLACES + 1):
        for way in range(counts.shape[1]):
            counts[-1, way] += counts[place, way]
    for place in range(PLACES):  # places seen once tell how often this driver goes somewhere new
        for way in range(counts.shape[1]):
            counts[ELSEWHERE, way] += counts[place, way] * (ends[place] == 1)
    return likeness, counts
