"""Tables with a fix in each row: CSV and Parquet, plain or in the Vehicle Energy Dataset's columns."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scenarios.errors import InputError
from scenarios.records import Floats, Ints
from scenarios.traces.cells import instants_s, is_text, numbers, trimmed
from scenarios.traces.records import Tally, Trace

VED_DAY_ZERO_S = 1_509_408_000  # DayNum 1.0 is 2017-11-01 00:00 UTC
_HEAD_BYTES = 1 << 16
_BLOCK_BYTES = 8 << 20
_SEPARATORS = ",;\t|"

# Compared without case, spaces, punctuation, or a unit in brackets. An earlier name wins over a later.
_NAMES = {
    "driver": "driver driverid drivername vehicle vehicleid vehid car carid user userid uid device deviceid taxiid",
    "time": "time times timestamp datetime timeutc utctime timestamputc datetimeutc utc gpstime localtime recordedat "
    "trackedat timems timestampms unixtime epoch ts t",
    "lat": "latitude lat latitudedeg latdeg gpslatitude gpslat y",
    "lon": "longitude lon lng long longitudedeg londeg gpslongitude gpslon x",
    "trip": "trip tripid tripname tripno tripnumber journey journeyid track trackid trajectory trajectoryid trajid",
    "date": "date dateutc",
    "ved_day": "daynum",
}
_NEEDED = ("driver", "time", "lat", "lon")


@dataclass(frozen=True)
class _Columns:
    """The names that a table uses."""

    driver: str
    time: str
    lat: str
    lon: str
    trip: str | None = None
    date: str | None = None
    ved_day: str | None = None

    @property
    def used(self) -> list[str]:
        return [name for name in vars(self).values() if name is not None]


def read_table(path: Path, time_zone: str, tally: Tally) -> Iterator[Trace]:
    """The rows by driver and trip. A long file is read in blocks, so one trip may come in several parts."""
    try:
        columns, blocks = _open_parquet(path) if path.suffix.casefold() == ".parquet" else _open_csv(path, tally)
        for block in blocks:
            yield from _traces(block, columns, str(path), time_zone, tally)
    except (pa.ArrowException, UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} cannot be read ({error}). Save it again as UTF-8 CSV or as Parquet.") from error


def _roles(header: Sequence[str]) -> dict[str, list[str]]:
    plain = [re.sub(r"[(\[].*?[)\]]|[\W_]", "", name).casefold() for name in header]
    roles = {}
    for role, known in _NAMES.items():
        if best := next((name for name in known.split() if name in plain), None):
            roles[role] = [name for name, simple in zip(header, plain, strict=True) if simple == best]
    if "time" not in roles and "date" in roles:
        roles["time"] = roles.pop("date")
    return roles


def _columns(header: Sequence[str], path: Path) -> _Columns:
    roles = _roles(header)
    if missing := [role for role in _NEEDED if role not in roles]:
        raise InputError(
            f"{path} has no column for {' or '.join(_NAMES[role].split()[0] for role in missing)}. It needs a header "
            f"with driver, time, latitude, longitude and perhaps trip; it has {', '.join(header)[:300] or 'none'}."
        )
    if twice := next((names for names in roles.values() if len(names) > 1), None):
        raise InputError(f"{path} has the columns {' and '.join(twice)}, which mean the same. Remove all but one.")
    return _Columns(**{role: names[0] for role, names in roles.items()})


def _open_parquet(path: Path) -> tuple[_Columns, Iterator[pa.RecordBatch]]:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(path)
    columns = _columns(file.schema_arrow.names, path)
    return columns, file.iter_batches(batch_size=1 << 19, columns=columns.used)


def _open_csv(path: Path, tally: Tally) -> tuple[_Columns, Iterator[pa.RecordBatch]]:
    with pa.input_stream(path) as file:
        head = file.read(_HEAD_BYTES)
    lines = head.splitlines(keepends=True)[:50] or [b""]
    splits = [
        (number, separator, next(csv.reader([line.decode("utf-8-sig")], delimiter=separator), []))
        for number, line in enumerate(lines)
        for separator in _SEPARATORS
    ]
    number, separator, header = max(splits, key=lambda split: (len(_roles(split[2])), -split[0], len(split[2])))
    columns = _columns(header, path)
    before = sum(map(len, lines[: number + 1]))
    return columns, _csv_blocks(path, before, separator, header, columns, tally) if head[before:].strip() else iter(())


def _csv_blocks(
    path: Path, header_bytes: int, separator: str, header: list[str], columns: _Columns, tally: Tally
) -> Iterator[pa.RecordBatch]:
    from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, open_csv

    ragged: list[str] = []

    def on_ragged(row: pa.csv.InvalidRow) -> str:
        if row.actual_columns == 1 or not row.text.strip(separator + " "):  # a remark, or a blank row
            tally.dropped["lines that are not rows"] += bool(row.text.strip(separator + " "))
            return "skip"
        ragged.append(f"'{row.text[:200]}' has {row.actual_columns} cells, and the header {row.expected_columns}")
        return "error"

    as_text = ConvertOptions(
        column_types=dict.fromkeys(columns.used, pa.string()), include_columns=columns.used,
        null_values=[""], strings_can_be_null=True,
    )  # fmt: skip
    with pa.input_stream(path) as file:
        file.read(header_bytes)
        try:
            yield from open_csv(
                file,
                ReadOptions(column_names=header, block_size=_BLOCK_BYTES, use_threads=False),
                ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged),
                as_text,
            )
        except pa.ArrowInvalid as error:
            if ragged:
                raise InputError(f"In {path}, the row {ragged[0]}. Mend or remove that row.") from error
            raise


def _traces(block: pa.RecordBatch, columns: _Columns, path: str, time_zone: str, tally: Tally) -> Iterator[Trace]:
    if is_text(block[columns.lat]) and pc.any(header := pc.equal(block[columns.lat], columns.lat)).as_py():
        block = block.filter(pc.invert(header.fill_null(False)))  # files that were joined repeat their header
    if not len(block):
        return
    lon, lat = (numbers(block[name], f"{path}, column {name},") for name in (columns.lon, columns.lat))
    time_s = _time_s(block, columns, path, time_zone, tally)
    drivers, driver = _labels(block[columns.driver])
    trips, trip = _labels(block[columns.trip]) if columns.trip else ([""], np.zeros(len(block), np.int64))
    key = driver * len(trips) + trip
    order = np.argsort(key, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(key[order])) + 1):
        if name := drivers[driver[rows[0]]]:
            yield Trace(name, trips[trip[rows[0]]], time_s[rows], lon[rows], lat[rows])
        elif np.isfinite(lat[rows]).any():
            raise InputError(f"{path} has fixes whose {columns.driver} is empty. Name the driver in every row.")


def _time_s(block: pa.RecordBatch, columns: _Columns, path: str, time_zone: str, tally: Tally) -> Floats:
    cells, where = block[columns.time], f"{path}, column {columns.time},"
    if columns.ved_day:
        days = numbers(block[columns.ved_day], f"{path}, column {columns.ved_day},")
        if is_text(cells) and not pc.all(pc.ascii_is_decimal(cells)).as_py():
            # Milliseconds are whole, so a mark before three digits only groups thousands.
            cells = pc.replace_substring_regex(cells, r"[.,'\p{Zs}](\d{3})\b", r"\1")
        return VED_DAY_ZERO_S + np.round(days * 86400, 3) + numbers(cells, where) / 1000
    if columns.date and any(re.match(r"\s*\d\d?:\d\d", str(cell)) for cell in cells.drop_null()[:1]):
        parts = (trimmed(block[name].cast(pa.string())) for name in (columns.date, columns.time))
        cells = pc.binary_join_element_wise(*parts, " ")
    return instants_s(cells, where, "UTC" if "utc" in columns.time.casefold() else time_zone, tally)


def _labels(cells: pa.Array) -> tuple[list[str], Ints]:
    coded = cells.cast(pa.string()).fill_null("").dictionary_encode()
    texts = (unicodedata.normalize("NFKC", text).strip() for text in coded.dictionary.to_pylist())
    return [re.sub(r"^(\d+)[.,]0$", r"\1", text) for text in texts], np.array(coded.indices, np.int64)
