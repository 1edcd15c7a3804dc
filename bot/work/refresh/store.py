"""Stores a refresh's batch, and wakes the lanes that it concerns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store import command_posts, inbox
from bot.store.copies import issue_copies, pull_copies, repo_copies, tips
from bot.store.hints import Delivery
from bot.store.work import wake
from bot.work.refresh.batch import RefreshBatch
from bot.work.refresh.scope import RefreshScope
from bot.work.wakeups import PROJECT_LANES, wake_project


async def store_batch(
    connection: AsyncConnection, batch: RefreshBatch, deliveries: Sequence[Delivery]
) -> None:
    repo, now = batch.repo_id, batch.now()
    # The checks lane reads these pull requests' reviews again. After a sweep it reads all.
    counts = Counter(dict(batch.cursors.reviewed)) + Counter(batch.scope.reviews)
    reviewed = () if batch.scope.sweep else tuple(sorted(counts.items()))
    batch.cursors = replace(batch.cursors, reviewed=reviewed)
    reshaped = batch.file != batch.before.file or batch.before.cursors is None
    changed_pulls = batch.changed_pulls
    changed = reshaped or bool(batch.tips or changed_pulls or batch.issues or batch.commands)
    changed |= batch.cursors.cut_off != batch.before.cut_off
    lanes = _lanes_to_wake(batch.scope, changed)
    if changed:
        await repo_copies.next_revision(connection, repo)
    if values := _repository_values(batch):
        await repo_copies.update(connection, repo, **values)
    if batch.file.repo != batch.before.repo:
        await repo_copies.update_details(connection, batch.file.repo)
    await tips.move(connection, repo, batch.tips)
    await pull_copies.store(connection, repo, changed_pulls)
    await issue_copies.store(connection, repo, batch.issues)
    await command_posts.receive(connection, batch.commands)
    await command_posts.mark_skipped(connection, repo, batch.passed | batch.scope.edited_posts, now)
    await command_posts.request_reruns(connection, repo, batch.scope.reruns, now)
    for installation in batch.scope.installations:
        await wake(connection, "installation", installation)
    if reshaped:
        await wake(connection, "membership", 0)
    home = await repo_copies.home_of(connection, repo) if lanes else None
    if home is None:
        await inbox.mark_handled(connection, deliveries)
    else:  # They also tell the train which of its facts to read again.
        await inbox.reassign(connection, deliveries, ("train", home))
        await wake_project(connection, home, lanes)


def _repository_values(batch: RefreshBatch) -> dict[str, Any]:
    before = batch.before
    values: dict[str, Any] = {}
    if batch.cursors != before.cursors:
        values["cursors"] = batch.cursors
    if batch.merge_methods != before.merge_methods:
        values["merge_methods"] = batch.merge_methods
    if batch.file != before.file:
        values["config_path"] = batch.file.path
        values["config"] = batch.file.content
        values["last_valid_config"] = batch.file.last_valid
    if batch.scope.sweep:
        values["sweeps_done"] = before.sweeps_wanted
    if batch.scope.sweep and not batch.failures:
        # Everything older has been read, so the records that stop it running twice can go.
        horizon = batch.now() - repo_copies.KEPT_FOR
        values["commands_since"] = max(before.commands_since, horizon)
    if batch.scope.sweep or batch.scope.access or batch.cursors.cut_off != before.cut_off:
        values["epoch"] = before.epoch + 1
    return values


def _lanes_to_wake(scope: RefreshScope, changed: bool) -> Iterable[str]:
    if changed or scope.sweep:
        return PROJECT_LANES
    if scope.reruns or scope.access or scope.reviews:  # A command may wait for a review.
        return ("checks", "train")
    return ("train",) if scope.ci_or_reviews or scope.repository else ()
