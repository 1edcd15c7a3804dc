"""Asks other lanes to run."""

from collections.abc import Iterable, Mapping

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store import inbox, plans
from bot.store.database import Database
from bot.store.hints import DELETED, Delivery, hint_with
from bot.store.work import wake
from rules.keys import Branch, RepoId, Sha

PROJECT_LANES = ("checks", "train", "audit")


async def wake_project(
    connection: AsyncConnection, home: RepoId, lanes: Iterable[str] = PROJECT_LANES
) -> None:
    """Wakes the lanes that decide on a project, as its copies or its rules have changed."""
    for lane in lanes:
        await wake(connection, lane, home)
    await plans.wake_lane(connection, home)


async def request_refresh(
    database: Database,
    repo: RepoId,
    event: str,
    number: int | None = None,
    comment: int | None = None,
) -> None:
    """Queues the refresh that this webhook would cause, as it may be late or lost."""
    fields = {"repository_id": repo, "number": number, "comment_id": comment}
    await _queue_hint(database, repo, event, {**fields, "action": "created", "ref": "refs/heads/"})


async def announce_push(database: Database, branch: Branch, tip: Sha | None) -> None:
    """Stands in for the webhook of the bot's own push. No tip: it has deleted the branch."""
    ref = f"refs/heads/{branch.name}"
    fields = {"repository_id": branch.repo, "ref": ref, "head_sha": tip or DELETED}
    await _queue_hint(database, branch.repo, "push", fields)


async def _queue_hint(
    database: Database, repo: RepoId, event: str, fields: Mapping[str, object]
) -> None:
    guid = f"nudge-{database.clock.random.getrandbits(128):032x}"
    delivery = Delivery(guid, event, hint_with(fields), database.clock.now().timestamp())
    await inbox.receive(database, [(("refresh", repo), delivery)])
