import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from scenarios.city import build_city
from scenarios.settings.maps import MapSettings
from tests.support.commuter import commutes_in, corners_of

FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """One empty cache for the whole suite, shared by its parallel processes."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QUEUECAST_CACHE", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"))
        yield


@pytest.fixture(scope="session")
def real_data():
    if "QUEUECAST_TEST_DATA" not in os.environ:
        pytest.skip("needs real maps and traces: set QUEUECAST_TEST_DATA to their folder")
    return Path(os.environ["QUEUECAST_TEST_DATA"])


@pytest.fixture(scope="session")
def town(private_cache):
    return build_city(MapSettings())


@pytest.fixture(scope="session")
def roads(town):
    return town.roads


@pytest.fixture(scope="module")
def corners(roads):
    return corners_of(roads)


@pytest.fixture(scope="module")
def commutes(roads):
    return commutes_in(roads)


@pytest.fixture(scope="session")
def small_settings():
    """The demo town with few drivers and short jams, and one week of tests."""
    return {"drivers.count": 24, "days.history": 7, "days.test": 7, "jams.per_day": 3, "jams.duration_s": 720}


@pytest.fixture(scope="session")
def small_run(private_cache, small_settings, tmp_path_factory):
    """The output folder of a finished run."""
    from experiments.queue_warning import run

    out = tmp_path_factory.mktemp("small_run")
    run(predictors=["markov", "aco", "radius", "main_road", "oracle"], settings=small_settings, workers=2, out=out)
    return out


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from selenium import webdriver

    chromium, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    as_root = ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in (*FLAGS.split(), *as_root, "window-size=1150,1000", f"user-data-dir={tmp_path_factory.mktemp('user')}"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome
