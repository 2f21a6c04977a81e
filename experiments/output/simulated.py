"""What only a simulation adds to the output: the account of trips, the table of jams, and files for sumo-gui."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.pipeline.driving import DrivenRun
from scenarios.city import City
from scenarios.roads import RoadClass
from scenarios.settings.scenario import Scenario
from sim.road import Fate
from sim.sumo_files import TRAFFIC, SumoInputs, copy_inputs, lanes_by_edge, write_config, write_speed_signs

_HOUR_S = 3600


def account_for_trips(runs: Sequence[DrivenRun], episodes: Sequence[DrivenRun]) -> dict[str, Any]:
    summaries = [run.summary for run in (*runs, *episodes)]
    fates = sum((summary.fates for summary in summaries), Counter())
    return {
        "trips": {"planned": fates.total()} | {fate.value: fates[fate] for fate in Fate},
        "lost_trips": {name: fate.value for summary in summaries for name, fate in summary.lost.items()},
        "background_cars_removed": sum(summary.background_removed for summary in summaries),
        "sumo_runs": {run.days.name: list(run.days.days) for run in runs},
    }


def scored_meetings(encounters: pd.DataFrame) -> Counter[str]:
    """By jam."""
    of_one_predictor = encounters[encounters["predictor"].isin(encounters["predictor"].iloc[:1])]
    return Counter(of_one_predictor.loc[of_one_predictor["outcome"].isin(["correct", "too_late"]), "jam"])


def jam_table(city: City, scenario: Scenario, runs: Sequence[DrivenRun], meetings: Counter[str]) -> pd.DataFrame:
    roads, rows = city.roads, []
    for run in runs:
        for record in run.jams():
            jam = record.jam
            lon, lat = roads.projection.to_lonlat(roads.position(jam.edge, roads.offset_of(jam.edge, jam.lane_m)))
            rows.append(
                {
                    "jam": jam.name,
                    "run": run.days.name,
                    "kind": jam.kind,
                    "severity": jam.severity,
                    "street": roads.street[jam.edge],
                    "edge": roads.sumo_id[jam.edge],
                    "lon": round(lon, 6),
                    "lat": round(lat, 6),
                    "start_s": jam.start_s,
                    "end_s": jam.end_s,
                    "dissolved_s": record.dissolved_s,
                    "longest_queue_m": round(record.reach_m.max()),
                    "meetings": meetings[jam.name],
                    "road_class": RoadClass(roads.road_class[jam.edge]).name.lower(),
                    "demand_per_h": round(record.demand_per_h),
                    "passed_per_h": round(record.passed_per_h),
                    "delay_vehicle_h": round(record.total_delay_s / _HOUR_S, 1),
                    "lanes_shut": jam.closed_lanes(roads),
                    "date": scenario.days.date_of(run.days.days[0]).isoformat(),
                }
            )
    return pd.DataFrame(rows)


def write_sumo_folder(
    city: City, scenario: Scenario, runs: Sequence[DrivenRun], episodes: Sequence[DrivenRun], folder: Path
) -> None:
    """A configuration for each episode, and for each run with its days' episodes. None needs a file from outside."""
    folder.mkdir()
    own = scenario.background.route_files
    clear, jammed = (copy_inputs(folder, city, own, with_demand=with_jams) for with_jams in (False, True))
    lanes = lanes_by_edge(city.network) if city.sumo else {}
    parts = {run.days.name: run for run in runs} | {episode.summary.jams[0].name: episode for episode in episodes}
    for name, part in parts.items():
        shutil.copy(part.folder / TRAFFIC, folder / f"{name}.rou.xml.gz")
        shown = [other for other in parts if parts[other].days == part.days] if name == part.days.name else [name]
        jams = [jam for other in shown for jam in parts[other].summary.jams]
        given = jammed if jams else clear
        signs = [f"{name}.add.xml"] if city.sumo and jams else []
        for file in signs:
            write_speed_signs(folder / file, city.roads, lanes, jams)
        write_config(
            folder / f"{name}.sumocfg",
            SumoInputs(
                [*(f"{o}.rou.xml.gz" for o in shown), *given.routes], [*given.additionals, *signs], given.options
            ),
            scenario.seed,
            begin_s=0 if own else min(parts[other].summary.first_departure_s for other in shown),
            # Nothing watches for deadlocks here, so SUMO does, but only after the longest jam is over.
            teleport_s=scenario.sumo.teleport_after_s + max((jam.end_s - jam.start_s for jam in jams), default=0),
        )
