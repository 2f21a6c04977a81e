"""Effects worked out on paper."""

import numpy as np
import pandas as pd
import pytest

from experiments.closed_loop.effects import Clusters, Pair, effect_rows
from experiments.closed_loop.pairs import Traffic

LOST = np.nan


def traffic(cars, longest_m, meetings=(), warnings=()):
    """`cars` gives seconds and metres by name, whose first letter is its driver's."""
    rows = [(name, "run", "" if "/" in name else name[0], 100, *rest) for name, rest in cars.items()]
    return Traffic(
        pd.DataFrame(rows, columns=["car", "run", "driver", "began_s", "took_s", "driven_m"]).set_index("car"),
        pd.DataFrame(meetings, columns=["car", "jam", "speed_mps"]),
        pd.DataFrame({"run": "run", "start_s": [0, 5000], "end_s": [900, 5900], "longest_m": longest_m}, ["j", "k"])
        .rename_axis("jam"),
        pd.DataFrame(warnings, columns=["car", "jam", "time_s", "heeded", "detour"]).astype({"heeded": bool}),
    )  # fmt: skip


def test_effects_are_paired_and_a_trip_lost_in_either_run_is_left_out_of_both():
    unwarned = traffic(
        {"a1": (900, 4000), "a2": (300, 3000), "a3": (500, 3000), "b1": (600, 2000), "b2": (LOST, LOST)}
        | {"b3": (300, 1000), "c1": (400, 2000), "run/j.0": (500, LOST), "run/j.1": (LOST, LOST)},
        [400, 200],
        meetings=[("a1", "j", 14.0), ("a3", "j", 15.0), ("b1", "j", 13.0), ("c1", "j", 12.0)],
    )
    warned = traffic(
        {"a1": (300, 5000), "a2": (420, 3500), "a3": (LOST, LOST), "b1": (600, 2000), "b2": (100, 900)}
        | {"b3": (330, 1000), "c1": (340, 2000), "run/j.0": (380, LOST), "run/j.1": (50, LOST)},
        [300, 200],
        meetings=[("b1", "j", 9.0), ("c1", "j", 12.0)],
        warnings=[
            *(("a1", "j", 1, True, (7, 8)), ("a1", "k", 2, False, None), ("a2", "j", 1, True, (9,))),
            *(("a3", "j", 1, True, (7,)), ("b1", "j", 1, True, None), ("b3", "k", 1, False, None)),
        ],
    )
    pair = Pair(unwarned, warned, ["a", "b"], Clusters(["a", "b", "c"], ["j", "k"], 0))

    effects = pair.time_saved() | pair.detours() | pair.queues() | pair.account()
    effects |= pair.false_warnings({("a1", "j"), ("a3", "j"), ("b1", "j")})

    assert {name: value for name, value, _, _ in effect_rows(effects)} == pytest.approx(
        {
            "minutes_saved_per_equipped_driver": 7.5 / 2,
            "minutes_saved_for_everyone": 10.5,
            "minutes_saved_per_equipped_trip": 7.5 / 4,
            "minutes_saved_per_unequipped_trip": 1,
            "minutes_saved_per_background_trip": 2,
            "minutes_saved_per_trip_of_everyone": 10.5 / 6,
        }
        | {"warnings": 5, "detours": 2, "same_street_share": 0.5}
        | {"minutes_saved_per_detoured_trip": 4, "km_added_per_detoured_trip": 0.75}
        | {"queue_m_unwarned": 300, "queue_m_warned": 250, "queue_m_change": -50}
        | {"meetings_unwarned": 2, "meetings_warned": 1, "meetings_change": -1}
        | {"tail_speed_mps_unwarned": 13, "tail_speed_mps_warned": 9, "tail_speed_mps_change": -4}
        | {"false_warnings": 3, "false_warnings_alone": 2}
        | {"minutes_lost_to_false_warnings": 2, "km_lost_to_false_warnings": 0.5}
        | {"minutes_lost_per_false_warning": 1, "km_lost_per_false_warning": 0.25}
        | {"equipped_drivers": 2, "trips_paired": 5, "trips_left_out": 2}
        | {"background_trips_paired": 1, "background_trips_left_out": 1}
    )


@pytest.mark.parametrize("alike_by", ["driver", "jam"])
def test_many_cars_that_fare_alike_count_as_one_cluster(alike_by):
    names, rng = [f"n{number}" for number in range(100)], np.random.default_rng(0)
    saved, cluster = rng.normal(size=100), np.repeat(np.arange(100), 50)
    rows = pd.DataFrame({"driver": "", "jam": rng.choice(names, 5000)} | {alike_by: np.array(names)[cluster]})

    ((_, _, low, high),) = effect_rows({"saved": Clusters(names, names, 0).mean(rows, saved[cluster])})

    assert high - low == pytest.approx(2 * 1.96 * saved.std() / np.sqrt(100), rel=0.15)
