"""What `scripts/test --pure` selects."""

import sqlite3
import subprocess

import pytest


def test_a_pure_test_cannot_start_a_process_or_open_a_database():
    with pytest.raises(pytest.fail.Exception, match="Popen"):
        subprocess.run(["git", "--version"])
    with pytest.raises(pytest.fail.Exception, match="sqlite3"):
        sqlite3.connect(":memory:")


def test_a_fixture_that_leads_to_a_temporary_folder_makes_a_test_impure(request, empty_store):
    assert request.node.get_closest_marker("pure") is None
