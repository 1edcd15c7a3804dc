from datetime import datetime, timedelta, timezone

import pytest

from bot.git.diffs import changed_files, find_renames, line_edits
from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.git.merges import (
    CleanMerge,
    MergeConflict,
    ThreeWayMerge,
    cherry_pick,
    commit_tree,
    merge,
    merge_each,
)
from bot.git.output import GitIdentity
from bot.git.pushes import PushRefusalReason, push
from rules.content import TooLarge, Unreadable
from rules.presence.edits import UNTERMINATED, LineEdit
from tests.support.repos import File, numbered

AUTHOR = GitIdentity(
    "contributor",
    "contributor@example.com",
    datetime(2024, 5, 1, tzinfo=timezone(-timedelta(hours=3, minutes=30))),
)
MAIN = "refs/heads/main"


def tree_of(repo, commit):
    return repo.git("rev-parse", f"{commit}^{{tree}}")


@pytest.mark.parametrize("text", ["--all", "", "a\nb", "main@{upstream}", "main:a", "nope", "a\0"])
async def test_text_that_names_no_commit_resolves_to_nothing(repo, text):
    assert await repo.open().resolve([text, "main"]) == [None, repo["main"]]


async def test_odd_paths_survive(repo, mirror):
    names = ["sp ace/é.txt", "new\nline/x", 'quo"te', "-rf", ":(top)*", "latin\udce9"]
    old, new = repo["main"], repo.commit("main", dict.fromkeys(names, "x\n"))
    await mirror.fetch_refs()
    (files,) = await changed_files(mirror, [(old, new)])
    assert {file.path for file in files} == set(names)
    assert all(await mirror.entries([(new, name) for name in names]))
    assert await mirror.entries([(old, "new\nline/x"), (new, "src"), (new, "a/b")]) == [None] * 3
    for name in names:
        assert [each.path for each in await mirror.files_under(new, name)] == [name]


async def test_one_commit_is_compared_with_several_bases_in_one_batch(repo):
    first = repo["main"]
    second = repo.commit("main", {"a": "2\n"})
    third = repo.commit("main", {"b": "3\n"})
    pairs = [(first, third), (second, third), (third, third), (None, first), (third, first)]
    found = await changed_files(repo.open(), pairs)
    assert [[file.path for file in each] for each in found] == [
        ["a", "b"], ["b"], [], ["a", "b", "src/c"], ["a", "b"],
    ]  # fmt: skip


async def test_line_edits_cover_text_binaries_and_gaps(repo):
    old = repo["main"]
    new = repo.commit("main", {"a": numbered("a", l2="+x", l5=None) + "end", "b": b"\0", "d": "d"})
    repo.lose(lost := repo.blob(new, "d"))
    pairs = [(repo.blob(old, name), repo.blob(new, name)) for name in "ab"]
    assert await line_edits(repo.open(), [*pairs, (None, lost)]) == [
        (
            LineEdit(1, 1, (b"a line 2",), (b"+x",)),
            LineEdit(4, 4, (b"a line 5",), ()),
            LineEdit(30, 29, (), (b"end" + UNTERMINATED,)),
        ),
        None,
        Unreadable(lost),
    ]


async def test_renames_are_found_in_a_mirror(repo, mirror):
    old = repo["main"]
    new = repo.commit("main", {"a": None, "z": numbered("a", l1="x")})
    last = repo.commit("main", {"b": None, "other": "unlike\n"})
    await mirror.fetch_refs()
    assert await find_renames(mirror, [(new, last), (old, new), (old, old)]) == [{}, {"a": "z"}, {}]


async def test_blobs_past_the_limit_are_not_read(repo, mirror):
    head = repo.commit("main", {"small": "12345", "large": "123456"})
    shas = [repo.blob(head, "small"), repo.blob(head, "large"), "1" * 40]
    assert await mirror.blobs(shas, 5) == [b"12345", TooLarge(6), Unreadable("1" * 40)]


async def test_a_merge_follows_a_rename_and_fetches_in_batches(repo, mirror, effects):
    many = {f"m/{n}": numbered(f"m{n}") for n in range(20)}
    repo.commit("main", many)
    theirs = repo.commit("topic", {p: text + "more\n" for p, text in many.items()}, on="main")
    moved = {f"n/{n}": "top\n" + numbered(f"m{n}") for n in range(20)}
    ours = repo.commit("main", dict.fromkeys(many) | moved)
    expected = repo.commit("both", {p: text + "more\n" for p, text in moved.items()}, on="main")
    assert await merge(mirror, ours, theirs) == CleanMerge(tree_of(repo, expected))
    assert effects.actions.count("fetch") == 2


async def test_a_chosen_base_spares_a_child_its_squashed_parent(repo, mirror):
    parent = repo.commit("parent", {"x": "x\n", "y": "y\n"}, on="main")
    child = repo.commit("child", {"x": None, "y": "z\n"}, on="parent")
    squash = repo.pick("main", parent)
    assert (await merge(mirror, squash, child)).files == ("y",)
    assert await merge(mirror, squash, child, base=parent) == CleanMerge(tree_of(repo, child))
    assert await cherry_pick(mirror, child, squash) == CleanMerge(tree_of(repo, child))


async def test_a_missing_blob_spoils_only_its_own_merge(repo):
    base = repo["main"]
    sides = [
        repo.commit("t", {name: numbered(name, **{line: "theirs"})}, on=base)
        for name, line in [("b", "l20"), ("a", "l20"), ("b", "l1")]
    ]
    ours = repo.commit("main", {name: numbered(name, l1="ours") for name in "ab"})
    repo.lose(lost := repo.blob(sides[1], "a"))
    found = await merge_each(repo.open(), [ThreeWayMerge(ours, side, base) for side in sides])
    assert [type(each) for each in found] == [CleanMerge, Unreadable, MergeConflict]
    with pytest.raises(MissingGitObject, match=lost):
        await merge(repo.open(), ours, sides[1])


async def test_unrelated_histories_do_not_merge(repo):
    with pytest.raises(UnrelatedHistories):
        await merge(repo.open(), repo["main"], repo.commit("orphan", {"z": "z\n"}))


async def test_a_written_commit_reads_back_and_passes_fsck(repo):
    tree = tree_of(repo, "main")
    odd = GitIdentity("a <b>\nparent x", "c@example.com", AUTHOR.when)
    sha = await commit_tree(repo.open(), tree, [repo["main"]], "--amend é\n\nWhy", AUTHOR, odd)
    (commit,) = await repo.open().commits([sha])
    assert (commit.author, commit.subject, commit.parents) == (AUTHOR, "--amend é", (repo["main"],))
    assert commit.author.when.utcoffset() == AUTHOR.when.utcoffset()
    repo.git("fsck", "--strict")


async def test_a_merge_of_a_forks_head_is_pushed_from_a_partial_mirror(repo, mirror):
    files = {"new": "new\n", "a": numbered("a", l1="x"), "sub": File("1" * 40, "160000")}
    head = repo.pull(1, repo.commit("fork", files, on="main"))
    (repo.path / "refs/heads/fork").unlink()
    repo.git("config", "receive.hideRefs", "refs/pull")
    tip = repo.commit("main", {"b": "moved on\n"})
    merged = await merge(mirror, tip, head)
    new = await commit_tree(mirror, merged.tree, [tip, head], "Merge", AUTHOR)
    assert await push(mirror, MAIN, new, tip) is None
    assert await mirror.remote_refs(MAIN) == {MAIN: new}
    repo.git("fsck")


async def test_a_push_after_a_rewind_brings_nothing_back(repo, mirror):
    first = repo["main"]
    second = repo.commit("main", {"a": "2\n"})
    third = repo.commit("next", {"a": "3\n"}, on="main")
    repo.branch("main", first)
    assert (await push(mirror, MAIN, third, second)).reason is PushRefusalReason.MOVED
    assert (await push(mirror, MAIN, third, None)).reason is PushRefusalReason.MOVED
    assert repo.git("rev-parse", "main") == first


async def test_a_ref_moves_backwards_only_when_told(repo, mirror):
    first, second = repo["main"], repo.commit("main", {"a": "2\n"})
    assert (await push(mirror, MAIN, first, second)).reason is PushRefusalReason.NOT_FORWARD
    assert await push(mirror, MAIN, first, second, rewind=True) is None


async def test_creating_and_deleting_can_be_repeated(repo, mirror):
    ref, tip = "refs/heads/merge-train/beta/1", repo["main"]
    for new, expected in [(tip, None), (tip, None), (None, tip), (None, tip)]:
        assert await push(mirror, ref, new, expected) is None
        assert (await mirror.remote_refs("refs/heads/merge-train/*")).get(ref) == new


async def test_a_branch_in_the_way_is_a_name_clash(repo, mirror):
    repo.branch("merge-train", "main")
    refused = await push(mirror, "refs/heads/merge-train/beta/1", repo["main"], None)
    assert refused.reason is PushRefusalReason.NAME_CLASH


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ("error: GH006: Protected branch update failed for refs/heads/main.", PushRefusalReason.PROTECTED),
        ("error: GH013: Repository rule violations found", PushRefusalReason.PROTECTED),
        ("refusing to allow a GitHub App to create or update workflow x without `workflows` permission", PushRefusalReason.WORKFLOWS),
        ("not today", PushRefusalReason.OTHER),
    ],
)  # fmt: skip
async def test_a_refusal_has_a_type_and_the_remotes_words(repo, mirror, said, reason):
    hook = repo.path / "hooks/pre-receive"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\necho '{said}' >&2\nexit 1\n")
    hook.chmod(0o755)
    refused = await push(mirror, "refs/heads/new", repo["main"], None)
    assert refused.reason is reason
    assert said in refused.message
