"""Creates the queueing label, and takes it off each pull request that it no longer stands for.

What is to come off follows from the copies, the queue and the stored labellings, so a crash
loses nothing.
"""

from bot.github import activity, issues
from bot.github.rate_limits import WritePriority
from bot.report.train import labels as words
from bot.store import command_posts, posted, trains
from bot.store.command_posts import CommandPost, PostState
from bot.store.posted import PostedKey, PostedState
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.posting import REFUSALS, raise_unless_permanent
from bot.work.postponed import PostponedWrites
from rules.config.settings import EnforcementMode
from rules.keys import PullKey, RepoId
from rules.train.queue_label import (
    QUEUE_LABEL,
    LabelPin,
    has_queue_label,
    label_history,
    later_events,
)

_WRITES_PER_RUN = 5
_COLOR = "1f6feb"


class LabelKeeper:
    """Keeps one project's queueing label true. What it remembers only saves requests."""

    def __init__(self) -> None:
        self.postponed: PostponedWrites[RepoId | PullKey] = PostponedWrites()
        self._epoch: int | None = None
        self._created: set[RepoId] = set()
        self._removed: set[int] = set()
        """The labellings that are off, while the copies do not show that yet."""

    async def remove_spent(self, context: ProjectContext, lease: Lease) -> bool:
        """Takes off a few. True if more can come off now."""
        if self._epoch != context.copy.epoch:
            self._epoch = context.copy.epoch
            self.postponed.sweep()
        self.postponed.take_due(lease.clock.monotonic())
        spent = await _find_spent(context, lease)
        self._removed &= {post.id for post in spent.values()}
        due = [it for it in spent if spent[it].id not in self._removed and it not in self.postponed]
        for key in due[:_WRITES_PER_RUN]:
            write = self._remove(context, spent[key])
            await self.postponed.attempt(key, write, WritePriority.REPLY, lease.clock)
        return len(due) > _WRITES_PER_RUN

    async def create_missing(self, context: ProjectContext, lease: Lease) -> None:
        """Creates it where there is something to queue. One that is then deleted stays so."""
        if _only_reports(context):
            return
        for repo in sorted({pull.key.repo for pull in context.snapshot.open_pulls} - self._created):
            if repo not in self.postponed:
                write = self._create(context, lease, repo)
                await self.postponed.attempt(repo, write, WritePriority.LOW, lease.clock)

    async def _remove(self, context: ProjectContext, post: CommandPost) -> None:
        api = context.resolver.api(post.repo)
        try:
            history = label_history((await activity.timeline(api, post.number)).labels)
            # It has come off since, or it stands for a newer request.
            if not later_events(history, LabelPin(post.posted_at, post.id)):
                await issues.remove_label(api, post.number, QUEUE_LABEL)
        except REFUSALS as error:
            raise_unless_permanent(error, "the removal of a label")
        self._removed.add(post.id)

    async def _create(self, context: ProjectContext, lease: Lease, repo: RepoId) -> None:
        slot, api = PostedKey(repo, "#", "label"), context.resolver.api(repo)
        async with lease.database.reading() as connection:
            was_created = (await posted.get(connection, slot)).digest
        if not was_created:
            try:
                await issues.create_label(api, QUEUE_LABEL, _COLOR, words.DESCRIPTION)
            except REFUSALS as error:
                raise_unless_permanent(error, "a label")
            async with lease.transaction() as connection:
                await posted.put(connection, slot, PostedState(digest=QUEUE_LABEL))
        self._created.add(repo)


def _only_reports(context: ProjectContext) -> bool:
    return context.snapshot.membership.config.mode is EnforcementMode.REPORT


async def _find_spent(context: ProjectContext, lease: Lease) -> dict[PullKey, CommandPost]:
    """The labelled pull requests whose last labelling has run, and has no entry to show for it."""
    labelled = {key for key, pull in context.snapshot.pulls.items() if has_queue_label(pull)}
    if not labelled:
        return {}
    async with lease.database.reading() as connection:
        last = await command_posts.last_labellings(connection, labelled)
        train = await trains.get(connection, context.home)
    members = (member for entry in train.entries if not entry.trial for member in entry.members)
    pinned = {it.label.event for it in members if it.label and it.label.shown}
    return {
        key: post
        for key, post in last.items()
        if post.id not in pinned
        if not (post.state is PostState.OUT_OF_REACH and _only_reports(context))
    }
