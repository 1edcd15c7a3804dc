"""Marks the pure tests: those that need no sandbox, database, browser or subprocess.

The fixtures for all of those work in a temporary folder, so a test that has none is pure. One that
starts a process or opens a database without a fixture fails until it is marked `impure`.
"""

import sys

import pytest

_IMPURE_FIXTURES = {"tmp_path", "tmp_path_factory", "postgresql"}
_IMPURE_EVENTS = {"subprocess.Popen", "os.fork", "os.posix_spawn", "os.system", "sqlite3.connect"}
_in_pure_test = False


def _refuse_impure(event, _arguments):
    if _in_pure_test and event in _IMPURE_EVENTS:
        pytest.fail(f"A pure test may not use {event}. Mark it with `@pytest.mark.impure`.")


def pytest_configure(config):
    config.addinivalue_line("markers", "pure: set by itself, from the fixtures that a test uses")
    config.addinivalue_line("markers", "impure: starts a process or a database without a fixture")
    sys.addaudithook(_refuse_impure)


def pytest_itemcollected(item):
    if _IMPURE_FIXTURES.isdisjoint(item.fixturenames) and not item.get_closest_marker("impure"):
        item.add_marker("pure")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    global _in_pure_test
    _in_pure_test = item.get_closest_marker("pure") is not None
    try:
        return (yield)
    finally:
        _in_pure_test = False


pytest_runtest_setup = pytest_runtest_call
