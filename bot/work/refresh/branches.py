"""Reading branches and the config. Both come from git while it works, as it costs no API quota."""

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
from bot.work.outages import CutOff, patiently
from bot.work.refresh.batch import RefreshBatch
from rules.config.document import MAX_CONFIG_BYTES, oversized_config
from rules.config.parser import parse_config
from rules.config.settings import CONFIG_PATHS
from rules.content import TooLarge, Unreadable
from rules.keys import Sha
from rules.pulls import Pull


async def read_branches(look: RefreshBatch) -> None:
    """Once git is cut off, only sweeps try it, and the rest of the look is stored without it."""
    if look.before.cut_off and not look.wanted.sweep:
        if look.wanted.branches or look.file.repo != look.before.repo:
            await _ask_for_config(look)
        return
    try:
        with patiently(look.services, look.before.repo.id, "refresh"):
            await _read_with_a_good_token(look)
        look.cursors = replace(look.cursors, cut_off=False)
    except CutOff:
        look.tips, look.cursors = {}, replace(look.cursors, cut_off=True)
        look.look_again_soon()
        await _ask_for_config(look)


async def _read_with_a_good_token(look: RefreshBatch) -> None:
    try:
        await _read_branches(look)
    except RemoteError:
        # Git cannot tell a revoked token from a lost repository. The API can, and renews the token.
        await look.describe()
        await _read_branches(look)


async def read_pushers(look: RefreshBatch) -> None:
    """For pushes whose webhooks were lost."""
    for push in await refs.recent_pushes(look.api):
        if push.timestamp >= look.before.commands_since and push.actor != GHOST:
            branch = push.ref.removeprefix("refs/heads/")
            look.wanted.pushers.setdefault((branch, push.after), push.actor)


async def _read_branches(look: RefreshBatch) -> None:
    wanted, repo = look.wanted, look.before.repo
    mirror = look.services.mirror(repo.id, look.api)
    moved = [copy.pull for copy in look.changed_pulls if _names_new_commits(look, copy.pull)]
    if (
        wanted.sweep
        or wanted.branches
        or look.file.repo != repo
        or any(_base_may_have_moved(look, pull) for pull in moved)
    ):
        await _read_tips(look, mirror)
    await mirror.fetch_commits(commit for pull in moved for commit in _commits(pull))


def _commits(pull: Pull) -> set[Sha]:
    return {pull.head, pull.base_commit, *filter(None, [pull.merge_commit])}


def _names_new_commits(look: RefreshBatch, pull: Pull) -> bool:
    known = look.stored_pulls.get(pull.key.number)
    return known is None or (_commits(pull), pull.base) != (_commits(known.pull), known.pull.base)


def _base_may_have_moved(look: RefreshBatch, pull: Pull) -> bool:
    """Its push may not have been heard of yet. Judged on the old tip, a merge would look undone."""
    known = look.stored_pulls.get(pull.key.number)
    return known is None or pull.merge_commit is not None or pull.base != known.pull.base


async def _read_tips(look: RefreshBatch, mirror: GitRepository) -> None:
    async with look.services.database.reading() as connection:
        stored = await tips.in_repos(connection, [look.before.repo.id])
    known = {branch.name: tip for branch, tip in stored.items()}
    # Neither a config nor GitHub's API can name a branch whose name is not UTF-8.
    fetched = {name: tip for name, tip in (await mirror.fetch_branches()).items() if is_utf_8(name)}
    look.tips = _moves(known, fetched, look.wanted.pushers)
    if fetched and look.file.repo.default_branch not in fetched:
        await look.describe()  # It has been renamed.
    default = look.file.repo.default_branch
    if default in fetched and (
        default in look.tips
        or default != look.before.repo.default_branch
        or look.before.cursors is None
        or look.before.cut_off
    ):
        await _read_config(look, mirror, fetched[default])


def _moves(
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


async def _read_config(look: RefreshBatch, mirror: GitRepository, commit: Sha) -> None:
    entries = await mirror.entries([(commit, path) for path in CONFIG_PATHS])
    entry = next(filter(None, entries), None)
    if entry is None:
        await _take_config(look, None)
        return
    (content,) = await mirror.blobs([entry.object_id], MAX_CONFIG_BYTES)
    if isinstance(content, Unreadable) and entry.mode != SUBMODULE_MODE:
        raise MissingGitObject(entry.object_id)
    if not isinstance(content, bytes):
        # Stand-ins that the reader refuses, as it would the real thing.
        content = oversized_config() if isinstance(content, TooLarge) else b"a submodule"
    await _take_config(look, content, entry.path)


async def _ask_for_config(look: RefreshBatch) -> None:
    """It binds the other repositories too, so it must not wait for git."""
    await _take_config(look, *await contents.read_config_file(look.api))


async def _take_config(
    look: RefreshBatch, content: bytes | None, path: str = CONFIG_PATHS[0]
) -> None:
    if content is None or (
        content != look.file.content and not (await parse(parse_config, content)).problems
    ):
        look.file = replace(look.file, last_valid=content)
    look.file = replace(look.file, content=content, path=path)
