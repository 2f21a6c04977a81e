"""Drawing jams from the history's traffic. No predictor and no test trip has a say."""

import numpy as np

from scenarios.errors import InputError
from scenarios.jam_sites import RUN_OUT_M, can_hold_jam
from scenarios.records import Floats
from scenarios.roads import RoadGraph
from scenarios.settings import JamSettings
from sim.jams.jam import Jam
from sim.volumes import Volumes

_APART_M = 800.0
_APART_S = 300
_TRIES_PER_JAM = 200
_FEW_JAMS = 48
_JAM_TIME_PER_DAY_S = 18_000
_DURATION_RANGE_S = (1000, 2400)
_ROAD_KM_PER_JAM = 6.5
_DEFAULT_RANGE = (12, 170)


def draw_jams(
    roads: RoadGraph, volumes: Volumes, settings: JamSettings, suitable: int, placed: list[Jam], run: str,
    rng: np.random.Generator,
) -> list[Jam]:  # fmt: skip
    """The placed jams and the drawn ones, which keep apart from all others in space or in time."""
    count = suitable if settings.per_day is None else settings.per_day
    # A high power keeps jams to the main roads, where they happen, and where enough drivers meet each.
    odds = _traffic(roads, volumes, settings) ** 4 * can_hold_jam(roads)
    if settings.kinds == ("lane_closure",):
        odds *= roads.lanes > 1
    if count and not odds.any():
        raise InputError("No road of the map is long or wide enough for a jam of these jams.kinds. Give a larger map.")
    jams = list(placed)
    # Asked for only a few jams, take the busiest of several draws for each, or a small run would have no meetings.
    candidates = max(1, _FEW_JAMS // settings.per_day) if settings.per_day else 1
    for _ in range(_TRIES_PER_JAM * count):
        edges = (int(rng.choice(len(roads), p=odds / odds.sum())) for _ in range(candidates))
        drawn = (_draw_jam(roads, volumes, settings, edge, f"{run}-j{len(jams):02d}", rng) for edge in edges)
        if apart := [jam for jam in drawn if not any(_clash(roads, jam, other) for other in jams)]:
            jams.append(max(apart, key=lambda jam: volumes.passes(jam.edge, jam.start_s, jam.end_s)))
        if len(jams) == len(placed) + count:
            return jams
    if settings.per_day:
        raise InputError(
            f"Only {len(jams) - len(placed)} jams a day fit on this map's busy roads without running into each other. "
            f"Lower jams.per_day from {settings.per_day}, or add test days."
        )
    return jams


def suitable_count(roads: RoadGraph, *, is_weekend: bool) -> int:
    """Jams a day by the size of the map. A weekend has fewer, since few drivers would meet them."""
    on_weekdays = np.clip(roads.length_m[roads.in_core].sum() / 1000 / _ROAD_KM_PER_JAM, *_DEFAULT_RANGE)
    return int(on_weekdays // (6 if is_weekend else 1))


def _traffic(roads: RoadGraph, volumes: Volumes, settings: JamSettings) -> Floats:
    if settings.placement == "volume":
        return volumes.edges
    # Just past a fork: as much as both takes this branch and does not.
    leaving = np.bincount(roads.turn_from, volumes.turns, len(roads))[roads.turn_from]
    return np.bincount(roads.turn_edge, np.minimum(volumes.turns, leaving - volumes.turns), len(roads)).astype(float)


def _draw_jam(
    roads: RoadGraph, volumes: Volumes, settings: JamSettings, edge: int, name: str, rng: np.random.Generator
) -> Jam:
    kinds = [kind for kind in settings.kinds if kind != "lane_closure" or roads.lanes[edge] > 1]
    kind = kinds[rng.integers(len(kinds))]
    duration_s = round(_mean_duration_s(settings) * rng.uniform(0.5, 1.5))
    start_s = max(0, round(volumes.draw_time_s(edge, rng) - rng.random() * duration_s))
    severity = 1.0 if kind == "full_closure" else settings.severity
    return Jam(name, kind, edge, float(roads.lane_length_m[edge] - RUN_OUT_M), start_s, start_s + duration_s, severity)


def _mean_duration_s(settings: JamSettings) -> float:
    if settings.duration_s:
        return settings.duration_s
    return float(np.clip(_JAM_TIME_PER_DAY_S / (settings.per_day or np.inf), *_DURATION_RANGE_S))


def _clash(roads: RoadGraph, one: Jam, other: Jam) -> bool:
    at_once = one.start_s < other.end_s + _APART_S and other.start_s < one.end_s + _APART_S
    return at_once and bool(np.hypot(*(roads.end_xy_m[one.edge] - roads.end_xy_m[other.edge])) < _APART_M)
