"""Stores the tip of every branch."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, Text, bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import prune_with_repository
from bot.store.database import Transaction, upsert
from bot.store.tables import REPOS, SafeText, UtcDateTime, branch_table
from rules.keys import Branch, PullKey, RepoId, Sha

tips = branch_table(
    "tips",
    Column("commit", Text, nullable=False),
    Column("pusher", SafeText),
    Column("seen_at", UtcDateTime),
)
prune_with_repository(tips)

_IN_REPOS = select(tips).where(tips.c.repo.in_(REPOS)).order_by(tips.c.repo, tips.c.branch)
_QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(.+)/pr-([0-9]{1,9})-[0-9a-f]+")


@dataclass(frozen=True, slots=True)
class TipCopy:
    """The commit that a branch was last seen at."""

    commit: Sha
    pusher: str | None = None
    """Who moved it there. None if that webhook has not come."""


@dataclass(frozen=True, slots=True)
class MergeGroup:
    """A commit on which GitHub's own merge queue waits for checks."""

    commit: Sha
    branch: Branch
    base: Branch
    pull: PullKey
    """The last pull request that the group adds."""


def merge_groups(branches: Mapping[Branch, TipCopy]) -> list[MergeGroup]:
    """Find the merge groups by their branches, so that no webhook is needed to know of them."""
    return [
        MergeGroup(
            tip.commit, branch, Branch(branch.repo, found[1]), PullKey(branch.repo, int(found[2]))
        )
        for branch, tip in branches.items()
        if (found := _QUEUE_BRANCH.fullmatch(branch.name))
    ]


async def in_repos(connection: AsyncConnection, repos: Collection[RepoId]) -> dict[Branch, TipCopy]:
    rows = await connection.execute(_IN_REPOS, {"repos": list(repos)})
    return {Branch(repo, name): TipCopy(commit, pusher) for repo, name, commit, pusher, _ in rows}


async def seen_at(connection: AsyncConnection, branch: Branch, commit: Sha) -> datetime | None:
    """A time by which the bot had read that the branch was at this commit, if it still is."""
    where = {"repo": branch.repo, "branch": branch.name, "commit": commit}
    found: datetime | None = await connection.scalar(select(tips.c.seen_at).filter_by(**where))
    return found


async def move(
    connection: AsyncConnection, repo: RepoId, moved: Mapping[str, TipCopy | None]
) -> None:
    """None deletes the branch."""
    now = Transaction.of(connection).database.clock.now()
    rows = [
        {"repo": repo, "branch": name, "commit": tip.commit, "pusher": tip.pusher, "seen_at": now}
        for name, tip in moved.items()
        if tip is not None
    ]
    await upsert(connection, tips, *rows)
    if gone := [{"name": name} for name, tip in moved.items() if tip is None]:
        branch = (tips.c.repo == repo) & (tips.c.branch == bindparam("name"))
        await connection.execute(tips.delete().where(branch), gone)
