"""Git over HTTP, with git itself as the judge."""

import random

import pytest

from bot.sandbox import Special
from bot.sandbox.objects import Entry
from tests.sandbox.asking import names, refused


async def commit_in(person, clone, name, text="text\n"):
    (clone / name).parent.mkdir(parents=True, exist_ok=True)
    (clone / name).write_text(text)
    await person.git(clone, "add", ".")
    await person.git(clone, "commit", "--quiet", "--message", f"Write {name}")


async def test_a_token_is_the_password_for_a_private_repository(sandbox, tmp_path):
    secret = await sandbox.maintainer.create_repo("secret", private=True)
    plain = ("-c", f"http.{sandbox.url}/.extraHeader=")
    url = secret.clone_url.replace("//", f"//x-access-token:{sandbox.as_app().token}@")
    assert await secret.tip() in await sandbox.outsider.git(tmp_path, *plain, "ls-remote", url)
    with refused("could not read Username"):
        await sandbox.outsider.git(tmp_path, *plain, "ls-remote", secret.clone_url)
    with refused("Repository not found"):
        await sandbox.outsider.git(tmp_path, "ls-remote", secret.clone_url)


@pytest.mark.parametrize("version", [0, 2])
async def test_a_partial_clone_fetches_blobs_and_lost_commits_by_id(
    sandbox, app, tmp_path, version
):
    kept = await app.tip()
    lost = await app.commit("main", {"b.txt": "lost\n"})
    await app.force_push("main", kept)
    git, mirror = sandbox.as_app().git, tmp_path / "mirror"
    setting = f"protocol.version={version}"
    await git(
        tmp_path, "clone", "-c", setting, "--bare", "--filter=blob:none", app.clone_url, "mirror"
    )
    assert (await git(mirror, "rev-list", "--objects", "--missing=print", "main")).count("?") == 2
    await git(mirror, "fetch", "origin", lost)
    assert await git(mirror, "show", f"{lost}:b.txt") == "lost"


async def test_what_the_sandbox_writes_is_sound_git(sandbox, app, clone):
    files = {
        "a/b": "1",
        "a.b": "2",
        "a-b": "3",
        "a0": Special("100755", "4"),
        "é/ü": "5",
        "a.txt": None,
    }
    await (await app.open_pull("Odd names", files)).merge("squash")
    await sandbox.maintainer.git(clone, "-c", "fetch.fsckObjects=true", "pull", "--quiet")
    await sandbox.maintainer.git(clone, "add", "--all")
    tree = (await app.log())[0]["commit"]["tree"]["sha"]
    assert await sandbox.maintainer.git(clone, "write-tree") == tree


async def test_a_large_push_into_an_empty_repository(sandbox, clone, heard):
    person = sandbox.maintainer
    empty = await person.create_repo("empty", auto_init=False)
    for number in range(250):
        (clone / f"{number}.txt").write_text(str(number))
    await commit_in(person, clone, "big", random.Random(1).randbytes(1_500_000).hex())
    await person.git(clone, "tag", "--message", "First", "v1")
    await person.git(clone, "push", empty.clone_url, "HEAD:refs/heads/alpha", "main", "v1")
    assert (await empty.request("GET", ""))["default_branch"] == "main"
    assert await empty.read("249.txt", "v1") == "249"
    assert f"{await empty.tip()}\trefs/tags/v1^{{}}" in await person.git(
        clone, "ls-remote", empty.clone_url
    )
    assert names(heard).count("push") == 3


@pytest.mark.parametrize(
    ("refspec", "reason"),
    [
        ("HEAD:refs/pull/1/head", "deny updating a hidden ref"),
        (":main", "refusing to delete the current branch"),
        ("HEAD:refs/heads/main/1", "'refs/heads/main' exists; cannot create"),
    ],
)
async def test_refs_that_cannot_be_pushed(sandbox, clone, refspec, reason):
    with refused(f"remote rejected.*{reason}"):
        await sandbox.maintainer.git(clone, "push", "origin", refspec)


async def test_an_outsider_cannot_push(sandbox, clone):
    with refused("denied to outsider"):
        await sandbox.outsider.git(clone, "push", "origin", "HEAD:other")


async def test_an_atomic_push_moves_all_or_nothing(sandbox, app, clone):
    with refused("atomic"):
        await sandbox.maintainer.git(
            clone, "push", "--atomic", "origin", "HEAD:good", "HEAD:main/bad"
        )
    assert list(await app.branches()) == ["main"]


async def test_a_push_loses_to_one_that_came_between(sandbox, app, clone):
    await commit_in(sandbox.maintainer, clone, "late")
    sandbox.faults.before("POST .*receive-pack", lambda: app.commit("main", {"early": ""}))
    with refused("cannot lock ref 'refs/heads/main': is at"):
        await sandbox.as_app().git(clone, "push", "--force-with-lease", "origin", "main")
    assert await app.read("late") is None


async def test_a_push_can_fail_after_it_took_effect(sandbox, app, clone):
    await commit_in(sandbox.maintainer, clone, "b.txt")
    sandbox.faults.fail("POST .*receive-pack", 500, after_effect=True)
    with refused("500"):
        await sandbox.as_app().git(clone, "push")
    assert await app.read("b.txt") == "text\n"


async def test_workflow_files_need_their_permission(sandbox, app, clone):
    await commit_in(sandbox.maintainer, clone, ".github/workflows/ci.yml")
    sandbox.set_permissions(workflows=None)
    with refused("`.github/workflows/ci.yml` without `workflows` permission"):
        await sandbox.as_app().git(clone, "push")
    sandbox.set_permissions(workflows="write")
    await sandbox.as_app().git(clone, "push")
    assert await app.read(".github/workflows/ci.yml") == "text\n"


async def test_cherry_pick_and_revert_by_hand(app):
    pull = await app.open_pull("Change", {"a.txt": "ONE\ntwo\nthree\n"})
    await app.commit("main", {"a.txt": "one\ntwo\nTHREE\n"})
    picked = await app.cherry_pick("main", await pull.head())
    assert await app.read("a.txt") == "ONE\ntwo\nTHREE\n"
    await app.revert("main", picked)
    assert await app.read("a.txt") == "one\ntwo\nTHREE\n"
    assert (await pull.get())["state"] == "open"


async def test_ancestry_agrees_with_git_on_a_tangled_history(sandbox, app):
    known, chance, who = sandbox.hub.repos[app.id], random.Random(7), sandbox.hub.signature(None)
    git, shas = known.git, [await app.tip()]
    for number in range(60):
        tree = git.edit_tree(None, {"n": Entry("100644", git.write("blob", b"%d" % number))})
        parents = chance.sample(shas[-8:], min(len(shas), chance.choice((1, 1, 2))))
        shas.append(git.write_commit(tree, parents, who, who, str(number)))
    for _ in range(20):
        one, other = chance.sample(shas, 2)
        listed = await sandbox.maintainer.git(known.path, "rev-list", f"{one}..{other}")
        assert {commit.sha for commit in git.between([one], other)} == set(listed.split())
        bases = await sandbox.maintainer.git(known.path, "merge-base", "--all", one, other)
        assert git.merge_base(one, other) in bases.split()
        assert git.reaches(one, other) == (not listed)
