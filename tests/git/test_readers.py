"""The long-lived `cat-file`, while the repository and the process change under it."""

import asyncio
import os
import shutil
import signal
from pathlib import Path

import pytest

from bot.effects import Effects
from bot.git import readers, runner
from bot.git.errors import DamagedRepository, GitTimeout
from bot.git.merges import commit_tree
from bot.git.mirrors import Mirrors, detect_wiped_mirrors
from bot.git.repository import GitRepository
from bot.git.runner import Git
from tests.support.clocks import SkippingClock
from tests.support.repos import Repo, numbered


@pytest.fixture
def started(monkeypatch):
    """Every `cat-file` process, oldest first."""
    processes, start = [], runner._start

    def record(arguments, *more):
        process = start(arguments, *more)
        processes.extend([process] * (arguments[0] == "cat-file"))
        return process

    monkeypatch.setattr(runner, "_start", record)
    return processes


def running(processes):
    return [each for each in processes if Path(f"/proc/{each.pid}").exists()]


async def subject(repository, sha):
    return (await repository.commits([sha]))[0].subject


async def test_one_process_reads_what_later_fetches_bring(repo, mirror, started):
    for n in range(3):
        tip = repo.commit("main", {"a": f"{n}\n"}, f"Change {n}")
        assert await subject(mirror, tip) == f"Change {n}"
        (entry,) = await mirror.entries([(tip, "a")])
        assert await mirror.sizes([entry.object_id], "blob") == {}  # Not fetched behind our back.
        assert await mirror.blobs([entry.object_id], 10) == [b"%d\n" % n]
    assert len(started) == 1


async def test_git_is_not_asked_again_about_what_it_has_shown(repo, mirror, effects):
    await mirror.fetch_commits([repo["main"]])
    effects.actions.clear()
    assert await mirror.fetch_commits([repo["main"]]) == set()
    assert effects.actions == []
    assert await mirror.lacking([repo["main"]], "blob") == {repo["main"]}


async def test_requests_and_replies_larger_than_a_pipe_stay_apart(repo):
    big = b"missing\n\0" * 100_000
    tip = repo.commit("main", {"big": big, "new\nline/x": "x"})
    repository = repo.open()
    assert await asyncio.gather(
        repository.read([repo.blob(tip, "big")] * 2),
        repository.read([repo.blob(tip, "a")] * 3000),
        repository.entries([(tip, "src\0flush\0/c"), (tip, "no\nsuch/x")]),
        repository.read([repo.blob(tip, "new\nline/x")]),
    ) == [[big] * 2, [numbered("a").encode()] * 3000, [None, None], [b"x"]]


@pytest.mark.parametrize("loss", ["repacked", "made afresh"])
async def test_an_object_that_another_process_removed_is_not_believed_to_be_there(
    repo, mirror, tmp_path, loss
):
    await mirror.fetch_commits([repo["main"]])
    await mirror.fetch_blobs([repo.blob("main", "a")])
    (tip,) = await mirror.commits([repo["main"]])
    own = await commit_tree(mirror, tip.tree, [tip.sha], "Ours", tip.author)
    assert await mirror.lacking([own], "commit") == set()
    other = Mirrors(mirror.path.parent, SkippingClock(), Effects()).repository(1, repo.url)
    if loss == "repacked":
        config = {"remote.origin.promisor": "true"}
        await other.run("gc", "--prune=now", options=runner.RunOptions(config))
    else:
        await other.discard()
        await other.fetch_commits([tip.sha])
        await other.fetch_blobs([repo.blob("main", "a")])
    assert await mirror.lacking([own, tip.sha], "commit") == {own}


async def test_an_object_that_gc_pruned_after_its_repack_is_not_believed_to_be_there(
    repo, mirror, monkeypatch
):
    (tip,) = await mirror.commits([repo["main"]])
    own = await commit_tree(mirror, tip.tree, [tip.sha], "Ours", tip.author)
    run = mirror.try_run

    async def gc_with_a_read_halfway(*arguments, **options):
        if arguments[0] == "gc":
            assert await mirror.lacking([own], "commit") == set()
            (mirror.path / "objects" / own[:2] / own[2:]).unlink()
            return None
        return await run(*arguments, **options)

    monkeypatch.setattr(mirror, "try_run", gc_with_a_read_halfway)
    monkeypatch.setattr("bot.git.mirrors._MAX_PACKS", 0)
    await mirror.fetch_refs()
    assert await mirror.lacking([own], "commit") == {own}


async def test_a_deleted_pack_is_not_read_on(repo, mirror):
    await mirror.commits([repo["main"]])
    shutil.rmtree(mirror.path / "objects/pack")
    assert await mirror.sizes([repo["main"]], "commit") == {}


async def test_a_job_that_relied_on_what_was_seen_notices_a_wipe(repo, mirror):
    await mirror.fetch_commits([repo["main"]])
    with detect_wiped_mirrors():
        await mirror.fetch_commits([repo["main"]])
        shutil.rmtree(mirror.path)
        with pytest.raises(DamagedRepository):
            await mirror.entries([(repo["main"], "a")])


async def test_damage_is_reported_each_time_and_never_as_a_missing_object(repo):
    repo.git("repack", "-adq")
    (index,) = repo.path.glob("objects/pack/*.idx")
    index.chmod(0o644)
    index.write_bytes(b"")
    repository = repo.open()
    for _ in range(2):
        with pytest.raises(DamagedRepository):
            await repository.sizes([repo["main"]], "commit")


async def test_a_process_that_died_is_replaced(repo, started):
    repository = repo.open()
    await subject(repository, repo["main"])
    started[0].kill()
    assert await subject(repository, repo["main"]) == "Change files"
    assert running(started) == started[1:]


@pytest.mark.parametrize("ending", [asyncio.CancelledError, GitTimeout])
async def test_a_request_that_ends_midway_leaves_no_reply_for_the_next(repo, started, ending):
    waiting = asyncio.Event()

    class Watched(SkippingClock):
        async def wait(self, event, seconds):
            waiting.set()
            return await super().wait(event, seconds)

    repository = GitRepository(Git(Watched()), repo.path)
    first, second = repo["main"], repo.commit("main", {"a": "2"}, "Second")
    await subject(repository, first)
    started[0].send_signal(signal.SIGSTOP)
    waiting.clear()
    stuck = asyncio.create_task(subject(repository, first))
    behind = asyncio.create_task(subject(repository, second))
    await waiting.wait()
    if ending is GitTimeout:
        repository.git.clock.skip(runner.TIMEOUT_SECONDS)
    else:
        stuck.cancel()
    with pytest.raises(ending):
        await stuck
    assert await behind == "Second"
    assert started[0] not in running(started)


async def test_a_request_that_is_cancelled_twice_leaves_no_pipe_watched(repo, started):
    repository, loop = repo.open(), asyncio.get_running_loop()
    await subject(repository, repo["main"])
    started[0].send_signal(signal.SIGSTOP)
    pipe = started[0].stdout.fileno()
    stuck = asyncio.create_task(subject(repository, repo["main"]))
    for _ in range(5):
        await asyncio.sleep(0)
    tasks = asyncio.all_tasks()
    while stuck.cancel():
        await asyncio.sleep(0)
    (talk,) = (each for each in tasks if each.get_coro().__name__ == "exchange")
    await asyncio.wait_for(talk, 10)
    assert not loop.remove_reader(pipe)
    assert running(started) == []
    assert await subject(repository, repo["main"]) == "Change files"


async def test_many_mirrors_keep_few_processes_and_none_once_closed(
    repo, tmp_path, started, monkeypatch
):
    monkeypatch.setattr(readers, "MAX_READERS", 2)
    descriptors = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    mirrors = Mirrors(tmp_path / "mirrors", SkippingClock(), Effects())
    many = [mirrors.repository(n, repo.url) for n in range(6)]
    await asyncio.gather(*(each.sizes([repo["main"]], "commit") for each in many))
    assert len(running(started)) <= 2
    for each in many:
        await each.sizes([repo["main"]], "commit")
    assert running(started) == started[-2:]
    await mirrors.discard(5)
    assert running(started) == started[-2:-1]
    mirrors.close()
    assert running(started) == []
    assert len(os.listdir("/proc/self/fd")) == descriptors  # noqa: PTH208


async def test_an_unused_process_ends(repo, tmp_path, started):
    git, other = Git(SkippingClock()), Repo(tmp_path / "other")
    await subject(GitRepository(git, repo.path), repo["main"])
    for _ in range(3):
        git.clock.skip(readers.IDLE_SECONDS)
        await GitRepository(git, other.path).sizes([repo["main"]], "commit")
    assert len(running(started)) == 1
    assert started[0] not in running(started)


def test_no_process_outlives_its_event_loop(repo, started):
    repository = repo.open()
    for _ in range(2):
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as loop:
            assert loop.run(subject(repository, repo["main"])) == "Change files"
        assert running(started) == []
