"""Reading a sweep file, and laying out its grid."""

import math
from collections.abc import Iterator, Mapping
from contextlib import chdir
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from experiments.jobs.request import Request
from scenarios.errors import InputError, suggestion
from scenarios.scenario_file import fault_in, keys_in, read_toml, spell_value
from scenarios.settings.readers import Reader, unread_in_files, why_unread
from scenarios.settings.scenario import Scenario
from scenarios.settings.section import SettingsSection

MAX_CELLS = 2000

_ONLY_AT_THE_TOP = ("osm", "traces", "predictors", "files", "seeds")


class SweepSettings(SettingsSection):
    """The keys of a sweep file."""

    description: str = ""
    scenario: str | None = None
    osm: str | None = None
    traces: str | None = None
    """With traces, each cell is a replay."""
    closed_loop: bool = False
    predictors: tuple[str, ...] | None = Field(default=None, min_length=1)
    files: tuple[str, ...] = ()
    """What plug-ins read, besides the files next to them."""
    seeds: tuple[Annotated[int, Field(ge=0)], ...] | None = Field(default=None, min_length=1)
    set: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Any] = Field(default_factory=dict)
    freeze: dict[str, Any] | None = None
    """The settings of one more cell, whose thresholds and horizons all others use."""


@dataclass(frozen=True)
class SweepCell:
    """One run of the grid."""

    name: str
    point: Mapping[str, Any]
    """The value of each axis, as the table shows it."""
    request: Request
    scenario: Scenario

    def __str__(self) -> str:
        values = [f"{key}={value}" for key, value in {**self.point, "seed": self.scenario.seed}.items()]
        return f"cell {self.name} ({', '.join(values)})"


@dataclass(frozen=True)
class Sweep:
    """A sweep file whose cells are all valid scenarios."""

    path: Path
    text: str
    settings: SweepSettings
    grid: dict[str, list[Any]]
    """The values of each axis, as they were written."""
    cells: list[SweepCell]
    tuning: SweepCell | None

    @property
    def axes(self) -> list[str]:
        return list(self.grid)

    @property
    def traces(self) -> Path | None:
        return None if self.settings.traces is None else beside(self.path, self.settings.traces)


def beside(sweep_file: Path, written: str) -> Path:
    """A path that a sweep file names."""
    return (sweep_file.parent / Path(written.replace("\\", "/")).expanduser()).resolve()


def read_sweep(path: Path) -> Sweep:
    table = read_toml(path)
    try:
        return _lay_out(path.resolve(), _settings(table))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _settings(table: dict[str, Any]) -> SweepSettings:
    if not table:
        raise InputError("the file is empty. Give it a scenario and a [grid], such as gnss.sigma_m = [2, 6, 20].")
    try:
        return SweepSettings.model_validate(table)
    except ValidationError as error:
        problem, keys = error.errors()[0], SweepSettings.model_fields
        key = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            raise InputError(
                f"there is no key {key}.{suggestion(key, keys)} The keys are {', '.join(keys)}; "
                "a scenario's keys go under [set] or [grid]."
            ) from None
        raise InputError(f"{key} = {spell_value(problem['input'])[:80]} {fault_in(problem)}.") from None


def _lay_out(path: Path, settings: SweepSettings) -> Sweep:
    fixed, grid = _dotted(settings.set), _dotted(settings.grid)
    if settings.seeds:
        grid = _joined(grid, {"seed": list(settings.seeds)})
    for key in (*fixed, *grid, *_dotted(settings.freeze or {})):
        if key in _ONLY_AT_THE_TOP:
            raise InputError(f"{key} belongs at the top of the file, above the first [table].")
    for key, values in grid.items():
        if not (isinstance(values, list) and values):
            raise InputError(f"[grid] {key} needs a list of values, such as [1, 2]. A single value goes under [set].")
    if (count := math.prod(map(len, grid.values()))) > MAX_CELLS:
        raise InputError(f"the grid has {count:,} cells, and the limit is {MAX_CELLS:,}. Give fewer values or seeds.")
    if settings.scenario is not None:
        fixed = _joined(fixed, {"scenario": settings.scenario})
    axes = [key for key in grid if key != "seed"]
    cells = []
    for number, values in enumerate(product(*grid.values()), 1):
        point = dict(zip(grid, values, strict=True))
        place = {axis: shown(point[axis]) for axis in axes}
        cells.append(_cell(path, settings, f"{number:0{len(str(count))}}", place, _joined(fixed, _dotted(point))))
    _check_cells(settings, cells)
    tuning = None if settings.freeze is None else _tuning_cell(path, settings, fixed, axes, cells)
    _refuse_unread(path, settings, cells, tuning)
    return Sweep(path, path.read_text("utf-8-sig"), settings, {axis: grid[axis] for axis in axes}, cells, tuning)


def _cell(path: Path, settings: SweepSettings, name: str, point: Mapping[str, Any], keys: dict[str, Any]) -> SweepCell:
    source = keys.pop("scenario", None)
    source = None if source is None else str(source).replace("\\", "/")
    # A place starts the map's settings afresh, so it comes before them.
    keys = dict(sorted(keys.items(), key=lambda item: item[0] != "map.place"))
    request = Request(source, settings.osm, settings.predictors, keys)
    try:
        with chdir(path.parent):
            return SweepCell(name, point, request, request.load())
    except InputError as error:
        raise InputError(str(error).replace("--set: ", "")) from None


def _check_cells(settings: SweepSettings, cells: list[SweepCell]) -> None:
    is_replay = settings.traces is not None
    if is_replay and settings.closed_loop:
        raise InputError("recorded trips cannot answer a warning. Remove either traces or closed_loop.")
    if is_replay and cells[0].request.scenario is None and settings.osm is None:
        raise InputError("traces need their map. Give osm, or scenario with a city or a scenario file.")
    seen: dict[str, SweepCell] = {}
    for cell in cells:
        if (twin := seen.setdefault(repr(cell.scenario), cell)) is not cell:
            raise InputError(f"{twin} and {cell} are the same. Give each value once.")


def _tuning_cell(
    path: Path, settings: SweepSettings, fixed: dict[str, Any], axes: list[str], cells: list[SweepCell]
) -> SweepCell:
    frozen = _dotted(settings.freeze or {})
    for axis in (axis for axis in axes if not any(f"{key}.".startswith(f"{axis}.") for key in frozen)):
        raise InputError(f"[freeze] needs the value of {axis} at which thresholds are tuned.")
    if any(cell.scenario.warning.carry_from for cell in cells):
        raise InputError("both [freeze] and warning.carry_from give the thresholds. Keep one.")
    # By default other drivers and jams than any cell's, so that no score is of the trips that were tuned on.
    unseen = {"seed": max(cell.scenario.seed for cell in cells) + 1}
    point = {key: shown(value) for key, value in frozen.items() if key != "seed"}
    return _cell(path, settings, "tuning", point, fixed | unseen | frozen)


def _refuse_unread(path: Path, settings: SweepSettings, cells: list[SweepCell], tuning: SweepCell | None) -> None:
    """A key must be read in at least one of the cells that are given it."""
    reader = Reader.CLOSED_LOOP if settings.closed_loop else Reader.SIMULATION
    reader = reader if settings.traces is None else Reader.REPLAY
    with chdir(path.parent):
        for cell in (cell for cell in cells if cell.scenario.warning.carry_from):
            unread_in_files(reader, cell.scenario, cell.request.scenario)
    fixed, reasons = keys_in(settings.set), dict[str, list[str | None]]()
    for cell in [*cells, *filter(None, [tuning])]:
        scenario = cell.scenario
        if tuning and cell is not tuning:
            carrying = scenario.warning.model_copy(update={"carry_from": Path(tuning.name)})
            scenario = scenario.model_copy(update={"warning": carrying})
        for key in keys_in(cell.request.settings):
            table = "set" if key in fixed else "freeze" if cell is tuning else "grid"
            reasons.setdefault(f"[{table}] {key}", []).append(why_unread(key, reader, scenario))
    for given, whys in reasons.items():
        if all(whys):
            raise InputError(f"{given} {whys[0]}")


def _dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """The same, whether a file says `a.b`, `"a.b"` or `b` under `[a]`."""

    def leaves(inner: Mapping[str, Any], prefix: str) -> Iterator[dict[str, Any]]:
        for key, value in inner.items():
            name = prefix + ".".join(part.strip() for part in key.split("."))
            yield from leaves(value, f"{name}.") if isinstance(value, dict) and value else [{name: value}]

    return _joined(*leaves(table, ""))


def _joined(*tables: Mapping[str, Any]) -> dict[str, Any]:
    joined: dict[str, Any] = {}
    for table in tables:
        for key in (key for key in table if key in joined):
            raise InputError(f"{key} is given twice. Keep one.")
        joined |= table
    return joined


def shown(value: Any) -> Any:
    """A value of an axis as the tables hold it."""
    if isinstance(value, dict | list | bool):
        return spell_value(value)
    return value if isinstance(value, int | float) else str(value)
