from itertools import pairwise

import numpy as np
import pytest

from agents.commute import find_commutes
from experiments.pipeline.planning import plan_trips
from experiments.workers import InProcess
from scenarios.errors import InputError
from scenarios.scenario_file import load_scenario
from tests.support.small_maps import city_of, grid_map

ANN = {
    "name": "Ann O'Neil",
    "home": {"lon": -29.9812, "lat": 0.0012},
    "work": {"street": "Street 12"},
    "leaves": "7:40",
    "returns": "16:45",
}
WEST, EAST = {"lon": -30.0, "lat": 0.0176}, {"lon": -29.9624, "lat": 0.0176}


def with_named(*named, **settings):
    given = {"drivers.count": 0, "drivers.named": list(named), "days.history": 14, "days.test": 7}
    return load_scenario(settings=given | settings)


def trips_of(city, scenario):
    return list(plan_trips(city, scenario, InProcess()))


def commutes_at(trips, clock_h):
    return [trip for trip in trips if abs(trip.depart_s - 3600 * clock_h) <= 241 and trip.day % 7 < 5]


def test_a_named_driver_commutes_on_every_weekday_and_has_a_life_besides(town, roads):
    scenario = with_named(ANN, **{"drivers.move_share": 1, "drivers.new_job_share": 1, "drivers.regularity": 0.2})
    trips = trips_of(town, scenario)

    there, back = commutes_at(trips, 7 + 40 / 60), commutes_at(trips, 16.75)
    assert [trip.day for trip in there] == [trip.day for trip in back] == [day for day in range(21) if day % 7 < 5]
    assert {tuple(roads.street[trip.route[[0, -1]]]) for trip in there} == {("Bridge Avenue", "Street 12")}
    assert {tuple(roads.street[trip.route[[-1, 0]]]) for trip in back} == {("Bridge Avenue", "Street 12")}
    assert len(trips) > len(there) + len(back)
    for one, then in pairwise(trips):
        assert (one.day, one.depart_s) < (then.day, then.depart_s)
    assert {trip.driver for trip in trips} == {"Ann O'Neil"}
    assert trips[0].name == "Ann_O_Neil-0-0"


def test_naming_a_driver_changes_no_drawn_drivers_trips(town):
    alone, beside = (trips_of(town, with_named(*named, **{"drivers.count": 3})) for named in ([], [ANN]))
    assert [(t.name, t.depart_s) for t in alone] == [(t.name, t.depart_s) for t in beside if t.driver != ANN["name"]]


def test_places_with_a_share_are_alternatives_and_the_others_are_always_passed(town, roads):
    via = [{"street": "Street 4"}, WEST | {"share": 0.7}, EAST | {"share": 0.3}]
    scenario = with_named(ANN | {"via": via}, **{"days.history": 200})
    (commute,), trips = find_commutes(roads, scenario.drivers), trips_of(town, scenario)
    always, west, east = (point.there for point in commute.via)

    for clock_h, order in ((7 + 40 / 60, 1), (16.75, -1)):
        routes = [trip.route[::order] for trip in commutes_at(trips, clock_h)]
        by_west, by_east = (np.array([np.isin(route, side).any() for route in routes]) for side in (west, east))
        assert (by_west ^ by_east).all()
        assert by_west.mean() == pytest.approx(0.7, abs=0.1)
        for route in routes:
            assert roads.is_connected(route[::order])
            assert np.flatnonzero(np.isin(route, always))[0] < np.flatnonzero(np.isin(route, west + east))[0]


def test_the_way_back_takes_the_other_carriageway(tmp_path):
    carriageway = {"highway": "primary", "name": "Boulevard", "oneway": "yes"}
    points = {10: (1300, -10), 11: (1300, 1010), 12: (1270, 20), 13: (1270, 980)}
    city = city_of(grid_map(points, [((3, 10, 11, 9), carriageway), ((9, 13, 12, 3), carriageway)]), tmp_path)
    driver = ANN | {"home": {"street": "Row 0"}, "work": {"street": "Row 2"}}

    trips = trips_of(city, with_named(driver | {"via": {"street": "Boulevard", "direction": "north"}}))

    there, back = ({edge for edge in trip.route if city.roads.street[edge] == "Boulevard"} for trip in trips[:2])
    assert len(there) == len(back) == 1
    assert there != back


def test_a_night_shift_comes_home_the_next_morning(town, roads):
    trips = trips_of(town, with_named(ANN | {"leaves": "21:30", "returns": "06:00"}))

    week = [(t.day, round(t.depart_s / 1800) / 2) for t in trips if "Street 12" in roads.street[t.route[[0, -1]]]][:10]
    assert week == [leg for day in range(5) for leg in ((day, 21.5), (day + 1, 6))]


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ([], "nobody who drives"),
        ([ANN, ANN | {"name": "ann o neil"}], "rename one"),
        ([ANN | {"name": "../ann"}], r"named\[0\].name = '../ann' must be"),
        ([ANN | {"name": "d007"}], "how drawn drivers are named"),
        ([ANN | {"leaves": 7}], "must be a local time of day"),
        ([ANN | {"returns": "4:30"}], "on a 24-hour clock"),
        ([ANN | {"home": "Elm Avenue"}], r"named\[0\].home = 'Elm Avenue' must be a table"),
        ([{"name": "ann", "home": WEST}], r"named\[0\].work"),
        ([ANN | {"work": {"street": "bridge"}}], r"named\[0\].work: the map has no street.*'Bridge Avenue'"),
        ([ANN | {"work": ANN["home"]}], "on one block"),
        ([ANN | {"via": [WEST | {"share": 0.7}, EAST | {"share": 0.7}]}], "add up to 1.4"),
        ([ANN | {"via": [WEST, {"stret": "Ring Road"}]}], r"no key drivers.named\[0\].via\[1\].stret.*'street'"),
    ],
)
def test_a_wrong_driver_is_refused_with_its_key_and_mend(roads, named, message):
    with pytest.raises(InputError, match=message):
        find_commutes(roads, with_named(*named).drivers)
