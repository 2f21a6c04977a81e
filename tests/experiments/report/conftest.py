import shutil
from pathlib import Path

import pytest

from experiments.output.results import read_results
from tests.support.browsing import visit


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report with no other file beside it. Any error or blocked request fails the test."""

    def open_alone(folder, width=1150, height=900):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        visit(browser, Path(shutil.copy(folder / "report.html", tmp_path)).as_uri())
        return browser

    yield open_alone
    assert browser.get_log("browser") == []


@pytest.fixture(scope="module")
def results(small_run):
    return read_results(small_run)
