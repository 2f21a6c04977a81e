import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from scenarios.roads import routes_from


@pytest.mark.parametrize("seed", range(4))
def test_costs_equal_scipys_even_with_many_ties(roads, seed):
    random = np.random.default_rng(seed)
    edge_cost, roots = random.integers(1, 4, len(roads)).astype(float), random.choice(len(roads), seed + 1).tolist()
    turns = roads.turn_delay_s + edge_cost[roads.turn_edge], (roads.turn_from, roads.turn_edge)
    expected = dijkstra(csr_array(turns, shape=(len(roads), len(roads))), indices=roots, min_only=True)
    assert routes_from(roads, roots, edge_cost).cost.tolist() == expected.tolist()


def test_negative_costs_are_refused(roads):
    with pytest.raises(ValueError, match="must not be negative"):
        routes_from(roads, int(roads.in_core.argmax()), np.full(len(roads), -100.0))
