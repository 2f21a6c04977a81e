"""What a study is given, and the tables of published against measured that it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scenarios.errors import InputError
lazy from experiments.workers import Workers
lazy from scenarios.area import Box
lazy from scenarios.city import City, build_city
lazy from scenarios.settings.maps import MapSettings

Value = float | str | None


@dataclass(frozen=True, slots=True)
class StudyOptions:
    """The command's options."""

    data: Path | None
    osm: Path | None
    workers: Workers
    seed: int = 0

    def data_path(self, wanted: str) -> Path:
        """`--data`, which must be `wanted`, such as "GeoLife's Data folder"."""
        if self.data is None:
            raise InputError(f"This study needs {wanted}: give it with --data. See docs/reproductions.md.")
        if not self.data.exists():
            raise InputError(f"There is no {self.data}. --data must be {wanted}.")
        return self.data

    def city(self, area: str | Box) -> City:
        """The map in `--osm`, or else the download of this place or box."""
        if self.osm:
            return build_city(MapSettings(osm=self.osm))
        return build_city(MapSettings(place=area) if isinstance(area, str) else MapSettings(box=area))


@dataclass(frozen=True, slots=True)
class Row:
    """One figure. Numbers are shown in the format `style`; None stands for a figure that was not given."""

    label: str
    published: Value
    measured: Sequence[Value]
    """One for each of the table's `columns`."""
    style: str = ".1%"


@dataclass(frozen=True, slots=True)
class StudyTable:
    """Published figures beside ours. Several `columns` give the paper's protocol and others, such as a clean one."""

    title: str
    rows: Sequence[Row]
    columns: Sequence[str] = ("measured",)
    note: str = ""

    def markdown(self) -> str:
        lines = [["", "published", *self.columns]]
        lines += [[row.label, *(_shown(v, row.style) for v in (row.published, *row.measured))] for row in self.rows]
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        grid = "\n".join("| " + " | ".join(map(str.ljust, line, widths, strict=True)) + " |" for line in lines)
        return "\n\n".join(part for part in (f"### {self.title}", grid, self.note) if part) + "\n"

    def records(self) -> list[tuple[str, str, str, Value, Value]]:
        """Table, figure, column, published and measured, unrounded."""
        return [
            (self.title, row.label, column, row.published, measured)
            for row in self.rows
            for column, measured in zip(self.columns, row.measured, strict=True)
        ]


def _shown(value: Value, style: str) -> str:
    return "" if value is None else value if isinstance(value, str) else format(value, style)
