"""Compare the example predictors with a published one, from Python."""

from pathlib import Path

from experiments.queue_warning import run

HERE = Path(__file__).parent

if __name__ == "__main__":  # workers import this file
    results = run(
        HERE / "bridge.toml",
        predictors=[
            "markov",
            f"{HERE}/usual_place.py:UsualPlace",
            f"last_time={HERE}/same_again.py:SameAgain(memory=1)",
            f"last_ten={HERE}/same_again.py:SameAgain(memory=10)",
        ],
        settings={"gnss.profile": "open_sky"},
    )
    print(results.scores[["predictor", "correct", "false", "too_late", "errors_per_jam_met"]])
    print(results.comparisons.query("lead_s == 60 and against == 'markov'")[["predictor", "difference", "real"]])
