"""Stores the installations, and each repository's names, config and reading cursors."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    LargeBinary,
    Select,
    Table,
    Text,
    bindparam,
    select,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import upsert
from bot.store.tables import JsonColumn, UtcDateTime, metadata, prune_when
from rules.config.settings import CONFIG_PATHS
from rules.keys import RepoId
from rules.membership import RepoConfigFile
from rules.project import Repo

installations = Table(
    "installations",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("listed_at", UtcDateTime),
    Column("sweep_wanted", Boolean),
)


async def installation_ids(connection: AsyncConnection) -> set[int]:
    return set(await connection.scalars(select(installations.c.id)))


async def request_installation_sweeps(connection: AsyncConnection, ids: Collection[int]) -> None:
    rows = [{"id": each, "sweep_wanted": True} for each in sorted(ids)]
    await upsert(connection, installations, *rows)


async def last_listing(
    connection: AsyncConnection, installation: int
) -> tuple[datetime | None, bool]:
    """When its repositories were last listed, and whether they are to be swept. Locks the row."""
    query = select(installations).where(installations.c.id == installation).with_for_update()
    row = (await connection.execute(query)).first()
    return (row.listed_at, bool(row.sweep_wanted)) if row else (None, False)


async def mark_listed(connection: AsyncConnection, installation: int, at: datetime) -> None:
    row = {"id": installation, "listed_at": at, "sweep_wanted": False}
    await upsert(connection, installations, row)


async def forget_installation(connection: AsyncConnection, installation: int) -> None:
    await connection.execute(installations.delete().where(installations.c.id == installation))


@dataclass(frozen=True, slots=True)
class RefreshCursors:
    """How far each of a repository's lists has been read, by GitHub's clock. None: not yet."""

    pulls: datetime | None = None
    comments: datetime | None = None
    issues: datetime | None = None
    failures: int = 0
    """How many refreshes in a row have left something unread."""
    retry_at: datetime | None = None
    git_down: bool = False
    """Git keeps failing, so the tips are as it last read them."""
    review_counts: tuple[tuple[int, int], ...] = ()
    """By number: how often since the last sweep a pull request's reviews may have changed."""
    issue_counts: tuple[tuple[int, int], ...] = ()
    """By number: how often since the last sweep an issue was closed, reopened or removed."""
    labels_since: datetime | None = None
    """When labels were first read, by the bot's clock. An older labelling queues nothing."""
    unread_labels: tuple[tuple[int, datetime], ...] = ()
    """By number: since when a timeline has yet to show a change of the queueing label."""
    installed_at: datetime | None = None
    """When the App came here, as nearly as can be told. None if that was an earlier release."""
    quiet_pulls: frozenset[int] = frozenset()
    """Opened before that, and neither changed nor asked about since. They get no status comment."""
    dormant_pulls: frozenset[int] = frozenset()
    """Opened before that, and neither pushed to, reopened nor marked ready since."""
    updated_pulls: frozenset[int] = frozenset()
    """Those that the last sweep found updated since the one before, as by a push or a review."""


repositories = Table(
    "repositories",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("installation", BigInteger, index=True),
    Column("left_at", UtcDateTime),
    Column("full_name", Text, nullable=False),
    Column("default_branch", Text, nullable=False),
    Column("private", Boolean, nullable=False),
    Column("merge_methods", JsonColumn(tuple[str, ...]), nullable=False, default=()),
    Column("config_path", Text, nullable=False, default=CONFIG_PATHS[0]),
    Column("config", LargeBinary),
    Column("last_valid_config", LargeBinary),  # Not disposable.
    Column("commands_since", UtcDateTime, nullable=False),  # Not disposable.
    Column("home", BigInteger, index=True),
    Column("revision", BigInteger, nullable=False, default=0),
    Column("epoch", BigInteger, nullable=False, default=0),
    Column("sweeps_wanted", BigInteger, nullable=False, default=0),
    Column("sweeps_done", BigInteger, nullable=False, default=0),
    Column("cursors", JsonColumn(RefreshCursors)),
    Column("unread_since", UtcDateTime),  # Not disposable.
)

# Former names stay, as configs and descriptions go on using them. Not disposable.
repository_names = Table(
    "repository_names",
    metadata,
    Column("name", Text, primary_key=True),
    Column("repo", BigInteger, nullable=False, index=True),
)

_IN_REACH = repositories.c.installation.is_not(None)
_COPIES = (
    select(repositories, repository_names.c.name)
    .outerjoin(repository_names, repository_names.c.repo == repositories.c.id)
    .order_by(repositories.c.id, repository_names.c.name)
)
_BY_ID = _COPIES.where(repositories.c.id == bindparam("repo"))
_NAMED = select(repository_names.c.repo).where(
    repository_names.c.name.in_(bindparam("names", expanding=True))
)
_BY_NAME = _COPIES.where(repositories.c.id.in_(_NAMED), _IN_REACH)
_HOME_OF = select(repositories.c.home).filter_by(id=bindparam("repo"))
_NEXT_REVISION = (
    repositories.update()
    .where(repositories.c.id == bindparam("repo"))
    .values(revision=repositories.c.revision + 1)
    .returning(repositories.c.revision)
)
KEPT_FOR = timedelta(days=30)


def is_long_gone(repo: ColumnElement[int], now: datetime) -> ColumnElement[bool]:
    """For pruning: the repository has been out of reach for longer than copies are kept."""
    return repo.in_(select(repositories.c.id).where(repositories.c.left_at < now - KEPT_FOR))


def prune_with_repository(table: Table) -> None:
    prune_when(table, lambda now: is_long_gone(table.c.repo, now))


@dataclass(frozen=True, slots=True)
class RepoCopy:
    """A repository as it was last read, with the state of its refresh."""

    config: RepoConfigFile
    installation: int | None
    """None once it is out of reach, which means that no installation of the App has it."""
    merge_methods: tuple[str, ...]
    commands_since: datetime
    """Older commands are ignored, but for restrictions found when the App gains access."""
    home: RepoId | None
    """Whose lanes a change wakes. None until it has been read, and once out of reach."""
    revision: int
    """Grows with every change to its copies."""
    epoch: int
    """Grows with every sweep, and whenever people's access may have changed."""
    sweeps_wanted: int
    sweeps_done: int
    cursors: RefreshCursors | None
    """None until it has been read."""
    unread_since: datetime | None = None
    """How far its posts had been read when it was last in reach. None if it never was before."""

    @property
    def repo(self) -> Repo:
        return self.config.repo

    @property
    def git_down(self) -> bool:
        return self.cursors is not None and self.cursors.git_down


async def get(connection: AsyncConnection, repo: RepoId) -> RepoCopy | None:
    return next(iter(await _read(connection, _BY_ID, repo=repo)), None)


async def by_name(connection: AsyncConnection, names: Collection[str]) -> list[RepoCopy]:
    """Those in reach that have, or had, one of these `owner/name`s."""
    return await _read(connection, _BY_NAME, names=[name.lower() for name in names])


async def in_reach(connection: AsyncConnection) -> list[RepoCopy]:
    return await _read(connection, _COPIES.where(_IN_REACH))


async def of_installation(connection: AsyncConnection, installation: int) -> list[RepoCopy]:
    return await _read(connection, _COPIES.where(repositories.c.installation == installation))


async def home_ids(connection: AsyncConnection) -> list[RepoId]:
    """One for each project."""
    homes = select(repositories.c.id).where(repositories.c.home == repositories.c.id)
    return list(await connection.scalars(homes.order_by(repositories.c.full_name)))


async def add(
    connection: AsyncConnection,
    repo: Repo,
    installation: int,
    commands_since: datetime,
    unread_since: datetime | None = None,
) -> None:
    """Bring it into reach. It counts as unread, even if it was known before."""
    reach = {"installation": installation, "left_at": None, "commands_since": commands_since}
    unread = {"cursors": None, "unread_since": unread_since}
    await upsert(connection, repositories, {"id": repo.id, **_details(repo), **reach, **unread})
    await _record_name(connection, repo)


async def update_details(connection: AsyncConnection, repo: Repo) -> None:
    await update(connection, repo.id, **_details(repo))
    await _record_name(connection, repo)


async def update(connection: AsyncConnection, repo: RepoId, **values: Any) -> None:
    await connection.execute(repositories.update().where(repositories.c.id == repo).values(values))


async def mark_out_of_reach(connection: AsyncConnection, copy: RepoCopy, now: datetime) -> None:
    """Put it out of reach, unless another installation has taken it meanwhile."""
    held = (repositories.c.id == copy.repo.id) & (repositories.c.installation == copy.installation)
    gone = repositories.update().where(held).values(installation=None, home=None, left_at=now)
    await connection.execute(gone)


async def home_of(connection: AsyncConnection, repo: RepoId) -> RepoId | None:
    home: RepoId | None = await connection.scalar(_HOME_OF, {"repo": repo})
    return home


async def set_home(connection: AsyncConnection, repo: RepoId, home: RepoId) -> None:
    this = (repositories.c.id == repo) & _IN_REACH
    await connection.execute(repositories.update().where(this).values(home=home))


async def request_sweep(connection: AsyncConnection, repo: RepoId) -> None:
    await update(connection, repo, sweeps_wanted=repositories.c.sweeps_wanted + 1)


async def next_revision(connection: AsyncConnection, repo: RepoId) -> int:
    """Raise the revision. Call it before other writes: its lock keeps revisions in order."""
    revision: int = (await connection.execute(_NEXT_REVISION, {"repo": repo})).scalar_one()
    return revision


def _details(repo: Repo) -> dict[str, Any]:
    return {
        "full_name": repo.full_name,
        "default_branch": repo.default_branch,
        "private": repo.private,
    }


async def _record_name(connection: AsyncConnection, repo: Repo) -> None:
    await upsert(connection, repository_names, {"name": repo.full_name.lower(), "repo": repo.id})


async def _read(
    connection: AsyncConnection, query: Select[Any], **values: object
) -> list[RepoCopy]:
    rows: dict[RepoId, list[Any]] = {}
    for row in await connection.execute(query, values):
        rows.setdefault(row.id, []).append(row)
    return [_copy(each[0], [row.name for row in each]) for each in rows.values()]


def _copy(row: Any, names: list[str | None]) -> RepoCopy:
    repo = Repo(row.id, row.full_name, row.default_branch, row.private)
    former = tuple(name for name in names if name and name != row.full_name.lower())
    return RepoCopy(
        config=RepoConfigFile(repo, row.config, row.last_valid_config, row.config_path, former),
        installation=row.installation,
        merge_methods=row.merge_methods,
        commands_since=row.commands_since,
        home=row.home,
        revision=row.revision,
        epoch=row.epoch,
        sweeps_wanted=row.sweeps_wanted,
        sweeps_done=row.sweeps_done,
        cursors=row.cursors,
        unread_since=row.unread_since,
    )
