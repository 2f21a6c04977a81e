"""Copying a scenario's route and additional files so that they write nothing, and start at any time alike."""

import gzip
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree as ET

from scenarios.errors import InputError
from scenarios.network.packed_files import top_elements
from scenarios.network.sumocfg.configuration import seconds

_NOWHERE = "NUL"  # SUMO's name for it on every system
_SINGLES = ("vehicle", "trip", "person", "container")
_FLOWS = ("flow", "personFlow", "containerFlow")
_DEMAND = (*_SINGLES, *_FLOWS, "calibrator")
_ONLY_WRITTEN_OR_SHOWN = ("edgeData", "laneData", "timedEvent", "vTypeProbe", "instantInductionLoop", "poi")
_READS = {"include": "href", "variableSpeedSign": "file", "calibrator": "file", "rerouter": "file"}
"""The attribute in which an element names another input. In any other, `file` is an output."""
_PER_HOUR = ("vehsPerHour", "personsPerHour", "containersPerHour", "perHour")
_BUILT_IN_TYPES = {"DEFAULT_VEHTYPE": "passenger", "DEFAULT_TAXITYPE": "taxi", "DEFAULT_BIKETYPE": "bicycle",
                   "DEFAULT_RAILTYPE": "rail", "DEFAULT_PEDTYPE": "pedestrian"}  # fmt: skip


@dataclass(frozen=True)
class Contents:
    """What a file says that matters beyond it."""

    names: list[str] = field(default_factory=list)
    """Of the files that it reads."""
    classes: dict[str, str] = field(default_factory=dict)
    """Of its vehicle types."""


def scan(file: Path) -> Contents:
    found = Contents()
    for element in (inner for top in top_elements(file) for inner in top.iter()):
        if name := element.get(_READS.get(element.tag, "")):
            found.names.append(name)
        if element.tag == "vType":
            found.classes[element.get("id", "")] = element.get("vClass", "passenger")
    return found


def vehicle_classes(contents: list[Contents]) -> dict[str, str]:
    return _BUILT_IN_TYPES | {name: kind for own in contents for name, kind in own.classes.items()}


@dataclass
class Rewriter:
    """For all files of one scenario."""

    begin_s: float
    end_s: float
    types: list[str]
    last_departure_s: float | None = None

    def copy(self, file: Path, copy: Path, renamed: Mapping[str, str], *, with_demand: bool) -> None:
        """`renamed` gives the copies of the files that it reads."""
        elements = top_elements(file)
        root = next(elements)
        self._redirect(root, renamed)
        opening = ET.Element(root.tag, {name: value for name, value in root.items() if not name.startswith("{")})
        # Without a time, so that the same scenario gives the same bytes.
        with gzip.GzipFile(copy, "wb", compresslevel=1, mtime=0) as out:
            out.write(ET.tostring(opening, short_empty_elements=False).removesuffix(f"</{root.tag}>".encode()))
            try:
                for kept in (one for top in elements for one in self._kept(top, with_demand=with_demand)):
                    for element in kept.iter():
                        self._redirect(element, renamed)
                    kept.tail = "\n"
                    out.write(ET.tostring(kept))
            except (ValueError, ZeroDivisionError) as error:
                raise InputError(f"{file} has a flow with a wrong number or time ({error}). Mend it.") from None
            out.write(f"</{root.tag}>\n".encode())

    def _kept(self, element: ET.Element, *, with_demand: bool) -> Iterator[ET.Element]:
        if element.tag == "interval" and any(child.tag in _FLOWS for child in element):
            for child in element:
                child.attrib = {name: at for name, at in element.items() if name in ("begin", "end")} | child.attrib
                yield from self._kept(child, with_demand=with_demand)
        elif element.tag in _DEMAND:
            if with_demand and self._departs_in_time(element):
                yield element
        elif element.tag not in _ONLY_WRITTEN_OR_SHOWN:
            yield element

    def _redirect(self, element: ET.Element, renamed: Mapping[str, str]) -> None:
        for name in {"file", "output", "href"} & element.attrib.keys():
            element.set(name, renamed.get(element.attrib[name], "") if name == _READS.get(element.tag) else _NOWHERE)
        if element.tag == "param" and element.get("key", "").rpartition(".")[2] in ("file", "output"):
            element.set("value", _NOWHERE)
        if element.tag in ("rerouter", "calibrator") and not element.get("vTypes"):
            element.set("vTypes", " ".join(self.types))  # so that the drivers keep to their routes

    def _departs_in_time(self, element: ET.Element) -> bool:
        if element.tag in _FLOWS:
            last_s = self._cut_flow(element.attrib)
        elif element.tag == "calibrator":
            last_s = max((seconds(flow.get("end", "")) or self.end_s for flow in element), default=self.end_s)
        elif (last_s := seconds(element.get("depart", ""))) is None:
            return True
        if last_s is None or not (self.begin_s <= last_s < self.end_s or element.tag not in _SINGLES):
            return False
        self.last_departure_s = min(max(last_s, self.last_departure_s or 0), self.end_s)
        return True

    def _cut_flow(self, flow: dict[str, str]) -> float | None:
        """To the scenario's hours, spelt out, since SUMO takes a missing time from the run's. Return when it ends."""
        first_s = seconds(flow.setdefault("begin", str(self.begin_s)))
        if first_s is None:
            return self.begin_s
        rate = next((name for name in ("period", "probability", *_PER_HOUR) if name in flow), None)
        last_s = seconds(flow.get("end", ""))
        if rate and "number" in flow and last_s is None:  # it ends by its number
            gap_s = seconds(flow[rate]) if rate == "period" else (3600 if rate in _PER_HOUR else 1) / float(flow[rate])
            last_s = first_s + float(flow["number"]) * gap_s if gap_s else self.end_s
            return last_s if first_s < self.end_s else None
        last_s = self.end_s if last_s is None else last_s
        if first_s >= self.end_s or last_s < self.begin_s:
            return None
        if first_s < self.begin_s or last_s > self.end_s:
            if not rate and "number" in flow:
                if not (number := float(flow.pop("number"))):
                    return None
                flow["period"] = str((last_s - first_s) / number)
            flow["begin"], last_s = str(max(first_s, self.begin_s)), min(last_s, self.end_s)
        flow["end"] = str(last_s)
        return last_s
