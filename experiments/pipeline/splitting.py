"""Splitting each real driver's trips into a past to train on and a future to test on."""

import numpy as np

from experiments.pipeline.real_trips import RealTrips
from experiments.pipeline.study import DriverTrips, Study
from scenarios.city import City
from scenarios.errors import InputError, suggestion
from scenarios.runtime import cache
from scenarios.settings.replay import ReplaySettings

# A fleet model may hold nothing later than its driver's first test, and fitting one for each would cost too much.
_FLEET_MODELS = 8


def split_by_time(real: RealTrips, city: City, settings: ReplaySettings, seed: int) -> Study:
    for name in (name for name in settings.drivers or () if name not in real.drivers):
        raise InputError(f"replay.drivers: the traces have no driver '{name}'.{suggestion(name, real.drivers)}")
    table, test_from_s, tested = real.table, {}, []
    for number, name in enumerate(real.drivers):
        start_s, connected_m = table.start_s[table.driver == number], table.connected_m[table.driver == number]
        first_test = int(len(start_s) * settings.history_share)
        has_tests = len(start_s) >= settings.least_trips and connected_m[first_test:].any()
        test_from_s[name] = float(start_s[first_test]) if has_tests else np.inf
        if has_tests and name in (settings.drivers or (name,)):
            tested.append(name)
    if not tested:
        raise InputError(
            f"No driver has {settings.least_trips} trips or more with the last of them on the map, so there is nothing "
            "to test on. Give more trips of each driver, or lower replay.least_trips."
        )
    starts_s = np.sort([at_s for at_s in test_from_s.values() if at_s < np.inf])
    cuts_s = np.unique(np.quantile(starts_s, np.arange(_FLEET_MODELS) / _FLEET_MODELS, method="lower"))
    drivers = {
        name: DriverTrips(name, real.folder / str(number), at_s, float(cuts_s[cuts_s <= at_s][-1]))
        for number, (name, at_s) in enumerate(test_from_s.items())
    }
    key = cache.digest(real.key, test_from_s)
    return Study(key, city, drivers, tuple(tested), seed)
