"""Stores a look, and wakes those whom it concerns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store import command_posts, inbox, plans
from bot.store.copies import issue_copies, pull_copies, repo_copies, tips
from bot.store.hints import Delivery
from bot.store.work import wake
from bot.work.refresh.batch import RefreshBatch
from bot.work.refresh.scope import RefreshScope
from rules.keys import RepoId

PROJECT_LANES = ("checks", "train", "audit")


async def wake_project(
    connection: AsyncConnection, home: RepoId, lanes: Iterable[str] = PROJECT_LANES
) -> None:
    for lane in lanes:
        await wake(connection, lane, home)
    await plans.wake_lane(connection, home)


async def store_look(
    connection: AsyncConnection, look: RefreshBatch, deliveries: Sequence[Delivery]
) -> None:
    repo, now = look.before.repo.id, look.services.clock.now()
    _count_reviews(look)
    reshaped = look.file != look.before.file or look.before.cursors is None
    changed_pulls = look.changed_pulls
    changed = reshaped or bool(look.tips or changed_pulls or look.issues or look.commands)
    changed |= look.cursors.cut_off != look.before.cut_off
    lanes = _lanes_to_wake(look.wanted, changed)
    if changed:
        await repo_copies.next_revision(connection, repo)
    if values := _repository_values(look):
        await repo_copies.update(connection, repo, **values)
    if look.file.repo != look.before.repo:
        await repo_copies.update_details(connection, look.file.repo)
    await tips.move(connection, repo, look.tips)
    await pull_copies.store(connection, repo, changed_pulls)
    await issue_copies.store(connection, repo, look.issues)
    await command_posts.receive(connection, look.commands)
    await command_posts.mark_skipped(connection, repo, look.passed | look.wanted.edited_posts, now)
    await command_posts.request_reruns(connection, repo, look.wanted.reruns, now)
    for installation in look.wanted.installations:
        await wake(connection, "installation", installation)
    if reshaped:
        await wake(connection, "membership", 0)
    home = await repo_copies.home_of(connection, repo) if lanes else None
    if home is None:
        await inbox.mark_handled(connection, deliveries)
    else:  # They also tell the train which of its facts to read again.
        await inbox.reassign(connection, deliveries, ("train", home))
        await wake_project(connection, home, lanes)


def _count_reviews(look: RefreshBatch) -> None:
    """Tells the checks lane whose reviews to read again. After a sweep it reads all of them."""
    counts = Counter(dict(look.cursors.reviewed)) + Counter(look.wanted.reviews)
    reviewed = () if look.wanted.sweep else tuple(sorted(counts.items()))
    look.cursors = replace(look.cursors, reviewed=reviewed)


def _repository_values(look: RefreshBatch) -> dict[str, Any]:
    before = look.before
    values: dict[str, Any] = {}
    if look.cursors != before.cursors:
        values["cursors"] = look.cursors
    if look.merge_methods != before.merge_methods:
        values["merge_methods"] = look.merge_methods
    if look.file != before.file:
        values["config_path"] = look.file.path
        values["config"] = look.file.content
        values["last_valid_config"] = look.file.last_valid
    if look.wanted.sweep:
        values["sweeps_done"] = before.sweeps_wanted
    if look.wanted.sweep and not look.failures:
        # Everything older has been read, so the records that stop it running twice can go.
        horizon = look.services.clock.now() - repo_copies.KEPT_FOR
        values["commands_since"] = max(before.commands_since, horizon)
    if look.wanted.sweep or look.wanted.access or look.cursors.cut_off != before.cut_off:
        values["epoch"] = before.epoch + 1
    return values


def _lanes_to_wake(wanted: RefreshScope, changed: bool) -> Iterable[str]:
    if changed or wanted.sweep:
        return PROJECT_LANES
    if wanted.reruns or wanted.access or wanted.reviews:  # A command may wait for a review.
        return ("checks", "train")
    return ("train",) if wanted.ci_or_reviews or wanted.repository else ()
