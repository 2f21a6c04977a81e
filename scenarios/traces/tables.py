"""Tables with a fix in each row: CSV and Parquet, plain or in the Vehicle Energy Dataset's columns."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow.parquet import ParquetFile

from scenarios.errors import InputError
from scenarios.settings.replay import ReplayColumns
from scenarios.traces.cells import first, is_text, labels, numbers, plain, trimmed
from scenarios.traces.columns import Columns, candidates, choose_columns
from scenarios.traces.delimited import DelimitedFile
from scenarios.traces.files import format_of, open_stream
from scenarios.traces.records import INVALID, ReadingLog, Trace, joined
from scenarios.traces.times import TimeReader, Times
from scenarios.traces.zones import named_zone, to_utc_s, zone_in_heading

VED_DAY_ZERO_S = 1_509_408_000  # DayNum 1.0 is 2017-11-01 00:00 UTC
_REPEATED_HOUR = "fixes that may be on either side of a change of the clocks"

Block = dict[str, pa.Array]


@dataclass(frozen=True)
class TableOptions:
    """What the user says of tables."""

    local: ZoneInfo
    columns: ReplayColumns
    time_format: str | None


class _TripKey(NamedTuple):
    driver: str
    trip: str
    zone: tzinfo


def has_positions(path: Path, given: ReplayColumns) -> bool:
    """Whether a text file is a table of traces, and not something like a README."""
    try:
        return {"latitude", "longitude"} <= candidates(_open_text(path, given).header, given).keys()
    except UnicodeDecodeError, csv.Error:
        return False


def read_table(path: Path, root: Path, driver: str, options: TableOptions, tally: ReadingLog) -> Iterator[Trace]:
    """One recording for each driver and trip. `driver` is for a table that is read without a driver column."""
    try:
        yield from _TraceTable(path, root, driver, options, tally).recordings()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError, UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} cannot be read ({error}). Save it again as UTF-8 CSV or as Parquet.") from error


def _open_text(path: Path, given: ReplayColumns) -> DelimitedFile:
    return DelimitedFile.open(path, lambda header: len(candidates(header, given)))


class _ParquetFile:
    def __init__(self, path: Path) -> None:
        self._file = ParquetFile(open_stream(path), coerce_int96_timestamp_unit="us")
        self.header: list[str] = self._file.schema_arrow.names
        # Spark and Hive write instants in this old type, which has no place for a zone.
        self._in_utc = {column.name for column in self._file.schema if column.physical_type == "INT96"}

    def blocks(self, names: Sequence[str], _: ReadingLog) -> Iterator[Block]:
        for batch in self._file.iter_batches(batch_size=1 << 19, columns=names):
            block = {name: plain(batch[name]) for name in names}
            yield block | {name: block[name].cast(pa.timestamp("us", "UTC")) for name in self._in_utc & {*names}}


class _TraceTable:
    def __init__(self, path: Path, root: Path, driver: str, options: TableOptions, tally: ReadingLog) -> None:
        self._path, self._driver, self._local, self._tally = path, driver, options.local, tally
        self._file = _ParquetFile(path) if format_of(path) == ".parquet" else _open_text(path, options.columns)
        folders = (root.resolve().name, *path.relative_to(root).parts[:-1])
        self._partition = {name: value for name, value in _partition(folders) if name not in self._file.header}
        self._columns = choose_columns([*self._file.header, *self._partition], options.columns, path)
        self._where = self._column(self._columns.time)
        self._times = TimeReader(
            self._where, options.local, options.time_format, lambda: map(self._time_cells, self._blocks(ReadingLog()))
        )
        self._used = replace(self._columns, date=None, zone=None)
        self._zone_notes: set[str] = set()

    def recordings(self) -> Iterator[Trace]:
        parts: defaultdict[_TripKey, list[Trace]] = defaultdict(list)
        for block in self._blocks(self._tally):
            for recording, part in self._parts(block):
                parts[recording].append(part)
        if parts:
            self._tally.notes |= {_described(self._used, self._times.format), *self._zone_notes}
        for recording in list(parts):
            trace = joined(recording.driver, recording.trip, parts.pop(recording))
            time_s = to_utc_s(trace.time_s, recording.zone, self._where)
            untold = np.isnan(time_s) & np.isfinite(trace.time_s)
            self._tally.dropped[_REPEATED_HOUR] += int(untold.sum())
            trace = replace(trace, time_s=time_s)
            yield trace[np.flatnonzero(~untold)] if untold.any() else trace

    def _blocks(self, tally: ReadingLog) -> Iterator[Block]:
        latitude = self._columns.latitude
        for block in self._file.blocks([name for name in self._columns.used if name not in self._partition], tally):
            rows = block
            if is_text(block[latitude]) and pc.any(header := pc.equal(block[latitude], latitude)).as_py():
                # Files that were joined repeat their header.
                if any(first(cells.filter(header)).lstrip("\ufeff") != name for name, cells in block.items()):
                    raise InputError(f"{self._path} has a second header with other columns. Split the file there.")
                rows = {name: cells.filter(pc.invert(header.fill_null(False))) for name, cells in block.items()}
            if count := len(rows[latitude]):
                yield rows | {name: pa.repeat(value, count) for name, value in self._partition.items()}

    def _parts(self, block: Block) -> Iterator[tuple[_TripKey, Trace]]:
        columns = self._columns
        lon, lat = (numbers(block[name], self._column(name)) for name in (columns.longitude, columns.latitude))
        self._tally.count_fixes(len(lon))
        time_s, are_utc = (
            self._ved_times(block, columns.ved_day) if columns.ved_day else self._times.read(self._time_cells(block))
        )
        (drivers, driver), (trips, trip), (zones, zone) = (
            labels(block[name], self._column(name)) if name else ([otherwise], np.zeros(len(lon), np.int64))
            for name, otherwise in (
                (columns.driver, self._driver),
                (columns.trip, ""),
                (None if are_utc else columns.zone, ""),
            )
        )
        clocks = [UTC if are_utc else self._zone(name) for name in zones]
        key = (driver * len(trips) + trip) * len(zones) + zone
        order = np.argsort(key, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(key[order])) + 1):
            recording = _TripKey(drivers[driver[rows[0]]], trips[trip[rows[0]]], clocks[zone[rows[0]]])
            if recording.driver:
                yield recording, Trace(recording.driver, recording.trip, time_s[rows], lon[rows], lat[rows])
            elif np.isfinite(lat[rows]).any():
                raise InputError(
                    f"{self._path} has fixes whose {columns.driver} is empty. Name the driver in every row."
                )
            else:
                self._tally.dropped[INVALID] += int(np.isfinite(time_s[rows]).sum())

    def _time_cells(self, block: Block) -> pa.Array:
        cells, date = block[self._columns.time], self._columns.date
        if pa.types.is_time(cells.type):
            cells = cells.cast(pa.string())
        if not (date and is_text(cells) and re.fullmatch(r"(\d\d?:\d\d\S*|\d{6})( \S+){0,2}", first(trimmed(cells)))):
            return cells
        self._used = replace(self._used, date=date)
        days = block[date].cast(pa.date32()) if pa.types.is_timestamp(block[date].type) else block[date]
        return pc.binary_join_element_wise(trimmed(days.cast(pa.string())), trimmed(cells), " ")

    def _ved_times(self, block: Block, day: str) -> Times:
        cells = block[self._columns.time]
        if is_text(cells) and not pc.all(pc.ascii_is_decimal(cells)).as_py():
            # Milliseconds are whole, so a mark before three digits only groups thousands.
            cells = pc.replace_substring_regex(cells, r"[.,'\p{Zs}](\d{3})\b", r"\1")
        start_s = VED_DAY_ZERO_S + np.round(numbers(block[day], self._column(day)) * 86400, 3)
        return Times(start_s + numbers(cells, self._where) / 1000, are_utc=True)

    def _zone(self, in_column: str) -> tzinfo:
        """Of times that name none: the heading's, or else the zone column's, or else the local one."""
        headings = filter(None, (self._used.time, self._used.date))
        named = {zone_in_heading(heading, self._local, self._column(heading)) for heading in headings} - {None}
        if len(named) > 1:
            raise InputError(f"{self._where} and {self._used.date} name different time zones. Rename one.")
        if not named and in_column:
            self._used = replace(self._used, zone=self._columns.zone)
            try:
                return named_zone(in_column, self._local, self._column(self._columns.zone))
            except InputError as error:
                raise InputError(f"{error} To leave the column unused, set replay.columns.zone to ''.") from None
        zone = next(iter(named), None) or self._local
        self._zone_notes.add(f"times without a zone are taken to be in {zone}")
        return zone

    def _column(self, name: str | None) -> str:
        return f"{self._path}, column {name},"


def _partition(folders: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A partitioned table keeps a column's value in a folder's name, as in `driver=ann`."""
    for name, equals, value in (folder.partition("=") for folder in folders):
        if equals:
            yield unquote(name), unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")


def _described(columns: Columns, time_format: str) -> str:
    roles = (f"{role} = {name.strip()}" for role, name in vars(columns).items() if name and role != "ved_day")
    times = f"milliseconds after {columns.ved_day}, as in VED" if columns.ved_day else time_format
    return f"columns: {', '.join(roles)}; time format: {times}"
