"""Pushes candidates to GitHub, for CI to test, and deletes their branches afterwards."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from bot.git import output
from bot.git.diffs import changed_files
from bot.git.errors import MissingGitObject
from bot.git.merges import commit_tree
from bot.git.pushes import PushRefusalReason, PushRefused, push
from bot.git.repository import GitRepository
from bot.github.checks import CheckContent
from bot.github.errors import Forbidden, StateConflict
from bot.github.refs import delete_branch
from bot.report.checks import check_name
from bot.report.train import commits as messages
from bot.report.train import notices
from bot.store.posted import PostedKey
from bot.work.posting import post_check
from bot.work.train.github_facts import read_ref
from bot.work.train.run import TrainRun, isolate_fault
from bot.work.train.waiting import comment_on_wait
from bot.work.wakeups import announce_push
from rules.keys import Branch, Sha
from rules.train import builds
from rules.train.candidates import Candidate, CandidatePart, CiStatus, CiVerdict
from rules.train.causes import Cause, ReasonCode
from rules.train.events import TrainUpdate
from rules.train.landing import landing_order


def refusal_cause(refused: PushRefused, branch: Branch) -> Cause:
    workflows = refused.reason is PushRefusalReason.WORKFLOWS
    code = ReasonCode.WORKFLOWS_REFUSED if workflows else ReasonCode.PUSH_REFUSED
    return Cause(code, branch, detail=refused.message)


async def push_branch(
    run: TrainRun, branch: Branch, new: Sha, expected: Sha | None, *, rewind: bool = False
) -> PushRefused | None:
    """Like `push`, but a denial of access raises until it has lasted."""
    mirror, ref = run.mirror(branch.repo), f"refs/heads/{branch.name}"
    await run.lease.renew()
    refused = await push(mirror, ref, new, expected, rewind=rewind)
    if refused and refused.reason is PushRefusalReason.DENIED:
        run.raise_unless_refusal_lasts(branch.repo, "push", refused.message)
    else:
        run.clear_refusal(branch.repo, "push")
    return refused


async def post_passing_check(run: TrainRun, part: CandidatePart) -> None:
    """Posts the bot's own check on the commit that lands, as protection may require it."""
    key = PostedKey(part.branch.repo, part.commit, check_name(part.branch.name))
    content = CheckContent("success", *notices.candidate_check())
    await post_check(run.context, run.lease, key, content)


async def push_candidates(run: TrainRun) -> None:
    for candidate in builds.find_unpushed(run.train, run.targets):
        pusher = _CandidatePusher(run, candidate)
        fault = builds.bot_fault_verdict(run.train, candidate)
        async with isolate_fault(run, "candidate", partial(pusher.fail, fault)):
            await pusher.push()


@dataclass(frozen=True, slots=True)
class _CandidatePusher:
    run: TrainRun
    candidate: Candidate

    async def push(self) -> None:
        run, candidate = self.run, self.candidate
        # Providers go first, so that CI in the others finds them under the same name.
        order = landing_order(run.train.entries_in(candidate))
        parts = list(candidate.moving_parts)
        parts.sort(key=lambda part: order.index(part.branch) if part.branch in order else -1)
        if taken := self._clashing_branch():
            await self._wait_for_name(taken)
            return
        for part in parts:
            try:
                refused = await self._push_part(part)
            except MissingGitObject as error:
                await self._lacks_object(part, error.object_id)
                return
            if refused and refused.reason is PushRefusalReason.NAME_CLASH:
                return  # The refresh will show which branch it is.
            if refused:
                await self.fail(CiVerdict(CiStatus.FAILED, refusal_cause(refused, part.branch)))
                return
        await run.change(builds.record_push, candidate.id, run.now())
        run.run_again_in(0)

    async def fail(self, verdict: CiVerdict) -> None:
        await self.run.change(builds.record_verdict, self.candidate.id, verdict)
        self.run.run_again_in(0)

    async def _lacks_object(self, part: CandidatePart, missing: Sha) -> None:
        if missing in (part.base, *part.tested_commits):  # Built in a mirror that is not this one.
            await self.run.change(lambda it: TrainUpdate(it.without_candidates([self.candidate])))
            self.run.run_again_in(0)
        else:  # Building it again would not bring that.
            cause = Cause(ReasonCode.UNREADABLE, part.branch, commit=missing)
            await self.fail(CiVerdict(CiStatus.FAILED, cause))

    async def _push_part(self, part: CandidatePart) -> PushRefused | None:
        mirror, commits = self.run.mirror(part.branch.repo), part.tested_commits
        if len(commits) < len(self.candidate.names):
            # CI in another repository may look here under the second name too.
            commits += (await _skip_ci_commit(mirror, part.commit, part.commit),)
        for name, commit in zip(self.candidate.names, commits, strict=True):
            if refused := await self._push_ref(part, name, commit):
                await self.run.request_refresh(part.branch.repo, "push")
                return refused
            await announce_push(self.run.lease.database, Branch(part.branch.repo, name), commit)
        return None

    async def _push_ref(self, part: CandidatePart, name: str, commit: Sha) -> PushRefused | None:
        mirror, branch = self.run.mirror(part.branch.repo), Branch(part.branch.repo, name)

        async def push_all(expected: Sha | None) -> PushRefused | None:
            first = await _first_push(mirror, self.candidate, part, commit, exists=bool(expected))
            for each in filter(None, [first, commit]):
                if refused := await push_branch(self.run, branch, each, expected, rewind=True):
                    return refused
                expected = each
            return None

        refused = await push_all(None)
        if refused is None or refused.reason is not PushRefusalReason.MOVED:
            return refused
        left_over = await read_ref(self.run.context, branch)
        return None if left_over == commit else await push_all(left_over)

    def _clashing_branch(self) -> Branch | None:
        """A branch that is in the way of the candidate's, as git cannot have both `a` and `a/b`."""
        repos = {part.branch.repo for part in self.candidate.moving_parts}
        below = tuple(f"{name}/" for name in self.candidate.names)
        for branch in (it for it in self.run.snapshot.tips if it.repo in repos):
            if self.candidate.name.startswith(f"{branch.name}/") or branch.name.startswith(below):
                return branch
        return None

    async def _wait_for_name(self, taken: Branch) -> None:
        run, candidate, cause = self.run, self.candidate, Cause(ReasonCode.NAME_TAKEN, taken)
        if candidate.verdict.cause != cause:
            await comment_on_wait(run, "name", run.train.entries_in(candidate), cause)
            verdict = replace(candidate.verdict, cause=cause)
            await run.change(builds.record_verdict, candidate.id, verdict)


async def _first_push(
    mirror: GitRepository, candidate: Candidate, part: CandidatePart, commit: Sha, *, exists: bool
) -> Sha | None:
    """What to push before `commit`, if anything, so that CI starts once and on the right diff.

    GitHub compares a push to an existing branch with where that was. A push to a new branch is
    compared with the parent of its deepest new commit. `[skip ci]` in any commit of a push stops
    CI.
    """
    if commit not in part.tested_commits:
        return None
    (top,) = await mirror.commits([commit])
    if candidate.probe:
        return None if top.parents[0] == part.base else top.parents[0]
    if not part.ci_on_commit and len(candidate.moving_parts) > 1:
        # Push rules look at each commit, and must not refuse one once another repository has moved.
        return await _skip_ci_commit(mirror, part.commit, part.base)
    start = part.base if part.squash else top.parents[0]
    if not exists and (commit == part.squash or await _starts_full_ci(mirror, part, start)):
        return None
    return await _skip_ci_commit(mirror, commit, start)


async def _skip_ci_commit(mirror: GitRepository, commit: Sha, start: Sha) -> Sha:
    """It has the history of `commit` and the files of `start`, and says `[skip ci]`."""
    top, files = await mirror.commits([commit, start])
    return await commit_tree(mirror, files.tree, top.parents, messages.placeholder(), top.committer)


async def _starts_full_ci(mirror: GitRepository, part: CandidatePart, start: Sha) -> bool:
    """Whether a new branch at the part's commit starts CI, on all that changed since `start`."""
    log = await mirror.run("log", "--format=%B", f"{part.base}..{part.commit}", "--")
    if messages.skips_ci(log.text):
        return False
    listed = await mirror.run("rev-list", "--parents", part.commit, "--not", "--branches", "--")
    new = dict(output.parse_parents(listed.data))
    # Such as where a fork's commits began. Which of several GitHub takes is not documented.
    starts = {parents[0] for parents in new.values() if parents} - new.keys()
    if part.squash or starts <= {start}:
        return bool(starts)
    pairs = [(each, part.commit) for each in (start, *starts)]
    wanted, *seen = ({it.path for it in files} for files in await changed_files(mirror, pairs))
    return all(wanted <= each for each in seen)


async def delete_unused_branches(run: TrainRun) -> None:
    in_use = (*run.train.candidates, *(it.candidate for it in run.train.landings))
    live = {name for each in in_use for name in each.names}

    async def mark_cleaned(key: tuple[Branch, int]) -> None:
        run.memory.cleaned[key] = True

    for branch in run.snapshot.tips:
        channel, key = builds.candidate_channel(branch.name), (branch, run.context.copy.epoch)
        if not channel or branch.name in live or key in run.memory.cleaned:
            continue
        async with isolate_fault(run, "spent candidate", partial(mark_cleaned, key)):
            if await _is_candidate_branch(run, branch, channel):
                await run.lease.renew()
                with suppress(StateConflict, Forbidden):  # A rule may keep it, which does no harm.
                    await delete_branch(run.api(branch.repo), branch.name)
                await announce_push(run.lease.database, branch, None)
            await mark_cleaned(key)


async def _is_candidate_branch(run: TrainRun, branch: Branch, channel: str) -> bool:
    """Under a name that is no channel's any more, only the commit tells whose a branch is."""
    if run.snapshot.project.channels_of(branch):
        return False
    if channel in run.snapshot.project.channels:
        return True
    try:
        (tip,) = await run.mirror(branch.repo).commits([run.snapshot.tips[branch]])
    except MissingGitObject:  # Unknown, so it is kept until the next sweep tries again.
        return False
    return tip.committer.email == messages.noreply_address(await run.context.resolver.login())
