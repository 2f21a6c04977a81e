"""The main job: simulate a scenario, and score predictors on it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from experiments.closed_loop.job import close_loop
from experiments.closed_loop.pairs import Course
from experiments.closed_loop.summary import effects_section
from experiments.evaluation import Timings, enter_predictors, evaluate
from experiments.output.folder import check_folder, replacing
from experiments.output.gathering import gather
from experiments.output.results import Results
from experiments.output.simulated import account_for_trips, jam_table, write_sumo_folder
from experiments.report.run_report import write_report
from experiments.request import Request
from experiments.scoring.ground import lay_ground
from experiments.stages.driving import DrivenRun, drive_days
from experiments.stages.observing import observe, time_zone
from experiments.stages.planning import Plans, plan_trips
from experiments.stages.queues import simulated_jams
from experiments.stages.warming import warm_up
from experiments.study import Study
from experiments.workers import Workers
from predictors.registry import Spec
from scenarios.city import City, build_city
from scenarios.readers import Reader
from scenarios.settings import Scenario


class Simulated(NamedTuple):
    """Handles on the stages that come before any predictor."""

    city: City
    plans: Plans
    runs: list[DrivenRun]
    study: Study


def simulate_trips(
    scenario: Scenario, workers: Workers, timings: Timings, *, gui: bool = False, to_come: Sequence[Spec] = ()
) -> Simulated:
    with timings.stage("map"):
        city = build_city(scenario.map)
    with timings.stage("planning"):
        plans = plan_trips(city, scenario, workers)
    with timings.stage("driving"):
        workers.beside_next(partial(warm_up, to_come))
        runs = drive_days(city, scenario, plans, workers, gui=gui)
    with timings.stage("matching"):
        study = observe(city, scenario, runs, workers)
    return Simulated(city, plans, runs, study)


def simulate(
    request: Request, workers: Workers, out: Path | None, *, closed_loop: bool = False, gui: bool = False
) -> Results:
    scenario, timings = request.load(Reader.CLOSED_LOOP if closed_loop else Reader.SIMULATION), Timings()
    if out is not None:
        check_folder(out, "queue_warning", scenario)
    entrants, failures = enter_predictors(request.predictors, scenario.warning)

    city, plans, runs, study = simulate_trips(scenario, workers, timings, gui=gui, to_come=[e.spec for e in entrants])
    with timings.stage("scoring"):
        ground = lay_ground(study, "simulated", lambda: simulated_jams(scenario, time_zone(city, scenario), runs))
    evaluation = evaluate(study, ground, scenario.warning, entrants, workers, timings)
    course = Course(evaluation.bench, scenario, plans, runs)
    effects = close_loop(course, evaluation, entrants, workers, timings) if closed_loop else pd.DataFrame()

    evaluation.failures.update(failures)
    command = request.command("experiments.queue_warning", *["--closed-loop"] * closed_loop)
    results = gather(evaluation, scenario, entrants, command, timings, account_for_trips(runs))
    results = replace(results, jams=jam_table(city, runs, results.encounters), effects=effects)
    if out is not None:
        with replacing(out, "queue_warning") as draft:
            results.write(draft)
            write_report(results, evaluation, draft, workers, [effects_section(results)])
            write_sumo_folder(city, scenario, runs, draft / "sumo")
    return results
