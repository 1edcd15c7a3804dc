"""Finds whom a notice mentions. Access is read as it is sent, so that they can really act."""

import logging
from collections.abc import Iterable

from bot.github import reviews
from bot.github.errors import GitHubError, RateLimited
from bot.github.models import GHOST
from bot.report.markdown import copy_to
from bot.store.outbox import OutboxMessage
from bot.work.context.loader import ProjectContext
from bot.work.receipts import above_receipt
from rules.keys import PullKey, RepoId
from rules.rulebook.questions import Access

_MOST_WRITERS = 10
_log = logging.getLogger(__name__)


async def with_mentions(context: ProjectContext, message: OutboxMessage) -> str:
    """The message's body, with a line that mentions the people whom it needs."""
    try:
        writers = await _find_writers(context, message) if message.writers else []
    except RateLimited:
        raise
    except GitHubError as error:
        _log.warning("A notice mentions people whose access cannot be read: %s", error)
        writers = _people(message.writers)
    line = copy_to(_people([*writers, *message.authors]))
    return above_receipt(message.body, line) if line else message.body


async def _find_writers(context: ProjectContext, message: OutboxMessage) -> list[str]:
    """Those whom it names. If none can write: the pull request's author, or else its approvers."""
    found = await _who_can_write(context, message.repo, message.writers)
    if found or not isinstance(message.to, int):
        return found
    pull = context.snapshot.pulls.get(PullKey(message.repo, message.to))
    if pull is None:
        return []
    if found := await _who_can_write(context, message.repo, [pull.author]):
        return found
    given = await reviews.list_on(context.resolver.api(message.repo), message.to)
    approvers = (it.user for it in reversed(given) if it.state == "APPROVED")
    return await _who_can_write(context, message.repo, approvers)


async def _who_can_write(context: ProjectContext, repo: RepoId, logins: Iterable[str]) -> list[str]:
    people = _people(logins)[:_MOST_WRITERS]
    return [it for it in people if await context.resolver.access_now(it, repo) is Access.WRITE]


def _people(logins: Iterable[str]) -> list[str]:
    """An App or a deleted account cannot be notified."""
    return [it for it in dict.fromkeys(logins) if it != GHOST and not it.endswith("[bot]")]
