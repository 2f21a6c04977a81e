from dataclasses import dataclass

import numpy as np
import pytest

from experiments.jobs.simulation import simulate_trips
from experiments.pipeline import fleet_models
from experiments.pipeline.timings import Timings
from experiments.workers import Workers
from predictors.contract import Past
from predictors.harness.registry import Spec
from predictors.harness.running import DriverPredictor
from predictors.harness.sharing import Shared
from predictors.methods.habit import Habit
from scenarios.scenario_file import load_scenario
from tests.support.shortcuts import without_workers


@pytest.fixture(scope="module")
@without_workers()
def study(small_run, small_settings):
    with Workers(1) as workers:
        return simulate_trips(load_scenario(settings=small_settings), workers, Timings()).study


def test_a_fleet_model_that_a_worker_fitted_serves_other_processes(study, monkeypatch):
    spec, driver = Spec.parse("aco(fleet=true)"), study.drivers[study.tested[0]]
    expected = spec.make().fit_fleet(
        study.city.roads, sorted(study.history(driver.fleet_until_s), key=lambda trip: trip.end_s)
    )
    with Workers(1) as workers:
        fleet_models.fit_fleets(study, spec, [driver], workers)
    monkeypatch.delattr(fleet_models, "FleetTrips")

    served = fleet_models.fleet_model(study, spec, driver.fleet_until_s).model
    assert served.chances.tolist() == expected.chances.tolist()


def test_a_drivers_model_is_no_larger_for_a_larger_fleet(roads, commutes):
    def model_bytes(fleet_trips):
        habit = Habit(adapt=False)
        return DriverPredictor(habit, Past(roads, commutes, habit.fit_fleet(roads, fleet_trips))).model_bytes()

    assert model_bytes(commutes) == model_bytes(50 * commutes)


@dataclass
class Fleet:
    tables: dict


def test_a_pickle_names_the_shared_parts_and_finds_them_in_another_order():
    ones, zeros = np.ones(10_000), np.zeros(10_000)
    data = Shared(Fleet({"ones": ones, "zeros": zeros})).dumps({"kept": ones, "own": [1, 2]})
    elsewhere = Fleet({"zeros": zeros.copy(), "ones": ones.copy()})

    model = Shared(elsewhere).loads(data)

    assert len(data) < 200
    assert model["kept"] is elsewhere.tables["ones"]
    assert model["own"] == [1, 2]
