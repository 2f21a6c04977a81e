import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support
from typer.testing import CliRunner

from experiments.reproduce.__main__ import app
from experiments.reproduce.markov_vs_hmm.folds import weighted_scores
from experiments.reproduce.markov_vs_hmm.sampling import least_trips, read_trip_ends
from scenarios.errors import InputError

HEADER = "VehId,DayNum,last_ms,origin_lat,origin_lon,dest_lat,dest_lon"


def reproduce(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 4)), min_size=1, max_size=12))
def test_scores_are_scikit_learns_weighted_ones(pairs):
    truth, answers = np.array(pairs).T
    theirs = precision_recall_fscore_support(truth, answers, labels=range(4), average="weighted", zero_division=0)
    assert weighted_scores(truth, answers) == pytest.approx(theirs[:3])


def test_algorithm_one_gives_up_vehicles_only_for_a_better_score():
    def fleet(*counts):
        return pd.DataFrame({"vehicle": np.repeat(range(len(counts)), counts), "weekday": 0, "destination": 0})

    # With one state, 10 trips score 0.533 and 15 score 0.55, which is 0.468 if half the vehicles are lost.
    assert least_trips(fleet(15, 15)) == 15
    assert least_trips(fleet(15, 10)) == 10
    assert least_trips(fleet(9)) is None


def test_the_study_finds_what_a_weekday_is_worth(tmp_path):
    """Three cars drive north on five days of the week and south on two, always from one place."""
    rows = [
        f"{car},{day + 1.5},600000,42.28,-83.74,{42.30 if day % 7 < 5 else 42.26},-83.74"
        for car in range(3)
        for day in range(70)
    ]
    (tmp_path / "ends.csv").write_text("\n".join([HEADER, *rows]))
    printed = reproduce("markov_vs_hmm", "--data", tmp_path / "ends.csv", "--out", tmp_path / "out").stdout
    assert (tmp_path / "out/markov_vs_hmm.md").read_text() in printed
    with (tmp_path / "out/markov_vs_hmm.csv").open() as file:
        measured = {(row["figure"], row["column"]): row["measured"] for row in csv.DictReader(file)}
    assert measured["Trips kept", "100 m cells"] == "210"
    assert float(measured["Markov recall", "as described"]) == pytest.approx(5 / 7)
    assert float(measured["HMM recall", "as described"]) == pytest.approx(1)
    assert float(measured["HMM recall", "and weekdays shuffled"]) < 0.7


@pytest.mark.parametrize(
    ("row", "message"),
    [("", "no rows"), ("8,1.5,9,400,-83,42,-83", "row 1"), ("8,soon,9,42,-83,42,-83", "with numbers")],
)
def test_a_bad_table_of_ends_is_explained(tmp_path, row, message):
    (tmp_path / "ends.csv").write_text(f"{HEADER}\n{row}")
    with pytest.raises(InputError, match=message):
        read_trip_ends(tmp_path / "ends.csv")


@pytest.mark.parametrize(("study", "message"), [("tesis", "Did you mean 'thesis'"), ("markov_vs_hmm", "--data")])
def test_a_wrong_command_is_explained(study, message):
    with pytest.raises(InputError, match=message):
        reproduce(study)


def test_a_users_file_of_the_studys_name_is_not_replaced(tmp_path):
    (tmp_path / "thesis.md").write_text("mine")
    with pytest.raises(InputError, match=r"thesis\.md was not written by queuecast"):
        reproduce("thesis", "--out", tmp_path)
