"""A feed with few probe cars, lost messages or a short range."""

import numpy as np
import pytest

from experiments import queue_warning
from experiments.scoring.reception import Reception
from predictors.warning import Stretches
from scenarios.records import Track
from tests.support.shortcuts import without_workers
from tests.support.small_maps import edges_named, highway
from tests.support.steady_stream import jam_run


def shortfalls_m(record):
    """By how much each message understates the queue of the second in which it was sent."""
    return np.array([record.queue_at(sent.received_s - 10).length_m - sent.queue.length_m for sent in record.messages])


def test_the_feed_misses_the_cars_behind_the_last_probe(tmp_path):
    feed = {"probe_share": 0.25, "period_s": 3}
    runs = [jam_run(tmp_path / str(seed), "full_closure", 1.0, end_s=1600, feed=feed, seed=seed) for seed in range(5)]
    roads, (record,) = runs[0][0], runs[0][1].jams

    missed_m = np.array([shortfalls_m(result.jams[0])[:390] for _, result in runs])

    # Three cars on average stand behind the last probe, and each takes 7.5 m.
    assert missed_m.min() >= 0
    assert missed_m.mean() == pytest.approx(3 * 7.5, rel=0.2)
    assert roads.street[record.messages[380].queue.edges].tolist() == ["Near", "Far"]


def test_lost_messages_leave_gaps_but_the_end_of_a_queue_is_always_heard(tmp_path):
    whole, lossy = (
        jam_run(tmp_path / str(loss), "full_closure", 1.0, feed={"loss": loss, "period_s": 3})[1].jams[0]
        for loss in (0, 0.75)
    )

    assert len(lossy.messages) / len(whole.messages) == pytest.approx(0.25, abs=0.07)
    assert not shortfalls_m(lossy).any()
    assert len(lossy.messages[-1].queue.edges) == 0


@pytest.mark.parametrize(("range_m", "until_s", "heard_s"), [(505, 999, [150]), (505, 140, []), (5000, 999, [20])])
def test_a_car_hears_of_a_queue_once_it_is_within_range(tmp_path, range_m, until_s, heard_s):
    city, time_s = highway(tmp_path), np.arange(200.0)
    route, step = edges_named(city.roads, "Far"), np.zeros(200, int)
    track = Track(route, time_s, city.roads.position(route[step], 10 * time_s), step, 10 * time_s)
    feed = Stretches.of_rows(np.array([[7, route[0], 2000, 2200, 20, until_s]], float))

    heard = Reception(city, range_m).heard(feed, track)

    assert (heard.from_s.tolist(), heard.jam.tolist()) == (heard_s, [7] * len(heard_s))


@without_workers()
def test_a_short_range_costs_warnings_in_time(small_settings):
    anywhere, near = (
        queue_warning.run(predictors=["oracle"], settings=small_settings | feed).scores["in_time_share"][0]
        for feed in ({}, {"feed.range_m": 500})
    )

    assert near < 0.7 * anywhere
