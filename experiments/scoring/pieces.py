"""A test trip made ready for scoring: the same facts then serve every predictor."""

from dataclasses import dataclass

import numpy as np

from experiments.scoring.circumstances import divert_by_s, driven_m, turned_off
from experiments.scoring.jams import Jams, QueuedJams
from experiments.scoring.observed import ObservedTrip
from experiments.scoring.outcomes import Meetings, warnable
from experiments.scoring.rules import Leads
from experiments.scoring.yardsticks import true_forecasts
from predictors.warning import Positions, first_warnings
from scenarios.records import Bools, Floats, Track
from scenarios.roads import RoadGraph

_AT_END_M = 100.0
_KNOWN_SHARE = 0.9
_DAY_S = 86_400
_BEYOND_ANY_HORIZON_S = 1e9


@dataclass(frozen=True)
class Conditions:
    """What scoring knows besides the trips."""

    jams: Jams
    travel_s: Floats
    speed_mps: float
    """The history's mean."""


@dataclass(frozen=True, slots=True)
class Piece:
    """A connected piece of a test trip's truth. A simulated trip is one piece."""

    test: int
    """The index among the driver's test trips."""
    trip: str
    track: Track
    believed: Positions
    ends_in_gap: bool
    driven_m: Floats
    history_days: int
    known_route: bool
    """Whether the driver had driven nine tenths of it before."""
    facts: Meetings
    behind_turn: Bools
    """Shape (leads, facts): whether the trip left its road between the deadline and the meeting."""
    divert_by_s: Floats

    def has_warnable_meeting(self, lead_s: float) -> bool:
        """At the grid's first lead."""
        return bool(warnable(self.facts.met_s, self.facts.oracle_s[0], lead_s).any())

    def travel_s(self, conditions: Conditions) -> Floats:
        """Nothing is scored across a gap, so paths that stay true up to one are cut there."""
        if not self.ends_in_gap:
            return conditions.travel_s
        travel_s = conditions.travel_s.copy()
        travel_s[self.track.route[-1]] = _BEYOND_ANY_HORIZON_S
        return travel_s


def prepare_pieces(
    roads: RoadGraph, conditions: Conditions, leads: Leads, history: list[ObservedTrip], tests: list[ObservedTrip]
) -> list[Piece]:
    driven_before = np.zeros(len(roads), bool)
    pieces, trips = [], [*history, *tests]
    for number, observed in enumerate(trips, -len(history)):
        trip = observed.trip
        for track in observed.truth if number >= 0 else ():
            facts = _facts(roads, conditions, leads, observed, track)
            met = np.minimum(np.searchsorted(track.time_s, facts.met_s), len(track.time_s) - 1)
            deadline = np.searchsorted(track.time_s, track.time_s[met] - leads.leads_s[:, None])
            turns = np.append(0, turned_off(roads, track.route).cumsum())[track.step]
            after = trip.fixes.xy_m[trip.fixes.time_s > track.time_s[-1]]
            length_m = roads.length_m[track.route]
            piece = Piece(
                test=number,
                trip=trip.name,
                track=track,
                believed=Positions.believed(track.time_s, trip.fixes, observed.match),
                ends_in_gap=bool((np.hypot(*(after - track.xy_m[-1]).T) > _AT_END_M).any()),
                driven_m=driven_m(roads, track),
                history_days=int((trip.start_s - trips[0].trip.start_s) // _DAY_S),
                known_route=bool(length_m @ driven_before[track.route] >= _KNOWN_SHARE * length_m.sum()),
                facts=facts,
                behind_turn=(turns[met] > turns[deadline]) & np.isfinite(facts.met_s),
                divert_by_s=_divert_by_s(roads, conditions, track, facts),
            )
            pieces.append(piece)
        for track in observed.truth:
            driven_before[track.route] = True
    return pieces


def _facts(roads: RoadGraph, conditions: Conditions, leads: Leads, observed: ObservedTrip, track: Track) -> Meetings:
    met, second = conditions.jams.meetings(track)
    horizons_s, of_lead = np.unique(leads.longest_s, return_inverse=True)
    reported = conditions.jams.reported(track, track.route)
    oracle = first_warnings(roads, conditions.travel_s, *true_forecasts(track), reported, horizons_s, np.array([0.5]))
    warned = np.isfinite(oracle.time_s[:, -1, 0])
    jams = np.union1d(met, oracle.jams[warned])
    met_s, oracle_s = np.full(len(jams), np.inf), np.full((len(of_lead), len(jams)), np.inf)
    met_s[np.searchsorted(jams, met)] = track.time_s[second]
    oracle_s[:, np.searchsorted(jams, oracle.jams[warned])] = oracle.time_s[warned, :, 0].T[of_lead]
    elsewhere = [conditions.jams.meetings(other)[0] for other in observed.truth if other is not track]
    return Meetings(jams, met_s, oracle_s, np.unique(np.concatenate([np.empty(0, int), *elsewhere])))


def _divert_by_s(roads: RoadGraph, conditions: Conditions, track: Track, facts: Meetings) -> Floats:
    last_s = np.full(len(facts.jams), np.nan)
    if isinstance(jams := conditions.jams, QueuedJams):
        for row in np.flatnonzero(np.isfinite(facts.met_s)):
            jam, met = facts.jams[row], int(facts.met_s[row] - track.time_s[0])
            if (delay_s := jams.delay_s(jam, track, met, conditions.travel_s)) > 0:
                queue = jams.queue_at(jam, track, met).edge
                last_s[row] = divert_by_s(roads, conditions.travel_s, track, met, queue, delay_s)
    return last_s
