"""Origin-destination matrices: a table, SUMO's relations between zones or edges, or VISUM's O and V formats."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from scenarios.demand.periods import Period, checked_period
from scenarios.demand.sheets import TIME_NAMES, read_sheet
from scenarios.demand.sumo_data import first_sign, number_in, period_of
from scenarios.demand.zones import Zone, Zones
from scenarios.errors import InputError, blaming
from scenarios.network.packed_files import open_unpacked, top_elements
from scenarios.roads import RoadGraph

_ENDS = {"origin": "origin from source o", "destination": "destination dest to target d"}
_NAMES = {
    f"{end}{role}": " ".join(word + ending for word in words.split() for ending in endings)
    for end, words in _ENDS.items()
    for role, endings in (
        ("", ("", "zone", "taz", "edge", "street", "id")),
        ("_lon", ("lon", "lng", "longitude")),
        ("_lat", ("lat", "latitude")),
    )
} | {"amount": "trips count vehicles veh vehs cars volume flow demand amount vph", **TIME_NAMES}


class Trips(NamedTuple):
    """One cell of a matrix."""

    origin: Zone
    destination: Zone
    period: Period
    vehicles: float


def read_matrices(files: Sequence[Path], roads: RoadGraph) -> list[Trips]:
    """Some of the files may hold only zones."""
    signs = {file: first_sign(file) for file in files}
    districts = {
        file: [element for element in top_elements(file) if element.tag == "taz"]
        for file in files
        if signs[file] == b"<"
    }
    zones, cells = Zones(roads, (district for own in districts.values() for district in own)), []
    for file in files:
        found = list({b"<": _from_xml, b"$": _from_visum}.get(signs[file], _from_table)(file, zones))
        if not (found or districts.get(file)):
            raise InputError(f"{file} holds no trips. Give a table, SUMO's <tazRelation>s, or VISUM's O or V format.")
        cells += [cell for cell in found if cell.vehicles]
    if not cells:
        raise InputError(f"there is no trip in {', '.join(map(str, files))}. Give a matrix that has some.")
    for name in (c.destination.name if c.origin.sources else c.origin.name for c in cells if not _has_roads(c)):
        raise InputError(
            f"zone '{name}' has no edge of this map that is open to cars. List its edges, and give the network that "
            "the zones were made for, as map.network."
        )
    return cells


def _has_roads(cell: Trips) -> bool:
    return bool(cell.origin.sources and cell.destination.sinks)


def _from_xml(file: Path, zones: Zones) -> Iterator[Trips]:
    for interval in (element for element in top_elements(file) if element.tag == "interval"):
        with blaming(file):
            period = period_of(interval)
            for one in (element for element in interval if element.tag in ("tazRelation", "edgeRelation")):
                origin, destination = (zones.named(one.get(end, "")) for end in ("from", "to"))
                yield Trips(origin, destination, period, number_in(one, ["count"]))


def _from_visum(file: Path, zones: Zones) -> Iterator[Trips]:
    with open_unpacked(file) as stream:
        first, *lines = stream.read().decode("utf-8-sig", "replace").strip().splitlines()
    # A vehicle type, if the format has an M; two times as hours.minutes; a factor; the matrix; perhaps names.
    form, text = first.partition(";")[0], "\n".join(line for line in lines if not line.startswith("*"))
    words = text.partition("$")[0].split()[int("M" in form) :]
    with blaming(file):
        try:
            times = ([*map(int, f"{float(word):.2f}".split("."))] for word in words[:2])
            period = checked_period(*(3600 * hours + 60 * minutes for hours, minutes in times))
            if form.startswith("$V"):
                names, numbers = words[4 : 4 + int(words[3])], words[4 + int(words[3]) :]
                pairs = list(product(names, names))
            else:
                pairs, numbers = list(zip(words[3::3], words[4::3], strict=True)), words[5::3]
            cells = list(zip(pairs, [float(words[2]) * float(number) for number in numbers], strict=True))
        except (ValueError, IndexError, TypeError) as error:
            raise InputError(f"it is not a whole matrix in VISUM's O or V format ({error}). Export it again.") from None
        for (origin, destination), vehicles in (cell for cell in cells if cell[1] > 0):
            yield Trips(zones.named(origin), zones.named(destination), period, vehicles)


def _from_table(file: Path, zones: Zones) -> Iterator[Trips]:
    sheet = read_sheet(file, _NAMES)
    if any(role.startswith("destination") for role in sheet.columns):
        if not (unit := sheet.columns.get("amount", "")):
            raise sheet.missing("the trips", "origin, destination, hour and trips")
        entries = [sheet.entry(row, unit) for row in sheet.rows]
    else:  # a column for each destination
        timing = {sheet.columns.get(role) for role in TIME_NAMES}
        unit = sheet.columns.get("origin") or next((name for name in sheet.header if name not in timing), "")
        ends = [name for name in sheet.other_headings if name != unit]
        entries = [sheet.entry(row, to, origin=row[unit], destination=to.strip()) for row in sheet.rows for to in ends]
        if not ends or sheet.columns.get("amount", unit) != unit:
            raise sheet.missing("the destination", "origin, destination, hour and trips")
    amounts = sheet.amounts(entries, unit)
    days = len({amount.date for amount in amounts})
    for amount in amounts:
        with blaming(amount.entry.row):
            origin, destination = (_zone(zones, amount.entry.cells, end) for end in _ENDS)
        yield Trips(origin, destination, amount.period, amount.vehicles / days)


def _zone(zones: Zones, cells: Mapping[str, str], end: str) -> Zone:
    if f"{end}_lon" in cells and f"{end}_lat" in cells:
        return zones.around(cells[f"{end}_lon"], cells[f"{end}_lat"])
    if not cells.get(end):
        raise InputError(f"it has no {end}. Give a zone, an edge or a street, or {end}_lon and {end}_lat.")
    return zones.named(cells[end])
