"""The browser and the hung job that the tests of the page share."""

import pytest

import harness
from browser import Browser
from graph_reports import capture_hang


@pytest.fixture(scope="module", autouse=True)
def leave_nothing_running():
    """Cleans up only at the end of a file, so that its tests share one browser."""
    harness.adopt_orphans()
    yield
    harness.end_descendants()


@pytest.fixture(scope="module")
def chromium(tmp_path_factory, leave_nothing_running):
    browser = Browser(tmp_path_factory.mktemp("pages"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    chromium.emulate("clearDeviceMetricsOverride")
    assert chromium.console_errors() == []


@pytest.fixture(scope="session")
def hang(build, tmp_path_factory):
    return capture_hang(build(harness.MPICH, "markup_names.c"), tmp_path_factory.mktemp("hang"))
