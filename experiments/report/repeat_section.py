"""How to repeat a run: its command, the settings that it read with the values that they took, and its versions."""

import ast
import inspect
import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, cast

from experiments.report.page import Cell, Code, Fold, Section, Table
from predictors.harness.registry import Spec
from scenarios.city import City
from scenarios.settings.readers import Reader, why_unread
from scenarios.settings.scenario import Scenario
from scenarios.traces import Cleaning, cleaning_rules


def repeat_section(run: Mapping[str, Any], city: City) -> Section:
    """From the run's run.json."""

    def folded(summary: str, values: Mapping[str, Any]) -> Fold:
        rows = [(key, _spelt(value)) for key, value in _flattened(values) if _is_set(value)]
        return Fold(summary, [Table(["Key", "Value"], rows, numeric=False)])

    caption = "The keys that this run read. Those that are left out were not set, or had no effect on it."
    predictors = [[name, entry["target"], _predictor_settings(entry)] for name, entry in run["predictors"].items()]
    counted = ("map", "drivers") if "traces" in run else ("map", "drivers", "trips")
    return Section(
        "Repeating the run",
        [
            f"The seed was {run['seed']}. With the same files and versions, this command gives the same scores.",
            Code(run["command"]),
            Fold("Settings", [Table(["Key", "Value"], setting_rows(run, city), caption, numeric=False)]),
            Fold("Predictors", [Table(["Name", "Predictor", "Settings"], predictors, numeric=False)]),
            folded("Versions", run["versions"]),
            folded("Map, drivers and trips", {key: run[key] for key in counted}),
            folded("Seconds by stage", run["timings_s"]),
        ],
    )


def setting_rows(run: Mapping[str, Any], city: City) -> list[tuple[str, str | Cell]]:
    scenario = Scenario.model_validate(run["settings"])
    simulation = Reader.CLOSED_LOOP if "--closed-loop" in shlex.split(run["command"]) else Reader.SIMULATION
    reader = Reader.REPLAY if "traces" in run else simulation
    defaults, rows = _resolved_defaults(scenario, city), list[tuple[str, str | Cell]]()
    for key, value in _flattened(run["settings"]):
        if why_unread(key, reader, scenario):
            continue
        if _is_set(value):
            rows.append((key, _spelt(value)))
        elif _is_set(defaults.get(key)):
            rows.append((key, Cell(_spelt(defaults[key]), "by default")))
    if reader is Reader.REPLAY:
        given = scenario.replay.cleaning
        rules = cleaning_rules(given if isinstance(given, str) else Cleaning(**given)).model_dump(mode="json")
        shown = dict(rows)
        rows += [
            (key, Cell("off" if value is None else _spelt(value), "from the preset"))
            for key, value in _flattened(rules, "replay.cleaning.")
            if key not in shown
        ]
    return rows


def _resolved_defaults(scenario: Scenario, city: City) -> dict[str, Any]:
    """What stands in for keys whose default depends on the map or on other keys."""
    drivers, jams = scenario.drivers, scenario.jams
    return dict(_flattened(scenario.gnss.receiver.model_dump(), "gnss.")) | {
        "map.time_zone": city.time_zone,
        "map.driving_side": city.driving_side,
        "drivers.change_day": scenario.days.history if drivers.new_job_share or drivers.move_share else None,
        "days.per_run": "1 for tests; for history, as many as suit the map",
        "jams.per_day": 0 if jams.placed else "as many as suit the map; jams.csv lists them",
        "jams.scoring": "as_driven" if jams.as_driven else "every_trip",
        "jams.severity": scenario.jam_severity or "that of a real incident on each road; jams.csv lists them",
        "queue.speed_mps": "5, or two fifths of the limit if that is more",
        "warning.horizon_s": "chosen for each predictor",
        "warning.threshold": "chosen for each predictor",
    }


def _predictor_settings(entry: Mapping[str, str]) -> str:
    """Those given, and for a built-in predictor its defaults too."""
    spec, table = Spec("", entry["target"]), cast("ast.Dict", ast.parse(entry["settings"], mode="eval").body)
    given = {
        ast.literal_eval(key): ast.unparse(value) for key, value in zip(table.keys, table.values, strict=True) if key
    }
    parameters = inspect.signature(spec.load()).parameters.values() if spec.is_built_in else []
    defaults = {one.name: repr(one.default) for one in parameters if one.default is not one.empty}
    return ", ".join(f"{key}={value}" for key, value in (defaults | given).items())


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], Mapping):
            yield from _flattened({f"{key}[{number}]": table for number, table in enumerate(value)}, prefix)
        else:
            yield f"{prefix}{key}", value


def _is_set(value: object) -> bool:
    return value not in (None, "", [])


def _spelt(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spelt, value))
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
