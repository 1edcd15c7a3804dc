"""Finds the commits by which a change reached its branch, however it was merged."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from bot.git.errors import UnrelatedHistories
from bot.git.output import GitCommit
from bot.git.repository import GitRepository
from bot.report.train.commits import noreply_address
from bot.work.context.loader import ProjectContext
from bot.work.twins.original import commit_range, without_merges
from rules.content import Change, Evidence, Presence
from rules.keys import ChangeKey, PullKey, Sha
from rules.presence.graph import CommitGraph


@dataclass(frozen=True, slots=True)
class Landing:
    """What a change did to its branch."""

    spans: tuple[tuple[Sha, Sha], ...]
    """Each is what differs between two commits. Newest first."""
    commits: tuple[Sha, ...]
    """The same, as commits to revert one by one. Newest first."""
    place: int
    """Greater for a change that landed later."""


async def find_landing(
    context: ProjectContext, key: ChangeKey, change: Change, presence: Presence, tip: Sha
) -> Landing:
    """The branch's own commits where they are known, as a pull request's may hold its parent's."""
    repository, own = context.resolver.mirror(key.repo), await commit_range(context, change)
    commits = await repository.commits(own.commits)
    with context.resolver.git_cache.history(key.repo) as history:
        await history.load(repository, [tip, change.head])
        graph = history.graph
        found = set(presence.commits if presence.evidence is Evidence.LANDED_AS else ())
        if isinstance(key, PullKey):
            found.update(await _by_train(context, key, tip))
            pulls = context.snapshot.pulls.values()
            others = {it.merge_commit for it in pulls if it.key.repo == key.repo and it.key != key}
            found.update(await _by_hand(repository, graph, change, commits, tip, others))
        landed = sorted((it for it in found if graph.parents(it)), key=graph.positions.__getitem__)
        shown = [it for it in landed or (*presence.commits, change.head) if it in graph]
        place = max(graph.positions[it] for it in shown)
        spans: list[tuple[Sha, Sha]] = []
        for sha in landed:
            parent = graph.parents(sha)[0]
            spans.append((spans.pop()[0] if spans and spans[-1][1] == parent else parent, sha))
    if not landed:
        if own.start is None:
            raise UnrelatedHistories("The change shares no history with its base.")
        spans = [(own.start, change.head)]
        landed = [it.sha for it in without_merges(commits) or commits]
    return Landing(tuple(reversed(spans)), tuple(reversed(landed)), place)


async def _by_train(context: ProjectContext, key: PullKey, tip: Sha) -> list[Sha]:
    """Each commit that the train makes names its pull request, so this needs no store."""
    address = noreply_address(await context.resolver.login())
    repository, trailer = context.resolver.mirror(key.repo), f"Merge-Train: #{key.number},"
    options = "--first-parent", "--fixed-strings", f"--committer=<{address}>", f"--grep={trailer}"
    listed = await repository.run("rev-list", *options, tip, "--")
    commits = await repository.commits(listed.text.split())
    return [it.sha for it in commits if f"\n{trailer}" in it.message]


async def _by_hand(
    repository: GitRepository,
    graph: CommitGraph,
    change: Change,
    own: Sequence[GitCommit],
    tip: Sha,
    others: Container[Sha | None],
) -> list[Sha]:
    """What GitHub or a person made of it: a merge commit, a squash, or its commits again.

    `others` are where other pull requests landed.
    """
    head, last = change.head, change.merge_commit
    if graph.is_ancestor(head, tip):
        later = graph.listed(graph.ancestors(graph.arrival(head, tip)) & ~graph.ancestors(head))
        return [it for it in later if head in graph.parents(it)[1:]][:1]
    if last is None or not graph.is_ancestor(last, tip):
        return []
    # A rebase keeps each commit's author, date and subject. A squash has its own date.
    left, found = [(it.author, it.subject) for it in without_merges(own)], []
    at: Sha | None = last
    while at and (at == last or at not in others):
        (commit,) = await repository.commits([at])
        if (commit.author, commit.subject) not in left:
            break
        left.remove((commit.author, commit.subject))
        found.append(at)
        at = graph.first_parent(at)
    return found or [last]
