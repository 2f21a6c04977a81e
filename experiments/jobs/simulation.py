"""The main job: simulate a scenario, and score predictors on it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from experiments.jobs.closed_loop import close_loop
from experiments.jobs.predictor_specs import check_predictors
from experiments.jobs.request import Request
from experiments.jobs.unscored import account_for_nothing
from experiments.output.folder import check_folder, replacing
from experiments.output.gathering import describe_run, gather
from experiments.output.results import Results
from experiments.output.simulated import account_for_trips, jam_table, scored_meetings, write_sumo_folder
from experiments.pipeline.conditions import gather_conditions
from experiments.pipeline.driving import DrivenRun, drive_days, show_days
from experiments.pipeline.episodes import drive_episodes
from experiments.pipeline.evaluation import NothingToScoreError, evaluate
from experiments.pipeline.observing import observe, time_zone
from experiments.pipeline.planning import Plans, plan_trips
from experiments.pipeline.queues import jams_as_driven, jams_for_every_trip
from experiments.pipeline.study import Study
from experiments.pipeline.timings import Timings
from experiments.pipeline.traffic import begin_traffic, city_traffic
from experiments.pipeline.warming import warm_up
from experiments.report.effects_section import effects_section
from experiments.report.flow_section import flow_section
from experiments.report.run_report import write_report
from experiments.workers import Workers
from predictors.harness.registry import Spec
from scenarios.city import City, build_city
from scenarios.network.route_files import require_route_files
from scenarios.settings.readers import Reader
from scenarios.settings.scenario import Scenario
from scenarios.sites.jam_sites import placed_sites
from sim.jams.calendar import DatedJam, jam_calendar
from sim.runs import RunSpec, group_days
from sim.traffic.given import flows_of


class Simulated(NamedTuple):
    """Handles on the stages that come before any predictor."""

    city: City
    plans: Plans
    calendar: list[DatedJam]
    jammed: list[RunSpec]
    """The test days with their jams."""
    runs: list[DrivenRun]
    """What the study's trips come from: clear days, but for test days that are scored as driven."""
    study: Study


def simulate_trips(
    scenario: Scenario, workers: Workers, timings: Timings, *, gui: bool = False, to_come: Sequence[Spec] = (),
    trips_only: bool = False,
) -> Simulated:  # fmt: skip
    """With `trips_only`, there are no jams unless the trips drive through them."""
    require_route_files(scenario.background.route_files)
    with timings.stage("map"):
        city = build_city(scenario.map)
        placed_sites(city.roads, scenario.jams)  # a misplaced jam is refused before any long work
    with timings.stage("planning"):
        begin_traffic(city, scenario.background, workers)
        plans = plan_trips(city, scenario, workers)
        traffic, days = city_traffic(city, scenario.background), group_days(city.roads, scenario)
        tests = [run for run in days if run.is_test]
        calendar = [] if trips_only and not scenario.jams.as_driven else jam_calendar(traffic, scenario, tests)
    jammed = [RunSpec.of(scenario, traffic, run, [d.jam for d in calendar if d.days == run]) for run in days]
    specs = jammed if scenario.jams.as_driven else [RunSpec.of(scenario, traffic, run) for run in days]
    jammed = [spec for spec in jammed if spec.days.is_test]
    with timings.stage("driving"):
        show_days(city, plans, jammed if gui else (), workers)
        workers.beside_next(partial(warm_up, to_come))
        runs = drive_days(city, plans, specs, workers)
    with timings.stage("matching"):
        study = observe(city, scenario, runs, workers)
    return Simulated(city, plans, calendar, jammed, runs, study)


def record_queues(
    scenario: Scenario, simulated: Simulated, workers: Workers, timings: Timings
) -> tuple[list[DrivenRun], Path]:
    """The episodes, if the trips did not drive through the jams themselves, and the conditions to score in."""
    city, _, calendar, jammed, runs, study = simulated
    given = scenario.days, time_zone(city, scenario), scenario.feed.range_m
    with timings.stage("jams"):
        if scenario.jams.as_driven:
            return [], gather_conditions(study, jams_as_driven, *given, runs)
        episodes = drive_episodes(city, jammed, workers)
        return episodes, gather_conditions(
            study, jams_for_every_trip, *given, episodes, [d.chance_by_hour for d in calendar]
        )


def simulate(
    request: Request, workers: Workers, out: Path | None, *, closed_loop: bool = False, gui: bool = False
) -> Results:
    scenario = request.load(Reader.CLOSED_LOOP if closed_loop else Reader.SIMULATION)
    if out is not None:
        check_folder(out, "queue_warning", scenario)
    specs, failures = check_predictors(request.predictors, scenario.warning)
    timings = Timings(progress=workers.progress)
    labels = [checked.spec.label for checked in specs]
    each = [f"forecasts: {label}" for label in labels]
    each += ["closed loop unwarned", *(f"closed loop: {label}" for label in labels)] * closed_loop
    workers.progress.expect(["map", "planning", "driving", "matching", "jams", *each, *["report"] * bool(out)])

    simulated = simulate_trips(scenario, workers, timings, gui=gui, to_come=[checked.spec for checked in specs])
    city, _, _, jammed, runs, study = simulated
    episodes, conditions = record_queues(scenario, simulated, workers, timings)
    command = request.command("experiments.queue_warning", *["--closed-loop"] * closed_loop)
    facts = account_for_trips(runs, episodes) | {"scoring": "as_driven" if scenario.jams.as_driven else "every_trip"}
    try:
        evaluation = evaluate(study, conditions, scenario.warning, specs, workers, timings)
    except NothingToScoreError as nothing:
        run = describe_run(nothing.context, scenario, specs, failures, command, timings, facts)
        raise account_for_nothing(nothing, run, scenario, runs, episodes, workers, out) from None
    effects = close_loop(scenario, jammed, evaluation, specs, workers, timings)._asdict() if closed_loop else {}

    evaluation.failures.update(failures)
    results = gather(evaluation, scenario, specs, command, timings, facts)
    jams = jam_table(city, scenario, episodes or runs, scored_meetings(results.encounters))
    results = replace(results, jams=jams, flows=flows_of(jammed[0].traffic), **effects)
    if out is not None:
        with replacing(out, "queue_warning") as draft:
            results.write(draft)
            write_report(results, evaluation, draft, workers, [effects_section(results), flow_section(results.flows)])
            write_sumo_folder(city, scenario, runs, episodes, draft / "sumo")
    return results
