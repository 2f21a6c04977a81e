from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predictors.methods.hidden_markov import Viterbi
from predictors.methods.route_hmm.closest_match import LineDistances, Lines
from predictors.methods.route_hmm.extension import Extension
from predictors.methods.route_hmm.route_sets import RouteSets, junctions_of
from predictors.methods.route_hmm.routes import Routes
from scenarios.roads import fastest_route

seeds = st.integers(0, 10**6)


def some_routes(roads, seed, count=25):
    rng = np.random.default_rng(seed)
    ends = rng.choice(np.flatnonzero(roads.in_core), 8, replace=False)
    routes = Routes()
    for _ in range(count):
        routes.add(roads, [fastest_route(roads, *rng.choice(ends, 2, replace=False))], [0.2, None][rng.integers(2)])
    return routes


def states_by_definition(roads, routes):
    """For each route, the set at each of its junctions, by the sign of the cosine."""
    passed = [junctions_of(roads, routes[route]).tolist() for route in range(len(routes))]
    spans = [roads.shape(routes[route][-1])[-1] - roads.shape(routes[route][0])[0] for route in range(len(routes))]
    spans = [span if span.any() else np.array([1.0, 0.0]) for span in spans]  # a round trip counts as eastbound
    return passed, [
        [frozenset(r for r, other in enumerate(spans) if at in passed[r] and span @ other >= -1e-3) for at in junctions]
        for junctions, span in zip(passed, spans, strict=True)
    ]


@given(seeds)
def test_decoding_equals_enumeration_over_the_model_as_the_paper_defines_it(town, seed):
    roads = town.roads
    routes = some_routes(roads, seed)
    passed, hidden = states_by_definition(roads, routes)
    visits, emitted, moved, left, begun = (Counter() for _ in range(5))
    for junctions, states, weight in zip(passed, hidden, routes.weights, strict=True):
        begun[states[0]] += weight
        for junction, state in zip(junctions, states, strict=True):
            visits[state] += weight
            emitted[state, junction] += weight
        for pair in pairwise(states):
            moved[pair] += weight
            left[pair[0]] += weight
    symbols = len({junction for _, junction in emitted})

    def chance(states, observed):
        factors = [(begun[states[0]] + 1) / (begun.total() + len(visits))]
        factors += [(moved[pair] + 1) / (left[pair[0]] + len(visits)) for pair in pairwise(states)]
        factors += [(emitted[pair] + 1) / (visits[pair[0]] + symbols) for pair in zip(states, observed, strict=True)]
        return np.log(factors).sum()

    sets = RouteSets.estimate(roads, routes, 1.0)
    assert Counter(frozenset(sets.members(state)) for state in range(len(sets.arcs))) == Counter(set(visits))
    for observed in passed[0][-3:], [passed[0][0], *passed[1][-2:]]:
        decoded = [frozenset(sets.members(state)) for state in Viterbi(sets.hmm).decode(observed)]
        options = [[state for state, at in emitted if at == junction] for junction in observed]
        assert chance(decoded, observed) == pytest.approx(max(chance(each, observed) for each in product(*options)))


@given(seeds)
def test_sets_are_intersected_backwards_while_any_route_is_left(town, seed):
    roads = town.roads
    sets = RouteSets.estimate(roads, some_routes(roads, seed), 1.0)
    states = np.random.default_rng(seed).integers(len(sets.arcs), size=4).tolist()
    expected = set(sets.members(states[-1]))
    for state in states[-2::-1]:
        if expected.isdisjoint(sets.members(state)):
            break
        expected &= set(sets.members(state))
    assert set(sets.intersection(states)) == expected


def test_unseen_junctions_are_passed_over(roads):
    routes = some_routes(roads, 1, count=2)
    sets = RouteSets.estimate(roads, routes, 1.0)
    unseen = np.flatnonzero(np.diff(sets.hmm.emitter_start) == 0)[0]
    first, second = (junctions_of(roads, routes[route]).tolist() for route in (0, 1))

    unused = np.flatnonzero(np.diff(sets.entry_start) == 0)[0]

    def likely(*junctions):
        return sets.likely_routes(Viterbi(sets.hmm), np.array(junctions, np.int32), unused).tolist()

    assert likely(unseen) == []
    assert likely(*first, unseen) == likely(unseen, *first) == [0]
    assert likely(*first, unseen, *second) == [1]


@given(seeds)
def test_merged_paths_keep_the_chance_of_every_road(town, seed):
    roads = town.roads
    routes = some_routes(roads, seed)
    routes.weights[:] = routes.driven[:] = np.ceil(routes.weights)
    edge = int(routes[0][len(routes[0]) // 2])
    followed, paths, shares = routes.ahead(roads, np.arange(len(routes)), edge)
    expected = Counter()
    for route in range(len(routes)):
        if edge in (edges := routes[route].tolist()):
            expected[tuple(edges[edges.index(edge) :])] += routes.weights[route] / routes.weights[followed].sum()
    assert dict(zip((tuple(path.tolist()) for path in paths), shares, strict=True)) == pytest.approx(expected)


def test_a_route_is_told_from_its_reverse(roads):
    there = max((some_routes(roads, seed, 1)[0] for seed in range(5)), key=len)
    there = there[roads.opposite[there] >= 0]
    routes = Routes()
    routes.add(roads, [there] * 9 + [roads.opposite[there[::-1]]])
    sets, back = RouteSets.estimate(roads, routes, 1.0), routes[1][:2]
    assert sets.likely_routes(Viterbi(sets.hmm), junctions_of(roads, back), back[-1]).tolist() == [1]


def test_a_path_stops_at_a_gap(roads):
    whole = max((some_routes(roads, seed, 1)[0] for seed in range(5)), key=len)
    routes = Routes()
    routes.add(roads, [np.delete(whole, [3, 4]), whole[:0]])
    _, paths, _ = routes.ahead(roads, np.arange(len(routes)), int(whole[0]))
    assert [path.tolist() for path in paths] == [whole[:3].tolist()]


def test_the_extension_joins_each_pair_of_ends_in_different_clusters_once(roads):
    driven = some_routes(roads, 3, 4)
    extension = Extension(clusters=99, most_ends=99, seed=0)
    grown = [extension.grow(roads, [driven[route]]) for route in range(len(driven))]
    for kind in 0, 1:
        joined = [route for routes in grown for route in routes[kind]]
        assert len({(route[0], route[-1]) for route in joined}) == len(extension.ends) * (len(extension.ends) - 1)
        assert len(joined) == len(extension.ends) * (len(extension.ends) - 1)
        assert all(roads.is_connected(route) for route in joined)
    assert Extension(clusters=1, most_ends=99, seed=0).grow(roads, [driven[0]]) == ([], [])


def test_like_trips_merge_and_the_way_back_does_not():
    east = np.column_stack([np.arange(0.0, 2001, 10), np.zeros(201)])
    lines = Lines()
    trips = east, east + np.array([0, 30]), east[::-1].copy(), east + np.array([0, 200])
    assert [lines.place(trip, 80.0) for trip in trips] == [0, 0, 1, 2]
    distances_m = LineDistances(lines, trips[1][0], tie_m=np.inf).extend(trips[1][:100])
    assert distances_m[[0, 2]] == pytest.approx([30, 170])
    assert distances_m[1] > 150


@given(seeds, st.sampled_from([0, 15, 200]))
def test_lines_that_wait_change_nothing_among_the_nearest(seed, tie_m):
    lines, (trip, *others) = Lines(), np.random.default_rng(seed).normal(0, 60, (12, 40, 2)).cumsum(axis=1)
    for other in others:
        lines.place(other, 80.0)
    lazy, full = LineDistances(lines, trip[0], tie_m), LineDistances(lines, trip[0], np.inf)
    for fixes in np.split(trip, 10):
        found_m, exact_m = lazy.extend(fixes), full.extend(fixes)
        nearest = exact_m <= exact_m.min() + tie_m
        assert (found_m <= found_m.min() + tie_m).tolist() == nearest.tolist()
        assert found_m[nearest].tolist() == exact_m[nearest].tolist()
