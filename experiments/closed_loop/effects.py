"""What warnings were worth: paired differences between an incident's runs, and their means with intervals.

Every effect is a ratio of two sums over the incidents, so it can be given for each incident and for all of them.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from agents.response import draw_traits
from experiments.closed_loop.congestion import ESTIMATORS
from experiments.scoring.intervals import LEAST_CLUSTERS, Bootstrap, interval, ratio
from scenarios.records import Bools, Floats
from scenarios.roads import RoadGraph
from scenarios.settings.scenario import Scenario
from sim.closed_loop.demand import NO_PAST
from sim.closed_loop.incident import Incident, step_times_s
from sim.closed_loop.run import IncidentResult

HARD_BRAKING_MPS2 = 3.4
CONFLICT_S = 3.0

_RUNS = ("unwarned", "warned")
_GROUPS = ("equipped_meeting", "unequipped_meeting", "equipped_trip", "unequipped_trip", "detoured_trip")

Sums = Mapping[str, Floats]
"""Each sum, for several sets of incidents."""


@dataclass(frozen=True)
class WarnedRun:
    """A run's outcome, and the sums by which its congestion estimate is scored."""

    outcome: IncidentResult
    congestion: Mapping[str, float] = field(default_factory=dict)


def sums_of(
    scenario: Scenario,
    roads: RoadGraph,
    incident: Incident,
    clear: IncidentResult,
    unwarned: IncidentResult,
    warned: WarnedRun,
    own_choice: WarnedRun,
) -> dict[str, str | float]:
    """One incident's. `own_choice` is the warned run in which drivers choose their own detours."""
    cars, after = len(incident.route_of), warned.outcome
    equipped = draw_traits(scenario.seed, incident.jam.name, cars, scenario.closed_loop).is_equipped
    among = partial(np.isin, np.arange(cars))
    saved_min, added_km = (unwarned.took_s - after.took_s) / 60, (after.driven_m - unwarned.driven_m) / 1000
    met, detoured = among(list(unwarned.meetings)), among([w.car for w in after.warnings if w.detour is not None])
    misled, near = among([w.car for w in after.warnings if w.is_false and w.heeded]), met | incident.is_due
    touched = incident.flows.sums(incident.area)[incident.route_of] > 0
    groups = equipped & met, ~equipped & met, equipped & touched, ~equipped & touched, detoured
    usual_s = np.array([step_times_s(roads, incident.usual_s, route).sum() for route in incident.flows.routes])
    sums = {
        "incidents": 1,
        "delay_min": (unwarned.took_s - clear.took_s).sum() / 60,
        "clear_min": (clear.took_s - usual_s[incident.route_of]).sum() / 60,
        "saved_min": saved_min.sum(),
        "added_km": added_km.sum(),
        **{group: own.sum() for group, own in zip(_GROUPS, groups, strict=True)},
        **{f"{group}_min": saved_min[own].sum() for group, own in zip(_GROUPS, groups, strict=True)},
        "detoured_km": added_km[detoured].sum(),
        "warnings": len(after.warnings),
        "false_warnings": sum(warning.is_false for warning in after.warnings),
        "misled_min": 0 - saved_min[misled].sum(),
        "misled_km": added_km[misled].sum(),
        "near": near.sum(),
        "near_equipped": (near & equipped).sum(),
        "near_with_past": (near & (incident.flows.past[incident.route_of] != NO_PAST)).sum(),
        "near_diverted": (near & unwarned.is_diverted).sum(),
        "lifted": unwarned.lifted + after.lifted,
        **dict(_at_tail(unwarned, after, equipped)),
        **dict(zip(("on_one_street", "of_several"), _on_one_street(after), strict=True)),
        **warned.congestion,
    }
    if scenario.closed_loop.recommend:
        sums["recommended_min"] = (own_choice.outcome.took_s - after.took_s).sum() / 60
        sums |= zip(
            ("own_choice_on_one_street", "own_choice_of_several"), _on_one_street(own_choice.outcome), strict=True
        )
    return {"jam": incident.jam.name} | {name: float(value) for name, value in sums.items()}


def _at_tail(unwarned: IncidentResult, warned: IncidentResult, equipped: Bools) -> Iterator[tuple[str, float]]:
    both = [car for car in unwarned.meetings if car in warned.meetings and equipped[car]]
    yield "met_twice", len(both)
    for run, outcome in zip(_RUNS, (unwarned, warned), strict=True):
        _, braking_mps2, to_collision_s = np.reshape(list(outcome.meetings.values()), (-1, 3)).T
        closing = np.isfinite(to_collision_s)
        yield from {
            f"queue_m_{run}": outcome.longest_m,
            f"meetings_{run}": len(outcome.meetings),
            f"tail_speed_mps_{run}": sum(outcome.meetings[car].speed_mps for car in both),
            f"hard_brakings_{run}": (braking_mps2 > HARD_BRAKING_MPS2).sum(),
            f"braking_mps2_{run}": braking_mps2.sum(),
            f"conflicts_{run}": (to_collision_s < CONFLICT_S).sum(),
            f"closing_{run}": closing.sum(),
            # The harmonic mean, or a few cars that hardly close in would outweigh the rest.
            f"closing_per_s_{run}": (1 / to_collision_s).sum(),
        }.items()


def _on_one_street(outcome: IncidentResult) -> tuple[int, int]:
    """If there were several detours: how many took the most used edge, and how many there were."""
    detours = [warning.detour.tolist() for warning in outcome.warnings if warning.detour is not None]
    alike = max(Counter(edge for detour in detours for edge in set(detour)).values(), default=0)
    return (alike, len(detours)) if len(detours) > 1 else (0, 0)


def _effects(sums: Sums) -> Iterator[tuple[str, str, Floats]]:
    """Name, unit and value."""

    def per(name: str, whole: str = "incidents") -> Floats:
        return ratio(sums[name], sums[whole])

    def compared(
        name: str, unit: str, wholes: tuple[str, str] = ("incidents",) * 2, of: str = ""
    ) -> Iterator[tuple[str, str, Floats]]:
        unwarned, warned = (per(f"{of or name}_{run}", whole) for run, whole in zip(_RUNS, wholes, strict=True))
        for part, value in (("unwarned", unwarned), ("warned", warned), ("change", warned - unwarned)):
            yield f"{name}_{part}", unit, value

    yield "vehicle_hours_saved", "vehicle-hours per incident", per("saved_min") / 60
    yield "vehicle_hours_of_delay_unwarned", "vehicle-hours per incident", per("delay_min") / 60
    yield "vehicle_hours_of_delay_with_no_jam", "vehicle-hours per incident", per("clear_min") / 60
    yield "share_of_delay_saved", "share", per("saved_min", "delay_min")
    yield "minutes_saved_for_everyone", "minutes per incident", per("saved_min")
    for group in _GROUPS:
        yield f"minutes_saved_per_{group}", "minutes per car", per(f"{group}_min", group)
    yield "km_added", "km per incident", per("added_km")
    yield "km_added_per_detoured_trip", "km per car", per("detoured_km", "detoured_trip")
    yield "warnings", "cars per incident", per("warnings")
    yield "detours", "cars per incident", per("detoured_trip")
    yield "same_street_share", "share", per("on_one_street", "of_several")
    yield "false_warnings", "cars per incident", per("false_warnings")
    for name, unit in (("misled_min", "minutes"), ("misled_km", "km")):
        yield f"{unit}_lost_to_false_warnings", f"{unit} per incident", per(name)
        yield f"{unit}_lost_per_false_warning", f"{unit} per car", per(name, "false_warnings")
    yield from compared("queue_m", "m")
    for name in ("meetings", "hard_brakings", "conflicts"):
        yield from compared(name, "cars per incident")
    yield from compared("braking_mps2", "m/s2", ("meetings_unwarned", "meetings_warned"))
    yield from compared("tail_speed_mps", "m/s", ("met_twice",) * 2)
    yield from compared("time_to_collision_s", "s", ("closing_per_s_unwarned", "closing_per_s_warned"), of="closing")
    yield "equipped_share_near_jams", "share", per("near_equipped", "near")
    yield "share_with_a_past_near_jams", "share", per("near_with_past", "near")
    yield "diverted_share_unwarned", "share", per("near_diverted", "near")
    yield "cars_near_jams", "cars per incident", per("near")
    yield "cars_lifted", "cars per incident", per("lifted")
    if "squares" in sums:
        errors = {name: np.sqrt(per(name, "squares")) for name in ESTIMATORS}
        yield "congestion_error", "share", errors["estimate"]
        for name in ESTIMATORS[1:]:
            yield f"congestion_error_of_{name}", "share", errors[name]
            yield f"congestion_error_less_{name}", "share", errors["estimate"] - errors[name]
        yield "congestion_estimated_per_counted", "share", per("estimated", "counted")
    if "recommended_min" in sums:
        yield "recommending_vehicle_hours_saved", "vehicle-hours per incident", per("recommended_min") / 60
        yield "recommending_minutes_saved_for_everyone", "minutes per incident", per("recommended_min")
        change = per("on_one_street", "of_several") - per("own_choice_on_one_street", "own_choice_of_several")
        yield "recommending_same_street_share_change", "share", change


def effect_tables(sums: Mapping[str, pd.DataFrame], weights: Floats, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """From each predictor's sums by incident: a row for each effect, and a row for each incident."""
    rows, by_jam = [], []
    for predictor, own in sums.items():
        table, count, draws = own.drop(columns="jam").fillna(0), len(own), _draws(len(own), seed)
        totals = {column: (weights * table[column].to_numpy()) @ draws for column in table}
        for name, unit, values in _effects(totals | {"incidents": draws.sum(axis=0)}):
            rows.append((predictor, name, float(values[0]), *interval(values[1:]), unit))
        rows.append((predictor, "incidents", count, np.nan, np.nan, "count"))
        each = {name: values for name, _, values in _effects({column: table[column].to_numpy() for column in table})}
        by_jam.append(pd.DataFrame({"predictor": predictor, "jam": own["jam"], "weight": weights, **each}))
    effects = pd.DataFrame(rows, columns=["predictor", "effect", "value", "low", "high", "unit"])
    return effects, pd.concat(by_jam, ignore_index=True) if by_jam else pd.DataFrame()


def resampled_savings(effects_by_jam: pd.DataFrame, seed: int) -> dict[str, Floats]:
    """Each predictor's vehicle-hours saved, in the sample and then in the resamples that its interval is from."""
    return {
        predictor: (own["weight"] * own["vehicle_hours_saved"]).to_numpy() @ _draws(len(own), seed) / len(own)
        for predictor, own in effects_by_jam.groupby("predictor", sort=False)
    }


def _draws(incidents: int, seed: int) -> Floats:
    """How often each incident is in the sample, and then in each resample. Too few give no resamples."""
    resamples = Bootstrap(incidents, 1, seed).driver_draws
    return np.column_stack([np.ones(incidents), resamples * (1 if incidents >= LEAST_CLUSTERS else np.nan)])
