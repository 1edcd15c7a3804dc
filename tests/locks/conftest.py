import pytest

from tests.support.commands import merge_train  # noqa: F401
from tests.support.repos import Repo, numbered


@pytest.fixture
def repo(tmp_path):
    """Pull requests 1 and 2 merge cleanly; 3 conflicts with 1."""
    made = Repo(tmp_path / "app")
    made.commit("main", {"a.py": numbered("a"), "b.py": numbered("b")})
    edits = {
        1: {"a.py": numbered("a", l3="one")},
        2: {"b.py": numbered("b", l3="two")},
        3: {"a.py": numbered("a", l3="three")},
    }
    for number, files in edits.items():
        made.pull(number, made.commit(f"pr{number}", files, f"Change {number}", on="main"))
    return made
