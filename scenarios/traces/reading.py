"""From a file or folder of any known format to clean trips."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from scenarios.errors import InputError, suggestion
from scenarios.settings.replay import ReplayColumns
from scenarios.traces.cleaning import ASTRAY, CLEANINGS, CONFLICTING, LONE, Cleaning, clean_trips
from scenarios.traces.drivers import SOURCES, driver_of, gpx_source
from scenarios.traces.files import TraceFiles, find_files, format_of, labels_of, stem_of
from scenarios.traces.geolife import read_geolife
from scenarios.traces.gpx import read_gpx
from scenarios.traces.records import INVALID, ReadingLog, Trace, Traces, joined
from scenarios.traces.stays import M_PER_DEG
from scenarios.traces.tables import TableOptions, has_positions, read_table

_OVERLAPPING = "trips that overlap an earlier one of the same driver"
_COPIED = "fixes in overlapping trips"
_ELSEWHERE = "fixes in overlapping trips that are no copies"
_SAME_WAY_M = 50.0
_NAMED_FILES = 20


def read_traces(
    path: Path, cleaning: Cleaning | str = "default", time_zone: str = "UTC", *,
    columns: ReplayColumns | Mapping[str, str] | None = None, time_format: str | None = None,
) -> Traces:  # fmt: skip
    """The trips in a file, or in all trace files under a folder.

    `cleaning` is the rules or the name of a preset. `time_zone` is for tables whose times name none.
    `columns` and `time_format` are the settings of those names in `[replay]`.
    """
    options = TableOptions(ZoneInfo(time_zone), ReplayColumns.model_validate(columns or {}), time_format)
    try:
        return _read(path, cleaning_rules(cleaning), options)
    except MemoryError:
        pass  # leaving the handler frees what was read
    raise InputError(f"The fixes in {path} do not fit in memory. Give fewer drivers at a time.")


def cleaning_rules(cleaning: Cleaning | str) -> Cleaning:
    if isinstance(cleaning, Cleaning):
        return cleaning
    if cleaning not in CLEANINGS:
        raise InputError(
            f"There is no cleaning '{cleaning}'; there are {', '.join(CLEANINGS)}.{suggestion(cleaning, CLEANINGS)}"
        )
    return CLEANINGS[cleaning]


def _read(path: Path, rules: Cleaning, options: TableOptions) -> Traces:
    tally, swapped = ReadingLog(), 0
    parts: defaultdict[tuple[str, str], list[Trace]] = defaultdict(list)
    for part in _recordings(find_files(path), rules, options, tally):
        parts[part.driver, "" if rules.join_recordings else part.name].append(part)
        swapped += int(np.count_nonzero((np.abs(part.lat) > 90) & (np.abs(part.lat) <= 180) & (np.abs(part.lon) <= 90)))
    fixes = sum(len(part) for own in parts.values() for part in own)
    if swapped > fixes / 2:
        raise InputError(f"Most latitudes in {path} are beyond 90: latitude and longitude are swapped. Swap them back.")
    _check_names(path, drivers := {driver for driver, _ in parts})
    trips: list[Trace] = []
    for driver, keys in groupby(sorted(parts), key=lambda key: key[0]):
        recordings = (joined(driver, name, parts.pop((driver, name))) for _, name in keys)
        trips += _one_at_a_time([trip for raw in recordings for trip in _named_trips(raw, rules, tally)], tally)
    _check_yield(path, fixes, trips, +tally.dropped)
    if idle := sorted(drivers.difference(trip.driver for trip in trips)):
        tally.notes.add(f"drivers left without a trip: {_some_of(idle)}")
    whole = joined("", "", trips)
    return Traces(
        [trip.driver for trip in trips], [trip.name for trip in trips], np.cumsum([0, *map(len, trips)]),
        whole.time_s, whole.lon, whole.lat, dict(+tally.dropped), sorted(tally.notes),
    )  # fmt: skip


def _recordings(files: TraceFiles, rules: Cleaning, options: TableOptions, tally: ReadingLog) -> Iterator[Trace]:
    plts, gpxs = ([file for file in files.readable if format_of(file) == kind] for kind in (".plt", ".gpx"))
    labels = {labels_of(file) for file in plts}.intersection(map(Path.absolute, files.readable))
    if plts and not labels:
        tally.notes.add("no GeoLife labels were read, so all fixes are taken to be a car's")
    with _naming_failures(files.root):
        yield from read_geolife(plts, rules.modes if labels else None, tally)
    source = options.columns.driver if options.columns.driver_is_from_path else None
    if gpxs:
        yield from _gpx_recordings(gpxs, files, source, tally)
    elif source:
        tally.notes.add(SOURCES[source])
    skipped = list(files.skipped)
    for file in files.readable:
        if format_of(file) in (".plt", ".gpx") or file.absolute() in labels:
            continue
        with _naming_failures(file):
            if format_of(file) == ".txt" and len(files.readable) > 1 and not has_positions(file, options.columns):
                skipped.append(file)
            elif source == "@author":
                raise InputError(f"{file} is a table, which has no author. Set replay.columns.driver to another value.")
            else:
                yield from read_table(file, files.root, driver_of(file, files.root, source or "@one"), options, tally)
    if skipped:
        tally.notes.add(skipped_note(files, skipped))


def skipped_note(files: TraceFiles, skipped: Sequence[Path]) -> str:
    return f"skipped, as they are in no format of traces: {_some_of(sorted(map(files.name, skipped)))}"


def _gpx_recordings(gpxs: Sequence[Path], files: TraceFiles, source: str | None, tally: ReadingLog) -> Iterator[Trace]:
    read = {}
    for file in gpxs:
        with _naming_failures(file):
            read[file] = read_gpx(file, tally)
    if empty := [files.name(file) for file in gpxs if not read[file].tracks]:
        tally.dropped["GPX files without a recorded track"] += len(empty)
        tally.notes.add(f"GPX files without a recorded track: {_some_of(empty)}")
    source = source or gpx_source({file: gpx.author for file, gpx in read.items() if gpx.tracks}, files.root)
    tally.notes.add(SOURCES[source])
    for file, gpx in read.items():
        driver = driver_of(file, files.root, source, gpx.author)
        name = files.name(file.with_name(stem_of(file))).removeprefix(f"{driver}/")  # tracks' own names often repeat
        for number, track in enumerate(gpx.tracks, 1):
            yield replace(track, driver=driver, name=f"{name}-{number}")


def _some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED_FILES]) + f" and {len(names) - _NAMED_FILES:,} more" * (len(names) > _NAMED_FILES)


@contextmanager
def _naming_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error}). Copy it again.") from error


def _named_trips(raw: Trace, rules: Cleaning, tally: ReadingLog) -> list[Trace]:
    trips = list(clean_trips(raw, rules, tally.dropped))
    if raw.name and len(trips) == 1:
        return [replace(trips[0], name=f"{raw.driver}/{raw.name}")]
    return [replace(trip, name=f"{raw.driver}/{raw.name}#{number}") for number, trip in enumerate(trips, 1)]


def _one_at_a_time(trips: list[Trace], tally: ReadingLog) -> list[Trace]:
    """A second copy of a trip would let a predictor learn the very trip that it is tested on."""
    kept: list[Trace] = []
    for trip in sorted(trips, key=lambda trip: (trip.time_s[0], -trip.time_s[-1])):
        if kept and trip.time_s[0] < kept[-1].time_s[-1]:
            tally.dropped[_OVERLAPPING] += 1
            tally.dropped[_COPIED if _is_copy(kept[-1], trip) else _ELSEWHERE] += len(trip)
        else:
            kept.append(trip)
    return kept


def _is_copy(earlier: Trace, later: Trace) -> bool:
    """Whether most of the later trip's fixes are at times and places that the earlier one has too."""
    after = np.searchsorted(earlier.time_s, later.time_s).clip(1, len(earlier) - 1)
    apart_s = np.abs(earlier.time_s[[after - 1, after]] - later.time_s).min(axis=0)
    north_deg = later.lat - np.interp(later.time_s, earlier.time_s, earlier.lat)
    east_deg = (later.lon - np.interp(later.time_s, earlier.time_s, earlier.lon)) * np.cos(np.radians(later.lat))
    is_near = np.hypot(east_deg, north_deg) * M_PER_DEG < _SAME_WAY_M
    return bool(np.mean(is_near & (apart_s < np.median(np.diff(earlier.time_s)))) > 0.5)


def _check_names(path: Path, drivers: set[str]) -> None:
    spelt: dict[str, str] = {}
    for driver in sorted(drivers):
        if (other := spelt.setdefault(driver.casefold().rstrip("."), driver)) != driver:
            raise InputError(f"{path} has the drivers '{other}' and '{driver}'. If they are one, spell them alike.")


def _check_yield(path: Path, fixes: int, trips: Sequence[Trace], dropped: Counter[str]) -> None:
    tell_apart = "set replay.columns.driver to the right column, or to @file or @folder"
    no_trip_column = "set replay.columns.trip to another column, or to '' for none"
    if dropped[INVALID] > fixes / 2:
        raise InputError(
            f"{dropped[INVALID]:,} of the {fixes:,} fixes in {path} have no valid time or position. "
            "Each needs a time after 1980, and latitude and longitude in degrees (WGS-84), not in metres."
        )
    if dropped[ASTRAY] + dropped[CONFLICTING] > fixes / 3:
        raise InputError(
            f"In {path}, a driver is often in two places at once. If several cars share one name, {tell_apart}. "
            "Otherwise the times may have lost their seconds, as they do in a spreadsheet: export them again."
        )
    if dropped[LONE] > max(fixes / 3, 5):
        raise InputError(
            f"In {path}, {dropped[LONE]:,} of the {fixes:,} fixes are each a trip of their own. If the trip column "
            f"does not name trips, {no_trip_column}. Otherwise the fixes are too far apart in time."
        )
    if not trips:
        reasons = ", ".join(f"{count:,} {what}" for what, count in dropped.items())
        mend = f"dropped {reasons}. Give other traces or milder cleaning." if reasons else "it has no fixes."
        raise InputError(f"{path} holds no trip: {mend}")
    if dropped[_OVERLAPPING] > max(len(trips) / 4, 5) or dropped[_ELSEWHERE] > sum(map(len, trips)) / 20:
        raise InputError(
            f"In {path}, {dropped[_OVERLAPPING]:,} trips overlap another of the same driver. If they are copies, "
            f"remove them. If they are other cars', {tell_apart}. If the trip column does not name trips, "
            f"{no_trip_column}."
        )
