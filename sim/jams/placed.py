"""The jams that a scenario places itself."""

from scenarios.roads import RoadGraph
from scenarios.settings.jams import SEVERE
from scenarios.settings.scenario import Scenario
from scenarios.sites.jam_sites import placed_sites
from sim.jams.jam import Jam, severities


def placed_jams(roads: RoadGraph, scenario: Scenario) -> list[Jam]:
    """They have no names yet."""
    jams = []
    for jam, (edge, lane_m, kind) in zip(scenario.jams.placed, placed_sites(roads, scenario.jams), strict=True):
        usual = SEVERE if kind == "slowdown" else None  # a crash on the shoulder would seldom make a queue
        lanes = jam.lanes or 1
        severity = float(severities(roads, kind, jam.severity or scenario.jam_severity or usual, lanes)[edge])
        jams.append(Jam("", kind, edge, lane_m, jam.start_s, jam.end_s, severity, lanes))
    return jams
