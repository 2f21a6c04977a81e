"""What a jam is, and how its severity becomes a speed."""

from dataclasses import dataclass

from scenarios.roads import RoadGraph
from scenarios.settings import JamKind
from sim.sumo import CAR_SPACING_M, HEADWAY_S


@dataclass(frozen=True, slots=True)
class Jam:
    """A bottleneck at one point of an edge, on a run's clock."""

    name: str
    kind: JamKind
    edge: int
    lane_m: float
    start_s: int
    end_s: int
    severity: float
    """The share of the road's capacity that is lost."""

    def closed_lanes(self, roads: RoadGraph) -> int:
        """How many lanes are shut, counted from the kerb."""
        lanes = int(roads.lanes[self.edge])
        return {"full_closure": lanes, "lane_closure": lanes // 2, "slowdown": 0}[self.kind]

    def crawl_mps(self, roads: RoadGraph) -> float:
        """The speed at which the open lanes carry what is left of the capacity."""
        lanes, limit_mps = int(roads.lanes[self.edge]), float(roads.speed_mps[self.edge])
        open_lanes = lanes - self.closed_lanes(roads)
        if not open_lanes:
            return 0.0
        flow_per_s = min(1, (1 - self.severity) * lanes / open_lanes) * lane_capacity_per_s(limit_mps)
        return flow_per_s * CAR_SPACING_M / (1 - flow_per_s * HEADWAY_S)


def lane_capacity_per_s(speed_mps: float) -> float:
    return speed_mps / (CAR_SPACING_M + speed_mps * HEADWAY_S)
