"""Which OSM roads carry cars, and their speed and lanes in a town when the map does not say."""

from typing import NamedTuple

from scenarios.roads import RoadClass


class RoadType(NamedTuple):
    """Defaults for one value of the `highway` tag. `lanes` is for one direction."""

    road_class: RoadClass
    speed_kmh: float
    lanes: int
    priority: int
    one_way: bool = False


ROAD_TYPES = {
    "motorway": RoadType(RoadClass.MOTORWAY, 100, 2, 14, one_way=True),
    "trunk": RoadType(RoadClass.TRUNK, 70, 2, 13),
    "primary": RoadType(RoadClass.PRIMARY, 55, 2, 12),
    "secondary": RoadType(RoadClass.SECONDARY, 50, 1, 11),
    "tertiary": RoadType(RoadClass.TERTIARY, 40, 1, 10),
    "motorway_link": RoadType(RoadClass.MOTORWAY, 60, 1, 9, one_way=True),
    "trunk_link": RoadType(RoadClass.TRUNK, 50, 1, 8),
    "primary_link": RoadType(RoadClass.PRIMARY, 40, 1, 7),
    "secondary_link": RoadType(RoadClass.SECONDARY, 40, 1, 6),
    "tertiary_link": RoadType(RoadClass.TERTIARY, 30, 1, 5),
    "unclassified": RoadType(RoadClass.MINOR, 40, 1, 4),
    "road": RoadType(RoadClass.MINOR, 30, 1, 4),
    "residential": RoadType(RoadClass.RESIDENTIAL, 30, 1, 3),
    "living_street": RoadType(RoadClass.RESIDENTIAL, 15, 1, 2),
}
