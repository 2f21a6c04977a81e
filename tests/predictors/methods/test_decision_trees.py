import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from predictors.methods.decision_trees import grow_forest


def test_a_large_forest_agrees_with_scikit_learns_on_every_question():
    random, shape = np.random.default_rng(0), (9, 4, 7, 5)
    features = random.integers(0, shape[:3], (80, 3))
    labels = (features[:, 0] // 3 + features[:, 1] // 2 + (random.random(80) < 0.3)) % 5
    theirs = RandomForestClassifier(1000, random_state=0).fit(features, labels)
    table, importances = grow_forest(features, labels, shape, 10_000, 0)
    answers = theirs.predict_proba(np.indices(shape[:3]).reshape(3, -1).T)
    # A thousand votes have a standard error of up to 0.016.
    assert np.abs(table.reshape(-1, 5) - answers).max() < 0.06
    assert importances == pytest.approx(theirs.feature_importances_, abs=0.01)
