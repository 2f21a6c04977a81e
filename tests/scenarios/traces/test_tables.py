import pytest

from scenarios.errors import InputError
from scenarios.traces import delimited, read_traces
from tests.support.trace_files import assert_is_the_trip, saved, table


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


def test_drivers_mixed_over_many_blocks_are_sorted_out(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 256)
    rows = [f"{who},{1.7e9 + n},{42 + n / 1e4},8\n" for n in reversed(range(200)) for who in "ba"]
    traces = read_traces(saved(tmp_path / "trips.csv", "driver,time,lat,lon\n" + "".join(rows)))
    assert [(trip.driver, (trip.time_s - 1.7e9).tolist()) for trip in traces] == [(who, [*range(200)]) for who in "ab"]
