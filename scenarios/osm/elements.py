"""OSM elements as plain records, and writing them to a file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

Tags = dict[str, str]

PIECE_STRIDE = 10**12
"""When a way comes in several pieces, each adds this to the id of the one before."""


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

    def add_piece(self, key: int, way: Way) -> None:
        """Add a part of the way with this id."""
        while key in self.ways:
            key += PIECE_STRIDE
        self.ways[key] = way

    def write(self, path: Path) -> None:
        """The ending of the file's name chooses its format."""
        from osmium import SimpleWriter
        from osmium.osm import mutable

        with SimpleWriter(path) as writer:
            for key, node in sorted(self.nodes.items()):
                writer.add_node(mutable.Node(id=key, location=(node.lon, node.lat), tags=node.tags))
            for key, way in sorted(self.ways.items()):
                writer.add_way(mutable.Way(id=key, nodes=way.nodes, tags=way.tags))
            for key, relation in sorted(self.relations.items()):
                writer.add_relation(mutable.Relation(id=key, members=relation.members, tags=relation.tags))
