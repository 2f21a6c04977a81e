"""The road graph: directed edges, their shapes, and the turns allowed between them."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property, wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from pyproj import Transformer
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.spatial import KDTree

from scenarios.records import NO_EDGE, Bools, Edges, Floats, Ints
from scenarios.runtime.compiling import compiled

U_TURN_DEG = 150.0
STRAIGHT_DEG = 35.0
SIGNAL_DELAY_S = 10.0
_TURN_DELAY_S = 5.0
_U_TURN_DELAY_S = 60.0
_SAMPLE_SPACING_M = 20.0
_FAR_M = 1e8


class RoadClass(IntEnum):
    """OpenStreetMap's classes, largest first. A link has the class of the road that it serves."""

    MOTORWAY = 0
    TRUNK = 1
    PRIMARY = 2
    SECONDARY = 3
    TERTIARY = 4
    MINOR = 5
    RESIDENTIAL = 6


@dataclass(frozen=True)
class Projection:
    """Between WGS-84 degrees and the map's metres."""

    definition: str
    offset_m: tuple[float, float]

    def to_xy(self, lon: ArrayLike, lat: ArrayLike) -> Floats:
        x_m, y_m = self._from_wgs84.transform(np.asarray(lon, float), np.asarray(lat, float))
        return np.asarray(np.stack([x_m, y_m], axis=-1) + self.offset_m)

    def to_finite_xy(self, lon: ArrayLike, lat: ArrayLike) -> Floats:
        """The far side of the Earth, for which a projection has no answer, is put far away."""
        return np.nan_to_num(self.to_xy(lon, lat), nan=_FAR_M, posinf=_FAR_M, neginf=-_FAR_M)

    def to_lonlat(self, xy_m: Floats) -> Floats:
        projected = xy_m - self.offset_m
        return np.stack(self._from_wgs84.transform(projected[..., 0], projected[..., 1], direction="INVERSE"), axis=-1)

    @cached_property
    def _from_wgs84(self) -> Transformer:
        # Not `Proj`, which leaves out the shift to the map's own datum: 100 m on the British grid.
        return Transformer.from_crs("EPSG:4326", self.definition, always_xy=True)


def _freeze(*values: object) -> None:
    for value in values:
        if isinstance(value, np.ndarray):
            value.flags.writeable = False


def _derived[Value](work_out: Callable[[RoadGraph], Value]) -> cached_property[Value]:
    """Worked out once, and read-only, since all predictors in a process share the graph."""

    @wraps(work_out)
    def frozen(roads: RoadGraph) -> Value:
        value = work_out(roads)
        _freeze(*(value if isinstance(value, tuple) else (value,)))
        return value

    return cached_property(frozen)


@dataclass(frozen=True, eq=False, repr=False)
class RoadGraph:
    """Every road open to cars. An edge is one direction of a road between two junctions.

    Arrays are read-only, and indexed by edge unless their name starts with `shape_` or `turn_`. Those are
    ragged: edge `e` owns the rows `shape_start[e]:shape_start[e + 1]`, and likewise for turns. Shapes run
    from the middle of one junction to the middle of the next, so a route is one unbroken line.
    """

    projection: Projection
    sumo_id: NDArray[np.str_]
    street: NDArray[np.str_]
    osm_ways: NDArray[np.str_]
    """The ids of the ways that the edge was made from, with spaces between."""
    from_junction: Edges
    to_junction: Edges
    length_m: Floats
    speed_mps: Floats
    lanes: Ints
    road_class: Ints
    ends_at_signal: Bools
    lane_start_m: Floats
    """The offset at which the edge leaves its first junction, and SUMO's lanes begin."""
    lane_length_m: Floats
    """In SUMO's lane metres, which `offset_of` and `lane_m_of` convert."""
    shape_start: Ints
    shape_xy_m: Floats
    shape_offset_m: Floats
    turn_start: Ints
    turn_edge: Edges
    turn_angle_deg: Floats
    """Positive to the left."""

    def __post_init__(self) -> None:
        _freeze(*vars(self).values())

    def __reduce__(self) -> tuple[Any, ...]:
        return RoadGraph, tuple(getattr(self, field.name) for field in fields(self))

    def __len__(self) -> int:
        return len(self.length_m)

    def next_edges(self, edge: int) -> Edges:
        return self.turn_edge[self.turn_start[edge] : self.turn_start[edge + 1]]

    def turns_into(self, edge: int) -> Ints:
        start, turns = self.incoming
        return turns[start[edge] : start[edge + 1]]

    def shape(self, edge: int) -> Floats:
        return self.shape_xy_m[self.shape_start[edge] : self.shape_start[edge + 1]]

    def turns_along(self, route: Edges) -> Ints:
        """The turn from each edge of a route to the next, or -1 where there is none."""
        turns: Ints = _turns_along(self.turn_start, self.turn_edge, np.array(route, np.int64))
        return turns

    def is_connected(self, route: Edges) -> bool:
        return bool((self.turns_along(route) >= 0).all())

    def position(self, edges: ArrayLike, offset_m: ArrayLike) -> Floats:
        """The points at these offsets along these edges."""
        along_m, x_m, y_m = self._laid_out
        edges = np.asarray(edges)
        at_m = along_m[self.shape_start[edges]] + np.minimum(np.maximum(offset_m, 0), self.length_m[edges])
        points = np.empty((*np.shape(at_m), 2))
        points[..., 0], points[..., 1] = np.interp(at_m, along_m, x_m), np.interp(at_m, along_m, y_m)
        return points

    def offsets_along(self, edges: Edges, xy_m: Floats) -> Floats:
        """The inverse of `position`: where each edge comes nearest to its point."""
        offset_m: Floats = _project(self.shape_start, self.shape_xy_m, self.shape_offset_m, edges, xy_m)
        return offset_m

    def offset_of(self, edges: ArrayLike, lane_m: ArrayLike) -> Floats:
        """The offsets along these edges of SUMO's lane positions.

        A lane's `length` need not be that of its shape, and SUMO then stretches it evenly. Before and after
        the lane, in the junctions, a metre is a metre.
        """
        edges = np.asarray(edges)
        return _stretch(lane_m, 0.0, self.lane_length_m[edges], self.lane_start_m[edges], self.lane_end_m[edges])

    def lane_m_of(self, edges: ArrayLike, offset_m: ArrayLike) -> Floats:
        """The inverse of `offset_of`. In a junction, it is negative or more than the lane's length."""
        edges = np.asarray(edges)
        return _stretch(offset_m, self.lane_start_m[edges], self.lane_end_m[edges], 0.0, self.lane_length_m[edges])

    def nearest_edges(self, xy_m: Floats, among: Bools | None = None) -> tuple[Edges, Floats, Floats]:
        """For each point, the nearest edge, the offset along it and the distance, each to within 10 m."""
        edges, offset_m, tree = self.samples
        if among is not None:
            kept = among[edges]
            edges, offset_m, tree = edges[kept], offset_m[kept], KDTree(tree.data[kept])
        distance_m, nearest = tree.query(xy_m)
        return edges[nearest], offset_m[nearest], distance_m

    @_derived
    def samples(self) -> tuple[Edges, Floats, KDTree]:
        """Points at most 20 m apart along all edges: their edges, offsets and positions."""
        counts = np.ceil(self.length_m / _SAMPLE_SPACING_M).astype(int)
        edges = np.repeat(np.arange(len(self), dtype=np.int32), counts)
        rank = np.arange(len(edges)) - np.repeat(np.cumsum(counts) - counts, counts)
        offset_m = (rank + 0.5) * (self.length_m / counts)[edges]
        return edges, offset_m, KDTree(self.position(edges, offset_m))

    @_derived
    def lane_end_m(self) -> Floats:
        """The offset at which SUMO's lanes end, and the edge enters its last junction."""
        return self.shape_offset_m[self.shape_start[1:] - 2]

    @_derived
    def end_xy_m(self) -> Floats:
        return self.shape_xy_m[self.shape_start[1:] - 1]

    @_derived
    def turn_from(self) -> Edges:
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.turn_start))

    @_derived
    def incoming(self) -> tuple[Ints, Ints]:
        """The turns sorted by the edge that they enter, as (start of each edge's rows, turns)."""
        turns = np.argsort(self.turn_edge, kind="stable")
        return np.searchsorted(self.turn_edge[turns], np.arange(len(self) + 1)), turns

    @_derived
    def turn_is_u(self) -> Bools:
        return np.abs(self.turn_angle_deg) > U_TURN_DEG

    @_derived
    def turn_delay_s(self) -> Floats:
        """What a turn costs in routing. A U-turn costs enough to be a last resort."""
        turning = np.abs(self.turn_angle_deg) > STRAIGHT_DEG
        return np.where(self.turn_is_u, _U_TURN_DELAY_S, turning * _TURN_DELAY_S)

    @_derived
    def travel_s(self) -> Floats:
        """Time to drive each edge at its limit, with the mean wait at a signal."""
        return self.length_m / self.speed_mps + self.ends_at_signal * SIGNAL_DELAY_S

    @_derived
    def opposite(self) -> Edges:
        """The same road in the other direction, or `NO_EDGE` on a one-way road."""
        ends = list(zip(self.from_junction.tolist(), self.to_junction.tolist(), strict=True))
        between: dict[tuple[int, int], list[int]] = {}
        for edge, pair in enumerate(ends):
            between.setdefault(pair, []).append(edge)
        length_m = self.length_m.tolist()

        def twin(edge: int) -> int:
            start, end = ends[edge]
            back = between.get((end, start), [])
            return min(back, key=lambda other: abs(length_m[other] - length_m[edge]), default=NO_EDGE)

        return np.array([twin(edge) for edge in range(len(self))], np.int32)

    @_derived
    def in_core(self) -> Bools:
        """The largest set of edges that cars can all reach from one another. Places lie on these."""
        links = np.ones(len(self.turn_edge)), (self.turn_from, self.turn_edge)
        _, part = connected_components(csr_array(links, shape=(len(self), len(self))), connection="strong")
        return np.asarray(part == np.bincount(part).argmax())

    @_derived
    def edge_of(self) -> dict[str, int]:
        """Edges by their SUMO id."""
        return {name: edge for edge, name in enumerate(self.sumo_id.tolist())}

    @cached_property
    def _laid_out(self) -> tuple[Floats, Floats, Floats]:
        """All shapes end to end, a metre apart, as distance, x and y. `np.interp` would copy read-only arrays."""
        first_m = np.cumsum(self.length_m + 1) - (self.length_m + 1)
        x_m, y_m = self.shape_xy_m.T.copy()
        return np.repeat(first_m, np.diff(self.shape_start)) + self.shape_offset_m, x_m, y_m


def _stretch(
    at_m: ArrayLike, start_m: Floats | float, end_m: Floats, new_start_m: Floats | float, new_end_m: Floats
) -> Floats:
    """Map one span evenly onto another, keeping the distance from it of what lies outside."""
    at_m = np.asarray(at_m, float)
    within_m = np.minimum(np.maximum(at_m, start_m), end_m)
    scale = (new_end_m - new_start_m) / (end_m - start_m)
    stretched_m: Floats = new_start_m + (within_m - start_m) * scale + (at_m - within_m)
    return stretched_m


@compiled()
def _turns_along(turn_start: Ints, turn_edge: Edges, route: Ints) -> Ints:
    turns = np.full(max(len(route) - 1, 0), -1)
    for step in range(len(turns)):
        if 0 <= route[step] < len(turn_start) - 1:
            for turn in range(turn_start[route[step]], turn_start[route[step] + 1]):
                if turn_edge[turn] == route[step + 1]:
                    turns[step] = turn
    return turns


@compiled()
def _project(shape_start: Ints, shape_xy_m: Floats, shape_offset_m: Floats, edges: Edges, xy_m: Floats) -> Floats:
    offset_m = np.empty(len(edges))
    for point, edge in enumerate(edges):
        nearest = np.inf
        for row in range(shape_start[edge], shape_start[edge + 1] - 1):
            piece_m = shape_offset_m[row + 1] - shape_offset_m[row]
            dx, dy = shape_xy_m[row + 1, 0] - shape_xy_m[row, 0], shape_xy_m[row + 1, 1] - shape_xy_m[row, 1]
            x, y = xy_m[point, 0] - shape_xy_m[row, 0], xy_m[point, 1] - shape_xy_m[row, 1]
            share = min(max((x * dx + y * dy) / (piece_m * piece_m), 0.0), 1.0)
            across_x, across_y = x - share * dx, y - share * dy
            squared = across_x * across_x + across_y * across_y
            if squared < nearest:
                nearest = squared
                offset_m[point] = shape_offset_m[row] + share * piece_m
    return offset_m
