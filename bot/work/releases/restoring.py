"""Leaves a release's commits on GitHub before its first tag, and reads them back after a loss."""

from dataclasses import replace
from functools import partial

from pydantic import AwareDatetime, BaseModel
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.github import releases as github
from bot.report import releases as words
from bot.store import outbox, releases
from bot.store.outbox import OutboxMessage
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.posting import upsert_comment
from bot.work.receipts import RELEASE, WITH_RECEIPT, Receipt
from bot.work.releases.tags import tagged_parts
from bot.work.triggers.command import CommandContext
from bot.work.triggers.trigger import Accepted
from bot.work.wakeups import wake_project
from rules.encoding import text_digest
from rules.keys import Branch, RepoId, Sha
from rules.releases.record import Release, ReleasePart, ReleaseState


class _Entry(BaseModel, frozen=True):
    """What a receipt says of a release. Its keys are on GitHub for good: rename none."""

    tag: str
    channel: str
    at: AwareDatetime
    prerelease: bool
    parts: tuple[tuple[RepoId, str, Sha], ...]
    """Each repository, branch and commit. The branch is empty where readers may not see it."""


async def announce(context: ProjectContext, lease: Lease, release: Release) -> None:
    """Posts it from here, as a message in the outbox could go out after the first tag."""
    to = release.reply_to
    may_show = context.names(to.repo).may_show
    parts = tuple((it.repo, it.branch.name * may_show(it.repo), it.commit) for it in release.parts)
    entry = _Entry(
        tag=release.tag,
        channel=release.channel,
        at=release.at,
        prerelease=release.prerelease,
        parts=parts,
    ).model_dump_json()
    commands, on = (f"{RELEASE}\n{entry}",), (to.repo, to.number)
    receipt = Receipt(author=release.by, url="", at=release.at, commands=commands, on=on)
    marker = f"{WITH_RECEIPT}release-{text_digest(entry)[:16]}"
    message = OutboxMessage(marker, *on, receipt.under(words.releasing(release)))
    async with lease.transaction() as connection:
        await outbox.remember(connection, message, lease.clock.now())
    await upsert_comment(context, lease, *on, marker, message.body)


async def restore_release(command: CommandContext, meaning: str) -> Accepted:
    """It makes no tag, as people may have given the release up since."""
    context, entry = command.context, _Entry.model_validate_json(meaning)
    async with command.lease.database.reading() as connection:
        stored = await releases.get(connection, context.home, entry.tag)
    parts = tuple(_part(command, entry.channel, *each) for each in entry.parts)
    asked = entry.at, command.author, command.thread, ""
    release = Release(entry.tag, entry.channel, parts, *asked, prerelease=entry.prerelease)
    if stored and stored.at >= release.at:
        return Accepted("")
    if not (tagged := await tagged_parts(context, release)):
        return Accepted("")
    published = [await github.get(context.resolver.api(it.repo), release.tag) for it in tagged]
    done = len(tagged) == len(parts) and all(published)
    release = replace(release, state=ReleaseState.PUBLISHED if done else ReleaseState.STOPPED)
    reply = "" if done else words.incomplete_after_loss(release)
    return Accepted(reply, partial(_store, context.home, release))


def _part(
    command: CommandContext, channel: str, repo: RepoId, name: str, commit: Sha
) -> ReleasePart:
    known = command.snapshot.project.channels.get(channel)
    branch = known.branch_in(repo) if known and not name else None
    return ReleasePart(branch or Branch(repo, name or channel), commit)


async def _store(home: RepoId, release: Release, connection: AsyncConnection) -> None:
    await releases.put(connection, home, release)
    await wake_project(connection, home, ["audit"])
