"""GPX tracks."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree as ET

import pyarrow as pa

from scenarios.errors import InputError
from scenarios.traces.cells import instants_s, numbers
from scenarios.traces.records import Tally, Trace


def read_gpx(path: Path, tally: Tally) -> Iterator[Trace]:
    """One recording for each track. Its driver is the file's author, or else the folder that holds the file."""
    driver, tracks = path.absolute().parent.name, 0
    points: list[tuple[str | None, ...]] = []
    try:
        with pa.input_stream(path) as file:
            for _, element in ET.iterparse(file):
                tag = element.tag.rpartition("}")[2]
                if tag == "author":
                    driver = (element.findtext("{*}name") or element.text or "").strip() or driver
                elif tag == "trkpt":
                    points.append((element.findtext("{*}time"), element.get("lon"), element.get("lat")))
                    element.clear()
                elif tag == "trk" and points:
                    tracks += 1
                    name = (
                        f"{path.name.removesuffix('.gz').rpartition('.')[0]}-{tracks}"  # tracks' own names often repeat
                    )
                    time, lon, lat = (pa.array(column, pa.string()) for column in zip(*points, strict=True))
                    time_s = instants_s(time, str(path), "UTC", Tally())  # the format says UTC
                    yield Trace(driver, name, time_s, numbers(lon, f"{path}, lon"), numbers(lat, f"{path}, lat"))
                    points = []
                    element.clear()
    except (ET.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not a whole GPX file ({error}). Export or copy it again.") from error
    if not tracks:
        tally.dropped["GPX files without a recorded track"] += 1
