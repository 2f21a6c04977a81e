import bz2
import gzip
import zoneinfo
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import UUID
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from scenarios.errors import InputError
from scenarios.runtime.manifest import MANIFEST
from scenarios.traces import delimited, files, read_traces, records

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
    path.write_bytes({".gz": gzip.compress, ".bz2": bz2.compress}.get(path.suffix.lower(), bytes)(content))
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
        table(row="ann,{t:%m/%d/%y %H:%M:%S},{lat},{lon}"),
        table(row="ann,{t:%Y%m%dT%H%M%S}Z,{lat},{lon}"),
        table(row="ann,{t:%Y-%m-%d %H:%M:%S}.000 UTC,{lat},{lon}"),
        table(row='ann,"{t:%B %d, %Y %I:%M:%S %p}",{lat},{lon}'),
        table(row="ann,{t:%a %b %d} 14:{t:%M:%S} GMT+01:00 2024,{lat},{lon}"),
        table(row="ann,{t:%a %b %d %Y} 08:{t:%M:%S} GMT-0500 (Eastern Standard Time),{lat},{lon}"),
        table("driver,time,lat,lon,note", 'ann,{s},{lat},{lon},"two,\nlines"'),
        table("driver,time,lat,lon,tyre", 'ann,{s},{lat},{lon},17" rim'),
        table("driver,vehicle,time,lat,lon,x,y", "ann,car,{s},{lat},{lon},1,2"),
        table("deviceId,serverTime,fixTime,latitude,longitude", "ann,1,{s},{lat},{lon}"),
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
        ("", "no column for time"),
        ("driver,time,latitude,longitude\n", "no fixes"),
        (table("driver,time,north,longitude"), "no column for latitude.*it has driver, time, north"),
        (table("driver,time,lat,Lat,lon", "ann,{s},{lat},1,{lon}"), "lat and Lat"),
        (table(row="ann,01/02/2024 {t:%H:%M:%S},{lat},{lon}"), "day or month"),
        (table(row="ann,04.07.2025 {t:%H:%M:%S},{lat},{lon}"), "time_format to '%d.%m.%Y %H:%M:%S' or '%m.%d.%Y"),
        (table(row="ann,25-04-07 {t:%H:%M:%S},{lat},{lon}"), "'%d-%m-%y %H:%M:%S' or '%y-%m-%d %H:%M:%S'"),
        (table(row="ann,{t:%d %b %Y %H:%M:%S},{lat},{lon}") + "ann,03/04/2024 10:00:00,1,1\n", "does not fit"),
        (table(row="ann,{t:%Y-%m-%d %H:%M:%S} IST,{lat},{lon}"), "time zone 'IST'"),
        (table("driver,Time (Pacific),lat,lon", "ann,{t:%Y-%m-%d %H:%M:%S},{lat},{lon}"), "time zone 'Pacific'"),
        (table("driver,time,tz,lat,lon", "ann,{t:%Y-%m-%d %H:%M:%S},-300,{lat},{lon}"), "'-300'.*columns.zone"),
        (table().replace("Z", "", 1), "with and without a zone"),
        (table() + "ann,now,1,1\n", "'now'"),
        (table("vehicle_id,time,lat,lon,vehicle", "ann,{s},{lat},{lon},car"), "vehicle_id and vehicle.*columns.driver"),
        (table("driver,time,time_utc,lat,lon", "ann,{s},{s},{lat},{lon}"), "time and time_utc.*columns.time"),
        (table("time,lat,lon", "{s},{lat},{lon}"), "replay.columns.driver.*@one"),
        (table(row="3.56938E+14,{s},{lat},{lon}"), "spreadsheet has rounded"),
        (table() + table().replace(",", ";"), "line 8"),
        (table() + table("driver,time,longitude,latitude", "bob,{s},{lon},{lat}"), "'latitude' where a number"),
        (table(row="ann,{t:%H:%M:%S},{lat},{lon}"), "not both a date and a time"),
        (table(row="ann,{t:%S},{lat},{lon}"), "give no date"),
        (table() + "ann,noon,1,1\n", "'noon'"),
        (table(row="ann,{s},{lat}N,{lon}"), "'42.28N'"),
        (table().replace("ann", "ANN", 1), "'ANN' and 'ann'"),
        (table(row=",{s},{lat},{lon}"), "driver is empty"),
        (table() + "ann,2024-03-25T13:40:00Z,42.2", "line 6: .* has 3 cells"),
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
    assert traces.notes == [
        "columns: time = time, latitude = latitude, longitude = longitude, driver = driver; time format: ISO 8601",
        "times without a zone are taken to be in America/Detroit",
    ]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Time (UTC)", "{t:%Y-%m-%d %H:%M:%S}"),
        ("Time (GMT)", "{t:%Y-%m-%d %H:%M:%S}"),
        ("gmt_time", "{t:%Y-%m-%d %H:%M:%S}"),
        ("Date (UTC),Time", "{t:%Y-%m-%d,%H:%M:%S}"),
        ("Time (UTC+1)", "{t:%Y-%m-%d} 14:{t:%M:%S}"),
        ("Time (GMT-03:00)", "{t:%Y-%m-%d} 10:{t:%M:%S}"),
        ("Time [Europe/Berlin]", "{t:%Y-%m-%d} 14:{t:%M:%S}"),
        ("time,timezone", "{t:%Y-%m-%d} 14:{t:%M:%S},Europe/Berlin"),
        ("Time (EST)", "{t:%Y-%m-%d} 09:{t:%M:%S}"),
        ("time", "{t:%Y-%m-%d} 09:{t:%M:%S} EDT"),
    ],
)
def test_a_zone_that_the_file_names_is_used(tmp_path, heading, cell):
    file = saved(tmp_path / "a.csv", table(f"driver,{heading},lat,lon", f"ann,{cell},{{lat}},{{lon}}"))
    assert_is_the_trip(read_traces(file, time_zone="America/Detroit"))


def in_berlin(tmp_path, clocks, day="2023-10-29", order=1):
    rows = [f"ann,{day} {clock},53,{13 + n / 300}\n" for n, clock in enumerate(clocks)][::order]
    return read_traces(saved(tmp_path / "a.csv", "driver,time,lat,lon\n" + "".join(rows)), time_zone="Europe/Berlin")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("clocks", "start"),
    [
        (["02:59:20", "02:59:40", "02:00:00", "02:00:20"], "00:59:20"),
        (["01:59:20", "01:59:40", "02:00:00", "02:00:20"], "23:59:20"),
        (["02:59:20", "02:59:40", "03:00:00", "03:00:20"], "01:59:20"),
    ],
)
def test_a_drive_stays_whole_when_the_clocks_go_back(tmp_path, clocks, start, order):
    (trip,) = in_berlin(tmp_path, clocks, order=order)
    assert f"{datetime.fromtimestamp(trip.time_s[0], UTC):%H:%M:%S}" == start
    assert np.diff(trip.time_s).tolist() == [20, 20, 20]


def test_local_times_that_are_no_one_instant_are_not_guessed(tmp_path):
    traces = in_berlin(tmp_path, ["02:30:00", "02:30:20", "08:00:00", "08:00:20"])
    assert traces.dropped == {"fixes that may be on either side of a change of the clocks": 2}
    with pytest.raises(InputError, match="02:30, which the clocks of Europe/Berlin skip"):
        in_berlin(tmp_path, ["02:30:00", "02:30:20"], day="2023-03-26")


@pytest.mark.parametrize(
    ("cell", "time_format"),
    [
        ("{t:%y-%m-%d %H:%M:%S}", "%y-%m-%d %H:%M:%S"),
        ("{t:%d/%m/%y} 14:{t:%M:%S}.000+01:00", "%d/%m/%y %H:%M:%S"),
        ("{t:%d/%m/%y} 14:{t:%M:%S}.000+01:00", "%d/%m/%y %H:%M:%S.%f%z"),
        ("{t:%Y-%m-%dT%H:%M:%SZ}", "%Y-%m-%dT%H:%M:%SZ"),
        ("{t:%H:%M:%S %d/%m/%y}", "%H:%M:%S %d/%m/%y"),
        ("{t:%Y%m%d%H%M%S}", "%Y%m%d%H%M%S"),
    ],
)
def test_settings_name_the_columns_and_the_time_format(tmp_path, cell, time_format):
    file = saved(
        tmp_path / "a.csv", "Title\n" + table("driver,Wagen,Zeit,B,L,trip", f"x,ann,{cell},{{lat}},{{lon}},{{s}}")
    )
    columns = {"driver": "wagen", "time": "Zeit", "latitude": "B", "longitude": "L", "trip": ""}
    assert_is_the_trip(read_traces(file, columns=columns, time_format=time_format))


def test_a_zone_in_the_time_format_must_be_in_the_times(tmp_path):
    file = saved(tmp_path / "a.csv", table(row="ann,{t:%Y-%m-%d %H:%M:%S},{lat},{lon}"))
    with pytest.raises(InputError, match="without a zone"):
        read_traces(file, time_format="%Y-%m-%d %H:%M:%S UTC")


def test_local_times_need_no_zone_database_of_the_system(tmp_path, monkeypatch, request):
    monkeypatch.delattr("pyarrow.compute.assume_timezone")
    request.addfinalizer(zoneinfo.reset_tzpath)
    zoneinfo.reset_tzpath([])
    file = saved(tmp_path / "a.csv", table(row="ann,{t:%Y-%m-%d} 19:00:{t:%S},{lat},{lon}"))
    assert_is_the_trip(read_traces(file, time_zone="Asia/Colombo"))


def test_a_late_row_shows_which_number_is_the_day(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 256)
    rows = [f"ann,04/{day:02}/2025 08:00:{n}0,53,{13 + n / 300}\n" for day in range(7, 14) for n in range(4)]
    traces = read_traces(saved(tmp_path / "a.csv", "driver,time,lat,lon\n" + "".join(rows)))
    assert traces.time_s[0] == datetime(2025, 4, 7, 8, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("block_bytes", [256, 1 << 20])
@pytest.mark.parametrize("quoted", [{3}, {3, 5}, {3, 4}, {98}])
@pytest.mark.parametrize("row", ["ann,{s},53,{x},{note}", "{note},ann,{s},53,{x}"])
def test_a_stray_quote_is_named_by_its_line(tmp_path, monkeypatch, block_bytes, quoted, row):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block_bytes)
    header = row.replace("ann", "driver").replace("53", "lat").format(s="time", x="lon", note="note")
    rows = [row.format(s=1.7e9 + n, x=13 + n / 1e4, note='"hole' * (n in quoted)) for n in range(100)]
    with pytest.raises(InputError, match=f"line {min(quoted) + 2}: a quote opens"):
        read_traces(saved(tmp_path / "a.csv", "\n".join([header, *rows])))


def test_a_heading_is_not_taken_for_the_trip(tmp_path):
    def staircase(name):
        rows = [f"ann,{1.7e9 + 5 * n},{53 + (n // 32 * 16 + max(n % 32 - 16, 0)) / 2e3},"
                f"{13 + (n // 32 * 16 + min(n % 32, 16)) / 2e3},{90 * (n % 32 < 16)}\n" for n in range(64)]  # fmt: skip
        return saved(tmp_path / "a.csv", f"driver,time,lat,lon,{name}\n" + "".join(rows))

    assert list(map(len, read_traces(staircase("track")))) == [64]
    with pytest.raises(InputError, match=r"replay\.columns\.trip"):
        read_traces(staircase("trip"))


@pytest.mark.parametrize(("source", "driver"), [("@one", "all"), ("@folder", "ann"), ("@file", "monday")])
def test_a_table_without_a_driver_takes_one_from_its_path(tmp_path, source, driver):
    saved(tmp_path / "all/ann/march/monday.csv.gz", table("time,lat,lon", "{s},{lat},{lon}"))
    assert_is_the_trip(read_traces(tmp_path / "all", columns={"driver": source}), driver)


def test_every_file_in_a_folder_is_read_or_named(tmp_path):
    for name in ("a.CSV.GZ", "b.txt", "c.csv.bz2", "d.xlsx"):
        saved(tmp_path / name, table().replace("ann", name[0]))
    saved(tmp_path / "README.txt", "Our cars")
    with ZipFile(tmp_path / "z.csv.zip", "w") as archive:
        archive.writestr("z.csv", table().replace("ann", "z"))
    traces = read_traces(tmp_path)
    assert traces.drivers == ["a", "b", "c", "z"]
    assert "skipped, as they are in no format of traces: README.txt, d.xlsx" in traces.notes
    saved(tmp_path / "e.csv.7z", "7z")
    with pytest.raises(InputError, match=r"e\.csv\.7z.*Unpack"):
        read_traces(tmp_path)


@pytest.mark.parametrize("manifest", ['["scores.csv"]', '{"replay": {"scores.csv": "0"}}'])
def test_results_beside_the_traces_are_passed_over(tmp_path, monkeypatch, manifest):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "trips.csv", table())
    saved(tmp_path / "results/run/scores.csv", "predictor,correct\n")
    saved(tmp_path / "results/run" / MANIFEST, manifest)
    assert_is_the_trip(read_traces(Path()))


def test_a_linked_folder_is_read_once(tmp_path):
    saved(tmp_path / "disk/trips.csv", table())
    (tmp_path / "all").mkdir()
    (tmp_path / "all/ann").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/back").symlink_to(tmp_path / "all")
    assert read_traces(tmp_path / "all").dropped == {}


@pytest.mark.parametrize("name", ["a.csv.gz", "a.gpx.gz", "a.plt.gz"])
def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(tmp_path, name):
    text = {"csv": table(), "gpx": gpx(), "plt": plt()}[name[2:5]]
    (tmp_path / name).write_bytes(gzip.compress(text.encode() * 50_000) * 100)
    with pytest.raises(InputError, match="unpacks to over"):
        read_traces(tmp_path / name)


def test_a_long_packed_file_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK_BYTES", 1 << 20)
    rows = "".join(f"ann,{1.7e9 + n},53,{13 + n / 9999}\n" for n in range(100_000))
    assert len(read_traces(saved(tmp_path / "a.csv.gz", "driver,time,lat,lon\n" + rows)).lon) == 100_000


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


def test_drivers_mixed_over_many_blocks_are_sorted_out(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 256)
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
    assert_is_the_trip(read_traces(tmp_path / "ann" / "Trajectory"))
    with pytest.raises(InputError, match="4 fixes not labelled car"):
        read_traces(tmp_path / "ann" / "Trajectory" / "1.plt")
    assert_is_the_trip(read_traces(tmp_path / "bob" / "Trajectory" / "0.plt"), "bob")


def test_a_gpx_file_belongs_to_its_author_or_else_its_folder(tmp_path):
    assert_is_the_trip(read_traces(saved(tmp_path / "ann" / "monday.GPX", gpx())))
    signed = gpx("<metadata><author><name>bob</name></author></metadata>")
    assert_is_the_trip(read_traces(saved(tmp_path / "all" / "monday.gpx", signed)), "bob")


def drivers_of(tmp_path, authors, **settings):
    for day, (name, author) in enumerate(authors.items(), 10):
        head = f"<metadata><author><name>{author}</name></author></metadata>"
        saved(tmp_path / f"{name}.gpx", gpx(head).replace("03-25", f"03-{day}"))
    return read_traces(tmp_path, **settings).driver


@pytest.mark.parametrize(
    ("authors", "drivers"),
    [
        ({"a/1": "App", "a/2": "App", "b/1": "App"}, ["a", "a", "b"]),
        ({"a/1": "App", "a/2": "", "b/1": "Other"}, ["a", "a", "b"]),
        ({"a/03/1": "", "a/04/1": "", "b/03/1": ""}, ["a", "a", "b"]),
        ({"a/2024-03/1": "", "a/2024-04/1": ""}, ["a", "a"]),
        ({"a/1": "Ann", "b/1": "Bob"}, ["Ann", "Bob"]),
        ({"export/1": "Ann", "export/2": "Bob"}, ["Ann", "Bob"]),
    ],
)
def test_gpx_drivers_are_top_folders_unless_authors_tell_them_apart(tmp_path, authors, drivers):
    assert drivers_of(tmp_path, authors) == drivers


@pytest.mark.parametrize(
    "authors",
    [{"a/1": "App", "a/2": "Other", "b/1": "App"}, {"2024-03/1": "", "2024-04/1": ""}, {"x/a/1": "", "x/b/1": ""}],
)
def test_gpx_folders_with_two_readings_need_the_setting(tmp_path, authors):
    with pytest.raises(InputError, match=r"replay\.columns\.driver"):
        drivers_of(tmp_path, authors)
    assert drivers_of(tmp_path, authors, columns={"driver": "@folder"}) == [name.split("/")[0] for name in authors]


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


@pytest.mark.parametrize(("module", "limit"), [(records, "MAX_FIXES"), (files, "MAX_BYTES")])
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(InputError, match="limit"):
        read_traces(saved(tmp_path / "trips.csv", table()))
