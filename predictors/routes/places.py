"""Finding a driver's places by clustering the ends of trips."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from scenarios.records import Floats, Ints, Trip
from scenarios.runtime.compiling import compiled

NOWHERE = -1
"""The place of a point that lies in none. As an index it picks the last row or column, so tables keep one spare."""


@dataclass(frozen=True)
class Places:
    """A point belongs to the place of its nearest member, if that is within `radius_m`."""

    xy_m: Floats
    member_xy_m: Floats
    member_place: Ints
    radius_m: float

    @classmethod
    def from_labels(cls, xy_m: Floats, labels: Ints, radius_m: float) -> Self:
        """From any clustering whose labels count from 0, and are negative for noise."""
        members, place = xy_m[labels >= 0], labels[labels >= 0].astype(np.int64)
        sums = np.column_stack([np.bincount(place, axis) for axis in members.T])
        return cls(sums / np.bincount(place)[:, None], members, place, float(radius_m))

    def __len__(self) -> int:
        return len(self.xy_m)

    def locate(self, xy_m: Floats) -> Ints:
        """The place of each point, or `NOWHERE`."""
        points = np.array(xy_m, float).reshape(-1, 2)
        order = np.argsort(self.member_xy_m[:, 0], kind="stable")
        beside = self.member_xy_m[order, 0].searchsorted(points[:, 0])
        found: Ints = _nearest_place(points, beside, self.member_xy_m[order], self.member_place[order], self.radius_m)
        return found


class GridPlaces(Places):
    """Places that are the cells of a square grid, `2 * radius_m` a side."""

    def locate(self, xy_m: Floats) -> Ints:
        return super().locate(cell_centres(xy_m, 2 * self.radius_m))


def trip_ends(trips: Sequence[Trip]) -> Floats:
    """The start of the first trip, its end, the start of the second, and so on."""
    return np.array([trip.fixes.xy_m[end] for trip in trips for end in (0, -1)], float).reshape(-1, 2)


def cluster_places(xy_m: Floats, radius_m: float, min_points: int) -> Places:
    """DBSCAN (Ester and others, 1996). A border point goes to the nearest core point, whatever their order."""
    order = np.argsort(xy_m[:, 0], kind="stable")
    return Places.from_labels(
        xy_m, _core_labels(xy_m[order].astype(float), order, float(radius_m), min_points), radius_m
    )


def grid_places(xy_m: Floats, cell_m: float) -> Places:
    """Every cell that holds a point is a place."""
    centres = np.unique(cell_centres(xy_m, cell_m), axis=0)
    return GridPlaces(centres, centres, np.arange(len(centres)), cell_m / 2)


def cell_centres(xy_m: Floats, cell_m: float) -> Floats:
    return (np.floor(xy_m / cell_m) + 0.5) * cell_m


@compiled()
def _core_labels(sorted_xy_m: Floats, order: Ints, radius_m: float, min_points: int) -> Ints:
    # On a driver's 110 trips this takes 0.08 ms and scikit-learn's 1.7 ms. It runs after every trip, so that would
    # add 20 s to each destination predictor's run of a city.
    x_m, y_m, rank = sorted_xy_m[:, 0], sorted_xy_m[:, 1], np.empty(len(order), np.int64)
    # For a core point with no place yet, itself; for the others, a later point, so that scans skip them.
    waiting, west = np.arange(len(order) + 1), np.zeros(len(order), np.int64)
    for point in range(len(order)):
        rank[order[point]], west[point] = point, west[max(point - 1, 0)]
        while (x_m[point] - x_m[west[point]]) ** 2 > radius_m**2:
            west[point] += 1
        near, other = 0, west[point]
        while near < min_points and other < len(order) and (x_m[other] - x_m[point]) ** 2 <= radius_m**2:
            near += (x_m[other] - x_m[point]) ** 2 + (y_m[other] - y_m[point]) ** 2 <= radius_m**2
            other += 1
        waiting[point] += near < min_points
    labels, place = np.full(len(order), NOWHERE), 0
    for first in rank:
        if waiting[first] == first:
            waiting[first] += 1
            reached = [int(first)]
            while reached:
                point = reached.pop()
                labels[order[point]], other = place, west[point]
                while other < len(order) and (x_m[other] - x_m[point]) ** 2 <= radius_m**2:
                    if waiting[other] > other:
                        waiting[other] = waiting[waiting[other]]
                        other = waiting[other]
                        continue
                    if (x_m[other] - x_m[point]) ** 2 + (y_m[other] - y_m[point]) ** 2 <= radius_m**2:
                        waiting[other] += 1
                        reached.append(other)
                    other += 1
            place += 1
    return labels


@compiled()
def _nearest_place(xy_m: Floats, beside: Ints, member_xy_m: Floats, member_place: Ints, radius_m: float) -> Ints:
    """Look east and then west from each point's row among the members, for as long as one could be nearer."""
    places = np.full(len(xy_m), NOWHERE)
    for point in range(len(xy_m)):
        least = radius_m**2
        for step in (1, -1):
            member = beside[point] + min(step, 0)
            while 0 <= member < len(member_place) and (member_xy_m[member, 0] - xy_m[point, 0]) ** 2 <= least:
                east_m, north_m = member_xy_m[member, 0] - xy_m[point, 0], member_xy_m[member, 1] - xy_m[point, 1]
                if east_m**2 + north_m**2 <= least:
                    least, places[point] = east_m**2 + north_m**2, member_place[member]
                member += step
    return places
