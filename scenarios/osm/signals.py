"""Giving signals that stand close together their green at the same time, as a city would.

netconvert times each signal alone. Where the next one is then red, a road passes only the few cars that fit between.
"""

import gzip
import re
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np

from scenarios.network.packed_files import top_elements
from scenarios.records import Floats

_CLOSE_M = 100.0
_STRAIGHT_ON = "sLR"


class _Link(NamedTuple):
    signal: str
    green: Floats
    """1 in each second of the cycle in which it may be driven, and else 0."""


def coordinate_signals(network: Path) -> None:
    offsets_s = _offsets_s(_shared_green(network))

    def shifted(program: re.Match[bytes]) -> bytes:
        return b'%soffset="%d"' % (program[1], offsets_s.get(program[2].decode(), 0))

    xml = re.sub(rb'(<tlLogic id="([^"]+)"[^>]*)offset="0"', shifted, gzip.decompress(network.read_bytes()))
    network.write_bytes(gzip.compress(xml, compresslevel=1))


def _shared_green(network: Path) -> dict[tuple[str, str], Floats]:
    """For two close signals, the green that a straight way has at both, by how much later the second starts."""
    priority: dict[str, int] = {}
    states: dict[str, list[str]] = {}
    into, out_of = defaultdict[str, list[_Link]](list), defaultdict[str, list[_Link]](list)
    for element in top_elements(network):
        found = element.attrib
        if element.tag == "edge" and "to" in found and float(next(element.iter("lane")).attrib["length"]) < _CLOSE_M:
            priority[found["id"]] = int(found["priority"])
        elif element.tag == "tlLogic":
            phases = [phase.attrib for phase in element.iter("phase")]
            states[found["id"]] = [phase["state"] for phase in phases for _ in range(int(float(phase["duration"])))]
        elif element.tag == "connection" and "tl" in found and found["dir"] in _STRAIGHT_ON:
            green = np.array([state[int(found["linkIndex"])] in "Gg" for state in states[found["tl"]]], float)
            into[found["to"]].append(link := _Link(found["tl"], green))
            out_of[found["from"]].append(link)
    shared: dict[tuple[str, str], Floats] = {}
    for edge, weight in priority.items():
        for links in product(into[edge], out_of[edge]):
            first, second = sorted(links, key=lambda link: link.signal)
            if first.signal != second.signal and len(first.green) == len(second.green):
                both_s = np.correlate(np.tile(first.green, 2)[:-1], second.green)
                shared[first.signal, second.signal] = shared.get((first.signal, second.signal), 0) + weight * both_s
    return shared


def _offsets_s(shared: dict[tuple[str, str], Floats]) -> dict[str, int]:
    """Signals in a ring cannot all be suited, so the pair with the least to gain gives way."""
    pairs: nx.Graph[str] = nx.Graph()
    pairs.add_weighted_edges_from((*pair, np.ptp(green)) for pair, green in shared.items())
    offsets_s: dict[str, int] = {}
    for timed, other in nx.dfs_edges(nx.maximum_spanning_tree(pairs)):
        green = shared[min(timed, other), max(timed, other)]
        later_s = int(green.argmax()) * (1 if timed < other else -1)
        offsets_s[other] = (offsets_s.get(timed, 0) + later_s) % len(green)
    return offsets_s
