"""`landing: api`: GitHub makes the merge, and the bot checks the tree afterwards."""

import re
from functools import partial

from bot.github import checks, pulls
from bot.github.checks import CheckContent
from bot.github.errors import (
    Forbidden,
    InvalidRequest,
    NotFound,
    PermanentlyForbidden,
    StateConflict,
    Unavailable,
)
from bot.github.pulls import PullRequest
from bot.report.checks import check_name
from bot.report.train import notices
from bot.work.train.github_facts import read_ref
from bot.work.train.run import TrainRun
from rules.config.settings import MergeMethod
from rules.keys import PullKey, Sha
from rules.train import queueing
from rules.train.candidates import Candidate, CandidatePart
from rules.train.causes import Cause, ReasonCode
from rules.train.protection import MergeRequirements
from rules.train.questions import CombinedPull, Unknown
from rules.train.state import Freeze

_POLL_SECONDS = 2.0
_PASSING = re.compile(r"base branch was modified|merge already in progress", re.IGNORECASE)


class _MergeFailed(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason


def is_pending(run: TrainRun, part: CandidatePart) -> bool:
    return (part.branch, part.commit) in run.memory.async_merges


def is_transient(refusal: Cause) -> bool:
    return _PASSING.search(refusal.detail) is not None


async def find_merge_commit(run: TrainRun, candidate: Candidate, part: CandidatePart) -> Sha | None:
    """The commit that GitHub has merged the part as, if it has."""
    tip = await read_ref(run.context, part.branch)
    found = await _pull_to_merge(run, candidate, part)
    if found and found.pull.merge_commit and found.pull.base == part.branch:
        return await _verify_tree(run, part, found.pull.key, found.pull.merge_commit)
    if tip is None or tip == part.base:
        return None
    # The API may not show the merge yet, but git does.
    mirror = run.context.resolver.mirror(part.branch.repo)
    await mirror.require_commits([tip, part.base])
    log = await mirror.run("log", "--first-parent", "--format=%T %H", f"{part.base}..{tip}", "--")
    return dict(line.split() for line in log.text.splitlines()).get(part.tree)


async def merge(
    run: TrainRun, candidate: Candidate, part: CandidatePart, policy: MergeRequirements
) -> Sha | Cause | None:
    """The commit that GitHub made, why it made none, or None while it is at work."""
    found = await _pull_to_merge(run, candidate, part)
    if await read_ref(run.context, part.branch) != part.base:
        return await find_merge_commit(run, candidate, part) or Cause(
            ReasonCode.BASE_MOVED, part.branch
        )
    heads = {it.pull: it.head for it in part.merges}
    key = found.pull.key if found else part.merges[0].pull
    if not found or (found.pull.head, found.pull.base) != (
        heads.get(key, part.commit),
        part.branch,
    ):
        return Cause(ReasonCode.MERGE_REFUSED, part.branch, key)
    try:
        commit = await _request_merge(run, found, part, policy)
    except Unavailable:
        if commit := await find_merge_commit(run, candidate, part):
            return commit
        raise
    except (StateConflict, Forbidden, InvalidRequest, NotFound, _MergeFailed) as error:
        if commit := await find_merge_commit(run, candidate, part):
            return commit
        if isinstance(error, Forbidden | NotFound) and not _names_a_cause(error):
            run.raise_unless_refusal_lasts(key.repo, "merge", error.reason)
        return Cause(ReasonCode.MERGE_REFUSED, part.branch, key, detail=error.reason)
    run.clear_refusal(key.repo, "merge")
    if commit:
        return await _verify_tree(run, part, key, commit)
    run.run_again_in(_POLL_SECONDS)
    return await find_merge_commit(run, candidate, part)


def _names_a_cause(error: Forbidden | NotFound) -> bool:
    return isinstance(error, PermanentlyForbidden) or "workflow" in error.reason


async def _pull_to_merge(
    run: TrainRun, candidate: Candidate, part: CandidatePart
) -> PullRequest | None:
    """The part's only pull request, or the combined one."""
    context = run.context
    if part.is_one_pull:
        (key,) = (each.pull for each in part.merges if not each.present)
    else:
        question = CombinedPull(part.branch, candidate.name, part.commit)
        if not run.facts.fresh.get(question):
            await run.facts.read(context, [question])
        combined = run.facts.fresh[question]
        if isinstance(combined, Unknown):
            raise Unavailable(f"the pull request of {candidate.name}", None, "cannot be read")
        if combined is None:
            return None
        key = combined.key
    return await pulls.get(context.resolver.api(key.repo), key.number)


def _method(run: TrainRun, part: CandidatePart, policy: MergeRequirements) -> MergeMethod:
    members = [it for entry in run.train.entries for it in entry.members]
    pulled = {(each.pull, each.head) for each in part.merges}
    if any(member.as_merge for member in members if (member.pull, member.head) in pulled):
        return MergeMethod.MERGE
    allowed = policy.protection.methods.intersection(
        run.context.copy.repos[part.branch.repo].merge_methods
    )
    # A combined pull request holds one commit for each squashed member. Rebasing keeps them.
    if (
        policy.method is MergeMethod.SQUASH
        and not part.is_one_pull
        and MergeMethod.REBASE in allowed
    ):
        return MergeMethod.REBASE
    return policy.method


async def _request_merge(
    run: TrainRun, found: PullRequest, part: CandidatePart, policy: MergeRequirements
) -> Sha | None:
    """None for a merge in the background, which may or may not be done."""
    api, head = run.context.resolver.api(part.branch.repo), found.pull.head
    asked, key = run.memory.async_merges, (part.branch, part.commit)
    method, message = _method(run, part, policy), None
    if policy.protection.patterns and method is not MergeMethod.REBASE:
        # This message was held to the patterns. GitHub's own was not.
        (made,) = await run.context.resolver.mirror(part.branch.repo).commits([part.commit])
        message = made.message
    await run.lease.renew()
    if key in asked:
        progress = await pulls.get_async_merge(api, found.number, asked.pop(key))
    else:
        content = CheckContent("success", *notices.candidate_check())
        await checks.create(api, check_name(part.branch.name), head, content)
        if found.stack_base is None:
            return await pulls.merge(api, found.number, head=head, method=method, message=message)
        progress = await pulls.start_async_merge(api, found.number, head=head, method=method)
    if progress.status == "pending":
        asked[key] = progress.uuid
    elif progress.status != "merged":
        raise _MergeFailed(progress.message)
    return None


async def _verify_tree(run: TrainRun, part: CandidatePart, pull: PullKey, commit: Sha) -> Sha:
    """GitHub guards the head but not the base, so it may have merged onto something else."""
    context = run.context
    (made,) = await context.resolver.mirror(part.branch.repo).commits([commit])
    if made.tree != part.tree:
        cause = Cause(ReasonCode.TREE_DIFFERS, part.branch, pull, commit=commit)
        login, now = await context.resolver.login(), run.lease.clock.now()
        for channel in context.snapshot.project.channels_of(part.branch):
            stop = Freeze(channel.name, login, "", now, cause)
            await run.change(partial(queueing.freeze, wanted=stop))
    return commit
