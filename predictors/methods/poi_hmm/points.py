"""Points of interest: public places by HDBSCAN, and residential ones by k-means on the homes."""

from collections.abc import Sequence

import numpy as np
lazy from sklearn.cluster import HDBSCAN, KMeans

from predictors.routes.places import NOWHERE, Places, cluster_places
from scenarios.records import Bools, Floats, Ints


def find_points(
    ends_by_driver: Sequence[Floats], *, min_points: int, home_clusters: int, radius_m: float, seed: int
) -> Places:
    """Residential places first, then public ones. A driver's home is the place with most of their trip ends."""
    ends = [xy_m for xy_m in ends_by_driver if len(xy_m)]
    if not ends:
        return cluster_places(np.empty((0, 2)), radius_m, 1)
    at_home = [_at_home(xy_m, radius_m) for xy_m in ends]
    homes_xy_m = np.array([xy_m[home].mean(axis=0) for xy_m, home in zip(ends, at_home, strict=True)])
    areas = _residential_labels(homes_xy_m, home_clusters, seed)
    xy_m, away = np.concatenate(ends), ~np.concatenate(at_home)
    labels = np.repeat(areas, [len(each) for each in ends])
    public = _public_labels(xy_m[away], min_points, radius_m)
    labels[away] = np.where(public < 0, NOWHERE, public + areas.max() + 1)
    return Places.from_labels(xy_m, labels, radius_m)


def _at_home(xy_m: Floats, radius_m: float) -> Bools:
    labels = cluster_places(xy_m, radius_m, 1).member_place
    return np.asarray(labels == np.bincount(labels).argmax())


def _residential_labels(xy_m: Floats, clusters: int, seed: int) -> Ints:
    distinct, labels = np.unique(xy_m, axis=0, return_inverse=True)
    if len(distinct) > clusters:
        labels = KMeans(clusters, n_init=10, random_state=seed % 2**32).fit_predict(xy_m)
    return labels.astype(np.int64)


def _public_labels(xy_m: Floats, min_points: int, radius_m: float) -> Ints:
    if len(xy_m) < min_points:
        return np.full(len(xy_m), NOWHERE)
    labels: Ints = HDBSCAN(min_cluster_size=min_points, copy=True).fit_predict(xy_m)
    if labels.max() < 0:  # one place alone is no cluster to HDBSCAN unless it is asked
        labels = HDBSCAN(min_cluster_size=min_points, allow_single_cluster=True, copy=True).fit_predict(xy_m)
    return labels
