import pytest

from bot.clock import Clock
from bot.effects import Effects
from bot.git.mirrors import Mirrors
from tests.support.repos import Repo, numbered


class Recorded(Effects):
    def __init__(self):
        self.actions = []

    async def before(self, effect):
        self.actions.append(effect.action)


@pytest.fixture
def repo(tmp_path):
    made = Repo(tmp_path / "origin")
    made.commit("main", {name: numbered(name) for name in ("a", "b", "src/c")})
    return made


@pytest.fixture
def effects():
    return Recorded()


@pytest.fixture
def mirrors(tmp_path, effects):
    return Mirrors(tmp_path / "mirrors", Clock(), effects)


@pytest.fixture
def mirror(mirrors, repo):
    return mirrors.repository(1, repo.url)
