"""A queue stands on Near for 600 s. A car drives Far and Near in 300 s, and comes to the queue in second 250."""

from dataclasses import replace

import numpy as np
import pytest

from experiments.scoring.shifted_jams import ShiftedJams
from scenarios.records import JamMessage, Queue, Track
from sim.jams.jam import Jam
from sim.jams.queues import NO_QUEUE
from sim.jams.record import JamRecord

FAR, NEAR = 0, 1
DAY_S = 86_400


def shifted(chance_by_hour):
    queue = Queue(np.array([NEAR], np.int32), np.zeros(1), np.ones(1))
    record = JamRecord(
        jam=Jam("j", "slowdown", NEAR, 1.0, 5000, 5600, 0.65),
        stretches=np.array([[NEAR, 0, 1, 5000, 5600.0]]),
        reach_m=np.ones(600),
        messages=[JamMessage("j", 5040, queue), JamMessage("j", 5640, NO_QUEUE)],
        due_s=np.array([5000.0, 5600.0]),
        delay_s=np.array([0.0, 300.0]),
        total_delay_s=300.0,
        passed=0,
    )
    days_s = np.array([0.0, DAY_S])
    return ShiftedJams.of(
        [record], chance_by_hour[None], begins_s=days_s, zero_s=days_s, is_weekend=np.array([False, True]), seed=0
    )


def trip_at(start_s):
    seconds = np.arange(300)
    step = (seconds >= 250).astype(int)
    return Track(
        np.array([FAR, NEAR]), start_s + seconds * 1.0, np.zeros((300, 2)), step, 10.0 * (seconds - 250 * step)
    )


def test_weighted_meetings_are_those_of_driving_through_the_jam():
    """It comes at any time from 8:00 to 9:00, so a trip within that hour meets it one time in six."""
    chance = np.zeros((2, 24))
    chance[0, 8] = 1
    jams, trips = shifted(chance), [trip_at(8 * 3600 + 600 + second) for second in range(2000)]

    met = [jams.weights(trip)[jams.meetings(trip)[0]].sum() for trip in trips]

    assert np.mean(met) == pytest.approx(1 / 6, rel=0.05)
    for elsewhen in (trip_at(12 * 3600), trip_at(DAY_S + 8.5 * 3600)):
        assert (jams.weights(elsewhen).sum(), len(jams.reported(elsewhen).jam)) == (0, 0)


def test_the_feed_the_truth_and_the_delay_move_together():
    jams, found = shifted(np.ones((2, 24))), 0
    for trip in map(trip_at, range(30_000, 30_050)):
        truth, feed = jams.true_queues(trip), jams.reported(trip)
        if len(jams.meetings(trip)[0]) and len(feed.jam):
            found += 1
            assert (feed.from_s - truth.from_s, truth.until_s - truth.from_s) == (40, 600)
            assert jams.delay_s(0, trip, 250, np.zeros(2)) == (trip.time_s[250] - truth.from_s[0]) / 2
    assert found > 20
    assert jams.true_queues(trip).from_s.tolist() != replace(jams, seed=1).true_queues(trip).from_s.tolist()
