"""Posts check runs and comments: only what differs, and each once, even if the process dies.

A write that GitHub refuses for now raises `TransientRefusal`, and must be tried again.
"""

import logging
from contextlib import nullcontext
from dataclasses import replace

from bot.github import checks, comments, errors, issues
from bot.github.api import none_if_missing
from bot.github.checks import CheckContent
from bot.github.client import RepoApi
from bot.github.errors import InvalidRequest, NotFound, RequestRefused
from bot.github.rate_limits import WritePriority, write_priority
from bot.report.checks import FALLBACK_CHECK_TEXT
from bot.report.glossary import with_glossary
from bot.report.markdown import GITHUB_TEXT_BYTES, truncate
from bot.store import command_posts, posted
from bot.store.posted import PostedKey, PostedState
from bot.store.work import Lease, LeaseLost, wake
from bot.work.context.loader import ProjectContext
from bot.work.metrics import current_metrics
from rules.encoding import Labelled, encode, text_digest
from rules.keys import RepoId, Sha

_log = logging.getLogger(__name__)
REFUSALS = (errors.StateConflict, errors.Forbidden, InvalidRequest, NotFound)
_PASSING = ("success", "neutral", "skipped")
_NO_COMMENT = PostedState(digest="")


async def post_check(
    context: ProjectContext, lease: Lease, slot: PostedKey, content: CheckContent
) -> bool:
    """Makes the check run show this content. True if it had to write."""
    last = await _last_posted(lease, slot)
    if _shows(last, content):
        return False
    digest = check_digest(content)
    api = context.resolver.api(slot.repo)
    # The check that it replaces may be green.
    blocks = last.digest is not None and content.conclusion not in _PASSING
    with write_priority(WritePriority.BLOCKING) if blocks else nullcontext():
        if content.annotations or not last.github_id:
            api.api.rate_limiter.require_budget("A check run")
        await _record(lease, slot, PostedState())
        try:
            run = await _write_check(api, slot, last.github_id, content)
        except REFUSALS as error:
            raise_unless_permanent(error, "a check run")
            return True
    current_metrics.get().check_posted(lease)
    try:
        await _record(lease, slot, PostedState(None if content.annotations else run.id, digest))
    except LeaseLost:
        # What was just written may be older than what the lease's new holder wrote.
        async with lease.database.transaction() as connection:
            await command_posts.request_reruns(connection, slot.repo, [slot.on], lease.clock.now())
            await wake(connection, "checks", context.home)
        raise
    return True


async def confirm_check(
    context: ProjectContext, lease: Lease, slot: PostedKey, content: CheckContent
) -> None:
    """Forgets the stored check if GitHub shows another, as after a backup is restored."""
    last = await _last_posted(lease, slot)
    api, app = context.resolver.api(slot.repo), await context.resolver.app()
    try:
        runs = await checks.list_runs(api, slot.on, name=slot.name, app=app.id)
    except (errors.TransientRefusal, *REFUSALS):
        runs = []  # A new run is right whatever GitHub shows.
    latest = max(runs, key=lambda run: run.id, default=None)
    if (
        latest is None
        or last.github_id not in (None, latest.id)
        or (_shows(last, content) and not _has_content(latest, content))
    ):
        await _record(lease, slot, PostedState(digest=""))


def _has_content(run: checks.CheckRun, content: CheckContent) -> bool:
    summaries = content.summary, with_glossary(content.summary, content.title)
    same_summary = run.summary.strip() in map(str.strip, summaries)
    return same_summary and (run.conclusion, run.title) == (content.conclusion, content.title)


def _shows(last: PostedState, content: CheckContent) -> bool:
    """No check is written only to gain a button, or one change of mode would rewrite them all."""
    return any(last.digest == check_digest(it) for it in (content, replace(content, buttons=())))


async def upsert_comment(
    context: ProjectContext,
    lease: Lease,
    repo: RepoId,
    number: int,
    name: str,
    markdown: str,
    *,
    create: bool = True,
    rest_url: str | None = None,
) -> bool:
    """Creates or edits the one comment of this name. True if it had to ask or write."""
    slot, body = PostedKey(repo, f"#{number}", name), comment_body(markdown, name, rest_url)
    last = await _last_posted(lease, slot)
    if last.digest == text_digest(body) or (last == _NO_COMMENT and not create):
        return False
    api, comment = context.resolver.api(repo), last.github_id
    if create and not comment:
        api.api.rate_limiter.require_budget("A comment")
    try:
        if not last.digest:  # Even where none was found, as the store may be from a backup.
            found = await find_own_comment(context, api, number, name)
            comment = found.id if found else None
            if found and found.body == body:
                await _record(lease, slot, PostedState(comment, text_digest(body)))
                return True
        if comment or create:
            await _record(lease, slot, PostedState())
            if comment and not await none_if_missing(comments.edit(api, comment, body)):
                found = await find_own_comment(context, api, number, name)  # It may still exist.
                comment = (await comments.edit(api, found.id, body)).id if found else None
            if create and not comment:
                comment = (await comments.create(api, number, body)).id
    except REFUSALS as error:
        await handle_refused_comment(api, number, error)
        return True
    try:
        await _record(
            lease, slot, PostedState(comment, text_digest(body)) if comment else _NO_COMMENT
        )
    except LeaseLost:
        await find_own_comment(context, api, number, name)
        async with lease.database.transaction() as connection:
            await posted.put(connection, slot, PostedState())
        raise
    return True


def raise_unless_permanent(error: RequestRefused, what: str) -> None:
    """Returns if GitHub will never take the write, as on a locked thread. Otherwise raises."""
    if not isinstance(error, errors.PermanentlyForbidden | InvalidRequest) and error.status != 410:
        raise errors.TransientRefusal.of(error) from None
    _log.warning("GitHub refused %s: %s", what, error)


async def handle_refused_comment(api: RepoApi, on: int | Sha, error: RequestRefused) -> None:
    if isinstance(error, NotFound) and isinstance(on, int) and not await issues.get(api, on):
        return  # The thread is gone.
    raise_unless_permanent(error, "a comment")


def check_digest(content: CheckContent) -> str:
    """What the store keeps of a posted check."""
    annotations = (
        {"path": it.path, "line": it.line, "message": it.message, "level": it.level}
        for it in content.annotations
    )
    buttons = (
        {"label": it.label, "description": it.description, "identifier": it.identifier}
        for it in content.buttons
    )
    values = {
        "conclusion": content.conclusion,
        "title": content.title,
        "summary": content.summary,
        "text": content.text,
        "details_url": content.details_url,
        "annotations": tuple(Labelled("Annotation", each) for each in annotations),
        "buttons": tuple(Labelled("Button", each) for each in buttons),
    }
    return text_digest(encode(Labelled("CheckContent", values)))


def marker_of(name: str) -> str:
    return f"<!-- merge-train:{name} -->\n"


def comment_body(markdown: str, name: str, rest_url: str | None = None) -> str:
    """The comment as GitHub gets it: marked, cut to size, and with our words explained."""
    marker = marker_of(name)
    room = GITHUB_TEXT_BYTES - len(marker.encode())
    return with_glossary(marker + truncate(markdown, rest_url, room))


async def _last_posted(lease: Lease, slot: PostedKey) -> PostedState:
    async with lease.database.reading() as connection:
        return await posted.get(connection, slot)


async def _record(lease: Lease, slot: PostedKey, state: PostedState) -> None:
    async with lease.transaction() as connection:
        await posted.put(connection, slot, state)


async def _write_check(
    api: RepoApi, slot: PostedKey, run_id: int | None, content: CheckContent
) -> checks.CheckRun:
    # The digest leaves the footnote out, so that no check is written again only to gain it.
    content = replace(content, summary=with_glossary(content.summary, content.title))
    try:
        # Annotations can only be added to a run, so one that has any is never edited.
        editable = None if content.annotations else run_id
        run = await none_if_missing(checks.update(api, editable, content)) if editable else None
        return run or await checks.create(api, slot.name, slot.on, content)
    except InvalidRequest as error:
        # Whatever it dislikes in the words, an older conclusion must not be left standing.
        _log.warning("GitHub refused the text of a check run: %s", error)
        title, summary = FALLBACK_CHECK_TEXT.title, FALLBACK_CHECK_TEXT.summary
        bare = replace(content, title=title, summary=summary, annotations=())
        return await checks.create(api, slot.name, slot.on, bare)


async def find_own_comment(
    context: ProjectContext, api: RepoApi, number: int, name: str
) -> comments.IssueComment | None:
    """The bot's first comment with this marker. Any repeats of it are deleted."""
    login = await context.resolver.login()
    posts = await comments.list_on(api, number)
    own = [post for post in posts if post.user == login and post.body.startswith(marker_of(name))]
    for repeat in own[1:]:
        await comments.delete(api, repeat.id)
    return own[0] if own else None
