"""Each rule of a map is honoured, or counted as ignored."""

import numpy as np
import pytest

from experiments.checking.findings import check_scenario
from scenarios.area import driving_side_at
from scenarios.osm.elements import Relation
from scenarios.scenario_file import load_scenario
from tests.support.small_maps import city_of, draw_map, grid_map

STREET = {"highway": "tertiary"}
# The tags of a way drawn eastwards, and the (lanes, km/h) to the east and to the west.
WAYS = [
    ({"lanes": "5", "lanes:both_ways": "1"}, (2, 40), (2, 40)),
    ({"lanes": "5", "lanes:forward": "2", "lanes:backward": "2"}, (2, 40), (2, 40)),
    ({"lanes": "4", "lanes:both_ways": "1", "lanes:backward": "2"}, (1, 40), (2, 40)),
    ({"lanes": "4", "lanes:psv:forward": "1"}, (1, 40), (2, 40)),
    ({"lanes": "4", "lanes:bus": "2"}, (1, 40), (1, 40)),
    ({"lanes": "3", "oneway": "yes", "bus:lanes": "||designated"}, (2, 40), None),
    ({"lanes": "2", "oneway": "yes", "vehicle:lanes": "yes|no|yes", "bicycle:lanes": "|designated|"}, (2, 40), None),
    ({"lanes": "3", "oneway": "yes", "lanes:psv:backward": "1"}, (2, 40), None),
    ({"lanes": "0"}, (1, 40), (1, 40)),
    ({"oneway": "-1", "lanes": "3", "maxspeed": "20 mph"}, None, (3, 32)),
    ({"oneway": "yes", "maxspeed": "70", "maxspeed:backward": "30"}, (1, 70), None),
    ({"oneway:motor_vehicle": "yes"}, (1, 40), None),
    ({"motor_vehicle:forward": "no"}, None, (1, 40)),
    ({"junction": "roundabout"}, (1, 40), None),
    ({"oneway": "reversible"}, None, None),
    *(({"access": who}, None, None) for who in ("psv", "bus", "agricultural", "forestry;delivery", "permit")),
    ({"access": "no", "motorcar": "yes"}, (1, 40), (1, 40)),
    ({"access": "yes", "motor_vehicle": "emergency"}, None, None),
    ({"access": "delivery;destination"}, (1, 40), (1, 40)),
    ({"maxspeed": "70", "maxspeed:forward": "30"}, (1, 30), (1, 70)),
    ({"maxspeed:forward": "30"}, (1, 30), (1, 40)),
    ({"maxspeed": "100;30"}, (1, 30), (1, 30)),
    ({"maxspeed": "DE:rural"}, (1, 100), (1, 100)),
    ({"maxspeed": "DE:zone:30"}, (1, 30), (1, 30)),
    ({"maxspeed:type": "GB:zone20"}, (1, 32), (1, 32)),
    ({"maxspeed": "0"}, (1, 40), (1, 40)),
    ({"maxspeed": "XY:nonsense"}, (1, 40), (1, 40)),
    ({"maxspeed": "50", "maxspeed:conditional": "30 @ (07:00-17:00)"}, (1, 50), (1, 50)),
]


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    town = grid_map()
    apart = {100 + 2 * row + end: (500 * end, -100 - 50 * row) for row in range(len(WAYS)) for end in (0, 1)}
    ways = [((100 + 2 * row, 101 + 2 * row), STREET | {"name": str(row)} | way[0]) for row, way in enumerate(WAYS)]
    others = draw_map(apart, ways)
    town.nodes |= others.nodes
    town.ways |= {100 + key: way for key, way in others.ways.items()}
    return city_of(town, tmp_path_factory.mktemp("tagged"))


@pytest.mark.parametrize("row", range(len(WAYS)), ids=[str(way[0]) for way in WAYS])
def test_a_way_gets_the_lanes_and_speeds_that_its_tags_give_cars(tagged, row):
    roads = tagged.roads
    built = {
        roads.shape(edge)[-1, 0] > roads.shape(edge)[0, 0]: (roads.lanes[edge], round(roads.speed_mps[edge] * 3.6))
        for edge in np.flatnonzero(roads.street == str(row))
    }
    assert (built.get(True), built.get(False)) == WAYS[row][1:]


def test_what_is_dropped_or_ignored_is_counted(tagged):
    assert {
        "ways dropped because their tags close them to cars: 6",
        "ways dropped because their direction changes during the day (oneway=reversible): 1",
        "ignored bans on through traffic: 1",
        "ignored lane counts that cannot be read: 1",
        "ignored speed limits that cannot be read: 2",
        "ignored conditional rules of ways: 1",
    } <= set(tagged.notes)


def dead_ends(roads):
    return sum(
        roads.next_edges(edge).tolist() == [roads.opposite[edge]] for edge in np.flatnonzero(roads.street == "Lane")
    )


@pytest.mark.parametrize("ways", [[(1, 20, 5)], [(1, 20), (20, 5)]], ids=["within a way", "between two"])
@pytest.mark.parametrize(
    ("tags", "blocks"),
    [
        ({"barrier": "bollard"}, True),
        ({"barrier": "gate", "access": "private"}, True),
        ({"barrier": "gate", "locked": "yes"}, True),
        ({"barrier": "bollard", "motor_vehicle": "yes"}, False),
        ({"barrier": "toll_booth"}, False),
    ],
)
def test_a_barrier_makes_two_dead_ends(tmp_path, ways, tags, blocks):
    town = grid_map({20: (250, 250)}, [(nodes, STREET | {"name": "Lane"}) for nodes in ways])
    town.nodes[20].tags.update(tags)
    city = city_of(town, tmp_path)
    assert dead_ends(city.roads) == 2 * blocks
    assert ("bollards, closed gates and other barriers at which roads end: 1" in city.notes) == blocks


def crossroads(tmp_path, tags, members):
    """West leads to Middle, and that to East. Two streets cross them, 500 m apart."""
    points = {1: (-500, 0), 2: (0, 0), 3: (500, 0), 4: (1000, 0)}
    points |= {5: (0, 500), 6: (0, -500), 7: (500, 500), 8: (500, -500)}
    ends = {"West": (1, 2), "Middle": (2, 3), "East": (3, 4), "North": (2, 5), "South": (2, 6)}
    ends |= {"Far North": (3, 7), "Far South": (3, 8)}
    town = draw_map(points, [(nodes, STREET | {"name": name}) for name, nodes in ends.items()])
    way = {name: key for key, name in enumerate(ends, 1)}
    for key, listed in enumerate(members, 1):
        roles = ["from", *["via"] * (len(listed) - 2), "to"]
        given = [
            ("w", way[ref], role) if ref in way else ("n", ref, role) for ref, role in zip(listed, roles, strict=True)
        ]
        town.relations[key] = Relation(given, {"type": "restriction"} | tags)
    return city_of(town, tmp_path)


def onward(roads, street):
    turns = roads.street[roads.turn_from] == street
    return set(roads.street[roads.turn_edge[turns]].tolist()) - {street}


@pytest.mark.parametrize(
    ("tags", "barred", "ignored"),
    [
        ({"restriction": "no_left_turn", "except": "psv;bicycle"}, {"North"}, None),
        ({"restriction:motorcar": "no_left_turn"}, {"North"}, None),
        ({"type": "restriction:motorcar", "restriction": "no_left_turn"}, {"North"}, None),
        ({"restriction:motor_vehicle": "only_left_turn"}, {"Middle", "South"}, None),
        ({"restriction": "no_entry"}, {"North"}, None),
        ({"restriction": "no_left_turn_on_red"}, set(), None),
        ({"restriction:hgv": "no_left_turn"}, set(), None),
        ({"type": "restriction:hgv", "restriction": "no_left_turn"}, set(), None),
        ({"restriction": "no_left_turn", "except": "motorcar"}, set(), None),
        ({"restriction:conditional": "no_left_turn @ (07:00-09:00)"}, set(), "conditional turn restrictions"),
        ({"restriction": "no_left_turn", "hour_on": "7", "hour_off": "9"}, set(), "conditional turn restrictions"),
        ({"restriction": "no_parking"}, set(), "turn restrictions of an unknown kind"),
    ],
)
def test_a_restriction_bars_a_turn_only_if_it_always_binds_cars(tmp_path, tags, barred, ignored):
    city = crossroads(tmp_path, tags, [("West", 2, "North")])
    assert onward(city.roads, "West") == {"North", "Middle", "South"} - barred
    assert [note for note in city.notes if note.startswith("ignored")] == ([f"ignored {ignored}: 1"] if ignored else [])


def test_two_prescribed_turns_are_both_allowed(tmp_path):
    city = crossroads(tmp_path, {"restriction": "only_straight_on"}, [("West", 2, "North"), ("West", 2, "Middle")])
    assert onward(city.roads, "West") == {"North", "Middle"}


@pytest.mark.parametrize(
    ("members", "barred"),
    [
        ([("w", 1, "from"), ("w", 5, "via"), ("w", 4, "to")], {("Up", "Down")}),
        ([("w", 5, "from"), ("n", 2, "via"), ("w", 4, "to")], {("Up", "Down"), ("East", "Down")}),
    ],
)
def test_a_restriction_within_a_joined_junction_is_honoured(tmp_path, members, barred):
    """A street crosses a dual carriageway, whose two halves are 8 m apart."""
    points = {1: (8, 0), 2: (0, 0), 3: (8, -500), 4: (8, 500), 5: (0, 500), 6: (0, -500), 7: (-500, 0), 8: (500, 0)}
    one_ways = {"Up": (3, 1), "Away": (1, 4), "Back": (5, 2), "Down": (2, 6)}
    ways = [(nodes, STREET | {"name": name, "oneway": "yes"}) for name, nodes in one_ways.items()]
    two_ways = {
        "Middle": (1, 2),
        "West": (
            7,
            2,
        ),
        "East": (1, 8),
    }
    town = draw_map(points, ways + [(nodes, STREET | {"name": name}) for name, nodes in two_ways.items()])

    def turns(name):
        roads = city_of(town, tmp_path, name).roads
        return set(zip(roads.street[roads.turn_from].tolist(), roads.street[roads.turn_edge].tolist(), strict=True))

    free = turns("free.osm")
    town.relations[1] = Relation(members, {"restriction": "no_u_turn"})
    assert free - turns("restricted.osm") == barred


def test_a_restriction_over_two_junctions_is_counted(tmp_path):
    city = crossroads(tmp_path, {"restriction": "no_left_turn"}, [("West", "Middle", "Far North")])
    assert "Far North" in onward(city.roads, "Middle")
    assert "ignored turn restrictions that span more than one junction: 1" in city.notes


def test_a_restriction_follows_its_way_when_a_barrier_cuts_it(tmp_path):
    town = grid_map(
        {20: (250, 250), 21: (900, 700)},
        [((1, 20, 5), STREET | {"name": "Lane"}), ((5, 21), STREET | {"name": "Yard"})],
    )
    town.nodes[20].tags["barrier"] = "block"
    town.relations[1] = Relation([("w", 7, "from"), ("n", 5, "via"), ("w", 8, "to")], {"restriction": "no_straight_on"})
    assert onward(city_of(town, tmp_path).roads, "Lane") == {"Row 0", "Column 0", "Row 1", "Column 1"}


@pytest.mark.parametrize(
    ("lon", "lat", "side"),
    [(105.85, 21.03, "right"), (106.6, 17.48, "right"), (103.02, 21.39, "right"), (102.63, 17.97, "right"),
     (100.5, 13.75, "left"), (104.78, 17.39, "left"), (99.83, 19.91, "left"), (105.23, 15.24, "left")],
)  # fmt: skip
def test_vietnam_and_laos_keep_right_and_thailand_left(lon, lat, side):
    assert driving_side_at(lon, lat) == side


@pytest.mark.parametrize(("corner", "side"), [((105.85, 21.03), "right"), ((100.5, 13.75), "left")])
def test_check_says_on_which_side_cars_drive(tmp_path, corner, side):
    grid_map(corner=corner).write(tmp_path / "town.osm")
    findings = check_scenario(load_scenario(osm=tmp_path / "town.osm"), tmp_path / "town.png")
    assert findings[0].endswith(f"time zone Asia/Bangkok, driving on the {side}")
