"""`landing: api`: GitHub makes the merge, and the bot checks the tree afterwards."""

from dataclasses import replace
from functools import partial

from bot.github import checks, merges, pulls, refs
from bot.github.checks import CheckContent
from bot.github.errors import Conflict, Forbidden, Invalid, NotFound, Unavailable
from bot.github.pulls import PullRequest
from bot.report.checks import check_name
from bot.report.train import notices
from bot.store import received
from bot.store.work import wake
from bot.work.train.reviewing import pull_waits
from bot.work.train.shift import Shift
from rules.config.settings import Method
from rules.keys import PullKey, Sha
from rules.train import queueing
from rules.train.batching import goes_whole
from rules.train.causes import Cause, Why
from rules.train.protection import Policy
from rules.train.state import Candidate, Freeze, Part

_POLL_SECONDS = 2.0
_RECENTLY_CLOSED = 100


async def combine(shift: Shift, candidate: Candidate) -> Cause | None:
    """Open the combined pull requests that a passed candidate needs, and say what they lack.

    That is settled before any repository moves, as it may take a person's approval.
    """
    entries = shift.train.entries_in(candidate)
    known = entries and all(it in shift.tracks for entry in entries for it in entry.branches)
    if not known or entries[-1].trial or not goes_whole(entries, shift.tracks):
        return None
    waits = []
    for part in candidate.open_parts:
        policy = await shift.policy(part.branch)
        current = part.base == shift.tracks[part.branch].tip
        if policy.by_api and current and part.commit != part.base and not part.is_one_pull:
            waits.append(await _combined_waits(shift, candidate, part, policy))
    return next(filter(None, waits), None)


async def _combined_waits(
    shift: Shift, candidate: Candidate, part: Part, policy: Policy
) -> Cause | None:
    view, repo = shift.view, part.branch.repo
    found = await _combined(shift, candidate, part)
    if found is None:
        title, body = notices.combined_pull(part, view.names(repo))
        await shift.lease.renew()
        api, base = view.oracle.api(repo), part.branch.name
        try:
            found = await pulls.create(api, title=title, body=body, head=candidate.name, base=base)
        except (Forbidden, Invalid) as error:
            return Cause(Why.MERGE_REFUSED, part.branch, detail=error.reason)
    if not found.pull.is_open or found.pull.head != part.commit:
        return Cause(Why.MERGE_REFUSED, part.branch, found.pull.key)
    # Each member has the approvals that the config asks for. This needs only what GitHub does.
    by_github = replace(policy, reviews=policy.protection.reviews)
    if await pull_waits(view, found.pull, part.branch, by_github):
        return Cause(Why.COMBINED_PULL, part.branch, found.pull.key)
    return None


async def _combined(shift: Shift, candidate: Candidate, part: Part) -> PullRequest | None:
    api = shift.view.oracle.api(part.branch.repo)
    own = (await shift.view.services.github.identity()).login
    listed = await pulls.list_open(api, base=part.branch.name, head=candidate.name)
    listed = listed or await pulls.list_closed(api, limit=_RECENTLY_CLOSED)
    ours = (it for it in listed if it.user == own and it.head.ref == candidate.name)
    return next((it for it in ours if it.pull.is_open or it.pull.head == part.commit), None)


async def merge(
    shift: Shift, candidate: Candidate, part: Part, policy: Policy
) -> Sha | Cause | None:
    api = shift.view.oracle.api(part.branch.repo)
    if part.is_one_pull:
        (only,) = (each for each in part.merges if not each.present)
        number, head = only.pull.number, only.head
    elif combined := await _combined(shift, candidate, part):
        number, head = combined.number, part.commit
    else:
        return Cause(Why.BASE_MOVED, part.branch)
    key, refusal = PullKey(part.branch.repo, number), ""
    # A refusal can pass, as when the checks lane has just put our own check back to blocked.
    for last in (False, False, True):
        found = await pulls.get(api, number)
        if found and found.pull.merge_commit and found.pull.base == part.branch:
            return await _verified(shift, part, key, found.pull.merge_commit)
        if await refs.tip(api, part.branch.name) != part.base:
            await _restore_check(shift, part, head)
            return Cause(Why.BASE_MOVED, part.branch)
        if last or not found or (found.pull.head, found.pull.base) != (head, part.branch):
            break
        try:
            if not await _ask(shift, found, part, _method(shift, part, policy)):
                shift.come_back(_POLL_SECONDS)
                return None
        except (Conflict, Forbidden, Invalid, NotFound, _Failed) as error:
            refusal = error.reason
    await _restore_check(shift, part, head)
    return Cause(Why.MERGE_REFUSED, part.branch, key, detail=refusal)


def _method(shift: Shift, part: Part, policy: Policy) -> Method:
    members = [it for entry in shift.train.entries for it in entry.members]
    pulled = {(each.pull, each.head) for each in part.merges}
    if any(member.as_merge for member in members if (member.pull, member.head) in pulled):
        return Method.MERGE
    allowed = policy.protection.methods.intersection(
        shift.view.copy.repos[part.branch.repo].merge_methods
    )
    # A combined pull request holds one commit for each squashed member. Rebasing keeps them.
    if policy.method is Method.SQUASH and not part.is_one_pull and Method.REBASE in allowed:
        return Method.REBASE
    return policy.method


class _Failed(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason


async def _ask(shift: Shift, found: PullRequest, part: Part, method: Method) -> bool:
    """False while GitHub is still working on it."""
    api, head = shift.view.oracle.api(part.branch.repo), found.pull.head
    content = CheckContent("success", *notices.candidate_check())
    await shift.lease.renew()
    await checks.create(api, check_name(part.branch.name), head, content)
    if found.stack_base is None:
        try:
            await pulls.merge(api, found.number, head=head, method=method)
        except Unavailable:
            now = await pulls.get(api, found.number)
            if not (now and now.merged_at):
                raise
        return True
    asked = shift.view.services.cache(_Requests, shift.view.home)
    key = found.pull.key, head
    if key in asked:
        progress = await merges.progress(api, found.number, asked.pop(key))
    else:
        progress = await merges.start(api, found.number, head=head, method=method)
    if progress.status == "pending":
        asked[key] = progress.uuid
        return False
    if progress.status != "merged":
        raise _Failed(progress.message)
    return True


class _Requests(dict[tuple[PullKey, Sha], str]):
    """Background merges that are under way. If this is lost, asking again gives the same one."""


async def _restore_check(shift: Shift, part: Part, head: Sha) -> None:
    """It was turned green for a merge that did not happen."""
    async with shift.lease.transaction() as connection:
        now = shift.view.services.clock.now()
        await received.ask_reruns(connection, part.branch.repo, [head], now)
        await wake(connection, "checks", shift.view.home)


async def _verified(shift: Shift, part: Part, pull: PullKey, commit: Sha) -> Sha:
    """GitHub guards the head but not the base, so it may have merged onto something else."""
    view = shift.view
    (made,) = await view.oracle.mirror(part.branch.repo).commits([commit])
    if made.tree != part.tree:
        cause = Cause(Why.TREE_DIFFERS, part.branch, pull, commit=commit)
        login, now = (await view.services.github.identity()).login, view.services.clock.now()
        for channel in view.snapshot.project.channels_of(part.branch):
            stop = Freeze(channel.name, login, "", now, cause)
            await shift.change(partial(queueing.freeze, wanted=stop))
    return commit
