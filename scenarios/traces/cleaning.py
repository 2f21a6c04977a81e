"""Cleaning raw fixes and splitting them into trips."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import Field, model_validator

from scenarios.records import Bools, Floats
from scenarios.runtime.compiling import compiled
from scenarios.settings.section import SettingsSection
from scenarios.traces.records import INVALID, Trace
from scenarios.traces.stays import M_PER_DEG, goes_nowhere, staying

ASTRAY = "fixes far astray"
CONFLICTING = "fixes at the time of another, far from it"
LONE = "trips of one fix"
PARKED = "fixes while parked"
_CONFLICT_M = 100.0
_LONGEST_TRIP_S = 3 * 3600
_HELD_S = 12.0
_STILL_THERE_S = 30.0


class Cleaning(SettingsSection):
    """The rules that clean fixes and split them into trips, in the order in which they apply."""

    modes: tuple[str, ...] = Field(default=("car",), min_length=1)
    """The GeoLife labels that are kept."""
    join_recordings: bool = False
    """Ignore the file's own trips, and split each driver's fixes by the rules alone."""
    spike_kmh: float | None = Field(default=250, gt=0)
    """Drop a fix that takes this speed to reach and to leave, when its neighbours agree with each other."""
    top_speed_kmh: float | None = Field(default=None, gt=0)
    """Drop a fix that takes this speed to reach from the one before. By default, off."""
    least_step_m: float = Field(default=0, ge=0)
    """Drop a fix that is nearer than this to the one before."""
    gap_s: float | None = Field(default=300, gt=0)
    """Split where there is no fix for this long."""
    jump_m: float | None = Field(default=2000, gt=0)
    """Split at a step longer than this and faster than `jump_kmh`."""
    jump_kmh: float = Field(default=250, ge=0)
    """The speed for `jump_m`."""
    stay_s: float | None = Field(default=1800, gt=0)
    """Cut out a time this long spent within an area `stay_m` across."""
    stop_s: float | None = Field(default=300, gt=0)
    """Takes the place of `stay_s` in a log: fixes that the file does not call a trip, or that span over three hours. If
    you set `stay_s` alone, it holds for logs too.
    """
    stay_m: float = Field(default=100, gt=0)
    """The width of the area of a stay."""
    least_trip_m: float = Field(default=100, ge=0)
    """Drop trips that are shorter than this."""
    least_trip_s: float = Field(default=0, ge=0)
    """Drop trips that take less time than this."""

    @model_validator(mode="before")
    @classmethod
    def _a_given_stay_holds_for_logs_too(cls, rules: Any) -> Any:
        return {"stop_s": rules["stay_s"]} | rules if isinstance(rules, dict) and "stay_s" in rules else rules


_NO_RULES = Cleaning(spike_kmh=None, gap_s=None, jump_m=None, stay_s=None, least_trip_m=0).model_dump()


def _only(**rules: float) -> Cleaning:
    return Cleaning.model_validate(_NO_RULES | rules)


CLEANINGS = {
    "default": Cleaning(),
    "none": _only(),
    "thesis": _only(top_speed_kmh=150, least_step_m=5, gap_s=360, jump_m=2000, jump_kmh=150),
    "markov_vs_hmm": _only(stay_s=1800, stop_s=1800, stay_m=100, least_trip_m=1000),
    "poi_hmm": _only(join_recordings=True, spike_kmh=250, gap_s=1200),
    "bilstm": _only(join_recordings=True, gap_s=301, least_trip_s=600),
}


def clean_trips(raw: Trace, rules: Cleaning, dropped: Counter[str]) -> Iterator[Trace]:
    """The trips in one recording. Each fix that is in none of them is counted once in `dropped`."""

    def without(trace: Trace, unwanted: Bools, what: str) -> Trace:
        dropped[what] += int(np.count_nonzero(unwanted))
        return trace[np.flatnonzero(~unwanted)] if unwanted.any() else trace

    valid = np.isfinite(raw.time_s) & (np.abs(raw.lat) <= 90) & (np.abs(raw.lon) <= 180)
    trace = without(raw, ~valid | ((raw.lat == 0) & (raw.lon == 0)), INVALID)
    if not len(trace):
        return
    if (trace.time_s[1:] < trace.time_s[:-1]).any():
        trace = trace[np.argsort(trace.time_s, kind="stable")]
    if (doubled := np.append(False, np.diff(trace.time_s) == 0)).any():
        first = np.maximum.accumulate(np.where(doubled, 0, np.arange(len(trace))))
        pairs = np.column_stack([first, np.arange(len(trace))]).ravel()
        far = steps_m(trace.lon[pairs], trace.lat[pairs])[::2] > _CONFLICT_M
        trace = without(without(trace, far, CONFLICTING), doubled[~far], "fixes at the time of another")
    trace = without(trace, _repeats(trace.time_s, trace.lon, trace.lat), "fixes that repeat a position")
    if rules.spike_kmh:
        trace = without(trace, _spikes(trace.time_s, trace.lon, trace.lat, rules.spike_kmh / 3.6), ASTRAY)
    if rules.top_speed_kmh or rules.least_step_m:
        step_m = steps_m(trace.lon, trace.lat)
        fast = np.append(False, step_m > np.diff(trace.time_s) * (rules.top_speed_kmh or np.inf) / 3.6)
        near = np.append(False, step_m < rules.least_step_m)[~fast]
        trace = without(without(trace, fast, "fixes over the top speed"), near, "fixes too near the one before")
    for trip in _split(trace, rules, dropped):
        length_m, duration_s = steps_m(trip.lon, trip.lat).sum(), trip.time_s[-1] - trip.time_s[0]
        if len(trip) == 1:
            dropped[LONE] += 1
        elif length_m < rules.least_trip_m or duration_s < rules.least_trip_s:
            dropped["trips that are too short"] += 1
            dropped["fixes in trips that are too short"] += len(trip)
        elif rules.stay_s and goes_nowhere(trip.time_s, trip.lon, trip.lat, rules.stay_m):
            dropped[PARKED] += len(trip)
        else:
            yield trip


def _split(trace: Trace, rules: Cleaning, dropped: Counter[str]) -> Iterator[Trace]:
    step_m, step_s = steps_m(trace.lon, trace.lat), np.diff(trace.time_s)
    cut = step_s >= (rules.gap_s or np.inf)
    cut |= (step_m > (rules.jump_m or np.inf)) & (step_m > step_s * rules.jump_kmh / 3.6)
    is_log = not trace.name or trace.time_s[-1] - trace.time_s[0] > _LONGEST_TRIP_S
    still = np.zeros_like(cut)
    if stay_s := rules.stop_s if is_log else rules.stay_s:
        for first, end in pairwise([0, *(np.flatnonzero(cut) + 1), len(trace)]):
            fixes = trace[first:end]
            still[first : end - 1] = staying(fixes.time_s, fixes.lon, fixes.lat, stay_s, rules.stay_m)
    before, after = np.append(False, still), np.append(still, False)
    parked = (before | after) & np.append(True, still | cut) & np.append(still | cut, True)
    dropped[PARKED] += int(parked.sum())
    starts = np.flatnonzero(np.append(True, cut | still))
    bounds = np.append(starts, len(trace))
    for part in np.flatnonzero(~parked[starts]):
        yield trace[bounds[part] : bounds[part + 1]]


@compiled()
def _apart_m(lon: Floats, lat: Floats, one: int, other: int) -> float:
    # Flat, which errs by far less than a receiver over the distances that the rules name.
    east_deg = ((lon[other] - lon[one] + 180) % 360 - 180) * math.cos(math.radians((lat[one] + lat[other]) / 2))
    return M_PER_DEG * math.sqrt(east_deg**2 + (lat[other] - lat[one]) ** 2)


@compiled()
def steps_m(lon: Floats, lat: Floats) -> Floats:
    """The distance from each fix to the next."""
    return np.array([_apart_m(lon, lat, fix, fix + 1) for fix in range(len(lon) - 1)])


@compiled()
def _repeats(time_s: Floats, lon: Floats, lat: Floats) -> Bools:
    """Loggers repeat a position until the next arrives. Enough repeats are spared to show how long a car stood."""
    repeat = np.zeros(len(time_s), np.bool_)
    since_s = kept_s = time_s[0]
    for fix in range(1, len(time_s) - 1):
        if lon[fix] != lon[fix - 1] or lat[fix] != lat[fix - 1]:
            since_s = time_s[fix]
        elif lon[fix] != lon[fix + 1] or lat[fix] != lat[fix + 1]:
            repeat[fix] = time_s[fix + 1] - since_s <= _HELD_S
        else:
            repeat[fix] = time_s[fix + 1] - kept_s <= _STILL_THERE_S
        if not repeat[fix]:
            kept_s = time_s[fix]
    return repeat


@compiled()
def _spikes(time_s: Floats, lon: Floats, lat: Floats, limit_mps: float) -> Bools:
    def far(one: int, other: int) -> bool:
        return bool(_apart_m(lon, lat, one, other) > limit_mps * max(time_s[other] - time_s[one], 1.0))

    spike = np.zeros(len(time_s), np.bool_)
    for fix in range(1, len(time_s) - 1):
        spike[fix] = far(fix - 1, fix) and far(fix, fix + 1) and not far(fix - 1, fix + 1)
    return spike
