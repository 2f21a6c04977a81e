"""Ten times 10-fold cross-validation of one vehicle."""

import numpy as np
import pandas as pd

from predictors.methods.hmm import Hmm
from predictors.methods.markov import Markov
from scenarios.records import Bools, Floats, Ints
from scenarios.seeds import stream

FOLDS = REPEATS = 10
MODELS = ("Markov", "HMM", "abstaining", "and no prior", "and weekdays shuffled")
"""After the study's two, the HMM with one departure from its description after another."""
METRICS = ("precision", "recall", "F1")
_NO_PREDICTION = -1


def cross_validate(trips: pd.DataFrame, seed: int) -> Floats:
    """Indexed by fold, model and metric."""
    random = stream(seed, "folds", str(trips.vehicle.iloc[0]))
    cells, ends = np.unique(trips[["origin", "destination"]].to_numpy(), return_inverse=True)
    (origins, destinations), weekdays = ends.reshape(-1, 2).T, trips.weekday.to_numpy(np.int64)
    scores = []
    for _ in range(REPEATS):
        fold_of, shuffled = random.permutation(len(trips)) % FOLDS, random.permutation(weekdays)
        for test in (fold_of == fold for fold in range(FOLDS)):
            learned = origins[~test], destinations[~test], len(cells)
            predictions = [
                Markov().transitions(*learned)[origins[test]].argmax(axis=1),
                Hmm().posteriors(weekdays[~test], *learned)[weekdays[test], origins[test]].argmax(axis=1),
                _abstaining(Hmm().posteriors(weekdays[~test], *learned), weekdays, origins, test),
                _abstaining(Hmm().emissions(weekdays[~test], *learned), weekdays, origins, test),
                _abstaining(Hmm().emissions(shuffled[~test], *learned), shuffled, origins, test),
            ]
            scores.append([weighted_scores(destinations[test], prediction) for prediction in predictions])
    return np.array(scores)


def weighted_scores(truth: Ints, predictions: Ints) -> Floats:
    """Precision, recall and F1 of each destination, averaged by how often it is the true one."""
    # scikit-learn's takes a millisecond a call, which would be nearly all of this study's time.
    classes = np.unique(truth)
    is_true, is_predicted = truth[:, None] == classes, predictions[:, None] == classes
    hits, true, predicted = (is_true & is_predicted).sum(axis=0), is_true.sum(axis=0), is_predicted.sum(axis=0)
    scores = hits / np.maximum(predicted, 1), hits / true, 2 * hits / (true + predicted)
    return np.asarray(np.average(scores, axis=1, weights=true))


def _abstaining(table: Floats, weekdays: Ints, origins: Ints, test: Bools) -> Ints:
    """No prediction for a weekday and origin that training never saw together."""
    seen = np.zeros(table.shape[:2], bool)
    seen[weekdays[~test], origins[~test]] = True
    return np.where(seen, table.argmax(axis=2), _NO_PREDICTION)[weekdays[test], origins[test]]
