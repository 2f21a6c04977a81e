import numpy as np
import pytest

from experiments.pipeline.conditions import gather_conditions
from experiments.pipeline.declared_jams import standing_jams
from experiments.pipeline.forecasting import DriverForecasts, Forecasts, fit_driver
from experiments.pipeline.predictor_scores import score_predictor
from experiments.pipeline.scoring_context import prepare_context
from experiments.workers import Workers
from predictors.harness.registry import Spec
from predictors.matching import Matcher, matched_trip
from scenarios.records import Fixes
from scenarios.runtime import cache
from scenarios.scenario_file import load_scenario
from tests.support.shortcuts import without_workers


@pytest.mark.parametrize("name", ["markov", "hmm", "aco", "rf_blstm", "main_road"])
def test_answers_do_not_change_when_the_future_of_the_trace_does(simulated, name):
    study = simulated.study
    driver = study.drivers[study.tested[0]]
    history, tests = driver.split()
    trip = max(tests, key=lambda test: len(test.trip.edges)).trip
    half = len(trip.fixes) // 2
    turned_back = Fixes(
        trip.fixes.time_s, np.concatenate([trip.fixes.xy_m[:half], trip.fixes.xy_m[: len(trip.fixes) - half][::-1]])
    )

    def answers(fixes):
        match = Matcher(study.city.roads, 6).match(fixes)
        predictor = fit_driver(study, Spec.parse(name), driver, [past.trip for past in history])
        log = predictor.forecast_trip(matched_trip(driver.name, "trip", trip.departure, fixes, match), match)
        said = [[(path.tolist(), weight) for path, weight in log.paths(call)] for call in range(len(log.time_s))]
        early = np.count_nonzero(log.time_s < fixes.time_s[half])
        return said[:early], said[early:]

    (early, late), (other_early, other_late) = answers(trip.fixes), answers(turned_back)
    assert any(early)
    assert early == other_early
    assert late != other_late


@without_workers()
def test_another_drivers_history_makes_a_personal_predictor_worse(simulated, small_settings):
    study, scenario = simulated.study, load_scenario(settings=small_settings)

    def errors(shift):
        key = cache.digest(study.key, "shifted", shift)
        forecasts = Forecasts(key, {name: cache.entry("forecasts", f"{key}-{name}") for name in study.tested})
        for name, other in zip(study.tested, np.roll(study.tested, shift), strict=True):
            history = [past.trip for past in study.drivers[other].split()[0]]
            predictor = fit_driver(study, Spec.parse("markov"), study.drivers[name], history)
            logs = [predictor.forecast_trip(test.trip, test.match) for test in study.drivers[name].split()[1]]
            cache.write_record(forecasts.folders[name], DriverForecasts(logs, 0, 0, 0, np.zeros(1), 0))
        total = score_predictor(context, forecasts, None, workers, "markov").findings.cells.query("lead_s == 60").sum()
        return (total["false"] + total["too_late"]) / (total["correct"] + total["too_late"])

    with Workers(1) as workers:
        context = prepare_context(study, gather_conditions(study, standing_jams), scenario.warning, workers)
        assert errors(0) < 0.85 * errors(1)
