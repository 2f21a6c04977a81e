"""GeoLife: a folder for each user, with .plt files under Trajectory/ and perhaps a labels.txt."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from pyarrow import csv

from scenarios.errors import InputError
from scenarios.records import Floats
from scenarios.traces.files import geolife_user, labels_of, open_stream, stem_of
from scenarios.traces.records import ReadingLog, Trace
from scenarios.traces.times import TimeReader

_HEADER_LINES = 6
_COLUMNS = ["lat", "lon", "zero", "altitude", "days", "date", "time"]
_KINDS = {"lat": pa.float64(), "lon": pa.float64(), "date": pa.date32(), "time": pa.time32("s")}


def read_geolife(files: Sequence[Path], modes: Collection[str] | None, tally: ReadingLog) -> Iterator[Trace]:
    """One recording for each label with one of the `modes`. With None, one for each file."""
    for folder, own in groupby(files, geolife_user):
        if modes is None:
            yield from (_read_plt(file, tally) for file in own)
            continue
        own_files = list(own)
        begin_s, end_s = _labelled(labels_of(own_files[0]), modes)
        if not len(begin_s):
            tally.dropped[f"files of users with no label {' or '.join(modes)}"] += len(own_files)
            continue
        for trace in (_read_plt(file, tally) for file in own_files):
            # Labels can overlap; a fix then goes to the earliest, so that a trip stays whole.
            label = np.searchsorted(np.maximum.accumulate(end_s), trace.time_s)
            inside = trace.time_s >= np.append(begin_s, np.inf)[label]
            tally.dropped[f"fixes not labelled {' or '.join(modes)}"] += int((~inside).sum())
            for number in np.unique(label[inside]):
                part = trace[np.flatnonzero(inside & (label == number))]
                yield Trace(folder.name, str(number + 1), part.time_s, part.lon, part.lat)


def _read_plt(path: Path, tally: ReadingLog) -> Trace:
    with open_stream(path) as file:
        rows = b"\n".join(line for line in file.read().splitlines()[_HEADER_LINES:] if line.strip())
    if not rows:
        return Trace(geolife_user(path).name, stem_of(path), *np.empty((3, 0)))
    try:
        table = csv.read_csv(
            pa.py_buffer(rows),
            csv.ReadOptions(column_names=_COLUMNS, use_threads=False),
            convert_options=csv.ConvertOptions(column_types=_KINDS, include_columns=list(_KINDS)),
        )
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{path} is not a GeoLife file ({error}). After six lines of header, its rows must read like "
            "39.9847,116.3184,0,492,39744.1201,2008-10-23,02:53:04."
        ) from error
    tally.count_fixes(len(table))
    days, seconds = (table[name].cast(pa.int32()).to_numpy() for name in ("date", "time"))
    lon, lat = (np.array(table[name]) for name in ("lon", "lat"))
    return Trace(geolife_user(path).name, stem_of(path), days * 86400.0 + seconds, lon, lat)


def _labelled(path: Path, modes: Collection[str]) -> tuple[Floats, Floats]:
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else []
    rows = [line.split() for line in lines if line.strip() and not line.casefold().startswith("start")]
    if bad := next((row for row in rows if len(row) != 5), None):
        raise InputError(f"{path} has the line '{' '.join(bad)}'. Each must give a start, an end and a mode.")
    wanted = sorted(row for row in rows if row[4].casefold() in modes)
    texts = [" ".join(row[at : at + 2]).replace("/", "-") for row in wanted for at in (0, 2)]
    both_s = TimeReader(str(path), ZoneInfo("UTC")).read(pa.array(texts, pa.string())).seconds
    return both_s[::2], both_s[1::2]
