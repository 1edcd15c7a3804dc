import gc
import signal

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = [
    "tests.support.databases",
    "tests.support.pure",
    "tests.support.sandbox",
    "tests.support.world",
]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="run every scenario on PostgreSQL")
    parser.addoption("--jitter", metavar="SEED", help="slow the lanes of `world` down unevenly")


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    """A skip fails, so that a missing program cannot leave CI green with less tested."""
    report = yield
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"No test may skip: {report.longrepr}"
    return report


pytest_make_collect_report = pytest_runtest_makereport


def pytest_collection_finish():
    """What has been imported stays for good, so no collection need walk it again."""
    gc.freeze()
    gc.set_threshold(20_000)
