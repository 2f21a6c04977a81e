import runpy
import sys
from importlib import import_module

import geopandas
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from experiments import export, replay
from experiments.dataset import fingerprint, load
from experiments.output.results import read_results
from experiments.sweep.sweep_file import read_sweep
from predictors.harness.registry import Spec
from scenarios.errors import InputError
from scenarios.traces import read_traces
from tests.support import EXAMPLES
from tests.support.shortcuts import in_one_process, without_workers
from tests.support.small_sweep import lay_out

SPY = """
from pathlib import Path

from experiments.dataset import fingerprint
from predictors.methods.main_road import MainRoad


class Spy(MainRoad):
    def fit_fleet(self, roads, trips):
        return fingerprint(trips), max((trip.end_s for trip in trips), default=0)

    def fit(self, past):
        Path(__file__).with_name(f"{past.trips[0].driver}.seen").write_text("{} {}".format(*past.fleet))
        return super().fit(past)
"""


@pytest.fixture(scope="module")
def data(small_run, small_settings):
    return load(settings=small_settings)


def test_a_simulations_history_ends_before_the_trips_that_its_run_scores(data, small_run):
    results = read_results(small_run)
    assert len(data.history) + len(data.test) == results.run["trips"]["arrived"]
    assert set(results.encounters["trip"]) <= {trip.name for trip in data.test}
    assert max(trip.end_s for trip in data.history) < min(trip.start_s for trip in data.test)
    assert list(map(fingerprint, data.fleets)) == [fingerprint(data.history)] != [fingerprint(data.history[1:])]


@in_one_process()
def test_on_traces_the_fleets_are_what_predictors_get_and_hold_no_future(tmp_path):
    study = lay_out(tmp_path)  # a trip on each of eight days
    for day, driver in enumerate(["ann"] * 2 + ["bob"] * 3 + ["cat"] * 3):
        (study / "traces" / driver).mkdir(exist_ok=True)
        next(study.glob(f"traces/*/{day}.gpx")).rename(study / f"traces/{driver}/{day}.gpx")
    (study / "spy.py").write_text(SPY)
    source = {"traces": study / "traces", "osm": study / "maps/map.osm"}

    data = load(**source)
    replay.run(**source, predictors=[f"{study}/spy.py:Spy"])

    assert [trip.driver for trip in data.history] == ["ann", "bob", "bob", "cat", "cat"]
    assert [len(fleet) for fleet in data.fleets] == [1, 3]
    for test, fleet in zip(data.test, [*data.fleets, data.fleets[-1]], strict=True):
        name, last_s = (study / f"{test.driver}.seen").read_text().split()
        assert name == fingerprint(fleet)
        assert float(last_s) < test.start_s
    with pytest.raises(InputError, match="need their map"):
        load(traces=study / "traces")


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@without_workers()
def test_an_export_holds_the_datasets_trips_and_roads_and_reads_as_traces(data, small_settings, tmp_path, kind):
    export.run(tmp_path, settings=small_settings, file_format=kind)
    traces, matched, turns = (
        getattr(pd, f"read_{kind}")(tmp_path / f"{name}.{kind}") for name in ("traces", "matched", "turns")
    )
    edges = (geopandas.read_file if kind == "csv" else geopandas.read_parquet)(tmp_path / f"edges.{kind}")

    for split in ("history", "test"):
        trips = getattr(data, split)
        assert traces[traces["split"] == split]["trip"].value_counts().to_dict() == {
            t.name: len(t.fixes) for t in trips
        }
        routes = matched[matched["split"] == split].groupby("trip")["edge"].agg(list).to_dict()
        assert routes == {trip.name: trip.edges.tolist() for trip in trips if len(trip.edges)}
    entered = pd.to_datetime(matched.loc[matched["trip"] == trips[0].name, "entered"])
    assert [at.timestamp() for at in entered] == pytest.approx(trips[0].entered_s.tolist(), abs=0.002)
    assert np.array_equal(turns["to_edge"][turns["from_edge"] == 5], data.roads.next_edges(5))
    assert edges.to_crs(edges.estimate_utm_crs()).length.to_numpy() == pytest.approx(data.roads.length_m, rel=0.01)
    assert set(" ".join(traces["true_route"].dropna()).split()) <= set(edges["name"])
    assert len(read_traces(tmp_path, "none").drivers) == 24


@in_one_process()
def test_the_example_trains_saves_and_enters_a_model(data, small_settings, tmp_path, monkeypatch):
    keys = "".join(f"{key} = {value}\n" for key, value in small_settings.items())
    (scenario := tmp_path / "small.toml").write_text(f'extends = "demo"\n{keys}')
    models = tmp_path / "models"
    monkeypatch.syspath_prepend(EXAMPLES)
    import_module("boosted_turns")  # loads OpenMP, so that its threads can be limited
    monkeypatch.setattr(sys, "argv", ["", "--scenario", str(scenario), "--seeds", "0", "--models", str(models)])

    with threadpool_limits(1):
        script = runpy.run_path(str(EXAMPLES / "own_model.py"), run_name="__main__")

    errors = script["results"].scores.set_index("predictor")["errors_per_jam_met"]
    assert errors["boosted"] < errors["main_road"]
    plug_in = Spec.parse(script["boosted"]).make()
    assert plug_in.depends_on().files == [str(models)]
    with pytest.raises(LookupError, match="no model of this history"):
        plug_in.fit_fleet(data.roads, [*data.history, data.test[0]])


def test_the_protocol_reports_on_seeds_0_to_4():
    assert [cell.scenario.seed for cell in read_sweep(EXAMPLES / "protocol.toml").cells] == [0, 1, 2, 3, 4]
