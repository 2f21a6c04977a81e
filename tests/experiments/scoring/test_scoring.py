"""Cases worked out on paper.

A car drives Far (2,500 m) and Near at 10 m/s from second 0. A queue covers Near from its start, so the car meets it
in second 250 and, at a lead of 60 s, its deadline is second 190.
"""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.output.tables import errors_per_jam_met
from experiments.scoring.encounters import list_encounters, tally, weighted_counts
from experiments.scoring.intervals import Bootstrap, interval
from experiments.scoring.jams import Day, StandingJams, TimedJams
from experiments.scoring.observed import ObservedTrip
from experiments.scoring.outcomes import OUTCOMES
from experiments.scoring.pieces import Conditions, prepare_pieces
from experiments.scoring.quality import Quality
from experiments.scoring.rules import Grid, Tally, best_rule, counts_by_own_rules
from experiments.scoring.upstream import Upstream
from experiments.scoring.yardsticks import Radius
from predictors.contract import Forecast
from predictors.forecast_log import LogWriter
from predictors.matching import Match
from predictors.warning import Rule, Stretches, first_warnings
from scenarios.records import Fixes, Track, Trip
from scenarios.settings.warning import WarningSettings
from tests.support.small_maps import edges_named, highway

GRID = Grid.of(WarningSettings())
NEVER = np.inf


@pytest.fixture(scope="module")
def built_roads(tmp_path_factory):
    return highway(tmp_path_factory.mktemp("highway")).roads


@pytest.fixture(scope="module")
def roads(built_roads):
    roads = built_roads
    round_lengths = {"Far": 2500.0, "Near": 500.0, "Beyond": 2400.0, "Side": 900.0, "Back": 3400.0}
    return replace(roads, length_m=np.array([round_lengths[street] for street in roads.street]))


def drive(roads, *streets, seconds=None):
    route = edges_named(roads, *streets)
    starts_m = np.append(0, roads.length_m[route].cumsum())
    time_s = np.arange(seconds or starts_m[-1] // 10)
    step = np.searchsorted(starts_m, 10 * time_s, side="right") - 1
    offset_m = 10 * time_s - starts_m[step]
    track = Track(route, time_s * 1.0, roads.position(route[step], offset_m), step, offset_m)
    trip = Trip("d", "t", datetime.fromtimestamp(0, UTC), Fixes(track.time_s, track.xy_m), route, starts_m[:-1] / 10)
    return ObservedTrip(trip, Match(route[step], offset_m, np.ones(len(step)), *[np.empty(0)] * 4), (track,))


def queue_on(roads, street, *, stands=(0, 9999), reported=None, tail_m=0.0, head_m=400.0):
    (edge,) = edges_named(roads, street)
    feed, truth = (
        Stretches.of_rows(np.array([[0, edge, tail_m, head_m, *span]], float)) for span in (reported or stands, stands)
    )
    return TimedJams(["j"], np.array([edge]), np.ones(1), np.array([-np.inf]), [Day(0, feed, truth)])


def says(roads, *calls):
    """Each call is a second and the paths from then on, as (weight, streets...)."""
    log = LogWriter(roads)
    for second, *paths in calls:
        routes = [edges_named(roads, *streets) for _, *streets in paths]
        log.add(second, routes[0][0], Forecast(routes, [weight for weight, *_ in paths]))
    return log.finish()


def prepare(roads, observed, jams, log):
    conditions = Conditions(jams, roads.length_m / 10, 10.0)

    def warner(piece, horizons_s, thresholds):
        queues = jams.reported(piece.track)
        return first_warnings(roads, piece.travel_s(conditions), log, piece.believed, queues, horizons_s, thresholds)

    return warner, prepare_pieces(roads, conditions, GRID.leads, [], [observed])


def score(roads, observed, jams, log, horizon_s=120, threshold=0.5, lead_s=60):
    warner, pieces = prepare(roads, observed, jams, log)
    table = list_encounters(
        warner, pieces, [[Rule(horizon_s, threshold)] * 3] * len(pieces), GRID, lambda _: jams.weight
    )
    return table[table["lead_s"] == lead_s]


def outcomes(*arguments, **rule):
    table = score(*arguments, **rule)
    return [(OUTCOMES[row.outcome], NEVER if np.isnan(row.warned_s) else row.warned_s) for row in table.itertuples()]


@pytest.fixture
def trip(roads):
    return drive(roads, "Far", "Near", "Beyond")


@pytest.fixture
def sure(roads):
    return says(roads, (0, (1.0, "Far", "Near", "Beyond", "Side")))


def test_a_warning_comes_when_the_queue_enters_the_horizon(roads, trip, sure):
    (row,) = score(roads, trip, queue_on(roads, "Near"), sure).itertuples()
    assert (OUTCOMES[row.outcome], row.warned_s, row.met_s, row.ahead_s, row.ahead_m) == (
        "correct",
        130,
        250,
        120,
        1200,
    )


def test_the_distance_is_to_the_tail(roads, trip, sure):
    (row,) = score(roads, trip, queue_on(roads, "Near", tail_m=200), sure).itertuples()
    assert (row.warned_s, row.met_s) == (150, 270)


@pytest.mark.parametrize(("second", "outcome"), [(190, "correct"), (191, "too_late")])
def test_the_deadline_is_the_lead_before_the_meeting(roads, trip, second, outcome):
    log = says(roads, (0, (1.0, "Far")), (second, (1.0, "Far", "Near")))
    assert outcomes(roads, trip, queue_on(roads, "Near"), log) == [(outcome, second)]
    assert outcomes(roads, trip, queue_on(roads, "Near"), log, lead_s=15) == [("correct", second)]


def test_never_warning_is_too_late_and_one_error_per_jam_met(roads, trip):
    counts = weighted_counts(score(roads, trip, queue_on(roads, "Near"), says(roads))).sum()
    assert (counts["too_late"], counts["never"]) == (1, 1)
    assert errors_per_jam_met(counts["correct"], counts["false"], counts["too_late"]) == 1


def test_weights_add_up_and_must_exceed_the_threshold(roads, trip):
    log = says(roads, (0, (0.1, "Far", "Near"), (0.2, "Far", "Near", "Beyond"), (0.7, "Far")))
    assert outcomes(roads, trip, queue_on(roads, "Near"), log, threshold=0.25) == [("correct", 130)]
    assert outcomes(roads, trip, queue_on(roads, "Near"), log, threshold=0.3) == [("too_late", NEVER)]


def test_a_path_that_enters_a_queue_twice_counts_once(roads, trip):
    log = says(roads, (0, (0.3, "Far", "Near", "Beyond", "Side", "Near")))
    assert outcomes(roads, trip, queue_on(roads, "Near"), log, horizon_s=900) == [("too_late", NEVER)]


def test_a_warning_of_a_queue_on_another_road_is_false_and_silence_is_not_counted(roads):
    trip, jams = drive(roads, "Beyond", "Back"), queue_on(roads, "Side")
    assert outcomes(roads, trip, jams, says(roads, (0, (1.0, "Beyond", "Side")))) == [("false", 120)]
    assert outcomes(roads, trip, jams, says(roads, (0, (1.0, "Beyond", "Back")))) == []


def test_a_queue_reported_after_the_deadline_is_unwarnable_for_all(roads, trip, sure):
    assert outcomes(roads, trip, queue_on(roads, "Near", reported=(190, 9999)), sure) == [("correct", 190)]
    late = queue_on(roads, "Near", reported=(191, 9999))
    assert outcomes(roads, trip, late, sure) == [("unwarnable", 191)]
    assert outcomes(roads, trip, late, says(roads)) == [("unwarnable", NEVER)]


def test_a_queue_that_dissolves_first_is_cleared_for_all(roads, trip, sure):
    jams = queue_on(roads, "Near", stands=(0, 250))
    assert outcomes(roads, trip, jams, sure) == [("cleared", 130)]
    assert outcomes(roads, trip, jams, says(roads)) == [("cleared", NEVER)]


def test_a_queue_behind_the_car_gives_no_warning(roads, trip, sure):
    assert outcomes(roads, trip, queue_on(roads, "Far", stands=(41, 9999)), sure) == []


def test_a_meeting_is_behind_a_turn_if_one_lies_after_the_deadline(roads):
    trip = drive(roads, "Beyond", "Side")
    assert score(roads, trip, queue_on(roads, "Side", tail_m=500, head_m=800), says(roads))["behind_turn"].item()
    assert not score(roads, trip, queue_on(roads, "Side", tail_m=700, head_m=800), says(roads))["behind_turn"].item()


def test_standing_jams_weigh_by_length_and_traffic(roads, trip, sure):
    traffic = np.zeros(len(roads))
    traffic[edges_named(roads, "Near", "Beyond")] = 12, 1
    jams = StandingJams.on_all_edges(roads, traffic)

    table = score(roads, trip, jams, sure)

    weights = dict(zip(roads.street[jams.edge[table["jam"]]], table["weight"], strict=True))
    assert weights["Near"] / weights["Beyond"] == pytest.approx(12 * 500 / 2400)
    assert sorted(table["met_s"]) == [250, 300]


def test_nothing_is_scored_across_a_gap_in_the_truth(roads, trip, sure):
    cut_short = drive(roads, "Far", seconds=240)
    jams = queue_on(roads, "Near")
    assert outcomes(roads, cut_short, jams, sure) == [("false", 130)]
    assert outcomes(roads, replace(trip, truth=cut_short.truth), jams, sure) == []


def test_radius_warns_of_a_queue_on_any_road(built_roads):
    roads = built_roads
    trip, jams = drive(roads, "Far"), queue_on(roads, "Side", head_m=900)
    (piece,) = prepare(roads, trip, jams, None)[1]
    rules = np.array([50.0, 100.0]), np.array([0.5, 1.0])
    warned = Radius().warnings(roads, 10.0, piece.believed, jams.reported(piece.track), *rules)
    assert warned.time_s.ravel() == pytest.approx([200, NEVER, 150, NEVER], abs=2)


@pytest.mark.parametrize(
    ("street", "tail_m", "warned_s"),
    [("Near", 100, [210, 160]), ("Far", 2000, [150, 100]), ("Side", 0, [NEVER, NEVER])],
)
def test_upstream_goes_by_the_road_and_not_by_the_straight_line(built_roads, street, tail_m, warned_s):
    roads = built_roads
    jams = queue_on(roads, street, tail_m=tail_m, head_m=tail_m + 300)
    (piece,) = prepare(roads, drive(roads, "Far"), jams, None)[1]
    rules = np.array([50.0, 100.0]), np.array([0.5])
    warned = Upstream().warnings(roads, 10.0, piece.believed, jams.reported(piece.track), *rules)
    assert (warned.time_s.ravel().tolist() or [NEVER, NEVER]) == pytest.approx(warned_s, abs=2)


def test_upstream_sees_further_when_a_longer_horizon_follows_a_short_one(built_roads):
    roads = built_roads
    jams = queue_on(roads, "Back")  # 5,400 m from the start
    (piece,) = prepare(roads, drive(roads, "Far"), jams, None)[1]
    given = roads, 10.0, piece.believed, jams.reported(piece.track)
    warned = [Upstream().warnings(*given, np.array([s]), np.zeros(1), jams.ever_reported) for s in (50.0, 500.0)]
    assert [own.time_s.min(initial=NEVER) for own in warned] == pytest.approx([NEVER, 40], abs=2)


def test_upstream_does_not_warn_a_car_that_drives_away_though_a_way_leads_round(built_roads):
    roads = built_roads
    jams = queue_on(roads, "Far", tail_m=0, head_m=100)
    (piece,) = prepare(roads, drive(roads, "Near"), jams, None)[1]
    warned = Upstream(20_000).warnings(roads, 10.0, piece.believed, jams.reported(piece.track), np.ones(1), np.zeros(1))
    assert not len(warned.jams)


def test_a_warning_waits_until_the_matcher_is_sure(roads):
    trip, jams = drive(roads, "Far", "Near"), queue_on(roads, "Near")
    unsure = replace(trip, match=replace(trip.match, confidence=np.where(trip.truth[0].time_s < 170, 0.6, 1)))
    sure = says(roads, (0, (1, "Far", "Near")))
    assert outcomes(roads, trip, jams, sure) == [("correct", 130)]
    assert outcomes(roads, unsure, jams, sure) == [("correct", 170)]


@given(st.floats(0, 1), st.integers(0, 300), st.sampled_from(GRID.thresholds), st.sampled_from(range(6)))
def test_the_tally_of_all_rules_agrees_with_scoring_one(roads, weight, second, threshold, horizon):
    trip, jams = drive(roads, "Far", "Near"), queue_on(roads, "Near")
    log = says(roads, (second % 250, (weight, "Far", "Near")))
    total = tally(*prepare(roads, trip, jams, log), [1], GRID, lambda _: jams.weight)

    counts = weighted_counts(score(roads, trip, jams, log, GRID.horizons_s[0, horizon], threshold)).sum()
    assert total.correct[1, 0, horizon, GRID.thresholds.tolist().index(threshold)] == counts["correct"]


def test_a_rule_is_chosen_on_the_given_half_alone_and_within_a_budget():
    total = Tally.empty(GRID)
    total.met[:], total.driven_km[:] = 10, 100
    at = GRID.thresholds.tolist().index
    total.correct[0, 0, 1, at(0.3)], total.false[0, 0, 1, at(0.3)] = 9, 2
    total.correct[0, 0, 2, at(0.6)], total.false[0, 0, 2, at(0.6)] = 6, 1
    total.correct[1, 0, 5, at(0.9)] = 10

    assert best_rule(GRID, total, WarningSettings(), 0, [0]) == (90, 0.3)
    assert best_rule(GRID, total, WarningSettings(), 0, [1]) == (240, 0.9)
    assert best_rule(GRID, total, WarningSettings(false_per_100km=1), 0, [0]) == (120, 0.6)
    assert best_rule(GRID, total, WarningSettings(threshold=0.6), 0, [0]) == (120, 0.6)


def test_each_resample_of_the_drivers_chooses_its_own_rules():
    """Two drivers in the first half favour different rules, and the one in the second half is scored by the winner."""
    tallies, (low, high) = [Tally.empty(GRID) for _ in range(3)], (4, 12)
    for total, half, correct in zip(tallies, (0, 0, 1), ((9, 5), (5, 8), (7, 2)), strict=True):
        total.met[half], total.correct[half, 0, 1, [low, high]] = 10, correct
    draws = np.array([[1, 1, 1], [0, 2, 1]], float).T

    counts = counts_by_own_rules(GRID, tallies, WarningSettings(), 0, draws)

    assert counts.T.tolist() == [[14 + 7, 0, 9], [10 + 2, 0, 18]]


def test_a_budget_that_no_rule_keeps_is_kept_by_never_warning(roads, trip, sure):
    total = Tally.empty(GRID)
    total.met[:], total.driven_km[:], total.correct[:], total.false[:] = 10, 100, 9, 6

    rule = best_rule(GRID, total, WarningSettings(false_per_100km=5), 0, [0])

    assert outcomes(roads, trip, queue_on(roads, "Near"), sure, threshold=rule.threshold) == [("too_late", NEVER)]
    assert best_rule(GRID, total, WarningSettings(false_per_100km=6), 0, [0]).threshold < 1


def test_calibration_compares_chances_with_what_was_driven(roads):
    trip, quality = drive(roads, "Beyond", "Side"), Quality()
    log = says(roads, (150, (0.75, "Beyond", "Side"), (0.25, "Beyond", "Back")))
    (piece,) = prepare(roads, trip, queue_on(roads, "Side"), log)[1]

    quality.add(roads, roads.length_m / 10, piece, log)

    assert quality.summary()["calibration_error"] == pytest.approx(0.25)
    assert quality.summary()["brier_skill"] == pytest.approx(1 - 2 * 0.25**2)


def test_route_overlap_is_the_shared_length_over_that_of_both_routes(roads):
    trip, quality = drive(roads, "Beyond", "Side"), Quality()
    log = says(roads, (0, (0.25, "Beyond", "Side"), (0.75, "Beyond", "Back")))
    (piece,) = prepare(roads, trip, queue_on(roads, "Side"), log)[1]

    quality.add(roads, roads.length_m / 10, piece, log)

    overlap = quality.accuracy().query("by == 'share'").set_index("at")["route_overlap"]
    assert overlap[0.5] == pytest.approx(2400 / (2400 + 900 + 3400))
    assert overlap[0.9] == 0


@pytest.mark.parametrize("cluster", [0, 1])
def test_intervals_cover_the_truth_when_drivers_or_jams_differ(cluster):
    rng, covered = np.random.default_rng(cluster), []
    bootstrap = Bootstrap(40, 40, seed=0)
    for _ in range(100):
        cells = rng.integers(40, size=(2, 1500))
        late = rng.random(1500) < rng.beta(1, 3, 40)[cells[cluster]]
        low, high = interval(bootstrap.totals(*cells, late * 1.0) / bootstrap.totals(*cells, np.ones(1500)))
        covered.append(low < 0.25 < high)
    assert np.mean(covered) >= 0.9
