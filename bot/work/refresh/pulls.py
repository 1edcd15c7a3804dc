"""Reading pull requests."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial

from bot.github import pulls as github_pulls
from bot.github import repositories
from bot.github.comments import last_edit
from bot.github.errors import TransientRefusal
from bot.github.pulls import PullRequest
from bot.store.copies import pull_copies
from bot.store.copies.pull_copies import PullCopy
from bot.work.refresh.batch import LONGEST_LAG, OutOfReach, RefreshBatch, newest, overlapping
from rules.keys import PullKey
from rules.pulls import Pull, PullState

CLOSED_AT_FIRST_SIGHT = 300
"""An older one is fetched when a rule names it."""


class _Missing(dict[PullKey, datetime]):
    """Since when each open pull request has answered 404."""


async def sweep_pulls(look: RefreshBatch) -> datetime | None:
    """Read every open one, and those closed since the last sweep. Returns the next cursor."""
    since = overlapping(look.cursors.pulls)
    limit = CLOSED_AT_FIRST_SIGHT if since is None else None
    listed = [
        *await github_pulls.list_open(look.api),
        *await github_pulls.list_closed(look.api, since=since, limit=limit),
    ]
    async with look.services.database.reading() as connection:
        kept = await pull_copies.numbers_to_refresh(connection, look.before.repo.id)
    await _load_stored(look, (each.number for each in listed))
    for each in listed:
        await _note_late_edit(look, each)
        _take(look, each.pull)
    look.wanted.pulls |= kept - look.pulls.keys()
    # Reviews have no list of their own, but each one marks its pull request as updated.
    active_since = newest(since, [look.since]) or look.since
    look.wanted.reviews |= {each.number for each in listed if each.updated_at >= active_since}
    return newest(look.cursors.pulls, (each.updated_at for each in listed))


async def read_pulls(look: RefreshBatch, numbers: Collection[int]) -> None:
    await _load_stored(look, numbers)
    await look.each(partial(read_pull, look), numbers)


async def read_pull(look: RefreshBatch, number: int) -> Pull | None:
    found = await github_pulls.get(look.api, number)
    await _load_stored(look, [number])
    if found is not None:
        await _note_late_edit(look, found)
        _take(look, found.pull)
    elif known := look.stored_pulls.get(number):
        await look.describe()  # Everything is missing once the repository is.
        if known.pull.is_open:
            await _confirm_removal(look, known.pull.key)
        _take(look, replace(known.pull, state=PullState.CLOSED))
    return look.pulls[number].pull if number in look.pulls else None


async def _note_late_edit(look: RefreshBatch, found: PullRequest) -> None:
    """Its rules were fixed when it merged, even if no webhook told of that or of the edit."""
    known = look.stored_pulls.get(found.number)
    if found.merged_at and known and known.pull.is_open and known.pull.body != found.body:
        edit = await last_edit(look.api, found.node_id)
        if edit.at and edit.at > found.merged_at:
            look.wanted.edited_after_merge.add(found.number)


async def _confirm_removal(look: RefreshBatch, key: PullKey) -> None:
    """Closing it ends its rules, and every read of it can answer 404 for a while."""
    now = look.services.clock.now()
    since = look.services.cache(_Missing, None).setdefault(key, now)
    if now - since < LONGEST_LAG and (await repositories.get(look.api)).has_pull_requests:
        raise TransientRefusal(look.api.full_name, 404, f"Pull request {key.number} is missing")


def expect_heads(look: RefreshBatch) -> None:
    for number, announced in look.wanted.heads.items():
        read, known = look.pulls.get(number), look.stored_pulls.get(number)
        unmoved = read is not None and known is not None and read.pull.head == known.pull.head
        if read is None or (unmoved and read.pull.head not in announced):
            look.look_again_soon()


def heads_are_new(look: RefreshBatch) -> bool:
    return any(copy.pull.is_open and copy.head_seen_at is None for copy in look.pulls.values())


def looks_the_same(old: Pull, new: Pull) -> bool:
    return (old.head, old.state) == (new.head, new.state) and not was_reaimed(old, new)


def was_reaimed(old: Pull, new: Pull) -> bool:
    """Whoever saw it before did not see where it now goes, so that counts as a new head does."""
    return old.base != new.base


def mark_heads_seen(look: RefreshBatch, read_before_comments: Iterable[Pull]) -> None:
    now = look.services.clock.now()
    for pull in read_before_comments:
        copy = look.pulls[pull.key.number]
        if copy.pull.is_open and looks_the_same(copy.pull, pull) and copy.head_seen_at is None:
            look.pulls[pull.key.number] = replace(copy, head_seen_at=now)


async def _load_stored(look: RefreshBatch, numbers: Iterable[int]) -> None:
    if missing := set(numbers) - look.loaded_pulls:
        async with look.services.database.reading() as connection:
            look.stored_pulls |= await pull_copies.by_number(
                connection, look.before.repo.id, missing
            )
        look.loaded_pulls |= missing


def _take(look: RefreshBatch, pull: Pull) -> None:
    if pull.key.repo != look.before.repo.id:
        raise OutOfReach
    look.services.cache(_Missing, None).pop(pull.key, None)
    number = pull.key.number
    known = look.stored_pulls.get(number)
    if known is None:
        look.pulls[number] = PullCopy(pull)
        return
    was_merged = known.pull.state is PullState.MERGED
    if was_merged and pull.state is not PullState.MERGED:
        pull = known.pull  # A stale reply: nothing is ever unmerged.
    elif known.pull.landed and pull.state is PullState.CLOSED:
        pull = replace(pull, body=known.pull.body, landed=True)
    elif was_merged or number in look.wanted.edited_after_merge:
        pull = replace(pull, body=known.pull.body)
    look.pulls[number] = PullCopy(
        pull, known.head_seen_at if looks_the_same(known.pull, pull) else None
    )
