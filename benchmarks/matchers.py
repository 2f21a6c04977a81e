"""Our map matcher and its peers behind one interface. All get the same road graph."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, product
from pathlib import Path
from typing import Any, Protocol

import numpy as np
lazy import osrm

from predictors.matching import Matcher
from scenarios.osm.elements import Elements, Node, Way
from scenarios.records import Edges, Fixes, Floats
from scenarios.roads import RoadGraph

Setting = dict[str, Any]

FASTMM_PYTHON = "FASTMM_PYTHON"
"""The environment variable that names a Python with fastmm installed."""


class TimedMatcher(Protocol):
    """A map matcher, and the settings to try it with."""

    name: str
    settings: list[Setting]

    def match(self, trips: Sequence[Fixes], setting: Setting) -> tuple[float, list[Edges]]:
        """The CPU time, without that of converting input and output, and each trip's edges."""


def _timed(
    match: Callable[[Any], Any], trips: Iterable[Any], edges: Callable[[Any], Edges]
) -> tuple[float, list[Edges]]:
    spent_s, paths = 0.0, []
    for trip in trips:
        started_s = time.process_time()
        result = match(trip)
        spent_s += time.process_time() - started_s
        paths.append(edges(result))
    return spent_s, paths


def _grid(**choices: tuple[Any, ...]) -> list[Setting]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


class Ours:
    """Online, with nothing to tune."""

    name, settings = "queuecast", _grid()

    def __init__(self, roads: RoadGraph, sigma_m: float) -> None:
        self._matcher = Matcher(roads, sigma_m)

    def match(self, trips: Sequence[Fixes], setting: Setting) -> tuple[float, list[Edges]]:
        return _timed(self._matcher.match, trips, lambda result: result.path[0])


class Fastmm:
    """Offline, with a table of all routes up to a kilometre."""

    name = "fastmm"
    settings = _grid(candidates=(8, 16), radius_m=(25, 50), error_m=(6, 20, 50, 100), reverse_m=(20, 60))

    def __init__(self, roads: RoadGraph, scratch: Path) -> None:
        command = [os.environ[FASTMM_PYTHON], "-I", Path(__file__).with_name("fastmm_peer.py"), scratch]
        self._peer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        ends = zip(roads.from_junction.tolist(), roads.to_junction.tolist(), strict=True)
        self._send([(edge, *own, _points(roads.shape(edge))) for edge, own in enumerate(ends)])

    def match(self, trips: Sequence[Fixes], setting: Setting) -> tuple[float, list[Edges]]:
        self._send(([_points(fixes.xy_m) for fixes in trips], list(setting.values())))
        spent_s, paths = pickle.load(self._peer.stdout)
        return spent_s, [np.array(path, np.int32) for path in paths]

    def _send(self, message: object) -> None:
        pickle.dump(message, self._peer.stdin)
        self._peer.stdin.flush()


def _points(xy: Floats) -> list[tuple[float, ...]]:
    return list(map(tuple, xy.tolist()))


class Osrm:
    """Offline, with its car profile and contraction hierarchies. Each edge is given to it as a one-way road."""

    name, settings = "OSRM", _grid(error_m=(6, 10, 15), gaps=("split", "ignore"))

    def __init__(self, roads: RoadGraph, scratch: Path) -> None:
        self._projection = roads.projection
        self._edge_of_node: dict[int, int] = {}
        self._elements(roads).write(scratch / "roads.osm.pbf")
        profile = Path(osrm.__file__).with_name("share") / "profiles" / "car.lua"
        for step in (["extract", "--profile", str(profile), "roads.osm.pbf"], ["contract", "roads.osrm"]):
            command = [sys.executable, "-m", "osrm", *step, "--threads", "1"]
            subprocess.run(command, cwd=scratch, check=True, capture_output=True)
        self._engine = osrm.OSRM(storage_config=str(scratch / "roads.osrm"), use_shared_memory=False)

    def match(self, trips: Sequence[Fixes], setting: Setting) -> tuple[float, list[Edges]]:
        return _timed(self._engine.Match, (self._request(fixes, setting) for fixes in trips), self._edges)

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

    def _request(self, fixes: Fixes, setting: Setting) -> Any:
        return osrm.MatchParameters(
            coordinates=_points(self._projection.to_lonlat(fixes.xy_m)),
            timestamps=fixes.time_s.astype(int).tolist(), radiuses=[setting["error_m"]] * len(fixes),
            gaps=setting["gaps"], annotations=["nodes"], overview="false", generate_hints=False,
        )  # fmt: skip

    def _edges(self, result: Any) -> Edges:
        legs = (leg for part in result["matchings"] for leg in part["legs"])
        passed = (self._edge_of_node.get(int(node)) for leg in legs for node in leg["annotation"]["nodes"])
        return np.array([edge for edge, _ in groupby(edge for edge in passed if edge is not None)], np.int32)
