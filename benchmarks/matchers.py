"""Our map matcher and its peers behind one interface. All get the same road graph."""

import subprocess
import sys
from itertools import groupby, product
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from predictors.matching import Match, Matcher
from scenarios.osm.elements import Elements, Node, Way
from scenarios.records import Edges, Fixes
from scenarios.roads import RoadGraph

Setting = dict[str, Any]


class TimedMatcher(Protocol):
    """Only `match` is timed."""

    name: str
    settings: list[Setting]

    def convert(self, fixes: Fixes, setting: Setting) -> Any: ...

    def match(self, converted: Any) -> Any: ...

    def edges(self, result: Any) -> Edges: ...


def _grid(**choices: tuple[Any, ...]) -> list[Setting]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


class Ours:
    """Online, with nothing to tune."""

    name, settings = "queuecast", _grid()

    def __init__(self, roads: RoadGraph, sigma_m: float) -> None:
        self.match = Matcher(roads, sigma_m).match

    def convert(self, fixes: Fixes, setting: Setting) -> Fixes:
        return fixes

    def edges(self, result: Match) -> Edges:
        return result.path[0]


class Fastmm:
    """Offline, with a table of all routes up to a kilometre."""

    name = "fastmm"
    settings = _grid(candidates=(8, 16), radius_m=(25, 50), error_m=(6, 20, 50, 100), reverse_m=(20, 60))

    def __init__(self, roads: RoadGraph, scratch: Path) -> None:
        import fastmm

        self._network = fastmm.Network()  # the matcher points into it without keeping it alive
        for edge, ends in enumerate(zip(roads.from_junction.tolist(), roads.to_junction.tolist(), strict=True)):
            self._network.add_edge(edge, *ends, list(map(tuple, roads.shape(edge).tolist())))
        self._network.finalize()
        self._matcher = fastmm.FastMapMatch(self._network, fastmm.TransitionMode.SHORTEST, 1000.0, cache_dir=scratch)

    def convert(self, fixes: Fixes, setting: Setting) -> tuple[Any, ...]:
        from fastmm import Trajectory

        return Trajectory.from_xy_tuples(list(map(tuple, fixes.xy_m.tolist()))), *setting.values()

    def match(self, converted: tuple[Any, ...]) -> Any:
        return self._matcher.match(*converted)

    def edges(self, result: Any) -> Edges:
        passed = (edge.edge_id for part in result.subtrajectories for step in part.segments for edge in step.edges)
        return np.array([edge for edge, _ in groupby(passed)], np.int32)


class Osrm:
    """Offline, with its car profile and contraction hierarchies. Each edge is given to it as a one-way road."""

    name, settings = "OSRM", _grid(error_m=(6, 10, 15), gaps=("split", "ignore"))

    def __init__(self, roads: RoadGraph, scratch: Path) -> None:
        import osrm

        self._projection = roads.projection
        self._edge_of_node: dict[int, int] = {}
        self._elements(roads).write(scratch / "roads.osm.pbf")
        profile = Path(osrm.__file__).with_name("share") / "profiles" / "car.lua"
        for step in (["extract", "--profile", str(profile), "roads.osm.pbf"], ["contract", "roads.osrm"]):
            command = [sys.executable, "-m", "osrm", *step, "--threads", "1"]
            subprocess.run(command, cwd=scratch, check=True, capture_output=True)
        self.match = osrm.OSRM(storage_config=str(scratch / "roads.osrm"), use_shared_memory=False).Match

    def _elements(self, roads: RoadGraph) -> Elements:
        elements, next_node = Elements(), int(max(roads.from_junction.max(), roads.to_junction.max())) + 2
        for edge in range(len(roads)):
            shape = roads.shape(edge)
            # With a point of its own, an edge can be told from the nodes that OSRM reports.
            shape = np.insert(shape, 1, shape.mean(axis=0), axis=0) if len(shape) == 2 else shape
            inner = range(next_node, next_node := next_node + len(shape) - 2)
            nodes = [int(roads.from_junction[edge]) + 1, *inner, int(roads.to_junction[edge]) + 1]
            self._edge_of_node |= dict.fromkeys(inner, edge)
            for node, (lon, lat) in zip(nodes, roads.projection.to_lonlat(shape).tolist(), strict=True):
                elements.nodes[node] = Node(lon, lat, {})
            tags = {"highway": "secondary", "oneway": "yes", "maxspeed": f"{3.6 * roads.speed_mps[edge]:.0f}"}
            elements.ways[edge + 1] = Way(nodes, tags)
        return elements

    def convert(self, fixes: Fixes, setting: Setting) -> Any:
        from osrm import MatchParameters

        return MatchParameters(
            coordinates=list(map(tuple, self._projection.to_lonlat(fixes.xy_m).tolist())),
            timestamps=fixes.time_s.astype(int).tolist(), radiuses=[setting["error_m"]] * len(fixes),
            gaps=setting["gaps"], annotations=["nodes"], overview="false", generate_hints=False,
        )  # fmt: skip

    def edges(self, result: Any) -> Edges:
        legs = (leg for part in result["matchings"] for leg in part["legs"])
        passed = (self._edge_of_node.get(int(node)) for leg in legs for node in leg["annotation"]["nodes"])
        return np.array([edge for edge, _ in groupby(edge for edge in passed if edge is not None)], np.int32)
