"""The compiled warning rule against the rule as it is stated, on random forecasts and queues."""

from dataclasses import dataclass

import numpy as np
import pytest

from predictors.forecast_log import ForecastLog
from predictors.warning import Positions, Stretches, first_warnings

EDGES, JAMS, SECONDS = 12, 4, 80
HORIZONS_S, THRESHOLDS = np.array([10.0, 25.0, 60.0]), np.array([0.05, 0.3, 0.6])


@dataclass
class Roads:
    length_m: np.ndarray

    def __len__(self):
        return len(self.length_m)


def random_log(random):
    called_s = np.sort(random.choice(SECONDS, 8, replace=False)).astype(float)
    called_on = random.integers(EDGES, size=8, dtype=np.int32)
    counts = random.integers(5, size=8)
    paths = [[edge, *random.integers(EDGES, size=random.integers(7))] for edge in called_on.repeat(counts)]
    weights = np.concatenate([random.dirichlet(np.ones(count + 1))[1:] for count in counts])
    starts = np.cumsum([0, *map(len, paths)])
    edges = np.concatenate(paths).astype(np.int32)
    return ForecastLog(called_s, called_on, np.append(0, counts.cumsum()), weights, starts, edges, np.zeros((8, 3)))


def random_positions(random, roads, log):
    time_s = np.arange(float(SECONDS))
    edge = log.edge[np.maximum(log.time_s.searchsorted(time_s, "right") - 1, 0)]
    edge = np.where(random.random(SECONDS) < 0.1, random.integers(EDGES, size=SECONDS), edge).astype(np.int32)
    offset_m = random.random(SECONDS) * roads.length_m[edge]
    return Positions(time_s, edge, offset_m, np.zeros((SECONDS, 2)), random.uniform(0.95, 1, SECONDS))


def random_queues(random, roads):
    edge, from_s = random.integers(EDGES, size=20), random.integers(-10, SECONDS, 20)
    tail_m, head_m = np.sort(random.random((2, 20)), axis=0) * roads.length_m[edge]
    columns = random.integers(JAMS, size=20), edge, tail_m, head_m, from_s, from_s + random.integers(1, 40, 20)
    return Stretches.of_rows(np.column_stack(columns))


def time_to_queue_s(roads, travel_s, path, offset_m, standing):
    ahead_s = -travel_s[path[0]] * offset_m / roads.length_m[path[0]]
    for step, edge in enumerate(path):
        for row in np.flatnonzero(standing.edge == edge):
            if step or offset_m <= standing.head_m[row]:
                return ahead_s + travel_s[edge] * standing.tail_m[row] / roads.length_m[edge]
        ahead_s += travel_s[edge]
    return np.inf


def as_stated(roads, travel_s, log, at, queues):
    warned_s = np.full((JAMS, len(HORIZONS_S), len(THRESHOLDS)), np.inf)
    for second in reversed(range(SECONDS)):
        call = log.time_s.searchsorted(second, "right") - 1
        if call < 0 or log.edge[call] != at.edge[second]:
            continue
        for jam in range(JAMS):
            standing = queues[(queues.jam == jam) & (queues.from_s <= second) & (second < queues.until_s)]
            chance = np.zeros(len(HORIZONS_S))
            for path, weight in log.paths(call):
                chance += weight * (time_to_queue_s(roads, travel_s, path, at.offset_m[second], standing) <= HORIZONS_S)
            warned_s[jam][at.trust[second] * chance[:, None] > THRESHOLDS] = second
    return warned_s


@pytest.mark.parametrize("seed", range(25))
def test_every_rule_warns_in_the_second_that_its_statement_gives(seed):
    random = np.random.default_rng(seed)
    roads, travel_s, log = Roads(random.uniform(50, 400, EDGES)), random.uniform(3, 30, EDGES), random_log(random)
    given = roads, travel_s, log, random_positions(random, roads, log), random_queues(random, roads)
    found, expected_s = first_warnings(*given, HORIZONS_S, THRESHOLDS), as_stated(*given)
    warned_s = np.full_like(expected_s, np.inf)
    warned_s[found.jams] = found.time_s
    assert np.isfinite(expected_s).any()
    assert warned_s.tolist() == expected_s.tolist()
