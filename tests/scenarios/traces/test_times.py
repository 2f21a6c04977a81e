import zoneinfo
from datetime import UTC, datetime

import numpy as np
import pytest

from scenarios.errors import InputError
from scenarios.traces import delimited, read_traces
from tests.support.trace_files import assert_is_the_trip, saved, table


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
