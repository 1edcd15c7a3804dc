"""One git process that compares lines for many requests."""

import pytest

from bot.git.diffs import LineComparer
from bot.git.errors import GitError
from bot.git.hunks import PrintedEdits
from rules.presence.edits import LineEdit
from tests.support.repos import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


def blob(repo, text):
    return repo.blob(repo.commit("main", {"a": text}), "a")


async def test_later_requests_see_new_blobs_and_content_cannot_end_a_reply(repo):
    async with LineComparer(repo.open()) as comparer:
        for line in (b"over", b"\nover", b"over"):
            (found,) = await comparer.hunks([(None, blob(repo, line + b"\n"))])
            assert [*PrintedEdits(found)] == [LineEdit(0, 0, (), tuple(line.split(b"\n")))]


async def test_a_blob_that_ends_git_is_an_error_and_spoils_no_later_request(repo):
    good, bad = blob(repo, "good\n"), blob(repo, "".join(map(str, range(9999))))
    file = repo.path / "objects" / bad[:2] / bad[2:]
    file.write_bytes(file.read_bytes()[:2000])
    async with LineComparer(repo.open()) as comparer:
        with pytest.raises(GitError, match="corrupt"):
            await comparer.hunks([(good, bad)])
        (found,) = await comparer.hunks([(good, None)])
        assert [*PrintedEdits(found)] == [LineEdit(0, 0, (b"good",), ())]
