"""Making cars crawl past a jam, merge before it, or stop at it."""

import math
from dataclasses import dataclass

from scenarios.sites.jam_sites import run_in_m
from sim.jams.jam import Jam
from sim.road import Road

ZONE_M = 12.0
_COMFORTABLE_MPS2 = 3.0
_SPEED_GAIN_MPS = 3.0
MERGE_M = 150.0
_OWN_SPEED = -1


@dataclass(frozen=True, slots=True)
class Hold:
    """What a jam did to one car: a crawl past it, or at speed 0 a stop until it ended."""

    jam: Jam
    lane: str
    speed_mps: float


class Bottleneck:
    """Caps the speed of the cars that near a jam. SUMO still keeps them from braking too hard or colliding."""

    def __init__(self, road: Road, jam: Jam) -> None:
        self._road = road
        self._jam = jam
        self._crawl_mps = jam.crawl_mps(road.roads)
        self._reach_m = 2 * float(run_in_m(road.roads)[jam.edge])
        api, edge_id = road.sumo.api, road.edge_ids[jam.edge]
        lanes = range(api.edge.getLaneNumber(edge_id))
        for_cars = [lane for lane in lanes if "passenger" not in api.lane.getDisallowed(f"{edge_id}_{lane}")]
        closed = jam.closed_lanes(road.roads)
        self._open_lane = for_cars[closed] if 0 < closed < len(for_cars) else None
        self._capped: dict[str, float] = {}
        self._neared: set[str] = set()
        self._nearing: set[str] = set()
        self.holds: dict[str, Hold] = {}

    @property
    def passed(self) -> int:
        return len(self._neared) - len(self._nearing)

    def control(self) -> None:
        sumo, vehicle = self._road.sumo, self._road.sumo.api.vehicle
        capped, self._nearing = {}, set()
        for car in self._road.cars_on(self._jam.edge):
            ahead_m = self._jam.lane_m - sumo.lane_position_m(car)
            if not 0 <= ahead_m <= self._reach_m:
                continue
            self._nearing.add(car)
            pass_mps = self._crawl_mps
            if self._open_lane is not None and vehicle.getLaneIndex(car) < self._open_lane:
                pass_mps = 0.0
                if ahead_m < MERGE_M:
                    vehicle.changeLane(car, self._open_lane, 2.0)
            cap_mps = _approach_mps(ahead_m - (ZONE_M if pass_mps else 1), pass_mps)
            if cap_mps < sumo.speed_mps(car) + _SPEED_GAIN_MPS:
                capped[car] = cap_mps
                if cap_mps != self._capped.get(car):
                    vehicle.setSpeed(car, cap_mps)
                    self._note(car, pass_mps)
        self._neared |= self._nearing
        self._release(self._capped.keys() - capped.keys())
        self._capped = capped

    def lift(self) -> None:
        self._release(set(self._capped))

    def _note(self, car: str, pass_mps: float) -> None:
        if pass_mps or not self._crawl_mps:
            lane = self._road.sumo.api.vehicle.getLaneID(car)
            self.holds[car] = Hold(self._jam, lane, pass_mps)

    def _release(self, cars: set[str]) -> None:
        for car in sorted(filter(self._road.is_on_road, cars)):
            self._road.sumo.api.vehicle.setSpeed(car, _OWN_SPEED)


def _approach_mps(distance_m: float, final_mps: float) -> float:
    """The speed from which one more second's driving and then braking end at `final_mps`."""
    braking = _COMFORTABLE_MPS2
    return max(final_mps, math.sqrt(braking**2 + final_mps**2 + 2 * braking * max(distance_m, 0)) - braking)
