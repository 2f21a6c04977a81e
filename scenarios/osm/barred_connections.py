"""Finding the connections of a built network that break a turn restriction.

netconvert reads no restriction by way of another road, and loses some of the others when it joins junctions.
"""

import gzip
from collections import Counter, defaultdict
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree as ET

import networkx as nx

from scenarios.osm.elements import whole_way
from scenarios.osm.restrictions import Restrictions, Run

_WIDEST_JUNCTION_M = 150.0


class _OsmEdge(NamedTuple):
    """With the OSM nodes at which it began and ended before junctions were joined."""

    start: int
    end: int
    from_junction: str
    to_junction: str
    ways: set[int]
    onto: set[str]


def barred_connections(network: Path, restrictions: Restrictions, ignored: Counter[str]) -> list[tuple[str, str]]:
    """As pairs of edge ids. `ignored` gains the restrictions that span two junctions, which SUMO cannot express."""
    barred = {run for runs in restrictions.barred for run in runs}
    if not barred:
        return []
    edges = _read_edges(network)
    ends = {(edge.start, edge.end) for edge in edges.values()}
    ignored["turn restrictions that span more than one junction"] += sum(
        any(pair in ends for run in runs for pair in combinations(run[1:-1], 2)) for runs in restrictions.barred
    )
    ending_at: dict[int, list[Run]] = defaultdict(list)
    for run in barred:
        ending_at[run[-1]].append(run)

    @cache
    def run_of(name: str) -> Run:
        return restrictions.run_between(edges[name].start, edges[name].end, edges[name].ways)

    upstream = restrictions.segments.reverse(copy=False)
    near = nx.multi_source_dijkstra_path_length(upstream, {run[-2] for run in barred}, _WIDEST_JUNCTION_M, "length_m")
    leaving: dict[str, list[str]] = defaultdict(list)
    for name, edge in edges.items():
        leaving[edge.from_junction].append(name)
    connections = []
    for name, edge in edges.items():
        if edge.end in near and run_of(name):
            exits = {run_of(other)[:2]: other for other in leaving[edge.to_junction]}
            free, lawful = (_exits_reached(restrictions, run_of(name), exits, rules) for rules in ({}, ending_at))
            connections += [(name, other) for other in sorted(edge.onto & free - lawful)]
    return connections


def _exits_reached(
    restrictions: Restrictions, approach: Run, exits: dict[Run, str], ending_at: dict[int, list[Run]]
) -> set[str]:
    """Try every way through a junction that keeps to the rules, and passes no node twice."""
    reached, seen, waiting = set(), set(), [approach]
    while waiting:
        driven = waiting.pop()
        for node in restrictions.segments.succ[driven[-1]]:
            run = (*driven, node)
            if run[-2:] in seen or any(run[-len(barred) :] == barred for barred in ending_at.get(node, ())):
                continue
            seen.add(run[-2:])
            if run[-2:] in exits:
                reached.add(exits[run[-2:]])
            elif node not in driven[len(approach) - 2 :]:
                waiting.append(run)
    return reached


def _read_edges(network: Path) -> dict[str, _OsmEdge]:
    edges: dict[str, _OsmEdge] = {}
    with gzip.open(network) as file:
        for _, element in ET.iterparse(file):
            found = element.attrib
            if element.tag == "edge" and "function" not in found:
                known = {param.attrib["key"]: param.attrib["value"] for param in element.iter("param")}
                # An edge merged from several lists the ends of them all.
                start = known["origFrom"].split()[0] if found["from"].startswith("cluster") else found["from"]
                end = known["origTo"].split()[-1] if found["to"].startswith("cluster") else found["to"]
                ways = {whole_way(int(way)) for way in known["origId"].split()}
                edges[found["id"]] = _OsmEdge(int(start), int(end), found["from"], found["to"], ways, set())
            elif element.tag == "connection" and found["from"] in edges:
                edges[found["from"]].onto.add(found["to"])
            if element.tag in ("edge", "junction", "connection", "tlLogic"):
                element.clear()
    return edges
