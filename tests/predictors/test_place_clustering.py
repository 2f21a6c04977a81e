import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN

from predictors.routes.places import NOWHERE, Places, cluster_places, grid_places


@given(st.integers(0, 1000), st.integers(1, 80), st.integers(1, 6))
def test_clusters_are_scikit_learns(seed, count, min_points):
    points = np.random.default_rng(seed).uniform(0, 1500, (count, 2))
    theirs = DBSCAN(200, min_samples=min_points).fit(points)
    ours, core = cluster_places(points, 200, min_points).locate(points), theirs.core_sample_indices_
    assert ours[core].tolist() == theirs.labels_[core].tolist()
    assert (ours == NOWHERE).tolist() == (theirs.labels_ < 0).tolist()


def test_without_points_everything_is_nowhere():
    for places in (cluster_places(np.empty((0, 2)), 200, 2), grid_places(np.empty((0, 2)), 100)):
        assert len(places) == 0
        assert places.locate(np.zeros(2)).tolist() == [NOWHERE]


def test_a_cell_holds_its_corners_and_nothing_beyond():
    places = grid_places(np.array([[10.0, 10], [-10, 10]]), 100)
    assert places.locate(np.array([[99.0, 99], [101, 50], [-99, 0]])).tolist() == [1, NOWHERE, 0]


@given(st.integers(0, 1000), st.integers(1, 80))
def test_a_point_belongs_to_its_nearest_member(seed, count):
    members, points = np.random.default_rng(seed).uniform(0, 1500, (2, count, 2))
    distance_m = np.hypot(*(points[:, None] - members).T).T
    expected = np.where(distance_m.min(axis=1) <= 200, distance_m.argmin(axis=1), NOWHERE)
    assert Places.from_labels(members, np.arange(count), 200).locate(points).tolist() == expected.tolist()
