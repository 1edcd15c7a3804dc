"""Finds labellings and presses of the check's button, and stores each as a `/merge-train`."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from bot.github import activity
from bot.github.models import GHOST
from bot.report.checks import check_name
from bot.store import command_posts
from bot.store.command_posts import CommandPost, PostKey, PostState
from bot.work.refresh.batch import LONGEST_LAG, RefreshBatch
from bot.work.refresh.pulls import read_pull, was_retargeted
from rules.keys import PullKey, Sha
from rules.language.syntax import PREFIX
from rules.pulls import Pull
from rules.train.queue_label import agrees_with, has_queue_label, label_history, standing_requests


async def read_labels(batch: RefreshBatch) -> None:
    """Reads the timelines of the pull requests whose queueing label may have changed."""
    now, cursors = batch.now(), batch.cursors
    due = {number: since for number, since in cursors.unread_labels if now - since < LONGEST_LAG}
    due = {number: now for number in batch.pulls if _has_changed(batch, number)} | due
    labelled = {it for it, copy in batch.pulls.items() if has_queue_label(copy.pull)}
    # The label may have been removed and added again, with both webhooks lost.
    swept = {it for it in labelled if batch.scope.sweep and batch.pulls[it].pull.is_open}

    async def read(number: int) -> None:
        if await _read_timeline(batch, batch.pulls[number].pull):
            due.pop(number, None)

    await batch.try_all(read, (due.keys() & batch.pulls.keys()) | swept)
    announced = batch.scope.labelled.items()
    if due or any(added != (number in labelled) for number, added in announced):
        batch.request_early_sweep()
    since = cursors.labels_since or now.replace(microsecond=0)
    unread = tuple(sorted(due.items()))
    batch.cursors = replace(batch.cursors, labels_since=since, unread_labels=unread)


def _has_changed(batch: RefreshBatch, number: int) -> bool:
    pull, known = batch.pulls[number].pull, batch.stored_pulls.get(number)
    if number in batch.scope.labelled:
        return True
    if known is None:
        return pull.is_open and has_queue_label(pull)
    return has_queue_label(pull) != has_queue_label(known.pull)


async def _read_timeline(batch: RefreshBatch, pull: Pull) -> bool:
    """False if it must be read again, as it or the pull request lags behind the other."""
    history = label_history((await activity.timeline(batch.api, pull.key.number)).labels)
    if not agrees_with(pull, history):
        return False
    standing = standing_requests(history, batch.app.login)
    async with batch.database.reading() as connection:
        known = await command_posts.received_ids(connection, "label", (it.id for it in standing))
    since = batch.cursors.labels_since
    installed_at = batch.cursors.installed_at if batch.before.cursors else batch.since
    for event in (it for it in standing if it.id not in known):
        if (
            installed_at
            and event.at < installed_at
            and ("label", event.id) not in batch.bot_replies
        ):
            continue  # It was not meant for the bot, so it stays on and gets no answer.
        is_shown, is_old = event == history[-1], since is None or event.at < since
        if is_old and not (is_shown and pull.is_open):
            continue
        # The bot may have taken it off unread. Long ago, a store that is gone may have run it.
        is_old |= not is_shown and batch.now() - event.at > LONGEST_LAG
        post = _post(batch, ("label", event.id), pull, event.actor, event.at)
        state = PostState.OUT_OF_REACH if is_old else None
        seen = _head_before(batch, pull) if is_shown else None
        batch.commands.append(replace(post, seen_head=seen, state=state))
    return True


def _head_before(batch: RefreshBatch, pull: Pull) -> Sha | None:
    """The head that the bot had read while the label was not on yet."""
    known = batch.stored_pulls.get(pull.key.number)
    if known is None or has_queue_label(known.pull) or was_retargeted(known.pull, pull):
        return None
    return None if pull.key.number in dict(batch.cursors.unread_labels) else known.pull.head


def labels_added_after_closing(batch: RefreshBatch) -> list[tuple[PullKey, str]]:
    """They may ask for a port. At the first refresh, all are too old for that."""
    found = []
    for number, copy in sorted(batch.pulls.items()) if batch.before.cursors else ():
        pull, known = copy.pull, batch.stored_pulls.get(number)
        new = pull.labels - known.pull.labels if known else pull.labels
        for label in () if pull.is_open else sorted(pull.labels):
            if label in new or (number, label.lower()) in batch.scope.added_labels:
                found.append((pull.key, label.lower()))
    return found


async def read_presses(batch: RefreshBatch) -> None:
    """GitHub keeps no record of a press, so its webhook is all there is."""
    await batch.try_all(partial(_add_press, batch), batch.scope.presses)


async def _add_press(batch: RefreshBatch, press: int) -> None:
    key: PostKey = ("button", press)
    number, (delivery, *_) = batch.scope.presses[press], batch.scope.commands[key]
    hint, at = delivery.hint, datetime.fromtimestamp(int(delivery.received_at), UTC)
    if pull := await read_pull(batch, number):
        # The check is named for the branch that the pull request was aimed at.
        same_base = hint.check_name == check_name(pull.stack_base or pull.base.name)
        post = _post(batch, key, pull, hint.sender_login or GHOST, at)
        batch.commands.append(replace(post, seen_head=hint.head_sha if same_base else None))
    elif batch.now() - at >= LONGEST_LAG:
        batch.ignored.add(key)


def _post(batch: RefreshBatch, key: PostKey, pull: Pull, by: str, at: datetime) -> CommandPost:
    return CommandPost(
        kind=key[0],
        id=key[1],
        repo=batch.repo_id,
        number=pull.key.number,
        is_pull=True,
        author=by,
        body=PREFIX,
        url=f"{batch.api.web_url}/pull/{pull.key.number}",
        posted_at=at,
        seen_head=None,
        current_head=pull.head,
    )
