"""Compares the comments that the bot keeps up to date with what the store says it posted."""

from datetime import datetime

from bot.github import comments
from bot.store import posted
from bot.store.posted import PostedKey
from bot.work.receipts import marker_name
from bot.work.refresh.batch import RefreshBatch, comments_since
from rules.encoding import text_digest


async def forget_changed_comments(batch: RefreshBatch) -> None:
    """Has those that differ looked for again, as the store may be from a backup.

    A backup is restored between two processes, so each compares once, in a sweep. It starts where
    the store had stopped reading, which any refresh before that sweep moves on.
    """
    uncompared = batch.memory.uncompared_since
    first = None if batch.is_first_refresh else comments_since(batch.before)
    if (since := uncompared.setdefault(batch.repo_id, first)) and batch.scope.sweep:
        await _compare(batch, since)
        uncompared[batch.repo_id] = None


async def _compare(batch: RefreshBatch, since: datetime) -> None:
    shown = {
        PostedKey(batch.repo_id, f"#{each.number}", name): text_digest(each.body)
        for each in await comments.list_updated(batch.api, since)
        if each.user == batch.app.login and (name := marker_name(each.body))
    }
    async with batch.database.transaction() as connection:
        for slot, digest in shown.items():
            if (await posted.get(connection, slot)).digest not in (None, digest):
                await posted.forget(connection, slot)
