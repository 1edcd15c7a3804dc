"""Adds twins and rules to an audit's entries, and keeps each until what it read changes."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from bot.query.driver import Answers
from bot.work.context.answer_cache import FROM_GITHUB, may_change
from bot.work.context.loader import ProjectContext
from rules.audit.channels import Promotion, annotate_entry
from rules.audit.entries import SourceChange, entry_of
from rules.audit.record import AuditEntry
from rules.checks.context import CheckContext, TipLookup
from rules.checks.snapshot import Snapshot, SnapshotKey
from rules.facts import Facts, decide_each, try_decide
from rules.keys import Sha
from rules.project import Channel


class _Annotated(NamedTuple):
    change: SourceChange
    entry: AuditEntry
    read: frozenset[SnapshotKey]
    at_tips: tuple[tuple[TipLookup, Any], ...]
    lasts: bool


class KeptEntries:
    """The entries of one repository's last audit, with what each was made from."""

    def __init__(self) -> None:
        self._snapshot: Snapshot | None = None
        self._by_first_commit: dict[Sha, _Annotated] = {}

    async def annotate(
        self,
        context: ProjectContext,
        promotion: Promotion,
        target: Channel,
        changes: Sequence[SourceChange],
        compared: Answers,
        read: set[SnapshotKey],
    ) -> list[AuditEntry]:
        """The changes' entries, with twins and rules. Adds to `read` all that they depend on.

        `compared` has what the comparison has just learnt of the same tips.
        """
        firsts = {change.rows[0].commit: change for change in changes}
        found = await self._still_true(context, firsts, Facts(compared))
        stale = {sha: change for sha, change in firsts.items() if sha not in found}
        decide = partial(_annotate, context.snapshot, promotion, target)
        decided = await context.resolver.decide_each(decide, [*stale.values()])
        found.update(zip(stale, decided, strict=True))
        self._snapshot, self._by_first_commit = context.snapshot, found
        read.update(*(it.read for it in found.values()))
        read.update(lookup.branch for it in found.values() for lookup, _ in it.at_tips)
        return [found[sha].entry for sha in firsts]

    async def _still_true(
        self, context: ProjectContext, changes: Mapping[Sha, SourceChange], compared: Facts
    ) -> dict[Sha, _Annotated]:
        snapshot = context.snapshot
        changed = snapshot.changes_since(self._snapshot or snapshot)
        # With the new rows, so that those of earlier comparisons can go.
        kept = {
            sha: _Annotated(change, *last[1:])
            for sha, change in changes.items()
            if (last := self._by_first_commit.get(sha)) and last.lasts and last.change == change
            if last.read.isdisjoint(changed)
        }
        moved = [
            (sha, lookup, answer)
            for sha, last in kept.items()
            for lookup, answer in last.at_tips
            if lookup.branch in changed
            if try_decide(partial(lookup.answer, snapshot), compared) != answer
        ]
        for sha in await context.resolver.decide(partial(_outdated, snapshot, moved)):
            del kept[sha]
        return kept


def _annotate(
    snapshot: Snapshot, promotion: Promotion, target: Channel, change: SourceChange, facts: Facts
) -> _Annotated:
    at_tips: dict[TipLookup, Any] = {}
    context = CheckContext(snapshot, facts, target, at_tips=at_tips, with_missing=False)
    entry = annotate_entry(context, promotion, entry_of(change))
    return _Annotated(change, entry, frozenset(context.read), tuple(at_tips.items()), _lasts(facts))


def _outdated(
    snapshot: Snapshot, moved: Sequence[tuple[Sha, TipLookup, Any]], facts: Facts
) -> set[Sha]:
    """The entries of which git says something else at the new tips. With a gap in git, all."""
    lookups = list({lookup: None for _, lookup, _ in moved})
    now = dict(
        zip(lookups, decide_each(lambda it: it.answer(snapshot, facts), lookups), strict=True)
    )
    is_sure = _lasts(facts)
    return {sha for sha, lookup, old in moved if not is_sure or now[lookup] != old}


def _lasts(facts: Facts) -> bool:
    """False once it has read what no snapshot tells the change of: a review, or a gap in git."""
    return not any(isinstance(it, FROM_GITHUB) or may_change(facts[it]) for it in [*facts.read])
