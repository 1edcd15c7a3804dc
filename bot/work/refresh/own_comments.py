"""Compares the comments that the bot keeps up to date with what the store says it posted."""

from collections.abc import Iterable

from bot.github.comments import IssueComment
from bot.store import posted
from bot.store.posted import PostedKey
from bot.work.receipts import marker_name
from bot.work.refresh.batch import RefreshBatch
from rules.encoding import text_digest


async def forget_changed_comments(batch: RefreshBatch, listed: Iterable[IssueComment]) -> None:
    """Has those that differ looked for again, as the store may be from a backup.

    A backup is restored between two processes, so each compares only its first list.
    """
    if batch.repo_id in batch.memory.compared_comments:
        return
    shown = {
        PostedKey(batch.repo_id, f"#{each.number}", name): text_digest(each.body)
        for each in listed
        if each.user == batch.app.login and (name := marker_name(each.body))
    }
    if shown:
        async with batch.database.transaction() as connection:
            for slot, digest in shown.items():
                if (await posted.get(connection, slot)).digest not in (None, digest):
                    await posted.forget(connection, slot)
    batch.memory.compared_comments.add(batch.repo_id)
