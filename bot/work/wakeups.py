"""Asks other lanes to run."""

from collections.abc import Iterable

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store import inbox, plans
from bot.store.database import Database
from bot.store.hints import Delivery, WebhookHint
from bot.store.work import wake
from rules.keys import RepoId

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
    fields_of_any_event = {"action": "created", "ref": "refs/heads/"}
    hint = WebhookHint.model_validate(fields | fields_of_any_event, by_alias=False, by_name=True)
    guid = f"nudge-{database.clock.random.getrandbits(128):032x}"
    delivery = Delivery(guid, event, hint, database.clock.now().timestamp())
    await inbox.receive(database, [(("refresh", repo), delivery)])
