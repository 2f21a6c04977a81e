"""Reading the roads, turn restrictions and sites of a map file."""

from pathlib import Path
from xml.parsers import expat

import osmium

from scenarios.area import Box
from scenarios.errors import InputError
from scenarios.network.packed_files import UNPACKING_ERRORS, open_unpacked, require_bounded_xml
from scenarios.osm.elements import Elements, Node, Relation, Way
from scenarios.osm.graphml import read_graphml
from scenarios.osm.osmnx_xml import mend_osmnx_xml
from scenarios.osm.site_tags import SITE_KEYS

MAX_PBF_BYTES = 200_000_000

_XML_ENDINGS = tuple(f"{kind}{packing}" for kind in (".osm", ".xml") for packing in ("", ".gz", ".bz2"))
_GRAPHML_ENDINGS = (".graphml", ".graphml.gz", ".graphml.bz2")
_CUT_IT = "Cut out your area with `osmium extract`."


def read_osm(path: Path, box: Box | None) -> Elements:
    """Without the nodes that lie outside the box."""
    endings = (".pbf", *_XML_ENDINGS, *_GRAPHML_ENDINGS)
    ending = next((ending for ending in endings if path.name.lower().endswith(ending)), None)
    if ending is None:
        raise InputError(f"The name of the map {path} must end in .osm, .osm.gz, .osm.bz2, .osm.pbf or .graphml.")
    try:
        if ending != ".pbf":
            require_bounded_xml(path, _CUT_IT)
        elif path.stat().st_size > MAX_PBF_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_PBF_BYTES / 1e6:,.0f} MB. {_CUT_IT}")
        if ending in _GRAPHML_ENDINGS:
            return read_graphml(path, box)
        file = osmium.io.File(str(path), ending[1:])
        elements = _read_ways_and_relations(file, box)
        _read_nodes(file, box, elements)
        if ending != ".pbf":
            _apply_xml_marks(path, elements)
    except (RuntimeError, ValueError, osmium.InvalidLocationError, expat.ExpatError, *UNPACKING_ERRORS) as error:
        if isinstance(error, osmium.InvalidLocationError) or "coordinate" in str(error):
            raise InputError(
                f"{path} has positions that are not degrees of longitude and latitude ({error}). "
                "It seems to be projected: save it again in WGS-84 (in OSMnx, before project_graph)."
            ) from error
        raise InputError(
            f"{path} is not a whole OSM file ({error}). If it was cut short, download it again."
        ) from error
    return elements


def _read_ways_and_relations(file: osmium.io.File, box: Box | None) -> Elements:
    elements = Elements()
    wanted = osmium.filter.KeyFilter("highway", "restriction", "type", *SITE_KEYS)
    items = osmium.FileProcessor(file, osmium.osm.WAY | osmium.osm.RELATION).with_filter(wanted)
    if items.header.has_multiple_object_versions:
        raise ValueError("it holds changes or history, and not one state of the map")
    for item in items:
        if isinstance(item, osmium.osm.Way) and item.visible:
            elements.ways[item.id] = Way([node.ref for node in item.nodes], dict(item.tags))
            if len(item.nodes) and item.nodes[0].location.valid():  # as after Overpass's `out geom`
                for node in (node for node in item.nodes if node.location.valid()):
                    elements.add_node(node.ref, Node(node.lon, node.lat, {}), box)
        elif isinstance(item, osmium.osm.Relation) and item.visible and _is_restriction(item):
            members = [(member.type, member.ref, member.role) for member in item.members]
            elements.relations[item.id] = Relation(members, dict(item.tags))
    return elements


def _is_restriction(relation: osmium.osm.Relation) -> bool:
    return any(tag.k.startswith("restriction") for tag in relation.tags)


def _read_nodes(file: osmium.io.File, box: Box | None, elements: Elements) -> None:
    # A pass of its own, since editors and Overpass write ways before nodes, and negative ids.
    on_ways = {node for way in elements.ways.values() for node in way.nodes}
    for item in osmium.FileProcessor(file, osmium.osm.NODE):
        if not isinstance(item, osmium.osm.Node):
            continue
        if len(item.tags):
            if (item.id in on_ways or any(key in item.tags for key in SITE_KEYS)) and item.visible:
                elements.add_node(item.id, Node(item.lon, item.lat, dict(item.tags)), box)
        # Overpass's `out skel` repeats nodes without their tags.
        elif item.id in on_ways and item.id not in elements.nodes and item.visible:
            elements.add_node(item.id, Node(item.lon, item.lat, {}), box)


def _apply_xml_marks(path: Path, elements: Elements) -> None:
    """What editors and servers write into XML, and osmium skips."""
    kinds = {"node": elements.nodes, "way": elements.ways, "relation": elements.relations}
    deleted: list[str] = []
    generators: list[str] = []

    def note(name: str, attributes: dict[str, str]) -> None:
        if name in kinds and attributes.get("action") == "delete":
            kinds[name].pop(int(attributes["id"]), None)  # type: ignore[attr-defined]
            deleted.append(name)
        elif name == "osm":
            generators.append(attributes.get("generator", ""))
        elif name == "remark":
            raise ValueError("it has a <remark>, which Overpass adds when it runs out of time or memory")

    parser = expat.ParserCreate()
    parser.StartElementHandler = note
    with open_unpacked(path) as xml:
        parser.ParseFile(xml)
    if deleted:
        elements.notes.append(f"ways, nodes and relations left out because an editor deleted them: {len(deleted):,}")
    if any(generator.startswith("OSMnx") for generator in generators):
        mend_osmnx_xml(path, elements)
