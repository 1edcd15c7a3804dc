"""The other questions of `rules.content`, and what is remembered between tips."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.presence_generated import LEAST_FOUND, cases
from bot.clock import Clock
from bot.effects import Effects
from bot.git.mirrors import Mirrors
from bot.query.cache import GitCache
from bot.query.content import content_answerers
from bot.query.landed import PresenceChecker
from rules.content import (
    Change,
    ChangedFiles,
    ConflictMarkers,
    FileLine,
    FilesUnder,
    FullSha,
    IsAncestor,
    MergedHeads,
    OwnCommits,
    PresenceOn,
    PresenceState,
    Unreadable,
)
from rules.presence.graph import CommitGraph
from tests.support.repos import numbered

GONE = "1" * 40
MARKERS = "<<<<<<< ours\none\n=======\ntwo\n>>>>>>> theirs\n"


async def test_a_change_is_measured_alike_before_and_after_it_merges(repo, ask):
    first = repo.commit("pr", {"a": "1\n"}, on="base")
    other = repo.commit("other", {"b": "2\n"}, on="base")
    opened = repo.commit("main", {"c": "3\n"})
    own = [first, repo.commit("pr", {"c": "3\n"}, merging=["main"]), other]
    own.append(head := repo.commit("pr", {"b": "2\n"}, merging=["other"]))
    merge = repo.commit("main", repo.changes("main", "pr"), merging=["pr"])
    tip = repo.commit("main", {"d": "4\n"})
    for change in (
        Change(1, head, opened),
        Change(1, head, tip),
        Change(1, head, repo["base"], merge),
    ):
        commits = await ask(OwnCommits(change))
        assert (set(commits), commits[-1]) == (set(own), head)
        assert await ask(MergedHeads(change)) == (other,)
        assert [file.path for file in await ask(ChangedFiles(change))] == ["a", "b"]


@pytest.mark.parametrize("kind", [OwnCommits, MergedHeads, ChangedFiles, ConflictMarkers])
async def test_a_missing_head_is_unreadable(repo, ask, kind):
    assert await ask(kind(Change(1, GONE, repo["main"]))) == Unreadable(GONE)


async def test_only_a_full_set_of_added_markers_counts(repo, ask):
    base = repo.commit("main", {"fixture": numbered("fixture") + MARKERS})
    files = {
        "a": numbered("a", l3=MARKERS.rstrip()),
        "crlf": MARKERS.replace("\n", "\r\n"),
        "doc.rst": "Heading\n=======\n>>>>>>> quoted\n",
        "fixture": None,
        "moved": numbered("fixture") + MARKERS,
    }
    change = Change(1, repo.commit("pr", files, on="main"), base)
    assert await ask(ConflictMarkers(change)) == (FileLine("a", 3), FileLine("crlf", 1))


async def test_ancestry_prefixes_and_folders(repo, ask):
    base, tip = repo["base"], repo.commit("main", {"docs/x/y": "y\n", "docs2": "z\n"})
    repo.branch("abcd", tip)
    pairs = [(base, tip), (tip, base), (GONE, tip), (base, GONE)]
    assert [await ask(IsAncestor(1, *pair)) for pair in pairs] == [True, False, False, False]
    prefixes = [tip[:7].upper(), "abcd", "main", repo.blob(tip, "a")]
    assert [await ask(FullSha(1, prefix)) for prefix in prefixes] == [tip, None, None, None]
    assert [each.path for each in await ask(FilesUnder(1, tip, "docs/"))] == ["docs/x/y"]
    assert await ask(FilesUnder(1, tip, "../docs")) == ()
    assert await ask(FilesUnder(1, GONE, "docs")) == Unreadable(GONE)


class Counting(Effects):
    def __init__(self):
        self.actions = []

    async def before(self, effect):
        self.actions.append(effect.action)


@pytest.fixture
def on_mirror(repo, tmp_path):
    """Asks about many PRs on a partial mirror. Gives their states, and the git commands run."""
    effects, cache = Counting(), GitCache()
    mirrors = Mirrors(tmp_path / "mirrors", Clock(), effects)

    async def repositories(_):
        return mirrors.repository(1, repo.url)

    async def states(heads):
        effects.actions.clear()
        questions = [PresenceOn(Change(1, head, repo["base"]), repo["main"]) for head in heads]
        found = await content_answerers(repositories, cache)[PresenceOn](questions)
        return [each.state for each in found], list(effects.actions)

    return states


async def test_many_changes_share_processes_and_a_new_tip_reads_only_its_commit(repo, on_mirror):
    repo.branch("base", repo.commit("main", {f"f{n}": numbered(str(n)) for n in range(60)}))
    heads = [repo.commit("pr", {f"f{n}": numbered(str(n), l5="x")}, on="base") for n in range(60)]
    for n in range(30):
        repo.commit("main", {f"f{n}": numbered(str(n), l20="other")})
        repo.commit("main", {f"f{n}": numbered(str(n), l20="other", l5="x")})
    expected = [PresenceState.PRESENT] * 30 + [PresenceState.ABSENT] * 30
    states, commands = await on_mirror(heads)
    assert states == expected
    assert len(commands) < len(heads)
    assert commands.count("fetch") <= 8  # For 180 blobs.

    assert await on_mirror(heads) == (expected, [])
    repo.commit("main", {"a": "unrelated\n"})
    states, commands = await on_mirror(heads)
    assert (states, commands.count("diff-tree")) == (expected, 1)

    repo.commit("main", {"f0": numbered("0", l20="other"), "f59": numbered("59", l5="x")})
    states, _ = await on_mirror(heads)
    assert states == [PresenceState.REVERTED, *expected[1:-1], PresenceState.PRESENT]


async def test_a_slice_of_generated_histories_has_no_false_present(tmp_path):
    found = await cases(1, tmp_path)
    assert not [
        case for case in found if case.state is PresenceState.PRESENT and not case.fate.present
    ]
    landed = [case.state is PresenceState.PRESENT for case in found if case.fate.present]
    assert sum(landed) >= len(landed) * LEAST_FOUND > 30


@settings(max_examples=30)
@given(st.randoms(use_true_random=False), st.integers(1, 120))
def test_the_graph_agrees_with_a_plain_walk(random, size):
    graph, reach = CommitGraph(), {}
    for n in range(size):
        parents = [str(each) for each in random.sample(range(n), min(n, random.randint(0, 3)))]
        reach[str(n)] = {str(n)}.union(*(reach[each] for each in parents))
        graph.add([(str(n), parents)])
    assert {sha: set(graph.listed(graph.ancestors(sha))) for sha in reach} == reach


async def test_answers_are_the_same_when_the_diffs_outgrow_the_budget(repo):
    heads = [repo.commit("pr", {name: numbered(name, l5="x")}, on="base") for name in "abc"]
    repo.pick("main", heads[0])
    repo.revert("main", repo.pick("main", heads[1]))
    inquiry = PresenceChecker(repo.open(), cache=GitCache(megabytes=0))
    found = await inquiry.landed(heads, repo["base"], repo["main"])
    assert [each.state for each in found] == [
        PresenceState.PRESENT,
        PresenceState.REVERTED,
        PresenceState.ABSENT,
    ]
