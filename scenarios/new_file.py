"""Writing a first scenario file."""

import os
from importlib.resources import files
from pathlib import Path
from string import Template

from scenarios.errors import InputError, blaming
from scenarios.network.sumocfg.configuration import read_configuration
from scenarios.scenario_file import BUILT_IN, load_scenario, spell_value
from scenarios.settings.maps import map_key

_BOX_HINT = "# For a part of the map, add box = [west, south, east, north]; `check` shows the degrees.\n"
_BACKGROUND = """[background]
# level = 1  # the city's traffic, as a multiple of a usual day's
# For your own data in place of the assumed traffic, add counts = "counts.csv" or od = "matrix.csv".

"""


def write_scenario(
    path: Path, *, osm: Path | None, place: str | None, bbox: str | None, extends: str | None, sumo: Path | None = None
) -> None:
    """Write a commented file. It is checked first, and never replaces another."""
    if sum(map(bool, (osm or bbox, place, sumo))) not in ((0, 1) if extends else (1,)):
        raise InputError(
            "Give the area in one way: --osm FILE, --sumo FILE, --place NAME or --bbox W,S,E,N; or --extends NAME."
        )
    if osm is not None and not osm.is_file():
        raise InputError(f"There is no map file {osm}. Check its path.")
    source: dict[str, object] = {"place": place} if place else {}
    if osm:
        source[map_key(osm)] = _relative(osm, path.parent)
    if sumo:
        with blaming("--sumo"):
            read_configuration(sumo)
        source["sumo"] = _relative(sumo, path.parent)
    if bbox:
        source["box"] = _box(bbox)
    if extends and extends not in BUILT_IN and Path(extends).is_file():
        extends = _relative(Path(extends), path.parent)
    load_scenario(extends if extends in BUILT_IN else None, settings={"map": source})
    text = Template((files("scenarios") / "new_file.toml").read_text("utf-8")).substitute(
        extends=f"extends = {spell_value(extends)}" if extends else '# extends = "ann_arbor"',
        source="".join(f"{key} = {spell_value(value)}\n" for key, value in source.items())
        + ("" if bbox or source.keys() & {"network", "sumo"} else _BOX_HINT),
        background="" if "sumo" in source else _BACKGROUND,
    )
    if extends and extends not in BUILT_IN:
        load_scenario(path.parent / extends)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give another name.") from None


def _relative(file: Path, folder: Path) -> str:
    return Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()


def _box(text: str) -> list[float]:
    try:
        west, south, east, north = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--bbox takes four numbers, west,south,east,north, not '{text}'.") from None
    return [west, south, east, north]
