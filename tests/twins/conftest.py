import pytest

from tests.twins.lines import Lines


@pytest.fixture
def lines(tmp_path):
    return Lines(tmp_path / "origin")
