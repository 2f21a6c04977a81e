"""The names and listings that the manual of the release shows."""

import inspect
import runpy
import shutil
from pkgutil import resolve_name

import pytest

from predictors.harness.checking.village import household
from tests.released import RELEASE

MANUAL = RELEASE / "manual"
NAMES = {
    "experiments.output.results": "read_results",
    "experiments.queue_warning": "run",
    "experiments.replay": "run",
    "experiments.report.figures": "Chart",
    "experiments.report.page": "Code Fold Note Page Section Table write_page",
    "experiments.reproduce.thesis.journeys": "funnel split",
    "experiments.reproduce.thesis.protocol": "score_predictor",
    "experiments.sweep": "run",
    "experiments.workers": "InProcess",
    "predictors.composition": "DestinationPredictor",
    "predictors.contract": "Destinations Forecast Past Predictor Progress",
    "predictors.matching": "Matcher",
    "predictors.paths": "Choices expand",
    "scenarios.errors": "InputError",
    "scenarios.records": "NO_EDGE Trip",
    "scenarios.roads": "RoadGraph fastest_route routes_from routes_to",
    "scenarios.traces": "read_traces",
}
MEMBERS = {
    "experiments.sweep.tables:SweepResults": "comparisons curves failures sweep",
    "predictors.composition:DestinationPredictor": (
        "chances find_places fit_destinations learn_destinations start_destinations"
    ),
    "predictors.composition:History": "destinations origins places trips",
    "predictors.composition:TripState": "history origin",
    "predictors.contract:Destinations": "chances xy_m",
    "predictors.contract:Forecast": "destinations paths weights",
    "predictors.contract:Past": "fleet roads seed trips",
    "predictors.contract:Predictor": "fit fit_fleet forecast learn start",
    "predictors.contract:Progress": "departure edge edges fixes new_fixes offset_m time_s",
    "predictors.methods.poi_hmm:PoiHmm": "next_visit",
    "scenarios.records:Fixes": "time_s xy_m",
    "scenarios.records:Trip": "departure edges end_xy_m entered_s fixes start_xy_m",
    "scenarios.roads:RoadGraph": (
        "end_xy_m is_connected lanes length_m next_edges opposite road_class speed_mps street travel_s turn_edge "
        "turn_from turns_along"
    ),
}


@pytest.mark.parametrize(("owner", "names"), (NAMES | MEMBERS).items(), ids=[*NAMES, *MEMBERS])
def test_a_module_or_class_keeps_its_names(owner, names):
    found = resolve_name(owner)
    assert set(names.split()) <= {*dir(found), *(inspect.signature(found).parameters if owner in MEMBERS else ())}


def test_the_listing_of_the_matcher_gives_the_same_edges_at_once_and_live(town):
    ((trip, _), *_) = household(town.roads, "first", 1)

    names = runpy.run_path(str(MANUAL / "matcher.py"), {"city": town, "fixes": trip.fixes})

    assert names["trip"].match.edge.tolist() == names["match"].edge[:10].tolist()
    assert names["edges"][-1] == names["match"].edge[100]


def test_the_listing_of_the_reader_reads_the_table(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ved/weekly").mkdir(parents=True)
    shutil.copy(MANUAL / "trips.csv", tmp_path / "ved/weekly")
    runpy.run_path(str(MANUAL / "read_traces.py"))
    assert "ann ann/1 1711369800.0 -83.74321 42.28123" in capsys.readouterr().out


def test_the_listing_of_a_page_writes_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(MANUAL / "own_page.py"), run_name="__main__")
    assert "Delay per trip." in (tmp_path / "report.html").read_text("utf-8")
