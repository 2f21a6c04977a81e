"""The jams of a replay, which real traces do not hold: every edge in turn, or those of a list."""

from zoneinfo import ZoneInfo

import numpy as np

from experiments.pipeline.study import Study
from experiments.scoring.jams import Day, Jams, StandingJams, TimedJams
from predictors.warning import Stretches
from scenarios.errors import InputError
from scenarios.roads import RoadGraph
from scenarios.settings.replay import ListedJam
from scenarios.sites.spots import Spot, find_spot


def standing_jams(study: Study) -> Jams:
    roads = study.city.roads
    traffic = np.zeros(len(roads))
    for driver in study.drivers.values():
        for track in (track for past in driver.split()[0] for track in past.truth):
            traffic[track.route] += 1
    # With no history at all, length alone weighs.
    return StandingJams.on_all_edges(roads, traffic if traffic.any() else traffic + 1)


def listed_jams(study: Study, listed: tuple[ListedJam, ...], time_zone: str) -> Jams:
    """Each is reported for as long as it stands."""
    roads, rows, edges = study.city.roads, [], []
    for number, jam in enumerate(listed):
        try:
            spot = find_spot(roads, jam, roads.in_core)
        except InputError as error:
            raise InputError(f"replay.jams[{number}]: {error}") from None
        from_s, until_s = (
            always if at is None else at.replace(tzinfo=at.tzinfo or ZoneInfo(time_zone)).timestamp()
            for at, always in ((jam.start, -np.inf), (jam.end, np.inf))
        )
        if until_s <= from_s:
            raise InputError(f"replay.jams[{number}] does not end after it starts. Check its times.")
        rows += [(number, *stretch, from_s, until_s) for stretch in _queue_behind(roads, spot, jam.queue_m)]
        edges.append(spot.edge)
    queues = Stretches.of_rows(np.array(rows, float))
    names = [f"j{number:02d}" for number in range(len(listed))]
    always = np.array([-np.inf]), [Day(0, queues, queues)]
    return TimedJams(names, np.array(edges, np.int32), np.ones(len(listed)), *always, hold_cars_up=False)


def _queue_behind(roads: RoadGraph, head: Spot, length_m: float) -> list[tuple[int, float, float]]:
    """Edge, tail and head, back along the straightest approach."""
    (edge, head_m), stretches = head, []
    while True:
        stretches.append((edge, max(head_m - length_m, 0), head_m))
        length_m -= head_m
        turns = roads.turns_into(edge)
        turns = turns[~roads.turn_is_u[turns]]
        if length_m <= 0 or not len(turns):
            return stretches
        edge = int(roads.turn_from[turns[np.abs(roads.turn_angle_deg[turns]).argmin()]])
        head_m = float(roads.length_m[edge])
