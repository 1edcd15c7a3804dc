import asyncio
import shutil

import pytest

from bot.clock import Clock
from bot.effects import Effects
from bot.git.errors import DamagedRepository, RemoteError
from bot.git.mirrors import Mirrors, detect_wiped_mirrors
from bot.query.content import content_answerers
from rules.content import BlobBytes
from tests.support.repos import Repo, numbered

GONE = "1" * 40


async def test_a_mirror_holds_no_blob_until_asked_and_then_fetches_once(repo, mirror, effects):
    await mirror.fetch_refs()
    blobs = [repo.blob("main", name) for name in ("a", "b", "src/c")]
    assert await mirror.sizes(blobs, "blob") == {}
    assert await mirror.fetch_blobs(blobs) == set()
    assert await mirror.fetch_blobs(blobs) == set()
    assert effects.actions.count("fetch") == 2


async def test_commits_that_are_gone_do_not_stop_the_others(repo, mirror, effects):
    head = repo.pull(1, repo.commit("fork", {"x": "x"}, on="main"))
    (repo.path / "refs/heads/fork").unlink()
    assert await mirror.fetch_commits([GONE, head, "2" * 40, "--all"]) == {GONE, "2" * 40, "--all"}
    effects.actions.clear()
    assert await mirror.fetch_commits([head, repo["main"]]) == set()
    assert "fetch" not in effects.actions


async def test_branches_follow_rewinds_deletions_and_renames_into_folders(repo, mirror):
    first = repo.branch("beta", "main")
    repo.commit("main", {"a": "2"})
    await mirror.fetch_branches()
    repo.branch("main", first)
    (repo.path / "refs/heads/beta").unlink()
    repo.branch("beta/2", first)
    assert await mirror.fetch_branches() == {"main": first, "beta/2": first}


async def test_branches_are_those_that_git_lists_whether_packed_or_not(repo, mirror):
    for name in ("a/b/c", "a-b", "gone", "moves", "caf\udce9", "x\u2028y"):
        repo.branch(name, "main")
    await mirror.fetch_branches()
    await mirror.run("pack-refs", "--all")
    (repo.path / "refs/heads/gone").unlink()
    moved = repo.commit("moves", {"a": "2"})
    repo.branch("a/new", moved)
    (mirror.path / "refs/heads").mkdir(exist_ok=True)
    (mirror.path / "refs/heads/left.lock").touch()
    found = await mirror.fetch_branches()
    assert (len(found), found["moves"]) == (7, moved)
    listed = await mirror.refs("refs/heads/")
    assert [(f"refs/heads/{name}", tip) for name, tip in found.items()] == list(listed.items())


async def test_an_empty_repository_has_no_branches(tmp_path, mirrors):
    assert await mirrors.repository(2, Repo(tmp_path / "empty").url).fetch_branches() == {}


def overwrite(pattern, change):
    def damage(path):
        for file in path.glob(pattern):
            file.chmod(0o644)
            file.write_bytes(change(file.read_bytes()))

    return damage


DAMAGE = {
    "wiped": shutil.rmtree,
    "wiped with its folder": lambda path: shutil.rmtree(path.parent),
    "no objects": lambda path: shutil.rmtree(path / "objects"),
    "no packs": lambda path: shutil.rmtree(path / "objects/pack"),
    "no HEAD": lambda path: (path / "HEAD").unlink(),
    "bad config": overwrite("config", lambda _: b"[\0"),
    "bad ref": overwrite("refs/heads/main", lambda _: b""),
    "empty index": overwrite("objects/pack/*.idx", lambda _: b""),
    "short pack": overwrite("objects/pack/*.pack", lambda data: data[:40]),
    "garbled pack": overwrite("objects/pack/*.pack", lambda d: d[:20] + bytes(40) + d[60:]),
    "stale lock": lambda path: (path / "refs/heads/main.lock").touch(),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
async def test_a_damaged_mirror_is_rebuilt(repo, mirror, damage):
    async def repositories(_):
        return mirror

    read = content_answerers(repositories)[BlobBytes]
    question = BlobBytes(1, repo.blob("main", "a"), 1000)
    await mirror.fetch_branches()
    await read([question])
    damage(mirror.path)
    tip = repo.commit("main", {"b": "2"})
    assert await mirror.fetch_branches() == {"main": tip}
    assert await read([question]) == [numbered("a").encode()]


async def test_a_job_whose_mirror_is_wiped_fails_rather_than_find_a_file_absent(repo, mirror):
    place = repo["main"], "a"
    with detect_wiped_mirrors():
        await mirror.fetch_branches()
        shutil.rmtree(mirror.path)
        with pytest.raises(DamagedRepository):
            await mirror.entries([place])
    with detect_wiped_mirrors():
        await mirror.fetch_branches()
        assert await mirror.entries([place]) != [None]


async def test_replicas_that_share_a_disk_can_fetch_at_once(tmp_path, repo):
    replicas = [Mirrors(tmp_path / "shared", Clock(), Effects()) for _ in range(3)]
    tips = [repo.commit(f"b{n}", {"a": str(n)}, on="main") for n in range(6)]

    async def read(n):
        mirror = replicas[n % 3].repository(1, repo.url)
        (entry,) = await mirror.files_under(tips[n], "a")
        return await mirror.blobs([entry.object_id], 10)

    assert await asyncio.gather(*map(read, range(6))) == [[b"%d" % n] for n in range(6)]


async def test_many_fetches_do_not_pile_up_packs(repo, mirror, monkeypatch):
    monkeypatch.setattr("bot.git.mirrors._MAX_PACKS", 3)
    tips = []
    for n in range(6):
        tips.append(repo.commit("loose", {"a": str(n)}, on="main"))
        (repo.path / "refs/heads/loose").unlink()
        await mirror.fetch_commits(tips)
    assert len(list(mirror.path.glob("objects/pack/*.pack"))) <= 3
    assert len(await mirror.sizes(tips, "commit")) == 6


async def test_an_unreachable_remote_is_an_error_and_not_a_missing_commit(tmp_path, mirrors):
    with pytest.raises(RemoteError):
        await mirrors.repository(2, (tmp_path / "nothing").as_uri()).fetch_commits([GONE])


async def test_a_discarded_mirror_is_gone(mirrors, mirror):
    await mirror.fetch_refs()
    await mirrors.discard(1)
    assert not mirror.path.exists()
