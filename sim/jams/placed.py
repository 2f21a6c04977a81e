"""The jams that a scenario places itself."""

from scenarios.jam_sites import placed_sites
from scenarios.roads import RoadGraph
from scenarios.settings import JamSettings
from sim.jams.jam import Jam


def placed_jams(roads: RoadGraph, settings: JamSettings, run: str) -> list[Jam]:
    jams = []
    for number, (jam, site) in enumerate(zip(settings.placed, placed_sites(roads, settings), strict=True)):
        severity = 1.0 if jam.kind == "full_closure" else jam.severity or settings.severity
        jams.append(Jam(f"{run}-j{number:02d}", jam.kind, *site, jam.start_s, jam.end_s, severity))
    return jams
