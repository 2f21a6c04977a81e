"""The closed loop from the command to the report, on a grid of streets with one of them closed."""

from dataclasses import replace

import numpy as np
import pytest

from experiments import queue_warning
from experiments.jobs.closed_loop import services_of
from experiments.jobs.predictor_specs import check_predictors
from experiments.jobs.request import Request
from experiments.jobs.simulation import record_queues, simulate_trips
from experiments.output.results import read_results
from experiments.pipeline.evaluation import evaluate
from experiments.pipeline.forecasting import Forecasts
from experiments.pipeline.incidents.advisor import RecordedAdvisor
from experiments.pipeline.incidents.recordings import read_once
from experiments.pipeline.incidents.runs import Incidents
from experiments.pipeline.scoring_context import ScoringContext
from experiments.pipeline.timings import Timings
from experiments.scoring.circumstances import driven_m
from experiments.scoring.jams import Day, TimedJams
from experiments.scoring.reception import Reception
from experiments.workers import InProcess
from predictors.warning import Stretches
from scenarios.records import Queue
from sim.closed_loop.demand import NO_PAST
from tests.support.shortcuts import with_blank_figures, without_workers
from tests.support.small_maps import grid_map

WORKERS = InProcess()
SCENARIO = """
map.osm = "grid.osm"
drivers = {count = 12, trip_km = 0.7}
days = {history = 7, test = 10}
background.level = 0.5
warning = {lead_s = 15, horizon_s = 60, threshold = 0.4}
closed_loop = {equipped_share = 0.6, incidents = 10, window_s = 30}

[jams]
scoring = "every_trip"
placed = [{street = "Row 1", direction = "east", start = "17:00", duration_s = 900}]
"""


@pytest.fixture(scope="module")
def scenario_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid")
    grid_map().write(folder / "grid.osm")
    (folder / "grid.toml").write_text(SCENARIO)
    return folder / "grid.toml"


@pytest.fixture(scope="module")
def out(scenario_file):
    folder = scenario_file.with_name("out")
    queue_warning.run(scenario_file, predictors=["markov", "oracle"], workers=1, out=folder, closed_loop=True)
    return folder


def effects_of(results, predictor):
    return results.effects.query("predictor == @predictor").set_index("effect")


def test_warnings_of_a_closure_save_time_and_the_effects_agree_with_one_another(out):
    results = read_results(out)
    effects, by_jam = effects_of(results, "oracle"), results.effects_by_jam.query("predictor == 'oracle'")
    value, saved = effects["value"], effects.loc["vehicle_hours_saved"]

    assert list(results.effects) == ["predictor", "effect", "value", "low", "high", "unit"]
    assert 0 < saved["low"] < saved["value"] < saved["high"] < value["vehicle_hours_of_delay_unwarned"]
    assert saved["value"] == pytest.approx((by_jam["weight"] * by_jam["vehicle_hours_saved"]).mean(), rel=1e-3)
    assert sorted(by_jam["jam"]) == sorted(results.jams["jam"])
    assert value["equipped_share_near_jams"] == pytest.approx(0.6, abs=0.08)
    assert value["minutes_saved_per_equipped_meeting"] > value["minutes_saved_per_unequipped_meeting"]
    assert max(value[["meetings_change", "queue_m_change"]]) < 0 < min(value[["km_added", "diverted_share_unwarned"]])
    assert value["false_warnings"] < effects_of(results, "markov").at["false_warnings", "value"]
    assert 0.5 < value["congestion_estimated_per_counted"] < 1  # trips that have not begun are missed


def test_the_report_says_in_its_headline_what_was_saved(out, browser):
    saved = effects_of(read_results(out), "oracle").loc["vehicle_hours_saved"]

    browser.get((out / "report.html").as_uri())

    words = f"oracle saved {saved['value']:.1f} (95% interval {saved['low']:.1f} to {saved['high']:.1f})"
    assert words in browser.find_element("css selector", "header").text
    row = browser.find_element("xpath", "//tr[th[contains(., 'Delay saved, vehicle-hours per incident')]]")
    assert f"{saved['value']:.1f}" in row.text
    assert browser.execute_script("return [...document.images].every((image) => image.naturalWidth > 0)")
    assert browser.get_log("browser") == []


@without_workers()
@with_blank_figures()
def test_the_command_prints_the_effects_of_recommended_detours_beside_unchanged_scores(
    scenario_file, out, tmp_path, capsys
):
    assignments = ["closed_loop.recommend=true", "closed_loop.incidents=2"]

    queue_warning.main(str(scenario_file), None, ["oracle"], assignments, workers=1, out=tmp_path, closed_loop=True)

    results, printed = read_results(tmp_path), " ".join(capsys.readouterr().out.split())
    assert np.isfinite(effects_of(results, "oracle").at["recommending_vehicle_hours_saved", "value"])
    assert results.effects["low"].isna().all()
    assert results.scores.at[0, "correct"] == read_results(out).scores.set_index("predictor").at["oracle", "correct"]
    assert "--closed-loop" in results.run["command"]
    assert all(words in printed for words in ("With 60% of cars equipped, oracle", "Intervals take 10 incidents"))


@pytest.mark.parametrize("key", ["equipped_share", "compliance"])
@without_workers()
def test_warnings_that_nobody_gets_or_heeds_change_nothing(scenario_file, key):
    settings = {f"closed_loop.{key}": 0, "closed_loop.incidents": 2}

    results = queue_warning.run(scenario_file, predictors=["radius"], settings=settings, workers=1, closed_loop=True)

    value = effects_of(results, "radius")["value"]
    assert not value[["vehicle_hours_saved", "km_added", "queue_m_change", "hard_brakings_change"]].any()
    assert (value["warnings"] > 0) == (key == "compliance")


@without_workers()
@with_blank_figures()
def test_a_predictor_that_fails_only_here_keeps_its_scores(scenario_file, tmp_path):
    (tmp_path / "needy.py").write_text(
        "from predictors.contract import Forecast, Predictor\n"
        "class Needy(Predictor):\n"
        "    def fit(self, past): return past.trips[0]\n"
        "    def forecast(self, model, state, now): return Forecast()\n"
    )

    results = queue_warning.run(
        scenario_file, predictors=[f"{tmp_path}/needy.py:Needy"], settings={"closed_loop.incidents": 1}, workers=1,
        out=tmp_path / "out", closed_loop=True,
    )  # fmt: skip

    assert "a car with no past" in results.run["failed_predictors"]["Needy in the closed loop"]
    assert (results.scores["predictor"].tolist(), len(results.effects)) == (["Needy"], 0)
    assert "all results" not in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize("range_m", [None, 300])
@pytest.mark.parametrize("predictor", ["markov", "upstream", "oracle", "true_destination"])
def test_a_car_is_warned_where_the_open_loop_warns_its_trip_of_the_same_queue(
    scenario_file, predictor, range_m, monkeypatch
):
    scenario = Request(scenario_file, settings={"closed_loop.incidents": 1}).load()
    simulated = simulate_trips(scenario, WORKERS, Timings())
    study, (_, conditions) = simulated.study, record_queues(scenario, simulated, WORKERS, Timings())
    (checked,), _ = check_predictors([predictor], scenario.warning)
    evaluation = evaluate(study, conditions, scenario.warning, [checked], WORKERS, Timings())
    incidents, context = Incidents.plan(study, scenario, simulated.jammed, WORKERS), evaluation.context
    (planned,), (service,) = incidents.planned, services_of(checked.spec, incidents, evaluation, WORKERS)
    incident = planned.read()
    advisor = RecordedAdvisor(context, service, incident, incidents.pool, planned.trips_without_past, range_m)
    queue = Queue(np.array([incident.jam.edge], np.int32), np.array([50.0]), np.array([200.0]))
    rows = np.array([[0, incident.jam.edge, 50, 200, -np.inf, np.inf]])
    day = Day(0, Stretches.of_rows(rows), Stretches.of_rows(rows))
    reception = range_m and Reception(study.city, range_m)
    jams = TimedJams(["j"], queue.edges, np.ones(1), np.zeros(1), [day], reception=reception)
    monkeypatch.setattr(ScoringContext, "conditions", replace(context.conditions, jams=jams))

    closed_m, open_m, source = [], [], service.source
    for route in np.flatnonzero(incident.flows.past != NO_PAST).tolist():
        test, observed = read_once(incidents.pool)[incident.flows.past[route]]
        driver, (track,) = observed.trip.driver, observed.truth
        warn = context.warner(source, source.of(driver) if isinstance(source, Forecasts) else None)
        warned_s = warn(context.pieces(driver)[test], np.array([60.0]), np.array([0.4])).time_s.min(initial=np.inf)
        at_m = np.append(driven_m(study.city.roads, track) + track.offset_m[0], np.inf)
        open_m.append(at_m[track.time_s.searchsorted(warned_s)])
        closed_m.append(advisor.next_warning_m(route, -1, queue)[0])
        assert advisor.earliest_m(route) <= closed_m[-1]
    assert closed_m == pytest.approx(open_m)
    assert 0 < np.isfinite(open_m).sum() < len(open_m)
