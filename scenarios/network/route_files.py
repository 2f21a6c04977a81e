"""The user's own SUMO route files."""

from collections.abc import Sequence
from pathlib import Path
from xml.parsers import expat

from scenarios.errors import InputError
from scenarios.network.packed_files import UNPACKING_ERRORS, open_unpacked, require_bounded_xml

_ROUTE_ELEMENTS = {
    "vehicle", "trip", "flow", "person", "personFlow", "container", "containerFlow",
    "vType", "vTypeDistribution", "route", "routeDistribution", "interval", "include", "param",
}  # fmt: skip


def require_route_files(files: Sequence[Path]) -> None:
    """SUMO takes any XML for a route file, and skips what is not traffic without a word."""
    found: set[str] = set()
    for file in files:
        if not file.is_file():
            raise InputError(f"background.route_files: there is no file {file}. Check its path.")
        entries = _entries(file)
        if foreign := sorted(entries - _ROUTE_ELEMENTS):
            raise InputError(
                f"background.route_files: {file} is not a SUMO route file: it holds <{foreign[0]}>. Give files of "
                "vehicles, trips, flows and their types, such as those that a .sumocfg lists under route-files."
            )
        found |= entries
    if files and not found:
        raise InputError(
            f"background.route_files: there is no vehicle, trip or flow in {', '.join(map(str, files))}. "
            "Give a SUMO route file that has some."
        )


def _entries(file: Path) -> set[str]:
    """The names of the elements directly under the root, or under an <interval>."""
    entries: set[str] = set()
    parents: list[str] = []

    def enter(name: str, _: object) -> None:
        if len(parents) == 1 or parents[1:] == ["interval"]:
            entries.add(name)
        parents.append(name)

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = enter, lambda _: parents.pop()
    try:
        require_bounded_xml(file, "Give background.route_files less traffic.")
        with open_unpacked(file) as xml:
            parser.ParseFile(xml)
    except (expat.ExpatError, *UNPACKING_ERRORS) as error:
        raise InputError(f"background.route_files: {file} is not a whole SUMO route file ({error}).") from error
    return entries
