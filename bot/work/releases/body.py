"""Puts together the text of a release in one repository: its notes, and its lock."""

from bot.git.repository import GitRepository
from bot.query.locks import LockInputs, verify_lock
from bot.query.notes import read_notes
from bot.report.releases import release_body
from bot.store import releases
from bot.store.database import Database
from bot.work.context.loader import ProjectContext
from bot.work.releases.tags import find_start
from bot.work.releases.tips import read_landings
from rules.fragments.verdicts import Component
from rules.locks.lock import Lock, serialize_lock
from rules.locks.verification import Verification
from rules.releases.lock import landings_up_to, release_lock
from rules.releases.record import Release, ReleasePart
from rules.train.candidates import CandidatePart


async def build_body(
    context: ProjectContext, database: Database, release: Release, part: ReleasePart
) -> str:
    """Raises `ParseError` for bad settings of the fragments' tool, and `MissingObject`."""
    mirror, names = context.resolver.mirror(part.repo), context.names(part.repo)
    (commit,) = await mirror.commits([part.commit])
    async with database.reading() as connection:
        last = await releases.last_release(connection, context.home, release.channel)
    start = await find_start(context, release, part, last)
    since, notes = start[1] if start else None, None
    if (settings := context.snapshot.membership.fragments(part.repo)).format:
        component = Component(part.repo, names.repo(part.repo), settings)
        notes = await read_notes(mirror, component, since, part.commit)

    landed = (await read_landings(database, context.home)).get(part.branch, [])
    tip = CandidatePart(part.branch, part.commit, part.commit, commit.tree)
    source = f"{names.url(part.repo)}.git", names.repo(part.repo)
    lock = release_lock(tip, landings_up_to(part.commit, since, landed), *source)
    if lock.pull_requests and not await _verifies(mirror, lock):
        lock = release_lock(tip, [], *source)
    return release_body(release, part, start, notes, serialize_lock(lock), names)


async def _verifies(mirror: GitRepository, lock: Lock) -> bool:
    """GitHub may have dropped a head since it was squashed."""
    result = await verify_lock(mirror, lock, LockInputs({}, {}))
    return isinstance(result, Verification) and result.passes
