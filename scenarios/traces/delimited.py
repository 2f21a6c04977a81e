"""CSV and its kin. Every line becomes a row, is counted as no row, or is named in an error."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, open_csv

from scenarios.errors import InputError
from scenarios.traces.files import open_stream, unchecked_stream
from scenarios.traces.records import ReadingLog

_HEAD_BYTES = 1 << 16
_BLOCK_BYTES = 8 << 20
_SEPARATORS = ",;\t|"
_COORDINATE = re.compile(r"\d[.,]\d{3}")


@dataclass(frozen=True)
class DelimitedFile:
    """A text table whose header was found."""

    path: Path
    separator: str
    header: list[str]
    header_lines: list[bytes]
    """With any title above the header."""
    has_rows: bool
    sign_of_row: re.Pattern[str]

    @classmethod
    def open(cls, path: Path, fit: Callable[[list[str]], int], sign_of_row: re.Pattern[str] = _COORDINATE) -> Self:
        """The header is the first line with the best `fit`. `sign_of_row` is something that every row holds."""
        with unchecked_stream(path) as file:
            head = file.read(_HEAD_BYTES)
        lines = head.splitlines(keepends=True)[: -1 if len(head) == _HEAD_BYTES else None][:50] or [b""]
        splits = [
            (number, separator, next(csv.reader([line.decode("utf-8-sig")], delimiter=separator), []))
            for number, line in enumerate(lines)
            for separator in _SEPARATORS
        ]
        number, separator, header = max(splits, key=lambda split: (fit(split[2]), -split[0], len(split[2])))
        above = lines[: number + 1]
        return cls(path, separator, header, above, bool(head[sum(map(len, above)) :].strip()), sign_of_row)

    def blocks(self, names: Sequence[str], tally: ReadingLog) -> Iterator[dict[str, pa.Array]]:
        """These columns, as text."""

        def on_ragged(row: pa.csv.InvalidRow) -> str:
            if self._is_broken_row(row.text, row.actual_columns):
                return "error"
            tally.dropped["lines that are not rows"] += bool(row.text.strip(self.separator + " "))
            return "skip"

        if not self.has_rows:
            return
        numbered = [str(number) for number in range(len(self.header))]
        as_bytes = ConvertOptions(
            column_types=dict.fromkeys(numbered, pa.binary()), null_values=[""], strings_can_be_null=True
        )
        with open_stream(self.path) as file:
            file.read(sum(map(len, self.header_lines)))
            try:
                for block in open_csv(
                    file,
                    ReadOptions(column_names=numbered, block_size=_BLOCK_BYTES, use_threads=False),
                    ParseOptions(delimiter=self.separator, newlines_in_values=True, invalid_row_handler=on_ragged),
                    as_bytes,
                ):
                    if any(map(self._hides_rows, block.columns)):
                        raise pa.ArrowInvalid("a quote is left open")
                    yield {name: block[self.header.index(name)].cast(pa.string()) for name in names}
            except pa.ArrowInvalid:
                self._name_the_broken_line()
                raise

    def _hides_rows(self, cells: pa.Array) -> bool:
        text = cells.buffers()[2].to_pybytes()
        if b"\n" not in text and b"\r" not in text:
            return False
        of_lines = cells.filter(pc.match_substring_regex(cells, r"[\r\n]")).unique()
        return any(self._holds_a_row(cell.decode("utf-8", "replace")) for cell in of_lines.to_pylist())

    def _holds_a_row(self, cell: str) -> bool:
        """A note may have several lines, but only an open quote takes in a row's separators and a position."""
        has_lines = "\n" in cell or "\r" in cell
        return has_lines and cell.count(self.separator) >= len(self.header) - 1 and bool(self.sign_of_row.search(cell))

    def _is_broken_row(self, text: str, cells: int) -> bool:
        """For a line with too few or too many cells. It may also be blank, or a remark."""
        return bool(text.strip(self.separator + " ")) and (cells > 1 or bool(_COORDINATE.search(text)))

    def _name_the_broken_line(self) -> None:
        """Arrow counts no lines, so the slower reader looks for the fault."""
        open_quote = "a quote opens and is not closed in that row. Close or remove it."
        with io.TextIOWrapper(unchecked_stream(self.path), "utf-8-sig", "replace", newline="") as file:
            for _ in self.header_lines:
                file.readline()
            rows, done = csv.reader(file, delimiter=self.separator), 0
            fault = None
            try:
                for row in rows:
                    text = self.separator.join(row)
                    if rows.line_num > done + 1 and any(map(self._holds_a_row, row)):
                        fault = open_quote
                    elif len(row) != len(self.header) and self._is_broken_row(text, len(row)):
                        fault = (
                            f"'{text[:200]}' has {len(row)} cells, and the header {len(self.header)}. Mend that row."
                        )
                    if fault:
                        break
                    done = rows.line_num
            except csv.Error:  # a cell past the reader's limit
                fault = open_quote
        if fault:
            raise InputError(f"In {self.path}, line {len(self.header_lines) + done + 1}: {fault}")
