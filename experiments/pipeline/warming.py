"""Compiling the matcher and the predictors in one worker while others drive, where each would later do it itself."""

from collections.abc import Sequence

from predictors.contract import Past
from predictors.harness.registry import BUILT_IN, DEFAULT, Spec
from predictors.harness.running import DriverPredictor
lazy from predictors.harness.checking.village import household, village

_DAYS = 8


def warm_up(specs: Sequence[Spec]) -> None:
    """Only numba's cache keeps anything of this. The default predictors are known to be quick."""
    roads = village()
    own = household(roads, "first", _DAYS)
    trips = [past.trip for past in own[:-2]]
    for name in (spec.target for spec in specs if spec.target in DEFAULT and spec.target in BUILT_IN):
        predictor = Spec.parse(name).make()
        driver = DriverPredictor(predictor, Past(roads, trips, predictor.fit_fleet(roads, trips)))
        driver.forecast_and_learn(own[-2:])
