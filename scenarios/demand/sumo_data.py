"""What SUMO's XML files of counts and of trips share."""

import math
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree as ET

from scenarios.demand.periods import Period, checked_period
from scenarios.errors import InputError, suggestion
from scenarios.network.packed_files import UNPACKING_ERRORS, open_unpacked
from scenarios.network.sumocfg.configuration import seconds
from scenarios.roads import RoadGraph


def first_sign(path: Path) -> bytes:
    """XML begins with <, and VISUM's matrices with $."""
    try:
        with open_unpacked(path) as file:
            return file.read(1000).removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
    except UNPACKING_ERRORS as error:
        raise InputError(f"cannot read {path} ({getattr(error, 'strerror', None) or error}). Check its path.") from None


def period_of(interval: ET.Element) -> Period:
    begin_s, end_s = (seconds(interval.get(name, "")) for name in ("begin", "end"))
    if begin_s is None or end_s is None:
        raise InputError("an <interval> lacks its begin or its end. Give both, in seconds from midnight.")
    return checked_period(begin_s, end_s)


def number_in(element: ET.Element, names: Sequence[str]) -> float:
    """The first of these attributes that it has."""
    text = next((element.attrib[name] for name in names if name in element.attrib), "")
    try:
        if 0 <= (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise InputError(f"<{element.tag}> with {element.attrib} has no number of vehicles. Give it {' or '.join(names)}.")


def edge_named(roads: RoadGraph, name: str) -> int:
    if name not in roads.edge_of:
        raise InputError(
            f"the map has no edge '{name}' that is open to cars.{suggestion(name, roads.edge_of)} Give the network "
            "that the file was made for, as map.network."
        )
    return roads.edge_of[name]
