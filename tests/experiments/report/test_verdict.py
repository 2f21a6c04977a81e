from dataclasses import replace

import pandas as pd
import pytest

from experiments.jobs.request import conclude
from experiments.report.verdict import against_silence, ranked, standings, verdict
from experiments.report.yardsticks import EXPLANATIONS
from predictors.harness.registry import YARDSTICKS

INTERVAL = "(95% interval 0.30 to 0.50)"


def scored(results, errors, real=()):
    """Results in which the predictors have these errors, and the named ones differ really from all others."""
    scores = pd.DataFrame({"predictor": list(errors), "errors_per_jam_met": list(errors.values())})
    scores = scores.assign(
        errors_low=lambda s: s.errors_per_jam_met - 0.1, errors_high=lambda s: s.errors_per_jam_met + 0.1
    )
    pairs = pd.DataFrame(
        [(60, a, b, errors[a] - errors[b], a in real or b in real) for a in errors for b in errors if a != b],
        columns=["lead_s", "predictor", "against", "difference", "real"],
    ).astype({"real": bool})
    targets = {name: {"target": "oracle" if name == "truth" else name} for name in errors}
    return replace(results, scores=scores, comparisons=pairs, run=results.run | {"predictors": targets})


@pytest.mark.parametrize(
    ("errors", "real", "sentence"),
    [
        (
            {"c": 3, "truth": 0, "true_destination": 0.1, "b": 0.5, "a": 0.4, "radius": 2},
            ("c", "radius", "truth"),
            f"Of the predictors, a made the fewest errors, 0.40 per jam met {INTERVAL}; "
            "its advantage over c and radius is real, and that over b may be noise.",
        ),
        (
            {"a": 0.4, "b": 0.4, "c": 0.6},
            (),
            "a and b made the fewest errors, 0.40 per jam met (95% interval 0.30 to 0.50 for a); "
            "the advantage of a over c may be noise.",
        ),
        (
            {"upstream": 0.2, "a": 0.4},
            ("upstream",),
            f"a made 0.40 errors per jam met {INTERVAL}; "
            "the yardstick upstream made fewer errors, by a difference that is real.",
        ),
        (
            {"main_road": 0.4, "a": 0.4},
            (),
            f"a made 0.40 errors per jam met {INTERVAL}; the yardstick main_road made as few.",
        ),
        (
            {"radius": 3, "upstream": 2, "truth": 0},
            (),
            "Only yardsticks were scored: upstream made 2.00 and radius made 3.00 errors per jam met.",
        ),
        ({"truth": 0}, (), "Only yardsticks that see the truth were scored, so there is no verdict."),
    ],
)
def test_the_verdict_claims_what_the_paired_differences_show(results, errors, real, sentence):
    assert verdict(scored(results, errors, real)) == sentence


def test_every_yardstick_is_explained():
    assert set(EXPLANATIONS) == set(YARDSTICKS)


def test_no_yardstick_is_called_the_best(results):
    errors = {"truth": 0, "true_destination": 0.1, "upstream": 0.2, "main_road": 0.3, "a": 0.4, "b": 0.5, "c": 0.9}
    scores = ranked(scored(results, errors, ("upstream", "c")))
    assert dict(zip(scores["predictor"], standings(scores), strict=True)) == {
        "a": "best", "b": "may be as good", "c": "worse", "upstream": "better", "main_road": "may be better",
        "truth": "sees the truth", "true_destination": "sees the truth",
    }  # fmt: skip


@pytest.mark.parametrize(
    ("errors", "sentences"),
    [
        (0.4, []),
        (0.95, ["The run does not show that a beats never warning, which scores 1."]),
        (2, ["a is no better than never warning, which scores 1."]),
    ],
)
def test_the_best_is_held_against_never_warning(results, errors, sentences):
    assert against_silence(scored(results, {"a": errors, "truth": 0})) == sentences


def test_the_terminal_gives_paired_ratios_then_the_verdict_then_the_report(results, small_run, capsys):
    conclude(results, small_run)
    *lines, finding, path = capsys.readouterr().out.splitlines()
    assert (finding, path) == (verdict(results), f"Report: {small_run / 'report.html'}")
    best = results.scores.set_index("predictor").loc[["markov", "aco"], "errors_per_jam_met"].idxmin()
    pair = results.comparisons.set_index(["lead_s", "predictor", "against"]).loc[60, "radius", best]
    table = {line.split()[0]: line.rstrip() for line in lines if line.strip()}
    assert table[best].endswith("best")
    assert table["radius"].endswith(f"{pair['ratio']:.2f} ({pair['ratio_low']:.2f}-{pair['ratio_high']:.2f})")
