from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from benchmarks.synthetic_drives import random_drives
from experiments.jobs.real_traces import replayed_trips
from experiments.pipeline.real_trips import match_trace, real_trips
from experiments.workers import Workers
from predictors.matching import Matcher
from scenarios.city import build_city
from scenarios.errors import InputError
from scenarios.roads import Projection
from scenarios.scenario_file import load_scenario
from scenarios.settings.gnss import GnssSettings
from scenarios.settings.maps import MapSettings
from scenarios.traces import Trace, Traces, check_placement
from scenarios.traces.placement import gcj02_shift_deg
from sim.gnss import Receiver
from tests.support.shortcuts import without_workers

MONDAY_S = 1_744_012_800
BEIJING = Projection("+proj=tmerc +lon_0=116.4 +lat_0=39.9 +ellps=WGS84 +units=m", (0.0, 0.0))
ANN_ARBOR = Projection("+proj=tmerc +lon_0=-83.7 +lat_0=42.3 +ellps=WGS84 +units=m", (0.0, 0.0))


@pytest.fixture(scope="module")
def drives(roads):
    return random_drives(roads, 6, np.random.default_rng(1))


def recorded(roads, track, day=0, driver="ann"):
    fixes = Receiver(GnssSettings(interval_s=3).receiver, np.random.default_rng(day)).observe(track.time_s, track.xy_m)
    return Trace(
        driver, str(day), MONDAY_S + 86_400 * day + fixes.time_s, *roads.projection.to_lonlat(fixes.xy_m).T.copy()
    )


def matched(roads, trace):
    return match_trace(trace, roads, Matcher(roads, 8), ZoneInfo("UTC"))


def test_the_truth_follows_the_real_drive_second_by_second(roads, drives):
    for track in drives:
        real = matched(roads, recorded(roads, track))
        (truth,) = real.truth
        assert truth.route.tolist() == track.route.tolist()
        assert (np.diff(truth.time_s) == 1).all()
        assert (np.diff(truth.step * 1e5 + truth.offset_m) >= 0).all()
        assert np.median(np.hypot(*(truth.xy_m - track.xy_m[(truth.time_s - MONDAY_S).astype(int)]).T)) < 10
        assert real.connected_m == pytest.approx(real.driven_m, rel=0.02)


def test_a_stretch_off_the_map_is_driven_but_not_connected(roads, drives):
    trace = recorded(roads, drives[0])
    trace.lat[20:40] += 1
    real = matched(roads, trace)
    before, after = real.truth
    assert before.time_s[-1] < trace.time_s[20]
    assert after.time_s[0] > trace.time_s[39]
    assert real.connected_m < real.driven_m - 200_000


def test_trips_are_cached_by_driver_in_time_order(town, drives, tmp_path):
    traces = [recorded(town.roads, track, 9 - n, ("bob", "ann/é")[n % 2]) for n, track in enumerate(drives)]
    rows = [f"{t.driver},{s},{y},{x}" for t in traces for s, y, x in zip(t.time_s, t.lat, t.lon, strict=True)]
    (path := tmp_path / "trips.csv").write_text("\n".join(["driver,time,lat,lon", *rows]), "utf-8")
    with Workers(1) as workers:
        real = real_trips(path, town, "default", workers, "Asia/Tokyo")
    assert real.drivers == ("ann/é", "bob")
    assert real.connected_share > 0.98
    trips = [one.trip for one in real.load("bob")]
    assert [(trip.departure.day, trip.departure.hour) for trip in trips] == [(12, 17), (14, 17), (16, 17)]
    assert real.table.start_s[real.table.driver == 1].tolist() == [trip.start_s for trip in trips]
    assert real_trips(path, town, "default", None, "Asia/Tokyo").key == real.key  # no worker is needed again


@without_workers()
def test_settings_and_folder_names_reach_the_reader_and_its_cache(town, drives, tmp_path):
    trace = recorded(town.roads, drives[0])
    times = (datetime.fromtimestamp(second, UTC) for second in trace.time_s)
    rows = [f"{time:%m/%d/%Y %H:%M:%S}Z,{y},{x}" for time, y, x in zip(times, trace.lat, trace.lon, strict=True)]
    (tmp_path / "ann").mkdir()
    (tmp_path / "ann/log.csv").write_text("\n".join(["when,lat,lon", *rows]))

    def read(time_format):
        keys = {"replay.columns.time": "when", "replay.columns.driver": "@folder", "replay.time_format": time_format}
        with Workers(1) as workers:
            real = replayed_trips(tmp_path, town, load_scenario(settings=keys), workers)
        return real.drivers, datetime.fromtimestamp(real.table.start_s[0], UTC).month

    assert read("%m/%d/%Y %H:%M:%S") == (("ann",), 4)
    assert read("%d/%m/%Y %H:%M:%S") == (("ann",), 7)
    (tmp_path / "ann").rename(tmp_path / "bob")
    assert read("%d/%m/%Y %H:%M:%S") == (("bob",), 7)


@without_workers()
def test_a_trip_under_two_drivers_is_replayed_once(town, drives, tmp_path):
    days = (("ann", 0), ("bob", 0), ("bob", 1))
    traces = [recorded(town.roads, drives[day], day, driver) for driver, day in days]
    rows = [f"{t.driver},{s},{y},{x}" for t in traces for s, y, x in zip(t.time_s, t.lat, t.lon, strict=True)]
    (tmp_path / "trips.csv").write_text("\n".join(["driver,time,lat,lon", *rows]))
    with Workers(1) as workers:
        real = replayed_trips(tmp_path, town, load_scenario(), workers)
    assert real.table.driver.tolist() == [0, 1]
    assert real.table.start_s.tolist() == [traces[0].time_s[0], traces[2].time_s[0]]
    assert real.dropped["trips that are copies of another driver's"] == 1


def placed(roads, drives, projection, change):
    roads = replace(roads, projection=projection)
    lon, lat = change(*projection.to_lonlat(np.concatenate([track.xy_m for track in drives])).T)
    check_placement(Traces(["ann"], ["1"], np.array([0, len(lon)]), np.arange(len(lon)), lon, lat, {}, []), roads)


@pytest.mark.parametrize("projection", [BEIJING, ANN_ARBOR])
def test_noisy_traces_on_the_map_pass(roads, drives, projection):
    placed(roads, drives, projection, lambda *both: np.random.default_rng(0).normal(both, 0.0002))


@pytest.mark.parametrize(
    ("projection", "change", "message"),
    [
        (ANN_ARBOR, lambda lon, lat: (lat, lon), "swapped"),
        (ANN_ARBOR, lambda lon, lat: (-lon, lat), "West is negative"),
        (ANN_ARBOR, lambda lon, lat: (lon + 90, lat), "off the map.*--osm"),
        (ANN_ARBOR, lambda lon, lat: (lon + 0.0042, lat + 0.0009), "do not follow"),
        (BEIJING, lambda *both: np.add(both, gcj02_shift_deg(*both)), "traces are probably in GCJ-02"),
    ],
)
def test_misplaced_traces_get_their_likely_cause(roads, drives, projection, change, message):
    with pytest.raises(InputError, match=message):
        placed(roads, drives, projection, change)


def test_gcj02_moves_central_beijing_about_550_m_east_north_east():
    east_deg, north_deg = gcj02_shift_deg(np.array([116.404]), np.array([39.915]))
    assert (east_deg[0], north_deg[0]) == pytest.approx((0.006244, 0.001404), abs=2e-5)


@without_workers()
def test_most_of_a_week_of_ved_is_connected(real_data):
    city = build_city(MapSettings(osm=real_data / "maps" / "ann_arbor.osm.pbf"))
    with Workers(1) as workers:
        real = real_trips(real_data / "ved" / "weekly" / "VED_171101_week.csv.gz", city, "default", workers)
    assert real.connected_share > 0.75
