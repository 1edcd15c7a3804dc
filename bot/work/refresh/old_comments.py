"""A repository's old comments, among which a new store looks for the bot's own."""

from dataclasses import dataclass, field
from datetime import datetime

from bot.github import comments
from bot.github.api import PAGE_SIZE
from bot.github.comments import IssueComment
from bot.work.refresh.batch import RefreshBatch
from rules.keys import RepoId
from rules.language.comments import may_contain_command


@dataclass(slots=True)
class _Progress:
    reached: datetime
    kept: dict[int, IssueComment] = field(default_factory=dict)


class _Histories(dict[RepoId, _Progress]):
    """Kept between looks, as a large repository needs more requests than one hour allows."""


async def old_comments(batch: RefreshBatch) -> list[IssueComment]:
    """The bot's own, and those that may hold a command, since the App was created."""
    app = await batch.services.github.identity()
    histories = batch.services.cache(_Histories, None)
    progress = histories.setdefault(batch.before.repo.id, _Progress(app.created_at))
    most = PAGE_SIZE
    while True:
        listed = await comments.list_updated(batch.api, progress.reached, most)
        for each in listed:
            if each.user == app.login or may_contain_command(each.body):
                progress.kept[each.id] = each
        if len(listed) < most:
            return list(progress.kept.values())
        # One second may hold more than a page.
        most = PAGE_SIZE if listed[-1].updated_at > progress.reached else most + PAGE_SIZE
        progress.reached = max(progress.reached, listed[-1].updated_at)


def forget_old_comments(batch: RefreshBatch) -> None:
    batch.services.cache(_Histories, None).pop(batch.before.repo.id, None)
