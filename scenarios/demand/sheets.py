"""What tables of counts and of trips share: finding the columns, and reading their numbers and times."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from scenarios.demand.periods import DAY_S, HOUR_S, Period, Written, as_end, checked_period, read_time
from scenarios.errors import InputError, blaming
from scenarios.traces.cells import is_number, trimmed
from scenarios.traces.columns import simple_name
from scenarios.traces.delimited import DelimitedFile
from scenarios.traces.records import ReadingLog

MAX_ROWS = 1_000_000
TIME_NAMES = {
    "begin": "hour hours hr time begin begins start starts starttime begintime fromtime timefrom interval period "
    "timestamp datetime hourofday",
    "end": "end ends endtime totime timeto until",
    "date": "date day",
}
_NOT_SUBJECT = {*TIME_NAMES, "amount"}
_UNIT = r"(?:per(?:h|hour|day))?$"
_PER_HOUR = re.compile(r"(?i)(/|per)[ _]*h(ou)?r?\b|\bvph\b|hourly")
_PER_DAY = re.compile(r"(?i)(/|per)[ _]*d(ay)?\b|\ba?adt\b|daily")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


class Entry(NamedTuple):
    """One number of a table, with the cells that say what it counts, by their roles."""

    cells: Mapping[str, str]
    amount: str
    row: str
    """For messages."""


class Amount(NamedTuple):
    """An entry that was understood."""

    entry: Entry
    date: str
    period: Period
    vehicles: float


@dataclass(frozen=True)
class Sheet:
    """A table's rows as text."""

    path: Path
    separator: str
    header: list[str]
    columns: dict[str, str]
    """Headings by role."""
    rows: list[dict[str, str]]

    @property
    def other_headings(self) -> list[str]:
        free = (name for name in self.header if name not in self.columns.values())
        return [name for name in free if name.strip() and not _TOTAL.fullmatch(name.strip())]

    def entry(self, row: Mapping[str, str], heading: str, **more: str) -> Entry:
        cells = {role: row[name] for role, name in self.columns.items() if row[name]}
        return Entry(cells | more, row[heading], f"{self.path}, row '{', '.join(row.values())[:120]}'")

    def missing(self, what: str, example: str) -> InputError:
        has = ", ".join(self.header)[:300] or "none"
        return InputError(f"{self.path} has no column for {what}; it has {has}. Use headings such as {example}.")

    def amounts(self, entries: Iterable[Entry], unit: str) -> list[Amount]:
        """Of the entries that have a number. `unit` is the heading that says whether they are rates."""
        given, amounts = [entry for entry in entries if entry.amount], []
        decimal_mark = self._decimal_mark(entry.amount for entry in given)
        for entry, (date, period) in zip(given, self._periods(given, unit), strict=True):
            with blaming(entry.row):
                number = _number(entry.amount, decimal_mark)
                if _PER_HOUR.search(unit):
                    number *= period.length_s / HOUR_S
                elif simple_name(unit) == "flow" and period.length_s != HOUR_S:
                    raise InputError(f"'{unit}' may be vehicles or vehicles an hour. Call it count or flow_per_h.")
            amounts.append(Amount(entry, entry.cells.get("date", date), period, number))
        _refuse_repeats(amounts)
        return amounts

    def _decimal_mark(self, amounts: Iterable[str]) -> str | None:
        """As the numbers that can be read in only one way have it."""
        marks = {found[1] for text in amounts if (found := re.search(r"([.,])\d*$", text)) and not _is_grouped(text)}
        return marks.pop() if len(marks) == 1 else "." if self.separator == "," else None

    def _periods(self, entries: Sequence[Entry], unit: str) -> Iterator[tuple[str, Period]]:
        if not any("begin" in entry.cells for entry in entries):
            if entries and not _PER_DAY.search(unit):
                raise self.missing("the time", "hour, or begin and end; or trips_per_day or aadt for a whole day")
            yield from (("", Period(0, DAY_S)) for _ in entries)
            return
        texts = {entry.cells.get(role, "") for entry in entries for role in ("begin", "end")} - {""}
        in_seconds = all(text.isdecimal() and int(text) % 300 == 0 for text in texts) and (
            "0" in texts or max(map(int, texts)) > 2400
        )
        times = {text: Written("", int(text), None) if in_seconds else read_time(text) for text in texts}
        begins_s = sorted({time.begin_s for time in times.values() if time})
        step_s = min([HOUR_S, *(later - earlier for earlier, later in pairwise(begins_s))])
        for entry in entries:
            with blaming(entry.row):
                for text in (entry.cells.get("begin", ""), *filter(None, [entry.cells.get("end")])):
                    if not times.get(text):
                        raise InputError(f"'{text}' is no local time of day. Write it as 7, 07:15 or 07:00-08:00.")
                begin, end = (times.get(entry.cells.get(role, "")) for role in ("begin", "end"))
                if begin:
                    end_s = as_end(end.begin_s) if end else begin.end_s or begin.begin_s + step_s
                    period = checked_period(begin.begin_s, end_s)
            yield begin.date if begin else "", period


def read_sheet(path: Path, names: Mapping[str, str]) -> Sheet:
    """`names` are the headings that each role goes by."""

    def role_of(heading: str) -> str | None:
        simple = re.sub(_UNIT, "", simple_name(heading))
        return next((role for role, known in names.items() if simple in known.split()), None)

    def fit(cells: list[str]) -> int:
        """A matrix may have no known heading, but it is wider than its title."""
        width = max((number for number, cell in enumerate(cells) if cell.strip()), default=0)
        return 1_000_000 * len(set(map(role_of, cells)) - {None}) + width if width else 0

    try:
        file = DelimitedFile.open(path, fit, sign_of_row=re.compile(r"\d"))
        header, rows = file.header, list[dict[str, str]]()
        for block in file.blocks(header, ReadingLog()):
            cells = zip(*map(_texts, block.values()), strict=True)
            rows += [dict(zip(block, row, strict=True)) for row in cells]
            if len(rows) > MAX_ROWS:
                raise InputError(f"{path} has over {MAX_ROWS:,} rows, the limit. Give a typical day's means.")
    except (pa.ArrowInvalid, UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} cannot be read ({error}). Save it again as UTF-8 CSV.") from None
    columns: dict[str, str] = {}
    for number, name in enumerate(header):
        role = role_of(name)
        if (name.strip() and name in header[:number]) or role in columns:
            other = columns.get(role or "", name)
            raise InputError(
                f"{path} has the columns '{other}' and '{name}', which say the same. Remove or rename one."
            )
        columns |= {role: name} if role else {}
    return Sheet(path, file.separator, header, columns, [row for row in rows if _is_data(row)])


def _refuse_repeats(amounts: Iterable[Amount]) -> None:
    """Two rows for one thing may be parts to add up, or days to take the mean of."""

    def subject(amount: Amount) -> list[object]:
        cells = amount.entry.cells
        return [amount.date, *(f"{role} {cells[role].casefold()}" for role in sorted(cells.keys() - _NOT_SUBJECT))]

    for earlier, later in pairwise(sorted(amounts, key=lambda amount: (subject(amount), amount.period))):
        if later.period.begin_s < earlier.period.end_s and subject(earlier) == subject(later):
            raise InputError(
                f"{later.entry.row}: another row is for the same place and time. Add up rows that are for lanes or "
                "kinds of vehicle, or tell days apart with a column called date."
            )


def _texts(cells: pa.Array) -> list[str]:
    """Without the apostrophe that keeps a spreadsheet from taking -12#0 for a formula, and the .0 of a whole number."""
    texts = (" ".join(text.split()) for text in trimmed(cells).fill_null("").to_pylist())
    return [re.sub(r"^'(?=[-+=@\d])|^(\d+)[.,]0$", r"\1", text) for text in texts]


def _is_data(row: Mapping[str, str]) -> bool:
    """Not a total, nor the header again where files were joined."""
    is_header = all(cell.lstrip("\ufeff") == name.strip() for name, cell in row.items())
    return not is_header and not _TOTAL.fullmatch(next(filter(None, row.values()), "total"))


def _is_grouped(text: str) -> bool:
    return bool(_GROUPED.fullmatch(text))


def _number(text: str, decimal_mark: str | None) -> float:
    plain = re.sub(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3})", "", text)
    if _is_grouped(plain):
        if decimal_mark is None:
            raise InputError(f"the mark in '{text}' may part thousands or decimals. Save it without thousands marks.")
        plain = plain if decimal_mark in plain else plain[:-4] + plain[-3:]
    elif both := re.fullmatch(r"(\d{1,3}([.,])\d{3}(?:\2\d{3})*)(?!\2)([.,]\d+)", plain):
        plain = both[1].replace(both[2], "") + both[3]
    if not is_number(plain) or not 0 <= (number := float(plain.replace(",", "."))) < 1e9:
        raise InputError(f"'{text}' is no number of vehicles. Write a plain number, or leave the cell empty.")
    return number
