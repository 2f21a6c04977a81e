import numpy as np
import pytest

from predictors.congestion import add_expected_cars, congested_travel_s
from predictors.contract import Forecast
from predictors.forecast_log import LogWriter
from tests.support.small_maps import edges_named, highway


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    return highway(tmp_path_factory.mktemp("loop")).roads


@pytest.mark.parametrize(
    ("window_s", "expected"), [(20, [0, 0, 0, 0]), (30, [0, 0.9, 0, 0]), (130, [0, 0.9, 0.6, 0.3])]
)
def test_a_car_counts_by_its_chance_on_the_edges_that_it_enters_within_the_window(loop, window_s, expected):
    near, beyond, side, back = edges = edges_named(loop, "Near", "Beyond", "Side", "Back")
    writer = LogWriter(loop)
    writer.add(0, near, Forecast([[near, beyond]], [1.0]))
    writer.add(1, near, Forecast([[near, beyond, side], [near, beyond, back]], [0.6, 0.3]))
    counts = np.zeros(len(loop))

    add_expected_cars(counts, loop, np.full(len(loop), 100.0), writer.finish(), 1, 0.75 * loop.length_m[near], window_s)

    assert counts[edges] == pytest.approx(expected)


def test_a_road_at_half_its_capacity_takes_twice_as_long_and_a_full_one_is_not_closed(loop):
    near, side, far = edges = edges_named(loop, "Near", "Side", "Far")
    counts = np.zeros(len(loop))
    counts[[near, side, far]] = 45, 1000, 0  # a primary lane carries 90 cars in 360 s

    assert (congested_travel_s(loop, counts, 360) / loop.travel_s)[edges] == pytest.approx([2, 10, 1])
