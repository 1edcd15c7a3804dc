"""Finds the answers of presence that are cached, and those that no push since can have changed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bot.query.cache import CachedPresence, RepoReader
from rules.content import Change, Presence, PresenceOn
from rules.keys import Sha
from rules.presence.graph import CommitGraph, CommitSet


class _Push(NamedTuple):
    """What a branch gained from one tip to a later one."""

    commits: CommitSet
    oldest: int
    """The position of the first of them."""
    paths: set[str]

    def brings(self, change: Change, graph: CommitGraph) -> bool:
        if change.merge_commit and graph.holds(self.commits, change.merge_commit):
            return True
        is_older = graph.positions[change.head] < self.oldest  # Spares most changes the walk.
        return not is_older and bool(self.commits & graph.ancestors(change.head))


async def cached_presences(
    reader: RepoReader, questions: Sequence[PresenceOn]
) -> dict[PresenceOn, Presence]:
    """The answers that need no search."""
    answers, graph = {}, reader.history.graph
    older: list[tuple[PresenceOn, CachedPresence]] = []
    for question in questions:
        kept = reader.cache.presences(question)
        if same := [it for it in kept if it.tip == question.tip]:
            answers[question] = same[0].presence
        else:
            older += [(question, it) for it in kept]
    named = {sha for question, _ in older for sha in (question.tip, question.change.head)}
    if new := named - graph.positions.keys():
        await reader.history.load(reader.repository, new)
    older = [(q, it) for q, it in older if it.watched is not None and q.change.head in graph]
    pushes = await _pushes(reader, {(earlier.tip, question.tip) for question, earlier in older})
    for question, earlier in older:
        push = pushes.get((earlier.tip, question.tip))
        if push is None or not push.paths.isdisjoint(earlier.watched or ()):
            continue
        if not push.brings(question.change, graph):
            earlier.tip, answers[question] = question.tip, earlier.presence
    return answers


async def _pushes(
    reader: RepoReader, moves: Iterable[tuple[Sha, Sha]]
) -> dict[tuple[Sha, Sha], _Push]:
    history, graph = reader.history, reader.history.graph
    gained = {
        (old, new): graph.ancestors(new) & ~graph.ancestors(old)
        for old, new in sorted(moves, key=lambda move: move[1])
        # Through a merge's later parent, the tip need not have the earlier tip's content.
        if graph.is_ancestor(old, new) and graph.on_mainline(old, new)
    }
    unread = 0
    for commits in gained.values():
        unread |= commits
    await history.read_touches(reader.repository, unread)
    return {
        move: _Push(
            commits,
            next(graph.places(commits), 0),
            {file.path for sha in graph.listed(commits) for file in history.touches.files[sha]},
        )
        for move, commits in gained.items()
    }
