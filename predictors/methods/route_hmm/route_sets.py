"""The HMM whose symbols are junctions and whose states are sets of routes (the paper's Algorithms 2 to 4)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from predictors.methods.hidden_markov import SparseHmm, Viterbi
from predictors.methods.route_hmm.routes import Routes
from scenarios.records import Edges, Floats, Ints
from scenarios.roads import RoadGraph
from scenarios.runtime.compiling import compiled

_RIGHT_ANGLE = np.pi / 2 + 1e-9  # on a grid, rounding must not decide


@dataclass(frozen=True)
class RouteSets:
    """A route's state at a junction is the set of routes through it that head within 90° of its own heading.

    The routes through each junction lie in `through`, sorted by heading, so a set is an arc of that ring.
    A row of `arcs` holds a state's ring (start and size) and its arc (first member and size).
    """

    hmm: SparseHmm
    through: Ints
    arcs: Ints
    entry_start: Ints
    entry_state: Ints
    """Edge `e` leads its routes into the states `entry_state[entry_start[e]:entry_start[e + 1]]`."""
    route_count: int

    @classmethod
    def estimate(cls, roads: RoadGraph, routes: Routes, smoothing: float) -> RouteSets:
        first_edges = routes.edges[routes.start[:-1]]
        junctions = np.insert(roads.to_junction[routes.edges], routes.start[:-1], roads.from_junction[first_edges])
        start = routes.start + np.arange(len(routes) + 1)
        span_m = (
            roads.end_xy_m[routes.last_edges(np.arange(len(routes)))] - roads.shape_xy_m[roads.shape_start[first_edges]]
        )
        heading = np.arctan2(span_m[:, 1], span_m[:, 0])
        junction_count = int(max(roads.from_junction.max(), roads.to_junction.max())) + 1
        ring_start, through, seat = _rings(junctions, start, np.argsort(heading, kind="stable"), junction_count)
        # A set is known by the sum of its members' random keys; two sets share one about once in 2^64.
        keys = np.random.default_rng(0).integers(2**64, size=len(routes), dtype=np.uint64)
        state_of_seat, arcs = _arcs(ring_start, through, heading, keys)
        weights = np.repeat(routes.weights, np.diff(start))
        states = state_of_seat[seat]
        hmm = _count(junctions, states, weights, start, junction_count, len(arcs), smoothing)
        entered = np.delete(states, start[:-1])
        entry_start, entry_state, _ = _tally(routes.edges.astype(np.int64), entered, weights, len(roads), len(arcs))
        return cls(hmm, through, arcs, entry_start, entry_state, len(routes))

    def members(self, state: int) -> Ints:
        return self.intersection([state])

    def intersection(self, states: list[int]) -> Ints:
        """The routes of the last state that are in the states before it too, as far back as any are."""
        routes: Ints = _intersection(self.through, self.arcs, np.array(states), self.route_count)
        return routes

    def likely_routes(self, viterbi: Viterbi, junctions: Edges, edge: int) -> Ints:
        """Decode the last unbroken run of known junctions. There are no routes if none is known.

        Junctions alone hardly tell a route from its reverse, so the last state holds a route on `edge` if any does.
        """
        first, last = _last_known_run(self.hmm.emitter_start, junctions)
        if first == last:
            return np.empty(0, np.int64)
        may_end = np.zeros(len(self.arcs), np.bool_)
        may_end[self.entry_state[self.entry_start[edge] : self.entry_start[edge + 1]]] = True
        return self.intersection(viterbi.decode(junctions[first:last].tolist(), may_end))


def junctions_of(roads: RoadGraph, route: Edges) -> Edges:
    return np.concatenate((roads.from_junction[route[:1]], roads.to_junction[route]))


@compiled()
def _last_known_run(emitter_start: Ints, junctions: Edges) -> tuple[int, int]:
    known = emitter_start[junctions + 1] > emitter_start[junctions]
    last = len(junctions)
    while last > 0 and not known[last - 1]:
        last -= 1
    first = last
    while first > 0 and known[first - 1]:
        first -= 1
    return first, last


@compiled()
def _rings(junctions: Edges, start: Ints, by_heading: Ints, junction_count: int) -> tuple[Ints, Ints, Ints]:
    """Each junction's routes by heading, and the seat in its ring of each passage. A loop has one seat."""
    size, latest = np.zeros(junction_count + 1, np.int64), np.full(junction_count, -1)
    seat = np.empty(len(junctions), np.int64)
    for route in by_heading:
        for row in range(start[route], start[route + 1]):
            if latest[junctions[row]] != route:
                latest[junctions[row]] = route
                size[junctions[row] + 1] += 1
            seat[row] = size[junctions[row] + 1] - 1
    ring_start = np.cumsum(size)
    through = np.empty(ring_start[-1], np.int64)
    for route in by_heading:
        for row in range(start[route], start[route + 1]):
            seat[row] += ring_start[junctions[row]]
            through[seat[row]] = route
    return ring_start, through, seat


@compiled()
def _arcs(ring_start: Ints, through: Ints, heading: Floats, keys: NDArray[np.uint64]) -> tuple[Ints, Ints]:
    """The state of each seat, and the arc of each state."""
    state_of_seat, arcs = np.empty(len(through), np.int64), np.empty((len(through), 4), np.int64)
    slots = 2 * len(through) + 1
    slot_key, slot_state = np.zeros(slots, np.uint64), np.full(slots, -1)
    laps, key_sums = np.empty(3 * len(keys)), np.zeros(3 * len(keys) + 1, np.uint64)
    states = 0
    for junction in range(len(ring_start) - 1):
        ring, size = ring_start[junction], ring_start[junction + 1] - ring_start[junction]
        for lap in range(3):
            for seat in range(size):
                route, at = through[ring + seat], lap * size + seat
                laps[at] = heading[route] + (lap - 1) * 2 * np.pi
                key_sums[at + 1] = key_sums[at] + keys[route]
        low = high = 0
        for seat in range(size):
            while laps[low] < laps[size + seat] - _RIGHT_ANGLE:
                low += 1
            while laps[high] <= laps[size + seat] + _RIGHT_ANGLE:
                high += 1
            key = key_sums[high] - key_sums[low]
            slot = np.int64(key % np.uint64(slots))
            while slot_state[slot] >= 0 and slot_key[slot] != key:
                slot = (slot + 1) % slots
            if slot_state[slot] < 0:
                slot_key[slot], slot_state[slot] = key, states
                arcs[states] = ring, size, low % size, high - low
                states += 1
            state_of_seat[ring + seat] = slot_state[slot]
    return state_of_seat, arcs[:states].copy()


def _count(
    junctions: Edges,
    states: Ints,
    weights: Floats,
    start: Ints,
    junction_count: int,
    state_count: int,
    smoothing: float,
) -> SparseHmm:
    """Weighted counts with additive smoothing."""
    visits = np.bincount(states, weights, state_count)
    begun = np.bincount(states[start[:-1]], weights[start[:-1]], state_count)  # moves from the start symbol
    emitter_start, emitter, emitted = _tally(junctions.astype(np.int64), states, weights, junction_count, state_count)
    moves = np.ones(len(states), np.bool_)
    moves[start[1:] - 1] = False
    rows = np.flatnonzero(moves)
    link_start, link_to, moved = _tally(states[rows], states[rows + 1], weights[rows], state_count, state_count)
    leaving = np.log(np.bincount(states[rows], weights[rows], state_count) + smoothing * state_count)
    symbols = np.count_nonzero(np.diff(emitter_start))
    return SparseHmm(
        initial=np.log((begun + smoothing) / (begun.sum() + smoothing * state_count)),
        emitter_start=emitter_start,
        emitter=emitter,
        emission=np.log((emitted + smoothing) / (visits[emitter] + smoothing * symbols)),
        link_start=link_start,
        link_to=link_to,
        link=np.log(moved + smoothing) - np.repeat(leaving, np.diff(link_start)),
        unlinked=np.log(smoothing) - leaving,
    )


@compiled()
def _tally(rows: Ints, columns: Ints, weights: Floats, height: int, width: int) -> tuple[Ints, Ints, Floats]:
    """The summed weight of each pair, in compressed rows. Unlike scipy, it sorts nothing, and runs after each trip."""
    latest, earlier = np.full(height, -1), np.empty(len(rows), np.int64)
    for pair, row in enumerate(rows):
        earlier[pair], latest[row] = latest[row], pair
    start, cell_of = np.zeros(height + 1, np.int64), np.full(width, -1)
    cell_column, sums, cells = np.empty(len(rows), np.int64), np.zeros(len(rows)), 0
    for row in range(height):
        pair = latest[row]
        while pair >= 0:
            column = columns[pair]
            if cell_of[column] < start[row]:
                cell_of[column], cell_column[cells] = cells, column
                cells += 1
            sums[cell_of[column]] += weights[pair]
            pair = earlier[pair]
        start[row + 1] = cells
    return start, cell_column[:cells].copy(), sums[:cells]


@compiled()
def _intersection(through: Ints, arcs: Ints, states: Ints, route_count: int) -> Ints:
    depth = np.zeros(route_count, np.int64)
    reached = 0
    for state in states[::-1]:
        ring, size, first, members = arcs[state]
        shared = False
        for seat in range(first, first + members):
            route = through[ring + (seat if seat < size else seat - size)]
            if depth[route] == reached:
                depth[route] += 1
                shared = True
        if not shared:
            break
        reached += 1
    return np.flatnonzero(depth == reached)
