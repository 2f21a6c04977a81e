"""Parquet, VED, GeoLife, and files that are broken."""

from uuid import UUID

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from scenarios.errors import InputError
from scenarios.traces import read_traces
from tests.support.trace_files import FIXES, PLT_HEADER, assert_is_the_trip, gpx, plt, saved


def test_parquet_as_spark_writes_it(tmp_path):
    times, lat, lon = zip(*FIXES, strict=True)
    fixes = pa.table({"driver": ["änn b"] * 4, "time": times, "lat": lat, "lon": lon})
    parquet.write_to_dataset(fixes, tmp_path, ["driver"], use_deprecated_int96_timestamps=True)
    assert_is_the_trip(read_traces(tmp_path, time_zone="America/Detroit"), "änn b")


def test_parquet_with_uuids_and_categorical_times(tmp_path):
    times, lat, lon = zip(*FIXES, strict=True)
    driver, time = pa.array([UUID(int=7).bytes] * 4, pa.uuid()), pa.array(map(str, times)).dictionary_encode()
    parquet.write_table(pa.table({"driver": driver, "time": time, "lat": lat, "lon": lon}), tmp_path / "a.parquet")
    assert_is_the_trip(read_traces(tmp_path), "00000000-0000-0000-0000-000000000007")


def test_parquet(tmp_path):
    pd.DataFrame(FIXES, columns=["time", "lat", "lon"]).assign(driver=7).to_parquet(tmp_path / "trips.parquet")
    assert_is_the_trip(read_traces(tmp_path / "trips.parquet"), "7")


@pytest.mark.parametrize("ids_and_ms", ["8,706,{}", "8.0,706.0,{:.1f}", '8,706,"{:,}"'])
def test_ved_counts_days_from_november_2017_and_milliseconds_from_the_trips_start(tmp_path, ids_and_ms):
    header = "DayNum,VehId,Trip,Timestamp(ms),Latitude[deg],Longitude[deg],Vehicle Speed[km/h]\n"
    rows = "".join(f"2337.5625,{ids_and_ms.format(10_000 * n)},{y},{x},NaN\n" for n, (_, y, x) in enumerate(FIXES))
    saved(tmp_path / "VED_1_week.csv.gz", header + rows)
    saved(tmp_path / "VED_2_week.csv", header)
    assert_is_the_trip(read_traces(tmp_path), "8")
    assert read_traces(tmp_path).name == ["8/706"]


def test_geolife_keeps_what_is_labelled_car(tmp_path):
    for user, day in (("ann", 0), ("ann", 1), ("bob", 0)):
        saved(tmp_path / user / "Trajectory" / f"{day}.plt", plt(day))
    saved(tmp_path / "ann" / "Trajectory" / "empty.plt", PLT_HEADER)
    labels = ["2024/03/26 13:00:00\t2024/03/26 14:00:00\tbus", "2024/03/25 13:30:00\t2024/03/25 13:30:30\tcar"]
    saved(tmp_path / "ann" / "labels.txt", "\n".join(["Start Time\tEnd Time\tTransportation Mode", *labels]))
    traces = read_traces(tmp_path)
    assert_is_the_trip(traces)
    assert traces.dropped == {"fixes not labelled car": 4, "files of users with no label car": 1}
    assert_is_the_trip(read_traces(tmp_path / "ann" / "Trajectory"))
    with pytest.raises(InputError, match="4 fixes not labelled car"):
        read_traces(tmp_path / "ann" / "Trajectory" / "1.plt")
    assert_is_the_trip(read_traces(tmp_path / "bob" / "Trajectory" / "0.plt"), "bob")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.gpx", gpx()[:-40], "not a whole GPX file"),
        ("a.plt", PLT_HEADER + "1,2,3\n", "not a GeoLife file"),
        ("a.xlsx", "PK", "holds no traces"),
        ("a.parquet", "PAR1", "cannot be read"),
    ],
)
def test_broken_files_are_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_traces(saved(tmp_path / name, content))
