"""A SUMO network taken apart by junction, so that a small part of it can be written and loaded quickly."""

import gzip
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Self
from xml.etree import ElementTree as ET
from xml.parsers import expat

_IN_FILE_ORDER = ("internal edge", "junction", "internal junction", "connection")


@dataclass
class _Junction:
    """The XML of a junction whole, and as a dead end at the rim of a part."""

    xml: dict[str, str] = field(default_factory=lambda: dict.fromkeys(_IN_FILE_ORDER, ""))
    as_dead_end: str = ""
    edges: list[str] = field(default_factory=list)
    signals: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class NetworkParts:
    """Ids and coordinates stay those of the whole network, which netconvert would have to load to cut it."""

    opening: str
    edges: dict[str, tuple[str, str, str]]
    """The junctions at both ends, and the XML."""
    junctions: dict[str, _Junction]
    signals: dict[str, str]
    roundabouts: list[tuple[set[str], str]]

    @classmethod
    def of(cls, network: bytes) -> Self:
        junctions, signals = defaultdict[str, _Junction](_Junction), defaultdict[str, str](str)
        edges, roundabouts, opening = {}, [], ""
        for tag, found, xml in _top_elements(network):
            match tag:
                case "edge" if found["id"].startswith(":"):
                    junctions[_junction_of(found["id"])].xml["internal edge"] += xml
                case "edge":
                    edges[found["id"]] = found["from"], found["to"], xml
                    for end in {found["from"], found["to"]}:
                        junctions[end].edges.append(found["id"])
                case "junction" if found["type"] == "internal":
                    junctions[_junction_of(found["id"].rpartition("_")[0])].xml["internal junction"] += xml
                case "junction":
                    stub = ET.Element("junction", found, type="dead_end", incLanes="", intLanes="")
                    junctions[found["id"]].xml["junction"] = xml
                    junctions[found["id"]].as_dead_end = ET.tostring(stub, "unicode")
                case "connection":
                    source = found["from"]
                    junction = junctions[edges[source][1] if source in edges else _junction_of(source)]
                    junction.xml["connection"] += xml
                    junction.signals |= {found["tl"]} if "tl" in found else set()
                case "tlLogic":
                    signals[found["id"]] += xml
                case "roundabout":
                    roundabouts.append((set(found["nodes"].split()), xml))
                case "net" | "location" | "type":
                    opening += xml
        return cls(opening, edges, dict(junctions), dict(signals), roundabouts)

    def write(self, edges: Iterable[str], path: Path) -> None:
        """These edges with the junctions at their ends. The other roads of those junctions become dead ends."""
        whole = {end for edge in edges for end in self.edges[edge][:2]}
        for nodes, _ in self.roundabouts:
            whole |= nodes if not whole.isdisjoint(nodes) else set()
        junctions = [self.junctions[name] for name in sorted(whole)]
        kept = [self.edges[edge] for edge in sorted({edge for junction in junctions for edge in junction.edges})]
        rim = sorted({end for edge in kept for end in edge[:2]} - whole)
        inner, crossings, inner_crossings, connections = (
            [junction.xml[kind] for junction in junctions] for kind in _IN_FILE_ORDER
        )
        pieces = [
            *(self.opening, *inner, *(xml for _, _, xml in kept)),
            *(self.signals.get(name, "") for name in sorted({name for one in junctions for name in one.signals})),
            *(*crossings, *(self.junctions[name].as_dead_end for name in rim), *inner_crossings, *connections),
            *(xml for nodes, xml in self.roundabouts if nodes <= whole),
            "</net>",
        ]
        path.write_bytes(gzip.compress("".join(pieces).encode(), compresslevel=0))


def _top_elements(network: bytes) -> Iterator[tuple[str, dict[str, str], str]]:
    """The root's opening tag and then its children: each one's tag, attributes and text as it stands in the file."""
    parser, starts, depth = expat.ParserCreate(), [], 0

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) <= 2:
            starts.append((parser.CurrentByteIndex, tag, attributes))

    def leave(tag: str) -> None:
        nonlocal depth
        if not (depth := depth - 1):
            starts.append((parser.CurrentByteIndex, tag, {}))

    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.Parse(network, True)
    for (first, tag, attributes), (last, _, _) in pairwise(starts):
        yield tag, attributes, network[first:last].decode(errors="replace")


def _junction_of(internal_edge: str) -> str:
    return internal_edge[1:].rpartition("_")[0]
