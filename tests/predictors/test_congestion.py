import numpy as np
import pytest

from predictors.congestion import add_expected_cars, expected_wait_s
from predictors.contract import Forecast
from predictors.forecast_log import LogWriter
from tests.support.small_maps import edges_named, highway


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    return highway(tmp_path_factory.mktemp("loop")).roads


@pytest.mark.parametrize(("within_s", "expected"), [(-5, [0, 0, 0, 0]), (5, [0, 0.9, 0, 0]), (105, [0, 0.9, 0.6, 0.3])])
def test_a_car_counts_by_its_chance_on_the_edges_that_it_enters_within_the_window(loop, within_s, expected):
    near, beyond, side, back = edges = edges_named(loop, "Near", "Beyond", "Side", "Back")
    writer = LogWriter(loop)
    writer.add(0, near, Forecast([[near, beyond]], [1.0]))
    writer.add(1, near, Forecast([[near, beyond, side], [near, beyond, back]], [0.6, 0.3]))
    counts = np.zeros(len(loop))

    add_expected_cars(counts, np.full(len(loop), 100.0), writer.finish(), 1, within_s)

    assert counts[edges] == pytest.approx(expected)


@pytest.mark.parametrize(("cars", "wait_s"), [(0, 0), (450, 2), (2700, 3600)])
def test_the_wait_is_that_of_one_server_under_capacity_and_of_a_growing_queue_over_it(loop, cars, wait_s):
    (near,) = edges_named(loop, "Near")  # a primary lane carries 900 cars an hour

    assert expected_wait_s(loop, np.full(len(loop), cars), 3600)[near] == pytest.approx(wait_s, rel=0.01)
