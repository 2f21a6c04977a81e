"""Turning a column of cells into numbers or instants. An empty cell becomes NaN."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scenarios.errors import InputError
from scenarios.records import Floats
from scenarios.traces.records import Tally

_EMPTY = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "NULL", "null", "None", "-"]
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_EARLIEST_S, _LATEST_S = 3.2e8, 4.1e9  # 1980, when GPS time begins, and 2100
_WRITE_ISO = "Write times like 2024-03-25T08:30:00+01:00, or as seconds since 1970."


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def trimmed(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, pa.array(_EMPTY)), None, cells)


def numbers(cells: pa.Array, where: str) -> Floats:
    with suppress(pa.ArrowInvalid):
        return _floats(cells)
    cells = _with_points(cells)
    if odd := cells.filter(pc.invert(pc.match_substring_regex(cells, _NUMBER)))[:1].to_pylist():
        raise InputError(f"{where} has '{odd[0]}' where a number belongs. Write plain decimals, such as -83.7430.")
    return _floats(cells)


def instants_s(cells: pa.Array, where: str, time_zone: str, tally: Tally) -> Floats:
    """UTC seconds since 1970. A time that names no zone is in `time_zone`."""
    if is_text(cells):
        cells = trimmed(cells)
        sample = _with_points(cells.drop_null()[:1]).to_pylist()
        if sample and not re.match(_NUMBER, sample[0]):
            cells = _timestamps(cells, where)
    if not pa.types.is_timestamp(cells.type):
        return _since_1970_s(numbers(cells, where), where)
    if cells.type.tz is None:
        tally.notes.add(f"times without a zone are taken to be in {time_zone}")
        cells = pc.assume_timezone(cells, time_zone, ambiguous="earliest", nonexistent="latest")
    return _floats(cells.cast(pa.timestamp("us", cells.type.tz), safe=False).cast(pa.int64())) / 1e6


def _floats(cells: pa.Array) -> Floats:
    return np.array(cells.cast(pa.float64(), safe=False), float)


def _with_points(cells: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.replace_substring(trimmed(cells), ",", "."), "\N{MINUS SIGN}", "-")


def _since_1970_s(counts: Floats, where: str) -> Floats:
    known = counts[np.isfinite(counts)]
    if not len(known):
        return counts
    for per_s in (1, 1e3, 1e6, 1e9):
        if _EARLIEST_S < np.median(known) / per_s < _LATEST_S:
            time_s = counts / per_s
            return np.where((time_s > _EARLIEST_S) & (time_s < _LATEST_S), time_s, np.nan)
    raise InputError(f"{where} has times such as {known[0]:g}, which give no date. {_WRITE_ISO}")


def _timestamps(cells: pa.Array, where: str) -> pa.Array:
    first = cells.drop_null()[0].as_py()
    if not re.search(r"\d:\d\d|T\d{6}", first) or not re.search(r"\d[-/.T]\w+[-/.]\d|\d{8}T|[A-Za-z]{3}", first):
        raise InputError(f"{where} has the time '{first}', which is not both a date and a time of day. {_WRITE_ISO}")
    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.timestamp("ns", zone))
    return _spelt_otherwise(cells, first, where)


def _spelt_otherwise(cells: pa.Array, first: str, where: str) -> pa.Array:
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns when the value overrules `dayfirst`
        if re.match(r"\d{4}\D", first):
            spellings = ["ISO8601", guess_datetime_format(first), "mixed"]
        elif parts := re.match(
            r"\d\d?([-/.])\d\d?\1(\d\d(?:\d\d)?)(,? +|T)\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[APap][Mm])?", first
        ):
            mark, year, space, seconds, fraction, noon = parts.groups(default="")
            clock = ("%I" if noon else "%H") + ":%M" + ":%S" * bool(seconds) + ".%f" * bool(fraction)
            clock += noon[:-2] + "%p" * bool(noon) + re.sub(r"\S+", "%z", first[parts.end() :])
            orders = [("d", "m")] if mark == "." else [("d", "m"), ("m", "d")]
            spellings = [f"%{a}{mark}%{b}{mark}%{'Y' if len(year) == 4 else 'y'}{space}{clock}" for a, b in orders]
        else:
            spellings = [guess_datetime_format(first), "mixed"]
        has_zone = bool(re.search(r":\d\d(\.\d+)? ?([AP]M )?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$", first))
        texts, unread = cells.to_pandas(), first
        readings: list[pd.Series] = []
        for spelling in filter(None, spellings):
            if readings and spelling == "mixed":
                break
            try:
                reading = pd.to_datetime(texts, format=spelling, utc=has_zone, errors="coerce")
            except ValueError as error:
                raise InputError(f"{where} mixes times with and without a zone. {_WRITE_ISO}") from error
            if (failed := reading.isna() & texts.notna()).any():
                unread = texts[failed].iloc[0]
            else:
                readings.append(reading)
    if not readings:
        raise InputError(f"{where} has the time '{unread}', which cannot be read. {_WRITE_ISO}")
    if not (readings[0].dropna() == readings[-1].dropna()).all():
        raise InputError(f"{where} has dates such as '{first}', where day or month may come first. {_WRITE_ISO}")
    return pa.array(readings[0])
