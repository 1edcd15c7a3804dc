"""Two lines of one real repository, judged with no server and no GitHub."""

from dataclasses import replace
from functools import partial

from bot.query.content import content_answerers
from bot.query.driver import run_decision
from bot.report.checks import render_finding
from bot.report.findings.steps import Situation
from bot.report.names import Names
from rules.checks.context import CheckContext
from rules.checks.snapshot import Snapshot
from rules.findings import RuleSource, SourceKind
from rules.keys import Branch, PullKey
from rules.membership import RepoConfigFile, membership_of
from rules.project import Repo as Repository
from rules.pulls import Pull, PullState
from rules.rulebook.builder import Rulebook
from rules.rulebook.rule import Rule, RuleIndex
from rules.twins.check import twin_findings
from rules.twins.lookalikes import with_footprints
from rules.vocabulary import Likeness, RuleKind
from tests.support.replies import stable
from tests.support.repos import Repo, numbered

REPO = 1
CONFIG = """\
channels:
  canonical: {branches: main}
  beta:
    branches: beta
    promotes_to: canonical
"""


def key(number):
    return PullKey(REPO, number)


def a(**changed):
    """The file `a`, with some lines changed."""
    return {"a": numbered("a", **changed)}


class Lines:
    def __init__(self, path, config=""):
        self.repo = Repo(path)
        self.repo.commit("main", a() | {"b": numbered("b"), "logo": b"\0old"})
        self.repo.branch("beta", "main")
        file = RepoConfigFile(Repository(REPO, "acme/app", "main"), CONFIG + config)
        self.membership = membership_of(REPO, [file])
        assert not self.membership.problems
        self.pulls, self.rules = {}, []
        self.repository = self.repo.open()

        async def repository(_):
            return self.repository

        self._answerers = content_answerers(repository)

    def open(self, number, base, *commits, merging=()):
        branch = f"pr-{number}"
        self.repo.branch(branch, base)
        for files in commits:
            self.repo.commit(branch, files, f"Work of {number}", merging=merging)
        self.pulls[key(number)] = Pull(
            key(number),
            f"Title {number}",
            "maintainer",
            "",
            PullState.OPEN,
            self.repo[branch],
            Branch(REPO, branch),
            Branch(REPO, base),
            self.repo[base],
        )

    def land(self, number, base, *commits):
        """Open it, and squash it at once."""
        self.open(number, base, *commits)
        pull = self.pulls[key(number)]
        merge = self.repo.commit(base, self.repo.changes(base, pull.head), f"Squash {number}")
        self.change(number, state=PullState.MERGED, merge_commit=merge)

    def change(self, number, **fields):
        self.pulls[key(number)] = replace(self.pulls[key(number)], **fields)

    def say(self, subject, *targets, kind=RuleKind.TWINS, likeness=Likeness.SAME, why=""):
        source = RuleSource(SourceKind.DESCRIPTION, REPO, subject)
        self.rules += (
            Rule(kind, key(subject), target and key(target), source, why, likeness)
            for target in targets
        )

    async def decide(self, decide):
        return await run_decision(decide, self._answerers)

    async def snapshot(self, before=None):
        names = {"main", "beta", *(pull.head_branch.name for pull in self.pulls.values())}
        tips = {Branch(REPO, name): self.repo[name] for name in names}
        bare = Snapshot(self.membership, dict(self.pulls), tips, Rulebook(RuleIndex(self.rules)))
        before = before or Snapshot(self.membership, {}, {})
        return await self.decide(partial(with_footprints, bare, before))

    async def within(self, channel, decide):
        snapshot = await self.snapshot()
        channel = snapshot.project.channels[channel]
        return await self.decide(lambda facts: decide(CheckContext(snapshot, facts, channel)))

    async def findings(self, number):
        pull = self.pulls[key(number)]
        channel = "canonical" if pull.base.name == "main" else "beta"
        return await self.within(channel, lambda context: twin_findings(context, pull))

    async def codes(self, number):
        return [finding.code for finding in await self.findings(number)]

    async def text(self, number):
        names = Names(await self.snapshot(), "https://github.example", REPO)
        pull, findings = self.pulls[key(number)], await self.findings(number)
        return stable("\n\n".join(render_finding(it, names, Situation(pull)) for it in findings))
