"""Running the trained network one edge at a time, compiled, since a forecast asks it at every branch of a tree."""

from typing import Any, NamedTuple, Self

import numpy as np

from predictors.contract import REACH_S
from predictors.routes.path_tree import LEAST_WEIGHT, MOST_EDGES, PathTree, branch, plant
from scenarios.records import Edges, Floats, Floats32, Ints
from scenarios.runtime.compiling import compiled

_ROOM = 16_384


class FoldedLstm(NamedTuple):
    """An LSTM whose embeddings are already multiplied into its gates."""

    token_of: Ints
    by_edge: Floats32
    by_origin: Floats32
    recurrent: Floats32
    first_row: Ints
    """Of each edge in `options`, or -1."""
    options: Floats32
    prior: Floats
    """The map's chance of each of its options, as a logarithm."""


class FleetNetwork(NamedTuple):
    """With what each driver and period adds to the gates. A driver that it does not know has row 0."""

    network: FoldedLstm
    drivers: list[str]
    by_driver: Floats32
    by_period: Floats32


class OwnOptions(NamedTuple):
    """What one driver's trips have added to the output layer."""

    first_row: Ints
    options: Floats32


class States(NamedTuple):
    """Every path that one trip has driven or imagined, as a tree, with the network's state at its end.

    A forecast mostly repeats a part of the last one, and finds it here. State 0 is before the trip.
    """

    gates: Floats32
    """What the driver and the period add."""
    used: Ints
    links: Ints
    """By state: its edge, its first child, its next sibling, and its path's first edge."""
    output: Floats32
    cell: Floats32
    chances: Floats

    @classmethod
    def of(cls, gates: Floats32, most_options: int, edges: int = 0) -> Self:
        """With room for a path of so many edges, and a forecast from its end."""
        room = _ROOM + 2 * edges
        output, cell = np.empty((2, room, len(gates) // 4), np.float32)
        links = np.empty((room, 4), np.int64)
        output[0] = cell[0] = links[0] = 0
        return cls(gates, np.ones(1, np.int64), links, output, cell, np.empty((room, most_options)))

    def is_crowded(self, edges: int) -> bool:
        return bool(self.used[0] + edges > len(self.links) - _ROOM // 2)


@compiled(inline="always")
def _tanh(value: np.float32) -> np.float32:
    """A rational function within 1e-4 of it, which the compiler can take eight at a time."""
    x = min(max(value, np.float32(-4.97)), np.float32(4.97))
    x2 = x * x
    above = np.float32(135135) + x2 * (np.float32(17325) + x2 * (np.float32(378) + x2))
    below = np.float32(135135) + x2 * (np.float32(62370) + x2 * (np.float32(3150) + x2 * np.float32(28)))
    return np.float32(x * above / below)


@compiled(inline="always")
def _sigmoid(value: np.float32) -> np.float32:
    return np.float32(np.float32(0.5) * _tanh(np.float32(0.5) * value) + np.float32(0.5))


@compiled(error_model="numpy")
def _new_state(net: FoldedLstm, own: OwnOptions, states: States, turn_start: Ints, before: Any, edge: Any) -> int:
    state, units = states.used[0], states.output.shape[1]
    states.used[0] += 1
    states.links[state, 0], states.links[state, 1], states.links[state, 2] = edge, 0, states.links[before, 1]
    states.links[before, 1] = state
    origin = states.links[state, 3] = states.links[before, 3] if before else edge
    gates = states.gates + net.by_edge[net.token_of[edge]] + net.by_origin[net.token_of[origin]]
    output = states.output[state]
    for unit in range(units):
        value = states.output[before, unit]
        for gate in range(len(gates)):
            gates[gate] += value * net.recurrent[unit, gate]
    for unit in range(units):
        cell = _sigmoid(gates[units + unit]) * states.cell[before, unit]
        cell += _sigmoid(gates[unit]) * _tanh(gates[2 * units + unit])
        states.cell[state, unit], output[unit] = cell, _sigmoid(gates[3 * units + unit]) * _tanh(cell)
    logits = states.chances[state, : turn_start[edge + 1] - turn_start[edge] + 1]
    for option in range(len(logits)):
        logits[option] = net.prior[turn_start[edge] + edge + option]
        for first, table in ((net.first_row[edge], net.options), (own.first_row[edge], own.options)):
            if first >= 0:
                logit = table[first + option, units]
                for unit in range(units):
                    logit += table[first + option, unit] * output[unit]
                logits[option] += logit
    highest, total = logits.max(), 0.0
    for option in range(len(logits)):
        logits[option] = np.exp(logits[option] - highest)
        total += logits[option]
    logits /= total
    return int(state)


@compiled(inline="always")
def _after(net: FoldedLstm, own: OwnOptions, states: States, turn_start: Ints, before: int, edge: int) -> int:
    state: int = states.links[before, 1]
    while state and states.links[state, 0] != edge:
        state = states.links[state, 2]
    return state or _new_state(net, own, states, turn_start, np.int64(before), np.int64(edge))


@compiled()
def grow(
    tree: PathTree, net: FoldedLstm, own: OwnOptions, states: States, turn_start: Ints, turn_edge: Edges,
    travel_s: Floats, driven: Edges,
) -> int:  # fmt: skip
    """Breadth first, so that it is the far end that is missing if the room runs out."""
    state_of, state = np.empty(len(tree.edge), np.int64), 0
    for edge in driven:
        state = _after(net, own, states, turn_start, state, edge)
    plant(tree, driven[-1], 1.0)
    state_of[0], node, nodes = state, 0, 1
    while node < nodes and states.used[0] + states.chances.shape[1] < len(states.links):
        first, state = turn_start[tree.edge[node]], state_of[node]
        if tree.time_s[node] < REACH_S and tree.depth[node] + 1 < MOST_EDGES:
            for turn in range(first, turn_start[tree.edge[node] + 1]):
                weight = tree.weight[node] * states.chances[state, turn - first]
                if weight >= LEAST_WEIGHT:
                    branch(tree, nodes, node, turn_edge[turn], weight, travel_s[turn_edge[turn]])
                    state_of[nodes], nodes = _after(net, own, states, turn_start, state, turn_edge[turn]), nodes + 1
        node += 1
    return nodes


@compiled()
def learn_trip(
    net: FoldedLstm, own: OwnOptions, states: States, turn_start: Ints, edges: Edges, taken: Ints, rate: float
) -> None:  # fmt: skip
    """One step of gradient descent on the driver's own part of the output layer. `taken` is negative at a gap."""
    state, units = 0, states.output.shape[1]
    for step, edge in enumerate(edges):
        state = _after(net, own, states, turn_start, state, edge)
        output = states.output[state]
        pace = rate / (1 + (output * output).sum())
        for option in range((turn_start[edge + 1] - turn_start[edge] + 1) * (taken[step] >= 0)):
            change, row = pace * ((option == taken[step]) - states.chances[state, option]), own.first_row[edge] + option
            for unit in range(units):
                own.options[row, unit] += change * output[unit]
            own.options[row, units] += change
