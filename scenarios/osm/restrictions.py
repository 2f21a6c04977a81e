"""OSM's turn restrictions, as the runs of nodes that a car may not drive in a row."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise, product

import networkx as nx

from scenarios.osm.elements import Elements, Relation, Tags, whole_way
from scenarios.osm.road_tags import CAR_MODES, values

Run = tuple[int, ...]
"""Node ids in the order of driving."""

_TURNS = ("left_turn", "right_turn", "straight_on", "u_turn")
_KINDS = {"no_entry", "no_exit", *(f"{rule}_{turn}" for rule in ("no", "only") for turn in _TURNS)}
_TIME_KEYS = ("day_on", "hour_on", "time")


class Restrictions:
    """The restrictions that bind cars on these roads. `ignored` gains those that cannot be followed."""

    def __init__(self, relations: Iterable[Relation], roads: Elements, ignored: Counter[str]) -> None:
        self.barred: list[list[Run]] = []
        """For each restriction."""
        self.at_nodes: list[Relation] = []
        """Those that netconvert can read, in the one form that it reads correctly."""
        self._roads = roads
        self._prescribed: set[Run] = set()
        binding = [(kind, relation) for relation in relations if (kind := _kind(relation.tags, ignored))]
        self.segments = _segments(roads if binding else Elements())
        """From each node to those that a car can drive to next."""
        self._ways = {whole_way(key) for key in roads.ways}
        for kind, relation in binding:
            members = [member for member in relation.members if member[2] in ("from", "via", "to")]
            if all(ref in (roads.nodes if element == "n" else self._ways) for element, ref, _ in members):
                if not self._add(kind, members):
                    ignored["turn restrictions whose ways do not make one turn that can be driven"] += 1
            elif any(element == "n" and ref in roads.nodes for element, ref, _ in members) and kind.startswith("only"):
                ignored["turn restrictions that prescribe a road which is not in the network"] += 1
        # Where two restrictions prescribe different turns, a car may take either.
        self.barred = [[run for run in runs if run not in self._prescribed] for runs in self.barred]

    def run_between(self, start: int, end: int, ways: set[int]) -> Run:
        """The shortest run, along these ways as far as they lead. Empty if there is none."""

        def cost(_start: int, _end: int, segment: dict[str, float]) -> float:
            return segment["length_m"] * (1 if whole_way(int(segment["way"])) in ways else 1000)

        try:
            return tuple(nx.bidirectional_dijkstra(self.segments, start, end, cost)[1])
        except nx.NetworkXNoPath, nx.NodeNotFound:
            return ()

    def _add(self, kind: str, members: list[tuple[str, int, str]]) -> bool:
        sources, targets = ([ref for _, ref, role in members if role == end] for end in ("from", "to"))
        via = [(element, ref) for element, ref, role in members if role == "via"]
        runs = [list(self._runs(source, via, target)) for source, target in product(sources, targets)]
        if not runs or any(len(found) != 1 for found in runs):
            return False
        turns = [found[0] for found in runs]
        if kind.startswith("only"):
            self.barred.append([other for run in turns for other in self._departures(run)])
            self._prescribed.update(run[:end] for run in turns for end in range(3, len(run) + 1))
        else:
            self.barred.append(turns)
        for before, node, after in (run for run in turns if len(run) == 3):
            source, target = self.segments[before][node]["way"], self.segments[node][after]["way"]
            plain = "only_straight_on" if kind.startswith("only") else "no_straight_on"  # only its start is read
            members = [("w", source, "from"), ("n", node, "via"), ("w", target, "to")]
            self.at_nodes.append(Relation(members, {"type": "restriction", "restriction": plain}))
        return True

    def _runs(self, source: int, via: list[tuple[str, int]], target: int) -> Iterator[Run]:
        """From the last segment of one way, through a node or along other ways, to the first segment of another."""
        middles: list[Run] = [(ref,) for element, ref in via if element == "n"]
        if via and not middles:
            ways = {ref for _, ref in via}
            ends = {self._roads.ways[way].nodes[end] for way in ways for end in (0, -1)}
            between = (self.run_between(start, end, ways) for start, end in product(ends, ends) if start != end)
            middles = [run for run in between if {self._way_of(*segment) for segment in pairwise(run)} == ways]
        for middle in middles:
            before = [node for node in self.segments.pred[middle[0]] if self._way_of(node, middle[0]) == source]
            after = [node for node in self.segments.succ[middle[-1]] if self._way_of(middle[-1], node) == target]
            yield from ((first, *middle, last) for first, last in product(before, after))

    def _departures(self, run: Run) -> Iterator[Run]:
        """Every way to begin a run and then leave it."""
        for step in range(2, len(run)):
            yield from ((*run[:step], node) for node in self.segments.succ[run[step - 1]] if node != run[step])

    def _way_of(self, start: int, end: int) -> int:
        return whole_way(self.segments[start][end]["way"])


def _kind(tags: Tags, ignored: Counter[str]) -> str | None:
    """What a relation forbids or prescribes for cars at all times."""
    keys = [*(f"restriction:{mode}" for mode in CAR_MODES), "restriction"]
    if tags.get("type", "restriction") not in keys or not set(CAR_MODES).isdisjoint(values(tags.get("except", ""))):
        return None
    timed = any(key in tags for key in _TIME_KEYS)
    if timed or any(f"{key}:conditional" in tags for key in keys):
        ignored["conditional turn restrictions"] += 1
    kind = next((tags[key] for key in keys if key in tags), None)
    # No simulated car turns on red, so a ban on that needs nothing.
    if timed or kind in (None, "none") or str(kind).endswith("_on_red"):
        return None
    if kind not in _KINDS:
        ignored["turn restrictions of an unknown kind"] += 1
        return None
    return kind


def _segments(roads: Elements) -> nx.DiGraph:
    segments = nx.DiGraph()
    for key, way in roads.ways.items():
        for start, end in pairwise(way.nodes):
            first, last = roads.nodes[start], roads.nodes[end]
            east = (last.lon - first.lon) * math.cos(math.radians(first.lat))
            length_m = math.hypot(east, last.lat - first.lat) * 111_000
            if way.tags["oneway"] != "-1":
                segments.add_edge(start, end, way=key, length_m=length_m)
            if way.tags["oneway"] != "yes":
                segments.add_edge(end, start, way=key, length_m=length_m)
    return segments
