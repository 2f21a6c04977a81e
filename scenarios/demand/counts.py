"""Counts of vehicles by road and time: a table, or SUMO's edge data and turn counts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from scenarios.demand.periods import Period, read_time
from scenarios.demand.sheets import TIME_NAMES, read_sheet
from scenarios.demand.sumo_data import edge_named, first_sign, number_in, period_of
from scenarios.errors import InputError, blaming
from scenarios.network.packed_files import top_elements
from scenarios.roads import RoadGraph
from scenarios.scenario_file import fault_in
from scenarios.settings.spots import JamPlace
from scenarios.sites.spots import find_spot

_PLACE_NAMES = {
    "street": "street streetname road roadname",
    "way": "way wayid osmway osmid",
    "edge": "edge edgeid sumoedge",
    "lon": "lon lng long longitude",
    "lat": "lat latitude",
    "direction": "direction dir heading bearing",
}
_NAMES = _PLACE_NAMES | {
    "amount": "count counts vehicles veh vehs cars volume flow entered vph aadt adt",
    **TIME_NAMES,
    "begin": f"{TIME_NAMES['begin']} from",
    "end": f"{TIME_NAMES['end']} to",
}
_COMPASS = ("n", "ne", "e", "se", "s", "sw", "w", "nw")


class Count(NamedTuple):
    """The vehicles that passed one edge, or made a turn from one to the next."""

    edges: tuple[int, ...]
    period: Period
    vehicles: float


def read_counts(files: Sequence[Path], roads: RoadGraph) -> list[Count]:
    counts = []
    for file in files:
        if not (found := list(_from_xml(file, roads) if first_sign(file) == b"<" else _from_table(file, roads))):
            raise InputError(f"{file} holds no count. Give a table of counts, or SUMO's edge data or turn counts.")
        counts += found
    return counts


def _from_xml(file: Path, roads: RoadGraph) -> Iterator[Count]:
    for interval in (element for element in top_elements(file) if element.tag == "interval"):
        with blaming(file):
            period = period_of(interval)
            for one in (element for element in interval if element.tag in ("edge", "edgeRelation")):
                ends = [one.get("from", ""), *one.get("via", "").split(), one.get("to", "")]
                names = [one.get("id", "")] if one.tag == "edge" else ends
                vehicles = number_in(one, ("entered", "count"))
                if not vehicles and names[0] not in roads.edge_of:  # SUMO's own output lists footways too
                    continue
                edges = tuple(edge_named(roads, name) for name in names)
                if not roads.is_connected(np.array(edges)):
                    raise InputError(f"cars cannot drive {' to '.join(names)}. List the edges between under via.")
                yield Count(edges, period, vehicles + number_in(one, ["departed"]) if one.get("departed") else vehicles)


def _from_table(file: Path, roads: RoadGraph) -> Iterator[Count]:
    sheet = read_sheet(file, _NAMES)
    if sheet.columns.keys().isdisjoint(("street", "way", "edge", "lon")):
        raise sheet.missing("the road", "street and direction, edge, way, or lon and lat")
    if unit := sheet.columns.get("amount", ""):
        entries = [sheet.entry(row, unit) for row in sheet.rows]
    elif hours := list(filter(read_time, sheet.other_headings)):
        entries = [sheet.entry(row, hour, begin=hour) for row in sheet.rows for hour in hours]
    else:
        raise sheet.missing("the vehicles", "count or vehicles_per_h, or a column for each hour")

    @cache
    def edge_at(place: JamPlace) -> int:
        return find_spot(roads, place, roads.in_core).edge

    for amount in sheet.amounts(entries, unit):
        with blaming(amount.entry.row):
            edge = edge_at(_place(amount.entry.cells))
        yield Count((edge,), amount.period, amount.vehicles)


def _place(cells: Mapping[str, str]) -> JamPlace:
    given: dict[str, object] = {key: cells[key] for key in _PLACE_NAMES if key in cells}
    for key in given.keys() & {"lon", "lat", "direction"}:
        given[key] = cells[key].replace(",", ".").replace("\N{MINUS SIGN}", "-")
    letters = re.sub(r"orth|ast|outh|est|bound|b$|[\s-]", "", cells.get("direction", "").casefold())
    if letters in _COMPASS:
        given["direction"] = 45 * _COMPASS.index(letters)
    try:
        return JamPlace.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0] if problem['loc'] else 'it'} {fault_in(problem)}.") from None
