"""Finds the reverts that a merge of another branch would undo."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from bot.git.diffs import changed_files
from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.git.merges import MergeConflict, commit_tree, merge
from bot.git.output import GitIdentity
from bot.query.cache import RepoReader
from bot.query.diffs import searching
from bot.query.driver import run_decisions
from bot.query.presence import answer_presence
from rules.content import Change, Presence, PresenceOn, PresenceState, UnknownReason, Unreadable
from rules.keys import Sha
from rules.presence.history_index import HistoryIndex, is_ignored
from rules.presence.returns import IncomingMerge
from rules.twins.questions import RevertedChange, RevertsUndone

_Answer = tuple[RevertedChange, ...] | Unreadable

_NOBODY = GitIdentity("merge-train", "", datetime.fromtimestamp(0, UTC))
_PATHS_PER_WALK = 500

commit_scratch = partial(commit_tree, author=_NOBODY)
"""Makes a commit that is only there to be compared."""


async def answer_reverts_undone(
    reader: RepoReader, questions: Sequence[RevertsUndone]
) -> list[_Answer]:
    """Answer them together, as each sync of a branch has nearly the same history as the last."""
    batch = _Batch(reader)
    await batch.answer(questions)
    return [batch.answers.get(question, ()) for question in questions]


@dataclass(frozen=True, slots=True)
class _Batch:
    reader: RepoReader
    answers: dict[RevertsUndone, _Answer] = field(default_factory=dict)

    async def answer(self, questions: Sequence[RevertsUndone]) -> None:
        merges = {}
        for question in questions:
            try:
                if incoming := await self._incoming(question):
                    merges[question] = incoming
            except MissingGitObject as error:
                self.answers[question] = Unreadable(error.object_id)
        suspects = await self._suspects([*merges.values()]) if merges else []
        asked = {
            question: [self._asked(question, commit) for commit in commits]
            for question, commits in zip(merges, suspects, strict=True)
        }
        every = [each for own in asked.values() for each in own]
        before = dict(zip(every, await answer_presence(self.reader, every), strict=True))
        for question, own in asked.items():
            try:
                if any(before[each].doubt is UnknownReason.MISSING_OBJECT for each in own):
                    raise MissingGitObject(question.tip)
                reverted = {it.change: before[it] for it in own if before[it].was_reverted}
                self.answers[question] = await self._back(question, reverted) if reverted else ()
            except MissingGitObject as error:
                self.answers[question] = Unreadable(error.object_id)

    async def _incoming(self, question: RevertsUndone) -> IncomingMerge | None:
        """What the merge does. None if it brings nothing of the other branches, or conflicts."""
        repository, history = self.reader.repository, self.reader.history
        tip, head, graph = question.tip, question.head, history.graph
        if missing := await history.load(repository, [tip, head, *question.others]):
            raise MissingGitObject(min(missing))
        shared = 0
        for other in question.others:
            shared |= graph.ancestors(other) & graph.ancestors(head)
        if not shared & ~graph.ancestors(tip):
            return None
        # A head that holds the tip, as each sync of an audit does, already has the merge's files.
        merged = head if graph.is_ancestor(tip, head) else await self._trial_merge(question)
        if merged is None:
            return None
        own = graph.ancestors(tip) & ~shared
        await history.read_touches(repository, own)
        parting = graph.newest(graph.ancestors(tip) & shared)
        files, ahead = await changed_files(repository, [(tip, merged), (parting, tip)])
        code = [file for file in files if not is_ignored(question.ignored, file.path)]
        return IncomingMerge(history.graph, history.touches, tip, merged, own, code, ahead)

    async def _suspects(self, merges: Sequence[IncomingMerge]) -> list[list[Sha]]:
        """For each merge, the commits that it may bring back."""
        index = HistoryIndex(self.reader.history.graph, self.reader.history.touches)
        async with searching(self.reader) as answerers:
            taken = await run_decisions(lambda it, f: it.takes_back(f, index), merges, answerers)
            # What the branch reverted may be older than the lines' parting.
            paths: defaultdict[Sha | None, set[str]] = defaultdict(set)
            for incoming, own in zip(merges, taken, strict=True):
                paths[incoming.start].update(path for path, _ in own)
            for start, named in paths.items():
                await self._read_older(start, sorted(named))
            return await run_decisions(
                lambda it, facts: it[0].may_bring_back(facts, index, it[1]),
                list(zip(merges, taken, strict=True)),
                answerers,
            )

    async def _read_older(self, tip: Sha | None, paths: Sequence[str]) -> None:
        """Learn what the tip's first parents did to these files."""
        repository, history = self.reader.repository, self.reader.history
        for at in range(0, len(paths) if tip else 0, _PATHS_PER_WALK):
            some = paths[at : at + _PATHS_PER_WALK]
            listed = await repository.run("rev-list", "--first-parent", tip or "", "--", *some)
            await history.read_touches(repository, history.graph.set_of(listed.text.split()))

    def _asked(self, question: RevertsUndone, commit: Sha) -> PresenceOn:
        graph = self.reader.history.graph
        base = graph.first_parent(commit) if graph.is_merge(commit) else None
        change = Change(question.repo, commit, base)
        return PresenceOn(change, question.tip, ignored=question.ignored)

    async def _back(
        self, question: RevertsUndone, reverted: dict[Change, Presence]
    ) -> tuple[RevertedChange, ...]:
        """Those of the reverted changes of which the merge's result has more."""
        result = await self._trial_merge(question)
        assert result
        asked = [PresenceOn(change, result, ignored=question.ignored) for change in reverted]
        found = await answer_presence(self.reader, asked)
        if any(each.doubt is UnknownReason.MISSING_OBJECT for each in found):
            raise MissingGitObject(result)
        return tuple(
            RevertedChange(change, before.commits)
            for (change, before), after in zip(reverted.items(), found, strict=True)
            if after.state in (PresenceState.PRESENT, PresenceState.PARTIAL)
            and after.state is not before.state
        )

    async def _trial_merge(self, question: RevertsUndone) -> Sha | None:
        """A commit on top of the tip with all that the merge would give. None: it conflicts."""
        repository, history, tip = self.reader.repository, self.reader.history, question.tip
        if history.graph.is_ancestor(tip, question.head):
            tree = (await repository.commits([question.head]))[0].tree
        else:
            try:
                result = await merge(repository, tip, question.head)
            except UnrelatedHistories:
                return None
            if isinstance(result, MergeConflict):
                return None
            tree = result.tree
        commit = await commit_scratch(repository, tree, [tip], "Trial merge")
        history.graph.add([(commit, [tip])])
        return commit
