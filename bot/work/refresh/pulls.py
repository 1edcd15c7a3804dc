"""Reads pull requests."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial

from bot.github import pulls, repositories
from bot.github.comments import last_edit
from bot.github.errors import TransientRefusal
from bot.github.pulls import PullRequest
from bot.store.copies import pull_copies
from bot.store.copies.pull_copies import PullCopy
from bot.work.refresh.batch import LONGEST_LAG, RefreshBatch, RepoGone, newest, with_overlap
from rules.keys import PullKey
from rules.pulls import Pull, PullState

CLOSED_AT_FIRST_SIGHT = 300
"""An older one is fetched when a rule names it."""


async def sweep_pulls(batch: RefreshBatch) -> datetime | None:
    """Reads every open one, and those closed since the last sweep. Returns the next cursor."""
    since = with_overlap(batch.cursors.pulls)
    limit = CLOSED_AT_FIRST_SIGHT if since is None else None
    listed = [*await pulls.list_open(batch.api)]
    batch.opened_at = {each.number: each.created_at for each in listed}
    listed += await pulls.list_closed(batch.api, since=since, limit=limit)
    async with batch.database.reading() as connection:
        kept = await pull_copies.numbers_to_refresh(connection, batch.repo_id)
    await _load_stored(batch, (each.number for each in listed))
    for each in listed:
        await _note_late_edit(batch, each)
        _add_pull(batch, each.pull)
    batch.scope.pulls |= kept - batch.pulls.keys()
    # Reviews have no list of their own, but each one marks its pull request as updated.
    active_since = newest(since, [batch.since]) or batch.since
    batch.scope.reviewed_pulls |= {it.number for it in listed if it.updated_at >= active_since}
    return newest(batch.cursors.pulls, (each.updated_at for each in listed))


async def read_pulls(batch: RefreshBatch, numbers: Collection[int]) -> None:
    await _load_stored(batch, numbers)
    await batch.try_all(partial(read_pull, batch), numbers)


async def read_pull(batch: RefreshBatch, number: int) -> Pull | None:
    found = await pulls.get(batch.api, number)
    await _load_stored(batch, [number])
    if found is not None:
        await _note_late_edit(batch, found)
        _add_pull(batch, found.pull)
    elif known := batch.stored_pulls.get(number):
        await batch.read_repository()  # Everything is missing once the repository is.
        if known.pull.is_open:
            await _confirm_removal(batch, known.pull.key)
        _add_pull(batch, replace(known.pull, state=PullState.CLOSED))
    return batch.pulls[number].pull if number in batch.pulls else None


async def _note_late_edit(batch: RefreshBatch, found: PullRequest) -> None:
    """Notes an edit after the merge, which must change no rule, even if no webhook reported it."""
    known = batch.stored_pulls.get(found.number)
    if found.merged_at and known and known.pull.is_open and known.pull.body != found.body:
        edit = await last_edit(batch.api, found.node_id)
        if edit.at and edit.at > found.merged_at:
            batch.scope.edited_after_merge.add(found.number)


async def _confirm_removal(batch: RefreshBatch, key: PullKey) -> None:
    """Raises while a 404 may be only lag, as closing the pull request would end its rules."""
    now = batch.now()
    since = batch.memory.missing_since.setdefault(key, now)
    if now - since < LONGEST_LAG and (await repositories.get(batch.api)).has_pull_requests:
        raise TransientRefusal(batch.api.full_name, 404, f"Pull request {key.number} is missing")


def retry_if_heads_lag(batch: RefreshBatch) -> None:
    for number, announced in batch.scope.heads.items():
        read, known = batch.pulls.get(number), batch.stored_pulls.get(number)
        unmoved = read is not None and known is not None and read.pull.head == known.pull.head
        if read is None or (unmoved and read.pull.head not in announced):
            batch.request_early_sweep()


def has_new_heads(batch: RefreshBatch) -> bool:
    return any(copy.pull.is_open and copy.head_seen_at is None for copy in batch.pulls.values())


def _is_unmoved(old: Pull, new: Pull) -> bool:
    return (old.head, old.state) == (new.head, new.state) and not was_retargeted(old, new)


def was_retargeted(old: Pull, new: Pull) -> bool:
    """A new base counts as a new head, as whoever saw it before did not see where it goes."""
    return old.base != new.base


def mark_heads_seen(batch: RefreshBatch, read_before_comments: Iterable[Pull]) -> None:
    now = batch.now()
    for pull in read_before_comments:
        copy = batch.pulls[pull.key.number]
        if copy.pull.is_open and _is_unmoved(copy.pull, pull) and copy.head_seen_at is None:
            batch.pulls[pull.key.number] = replace(copy, head_seen_at=now)


async def _load_stored(batch: RefreshBatch, numbers: Iterable[int]) -> None:
    if missing := set(numbers) - batch.loaded_pulls:
        async with batch.database.reading() as connection:
            batch.stored_pulls |= await pull_copies.by_number(connection, batch.repo_id, missing)
        batch.loaded_pulls |= missing


def _add_pull(batch: RefreshBatch, pull: Pull) -> None:
    if pull.key.repo != batch.repo_id:
        raise RepoGone
    batch.memory.missing_since.pop(pull.key, None)
    number = pull.key.number
    known = batch.stored_pulls.get(number)
    if known is None:
        batch.pulls[number] = PullCopy(pull)
        return
    pull = replace(pull, seen_open=pull.seen_open or known.pull.seen_open)
    was_merged = known.pull.state is PullState.MERGED
    if was_merged and pull.state is not PullState.MERGED:
        pull = known.pull  # A stale reply: nothing is ever unmerged.
    elif known.pull.landed and pull.state is PullState.CLOSED:
        pull = replace(pull, body=known.pull.body, landed=True)
    elif was_merged or number in batch.scope.edited_after_merge:
        pull = replace(pull, body=known.pull.body)
    seen_at = known.head_seen_at if _is_unmoved(known.pull, pull) else None
    batch.pulls[number] = PullCopy(pull, seen_at)
