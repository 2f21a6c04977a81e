from types import SimpleNamespace

import numpy as np
import pytest

from experiments.reproduce.thesis import trials
from experiments.reproduce.thesis.journeys import funnel, split
from experiments.reproduce.thesis.protocol import RULES, JunctionRule, common_jams, judge, score_predictor
from predictors.contract import Forecast, Past, Predictor
from predictors.methods.aco import Aco
from predictors.methods.blstm import NetworkSettings
from tests.support.commuter import commutes_in, corners_of, drive


class Silent(Predictor):
    def fit(self, past):
        return None

    def forecast(self, model, state, now):
        return Forecast()


def as_real(roads, trips):
    return [SimpleNamespace(trip=trip, driven_m=roads.length_m[trip.edges].sum()) for trip in trips]


def test_outcomes_worked_out_by_hand(roads):
    """The forecast is one road at 50%, with a jam at its 12th junction. The car goes there, or stops at the 6th."""
    edges = commutes_in(roads)[0].edges
    route = roads.to_junction[edges]
    forecasts = [Forecast([edges[step:]], [0.5]) for step in range(len(edges))]
    going = judge(roads, route, forecasts, route[[12]])
    assert [going[rule] for rule in RULES] == ["correct", "too late"] * 3

    elsewhere = np.setdiff1d(roads.to_junction, route)[0]
    for last, within_five in ((8, "too late"), (9, "false")):
        leaving = judge(roads, np.append(route[:last], elsewhere), forecasts, np.array([route[12], elsewhere]))
        assert leaving[JunctionRule(5, 0.4)] == within_five
        assert leaving[JunctionRule(10, 0.4)] == "false"


@pytest.mark.parametrize(("predictor", "shares"), [(Silent(), [0, 0, 1]), (Aco(), [1, 0, 0])])
def test_any_predictor_can_be_scored(roads, predictor, shares):
    to_work = [trip for trip in commutes_in(roads) if trip.departure.hour == 8]
    scores = score_predictor(predictor, Past(roads, to_work[:10]), to_work[10:])
    assert [scores[rule].tolist() for rule in RULES] == [shares] * len(RULES)


def test_a_common_jam_lies_just_past_a_fork_on_the_usual_branch(roads):
    home, work, gym, elsewhere = corners_of(roads)
    usual, rare = drive(roads, [work, home, elsewhere], 0, 8), drive(roads, [work, home, gym], 1, 8)
    fork = next(step for step, (a, b) in enumerate(zip(usual.edges, rare.edges, strict=False)) if a != b)
    assert common_jams(roads, [rare, usual, usual])[0] == roads.to_junction[usual.edges[fork]]


def test_the_funnel_drops_fragments_strays_and_round_trips(roads):
    home, work, _, elsewhere = corners_of(roads)
    commutes = commutes_in(roads)
    others = [drive(roads, stops, 22, 8) for stops in ([home], [home, elsewhere], [home, work, home])]
    left = funnel(as_real(roads, commutes + others), least_fixes=2)
    # The gym has only six ends.
    assert (len(left.cleaned), left.clusters, left.clustered, left.pair_counts()) == (38, 2, 31, [15, 15])


def test_a_split_is_a_quarter_and_the_rest():
    training, tested = split(range(254), 3)
    assert len(tested) == 64
    assert sorted(training + tested) == list(range(254))


def test_a_trial_of_a_clockwork_commuter_is_perfect(town, monkeypatch):
    monkeypatch.setattr(trials, "_AS_PUBLISHED", NetworkSettings(cut_share=0))  # a shape already compiled
    left = funnel(as_real(town.roads, commutes_in(town.roads)), least_fixes=2)
    assert trials.forest_trial(town.roads, left.journeys, left.places, 0)[0] == 1
    result = trials.run_trial(trials.Trial(town, left.journeys, left.places, 0, "thesis"))
    assert [accuracy[-1] for accuracy in result.accuracy.values()] == [1] * len(trials.MODELS)
    assert [shares[0] for shares in result.warnings[0].values()] == [1] * len(RULES)
