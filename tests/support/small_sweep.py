"""A sweep that takes a few seconds and reads every kind of file that a simulation can."""

import time
from textwrap import dedent

import pandas as pd
import psutil

from benchmarks.synthetic_drives import drive
from experiments.sweep.tables import TABLES
from tests.support.small_maps import edges_named, highway

BASE = """
[map]
osm = "../maps/map.osm"

[drivers]
count = 10

[days]
history = 1
test = 4

[background]
jam_flow_per_lane_h = 400
route_files = ["lorry.rou.xml"]
"""

SCENARIO = """
extends = "base.toml"

[[jams.placed]]
street = "Near"
kind = "slowdown"
start = "07:30"
duration_s = 1800
"""

PLUG_IN = """
import contextlib, os, pathlib, time

from parts.choice import IS_SILENT

from predictors.contract import Dependencies, Forecast
from predictors.methods.main_road import MainRoad


class Mine(MainRoad):
    def __init__(self, weights):
        self.weights = weights
        self.share = float(pathlib.Path(weights).read_text()) * (not IS_SILENT)

    def depends_on(self):
        return Dependencies(files=[self.weights, pathlib.Path(__file__).with_name("parts")])

    def fit(self, past):
        with contextlib.suppress(KeyError, FileNotFoundError):
            trap = pathlib.Path(os.environ["SWEEP_TEST_TRAP"])
            (trap / "set").rename(trap / f"{os.getpid()}.caught")
            time.sleep(900)
        return super().fit(past)

    def forecast(self, model, state, now):
        forecast = super().forecast(model, state, now)
        return Forecast(forecast.paths, [weight * self.share for weight in forecast.weights])
"""

HEAD = """
scenario = "scenarios/loop.toml"
predictors = ["main_road", "mine=../plug_in/mine.py:Mine(weights='weights.json')"]
"""

FROZEN = """
[grid]
gnss.profile = ["perfect", "canyon"]

[freeze]
gnss.profile = "urban"
"""

REPLAY_HEAD = """
osm = "maps/map.osm"
traces = "traces"
predictors = ["markov"]
"""


def lay_out(folder):
    """The files, around the folder that is returned, which takes the sweep files."""
    (folder / "study/maps").mkdir(parents=True)
    _write_traces(highway(folder / "study/maps").roads, folder / "study/traces")
    files = {
        "study/scenarios/base.toml": BASE,
        "study/scenarios/loop.toml": SCENARIO,
        "study/scenarios/lorry.rou.xml": '<routes><vType id="lorry" length="12"/></routes>',
        "study/weights.json": "0.6",
        "plug_in/mine.py": PLUG_IN,
        "plug_in/parts/choice.py": "IS_SILENT = False",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "study"


def _write_traces(roads, folder):
    """As GPX, whose drivers only the folders name."""
    track = drive(roads, edges_named(roads, "Far", "Near", "Beyond", "Back"))
    lonlat = roads.projection.to_lonlat(track.xy_m)
    for number in range(8):
        times = pd.to_datetime(1_744_012_800 + 86_400 * number + track.time_s, unit="s")
        points = [
            f'<trkpt lon="{lon}" lat="{lat}"><time>{at.isoformat()}Z</time></trkpt>'
            for at, (lon, lat) in zip(times, lonlat, strict=True)
        ]
        file = folder / ("ann", "bob")[number % 2] / f"{number}.gpx"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"<gpx><trk><trkseg>{''.join(points[::3])}</trkseg></trk></gpx>")


def sweep_file(study, text, head=HEAD):
    (study / "sweep.toml").write_text(head + dedent(text))
    return study / "sweep.toml"


def assert_same_tables(one, other):
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)


def wait_for(find):
    deadline = time.monotonic() + 600
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def caught_in(trap):
    """The process of the cell that took the trap's file `set`, and now waits to be killed."""
    return psutil.Process(int(wait_for(lambda: list(trap.glob("*.caught")))[0].stem))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
