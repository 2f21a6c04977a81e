"""Where the city's cars are not driven one by one, they slow the roads by the hour."""

from collections.abc import Collection

import numpy as np

from scenarios.records import Bools
from sim.road import Process, Road
from sim.traffic.day import DayTraffic, Hour

_NOTICEABLE = 0.97
_SLOWEST = 0.3


class SlowedRoads:
    """Lowers each road's limit to the speed that makes up the hour's delay."""

    def __init__(self, road: Road, traffic: DayTraffic, loaded: Bools, *, is_weekend: bool) -> None:
        self._loaded = loaded
        self._road, self._traffic, self._is_weekend = road, traffic, is_weekend
        self._shares = self._of_hour = np.ones(len(road.roads))
        self._exempt = np.zeros(len(road.roads), bool)
        self._limits_mps: dict[str, float] = {}

    def follow_hours(self) -> Process:
        roads, clock = self._road.roads, self._road.clock
        driving_s = roads.lane_length_m / roads.speed_mps
        while True:
            shares = driving_s / (driving_s + self._traffic.delay_s(Hour.at(clock.now, is_weekend=self._is_weekend)))
            self._of_hour = np.where(shares > _NOTICEABLE, 1, shares.clip(_SLOWEST).round(2))
            self._apply()
            yield clock.timeout(3600)

    def exempt(self, area: Collection[int]) -> None:
        """The cars of an area slow it themselves, and must be free to leave it."""
        roads = self._road.roads
        self._exempt = np.isin(np.arange(len(roads)), list(area))
        self._exempt[roads.turn_edge[self._exempt[roads.turn_from]]] = True
        self._apply()

    def _apply(self) -> None:
        api, shares = self._road.sumo.api, np.where(self._exempt, 1, self._of_hour)
        for edge in np.flatnonzero((shares != self._shares) & self._loaded).tolist():
            name = self._road.edge_ids[edge]
            for lane in (f"{name}_{index}" for index in range(api.edge.getLaneNumber(name))):
                if lane not in self._limits_mps:
                    self._limits_mps[lane] = api.lane.getMaxSpeed(lane)
                api.lane.setMaxSpeed(lane, self._limits_mps[lane] * shares[edge])
        self._shares = shares
