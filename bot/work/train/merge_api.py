"""Landing through the API: GitHub merges, and the bot checks the tree and parent afterwards."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.git.errors import MissingGitObject
from bot.git.output import GitCommit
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
            return await self._verify(found.pull.key, found.pull.merge_commit)
        if tip is None or tip == part.base:
            return None
        # The API may not show the merge yet, but git does.
        mirror, since_base = self.run.mirror(part.branch.repo), f"{part.base}..{tip}"
        await mirror.require_commits([tip, part.base])
        log = await mirror.run("log", "--first-parent", "--format=%T %H", since_base, "--")
        commit = dict(line.split() for line in log.text.splitlines()).get(part.tree)
        return commit and await self._verify(
            found.pull.key if found else part.merges[0].pull, commit
        )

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
        except MissingGitObject:  # It was never pushed, and its mirror is gone. It is built again.
            return Cause(ReasonCode.BASE_MOVED, part.branch)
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
            return await self._verify(key, commit)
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

    async def _message(self, required: MergeRequirements) -> str | None:
        """The candidate's. For several, GitHub's is better, but has no trailer or pattern."""
        if len(self.part.nonempty) > 1 and not (required.protection.patterns or self.part.untested):
            return None
        (made,) = await self.run.mirror(self.part.branch.repo).commits([self.part.commit])
        return made.message

    async def _request_merge(
        self, found: pulls.PullRequest, required: MergeRequirements
    ) -> Sha | None:
        """None for a merge in the background, which may or may not be done."""
        run, part = self.run, self.part
        api, number, head = run.api(part.branch.repo), found.number, found.pull.head
        pending, key = run.memory.async_merges, (part.branch, part.commit)
        await run.lease.renew()
        if key in pending:
            progress = await pulls.get_async_merge(api, number, pending.pop(key))
        else:
            method = self._method(required)
            message = None if method is MergeMethod.REBASE else await self._message(required)
            content = checks.CheckContent("success", *notices.candidate_check())
            await checks.create(api, check_name(part.branch.name), head, content)
            if found.stack_base is None:
                return await pulls.merge(api, number, head=head, method=method, message=message)
            progress = await pulls.start_async_merge(
                api, number, head=head, method=method, message=message
            )
        if progress.status == "pending":
            pending[key] = progress.uuid
        elif progress.status != "merged":
            raise _MergeFailed(progress.message)
        return None

    async def _verify(self, pull: PullKey, commit: Sha) -> Sha:
        """Freezes the channels unless it is what was tested. GitHub does not guard the base."""
        run, part = self.run, self.part
        (made,) = await run.mirror(part.branch.repo).commits([commit])
        same_tree = made.tree == part.tree
        if not (same_tree and await self._is_on_base(made)):
            code = ReasonCode.PARENT_DIFFERS if same_tree else ReasonCode.TREE_DIFFERS
            cause = Cause(code, part.branch, pull, commit=commit)
            login, now = await run.context.resolver.login(), run.now()
            for channel in run.snapshot.project.channels_of(part.branch):
                await run.change(queueing.freeze, Freeze(channel.name, login, "", now, cause))
        return commit

    async def _is_on_base(self, made: GitCommit) -> bool:
        """Whether it is on the tested base, itself or as the last of the rebased commits."""
        part = self.part
        if made.parents[:1] == (part.base,):
            return True
        chain = await self._commits_since_base(made.sha, "--first-parent")
        own = await self._commits_since_base(
            part.nonempty[0].head if part.is_one_pull else part.commit
        )
        copied = {(it.author, it.subject) for it in chain} <= {
            (it.author, it.subject) for it in own
        }
        return copied and bool(chain) and chain[-1].parents[:1] == (part.base,)

    async def _commits_since_base(self, head: Sha, *options: str) -> Sequence[GitCommit]:
        mirror, base = self.run.mirror(self.part.branch.repo), self.part.base
        await mirror.require_commits([base, head])
        listed = await mirror.run("rev-list", *options, f"{base}..{head}", "--")
        return await mirror.commits(listed.text.split())
