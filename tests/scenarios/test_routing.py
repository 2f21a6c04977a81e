import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from scenarios.roads import fastest_route, routes_from, routes_to


@pytest.mark.parametrize("seed", range(4))
def test_costs_equal_scipys_even_with_many_ties(roads, seed):
    random = np.random.default_rng(seed)
    edge_cost, roots = random.integers(1, 4, len(roads)).astype(float), random.choice(len(roads), seed + 1).tolist()
    turns = roads.turn_delay_s + edge_cost[roads.turn_edge], (roads.turn_from, roads.turn_edge)
    expected = dijkstra(csr_array(turns, shape=(len(roads), len(roads))), indices=roots, min_only=True)
    assert routes_from(roads, roots, edge_cost).cost.tolist() == expected.tolist()


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_routes_have_the_cost_and_length_that_the_tree_states(roads, scale):
    random = np.random.default_rng(0)
    edge_cost, goal = scale * random.integers(0, 3, len(roads)), int(random.choice(np.flatnonzero(roads.in_core)))
    tree = routes_to(roads, goal, edge_cost)
    for origin in random.choice(np.flatnonzero(roads.in_core), 30).tolist():
        assert roads.length_m[tree.route(origin)[1:]].sum() == pytest.approx(tree.length_m[origin])
        for route in (tree.route(origin), fastest_route(roads, origin, goal, edge_cost)):
            assert (route[0], route[-1]) == (origin, goal)
            assert roads.is_connected(route)
            cost = edge_cost[route[1:]].sum() + roads.turn_delay_s[roads.turns_along(route)].sum()
            assert cost == pytest.approx(tree.cost[origin])


def test_negative_costs_are_refused(roads):
    with pytest.raises(ValueError, match="must not be negative"):
        routes_from(roads, int(roads.in_core.argmax()), np.full(len(roads), -100.0))
