"""The study's sampling (SSDF): trips as pairs of grid cells, the recurrence filter and Algorithm 1."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pyproj import Proj

from predictors.routes.places import cell_centres
from scenarios.errors import InputError
from scenarios.records import Floats
from scenarios.traces import CLEANINGS, read_traces
from scenarios.traces.tables import VED_DAY_ZERO_S

RECURRENCES = 6
_THRESHOLDS = (10, 15, 20, 25, 30, 35, 40, 50)
_HMM_STATES = 5
_BRIEF_S = 180.0
_ENDS = ["origin_lon", "origin_lat", "dest_lon", "dest_lat"]


def read_trip_ends(path: Path) -> pd.DataFrame:
    """`vehicle`, `start_s`, and both ends in metres (`x0`, `y0`, `x1`, `y1`), in time order.

    From VED's weekly files, split at stay points as in the study; or from a table with a row for each trip.
    """
    is_table = path.is_file() and path.suffix == ".csv" and _ENDS[0] in _header(path)
    if is_table:
        vehicle, start_s, duration_s, lonlat = _from_table(path)
    else:
        traces = read_traces(path, "markov_vs_hmm")
        first, last = traces.start[:-1], traces.start[1:] - 1
        lonlat = np.column_stack([traces.lon[first], traces.lat[first], traces.lon[last], traces.lat[last]])
        vehicle, start_s = np.array(traces.driver), traces.time_s[first]
    lon, lat = lonlat.reshape(-1, 2).T
    utm = Proj(proj="utm", zone=int(np.median(lon) + 180) // 6 % 60 + 1, ellps="WGS84")
    ends = pd.DataFrame(np.column_stack(utm(lon, lat)).reshape(-1, 4), columns=["x0", "y0", "x1", "y1"])
    ends = ends.assign(vehicle=vehicle, start_s=start_s)
    if is_table:  # which has no lengths: a trip counts as short if it is brief and ends near its start
        apart_m = np.hypot(ends.x1 - ends.x0, ends.y1 - ends.y0)
        ends = ends[(apart_m >= CLEANINGS["markov_vs_hmm"].least_trip_m) | (duration_s >= _BRIEF_S)]
    return ends.sort_values(["start_s", "vehicle"], kind="stable")


def recurring(ends: pd.DataFrame, cell_m: float) -> pd.DataFrame:
    """`vehicle`, `weekday`, `origin` and `destination` of the trips whose pair of cells recurs for their vehicle."""
    xy_m = ends[["x0", "y0", "x1", "y1"]].to_numpy().reshape(-1, 2)
    cells = np.unique(cell_centres(xy_m, cell_m), axis=0, return_inverse=True)[1].reshape(-1, 2)
    weekday = pd.to_datetime(ends.start_s, unit="s").dt.day_of_week
    trips = ends[["vehicle"]].assign(weekday=weekday, origin=cells[:, 0], destination=cells[:, 1])
    return trips[trips.groupby(["vehicle", "origin", "destination"]).weekday.transform("size") >= RECURRENCES]


def least_trips(trips: pd.DataFrame) -> int | None:
    """Algorithm 1: how many trips a vehicle needs. None if no vehicle has even the fewest."""
    counts, scores = trips.groupby("vehicle").weekday.transform("size"), {}
    for threshold in _THRESHOLDS:
        if len(kept := trips[counts >= threshold]):
            states = kept.destination.nunique()
            for_markov = min(1.0, threshold / (10 * states))
            for_hmm = min(1.0, threshold / (5 * (_HMM_STATES**2 + _HMM_STATES * states)))
            retention = kept.vehicle.nunique() / trips.vehicle.nunique()
            scores[threshold] = (for_markov + for_hmm) / 2 * (0.7 + 0.3 * retention)
    return max(scores, key=scores.__getitem__, default=None)


def _header(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.readline(10_000)


def _from_table(path: Path) -> tuple[NDArray[np.str_], Floats, Floats, Floats]:
    wanted = ["VehId", "DayNum", "last_ms", *_ENDS]
    try:
        table = pd.read_csv(path, usecols=wanted, dtype=dict.fromkeys(wanted, float) | {"VehId": str})
    except ValueError as error:
        raise InputError(f"{path} must have the columns {', '.join(wanted)}, with numbers: {error}") from error
    valid = (
        (table[_ENDS].abs() <= [180, 90, 180, 90]).all(axis=1)
        & table.DayNum.between(0, 1e4)
        & table.notna().all(axis=1)
    )
    if table.empty or not valid.all():
        where = "has no rows" if table.empty else f"lacks a valid value in row {valid.argmin() + 1}"
        raise InputError(f"{path} {where}. Each trip needs {', '.join(wanted)}, with positions in degrees.")
    start_s = VED_DAY_ZERO_S + table.DayNum.to_numpy() * 86_400
    return table.VehId.to_numpy(str), start_s, table.last_ms.to_numpy() / 1000, table[_ENDS].to_numpy()
