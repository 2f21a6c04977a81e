import numpy as np
import pytest

from experiments.pipeline.fleet_trips import FleetTrips
from experiments.pipeline.study import DriverTrips, Study
from experiments.scoring.observed import ObservedTrip
from predictors.harness.checking.village import household, village
from scenarios.runtime.cache import write_record


@pytest.mark.parametrize(("ended", "count"), [(0, 0), (1, 1), (99, 16)])
def test_the_fleet_is_the_history_in_the_order_of_its_ends(tmp_path, town, ended, count):
    trips = {name: household(village(), name, 3) for name in ("first", "second")}
    trips["second"] = [*trips["second"][1:], trips["first"][-1]]
    for name, own in trips.items():
        write_record(tmp_path / name, [ObservedTrip(trip, match, ()) for trip, match in own])
    study = Study("key", town, {name: DriverTrips(name, tmp_path / name, np.inf, np.inf) for name in trips}, (), 0)
    expected = sorted(study.history(), key=lambda trip: trip.end_s)[:ended]

    fleet = FleetTrips(study, expected[-1].end_s if expected else 0)

    assert len(fleet) == count
    for given, trip in zip(fleet, expected, strict=True):
        assert (given.name, given.edges.tolist()) == (trip.name, trip.edges.tolist())
        assert given.fixes.time_s.tolist() == trip.fixes.time_s.tolist()
        assert given.fixes.xy_m.tolist() == trip.fixes.xy_m.tolist()
