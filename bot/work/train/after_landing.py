"""Does after a landing what the merge button would: closes the issues, and deletes the branch.

Each step can be repeated. What someone has undone since the landing is left as they want it.
"""

import logging
from collections.abc import Awaitable
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.git.pushes import push
from bot.github import activity, issues, protection, pulls, repositories
from bot.github.client import RepoApi
from bot.github.errors import RequestRefused, TransientRefusal
from bot.parsing import parse
from bot.work.train.github_facts import read_ref
from bot.work.train.run import TrainRun
from rules.keys import Branch
from rules.language.closing import closing_references
from rules.pulls import Pull
from rules.train.candidates import Candidate
from rules.train.questions import PullOf
from rules.train.state import ClosingIssues, LandedPull
from rules.vocabulary import Reference

_REFUSALS_LAST = timedelta(minutes=30)
_LAG = timedelta(seconds=60)
"""For so long, GitHub's lists may show a pull request as it was before the landing."""
_log = logging.getLogger(__name__)


async def find_closing_issues(run: TrainRun, candidate: Candidate) -> tuple[ClosingIssues, ...]:
    """By the descriptions that the last look has read. Keywords act only on a default branch."""
    found = []
    for part in candidate.open_parts:
        repo = run.snapshot.project.repos[part.branch.repo]
        github_url = run.api(repo.id).web_url.removesuffix(f"/{repo.full_name}")
        for merge in part.nonempty if part.branch.name == repo.default_branch else ():
            pull = run.facts.fresh.get(PullOf(merge.pull))
            body = pull.body if isinstance(pull, Pull) else ""
            if body and (named := await parse(closing_references, body, github_url)):
                found.append(ClosingIssues(merge.pull, named, run.now()))
    return tuple(found)


@dataclass(frozen=True, slots=True)
class AfterLanding:
    """What is left to do for a pull request that has landed whole, and is closed."""

    run: TrainRun
    landed: LandedPull
    pull: Pull

    async def finish(self) -> bool:
        """False if something must be tried again."""
        closes = self.landed.closes
        done = []
        if closes and not self.landed.merged:
            done = [await self._attempt(self._close(it, closes.at)) for it in closes.issues]
        return all([*done, await self._attempt(self._delete_branch())])

    async def _attempt(self, step: Awaitable[bool]) -> bool:
        """A refusal may pass. One that lasts keeps nothing else from being done."""
        try:
            return await step
        except (RequestRefused, TransientRefusal) as error:
            _log.warning("GitHub refused a step after a landing: %s", error)
            return self._is_older_than(_REFUSALS_LAST)

    def _is_older_than(self, age: timedelta) -> bool:
        return self.run.now() >= self.landed.at + age

    async def _close(self, named: Reference, since: datetime) -> bool:
        api = await self._api_for(named.repo)
        issue = await issues.get(api, named.number) if api and named.number else None
        if api and issue and issue.state == "open" and not issue.is_pull:
            events = await activity.events_since(api, issue.number, since.replace(microsecond=0))
            if all(each.event != "reopened" for each in events):
                await self.run.lease.renew()
                await issues.close(api, issue.number)
        return True

    async def _api_for(self, name: str | None) -> RepoApi | None:
        """The repository, if whoever queued the pull request could close its issues."""
        own = self.run.api(self.pull.key.repo)
        if name in (None, own.full_name.lower()):
            return own  # The gate has seen to that.
        assert name
        if name.partition("/")[0] != own.full_name.lower().partition("/")[0]:
            return None  # An installation writes only within its own account.
        resolver = self.run.context.resolver
        found = await repositories.get_if_readable(resolver.outside_api(name))
        if found is None:
            return None
        api = resolver.outside_api(found.repo.full_name)
        return api if (await repositories.permission(api, self.landed.by)).can_write else None

    async def _delete_branch(self) -> bool:
        run, branch, head = self.run, self.pull.head_branch, self.landed.merge.head
        if branch is None or self.pull.from_fork or self.pull.stack_base:
            return True
        if run.snapshot.project.channels_of(branch):
            return True
        api = run.api(branch.repo)
        settings = await repositories.get(api)
        asked = run.snapshot.membership.train(branch.repo).delete_branch
        if not (asked or settings.delete_branch_on_merge):
            return True
        if branch.name == settings.repo.default_branch:
            return True
        if await read_ref(run.context, branch) != head or await self._is_kept(api, branch):
            return True
        listed = await pulls.list_open(api, base=branch.name)
        listed = listed + await pulls.list_open(api, head=branch.name)
        if any(each.number != self.pull.key.number for each in listed):
            return self._is_older_than(_LAG)
        await run.lease.renew()
        # Unlike the API, git deletes it only if it is still at that head.
        if refused := await push(run.mirror(branch.repo), f"refs/heads/{branch.name}", None, head):
            _log.warning("A landed pull request keeps its branch: %s", refused.message)
        await run.request_refresh(branch.repo, "push")
        return True

    async def _is_kept(self, api: RepoApi, branch: Branch) -> bool:
        """Whether it is protected, or someone has restored it since the landing."""
        since = self.landed.at.replace(microsecond=0)
        pushes = await activity.pushes_to(api, branch) or ()
        restored = any(each.after is None and each.at >= since for each in pushes)
        return restored or await protection.is_kept(api, branch.name)
