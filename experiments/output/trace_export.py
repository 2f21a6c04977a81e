"""Simulated fixes with their true routes, in formats that `replay` reads back."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import partial
from pathlib import Path
from xml.etree import ElementTree as ET

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv, parquet

from experiments.study import Driver, ObservedTrip, Study
from experiments.workers import Workers
from scenarios.city import City
from scenarios.records import Floats
from scenarios.roads import RoadGraph

_DECIMALS = 7


class Format(StrEnum):
    """The file's ending."""

    CSV = "csv"
    PARQUET = "parquet"
    GPX = "gpx"


def export_traces(study: Study, kind: Format, folder: Path, workers: Workers) -> None:
    """One table for all drivers, or one GPX file for each."""
    if kind is Format.GPX:
        workers.map(partial(_write_gpx, study.city, folder), list(study.drivers.values()), "writing GPX")
        return
    tables = _tables(study, kind)
    first = next(tables)
    with (csv.CSVWriter if kind is Format.CSV else parquet.ParquetWriter)(
        folder / f"traces.{kind}", first.schema
    ) as file:
        file.write_table(first)
        for table in tables:
            file.write_table(table)


def _tables(study: Study, kind: Format) -> Iterator[pa.Table]:
    for driver in study.drivers.values():
        yield pa.concat_tables(_table(study.city.roads, observed, kind) for observed in driver.trips())


def _table(roads: RoadGraph, observed: ObservedTrip, kind: Format) -> pa.Table:
    (track,), trip = observed.truth, observed.trip
    second = np.searchsorted(track.time_s, trip.fixes.time_s)
    (lon, lat), (true_lon, true_lat) = (
        roads.projection.to_lonlat(xy_m).round(_DECIMALS).T for xy_m in (trip.fixes.xy_m, track.xy_m[second])
    )
    # Each row lists the edges entered since the row before, and the last also those after it.
    bounds = np.concatenate([[0], track.step[second[:-1]] + 1, [len(track.route)]]).astype(np.int32)
    entered = pa.ListArray.from_arrays(bounds, pa.array([f"edge:{name}" for name in roads.sumo_id[track.route]]))
    return pa.table(
        {
            "driver": [trip.driver] * len(second),
            "trip": [trip.name] * len(second),
            "time": _times(trip.fixes.time_s, kind),
            "latitude": lat,
            "longitude": lon,
            "true_latitude": true_lat,
            "true_longitude": true_lon,
            "true_route": compute.binary_join(entered, " "),
        }
    )


def _times(time_s: Floats, kind: Format) -> pa.Array:
    seconds = pa.array(time_s.astype(np.int64), pa.timestamp("s"))
    if kind is Format.PARQUET:
        return seconds.cast(pa.timestamp("s", "UTC"))
    # To write a time with a zone as text, Arrow needs a zone database, which not every system has.
    return compute.binary_join_element_wise(seconds.cast(pa.string()), "Z", "")


def _write_gpx(city: City, folder: Path, driver: Driver) -> None:
    _gpx(city.roads, driver.name, driver.trips()).write(folder / f"{driver.name}.gpx", "utf-8", True)


def _gpx(roads: RoadGraph, driver: str, trips: Iterable[ObservedTrip]) -> "ET.ElementTree[ET.Element[str]]":
    gpx = ET.Element("gpx", version="1.1", creator="queuecast", xmlns="http://www.topografix.com/GPX/1/1")
    ET.SubElement(ET.SubElement(ET.SubElement(gpx, "metadata"), "author"), "name").text = driver
    tracks = []
    for observed in trips:
        trip, edges = observed.trip, observed.truth[0].route
        route, track = ET.SubElement(gpx, "rte"), ET.Element("trk")
        ET.SubElement(route, "name").text = ET.SubElement(track, "name").text = trip.name
        for point, name in zip(
            _points(roads, route, "rtept", roads.end_xy_m[edges]), roads.sumo_id[edges], strict=True
        ):
            ET.SubElement(point, "name").text = f"edge:{name}"
        times = np.datetime_as_string(trip.fixes.time_s.astype("datetime64[s]"), timezone="UTC").tolist()
        for point, time in zip(
            _points(roads, ET.SubElement(track, "trkseg"), "trkpt", trip.fixes.xy_m), times, strict=True
        ):
            ET.SubElement(point, "time").text = time
        tracks.append(track)
    gpx.extend(tracks)  # the schema wants all routes first
    return ET.ElementTree(gpx)


def _points(roads: RoadGraph, parent: ET.Element, tag: str, xy_m: np.ndarray) -> list[ET.Element]:
    lonlat = roads.projection.to_lonlat(xy_m).tolist()
    return [ET.SubElement(parent, tag, lat=f"{lat:.{_DECIMALS}f}", lon=f"{lon:.{_DECIMALS}f}") for lon, lat in lonlat]
