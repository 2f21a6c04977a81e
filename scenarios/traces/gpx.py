"""GPX tracks."""

from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree as ET
from zoneinfo import ZoneInfo

import pyarrow as pa

from scenarios.errors import InputError
from scenarios.traces.cells import numbers
from scenarios.traces.files import open_stream
from scenarios.traces.records import ReadingLog, Trace, joined
from scenarios.traces.times import TimeReader

_BLOCK_POINTS = 100_000


class GpxFile(NamedTuple):
    """A file's tracks, as yet without a driver or a name."""

    author: str
    tracks: list[Trace]


def read_gpx(path: Path, tally: ReadingLog) -> GpxFile:
    author, tracks, parts = "", [], []
    points: list[tuple[str | None, ...]] = []
    try:
        with open_stream(path) as file:
            for _, element in ET.iterparse(file):
                tag = element.tag.rpartition("}")[2]
                if tag == "author":
                    author = (element.findtext("{*}name") or element.text or "").strip()
                elif tag == "trkpt":
                    points.append((element.findtext("{*}time"), element.get("lon"), element.get("lat")))
                if points and (tag == "trk" or len(points) == _BLOCK_POINTS):
                    parts.append(_fixes(points, path, tally))
                    points = []
                if tag == "trk" and parts:
                    tracks.append(joined("", "", parts))
                    parts = []
                if tag in ("trkpt", "trk", "rtept", "wpt"):
                    element.clear()
    except (ET.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not a whole GPX file ({error}). Export or copy it again.") from error
    return GpxFile(author, tracks)


def _fixes(points: list[tuple[str | None, ...]], path: Path, tally: ReadingLog) -> Trace:
    tally.count_fixes(len(points))
    time, lon, lat = (pa.array(column, pa.string()) for column in zip(*points, strict=True))
    time_s = TimeReader(str(path), ZoneInfo("UTC")).read(time).seconds  # the format says UTC
    return Trace("", "", time_s, numbers(lon, f"{path}, lon"), numbers(lat, f"{path}, lat"))
