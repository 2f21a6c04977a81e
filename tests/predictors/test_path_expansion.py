import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predictors.contract import REACH_S
from predictors.paths import Choices, expand


def random_turns(roads, random, columns):
    """A walk with a clear favourite at most junctions, and a chance of 2% of ending."""
    liking = random.random((len(roads.turn_edge), columns)) ** 12
    totals = np.column_stack([np.bincount(roads.turn_from, column) for column in liking.T])
    return 0.98 * liking / totals[roads.turn_from]


@given(seed=st.integers(0, 1000), least=st.sampled_from([0.002, 0.03, 0.2]))
def test_each_beginning_weighs_the_product_of_its_turns(roads, seed, least):
    random = np.random.default_rng(seed)
    chances, mix, edge = random_turns(roads, random, 3), random.dirichlet([1, 1, 1]), int(random.integers(len(roads)))
    paths, weights = expand(roads, edge, Choices.from_turns(roads, chances), mix, least)
    assert 1 - 1e-9 < weights.sum() <= 1
    assert len(paths) <= 1 / least
    for path in paths[:5]:
        assert path[0] == edge
        assert roads.is_connected(path)
        for length in range(1, len(path) + 1, 3):
            exact = chances[roads.turns_along(path[:length])].prod(axis=0) @ mix
            found = sum(w for p, w in zip(paths, weights, strict=True) if np.array_equal(p[:length], path[:length]))
            assert exact - 1e-9 <= found <= exact + least


def test_an_endless_walk_stops_just_past_the_reach(roads):
    inside = np.flatnonzero(roads.in_core[roads.turn_edge])
    chances = np.zeros(len(roads.turn_edge))
    chances[inside[np.unique(roads.turn_from[inside], return_index=True)[1]]] = 1
    (path,), _ = expand(roads, int(roads.in_core.argmax()), Choices.from_turns(roads, chances))
    assert roads.travel_s[path[1:-1]].sum() < REACH_S <= roads.travel_s[path[1:]].sum()


def test_an_edge_off_the_map_is_refused(roads):
    with pytest.raises(ValueError, match="edge of the map"):
        expand(roads, len(roads), Choices.from_turns(roads, np.zeros(len(roads.turn_edge))))
