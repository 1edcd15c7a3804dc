"""Finds the reverts that a merge of another branch would undo."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from bot.git.diffs import changed_files
from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.git.merges import MergeConflict, commit_tree, merge
from bot.git.output import GitIdentity
from bot.query.cache import RepoReader
from bot.query.diffs import searching
from bot.query.driver import Answerers, run_decisions
from bot.query.presence import answer_presence
from rules.content import Change, Presence, PresenceOn, PresenceState, UnknownReason, Unreadable
from rules.facts import Facts, Item, Result
from rules.keys import Sha
from rules.presence.history_index import HistoryIndex, is_ignored
from rules.presence.returns import IncomingMerge
from rules.twins.questions import RevertedChange, RevertsUndone

_Answer = tuple[RevertedChange, ...] | Unreadable

_NOBODY = GitIdentity("merge-train", "", datetime.fromtimestamp(0, UTC))
_PATHS_PER_WALK = 500
_MERGES_AT_ONCE = 6

commit_scratch = partial(commit_tree, author=_NOBODY)
"""Makes a commit that is only there to be compared."""


async def answer_reverts_undone(
    reader: RepoReader, questions: Sequence[RevertsUndone]
) -> list[_Answer]:
    """Answer them together, as each sync of a branch has nearly the same history as the last."""
    batch = _Batch(reader, HistoryIndex(reader.history.graph, reader.history.touches))
    await batch.answer(questions)
    return [batch.answers.get(question, ()) for question in questions]


async def _in_turns(
    decide: Callable[[Item, Facts], Result], items: Sequence[Item], answerers: Answerers
) -> list[Result]:
    """A few at a time, as each holds on to the diffs that it reads."""
    turns = (items[at : at + _MERGES_AT_ONCE] for at in range(0, len(items), _MERGES_AT_ONCE))
    return [found for turn in turns for found in await run_decisions(decide, turn, answerers)]


@dataclass(frozen=True, slots=True)
class _Batch:
    reader: RepoReader
    index: HistoryIndex
    answers: dict[RevertsUndone, _Answer] = field(default_factory=dict)

    async def answer(self, questions: Sequence[RevertsUndone]) -> None:
        merges = {}
        for question in questions:
            try:
                if incoming := await self._incoming(question):
                    merges[question] = incoming
            except MissingGitObject as error:
                self.answers[question] = Unreadable(error.object_id)
        if not merges:
            return
        suspects = await self._suspects([*merges.values()])
        before = await self._presences(
            {
                question: (question.tip, [self._change(question, sha) for sha in commits])
                for question, commits in zip(merges, suspects, strict=True)
            }
        )
        after = await self._presences(
            {
                question: (await self._as_one_commit(merges[question]), reverted)
                for question, found in before.items()
                if (reverted := [change for change in found if found[change].was_reverted])
            }
        )
        for question, found in after.items():
            self.answers[question] = tuple(
                RevertedChange(change, before[question][change].commits)
                for change, now in found.items()
                if now.state in (PresenceState.PRESENT, PresenceState.PARTIAL)
                and now.state is not before[question][change].state
            )

    async def _presences(
        self, wanted: dict[RevertsUndone, tuple[Sha, list[Change]]]
    ) -> dict[RevertsUndone, dict[Change, Presence]]:
        """Each question's changes on its commit. One that meets a gap is answered as unreadable."""
        asked = [
            PresenceOn(change, commit, ignored=question.ignored)
            for question, (commit, changes) in wanted.items()
            for change in changes
        ]
        answers, found = iter(await answer_presence(self.reader, asked, index=self.index)), {}
        for question, (commit, changes) in wanted.items():
            own = {change: next(answers) for change in changes}
            if any(each.doubt is UnknownReason.MISSING_OBJECT for each in own.values()):
                self.answers[question] = Unreadable(commit)
            else:
                found[question] = own
        return found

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
        index = self.index
        async with searching(self.reader) as answerers:
            taken = await _in_turns(lambda it, f: it.takes_back(f, index), merges, answerers)
            # What the branch reverted may be older than the lines' parting.
            paths: defaultdict[Sha | None, set[str]] = defaultdict(set)
            for incoming, own in zip(merges, taken, strict=True):
                paths[incoming.start].update(path for path, _ in own)
            for start, named in paths.items():
                await self._read_older(start, sorted(named))
            return await _in_turns(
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

    def _change(self, question: RevertsUndone, commit: Sha) -> Change:
        graph = self.reader.history.graph
        base = graph.first_parent(commit) if graph.is_merge(commit) else None
        return Change(question.repo, commit, base)

    async def _trial_merge(self, question: RevertsUndone) -> Sha | None:
        """A commit with all that the merge would give. None: it cannot be merged."""
        try:
            result = await merge(self.reader.repository, question.tip, question.head)
        except UnrelatedHistories:
            return None
        if isinstance(result, MergeConflict):
            return None
        return await self._on_top(result.tree, question.tip)

    async def _as_one_commit(self, incoming: IncomingMerge) -> Sha:
        (result,) = await self.reader.repository.commits([incoming.result])
        return await self._on_top(result.tree, incoming.tip)

    async def _on_top(self, tree: Sha, tip: Sha) -> Sha:
        commit = await commit_scratch(self.reader.repository, tree, [tip], "Trial merge")
        self.reader.history.graph.add([(commit, [tip])])
        return commit
