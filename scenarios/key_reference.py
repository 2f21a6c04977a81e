"""The manual's page of scenario keys, written from the settings."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from scenarios.scenario_file import spell_value
from scenarios.settings.closed_loop import ClosedLoopSettings
from scenarios.settings.drivers import DaySettings, DriverSettings, NamedDriver, Via
from scenarios.settings.feed import FeedSettings
from scenarios.settings.gnss import GnssProfile, GnssSettings
from scenarios.settings.jams import JamSettings, PlacedJam, QueueSettings
from scenarios.settings.maps import MapSettings
from scenarios.settings.replay import ListedJam, ReplayColumns, ReplaySettings
from scenarios.settings.scenario import Scenario
from scenarios.settings.spots import JamPlace
from scenarios.settings.traffic import BackgroundSettings, SumoSettings
from scenarios.settings.warning import WarningSettings
from scenarios.traces.cleaning import Cleaning

Schema = dict[str, Any]

_INTRODUCTION = """\
# Scenario keys

<!-- Written from scenarios/settings/ by `python -m scenarios keys > docs/scenario-keys.md`. Do not edit. -->

These are all the keys of a [scenario file](scenarios.md). A command sets one with `--set`, as in
`--set drivers.count=50`. The end of a name gives its unit: `_s` is seconds, `_m` metres, `_mps` metres a second, and
`_h` an hour. Besides the keys below, a file may have `extends`, which names the scenario that it starts from."""

_TABLES: tuple[tuple[str, type[BaseModel], str], ...] = (
    ("Top level", Scenario, "[Scenarios](scenarios.md)"),
    ("`[map]`", MapSettings, "[Maps](maps.md)"),
    ("`[drivers]`", DriverSettings, "[Drivers](scenarios.md#drivers)"),
    ("`[[drivers.named]]`", NamedDriver, "[Named drivers](scenarios.md#named-drivers) and [Spots](#spots)"),
    ("`[[drivers.named.via]]`", Via, ""),
    ("`[days]`", DaySettings, ""),
    ("`[jams]`", JamSettings, "[Drawn jams](traffic.md#drawn-jams)"),
    ("`[[jams.placed]]`", PlacedJam, "[Placing a jam](scenarios.md#placing-a-jam)"),
    ("Spots", JamPlace, ""),
    ("`[background]`", BackgroundSettings, "[Traffic and jams](traffic.md) and [Your own traffic](own-traffic.md)"),
    ("`[gnss]`", GnssSettings, "[The receiver](gnss.md#the-receiver)"),
    ("`[queue]`", QueueSettings, "[Queues and warnings](scoring.md#queues-and-warnings)"),
    ("`[feed]`", FeedSettings, ""),
    ("`[warning]`", WarningSettings, "[Scoring](scoring.md)"),
    ("`[closed_loop]`", ClosedLoopSettings, "[The closed loop](closed-loop.md)"),
    ("`[sumo]`", SumoSettings, ""),
    ("`[replay]`", ReplaySettings, "[Real traces](traces.md)"),
    ("`[replay.columns]`", ReplayColumns, "[Columns](traces.md#columns)"),
    ("`[replay.cleaning]`", Cleaning, "[Cleaning](traces.md#cleaning)"),
    ("`[[replay.jams]]`", ListedJam, ""),
)
_BOUNDS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "over {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "under {}",
    "maxItems": "at most {} items",
}


def key_reference() -> str:
    return "\n\n".join([_INTRODUCTION, *(part for table in _TABLES for part in _section(*table))])


def _section(heading: str, model: type[BaseModel], guide: str) -> Iterator[str]:
    is_at_spot = model is not JamPlace and issubclass(model, JamPlace)
    required = {key for key, field in model.model_fields.items() if field.is_required()}
    rows = [
        f"| `{key}` | {'required' if key in required else _default(schema)} | {_values(schema)} | "
        f"{' '.join(schema['description'].split())} |"
        for key, schema in _keys(model).items()
        if not (is_at_spot and key in JamPlace.model_fields)
    ]
    yield f"## {heading}"
    yield f"{model.__doc__}{' It also takes the keys of a [spot](#spots).' * is_at_spot}{guide and f' See {guide}.'}"
    yield "\n".join(["| Key | Default | Values | Meaning |", "|---|---|---|---|", *rows])


def _keys(model: type[BaseModel]) -> dict[str, Schema]:
    keys: dict[str, Schema] = model.model_json_schema()["properties"]
    if model is GnssSettings:  # whose keys replace a profile's, and have their limits and meaning
        return keys | {key: schema | {"default": None} for key, schema in _keys(GnssProfile).items()}
    if model is Scenario:  # whose tables have sections of their own
        return {key: schema for key, schema in keys.items() if "$ref" not in schema}
    return keys


def _default(schema: Schema) -> str:
    default = schema.get("default")
    return "" if default in (None, "", []) or isinstance(default, dict) else f"`{spell_value(default)}`"


def _values(schema: Schema) -> str:
    """The words or the range that a key takes. An optional key has them in one of its alternatives."""
    parts = [schema, schema.get("items", {}), *schema.get("anyOf", ())]
    words = [f"`{word}`" for part in parts for word in part.get("enum", ())]
    bounds = {
        name: f"{part[name]:,}" for part in parts for name in _BOUNDS if name in part and "prefixItems" not in part
    }
    if bounds.keys() == {"minimum", "maximum"}:
        return "{minimum} to {maximum}".format(**bounds)
    return ", ".join([*words, *(_BOUNDS[name].format(bound) for name, bound in bounds.items())])
