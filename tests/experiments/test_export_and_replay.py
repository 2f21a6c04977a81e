import numpy as np
import pandas as pd
import pytest

from experiments import export, replay
from experiments.output.results import read_results
from scenarios.traces import read_traces
from tests.support import PLUGINS
from tests.support.shortcuts import in_one_process, without_workers


@pytest.fixture(scope="module")
@without_workers()
def exported(small_run, small_settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    export.run(folder, settings=small_settings, file_format="parquet")
    return folder


@in_one_process()
def test_hiding_the_far_part_of_a_forecast_gains_next_to_nothing(exported):
    hiding = [f"{PLUGINS}:Nearsighted(sight_s={sight_s})" for sight_s in (9999, 60, 90, 150)]
    whole, *hidden = replay.run(exported, "demo", predictors=hiding).scores["errors_per_jam_met"]
    assert min(hidden) > whole - 0.02


@pytest.mark.parametrize("file_format", ["csv", "gpx"])
@without_workers()
def test_every_export_reads_back_as_the_same_trips(simulated, small_settings, exported, tmp_path, file_format):
    export.run(tmp_path, settings=small_settings, file_format=file_format)

    for one, other in zip(read_traces(tmp_path, "none"), read_traces(exported, "none"), strict=True):
        assert one.driver == other.driver
        assert np.array_equal([one.time_s, one.lon, one.lat], [other.time_s, other.lon, other.lat])


def test_the_export_holds_the_true_routes(simulated, exported):
    observed = simulated.study.drivers["d000"].trips()[0]
    rows = pd.read_parquet(exported / "traces.parquet").query("trip == @observed.trip.name")
    route = " ".join(rows["true_route"]).replace("edge:", "").split()
    assert route == simulated.city.roads.sumo_id[observed.truth[0].route].tolist()


@without_workers()
def test_a_replay_scores_listed_jams_and_rules_carry_over(exported, small_run):
    jams = [{"street": "Bridge Avenue", "direction": heading} for heading in ("north", "south")]
    settings = {"replay.jams": jams, "warning.carry_from": small_run, "replay.history_share": 0.5}

    results = replay.run(exported, "demo", predictors=["aco", "oracle"], settings=settings)

    assert set(results.encounters["jam"]) == {"j00", "j01"}
    assert results.scores["errors_per_jam_met"].iloc[1] == 0
    assert results.run["traces"]["connected_share"] > 0.97
    carried = read_results(small_run).rules.query("predictor == 'aco' and half == 'both'")
    used = results.rules.query("predictor == 'aco' and half == 'first'")
    assert (
        used[["horizon_s", "threshold"]].to_numpy().tolist() == carried[["horizon_s", "threshold"]].to_numpy().tolist()
    )
