"""Train the matcher's confidence, and check its calibration on other drivers.

python -m benchmarks.train_confidence VED_FOLDER ANN_ARBOR_MAP [check]

It learns from the VED vehicles whose id is divisible by 4, where the offline match stands for the truth, and from
simulated trips of a development seed under each GNSS profile. It is checked on other vehicles and another map.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier

from experiments.jobs.simulation import simulate_trips
from experiments.pipeline.observing import receiver_for
from experiments.pipeline.real_trips import REAL_SIGMA_M, real_trips
from experiments.pipeline.study import Study
from experiments.pipeline.timings import Timings
from experiments.report.terminal import print_table
from experiments.scoring.observed import ObservedTrip
from experiments.workers import Workers
from predictors.matching import Matcher
from predictors.matching.confidence import WEIGHTS, confidence
from scenarios.records import NO_EDGE, Bools, Fixes, Floats, Track
from scenarios.scenario_file import load_scenario
from scenarios.settings.gnss import GNSS_PROFILES

Examples = tuple[Floats, Bools]

SEED = 100
SIZE = {"drivers.count": 80, "days.history": 7, "days.test": 1, "jams.per_day": 0}
PROFILES = GNSS_PROFILES | {"urban, every 5 s": GNSS_PROFILES["urban"].model_copy(update={"interval_s": 5})}
UNITS = 24
SURE_MARGIN, SURE_EVERY = 1.5, 8
BINS = (0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.99, 1)


def examples(matcher: Matcher, trips: Iterable[tuple[Fixes, Sequence[Track]]]) -> Examples:
    """The evidence at each fix on an edge while the truth is known, and whether the true route holds that edge."""
    features, right = [], []
    for fixes, truth in trips:
        matching = matcher.start()
        matching.extend(fixes)
        edge, evidence = matching.match.edge, matching.evidence()
        for track in truth:
            known = (edge != NO_EDGE) & (track.time_s[0] <= fixes.time_s) & (fixes.time_s <= track.time_s[-1])
            features.append(evidence[known].astype(np.float32))
            right.append(np.isin(edge[known], track.route))
    return np.concatenate(features), np.concatenate(right)


def simulated_examples(study: Study) -> Iterator[tuple[str, Examples]]:
    trips = [observed for driver in study.drivers.values() for observed in driver.trips()]
    for name, profile in PROFILES.items():
        seen = (
            (receiver_for(profile, SEED, one.trip.name).observe(one.truth[0].time_s, one.truth[0].xy_m), one.truth)
            for one in trips
        )
        yield name, examples(Matcher(study.city.roads, profile.sigma_m), seen)


def train(parts: Iterable[Examples]) -> None:
    features, right = map(np.concatenate, zip(*parts, strict=True))
    # Most fixes leave no doubt, and a few of them can stand for the rest.
    is_sure = (features[:, 0] > SURE_MARGIN) & right
    kept = ~is_sure | (np.arange(len(right)) % SURE_EVERY == 0)
    network = MLPClassifier((UNITS,), batch_size=1024, learning_rate_init=0.01, alpha=1e-3, random_state=0)
    for rate in (0.01, 0.002, 0.0003):
        network.set_params(learning_rate_init=rate, warm_start=True, max_iter=6)
        network.fit(features[kept], right[kept], sample_weight=np.where(is_sure[kept], SURE_EVERY, 1))
    layers = network.coefs_[0], network.intercepts_[0], network.coefs_[1][:, 0], network.intercepts_[1]
    names = "hidden", "hidden_bias", "output", "output_bias"
    np.savez(WEIGHTS, **{name: layer.astype(float) for name, layer in zip(names, layers, strict=True)})


def calibration(name: str, features: Floats, right: Bools) -> dict[str, object]:
    chances = confidence(features.astype(float))
    bins = pd.DataFrame({"said": chances, "right": right}).groupby(pd.cut(chances, BINS), observed=False).mean()
    skill = 1 - np.mean((chances - right) ** 2) / (right.var() or np.nan)
    shares = {f"to {at.right:g}": f"{row.said:.2f}: {row.right:.2f}" for at, row in bins.iterrows()}
    return {"": name, "right": round(right.mean(), 3), "Brier skill": round(skill, 2)} | shares


def main(traces: Path, osm: Path, *, only_check: bool = False) -> None:
    with Workers() as workers:
        city_study, town_study = (
            simulate_trips(load_scenario(name, osm=file, settings=SIZE, seed=SEED), workers, Timings()).study
            for name, file in (("ann_arbor", osm), ("demo", None))
        )
        real = real_trips(traces, city_study.city, "default", workers)

    def of_vehicles(remainder: int) -> Examples:
        trips: list[ObservedTrip] = [
            trip for name in real.drivers if int(name) % 4 == remainder for trip in real.load(name)[::2]
        ]
        return examples(Matcher(city_study.city.roads, REAL_SIGMA_M), ((one.trip.fixes, one.truth) for one in trips))

    if not only_check:
        train([of_vehicles(0), *(part for _, part in simulated_examples(city_study))])
        print(f"Wrote {WEIGHTS}. Run this again with `check` to see its calibration.")
        return
    parts = [("VED", of_vehicles(2)), *simulated_examples(town_study)]
    print_table("Mean confidence: share right", pd.DataFrame([calibration(name, *part) for name, part in parts]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]), only_check=sys.argv[3:] == ["check"])
