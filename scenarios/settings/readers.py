"""Which scenario keys each job reads. A key that nothing reads would leave a figure unchanged, like a finding."""

import logging
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

from scenarios.errors import InputError
from scenarios.scenario_file import keys_in, keys_in_files
from scenarios.settings.scenario import Scenario

log = logging.getLogger(__name__)

_ALWAYS = ("version", "name", "description", "seed", "map")
_DRIVING = (*_ALWAYS, "drivers", "days", "jams", "background", "queue", "gnss", "sumo")
_RULES = ("warning.threshold", "warning.horizon_s", "warning.false_per_100km")
_OF_DRAWN_JAMS = ("jams.placement", "jams.kinds", "jams.duration_s")
_SETTLED_BY_SUMO = ("map.box", "map.driving_side", "map.place", "background.level", "background.trips_per_day")
_OF_TRACES = ("replay.cleaning", "replay.columns", "replay.time_format")
# It takes as many days as the traces have, and no jams.
_FIXED_BY_VALIDATION = (
    "drivers.recorded_share", "days.history", "days.test", "days.per_run", "jams", "queue",
    "background.jam_flow_per_lane_h",
)  # fmt: skip


class _Reading(NamedTuple):
    job: str
    keys: tuple[str, ...]
    """Sections, or single keys."""
    but: tuple[str, ...] = ()


class Reader(Enum):
    """A job that reads a scenario."""

    SIMULATION = _Reading("a simulation", (*_DRIVING, "feed", "warning"))
    CLOSED_LOOP = _Reading("a simulation", (*_DRIVING, "feed", "warning", "closed_loop"))
    REPLAY = _Reading("a replay", (*_ALWAYS, "warning", "replay"))
    EXPORT = _Reading("an export", _DRIVING)
    VALIDATION = _Reading("validate drivers", (*_DRIVING, *_OF_TRACES, "replay.drivers"), _FIXED_BY_VALIDATION)

    def reads(self, key: str) -> bool:
        return _is_under(key, self.value.keys) and not _is_under(key, self.value.but)


def why_unread(key: str, reader: Reader, scenario: Scenario) -> str | None:
    """Words that can follow the key, or None if the job reads it."""
    if not reader.reads(key):
        if reader is Reader.SIMULATION and Reader.CLOSED_LOOP.reads(key):
            return "has no effect on an open loop. Add --closed-loop, or closed_loop = true at the top of a sweep."
        return f"has no effect on {reader.value.job}. Remove it."
    cause = _overruled(key, scenario)
    return cause and f"has no effect, since {cause}. Remove one of the two."


def refuse_unread(reader: Reader, scenario: Scenario, settings: Mapping[str, Any], source: str | Path | None) -> None:
    """Refuse the keys that are set for this one command and that it will not read.

    A file may serve several commands, so its unread keys are only listed.
    """
    for key in keys_in(settings):
        if why := why_unread(key, reader, scenario):
            raise InputError(f"--set {key} {why}")
    if unread := unread_in_files(reader, scenario, source):
        log.info("Not read by %s: %s", reader.value.job, ", ".join(unread))


def unread_in_files(reader: Reader, scenario: Scenario, source: str | Path | None) -> list[str]:
    """Two sources of the warning rule are refused, since no job reads both."""
    unread = []
    for key, origin in keys_in_files(source).items():
        if why := why_unread(key, reader, scenario):
            if key in _RULES and reader.reads(key) and getattr(scenario.warning, key.partition(".")[2]) is not None:
                raise InputError(f"{origin}: {key} {why}")
            unread.append(key)
    return unread


def _overruled(key: str, scenario: Scenario) -> str | None:
    """What else in the scenario leaves a key unread."""
    area, jams = scenario.map, scenario.jams
    draws_none = jams.per_day == 0 or (jams.per_day is None and jams.placed)
    placed_take_severity = any(not jam.is_full_closure and jam.severity is None for jam in jams.placed)
    if key in _RULES and scenario.warning.carry_from:
        return "warning.carry_from, or a sweep's [freeze], fixes the rules"
    if key in ("map.box", "map.driving_side", "map.place", "map.osm") and area.network:
        return "map.network is used as it is"
    if key in _SETTLED_BY_SUMO and area.sumo:
        return "map.sumo runs as it is"
    if key == "background.trips_per_day" and scenario.background.od:
        return "background.od gives all trips"
    if key == "map.place" and area.osm:
        return "the map is read from a file"
    if draws_none and (key in _OF_DRAWN_JAMS or (key == "jams.severity" and not placed_take_severity)):
        return "jams.per_day is 0" if jams.per_day == 0 else "with jams.placed and no jams.per_day, no jams are drawn"
    if key == "jams.severity" and set(jams.kinds) == {"full_closure"} and not placed_take_severity:
        return "jams.kinds has only full closures"
    return None


def _is_under(key: str, names: tuple[str, ...]) -> bool:
    return any(f"{key}.".startswith(f"{name}.") for name in names)
