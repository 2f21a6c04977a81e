"""Undoing what OSMnx's `save_graph_xml` does to a map."""

from pathlib import Path

from scenarios.errors import InputError
from scenarios.osm.elements import Elements

_MOST_BROKEN_SHARE = 0.02  # real maps have a few ways that double back


def mend_osmnx_xml(path: Path, elements: Elements) -> None:
    # Without `all_oneway`, it writes each two-way road as a stump that doubles back on itself.
    paths = [way.nodes for way in elements.ways.values()]
    broken = sum(len(nodes) < 2 or any(map(int.__eq__, nodes, nodes[2:], strict=False)) for nodes in paths)
    if broken > _MOST_BROKEN_SHARE * len(paths):
        raise InputError(
            f"{path} was saved by OSMnx without settings.all_oneway, which broke {broken:,} of its {len(paths):,} "
            "ways. Save the graph with save_graphml."
        )
    for way in elements.ways.values():
        if way.tags.get("oneway") in ("-1", "reverse"):  # its nodes are already turned round
            way.tags["oneway"] = "yes"
        elif way.tags.get("highway") == "motorway" or way.tags.get("junction") in ("roundabout", "circular"):
            way.tags.pop("oneway", None)  # it writes "no" where the tag is only implied
    elements.notes.append("a map saved by OSMnx has no turn restrictions, barriers or points of interest")
