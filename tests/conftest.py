import os
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path

import pytest
from hypothesis import settings

from models_engine import catalog

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="count a skipped test as a failure")


def _failed_if_skipped(report, config):
    if report.skipped and config.getoption("--fail-on-skip"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped here: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _failed_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failed_if_skipped((yield), collector.config)


def pytest_configure():
    """Hides the observers of packages that the machine has. Those that a test installs are found."""
    folders = {point.dist.locate_file("") for point in entry_points(group=catalog.ENTRY_POINT_GROUP)}

    def installed_since(group):
        return EntryPoints(
            point for point in entry_points(group=group) if point.dist.locate_file("") not in folders
        )

    catalog.entry_points = installed_since
    catalog.outside_observers.cache_clear()


@pytest.fixture(scope="session")
def outside_data():
    """The folder of outside test data, which is not part of the project."""
    folder = os.environ.get("ONLOOKER_TEST_DATA")
    if not folder:
        pytest.skip("ONLOOKER_TEST_DATA does not name a folder of outside test data")
    return Path(folder)
