import pytest

from experiments.jobs.simulation import simulate_trips
from experiments.pipeline.timings import Timings
from experiments.workers import Workers
from scenarios.scenario_file import load_scenario
from tests.support.shortcuts import without_workers


@pytest.fixture(scope="session")
@without_workers()
def simulated(small_run, small_settings):
    with Workers(1) as workers:
        return simulate_trips(load_scenario(settings=small_settings), workers, Timings())
