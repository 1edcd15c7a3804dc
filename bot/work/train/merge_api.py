"""`landing: api`: GitHub makes the merge, and the bot checks the tree afterwards."""

import re
from dataclasses import dataclass

from bot.github import checks, errors, pulls
from bot.github.errors import Forbidden, InvalidRequest, NotFound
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
_TRANSIENT = re.compile(r"base branch was modified|merge already in progress", re.IGNORECASE)


class _MergeFailed(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason


def is_transient(refusal: Cause) -> bool:
    return _TRANSIENT.search(refusal.detail) is not None


@dataclass(frozen=True, slots=True)
class ApiMerge:
    """Has GitHub merge one part of a candidate."""

    run: TrainRun
    candidate: Candidate
    part: CandidatePart

    async def find_commit(self) -> Sha | None:
        """The commit that GitHub has merged the part as, if it has."""
        part = self.part
        tip = await read_ref(self.run.context, part.branch)
        found = await self._pull_to_merge()
        if found and found.pull.merge_commit and found.pull.base == part.branch:
            return await self._verify_tree(found.pull.key, found.pull.merge_commit)
        if tip is None or tip == part.base:
            return None
        # The API may not show the merge yet, but git does.
        mirror, since_base = self.run.mirror(part.branch.repo), f"{part.base}..{tip}"
        await mirror.require_commits([tip, part.base])
        log = await mirror.run("log", "--first-parent", "--format=%T %H", since_base, "--")
        return dict(line.split() for line in log.text.splitlines()).get(part.tree)

    async def merge(self, required: MergeRequirements) -> Sha | Cause | None:
        """The commit that GitHub made, why it made none, or None while it is at work."""
        run, part = self.run, self.part
        found = await self._pull_to_merge()
        if await read_ref(run.context, part.branch) != part.base:
            return await self.find_commit() or Cause(ReasonCode.BASE_MOVED, part.branch)
        key = found.pull.key if found else part.merges[0].pull
        head = {it.pull: it.head for it in part.merges}.get(key, part.commit)
        if not found or (found.pull.head, found.pull.base) != (head, part.branch):
            return Cause(ReasonCode.MERGE_REFUSED, part.branch, key)
        try:
            commit = await self._request_merge(found, required)
        except errors.Unavailable:
            if commit := await self.find_commit():
                return commit
            raise
        except (errors.StateConflict, Forbidden, InvalidRequest, NotFound, _MergeFailed) as error:
            if commit := await self.find_commit():
                return commit
            explained = isinstance(error, errors.PermanentlyForbidden) or "workflow" in error.reason
            if isinstance(error, Forbidden | NotFound) and not explained:
                run.raise_unless_refusal_lasts(key.repo, "merge", error.reason)
            return Cause(ReasonCode.MERGE_REFUSED, part.branch, key, detail=error.reason)
        run.clear_refusal(key.repo, "merge")
        if commit:
            return await self._verify_tree(key, commit)
        run.run_again_in(_POLL_SECONDS)
        return await self.find_commit()

    async def _pull_to_merge(self) -> pulls.PullRequest | None:
        """The part's only pull request, or the combined one."""
        run, part, name = self.run, self.part, self.candidate.name
        if part.is_one_pull:
            key = part.nonempty[0].pull
        else:
            question = CombinedPull(part.branch, name, part.commit)
            if not run.facts.fresh.get(question):
                await run.facts.read(run.context, [question])
            combined = run.facts.fresh[question]
            if isinstance(combined, Unknown):
                raise errors.Unavailable(f"the pull request of {name}", None, "cannot be read")
            if combined is None:
                return None
            key = combined.key
        return await pulls.get(run.api(key.repo), key.number)

    def _method(self, required: MergeRequirements) -> MergeMethod:
        part = self.part
        members = [it for entry in self.run.train.entries for it in entry.members]
        pulled = {(each.pull, each.head) for each in part.merges}
        methods = {part.method_of(each) for each in part.nonempty}
        if MergeMethod.MERGE in methods or any(
            member.as_merge for member in members if (member.pull, member.head) in pulled
        ):
            return MergeMethod.MERGE
        # A combined pull request holds one commit for each squashed member. Rebasing keeps them.
        keeps_them = not part.is_one_pull and MergeMethod.REBASE in required.methods
        rebases = keeps_them or MergeMethod.REBASE in methods
        return MergeMethod.REBASE if rebases else MergeMethod.SQUASH

    async def _request_merge(
        self, found: pulls.PullRequest, required: MergeRequirements
    ) -> Sha | None:
        """None for a merge in the background, which may or may not be done."""
        run, part = self.run, self.part
        api, number, head = run.api(part.branch.repo), found.number, found.pull.head
        pending, key = run.memory.async_merges, (part.branch, part.commit)
        method, message = self._method(required), None
        if required.protection.patterns and method is not MergeMethod.REBASE:
            # This message was held to the patterns. GitHub's own was not.
            (made,) = await run.mirror(part.branch.repo).commits([part.commit])
            message = made.message
        await run.lease.renew()
        if key in pending:
            progress = await pulls.get_async_merge(api, number, pending.pop(key))
        else:
            content = checks.CheckContent("success", *notices.candidate_check())
            await checks.create(api, check_name(part.branch.name), head, content)
            if found.stack_base is None:
                return await pulls.merge(api, number, head=head, method=method, message=message)
            progress = await pulls.start_async_merge(api, number, head=head, method=method)
        if progress.status == "pending":
            pending[key] = progress.uuid
        elif progress.status != "merged":
            raise _MergeFailed(progress.message)
        return None

    async def _verify_tree(self, pull: PullKey, commit: Sha) -> Sha:
        """Freezes the channels if the tree differs. GitHub guards the head, but not the base."""
        run, part = self.run, self.part
        (made,) = await run.mirror(part.branch.repo).commits([commit])
        if made.tree != part.tree:
            cause = Cause(ReasonCode.TREE_DIFFERS, part.branch, pull, commit=commit)
            login, now = await run.context.resolver.login(), run.now()
            for channel in run.snapshot.project.channels_of(part.branch):
                await run.change(queueing.freeze, Freeze(channel.name, login, "", now, cause))
        return commit
