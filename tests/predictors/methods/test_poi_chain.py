from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predictors.methods.poi_hmm.chain import PoiChain, Visits
from predictors.methods.poi_hmm.points import find_points

seeds, schemes = st.integers(0, 10**6), st.sampled_from([1, 2])


def random_chain(seed, scheme, count=30):
    rng = np.random.default_rng(seed)
    visits = Visits(rng.integers(3, size=count), rng.integers(4, size=count), np.arange(count) % 10 != 0)
    return PoiChain.count(visits, scheme=scheme, places=3, slots=4, smoothing=1.0), visits


@given(seeds, schemes)
def test_the_next_visit_from_an_unknown_state_equals_enumeration(seed, scheme):
    chain, visits = random_chain(seed, scheme)
    observed = (visits.slot if scheme == 1 else visits.place)[10:13]
    joint = np.zeros_like(chain.emission)
    for states in product(range(len(chain.initial)), repeat=4):
        moves = np.prod([chain.transition[pair] for pair in pairwise(states)])
        chance = chain.initial[states[0]] * moves * chain.emission[list(states[:3]), observed].prod()
        joint[states[3]] += chance * chain.emission[states[3]]
    by_place_and_slot = (joint if scheme == 1 else joint.T) / joint.sum()
    expected = chain.next_after(visits, state_known=False)
    assert expected.place[12] == pytest.approx(by_place_and_slot.sum(axis=1))
    assert expected.slot[12] == pytest.approx(by_place_and_slot.sum(axis=0))
    at_slot_two = chain.given_clock(type(expected)(expected.place[12], expected.slot[12]), np.eye(4)[2])
    assert at_slot_two.place == pytest.approx(by_place_and_slot[:, 2] / by_place_and_slot[:, 2].sum())


@given(seeds, schemes)
def test_accuracy_is_the_mean_of_the_four_predictions(seed, scheme):
    chain, visits = random_chain(seed, scheme)
    chain = chain.blend(visits, 0.01)  # leaves no ties
    hits = [
        (chances.argmax(axis=1)[:-1] == truth[1:])[visits.follows[1:]]
        for known in (True, False)
        for chances, truth in zip(chain.next_after(visits, state_known=known), visits, strict=False)
    ]
    assert chain.accuracy(visits) == pytest.approx(np.mean(hits))


@given(seeds, schemes)
def test_blending_draws_the_two_kinds_of_prediction_together(seed, scheme):
    chain, visits = random_chain(seed, scheme)

    def apart(chain):
        known, unknown = (np.hstack(chain.next_after(visits, state_known=known)) for known in (True, False))
        return np.abs(known - unknown).max()

    blended = chain
    for _ in range(20):
        blended = blended.blend(visits, 0.1)
    assert apart(blended) < apart(chain) / 10
    assert np.append(blended.transition.sum(axis=1), blended.emission.sum(axis=1)) == pytest.approx(1)
    assert chain.refine(visits, rate=0.1, most_passes=20).accuracy(visits) >= chain.accuracy(visits)


def test_one_blend_step_is_the_papers():
    chain, visits = random_chain(0, 1)
    pair = Visits(*(column[:2] for column in visits))
    expected = 0.8 * chain.transition[pair.place[0]] + 0.2 * chain.next_after(pair, state_known=False).place[0]
    assert chain.blend(pair, 0.2).transition[pair.place[0]] == pytest.approx(expected)


def test_homes_are_grouped_and_shared_places_found():
    rng = np.random.default_rng(0)
    homes, shops = np.array([[0, 0], [600, 0], [9000, 0]]), np.array([[3000, 3000], [6000, 3000]])
    ends = [np.repeat([home, *shops], [20, 5, 5], axis=0) + rng.normal(0, 10, (30, 2)) for home in homes]
    places = find_points(ends, min_points=10, home_clusters=2, radius_m=200, seed=0)
    found = places.locate(np.vstack([homes, shops, [[0, 9000]]])).tolist()
    assert found[0] == found[1]
    assert (set(found[1:3]), set(found[3:5]), found[5]) == ({0, 1}, {2, 3}, -1)
