"""The checks on predictors' settings, and what a plug-in inherits of them."""

from dataclasses import dataclass

import numpy as np
import pytest

from predictors.composition import DestinationPredictor
from predictors.methods.ensemble import ForestBlstm


@dataclass(frozen=True, kw_only=True)
class PlugIn(DestinationPredictor):
    radius_m: float = 300.0
    loosely_typed: np.ndarray = None

    def fit_destinations(self, history):
        return None

    def chances(self, learned, state, now):
        return np.zeros(len(state.history.places))


def test_a_plug_in_keeps_the_inherited_limits_and_its_own_settings_are_free():
    assert PlugIn(loosely_typed="text", min_points=np.int64(3), evaporation=0).radius_m == 300
    with pytest.raises(ValueError, match=r"^radius_m should be greater than or equal to 1, not 0$"):
        PlugIn(radius_m=0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trees": True}, "trees should be a valid integer, not True"),
        ({"excess": "0.2"}, "excess should be a valid number, not '0.2'"),
        ({"units": 2000}, "units should be less than or equal to 1024, not 2000"),
        ({"refit_days": float("inf")}, "refit_days should be a finite number, not inf"),
        ({"scaled": 1}, "scaled should be true or false, not 1"),
        ({"blstm_from": 3}, "blstm_from should be at least forest_until, 40, not 3"),
    ],
)
def test_the_settings_of_every_base_are_checked(settings, message):
    with pytest.raises(ValueError, match=message):
        ForestBlstm(**settings)
