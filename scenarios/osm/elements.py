"""OSM elements as plain records, and writing them to a file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

lazy from osmium import SimpleWriter
lazy from osmium.osm import mutable

from scenarios.area import Box

Tags = dict[str, str]

_PIECE_STRIDE = 10**12


def whole_way(piece: int) -> int:
    """When a way comes in several pieces, each adds a stride to the id of the one before. Editors' ids are negative."""
    return (piece + _PIECE_STRIDE // 2) % _PIECE_STRIDE - _PIECE_STRIDE // 2


class Node(NamedTuple):
    """A point."""

    lon: float
    lat: float
    tags: Tags


class Way(NamedTuple):
    """A line or an outline through nodes."""

    nodes: list[int]
    tags: Tags


class Relation(NamedTuple):
    """Members are (`n`, `w` or `r`, id, role)."""

    members: list[tuple[str, int, str]]
    tags: Tags


@dataclass
class Elements:
    """Part of a map, by OSM id."""

    nodes: dict[int, Node] = field(default_factory=dict)
    ways: dict[int, Way] = field(default_factory=dict)
    relations: dict[int, Relation] = field(default_factory=dict)
    cropped: set[int] = field(default_factory=set)
    """Nodes that the file has, but that lie outside the area."""
    notes: list[str] = field(default_factory=list)
    """What the reader of the file left out or had to assume."""

    def add_node(self, key: int, node: Node, box: Box | None) -> None:
        if box is None or box.holds(node.lon, node.lat):
            self.nodes[key] = node
        else:
            self.cropped.add(key)

    def add_piece(self, key: int, way: Way) -> None:
        """Add a part of the way with this id."""
        while key in self.ways:
            key += _PIECE_STRIDE
        self.ways[key] = way

    def write(self, path: Path) -> None:
        """The ending of the file's name chooses its format."""
        with SimpleWriter(path) as writer:
            for key, node in sorted(self.nodes.items()):
                writer.add_node(mutable.Node(id=key, location=(node.lon, node.lat), tags=node.tags))
            for key, way in sorted(self.ways.items()):
                writer.add_way(mutable.Way(id=key, nodes=way.nodes, tags=way.tags))
            for key, relation in sorted(self.relations.items()):
                writer.add_relation(mutable.Relation(id=key, members=relation.members, tags=relation.tags))
