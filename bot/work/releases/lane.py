"""Finishes the stored releases: all tags first, and then GitHub's releases.

Each run reads from GitHub what is done already, so any replica can go on after a crash.
"""

from dataclasses import replace

from bot.github import releases as github
from bot.github.errors import (
    Forbidden,
    InvalidRequest,
    NotFound,
    PermanentlyForbidden,
    RequestRefused,
    StateConflict,
    TransientRefusal,
)
from bot.report import releases as words
from bot.store import outbox, releases
from bot.store.outbox import OutboxMessage
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext, ProjectLoader
from bot.work.failures import report_or_raise
from bot.work.releases.body import build_body
from bot.work.releases.restoring import announce
from bot.work.releases.tags import read_tags, tagged_parts
from bot.work.wakeups import wake_project
from rules.problems import ParseError
from rules.releases.readiness import Obstacle, ObstacleKind
from rules.releases.record import Release, ReleasePart, ReleaseState
from rules.releases.tags import find_clash

_REFUSALS = (Forbidden, InvalidRequest, NotFound, StateConflict)
_PATIENCE = 5
"""Failed runs after which a refusal that names no lasting cause is believed."""
_WAIT_SECONDS = 60.0


class _Stop(Exception):
    def __init__(self, kind: ObstacleKind, part: ReleasePart, detail: str = "") -> None:
        self.obstacle = Obstacle(kind, part.branch, part.commit, detail=detail)


class ReleasesLane:
    """Publishes a project's releases in the order in which they were asked for."""

    def __init__(self, projects: ProjectLoader) -> None:
        self._projects = projects

    async def run(self, lease: Lease) -> float | None:
        async with lease.database.reading() as connection:
            release = await releases.next_pending(connection, lease.key)
        if release is None:
            return None
        if (context := await self._projects.load(lease.key)) is None:
            return _WAIT_SECONDS  # The App may be suspended for now.
        names = context.names(release.reply_to.repo)
        try:
            reply = words.released(release, await _publish(context, lease, release), names)
            kept: Release | None = replace(release, state=ReleaseState.PUBLISHED)
        except _Stop as stop:
            tagged = await tagged_parts(context, release)
            reply = words.stopped(release, stop.obstacle, tagged, names)
            begun = tagged or stop.obstacle.kind is ObstacleKind.LEFT_PROJECT
            kept = replace(release, state=ReleaseState.STOPPED) if begun else None
        to = release.reply_to
        message = OutboxMessage(f"release-{release.marker}", to.repo, to.number, reply)
        async with lease.transaction() as connection:
            if kept:
                await releases.put(connection, context.home, kept)
            else:
                await releases.delete(connection, context.home, release.tag)
            await outbox.post_once(connection, context.home, message)
            await wake_project(connection, context.home, ["audit"])
        return 0


async def _publish(context: ProjectContext, lease: Lease, release: Release) -> list[ReleasePart]:
    """Returns the parts for whose tag someone else had made a release."""
    for part in release.parts:
        if part.repo not in context.copy.repos:
            raise _Stop(ObstacleKind.LEFT_PROJECT, part)
    # Whatever can fail without a write does so before the first tag.
    bodies = [await _body(context, lease, release, part) for part in release.parts]
    untagged = [it for it in release.parts if not await _is_tagged(context, release, it)]
    if untagged and release.reply_to.repo in context.copy.repos:
        await announce(context, lease, release)
    for part in untagged:
        await _tag(context, lease, release, part)
    return [
        part
        for part, body in zip(release.parts, bodies, strict=True)
        if await _release(context, lease, release, part, body) != await context.resolver.login()
    ]


async def _body(context: ProjectContext, lease: Lease, release: Release, part: ReleasePart) -> str:
    try:
        return await build_body(context, lease.database, release, part)
    except ParseError as error:
        raise _Stop(ObstacleKind.NOTES_UNREADABLE, part, error.problem.path) from None
    except Exception as error:
        report_or_raise(error, "command")
        raise _Stop(ObstacleKind.BOT_FAULT, part) from None


async def _is_tagged(context: ProjectContext, release: Release, part: ReleasePart) -> bool:
    """Stops the release if someone else has taken the tag."""
    tags = await read_tags(context, part.repo)
    if tags.get(release.tag) == part.commit:
        return True
    if clash := find_clash(release.tag, tags):
        raise _Stop(ObstacleKind.TAG_TAKEN, part, clash)
    return False


async def _tag(context: ProjectContext, lease: Lease, release: Release, part: ReleasePart) -> None:
    await lease.renew()
    try:
        await github.create_tag(context.resolver.api(part.repo), release.tag, part.commit)
    except _REFUSALS as error:
        if not await _is_tagged(context, release, part):
            _raise_unless_lasting(lease, error)
            raise _Stop(ObstacleKind.TAG_REFUSED, part, error.reason) from None


async def _release(
    context: ProjectContext, lease: Lease, release: Release, part: ReleasePart, body: str
) -> str:
    """Returns the login of the release's author."""
    api, tag = context.resolver.api(part.repo), release.tag
    await _is_tagged(context, release, part)  # Someone may have moved it meanwhile.
    if found := await github.get(api, tag):
        return found.author
    await lease.renew()
    try:
        made = await github.create(api, tag, part.commit, body, prerelease=release.prerelease)
    except _REFUSALS as error:
        if "already_exists" in error.reason and lease.failures < _PATIENCE:  # The read lagged.
            raise TransientRefusal.of(error) from None
        _raise_unless_lasting(lease, error)
        raise _Stop(ObstacleKind.RELEASE_REFUSED, part, error.reason) from None
    return made.author


def _raise_unless_lasting(lease: Lease, error: RequestRefused) -> None:
    if not isinstance(error, PermanentlyForbidden | InvalidRequest) and lease.failures < _PATIENCE:
        raise TransientRefusal.of(error) from None
