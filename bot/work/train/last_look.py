"""Makes sure that the copies which the train decides on are what GitHub has now.

Where they are not, a refresh is asked for, and the lane comes back once it is done.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial

from bot.github import comments, pulls, refs, reviews
from bot.store import received
from bot.store.received import PostKind
from bot.work.plans.last_look import stale_plans
from bot.work.refresh.look import comments_since
from bot.work.train.shift import Shift
from rules.checks.tips import channel_branches
from rules.keys import Branch, PullKey, RepoId
from rules.language.comments import holds_command
from rules.language.descriptions import read_description
from rules.pulls import Pull, PullState
from rules.train.queueing import leave_to_copies
from rules.train.state import Entry

_WAIT_SECONDS = 5.0


async def copies_are_current(shift: Shift) -> bool:
    """Whether the queue's tips are. A child is also out of date while it is being retargeted."""
    snapshot = shift.view.snapshot
    members = [member for entry in shift.train.entries for member in entry.members]
    current = await _tips_are_current(shift, {member.branch for member in members})
    for member in members:
        pull = snapshot.pulls.get(member.pull)
        parents = snapshot.from_branch.get(pull.base, ()) if pull else ()
        if pull and pull.base != member.branch and not any(each.is_open for each in parents):
            current &= await _pull_is_current(shift, pull.key)
    return current


async def catch_up_with_landings(shift: Shift) -> None:
    """A need that the train has landed is taken on its word only while the copies lag."""
    needs = {pull for entry in shift.train.entries for pull in entry.just_met}
    # A squash may show only through the rule that its arrival has yet to record.
    needs -= {arrival.merge.pull for arrival in shift.train.arrivals if arrival.merge.first}
    for repo in sorted({pull.repo for pull in needs}):
        branches = [each for each in channel_branches(shift.view.snapshot) if each.repo == repo]
        async with shift.despite_outage():
            if await _tips_are_current(shift, branches):
                shown = [pull for pull in needs if pull.repo == repo]
                await shift.change(partial(leave_to_copies, needs=shown))


async def all_is_current(shift: Shift, entries: Sequence[Entry]) -> bool:
    """Comments, pull requests and refs, read again just before a landing."""
    view = shift.view
    keys = [member.pull for entry in entries for member in entry.members]
    defaults = [Branch(repo.id, repo.default_branch) for repo in view.copy.project.repos.values()]
    found = [await _reviews_are_read(shift, key) for key in keys]
    found += [await _others_are_current(shift, repo) for repo in view.copy.repos]
    found += [await _comments_are_read(shift, repo) for repo in view.copy.repos]
    found += [await _stale(shift, it.repo, "issues", it.number) for it in await stale_plans(view)]
    found += [await _pull_is_current(shift, key) for key in keys]
    found.append(await _tips_are_current(shift, {*channel_branches(view.snapshot), *defaults}))
    return all(found)


async def _stale(shift: Shift, repo: RepoId, event: str, number: int | None = None) -> bool:
    await shift.nudge(repo, event, number)
    shift.come_back(_WAIT_SECONDS)
    return False


async def _tips_are_current(shift: Shift, branches: Iterable[Branch]) -> bool:
    view, current = shift.view, True
    for branch in sorted(each for each in branches if each.repo in view.copy.repos):
        tip = await refs.tip(view.oracle.api(branch.repo), branch.name)
        if tip != view.snapshot.tips.get(branch):
            current = False
            if not view.copy.repos[branch.repo].cut_off:  # Else its recovery wakes the lane.
                await _stale(shift, branch.repo, "push")
    return current


def _essence(pull: Pull | None) -> object:
    return pull and (pull.state, pull.head, pull.base, pull.draft, pull.labels, pull.stack_base)


async def _pull_is_current(shift: Shift, key: PullKey) -> bool:
    found = await pulls.get(shift.view.oracle.api(key.repo), key.number)
    known = shift.view.snapshot.pulls[key]
    if found is None:
        return not known.is_open or await _stale(shift, key.repo, "pull_request", key.number)
    same = _essence(found.pull) == _essence(known) and (
        found.body == known.body or not known.is_open
    )
    return same or await _stale(shift, key.repo, "pull_request", key.number)


async def _others_are_current(shift: Shift, repo: RepoId) -> bool:
    """Any pull request can bind another: by its description, or as a rule names it."""
    snapshot = shift.view.snapshot
    scope, book = snapshot.membership.scope(repo), snapshot.gathered.book
    listed = {it.pull.key: it for it in await pulls.list_open(shift.view.oracle.api(repo))}
    closed = {pull.key for pull in snapshot.open_pulls if pull.key.repo == repo} - listed.keys()
    stale = {key for key in closed if book.about(key)}
    for key, found in listed.items():
        known = snapshot.pulls.get(key)
        before = known.body if known else ""
        if known and known.state is PullState.MERGED:
            continue
        moved = known and book.about(key) and _course(found.pull) != _course(known)
        if moved or (
            found.body != before
            and read_description(found.body, scope).rules != read_description(before, scope).rules
        ):
            stale.add(key)
    return all([await _stale(shift, repo, "pull_request", key.number) for key in sorted(stale)])


def _course(pull: Pull) -> object:
    return pull.state, pull.head, pull.base


async def _comments_are_read(shift: Shift, repo: RepoId) -> bool:
    since = comments_since(shift.view.copy.repos[repo])
    listed = await comments.list_since(shift.view.oracle.api(repo), since)
    posts = [each for each in listed if not each.edited]
    return await _are_known(shift, "comment", posts) or await _stale(shift, repo, "issue_comment")


async def _reviews_are_read(shift: Shift, key: PullKey) -> bool:
    since: datetime = shift.view.copy.repos[key.repo].commands_since
    listed = await reviews.list_on(shift.view.oracle.api(key.repo), key.number)
    posts = [each for each in listed if each.submitted_at and each.submitted_at >= since]
    known = await _are_known(shift, "review", posts)
    return known or await _stale(shift, key.repo, "pull_request_review", key.number)


async def _are_known(
    shift: Shift, kind: PostKind, posts: Sequence[comments.Comment | reviews.Review]
) -> bool:
    own = (await shift.view.services.github.identity()).login
    commands = {post.id for post in posts if post.user != own and holds_command(post.body)}
    async with shift.lease.database.reading() as connection:
        return commands <= await received.known(connection, kind, commands)
