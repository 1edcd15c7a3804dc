import pytest

from bot.query.content import content_answerers
from rules.content import Change, PresenceOn
from tests.support.commands import merge_train  # noqa: F401
from tests.support.repos import Repo, numbered


@pytest.fixture
def repo(tmp_path):
    """Files `a`, `b` and `c` on `main`. `base` stays at that first commit."""
    made = Repo(tmp_path / "repo")
    made.branch("base", made.commit("main", {name: numbered(name) for name in "abc"}))
    return made


@pytest.fixture
def ask(repo):
    """Puts one question to answerers that keep their memory for the whole test."""

    async def repositories(_):
        return repo.open()

    answerers = content_answerers(repositories)

    async def answer(question):
        (found,) = await answerers[type(question)]([question])
        return found

    return answer


@pytest.fixture
def presence(repo, ask):
    async def of(head="pr", on="main", base="base", merge_commit=None, **more):
        change = Change(1, repo[head], base and repo[base], merge_commit)
        return await ask(PresenceOn(change, repo[on], **more))

    return of
