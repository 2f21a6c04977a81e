"""Turning a file's times into seconds since 1970. All of them must fit one format, and only one."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from scenarios.errors import InputError
from scenarios.records import Floats
from scenarios.traces.cells import first, is_number, is_text, labels, numbers, trimmed
from scenarios.traces.zones import named_zone

_ISO = "ISO 8601"
_EARLIEST_S, _LATEST_S = 3.2e8, 4.1e9  # 1980, when GPS time begins, and 2100
_UNITS = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_MEND = "Write times like 2024-03-25T08:30:00+01:00, or set replay.time_format, as in '%d/%m/%Y %H:%M:%S'."
_TIME_OF_DAY = r"\d\d?:\d\d(?::\d\d)?|T\d{6}"
# Fractions and zones are read apart from the format: rows may differ in them, and libraries misread GMT+1.
_PARTS = (
    rf"^(?P<head>.*?(?:{_TIME_OF_DAY}))(?P<fraction>[.,]\d+)?(?P<noon> ?[AaPp][Mm]\b)?"
    r"(?: ?(?P<zone>(?:UTC|GMT)? ?[+-]\d\d?(?::?\d\d)?\b|[A-Z]{1,5}\b))?(?: UTC| ?\(.*\)|\[.*\])?(?P<tail>.*)$"
)
_ZONE_CODE = r" ?(?:(?:UTC|GMT)?%:?z|%Z|\bUTC|\bGMT|(?<!%)Z)"


class Times(NamedTuple):
    """Seconds since 1970, with NaN for an empty cell."""

    seconds: Floats
    are_utc: bool
    """Otherwise the cells name no zone, and the seconds are those of some clock."""


class TimeReader:
    """Reads one file's times block by block, in the format that it settles on at the first."""

    def __init__(
        self, where: str, local: ZoneInfo, time_format: str | None = None,
        all_blocks: Callable[[], Iterable[pa.Array]] | None = None,
    ) -> None:  # fmt: skip
        """`all_blocks` reads the column anew, since a late row may show which number is the day."""
        self._where, self._local, self._given, self._all_blocks = where, local, time_format, all_blocks
        self._are_utc: bool | None = None
        self.format = time_format or ""

    def read(self, cells: pa.Array) -> Times:
        if is_text(cells):
            cells = trimmed(cells)
        if not (example := first(cells[:1000]) or first(cells)):
            return Times(np.full(len(cells), np.nan), are_utc=True)
        if pa.types.is_timestamp(cells.type):
            self.format, times = "timestamps", _from_timestamps(cells)
        elif is_number(example) and not self._given:
            times = self._from_counts(numbers(cells, self._where))
        else:
            cells = cells.cast(pa.string())
            self.format = self.format or self._only_format(cells, example)
            times = self._from_text(cells, self.format)
        if self._are_utc not in (None, times.are_utc):
            raise self._mixed()
        self._are_utc = times.are_utc
        return Times(
            np.where((times.seconds > _EARLIEST_S) & (times.seconds < _LATEST_S), times.seconds, np.nan), times.are_utc
        )

    def _from_counts(self, counts: Floats) -> Times:
        typical = np.median(np.nan_to_num(counts[counts != 0])) if counts.any() else 0
        for unit, per_s in _UNITS.items():
            if _EARLIEST_S < typical / per_s < _LATEST_S:
                self.format = f"{unit} since 1970"
                return Times(counts / per_s, are_utc=True)
        raise InputError(f"{self._where} has times such as {typical:.15g}, which give no date. {_MEND}")

    def _only_format(self, cells: pa.Array, example: str) -> str:
        formats = _possible_formats(example)
        if not formats:
            raise InputError(
                f"{self._where} has the time '{example}', which is not both a date and a time of day. {_MEND}"
            )
        if len(formats) == 1:
            return formats[0]
        differ = False
        for block in map(trimmed, self._all_blocks()) if self._all_blocks else [cells]:
            readings, errors = {}, []
            for time_format in formats:
                try:
                    readings[time_format] = self._from_text(block, time_format).seconds
                except _UnfitError as error:
                    errors.append(error)
            if not readings:
                raise max(errors, key=lambda error: error.row)
            if len(formats := list(readings)) == 1:
                return formats[0]
            differ |= any(
                not np.array_equal(readings[formats[0]], other, equal_nan=True) for other in readings.values()
            )
        if differ:
            raise InputError(
                f"{self._where} has dates such as '{example}', where the order of year, day or month is open. "
                f"Set replay.time_format to {' or '.join(map(repr, formats))}."
            )
        return formats[0]

    def _from_text(self, cells: pa.Array, time_format: str) -> Times:
        if time_format == _ISO:
            for zone in ("UTC", None):
                with suppress(pa.ArrowInvalid):
                    # A failed cast is slow, so one cell goes first.
                    cells.drop_null()[:1].cast(pa.timestamp("ns", zone))
                    return _from_timestamps(cells.cast(pa.timestamp("ns", zone)))
        parts = pc.extract_regex(cells, _PARTS)
        head, fraction, noon, zone, tail = parts.flatten()
        bare = pc.coalesce(pc.binary_join_element_wise(head, noon, tail, ""), cells)
        pattern = "ISO8601" if time_format == _ISO else re.sub(rf"(?<=%S)[.,]%f|{_ZONE_CODE}", "", time_format)
        try:
            clock = pa.array(pd.to_datetime(bare.to_pandas(), format=pattern, errors="coerce"))
        except (ValueError, re.error) as error:
            raise InputError(f"{self._where} cannot be read as {time_format} ({error}). {_MEND}") from error
        # pandas takes "now" for a time, whatever the format.
        unfit = pc.and_(cells.is_valid(), pc.or_kleene(clock.is_null(), pc.utf8_is_alpha(cells)))
        if (row := pc.index(unfit, True).as_py()) >= 0:
            raise _UnfitError(
                f"{self._where} has the time '{cells[row]}', which does not fit {time_format}. {_MEND}", row
            )
        seconds = _from_timestamps(clock).seconds + np.nan_to_num(numbers(fraction, self._where))
        zones, which = labels(zone, self._where)
        has_zone = np.array(list(map(bool, zones)))[which[np.isfinite(seconds)]]
        if has_zone.any() != has_zone.all() and len(has_zone):
            raise self._mixed()
        if not has_zone.any() and re.search(_ZONE_CODE, time_format):
            raise InputError(
                f"{self._where} has times without a zone, which do not fit {time_format}. To give them one, name it "
                "in the column's heading, as in 'time (UTC)'."
            )
        offsets = (named_zone(name, self._local, self._where).utcoffset(None) for name in zones)
        offset_s = np.array([offset.total_seconds() if offset else 0 for offset in offsets])
        return Times(seconds - offset_s[which], bool(has_zone.any()))

    def _mixed(self) -> InputError:
        return InputError(f"{self._where} mixes times with and without a zone. Give all of them one.")


class _UnfitError(InputError):
    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


def _from_timestamps(cells: pa.Array) -> Times:
    micros = cells.cast(pa.timestamp("us", cells.type.tz), safe=False).cast(pa.int64())
    return Times(np.array(micros.cast(pa.float64(), safe=False), float) / 1e6, cells.type.tz is not None)


def _possible_formats(example: str) -> list[str]:
    """Each way to read a date with a time of day: year first, day first or month first."""
    if not (parts := re.match(_PARTS, example)):
        return []
    if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:|\d{8}T", example) and not parts["noon"]:
        return [_ISO]
    before, clock = re.split(f"({_TIME_OF_DAY})$", parts["head"])[:2]
    clock = ":".join(["%I" if parts["noon"] else "%H", "%M", "%S"][: clock.count(":") + 1])
    clock += re.sub(r"\w+", "%p", parts["noon"] or "")
    # Odd items are the date's fields, and the time of day goes in at the tab.
    items = re.split(r"(\d+|[A-Za-z]{3,})", f"{before}\t{parts['tail']}".replace("%", "%%"))
    fields = items[1::2]
    weekday = ["%a" if len(fields[0]) == 3 else "%A"] if len(fields) == 4 and fields[0].isalpha() else []
    if len(fields := fields[len(weekday) :]) != 3:
        return []
    formats = []
    for order in ("dmy", "mdy", "ymd"):
        if all(codes := [_code(field, meaning) for field, meaning in zip(fields, order, strict=True)]):
            items[1::2] = weekday + codes
            formats.append("".join(items).replace("\t", clock))
    return formats


def _code(field: str, meaning: str) -> str:
    """The `strptime` code under which a field is a day, a month or a year, if there is one."""
    if field.isalpha():
        return ("%b" if len(field) == 3 else "%B") if meaning == "m" else ""
    if meaning == "y":
        return {2: "%y", 4: "%Y"}.get(len(field), "")
    return f"%{meaning}" if len(field) <= 2 else ""
