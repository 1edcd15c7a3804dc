"""Ties each `adapted` to the heads that its twins had when it was first seen."""

from dataclasses import replace

from bot.store import adaptations
from bot.store.database import Database
from rules.checks.snapshot import Snapshot
from rules.vocabulary import Likeness


async def with_adapted_heads(snapshot: Snapshot, database: Database) -> Snapshot:
    rules = [rule for rule in snapshot.rulebook.index.rules if rule.likeness is Likeness.ADAPTED]
    if all(rule in snapshot.adapted_for for rule in rules):
        return snapshot
    async with database.reading() as connection:
        known = await adaptations.heads_for(connection, rules)
    new = {rule: heads for rule in rules if rule not in known and (heads := snapshot.heads(rule))}
    if new:
        async with database.transaction() as connection:
            await adaptations.record(connection, new)
            known = await adaptations.heads_for(connection, rules)
    return replace(snapshot, adapted_for=known)
