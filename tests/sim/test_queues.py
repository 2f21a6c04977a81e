import pytest

from scenarios.settings.jams import QueueSettings
from sim.jams.jam import Jam
from sim.jams.queues import QueueGauge
from tests.support.small_maps import edges_named, highway


@pytest.fixture(scope="module")
def measure(tmp_path_factory):
    roads = highway(tmp_path_factory.mktemp("highway")).roads
    (near,) = edges_named(roads, "Near").tolist()

    def measure(jam_m, **slow_cars):
        """Cars on Far and Side are given by their distance from the end of their lane."""

        def slow(edge, _onto):
            given = slow_cars.get(str(roads.street[edge]), [])
            return given if edge == near else [roads.lane_length_m[edge] - back_m for back_m in given]

        gauge = QueueGauge(roads, QueueSettings(), Jam("j", "full_closure", near, jam_m, 0, 1, 1.0))
        queue = gauge.behind_jam(slow)
        return set(roads.street[queue.edges]), gauge.reach_m

    return measure


def test_the_chain_ends_at_a_gap_of_fifty_metres(measure):
    assert measure(400, Near=[399, 360, 330, 276]) == ({"Near"}, 129)
    assert measure(400, Near=[399, 360, 330, 275]) == ({"Near"}, 75)


def test_under_fifty_metres_is_no_queue(measure):
    assert measure(400, Near=[399, 380, 356]) == (set(), 0)


def test_a_queue_may_end_where_the_lanes_merge_but_no_further_from_its_jam(measure):
    assert measure(400, Near=[390, 260, 230, 200]) == ({"Near"}, 65)
    assert measure(400, Near=[190, 160, 130]) == (set(), 0)


def test_a_few_cars_that_have_merged_do_not_hide_the_queue_behind_them(measure):
    assert measure(400, Near=[399, 370, 340, 260, 230, 200, 170, 140]) == ({"Near"}, 125)


def test_cars_at_a_red_light_elsewhere_are_no_queue(measure):
    assert measure(400, Far=[1, 9, 17, 25, 33, 41, 49, 57, 65]) == (set(), 0)


def test_slow_cars_past_the_jam_are_no_queue(measure):
    assert measure(100, Near=[200, 170, 140, 110]) == (set(), 0)


def test_the_chain_crosses_a_junction_where_the_gap_is_small(measure):
    streets, _ = measure(60, Near=[59, 30], Far=[10, 20], Side=[40])
    assert streets == {"Near", "Far"}
