"""What OSM's tags say to a car: whether it may pass, in which direction, in how many lanes and how fast."""

import re
from functools import cache
from typing import NamedTuple

from scenarios.osm.elements import Tags
from scenarios.osm.road_types import ROAD_TYPES

CAR_MODES = ("motorcar", "motor_vehicle", "vehicle")
"""The kinds of vehicle that a car is. A rule for an earlier one overrides a rule for a later one."""

UNREAD_SPEED = "speed limits that cannot be read"

_ACCESS_KEYS = (*CAR_MODES, "access")
_LOCAL_ACCESS = {"destination", "customers", "residents"}
_OPEN_ACCESS = {"yes", "permissive", "designated", "official", "public", "discouraged", "unknown", *_LOCAL_ACCESS}
_GATES = {"gate", "lift_gate", "swing_gate", "sliding_gate"}
_OPENINGS = {"no", "entrance", "toll_booth", "border_control", "cattle_grid", "height_restrictor", "sally_port", "kerb"}
_SIDES = ("forward", "backward")
_SIDES_BY_ONEWAY = {
    **dict.fromkeys(("yes", "true", "1"), ("forward",)),
    **dict.fromkeys(("-1", "reverse"), ("backward",)),
    **dict.fromkeys(("no", "false", "0", "alternating"), _SIDES),
    "reversible": (),
}
_COPIED_KEYS = ("highway", "name", "ref", "junction", "layer", "bridge", "tunnel")
_MOST_LANES = 30
_SPEED_RANGE_KMH = (1, 200)
_KMH_IN = {"": 1, "km/h": 1, "kmh": 1, "kph": 1, "mph": 1.609344, "knots": 1.852}
_NAMED_SPEEDS_KMH = {"none": 142.0, "walk": 5.0}  # as in netconvert
_IGNORED_KEYS = {
    "conditional rules of ways": rf"({'|'.join(_ACCESS_KEYS)}|oneway|maxspeed|lanes).*:conditional",
    "turn arrows and lane-change rules of ways": r"(turn|change):lanes.*",
    "speed limits for single lanes": r"maxspeed:lanes.*",
    "driving sides of single ways": r"driving_side",
}
_IGNORED_AT_NODES = {
    ("highway", "stop"): "stop and give-way signs",
    ("highway", "give_way"): "stop and give-way signs",
    ("highway", "mini_roundabout"): "mini-roundabouts",
    ("railway", "level_crossing"): "level crossings",
}


class CarWay(NamedTuple):
    """A way as cars may use it. Without `sides`, it is closed to them."""

    sides: tuple[str, ...]
    tags: Tags
    """The rules in the few forms that netconvert reads correctly."""
    ignored: set[str]


def read_road(tags: Tags) -> CarWay:
    """For a way whose `highway` is one of `ROAD_TYPES`."""
    ignored = {rule for key in tags if (rule := _ignored_rule(key))}
    lanes = _car_lanes(tags, _oneway_sides(tags, ignored), ignored)
    access = {side: _access(tags, side) or {"yes"} for side in lanes}
    sides = tuple(side for side in lanes if lanes[side] > 0 and access[side] & _OPEN_ACCESS)
    if not sides:
        return CarWay((), {}, set())
    if any(access[side] & _LOCAL_ACCESS for side in sides):
        ignored.add("bans on through traffic")
    plain = {key: tags[key] for key in _COPIED_KEYS if key in tags}
    plain["oneway"] = "no" if sides == _SIDES else "yes" if sides == ("forward",) else "-1"
    plain["lanes"] = str(sum(lanes[side] for side in sides))
    if sides == _SIDES and tags.get("lanes") == "1":
        plain["lanes"] = "1"  # two lanes of half the width
    elif sides == _SIDES:
        plain["lanes:backward"] = str(lanes["backward"])
    limits = [_speed_limit(tags, side, ignored) for side in sides]
    if any(limits):
        usual = str(ROAD_TYPES[tags["highway"]].speed_kmh)
        # netconvert takes `maxspeed:forward` for both directions, and `maxspeed:backward` for a two-way road.
        plain |= {key: limit or usual for key, limit in zip(("maxspeed", "maxspeed:backward"), limits, strict=False)}
    return CarWay(sides, plain, ignored)


def is_reversible(tags: Tags) -> bool:
    return not _oneway_sides(tags, set())


def admits_cars(access: str) -> bool:
    return not _OPEN_ACCESS.isdisjoint(values(access))


def blocks_cars(node: Tags) -> bool:
    if access := _access(node):
        return access.isdisjoint(_OPEN_ACCESS)
    return node.get("locked") == "yes" or node.get("barrier", "no") not in _GATES | _OPENINGS


def is_signal(node: Tags) -> bool:
    return "traffic_signals" in values(node.get("highway", ""))


def ignored_at(node: Tags) -> set[str]:
    """The rules of a node that the network will not have."""
    ignored = {rule for (key, value), rule in _IGNORED_AT_NODES.items() if node.get(key) == value}
    if node.get("crossing") == "traffic_signals" and not is_signal(node):
        ignored.add("pedestrian signals")
    if "traffic_calming" in node:
        ignored.add("speed bumps and other traffic calming")
    if node.get("barrier") in _GATES and not _access(node) and not blocks_cars(node):
        ignored.add("gates that do not say who may pass")
    if any(f"{key}:conditional" in node for key in _ACCESS_KEYS):
        ignored.add("conditional rules of barriers")
    return ignored


def values(tag: str) -> list[str]:
    """OSM puts semicolons between the values of one tag."""
    return [value.strip() for value in tag.split(";") if value.strip()]


@cache
def _ignored_rule(key: str) -> str | None:
    return next((rule for rule, keys in _IGNORED_KEYS.items() if re.fullmatch(keys, key)), None)


def _first(tags: Tags, *keys: str) -> str:
    return next((tags[key] for key in keys if key in tags), "")


def _access(tags: Tags, side: str = "") -> set[str]:
    return set(values(_first(tags, *(key for mode in _ACCESS_KEYS for key in (f"{mode}:{side}", mode)))))


def _oneway_sides(tags: Tags, ignored: set[str]) -> tuple[str, ...]:
    oneway = _first(tags, *(f"oneway:{mode}" for mode in CAR_MODES), "oneway")
    if oneway == "alternating":
        ignored.add("single lanes shared by both directions (each gets one)")
    if oneway in _SIDES_BY_ONEWAY:
        return _SIDES_BY_ONEWAY[oneway]
    if oneway:
        ignored.add("oneway tags that cannot be read")
    implied = ROAD_TYPES[tags["highway"]].one_way or tags.get("junction") in ("roundabout", "circular")
    return ("forward",) if implied else _SIDES


def _car_lanes(tags: Tags, sides: tuple[str, ...], ignored: set[str]) -> dict[str, int]:
    """OSM's `lanes` counts both directions, a shared turning lane in the middle, and bus lanes."""

    def count(*keys: str) -> int | None:
        given = values(_first(tags, *keys))
        if not all(value.isdecimal() and int(value) <= _MOST_LANES for value in given):
            ignored.add("lane counts that cannot be read")
            return None
        return min(map(int, given), default=None)

    total, shared = count("lanes"), count("lanes:both_ways") or 0
    if total == 0:
        ignored.add("lane counts that cannot be read")
    lanes = {}
    for side in sides:
        other = "backward" if side == "forward" else "forward"
        own, opposed = count(f"lanes:{side}"), count(f"lanes:{other}")
        if own is None and not total:
            lanes[side] = ROAD_TYPES[tags["highway"]].lanes
            continue
        if own is None:
            own = (total or 0) - shared - (opposed or 0)
            if opposed is None and sides == _SIDES:
                if own == 1:
                    ignored.add("single lanes shared by both directions (each gets one)")
                elif own % 2:
                    ignored.add("odd lane counts without directions (the extra lane runs as the way is drawn)")
                own = (own + (side == "forward")) // 2
            elif opposed is None:  # a bus lane against a one-way street
                own -= count(f"lanes:bus:{other}", f"lanes:psv:{other}") or 0
            own = max(own, 1)
        for_buses = count(f"lanes:bus:{side}", f"lanes:psv:{side}")
        if for_buses is None:
            for_buses, unplaced = divmod(count("lanes:bus", "lanes:psv") or 0, len(sides))
            if unplaced:
                ignored.add("bus lanes without a direction")
        lanes[side] = min(own - for_buses, _open_lanes(tags, side, one_way=len(sides) == 1))
    return lanes


def _open_lanes(tags: Tags, side: str, *, one_way: bool) -> int:
    """By tags that list every lane, such as `bus:lanes=|designated`."""

    def listed(*modes: str) -> list[str]:
        endings = (f":lanes:{side}", ":lanes") if one_way else (f":lanes:{side}",)
        return _first(tags, *(mode + ending for mode in modes for ending in endings)).split("|")

    if (access := listed(*_ACCESS_KEYS)) != [""]:
        return sum(not lane or admits_cars(lane) for lane in access)
    if (buses := listed("bus", "psv")) != [""]:
        return sum(lane != "designated" for lane in buses)
    return _MOST_LANES


def _speed_limit(tags: Tags, side: str, ignored: set[str]) -> str:
    """In km/h, or a country's default such as `FR:urban`, which netconvert looks up. Empty if there is none."""
    stated = _first(tags, f"maxspeed:{side}", "maxspeed:motorcar", "maxspeed")
    given = values(stated or _first(tags, "maxspeed:type", "zone:maxspeed", "source:maxspeed"))
    speeds_kmh = [_speed_kmh(value) for value in given]
    if speeds_kmh == [None] and re.fullmatch(r"[A-Z-]+:[a-z_:]+", given[0]):
        return given[0]
    if stated and None in speeds_kmh:
        ignored.add(UNREAD_SPEED)
    return str(min(filter(None, speeds_kmh), default=""))


def _speed_kmh(value: str) -> float | None:
    """Of a number with its unit, or a zone such as `DE:zone30`."""
    if zone := re.fullmatch(r"([A-Z]{2}):(?:zone:?)?(\d+)", value):
        value = f"{zone[2]} mph" if zone[1] in ("GB", "UK", "US") else zone[2]
    if (number := re.fullmatch(r"(\d+(?:\.\d+)?) *(\D*)", value)) and number[2].lower() in _KMH_IN:
        speed_kmh = float(number[1]) * _KMH_IN[number[2].lower()]
        return speed_kmh if _SPEED_RANGE_KMH[0] <= speed_kmh <= _SPEED_RANGE_KMH[1] else None
    return _NAMED_SPEEDS_KMH.get(value)
