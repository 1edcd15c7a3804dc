"""Moves one branch of a landing, once the gate allows it. Every step can be repeated."""

from contextlib import suppress
from dataclasses import dataclass

from bot.git.errors import GitTimeout, MissingGitObject, RemoteError
from bot.git.pushes import PushRefusalReason
from bot.github import pulls, refs
from bot.github.errors import InvalidRequest, Unavailable
from bot.store import command_posts
from bot.store.work import wake
from bot.work.train import candidate_branches
from bot.work.train.github_facts import read_ref
from bot.work.train.merge_api import ApiMerge, is_transient
from bot.work.train.run import TrainRun
from rules.keys import Sha
from rules.train.candidates import CandidatePart
from rules.train.causes import Cause, ReasonCode
from rules.train.state import LandingIntent


@dataclass(frozen=True, slots=True)
class BranchMove:
    """The move of one branch to its part of a landing, by a push or through GitHub's API."""

    run: TrainRun
    intent: LandingIntent
    part: CandidatePart

    async def find_landed_commit(self, attempted: bool = True) -> Sha | None:
        """The commit that the part has landed as, if it has. Raises if that cannot be read."""
        run, part = self.run, self.part
        if part.commit == part.base:
            return part.commit
        if not attempted or part.branch not in run.snapshot.tips:
            return None
        if part.branch in self.intent.by_api:
            return await ApiMerge(run, self.intent.candidate, part).find_commit()
        if await _has_landed(run, part, await read_ref(run.context, part.branch)):
            return part.commit
        # The ref cannot tell if someone has rewound it since, and a second push would undo that.
        pushes = await refs.recent_pushes(run.api(part.branch.repo))
        ours = f"refs/heads/{part.branch.name}", part.commit
        return part.commit if any((it.ref, it.after) == ours for it in pushes) else None

    def is_merging(self) -> bool:
        """Whether GitHub is merging it in the background, where nothing can stop it."""
        return (self.part.branch, self.part.commit) in self.run.memory.async_merges

    async def attempt(self) -> Sha | Cause | None:
        """The commit that the part landed as, why it cannot land, or None while GitHub is at it."""
        run, part, branch = self.run, self.part, self.part.branch
        if branch not in run.snapshot.tips:
            return Cause(ReasonCode.BASE_MOVED, branch)
        required = await run.decide_if_known(lambda given, facts: given.requirements(branch, facts))
        if required is None:
            raise Unavailable(f"the protection of {branch.name}", None, "cannot be read")
        await self._retarget()
        run.memory.facts.moved_from[branch] = part.base
        if branch in self.intent.by_api:
            run.memory.restored_checks.pop(branch, None)
            return await ApiMerge(run, self.intent.candidate, part).merge(required)
        if required.protection.checks_enforced and required.requires_own_check:
            await candidate_branches.post_passing_check(run, part)
        try:
            return await _push(run, part)
        except (RemoteError, GitTimeout):
            if await _has_landed(run, part, await read_ref(run.context, branch)):
                return part.commit
            raise

    async def raise_if_transient(self, refusal: Cause) -> None:
        """Raises if GitHub's refusal to merge is one that ends by itself."""
        if is_transient(refusal):
            await self.restore_check()
            raise Unavailable(f"merging into {self.part.branch.name}", None, refusal.detail)

    async def undo(self) -> None:
        """Take back what was prepared for a move that did not happen."""
        # Another replica may have turned the check green again.
        self.run.memory.restored_checks.pop(self.part.branch, None)
        await self.restore_check()
        await self._retarget(back=True)

    async def restore_check(self) -> None:
        """The bot's check is turned green for a merge, and must not stay so for the button."""
        run, part, restored = self.run, self.part, self.run.memory.restored_checks
        if part.branch in self.intent.by_api and restored.get(part.branch) != part.commit:
            heads = [part.commit, *(merge.head for merge in part.merges)]
            async with run.lease.transaction() as connection:
                await command_posts.request_reruns(connection, part.branch.repo, heads, run.now())
                await wake(connection, "checks", run.context.home)
            restored[part.branch] = part.commit

    async def _retarget(self, back: bool = False) -> None:
        """Retargets stacked pull requests first, as deleting a merged base would close them."""
        run, branch = self.run, self.part.branch
        for child in self.intent.children:
            if child.branch != branch or branch.repo not in run.context.copy.repos:
                continue
            api = run.api(child.pull.repo)
            old, new = (branch.name, child.base) if back else (child.base, branch.name)
            found = await pulls.get(api, child.pull.number)
            # It is set even where it seems to be so already, as the read may lag the last edit.
            if found and found.pull.is_open and found.base.ref in (old, new):
                with suppress(InvalidRequest):  # Its twin has that base, or the old one is gone.
                    await pulls.edit(api, child.pull.number, base=new)
                await run.request_refresh(child.pull.repo, "pull_request", child.pull.number)


async def _push(run: TrainRun, part: CandidatePart) -> Sha | Cause:
    try:
        refused = await candidate_branches.push_branch(run, part.branch, part.commit, part.base)
    except MissingGitObject:  # It was never pushed, and its mirror is gone. It is built again.
        return Cause(ReasonCode.BASE_MOVED, part.branch)
    if refused is None:
        return part.commit
    tip = await read_ref(run.context, part.branch)
    raced = refused.reason in (PushRefusalReason.MOVED, PushRefusalReason.NOT_FORWARD)
    if tip == part.base and not raced:
        return candidate_branches.refusal_cause(refused, part.branch)
    if await _has_landed(run, part, tip):
        return part.commit
    return Cause(ReasonCode.BASE_MOVED, part.branch, commit=tip)


async def _has_landed(run: TrainRun, part: CandidatePart, tip: Sha | None) -> bool:
    if tip in (None, part.base, part.commit):
        return tip == part.commit
    return await run.mirror(part.branch.repo).is_ancestor(part.commit, tip)
