"""CI, and what people do to its results."""

from tests.simulation.oracle.records import Result
from tests.simulation.oracle.truth import passes_ci, repo_of
from tests.simulation.stage import Moot


class Builds:
    def __init__(self, stage):
        self._stage, self._journal, self._script = stage, stage.journal, stage.script
        self._ci = stage.sandbox.ci
        self._forced_verdict, self._flakes = None, 0

    def set_up(self):
        for check in self._script.checks:
            self.add_job(check)
        if self._script.slow_ci:
            self._ci.hold()
        self._stage.sandbox.hub.on_trigger.append(self._pass_on_the_bots_own)

    def _pass_on_the_bots_own(self, trigger):
        if trigger.pull and trigger.branch.startswith("merge-train-"):
            self.pass_on_head(f"{trigger.repo.name}#{trigger.pull.number}", trigger.sha)

    def add_job(self, check):
        if any(job.name == check for job in self._ci.jobs):
            return
        kind, diff = "status" if self._script.pinned else "actions", self._script.diff or "HEAD~1"
        self._ci.add(check, self._judge, on=["push"], branches=["merge-train/*"], kind=kind, diff=diff)  # fmt: skip
        for ref in self._journal.refs:
            self.pass_on_head(ref, self._stage.now.pulls[ref].head, [check])

    def pass_on_head(self, ref, head, checks=None):
        """GitHub's API merges a head only if the required checks have passed on it too."""
        repo = self._stage.repos[repo_of(ref)]
        for check in checks or [job.name for job in self._ci.jobs]:
            protected = self._script.protection or check not in self._script.checks
            if self._script.ci_on_heads or (self._script.by_api and protected):
                self._ci.report(repo, head, check, kind="actions", event="pull_request")

    def _judge(self, build):
        files = self._journal.files(build.repo, build.sha)
        if self._script.diff:
            files = [file for file in files if file[0] in build.changed]
        passes = build.name != "ci" or passes_ci(files)
        if passes and build.name == "ci" and self._flakes and not self._forced_verdict:
            passes, self._flakes = False, self._flakes - 1
        conclusion = self._forced_verdict or ("success" if passes else "failure")
        self._journal.note_run(build, conclusion)
        return conclusion

    async def test_tips(self, conclusion):
        """`ci` reports on every channel's tip. It passes none that is bad."""
        kind, now = "status" if self._script.pinned else "actions", self._stage.now
        for (repo, _), tip in now.tips.items():
            result = conclusion if passes_ci(self._journal.files(repo, tip)) else "failure"
            self._ci.report(self._stage.repos[repo], tip, "ci", result, kind=kind)
            self._journal.tip_results.append(Result(len(self._journal.moments), tip, result))

    async def flake(self, times):
        """The next runs of `ci` that should pass fail."""
        self._flakes += times

    async def finish_ci(self, how):
        """`all`, `newest` or `oldest`; or the oldest with a conclusion that it has not earned."""
        pending = self._ci.pending
        if not pending:
            raise Moot
        self._forced_verdict = how if how in ("cancelled", "failure", "skipped") else None
        for build in {"all": pending, "newest": pending[-1:]}.get(how, pending[:1]):
            build.finish()
        self._forced_verdict = None

    def _latest(self, ref):
        """The last attempt of `ci` on each candidate that holds the pull request."""
        self._stage.require_open(ref)
        wanted = self._stage.now.pulls[ref].files
        own = (it for it in self._ci.builds if (it.name, it.repo) == ("ci", repo_of(ref)))
        latest = {(it.branch, it.sha): it for it in own if it.event == "push"}
        return [it for it in latest.values() if wanted <= self._journal.files(it.repo, it.sha)]

    async def rerun(self, ref, red):
        """It fails at once, or takes as long as any build."""
        finished = [build for build in self._latest(ref) if build.conclusion]
        if not finished:
            raise Moot
        self._forced_verdict = "failure" if red else None
        for build in finished:
            self._journal.note_run(build, "pending")
            again = build.rerun()
            if red and not again.conclusion:
                again.finish()
        self._forced_verdict = None

    async def forge(self, ref):
        """Someone posts a plain status under the name that protection gives to CI's App."""
        pending = [build for build in self._latest(ref) if not build.conclusion]
        if not (pending and self._script.pinned):
            raise Moot
        for build in pending:
            repo = self._stage.repos[build.repo].by(self._stage.people["contributor"])
            await repo.set_status(build.sha, "ci")
            self._journal.note_run(build, "success", by_ci=False)
