"""Reads branches and the config, from git while it works, as that costs no API quota."""

from collections.abc import Mapping
from dataclasses import replace

from bot.git.errors import MissingGitObject, RemoteError
from bot.git.repository import SUBMODULE_MODE, GitRepository
from bot.git.runner import is_utf_8
from bot.github import contents, refs
from bot.github.models import GHOST
from bot.parsing import parse
from bot.store.copies import tips
from bot.store.copies.tips import TipCopy
from bot.work.failures import GitDown
from bot.work.refresh.batch import RefreshBatch
from bot.work.services import open_mirror
from rules.config.document import MAX_CONFIG_BYTES, oversized_config
from rules.config.parser import parse_config
from rules.config.settings import CONFIG_PATHS
from rules.content import TooLarge, Unreadable
from rules.keys import Sha
from rules.pulls import Pull


async def read_pushers(batch: RefreshBatch) -> None:
    """Finds out who made the pushes whose webhooks were lost."""
    for push in await refs.recent_pushes(batch.api):
        if push.timestamp >= batch.before.commands_since and push.actor != GHOST:
            branch = push.ref.removeprefix("refs/heads/")
            batch.scope.pushers.setdefault((branch, push.after), push.actor)


async def read_branches(batch: RefreshBatch) -> None:
    """Once git is cut off, only sweeps try it, and the rest of the batch is stored without it."""
    if batch.before.git_down and not batch.scope.sweep:
        if batch.scope.branches or batch.scope.pushes or batch.config.repo != batch.before.repo:
            await _read_config_by_api(batch)
        return
    try:
        with batch.memory.outages.track(batch.repo_id, "refresh"):
            await _read_with_token_renewal(batch)
        batch.cursors = replace(batch.cursors, git_down=False)
    except GitDown:
        batch.tips, batch.cursors = {}, replace(batch.cursors, git_down=True)
        batch.request_early_sweep()
        await _read_config_by_api(batch)


async def _read_with_token_renewal(batch: RefreshBatch) -> None:
    try:
        await _read_branches(batch)
    except RemoteError:
        # Git cannot tell a revoked token from a lost repository. The API can, and renews the token.
        await batch.read_repository()
        await _read_branches(batch)


async def _read_branches(batch: RefreshBatch) -> None:
    scope, repo = batch.scope, batch.before.repo
    mirror = open_mirror(batch.mirrors, repo.id, batch.api)
    moved = [copy.pull for copy in batch.changed_pulls if _names_new_commits(batch, copy.pull)]
    asked = scope.sweep or scope.branches or batch.config.repo != repo
    if asked or any(_base_may_have_moved(batch, pull) for pull in moved):
        await _read_tips(batch, mirror, await _stored_tips(batch))
    elif scope.pushes:
        await _follow_pushes(batch, mirror)
    await mirror.fetch_commits(commit for pull in moved for commit in _commits(pull))


def _commits(pull: Pull) -> set[Sha]:
    return {pull.head, pull.base_commit, *filter(None, [pull.merge_commit])}


def _names_new_commits(batch: RefreshBatch, pull: Pull) -> bool:
    known = batch.stored_pulls.get(pull.key.number)
    return known is None or (_commits(pull), pull.base) != (_commits(known.pull), known.pull.base)


def _base_may_have_moved(batch: RefreshBatch, pull: Pull) -> bool:
    """The push's webhook may be late, and judged on the old tip a merge would look undone."""
    known = batch.stored_pulls.get(pull.key.number)
    return known is None or pull.merge_commit is not None or pull.base != known.pull.base


async def _stored_tips(batch: RefreshBatch) -> dict[str, TipCopy]:
    async with batch.database.reading() as connection:
        stored = await tips.in_repos(connection, [batch.repo_id])
    return {branch.name: tip for branch, tip in stored.items()}


async def _follow_pushes(batch: RefreshBatch, mirror: GitRepository) -> None:
    """Pushes that an earlier fetch has already shown need no other. They still name the pusher."""
    known = await _stored_tips(batch)
    commits = {name: tip.commit for name, tip in known.items()}
    if all(commits.get(name) == tip for name, tip in batch.scope.pushes):
        batch.tips = _moved_tips(known, commits, batch.scope.pushers)
    else:
        await _read_tips(batch, mirror, known)


async def _read_tips(
    batch: RefreshBatch, mirror: GitRepository, known: Mapping[str, TipCopy]
) -> None:
    # Neither a config nor GitHub's API can name a branch whose name is not UTF-8.
    fetched = {name: tip for name, tip in (await mirror.fetch_branches()).items() if is_utf_8(name)}
    batch.tips = _moved_tips(known, fetched, batch.scope.pushers)
    if fetched and batch.config.repo.default_branch not in fetched:
        await batch.read_repository()  # It has been renamed.
    default = batch.config.repo.default_branch
    moved = default in batch.tips or default != batch.before.repo.default_branch
    if default in fetched and (moved or batch.before.cursors is None or batch.before.git_down):
        await _read_config(batch, mirror, fetched[default])


def _moved_tips(
    known: Mapping[str, TipCopy], fetched: Mapping[str, Sha], pushers: Mapping[tuple[str, Sha], str]
) -> dict[str, TipCopy | None]:
    moves: dict[str, TipCopy | None] = dict.fromkeys(known.keys() - fetched.keys())
    for name, commit in fetched.items():
        before = known.get(name)
        pusher = before.pusher if before and before.commit == commit else None
        tip = TipCopy(commit, pushers.get((name, commit), pusher))
        if tip != before:
            moves[name] = tip
    return moves


async def _read_config(batch: RefreshBatch, mirror: GitRepository, commit: Sha) -> None:
    entries = await mirror.entries([(commit, path) for path in CONFIG_PATHS])
    entry = next(filter(None, entries), None)
    if entry is None:
        await _set_config(batch, None)
        return
    (content,) = await mirror.blobs([entry.object_id], MAX_CONFIG_BYTES)
    if isinstance(content, Unreadable) and entry.mode != SUBMODULE_MODE:
        raise MissingGitObject(entry.object_id)
    if not isinstance(content, bytes):
        # Stand-ins that the reader refuses, as it would the real thing.
        content = oversized_config() if isinstance(content, TooLarge) else b"a submodule"
    await _set_config(batch, content, entry.path)


async def _read_config_by_api(batch: RefreshBatch) -> None:
    """It binds the other repositories too, so it must not wait for git."""
    await _set_config(batch, *await contents.read_config_file(batch.api))


async def _set_config(
    batch: RefreshBatch, content: bytes | None, path: str = CONFIG_PATHS[0]
) -> None:
    is_new = content != batch.config.content
    if content is None or (is_new and not (await parse(parse_config, content)).problems):
        batch.config = replace(batch.config, last_valid=content)
    batch.config = replace(batch.config, content=content, path=path)
