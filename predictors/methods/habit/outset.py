"""What can be told as a trip begins: how like it each past trip is, and where it may be bound."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np

from predictors.methods.habit.memory import ELSEWHERE, Memory, hour_of
from predictors.methods.habit.network import Network, Singles
from predictors.methods.habit.search import GOALS, PLACES, Context
from scenarios.records import Floats

_TRIP_M = 5000.0
_HAUNTS = 0.3
_HOUR_S = 3600.0


@dataclass(frozen=True)
class Outset:
    """`features` has a row for each of the driver's places, and a last one for somewhere new."""

    memory: Memory
    start_xy_m: Floats
    likeness: Singles
    features: Singles

    @classmethod
    def of(cls, memory: Memory, departure: datetime, start_s: float, xy_m: Floats) -> Self:
        diary, lasting, fresh, clock = memory.diary, memory.lasting, memory.fresh, memory.uses.clock
        from_here, to_here = (
            1 / (1 + (np.hypot(*(ends - xy_m).T) / 300) ** 4) for ends in (diary.start_xy_m, diary.end_xy_m)
        )
        hours = clock * np.abs((diary.hour - hour_of(departure) + 12) % 24 - 12)
        like_day = np.where(clock & ((diary.weekday >= 5) != (departure.weekday() >= 5)), 0.2, 1)
        same_day = (diary.weekday == departure.weekday()) | (not clock)
        about_now, just_now = like_day * np.exp(-((hours / 2.5) ** 2)), like_day * np.exp(-((hours / 0.6) ** 2))
        ago_h = np.maximum(start_s - diary.start_s, 0) / _HOUR_S
        today, latest = np.exp(-ago_h / 8), np.arange(len(lasting)) == len(lasting) - 1

        usual, usual_now = lasting * from_here, lasting * about_now
        as_end = [
            lasting, fresh, usual, fresh * from_here, usual_now, lasting * just_now, usual * about_now,
            usual * just_now, usual_now * same_day, fresh * about_now, today, np.exp(-ago_h / 72), latest,
        ]  # fmt: skip
        as_start = [lasting, lasting * to_here, today, latest * to_here * today]
        counts = np.array(
            [np.bincount(memory.destination, weight, PLACES + 1) for weight in as_end]
            + [np.bincount(memory.origin, weight, PLACES + 1) for weight in as_start]
        ).T
        totals = counts.sum(axis=0)
        # Places seen once tell how often this driver goes somewhere new.
        once = np.bincount(memory.destination, minlength=PLACES + 1) == 1
        counts[ELSEWHERE] += counts[:PLACES][once[:PLACES]].sum(axis=0)
        counts = counts[np.append(memory.places, ELSEWHERE)]
        away_m = np.append(np.hypot(*(memory.place_xy_m - xy_m).T), 2000)
        features = np.empty((len(counts), 2 * len(totals) + 3), np.float32)
        features[:, : len(totals)] = np.log(counts + 0.05) / 2 + 1
        features[:, len(totals) : -3] = np.log(totals + 0.3) / 3
        features[:, -3], features[:, -2], features[:, -1] = np.log((away_m + 100) / 2000), away_m < 300, 0
        features[-1, -1] = 1
        likeness = np.array(
            [lasting, fresh, from_here, 0.6 * about_now + 0.4 * just_now, to_here * (today + 0.2 * fresh)], np.float32
        )
        return cls(memory, np.array(xy_m, float), likeness, features)

    def context(self, destinations: Network) -> Context:
        chances, prior = destinations.chances(self.features), np.zeros(GOALS, np.float32)
        nearness = (1 + np.hypot(*(self.memory.fleet.zone_xy_m - self.start_xy_m).T) / _TRIP_M) ** -3
        nearness *= (self.memory.zone_visits + 1.0) ** _HAUNTS
        prior[self.memory.places], prior[PLACES:] = chances[:-1], max(chances[-1], 1e-4) * nearness / nearness.sum()
        return Context(self.start_xy_m, self.likeness, prior)
