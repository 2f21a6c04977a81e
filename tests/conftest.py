import os
from pathlib import Path

import pytest
from hypothesis import settings

from scenarios.city import build_city
from scenarios.settings import MapSettings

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
