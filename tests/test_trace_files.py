import gzip
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from scenarios.errors import InputError
from scenarios.traces import read_traces, reading, tables

START = datetime(2024, 3, 25, 13, 30, tzinfo=UTC)
FIXES = [(START + timedelta(seconds=10 * n), round(42.28 + n / 1000, 3), -83.74) for n in range(4)]
PLT_HEADER = (
    "Geolife trajectory\r\nWGS 84\r\nAltitude is in Feet\r\nReserved 3\r\n0,2,255,My Track,0,0,2,8421376\r\n0\r\n"
)


def table(header="driver,time,latitude,longitude", row="ann,{t:%Y-%m-%dT%H:%M:%SZ},{lat},{lon}"):
    return "".join([header + "\n", *(row.format(t=t, s=t.timestamp(), lat=y, lon=x) + "\n" for t, y, x in FIXES)])


def plt(day=0):
    return PLT_HEADER + "".join(f"{y},{x},0,492,0,{t + timedelta(day):%Y-%m-%d,%H:%M:%S}\r\n" for t, y, x in FIXES)


def gpx(head=""):
    points = "".join(f'<trkpt lat="{y}" lon="{x}"><time>{t:%Y-%m-%dT%H:%M:%SZ}</time></trkpt>' for t, y, x in FIXES)
    return f'<gpx xmlns="http://www.topografix.com/GPX/1/1">{head}<trk><trkseg>{points}</trkseg></trk></gpx>'


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = text if isinstance(text, bytes) else text.encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def assert_is_the_trip(traces, driver="ann"):
    (trip,) = traces
    assert trip.driver == driver
    assert np.column_stack([trip.time_s, trip.lat, trip.lon]).tolist() == [[t.timestamp(), y, x] for t, y, x in FIXES]


@pytest.mark.parametrize(
    "text",
    [
        table(),
        "\ufeff" + table().replace("\n", "\r\n"),
        table().replace("\n", "\r"),
        table().replace(",", ";").replace(".", ","),
        table().replace(",", "\t"),
        table().replace(",", " , "),
        "Fleet export, März\n\n" + table().replace("\n", "\n\n,,,\n"),
        table() + table(),
        table("Lng,Speed,LAT (deg),Vehicle ID,Timestamp", '"{lon}",3,"{lat}","ann",{s}'),
        table(row="ann,{s:.0f}000,{lat},{lon}"),
        table(row="ann,{t:%Y-%m-%d} 15:{t:%M:%S}+02:00,{lat},{lon}"),
        table(row="ann,{t:%d.%m.%Y %H:%M:%S},{lat},{lon}"),
        table(row="ann,{t:%d/%m/%y %H:%M:%S},{lat},{lon}"),
        table(row="ann,{t:%m/%d/%Y %I:%M:%S %p},{lat},{lon}"),
        table(row="ann,{t:%Y/%m/%d %H:%M:%S},{lat},{lon}"),
        table(row="ann,{t:%d %b %Y %H:%M:%S},{lat},{lon}"),
        table("user,date,time,lat,lon", "ann,{t:%Y-%m-%d,%H:%M:%S},{lat},{lon}"),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_trip(tmp_path, text):
    assert_is_the_trip(read_traces(saved(tmp_path / "Fahrten für Änn.csv", text)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column for driver"),
        ("driver,time,latitude,longitude\n", "no fixes"),
        (table("driver,time,north,longitude"), "no column for latitude.*it has driver, time, north"),
        (table("driver,time,lat,Lat,lon", "ann,{s},{lat},1,{lon}"), "lat and Lat"),
        (table(row="ann,01/02/2024 {t:%H:%M:%S},{lat},{lon}"), "day or month"),
        (table(row="ann,{t:%H:%M:%S},{lat},{lon}"), "not both a date and a time"),
        (table(row="ann,{t:%S},{lat},{lon}"), "give no date"),
        (table() + "ann,noon,1,1\n", "'noon'"),
        (table(row="ann,{s},{lat}N,{lon}"), "'42.28N'"),
        (table().replace("ann", "ANN", 1), "'ANN' and 'ann'"),
        (table(row=",{s},{lat},{lon}"), "driver is empty"),
        (table() + "ann,2024-03-25T13:40:00Z,42.2", "has 3 cells"),
        (table(row="ann,{s},116.3,{lat}"), "swapped"),
        (table(row="ann,{s},4684000,274000"), "not in metres"),
        (table().encode("utf-16"), "UTF-8"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_traces(saved(tmp_path / "trips.csv", text))


def test_times_without_a_zone_are_local_unless_the_column_says_utc(tmp_path):
    local = saved(tmp_path / "a.csv", table(row="ann,{t:%Y-%m-%d} 09:{t:%M:%S},{lat},{lon}"))
    traces = read_traces(local, time_zone="America/Detroit")
    assert_is_the_trip(traces)
    assert traces.notes == ["times without a zone are taken to be in America/Detroit"]
    utc = saved(tmp_path / "b.csv", table("driver,Time (UTC),lat,lon", "ann,{t:%Y-%m-%d %H:%M:%S},{lat},{lon}"))
    assert_is_the_trip(read_traces(utc, time_zone="America/Detroit"))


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


def test_drivers_mixed_over_many_blocks_are_sorted_out(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_BYTES", 256)
    rows = [f"{who},{1.7e9 + n},{42 + n / 1e4},8\n" for n in reversed(range(200)) for who in "ba"]
    traces = read_traces(saved(tmp_path / "trips.csv", "driver,time,lat,lon\n" + "".join(rows)))
    assert [(trip.driver, (trip.time_s - 1.7e9).tolist()) for trip in traces] == [(who, [*range(200)]) for who in "ab"]


def test_geolife_keeps_what_is_labelled_car(tmp_path):
    for user, day in (("ann", 0), ("ann", 1), ("bob", 0)):
        saved(tmp_path / user / "Trajectory" / f"{day}.plt", plt(day))
    saved(tmp_path / "ann" / "Trajectory" / "empty.plt", PLT_HEADER)
    labels = ["2024/03/26 13:00:00\t2024/03/26 14:00:00\tbus", "2024/03/25 13:30:00\t2024/03/25 13:30:30\tcar"]
    saved(tmp_path / "ann" / "labels.txt", "\n".join(["Start Time\tEnd Time\tTransportation Mode", *labels]))
    traces = read_traces(tmp_path)
    assert_is_the_trip(traces)
    assert traces.dropped == {"fixes not labelled car": 4, "files of users with no label car": 1}
    assert_is_the_trip(read_traces(tmp_path / "bob" / "Trajectory" / "0.plt"), "bob")


def test_a_gpx_file_belongs_to_its_author_or_else_its_folder(tmp_path):
    assert_is_the_trip(read_traces(saved(tmp_path / "ann" / "monday.GPX", gpx())))
    signed = gpx("<metadata><author><name>bob</name></author></metadata>")
    assert_is_the_trip(read_traces(saved(tmp_path / "all" / "monday.gpx", signed)), "bob")


def test_gpx_tracks_of_one_name_stay_apart(tmp_path):
    named = gpx().replace("<trk>", "<trk><name>Commute</name>")
    saved(tmp_path / "monday.gpx", named)
    saved(tmp_path / "tuesday.gpx", named.replace("03-25", "03-26"))
    assert len(set(read_traces(tmp_path, "none").name)) == 2


def test_a_copy_of_a_trip_is_dropped_and_many_overlaps_are_refused(tmp_path):
    for name in "ab":
        saved(tmp_path / f"{name}.gpx", gpx())
    assert_is_the_trip(read_traces(tmp_path), tmp_path.name)
    for name in "cdefgh":
        saved(tmp_path / f"{name}.gpx", gpx())
    with pytest.raises(InputError, match="overlap"):
        read_traces(tmp_path)


def test_drivers_who_share_a_name_are_refused(tmp_path):
    rows = [f"fleet,{1.7e9 + n + car / 2},{42 + n / 1e4 + car / 50},8\n" for n in range(200) for car in range(2)]
    with pytest.raises(InputError, match="several cars"):
        read_traces(saved(tmp_path / "trips.csv", "driver,time,lat,lon\n" + "".join(rows)))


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


def test_a_cut_off_download_is_named(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(table().encode())[:-20])
    with pytest.raises(InputError, match=r"a\.csv\.gz cannot be read"):
        read_traces(tmp_path)


@pytest.mark.parametrize("limit", ["MAX_FIXES", "MAX_BYTES"])
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(reading, limit, 3)
    with pytest.raises(InputError, match="limit"):
        read_traces(saved(tmp_path / "trips.csv", table()))
