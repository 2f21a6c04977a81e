"""What an equipped car knows at each point of its route."""

from typing import NamedTuple

import numpy as np

from predictors.forecast_log import ForecastLog
from predictors.warning import Positions, Rule
from scenarios.records import Floats, Track
from scenarios.roads import RoadGraph


class Recording(NamedTuple):
    """One route as its car knows it, second by second."""

    track: Track
    along_m: Floats
    at: Positions
    log: ForecastLog | None
    rule: Rule

    @classmethod
    def of(cls, roads: RoadGraph, track: Track, log: ForecastLog | None, at: Positions, rule: Rule) -> Recording:
        along_m = np.append(0, roads.length_m[track.route].cumsum())[track.step] + track.offset_m
        return cls(track, np.maximum.accumulate(along_m), at, log, rule)

    def second(self, along_m: float) -> int:
        """The last in which the car had not got further."""
        return max(int(self.along_m.searchsorted(along_m, "right")) - 1, 0)

    def call(self, second: int) -> int:
        """The latest forecast, or -1."""
        return int(self.log.time_s.searchsorted(self.at.time_s[second], "right")) - 1 if self.log else -1
