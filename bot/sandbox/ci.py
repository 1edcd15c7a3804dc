"""Scripted CI: jobs that start on pushes and pull requests, judged by a function of the files."""

import asyncio
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

from bot.sandbox import checks, installations, merging
from bot.sandbox.driver import Repository
from bot.sandbox.hub import Hub, Trigger
from bot.sandbox.job_diffs import Diff, changed_paths
from bot.sandbox.state import Account, App, CheckRun, Status, Suite, WorkflowRun

SKIP = re.compile(
    r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true$",
    re.IGNORECASE | re.MULTILINE,
)
APPS = {"actions": "github-actions", "check": "other-ci", "status": "other-ci"}

Kind = Literal["actions", "check", "status"]
Verdict = bool | str | None
"""Pass or fail, a check's conclusion, or None to stay pending."""


@dataclass(eq=False, slots=True)
class Job:
    """A scripted CI job. Its fields may be changed at any time."""

    name: str
    judge: Callable[["Build"], Verdict]
    on: Collection[str]
    branches: Collection[str]
    repos: Collection[str] | None
    workflow: str
    kind: Kind
    diff: Diff = "HEAD~1"
    paths: Collection[str] | None = None
    """With no such file in its diff, it passes at once. Under `paths:`, it does not start."""

    def is_picked(self, trigger: Trigger, tested: str) -> bool:
        return self.paths is None or any(
            fnmatchcase(path, pattern)
            for path in changed_paths(trigger, tested, self.diff)
            for pattern in self.paths
        )

    def starts_on(self, trigger: Trigger) -> bool:
        """As in Actions, a pull request's branch filter is on its base."""
        branch = trigger.base or trigger.branch
        return (
            trigger.event in self.on
            and any(fnmatchcase(branch, pattern) for pattern in self.branches)
            and (self.repos is None or trigger.repo.name in self.repos)
        )


class Build:
    """One attempt of one job on one commit."""

    def __init__(
        self, ci: "CI", job: Job, trigger: Trigger, tested: str, suite: Suite | None, attempt: int
    ) -> None:
        self.job, self.name, self.attempt = job, job.name, attempt
        self.repo, self.branch = trigger.repo.name, trigger.branch
        self.sha, self.event = trigger.sha, trigger.event
        self.tree = trigger.repo.git.commit(tested).tree
        self.conclusion: str | None = None
        self.run: CheckRun | None = None
        self._ci, self._trigger, self._tested, self._suite = ci, trigger, tested, suite

    def __repr__(self) -> str:
        return f"<{self.name} on {self.repo} {self.branch}: {self.conclusion or 'pending'}>"

    @cached_property
    def files(self) -> dict[str, str]:
        """For a pull request, those of its test merge."""
        files = self._trigger.repo.git.files(self._tested)
        return {path: content.decode(errors="replace") for path, content in files.items()}

    @cached_property
    def changed(self) -> frozenset[str]:
        """The files in its job's diff."""
        return changed_paths(self._trigger, self._tested, self.job.diff)

    def start(self) -> None:
        hub = self._ci.hub
        if self._suite:
            self.run = CheckRun(hub.next_id(), self._suite, self.name, hub.now())
            self.run.details_url = f"{self._suite.repo.html_url}/runs/{self.run.id}"
            checks.add_run(hub, self.run)
        else:
            self._post_status("pending")

    def finish(self, verdict: Verdict = None) -> None:
        """With this verdict, or else the job's own."""
        if verdict is None:
            picked = self.job.is_picked(self._trigger, self._tested)
            verdict = self.job.judge(self) if picked else True
        if verdict is None:
            return
        self.conclusion = verdict if isinstance(verdict, str) else ("failure", "success")[verdict]
        if self.run:
            self.run.status, self.run.conclusion = "completed", self.conclusion
            self.run.completed_at = self._ci.hub.now()
            checks.announce_completion(self._ci.hub, self.run)
        else:
            is_plain = self.conclusion in ("success", "failure")
            self._post_status(self.conclusion if is_plain else "error")

    def rerun(self) -> "Build":
        again = Build(
            self._ci, self.job, self._trigger, self._tested, self._suite, self.attempt + 1
        )
        if self._suite and self._suite.workflow_run:
            self._suite.workflow_run.attempt = again.attempt
        self._ci.begin([again])
        return again

    def _post_status(self, state: str) -> None:
        hub, app, repo = self._ci.hub, self._ci.app("status"), self._trigger.repo
        log = f"{repo.html_url}/commit/{self.sha}"
        status = Status(hub.next_id(), app.bot, self.name, state, None, log, hub.now(), app.id)
        checks.add_status(hub, repo, self.sha, status)


class CI:
    """Runs the scripted jobs, and lets a test hold or finish their builds."""

    def __init__(self, hub: Hub, owner: Account) -> None:
        self.hub, self._owner = hub, owner
        self.jobs: list[Job] = []
        self.builds: list[Build] = []
        """Every build so far, oldest first."""
        self._held = False
        self._started = asyncio.Event()
        self._apps: dict[str, App] = {}
        self._workflow_ids: dict[tuple[int, str], int] = {}
        hub.on_trigger.append(self._react)
        hub.on_rerequest.append(self._rerun)

    def app(self, kind: Kind = "actions") -> App:
        """The App that reports for jobs of this kind."""
        if (slug := APPS[kind]) not in self._apps:
            may = {"checks": "write", "statuses": "write"}
            self._apps[slug] = self.hub.add_app(slug, self._owner, may, [])
            installations.install(self.hub, self._apps[slug], self._owner, self._owner)
        return self._apps[slug]

    def add(
        self,
        name: str = "ci",
        judge: Callable[[Build], Verdict] = lambda _: True,
        *,
        on: Collection[str] = ("push", "pull_request", "merge_group"),
        branches: Collection[str] = ("*",),
        repos: Collection[str] | None = None,
        workflow: str | None = None,
        kind: Kind = "actions",
        diff: Diff = "HEAD~1",
        paths: Collection[str] | None = None,
    ) -> Job:
        """Run a job from now on, in all repositories but forks unless some are named."""
        self.jobs.append(Job(name, judge, on, branches, repos, workflow or name, kind, diff, paths))
        return self.jobs[-1]

    def report(
        self,
        repo: Repository,
        sha: str,
        name: str,
        verdict: Verdict = True,
        *,
        kind: Kind = "check",
        workflow: str | None = None,
        event: str = "push",
    ) -> Build:
        """Post one result that no job produces."""
        known = self.hub.repos[repo.id]
        branch = next((name for name, tip in known.branches.items() if tip == sha), "")
        trigger = Trigger(event, known, branch, sha, self.app(kind).bot)
        job = Job(name, lambda _: verdict, (), (), None, workflow or name, kind)
        build = Build(self, job, trigger, sha, self._suite(job, trigger), 1)
        self.builds.append(build)
        build.start()
        build.finish()
        return build

    @property
    def pending(self) -> list[Build]:
        return [build for build in self.builds if build.conclusion is None]

    def hold(self) -> None:
        """Leave new builds pending, until they are finished."""
        self._held = True

    def finish(self) -> None:
        """Judge every pending build."""
        for build in self.pending:
            build.finish()

    def resume(self) -> None:
        self._held = False
        self.finish()

    async def wait_for(self, branch: str = "*") -> Build:
        """The oldest pending build on a branch that matches, once there is one."""
        while not (found := [b for b in self.pending if fnmatchcase(b.branch, branch)]):
            self._started.clear()
            await self._started.wait()
        return found[0]

    def begin(self, builds: list[Build]) -> None:
        self.builds += builds
        for build in builds:
            build.start()
        for build in [] if self._held else builds:
            build.finish()
        self._started.set()

    def _react(self, trigger: Trigger) -> None:
        jobs = [job for job in self.jobs if job.starts_on(trigger)]
        if not jobs or trigger.repo.parent:
            return
        tested = trigger.sha
        if trigger.pull:
            if (merged := merging.work_out_test_merge(self.hub, trigger.pull)) is None:
                return  # Actions runs nothing for a pull request that conflicts.
            tested = merged
        messages = [c.message for c in trigger.pushed or [trigger.repo.git.commit(trigger.sha)]]
        if trigger.event != "merge_group" and any(map(SKIP.search, messages)):
            return
        jobs = [job for job in jobs if job.diff != "paths" or job.is_picked(trigger, tested)]
        workflows = {(job.kind, job.workflow): job for job in jobs}
        suites = {key: self._suite(job, trigger) for key, job in workflows.items()}
        self.begin([Build(self, j, trigger, tested, suites[j.kind, j.workflow], 1) for j in jobs])

    def _suite(self, job: Job, trigger: Trigger) -> Suite | None:
        hub, repo, app = self.hub, trigger.repo, self.app(job.kind)
        if job.kind != "actions":
            return checks.suite_of(hub, repo, app, trigger.sha) if job.kind == "check" else None
        suite = checks.new_suite(hub, repo, app, trigger.sha, trigger.branch)
        if trigger.pull and trigger.pull.head_repo is not repo:
            suite.branch = None
        workflow_id = self._workflow_ids.setdefault((repo.id, job.workflow), hub.next_id())
        suite.workflow_run = WorkflowRun(
            hub.next_id(),
            workflow_id,
            job.workflow,
            trigger.event,
            len(self.builds) + 1,
            trigger.actor,
        )
        return suite

    def _rerun(self, runs: list[CheckRun]) -> None:
        for build in [build for build in self.builds if build.run in runs]:
            build.rerun()
