"""Stores plans: what was adopted and signed, who wrote each issue, and what the site shows."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import Column, Select, bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.issue_copies import issues
from bot.store.copies.repo_copies import prune_with_repository, repositories
from bot.store.database import insert_new, upsert
from bot.store.hints import Delivery
from bot.store.tables import JsonColumn, at_pull, pull_table
from bot.store.work import wake
from rules.keys import ChangeKey, PullKey, RepoId
from rules.plans.progress import StepState
from rules.plans.record import NO_PLAN, EditHistory, PlanPhase, PlanRecord


@dataclass(frozen=True, slots=True)
class RenderedPlanStep:
    """One step of a plan, as the site shows it."""

    key: ChangeKey
    state: StepState
    line: str
    """Markdown about its state."""
    follows: tuple[ChangeKey, ...] = ()
    mates: tuple[ChangeKey, ...] = ()


@dataclass(frozen=True, slots=True)
class RenderedPlan:
    """A plan in Markdown, for those who can read the whole project."""

    title: str
    """Plain text."""
    channel: str
    phase: PlanPhase
    opening: str
    steps: tuple[RenderedPlanStep, ...] = ()
    rest: str = ""
    private: frozenset[RepoId] = frozenset()
    """The private repositories that its words may tell of."""


plans = pull_table("plans", Column("value", JsonColumn(PlanRecord), nullable=False))
edit_histories = pull_table("plan_hands", Column("value", JsonColumn(EditHistory), nullable=False))
plan_pages = pull_table("plan_pages", Column("value", JsonColumn(RenderedPlan), nullable=False))
prune_with_repository(plan_pages)


def _row(issue: PullKey, value: object) -> dict[str, object]:
    return {"repo": issue.repo, "number": issue.number, "value": value}


async def records_in(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, PlanRecord]:
    rows = await connection.execute(select(plans).where(plans.c.repo.in_(repos)))
    return {PullKey(row.repo, row.number): row.value for row in rows}


async def get(connection: AsyncConnection, issue: PullKey) -> PlanRecord:
    query = select(plans.c.value).where(at_pull(plans, issue))
    return await connection.scalar(query) or PlanRecord()


async def get_for_update(connection: AsyncConnection, issue: PullKey) -> PlanRecord:
    """The record, which nobody else changes until this transaction ends."""
    await insert_new(connection, plans, _row(issue, PlanRecord()))
    query = select(plans.c.value).where(at_pull(plans, issue)).with_for_update()
    record: PlanRecord = (await connection.execute(query)).scalar_one()
    return record


async def put(connection: AsyncConnection, issue: PullKey, record: PlanRecord) -> None:
    await upsert(connection, plans, _row(issue, record))


async def get_edit_history(connection: AsyncConnection, issue: PullKey) -> EditHistory:
    query = select(edit_histories.c.value).where(at_pull(edit_histories, issue))
    return await connection.scalar(query) or EditHistory()


async def record_edits(
    connection: AsyncConnection, repo: RepoId, deliveries: Iterable[Delivery]
) -> None:
    """Note who edited each issue. Store the copies first: an issue without one is no plan."""
    for hint in (delivery.hint for delivery in deliveries if delivery.event == "issues"):
        issue, sender = PullKey(repo, hint.number or 0), hint.sender_login
        if not await connection.scalar(select(issues.c.number).where(at_pull(issues, issue))):
            continue
        before = NO_PLAN if hint.action == "opened" else hint.former_version
        if sender and before is not None and hint.issue_version is not None:
            known = await get_edit_history(connection, issue)
            known = known.with_edit(sender, before, hint.issue_version)
            await upsert(connection, edit_histories, _row(issue, known))
        await wake_lane(connection, repo)


async def mark_text_adopted(connection: AsyncConnection, issue: PullKey, body: str) -> None:
    known = (await get_edit_history(connection, issue)).with_adoption(body)
    await upsert(connection, edit_histories, _row(issue, known))


async def wake_lane(connection: AsyncConnection, repo: RepoId) -> None:
    """Wake the plans of this repository's project. Most projects have none, and are spared."""
    if (found := await connection.scalar(_home_with_plans(), {"repo": repo})) is not None:
        await wake(connection, "plans", found)


@cache
def _home_with_plans() -> Select[Any]:
    columns, own = repositories.c, repositories.alias()
    home = select(own.c.home).where(own.c.id == bindparam("repo")).scalar_subquery()
    named = columns.id.in_(select(issues.c.repo)) | columns.id.in_(select(plans.c.repo))
    return select(columns.home).where(columns.home == home, named).limit(1)


async def pages_in(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, RenderedPlan]:
    """By issue, in order."""
    columns = plan_pages.c
    query = select(plan_pages).where(columns.repo.in_(repos)).order_by(columns.repo, columns.number)
    return {PullKey(row.repo, row.number): row.value for row in await connection.execute(query)}


async def put_page(connection: AsyncConnection, issue: PullKey, page: RenderedPlan | None) -> None:
    if page is None:
        await connection.execute(plan_pages.delete().where(at_pull(plan_pages, issue)))
    else:
        await upsert(connection, plan_pages, _row(issue, page))
