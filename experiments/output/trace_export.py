"""Simulated fixes with their true routes, in formats that `replay` reads back; and the edges matched to them."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial
from itertools import chain, starmap
from pathlib import Path
from typing import Any
from xml.etree import ElementTree as ET

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv, parquet

from experiments.output.road_export import DECIMALS, edge_names, export_roads
from experiments.pipeline.study import DriverTrips, Study
from experiments.scoring.observed import ObservedTrip
from experiments.workers import Workers
from scenarios.city import City
from scenarios.records import Floats
from scenarios.roads import RoadGraph


class Format(StrEnum):
    """The file's ending."""

    CSV = "csv"
    PARQUET = "parquet"
    GPX = "gpx"


def export_study(study: Study, kind: Format, folder: Path, workers: Workers) -> None:
    """The fixes are one table for all drivers, or one GPX file for each. Beside GPX, the other tables are CSV."""
    tables = Format.CSV if kind is Format.GPX else kind
    if kind is Format.GPX:
        workers.map(partial(_write_gpx, study.city, folder), list(study.drivers.values()), "writing GPX")
    else:
        _write_table(study, partial(_fixes, study.city.roads, kind), folder / f"traces.{kind}", kind)
    _write_table(study, partial(_matched_edges, tables), folder / f"matched.{tables}", tables)
    export_roads(study.city.roads, folder, as_parquet=tables is Format.PARQUET)


def _write_table(study: Study, columns_of: Callable[[ObservedTrip], dict[str, Any]], path: Path, kind: Format) -> None:
    def rows_of(observed: ObservedTrip, split: str) -> pa.Table:
        table, trip = pa.table(columns_of(observed)), observed.trip
        driver, name, part = (pa.repeat(text, len(table)) for text in (trip.driver, trip.name, split))
        return table.add_column(0, "driver", driver).add_column(1, "trip", name).append_column("split", part)

    tables = (pa.concat_tables(starmap(rows_of, _with_split(driver))) for driver in study.drivers.values())
    first = next(tables)
    with (csv.CSVWriter if kind is Format.CSV else parquet.ParquetWriter)(path, first.schema) as file:
        for table in chain([first], tables):
            file.write_table(table)


def _with_split(driver: DriverTrips) -> Iterator[tuple[ObservedTrip, str]]:
    for split, trips in zip(("history", "test"), driver.split(), strict=True):
        yield from ((observed, split) for observed in trips)


def _matched_edges(kind: Format, observed: ObservedTrip) -> dict[str, Any]:
    trip = observed.trip
    return {
        "step": np.arange(len(trip.edges)),
        "edge": trip.edges,
        "entered": _times(1000 * trip.entered_s, "ms", kind),
    }


def _fixes(roads: RoadGraph, kind: Format, observed: ObservedTrip) -> dict[str, Any]:
    (track,), trip = observed.truth, observed.trip
    second = np.searchsorted(track.time_s, trip.fixes.time_s)
    (lon, lat), (true_lon, true_lat) = (
        roads.projection.to_lonlat(xy_m).round(DECIMALS).T for xy_m in (trip.fixes.xy_m, track.xy_m[second])
    )
    # Each row lists the edges entered since the row before, and the last also those after it.
    bounds = np.concatenate([[0], track.step[second[:-1]] + 1, [len(track.route)]]).astype(np.int32)
    entered = pa.ListArray.from_arrays(bounds, pa.array(edge_names(roads, track.route)))
    return {
        "time": _times(trip.fixes.time_s, "s", kind),
        "latitude": lat,
        "longitude": lon,
        "true_latitude": true_lat,
        "true_longitude": true_lon,
        "true_route": compute.binary_join(entered, " "),
    }


def _times(since_1970: Floats, unit: str, kind: Format) -> pa.Array:
    instants = pa.array(since_1970.astype(np.int64), pa.timestamp(unit))
    if kind is Format.PARQUET:
        return instants.cast(pa.timestamp(unit, "UTC"))
    # To write a time with a zone as text, Arrow needs a zone database, which not every system has.
    return compute.binary_join_element_wise(instants.cast(pa.string()), "Z", "")


def _write_gpx(city: City, folder: Path, driver: DriverTrips) -> None:
    _gpx(city.roads, driver).write(folder / f"{driver.name}.gpx", "utf-8", True)


def _gpx(roads: RoadGraph, driver: DriverTrips) -> ET.ElementTree[ET.Element[str]]:
    gpx = ET.Element("gpx", version="1.1", creator="queuecast", xmlns="http://www.topografix.com/GPX/1/1")
    ET.SubElement(ET.SubElement(ET.SubElement(gpx, "metadata"), "author"), "name").text = driver.name
    tracks = []
    for observed, split in _with_split(driver):
        trip, edges = observed.trip, observed.truth[0].route
        route, track = ET.SubElement(gpx, "rte"), ET.Element("trk")
        ET.SubElement(route, "name").text = ET.SubElement(track, "name").text = trip.name
        ET.SubElement(route, "type").text = ET.SubElement(track, "type").text = split
        for point, name in zip(
            _points(roads, route, "rtept", roads.end_xy_m[edges]), edge_names(roads, edges), strict=True
        ):
            ET.SubElement(point, "name").text = name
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
    return [ET.SubElement(parent, tag, lat=f"{lat:.{DECIMALS}f}", lon=f"{lon:.{DECIMALS}f}") for lon, lat in lonlat]
