"""The replay job: score predictors on real traces."""

from pathlib import Path

import numpy as np
from pydantic import ValidationError

from experiments.jobs.predictor_specs import check_predictors
from experiments.jobs.request import Request
from experiments.output.folder import check_folder, replacing
from experiments.output.gathering import gather
from experiments.output.results import Results
from experiments.pipeline.conditions import gather_conditions
from experiments.pipeline.declared_jams import listed_jams, standing_jams
from experiments.pipeline.evaluation import evaluate
from experiments.pipeline.observing import time_zone
from experiments.pipeline.real_trips import RealTrips, real_trips
from experiments.pipeline.splitting import split_by_time
from experiments.pipeline.study import Study
from experiments.pipeline.timings import Timings
from experiments.report.run_report import write_report
from experiments.workers import Workers
from scenarios.city import City, build_city
from scenarios.errors import InputError
from scenarios.settings.readers import Reader
from scenarios.settings.replay import ReplaySettings
from scenarios.settings.scenario import Scenario
from scenarios.traces import Cleaning, cleaning_rules


def replay(traces: Path, request: Request, workers: Workers, out: Path | None) -> Results:
    scenario, timings = replay_scenario(request), Timings(progress=workers.progress)
    if out is not None:
        check_folder(out, "replay", traces, scenario)
    specs, failures = check_predictors(request.predictors, scenario.warning)
    cleaning_rules(chosen_cleaning(scenario.replay))  # a mistake shows before the map is built
    forecasts = [f"forecasts: {checked.spec.label}" for checked in specs]
    workers.progress.expect(["map", "matching", *forecasts, *["report"] * bool(out)])

    with timings.stage("map"):
        city = build_city(scenario.map)
    zone, listed = time_zone(city, scenario), scenario.replay.jams
    with timings.stage("matching"):
        real = replayed_trips(traces, city, scenario, workers)
    with timings.stage("scoring"):
        study = split_by_time(real, city, scenario.replay, scenario.seed)
        conditions = (
            gather_conditions(study, listed_jams, listed, zone) if listed else gather_conditions(study, standing_jams)
        )
    evaluation = evaluate(study, conditions, scenario.warning, specs, workers, timings)

    evaluation.failures.update(failures)
    command = request.command("experiments.replay", str(traces))
    results = gather(evaluation, scenario, specs, command, timings, _account(real, study, sampled=not listed))
    if out is not None:
        with replacing(out, "replay") as draft:
            results.write(draft)
            write_report(results, evaluation, draft, workers)
    return results


def replay_scenario(request: Request) -> Scenario:
    if request.scenario is None and request.osm is None:
        raise InputError("Traces need their map. Give --osm FILE, or --scenario with a city or a scenario file.")
    return request.load(Reader.REPLAY)


def replayed_trips(traces: Path, city: City, scenario: Scenario, workers: Workers) -> RealTrips:
    """The traces, read and cleaned as `[replay]` says."""
    settings = scenario.replay
    return real_trips(
        traces, city, chosen_cleaning(settings), workers, time_zone(city, scenario),
        columns=settings.columns, time_format=settings.time_format, drop_copies=True,
    )  # fmt: skip


def chosen_cleaning(settings: ReplaySettings) -> Cleaning | str:
    try:
        return settings.cleaning if isinstance(settings.cleaning, str) else Cleaning(**settings.cleaning)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"replay.cleaning.{problem['loc'][0]}: {problem['msg']}. The rules are {', '.join(Cleaning.model_fields)}."
        ) from None


def _account(real: RealTrips, study: Study, *, sampled: bool) -> dict[str, object]:
    table, count = real.table, len(real.table.driver)
    is_later = table.start_s >= np.array([study.drivers[name].test_from_s for name in real.drivers])[table.driver]
    is_tested = np.isin(real.drivers, study.tested)[table.driver]
    parts = {
        name: {
            "trips": int(rows.sum()),
            "driven_km": round(table.driven_m[rows].sum() / 1000, 3),
            "connected_km": round(table.connected_m[rows].sum() / 1000, 3),
        }
        for name, rows in {
            "history": ~is_later,
            "test": is_later & is_tested,
            "untested": is_later & ~is_tested,
        }.items()
    }
    return {
        "trips": {"planned": count, "arrived": count, "teleported": 0, "collided": 0},
        "traces": {
            "driven_km": round(table.driven_m.sum() / 1000, 1),
            "connected_share": round(real.connected_share, 4),
            "parts": parts,
            "dropped": real.dropped,
            "notes": real.notes,
        },
        "encounters_are_a_sample": sampled,
    }
