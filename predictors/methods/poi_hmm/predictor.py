"""The HMM over points of interest as a predictor for one driver."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat

from predictors.composition import DestinationPredictor, DriverModel, TripState
from predictors.contract import Past, Progress
from predictors.methods.poi_hmm.chain import NextVisit, PoiChain, Visits, slot_of
from predictors.methods.poi_hmm.points import find_points
from predictors.routes.history import History
from predictors.routes.places import Places, cluster_places
from scenarios.records import Floats, Ints, Trip


@dataclass(frozen=True, slots=True)
class VisitModel:
    """A driver's chain, and the latest unbroken sequence of visits, which the next trip may continue."""

    chain: PoiChain
    latest: Visits
    typical_trip: timedelta
    times: Floats
    """For each trip, the slots of its departure and its arrival, and its duration in seconds."""


@dataclass(frozen=True, kw_only=True)
class PoiHmm(DestinationPredictor[VisitModel]):
    """The next place follows from the visits before it. The forecast of it holds for the whole trip."""

    scheme: Annotated[int, Field(ge=1, le=2)] = 1
    """1 hides the place and observes the slot of the day; 2 swaps them."""
    state_known: bool = True
    slots: Annotated[int, Field(ge=1, le=288)] = 48
    smoothing: Annotated[float, Field(ge=1e-6)] = 1.0
    blend_rate: Annotated[float, Field(ge=0, le=0.5)] = 0.01
    most_passes: Annotated[int, Field(ge=0, le=1000)] = 20
    clock_h: Annotated[float, Field(ge=0, le=24)] = 1.0
    """The spread of the arrival around the departure plus a typical trip. At 0, the clock is not looked at."""
    refit_days: NonNegativeFloat = 7.0
    min_points: Annotated[int, Field(ge=2)] = 2

    def find_places(self, ends_xy_m: Floats, past: Past) -> Places:
        points = find_points(
            [ends_xy_m], min_points=self.min_points, home_clusters=1, radius_m=self.radius_m, seed=past.seed
        )
        # On one driver's few trips HDBSCAN splits a car park and joins lone stops far apart, so distance regroups them.
        return cluster_places(points.member_xy_m, self.radius_m, 1)

    def fit_chain(self, visits: Visits, places: int) -> PoiChain:
        chain = PoiChain.count(visits, scheme=self.scheme, places=places, slots=self.slots, smoothing=self.smoothing)
        return chain.refine(visits, rate=self.blend_rate, most_passes=self.most_passes)

    def fit_destinations(self, history: History) -> VisitModel:
        return self._fit(history, self._times(history.trips))

    def learn_destinations(self, learned: VisitModel, history: History) -> VisitModel:
        return self._fit(history, np.vstack([learned.times, self._times(history.trips[-1:])]))

    def start_destinations(self, learned: VisitModel, state: TripState, now: Progress) -> Floats:
        return self._next(learned, state.origin % state.history.size, now.departure).place[:-1]

    def chances(self, learned: VisitModel, state: TripState, now: Progress) -> Floats:
        chances: Floats = state.memory
        return chances

    def next_visit(self, model: DriverModel[VisitModel], now: Progress) -> NextVisit:
        """Where this trip will end, the last place being somewhere new, and in which slot of the day."""
        origin = model.history.places.locate(now.start_xy_m)[0] % model.history.size
        return self._next(model.learned, int(origin), now.departure)

    def _next(self, learned: VisitModel, origin: int, departure: datetime) -> NextVisit:
        visits = learned.latest
        if not len(visits.place) or visits.place[-1] != origin:
            visits = Visits(np.array([origin]), np.array([slot_of(departure, self.slots)]), np.array([False]))
        expected = NextVisit(*(rows[-1] for rows in learned.chain.next_after(visits, state_known=self.state_known)))
        if not self.clock_h:
            return expected
        due = departure + learned.typical_trip
        apart_h = ((np.arange(self.slots) + 0.5) * 24 / self.slots - due.hour - due.minute / 60 + 12) % 24 - 12
        fit = -0.5 * (apart_h / self.clock_h) ** 2
        return learned.chain.given_clock(expected, np.exp(fit - fit.max()))

    def _times(self, trips: Sequence[Trip]) -> Floats:
        rows = [
            (slot_of(trip.departure, self.slots), slot_of(_arrival(trip), self.slots), trip.end_s - trip.start_s)
            for trip in trips
        ]
        return np.reshape(rows, (-1, 3))

    def _fit(self, history: History, times: Floats) -> VisitModel:
        visits = _visits(history, times[:, :2].astype(np.int64).ravel())
        begins = np.flatnonzero(~visits.follows).max(initial=0)
        latest = Visits(visits.place[begins:], visits.slot[begins:], visits.follows[begins:])
        typical_trip = timedelta(seconds=float(np.median(times[:, 2])) if len(times) else 0)
        return VisitModel(self.fit_chain(visits, history.size), latest, typical_trip, times)


def _visits(history: History, slots: Ints) -> Visits:
    """A trip that starts where the last did not end begins a new sequence, with a visit to its origin."""
    origins, destinations = history.origins % history.size, history.destinations % history.size
    kept = np.ones(len(slots), np.bool_)
    kept[2::2] = origins[1:] != destinations[:-1]
    places = np.column_stack([origins, destinations]).ravel()
    return Visits(places[kept], slots[kept], (np.arange(len(slots)) % 2 == 1)[kept])


def _arrival(trip: Trip) -> datetime:
    return trip.departure + timedelta(seconds=trip.end_s - trip.start_s)
