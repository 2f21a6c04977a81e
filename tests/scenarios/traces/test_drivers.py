"""Whose trip is whose."""

import pytest

from scenarios.errors import InputError
from scenarios.traces import read_traces
from tests.support.trace_files import assert_is_the_trip, gpx, saved, table


@pytest.mark.parametrize(("source", "driver"), [("@one", "all"), ("@folder", "ann"), ("@file", "monday")])
def test_a_table_without_a_driver_takes_one_from_its_path(tmp_path, source, driver):
    saved(tmp_path / "all/ann/march/monday.csv.gz", table("time,lat,lon", "{s},{lat},{lon}"))
    assert_is_the_trip(read_traces(tmp_path / "all", columns={"driver": source}), driver)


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
