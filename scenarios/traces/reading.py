"""From a file or folder of any known format to clean trips."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from scenarios.errors import InputError, suggestion
from scenarios.traces.cleaning import ASTRAY, CLEANINGS, CONFLICTING, INVALID, Cleaning, clean_trips
from scenarios.traces.geolife import labels_of, read_geolife
from scenarios.traces.gpx import read_gpx
from scenarios.traces.records import Tally, Trace, Traces
from scenarios.traces.tables import read_table

MAX_FIXES = 200_000_000
MAX_BYTES = 50 * 10**9
_FORMATS = (".csv", ".tsv", ".parquet", ".gpx", ".plt")
_OVERLAPPING = "trips that overlap an earlier one of the same driver"


def read_traces(path: Path, cleaning: Cleaning | str = "default", time_zone: str = "UTC") -> Traces:
    """The trips in a file, or in all trace files under a folder.

    `cleaning` is the rules or the name of a preset. `time_zone` is for tables whose times name none.
    """
    rules, tally = cleaning_rules(cleaning), Tally()
    parts: defaultdict[tuple[str, str], list[Trace]] = defaultdict(list)
    fixes = swapped = 0
    for part in _recordings(path, rules, time_zone, tally):
        parts[part.driver, "" if rules.join_recordings else part.name].append(part)
        fixes += len(part)
        swapped += int(np.count_nonzero((np.abs(part.lat) > 90) & (np.abs(part.lat) <= 180) & (np.abs(part.lon) <= 90)))
        if fixes > MAX_FIXES:
            raise InputError(f"{path} has over {MAX_FIXES:,} fixes, which is the limit. Give fewer drivers at a time.")
    if swapped > fixes / 2:
        raise InputError(f"Most latitudes in {path} are beyond 90: latitude and longitude are swapped. Swap them back.")
    _check_names(path, {driver for driver, _ in parts})
    trips: list[Trace] = []
    for driver, keys in groupby(sorted(parts), key=lambda key: key[0]):
        recordings = (_joined(driver, name, parts.pop((driver, name))) for _, name in keys)
        trips += _one_at_a_time([trip for raw in recordings for trip in _named_trips(raw, rules, tally)], tally)
    _check_yield(path, fixes, len(trips), +tally.dropped)
    whole = _joined("", "", trips)
    return Traces(
        [trip.driver for trip in trips], [trip.name for trip in trips], np.cumsum([0, *map(len, trips)]),
        whole.time_s, whole.lon, whole.lat, dict(+tally.dropped), sorted(tally.notes),
    )  # fmt: skip


def cleaning_rules(cleaning: Cleaning | str) -> Cleaning:
    if isinstance(cleaning, Cleaning):
        return cleaning
    if cleaning not in CLEANINGS:
        raise InputError(
            f"There is no cleaning '{cleaning}'; there are {', '.join(CLEANINGS)}.{suggestion(cleaning, CLEANINGS)}"
        )
    return CLEANINGS[cleaning]


def trace_files(path: Path) -> list[Path]:
    """Every file that `read_traces` may open, in a fixed order."""
    if path.is_dir():
        found = (file for file in path.rglob("*") if _format(file) in _FORMATS and file.is_file())
        files = sorted(file for file in found if not any(part[0] in ".~" for part in file.relative_to(path).parts))
        files += sorted(filter(Path.is_file, {labels_of(file) for file in files if _format(file) == ".plt"}))
    elif path.is_file():
        files = [path]
    else:
        raise InputError(f"There is no file or folder {path}. Check its path.")
    if not files or (path.is_file() and _format(path) not in (*_FORMATS, ".txt")):
        raise InputError(f"{path} holds no traces. Give {', '.join(_FORMATS)} or .csv.gz files, or a folder of them.")
    if (size := sum(file.stat().st_size for file in files)) > MAX_BYTES:
        raise InputError(f"{path} holds {size / 1e9:.0f} GB, and the limit is {MAX_BYTES / 1e9:.0f}. Give fewer files.")
    return files


def _format(file: Path) -> str:
    return Path(file.name.casefold().removesuffix(".gz")).suffix


def _recordings(path: Path, rules: Cleaning, time_zone: str, tally: Tally) -> Iterator[Trace]:
    files = trace_files(path)
    labels = [file for file in files if file != path and file.name == "labels.txt"]
    plts = [file for file in files if _format(file) == ".plt"]
    if plts and not labels:
        tally.notes.add("no GeoLife labels were read, so all fixes are taken to be a car's")
    with _naming_failures(path):
        yield from read_geolife(plts, rules.modes if labels else None, tally)
    for file in files:
        with _naming_failures(file):
            if _format(file) == ".gpx":
                yield from read_gpx(file, tally)
            elif _format(file) != ".plt" and file not in labels:
                yield from read_table(file, time_zone, tally)


@contextmanager
def _naming_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error}). Copy it again.") from error


def _joined(driver: str, name: str, parts: Sequence[Trace]) -> Trace:
    columns = zip(*((part.time_s, part.lon, part.lat) for part in parts), strict=True)
    return Trace(driver, name, *map(np.concatenate, columns))


def _named_trips(raw: Trace, rules: Cleaning, tally: Tally) -> list[Trace]:
    trips = list(clean_trips(raw, rules, tally.dropped))
    if raw.name and len(trips) == 1:
        return [replace(trips[0], name=f"{raw.driver}/{raw.name}")]
    return [replace(trip, name=f"{raw.driver}/{raw.name}#{number}") for number, trip in enumerate(trips, 1)]


def _one_at_a_time(trips: list[Trace], tally: Tally) -> list[Trace]:
    """A second copy of a trip would let a predictor learn the very trip that it is tested on."""
    kept: list[Trace] = []
    for trip in sorted(trips, key=lambda trip: (trip.time_s[0], -trip.time_s[-1])):
        if kept and trip.time_s[0] < kept[-1].time_s[-1]:
            tally.dropped[_OVERLAPPING] += 1
            tally.dropped["fixes in overlapping trips"] += len(trip)
        else:
            kept.append(trip)
    return kept


def _check_names(path: Path, drivers: set[str]) -> None:
    spelt: dict[str, str] = {}
    for driver in sorted(drivers):
        if (other := spelt.setdefault(driver.casefold().rstrip("."), driver)) != driver:
            raise InputError(f"{path} has the drivers '{other}' and '{driver}'. If they are one, spell them alike.")


def _check_yield(path: Path, fixes: int, trips: int, dropped: Counter[str]) -> None:
    if dropped[INVALID] > fixes / 2:
        raise InputError(
            f"{dropped[INVALID]:,} of the {fixes:,} fixes in {path} have no valid time or position. "
            "Each needs a time, and latitude and longitude in degrees (WGS-84), not in metres."
        )
    if dropped[ASTRAY] + dropped[CONFLICTING] > fixes / 3:
        raise InputError(
            f"In {path}, a driver is often in two places at once. Either several cars share one name in the driver "
            "column, or the times have lost their seconds, as they do in a spreadsheet. Mend that column."
        )
    if not trips:
        reasons = ", ".join(f"{count:,} {what}" for what, count in dropped.items())
        mend = f"dropped {reasons}. Give other traces or milder cleaning." if reasons else "it has no fixes."
        raise InputError(f"{path} holds no trip: {mend}")
    if dropped[_OVERLAPPING] > max(trips / 4, 5):
        raise InputError(
            f"In {path}, {dropped[_OVERLAPPING]:,} trips overlap another of the same driver. Remove the copies, or "
            "tell the drivers apart: by the driver column, or with a folder for each driver's GPX files."
        )
