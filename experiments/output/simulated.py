"""What only a simulation adds to the output: the account of trips, the table of jams, and files for sumo-gui."""

import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.stages.driving import DrivenRun
from scenarios.city import City
from scenarios.settings import Scenario
from sim.road import Fate
from sim.sumo_files import TRAFFIC, copy_inputs, write_config


def account_for_trips(runs: list[DrivenRun]) -> dict[str, Any]:
    summaries = [run.summary for run in runs]
    fates = sum((summary.fates for summary in summaries), Counter())
    return {
        "trips": {"planned": fates.total()} | {fate.value: fates[fate] for fate in Fate},
        "lost_trips": {name: fate.value for summary in summaries for name, fate in summary.lost.items()},
        "background_cars_removed": sum(summary.background_removed for summary in summaries),
        "sumo_runs": {run.days.name: list(run.days.days) for run in runs},
    }


def jam_table(city: City, runs: list[DrivenRun], encounters: pd.DataFrame) -> pd.DataFrame:
    roads = city.roads
    of_one_predictor = encounters[encounters["predictor"].isin(encounters["predictor"].iloc[:1])]
    meetings = Counter(of_one_predictor.loc[of_one_predictor["outcome"].isin(["correct", "too_late"]), "jam"])
    rows = []
    for run in runs:
        for record in run.jams():
            jam = record.jam
            lon, lat = roads.projection.to_lonlat(roads.position(jam.edge, roads.lane_start_m[jam.edge] + jam.lane_m))
            rows.append(
                {"jam": jam.name, "run": run.days.name, "kind": jam.kind, "severity": jam.severity}
                | {
                    "street": roads.street[jam.edge],
                    "edge": roads.sumo_id[jam.edge],
                    "lon": round(lon, 6),
                    "lat": round(lat, 6),
                }
                | {"start_s": jam.start_s, "end_s": jam.end_s, "dissolved_s": jam.start_s + len(record.reach_m)}
                | {"longest_queue_m": round(record.reach_m.max()), "meetings": meetings[jam.name]}
            )
    return pd.DataFrame(rows)


def write_sumo_folder(city: City, scenario: Scenario, runs: list[DrivenRun], folder: Path) -> None:
    """A configuration for each SUMO run, which needs no file outside the folder."""
    folder.mkdir()
    given = copy_inputs(folder, city.network, scenario.background.route_files)
    for run in runs:
        traffic = f"{run.days.name}.rou.xml.gz"
        shutil.copy(run.folder / TRAFFIC, folder / traffic)
        write_config(
            folder / f"{run.days.name}.sumocfg",
            [traffic, *given],
            scenario.seed,
            begin_s=0 if given else run.summary.first_departure_s,
            # Nothing watches for deadlocks here, so SUMO does, but only after the longest jam is over.
            teleport_s=scenario.sumo.teleport_after_s
            + max((r.jam.end_s - r.jam.start_s for r in run.jams()), default=0),
        )
