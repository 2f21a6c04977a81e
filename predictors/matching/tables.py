"""The arrays that the matcher's compiled search works on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenarios.records import Bools, Floats, Ints
from scenarios.roads import RoadGraph

Table = NDArray[Any]
"""A structured array, whose rows numba reads by attribute."""


def _row(whole: str, real: str) -> np.dtype[Any]:
    return np.dtype([(name, "f8") for name in real.split()] + [(name, "i8") for name in whole.split()], align=True)


GUESS = _row("edge visit previous jumped", "cost offset_m behind_m error_x error_y time_s left_s moved_m")
"""Where the car may be at one step. `behind_m` is how far it has slid back from the farthest point it reached,
`left_s` when it left the place of the `previous` guess, and `jumped` whether it came by no road on the map."""

VISIT = _row("edge previous shown_as", "entered_s")
"""One edge of a possible path. Visits form a tree, so that guesses share the past they agree on."""

LABEL = _row("edge previous", "route_m cost")
"""An edge reached in the search from one guess. `route_m` is the way to its start."""

BELIEF = _row(
    "edge visit came_from",
    "offset_m since_s on_map_m speed_mps "  # the time on this edge, and the way since the car was last off the map
    "margin soft_margin off_margin error_m behind_m",  # see `search._weigh_evidence`
)
"""What the matcher says at one fix, and the evidence for it. `came_from` is the edge that it named before this one."""

STATE = _row(
    "fixes first last end visits shown edge visit came_from doubted full",
    "sigma_m offset_m changed_s on_map_m "  # the setting, the offset last reported, and when the edge changed
    "margin soft_margin off_margin error_m behind_m "  # the evidence at the last step
    "fix_s fix_x fix_y fix_gap_s speed_x speed_y seen_s "  # the last fix that was believed
    "step_s step_x step_y "  # the fix of the last step
    "time_s left_s x y moved_m driving sameness weight best",  # the step under way
)
"""One trip's counters. Guesses `first:last` are the last step's and `last:end` those of the step under way."""

CELL_M = 80.0
CELL_ROWS = 1 << 24
_MOST_LABELS = 50_000


class MatchingGraph(NamedTuple):
    """The road graph with a grid of its edges, and working space that all trips share."""

    length_m: Floats
    slowness_s_per_m: Floats
    """The time lost against a motorway."""
    opposite: Ints
    shape_start: Ints
    shape: Floats
    """For each point: x, y, its offset, and the unit vector to the next."""
    turn_start: Ints
    turn_edge: Ints
    turn_angle_deg: Floats
    turn_is_u: Bools
    cell: Ints
    """Sorted keys of the grid's cells, one for each of `cell_edge`."""
    cell_edge: Ints
    row_of: Ints
    """Each edge's latest guess and label. An entry counts only if that row names the edge, so none is ever reset."""
    labels: Table


class Trellis(NamedTuple):
    """One trip's search. Rows are only ever appended."""

    state: Table
    guesses: Table
    visits: Table
    shown: Table
    """The visits that a belief has referred to."""
    beliefs: Table


def index_network(roads: RoadGraph) -> MatchingGraph:
    ahead_m = np.diff(roads.shape_xy_m, axis=0, append=roads.shape_xy_m[-1:])
    ahead_m[roads.shape_start[1:] - 1] = 0
    heading = ahead_m / np.maximum(np.hypot(*ahead_m.T), 1e-9)[:, None]
    counts = np.ceil(roads.length_m / (CELL_M / 4)).astype(int) + 1
    edges = np.repeat(np.arange(len(roads)), counts)
    rank = np.arange(len(edges)) - np.repeat(np.cumsum(counts) - counts, counts)
    column, row = (roads.position(edges, rank * (CELL_M / 4)) // CELL_M).astype(np.int64).T
    cell = column * CELL_ROWS + row
    new = np.append(True, (np.diff(cell) != 0) | (np.diff(edges) != 0))
    order = np.argsort(cell[new], kind="stable")
    return MatchingGraph(
        length_m=roads.length_m.copy(),
        slowness_s_per_m=(1 / roads.speed_mps.clip(3, 30) - 1 / 30),
        opposite=roads.opposite.astype(np.int64),
        shape_start=roads.shape_start.astype(np.int64),
        shape=np.column_stack([roads.shape_xy_m, roads.shape_offset_m, heading]),
        turn_start=roads.turn_start.astype(np.int64),
        turn_edge=roads.turn_edge.astype(np.int64),
        turn_angle_deg=np.abs(roads.turn_angle_deg),
        turn_is_u=roads.turn_is_u.copy(),
        cell=cell[new][order],
        cell_edge=edges[new][order],
        row_of=np.zeros((len(roads), 2), np.int64),
        labels=np.zeros(_MOST_LABELS, LABEL),
    )
