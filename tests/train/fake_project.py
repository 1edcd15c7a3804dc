"""Branches, merges and CI in memory, for driving the pure train as the lane does."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from rules.content import ChangedFiles, FileChange
from rules.facts import Facts
from rules.keys import Branch, PullKey
from rules.train import builds, landing, overtaking, queueing
from rules.train.batch_wait import apply_batch_wait
from rules.train.candidates import CandidatePart, CiStatus, CiVerdict, PullMerge
from rules.train.causes import Cause, CheckNote, ReasonCode
from rules.train.ci_diff import choose_ci_commits
from rules.train.entries import BranchTarget, QueuedPull, QueueEntry
from rules.train.events import TrainUpdate
from rules.train.queueing import Readiness
from rules.train.scheduler import Land, Probe, Rebase, next_step
from rules.train.scopes import scopes_of, union
from rules.train.signoff_timeout import apply_signoff_timeout
from rules.train.state import Train

NOW = datetime(2000, 1, 1, tzinfo=UTC)
APP, LIB, DOCS, APP_BETA = (
    Branch(1, "main"),
    Branch(2, "main"),
    Branch(3, "main"),
    Branch(1, "beta"),
)
CHANNELS = {APP: {"stable"}, LIB: {"stable", "beta"}, DOCS: {"stable"}, APP_BETA: {"beta"}}
GREEN = CiVerdict(CiStatus.PASSED)
SCOPES = {"a": ("a/**", "shared/**"), "b": ("b/**", "shared/**"), "c": ("c/**",)}


def red(branch, outcome=CiStatus.FAILED, code=ReasonCode.CHECKS_FAILED):
    return CiVerdict(outcome, Cause(code, branch, checks=(CheckNote("ci"),)))


class FakeGit(dict):
    """Each pull request writes one file."""

    def __init__(self, project):
        self.project = project

    def __missing__(self, question):
        project = self.project
        if isinstance(question, ChangedFiles):
            pull = PullKey(question.change.repo, int(question.change.head.removeprefix("head")))
            return (FileChange(project.path(pull), None, "blob", None, "100644"),)
        since = question.since or project.parent[question.commit]
        differing = project.content[question.commit] ^ project.content[since]
        return frozenset(project.path(pull, merged=True) for pull in differing)


class FakeProject:
    """A commit's content is the set of pull requests in it, and so is its tree."""

    def __init__(self, size=None, gated=(), scoped=(), **target):
        self.train, self.size, self.target = Train(), size, target
        self.gated, self.now = gated, NOW
        self.checks = target.get("checks", frozenset())
        self.content = {"root": frozenset()}
        self.parent = {}
        self.tips = dict.fromkeys(CHANNELS, "root")
        self.events, self.moves = [], []
        self.bad, self.unready, self.broken, self.conflicts = set(), set(), set(), []
        self.numbers = 0
        self.scoped, self.git = scoped, Facts(FakeGit(self))
        self.files, self.renamed = {}, {}
        """The folder of each pull request's file, and where its merge puts that instead."""

    def path(self, pull, merged=False):
        folder = (merged and self.renamed.get(pull)) or self.files.get(pull, "outside")
        return f"{folder}/{pull.number}"

    def patterns(self, branch):
        return SCOPES if branch in self.scoped and branch not in self.gated else {}

    @property
    def targets(self):
        return {
            branch: BranchTarget(
                tip,
                frozenset(CHANNELS[branch]),
                sign_offs=frozenset(["gpu"] if branch in self.gated else []),
                scopes=frozenset(self.patterns(branch)),
                **self.target,
            )
            for branch, tip in self.tips.items()
        }

    def keep(self, update):
        self.train = update.train
        self.events += update.events

    def unit(self, *branches, needs=(), **fields):
        members = []
        for branch in branches or [APP]:
            self.numbers += 1
            pull = PullKey(branch.repo, self.numbers)
            members.append(
                QueuedPull(pull, f"head{self.numbers}", branch, follows=frozenset(needs))
            )
        return QueueEntry(0, tuple(members), "stable", "maintainer", NOW, **fields)

    def add(self, *branches, bad=False, **fields):
        """Queues a unit, and gives its first pull request."""
        entry = self.unit(*branches, **fields)
        self.keep(queueing.add(self.train, [entry]))
        if bad:
            self.bad.add(entry.members[0].pull)
        return entry.members[0].pull

    def landed(self, branch=None):
        return {pull for each in ([branch] if branch else self.tips) for pull in self.on(each)}

    def on(self, branch):
        return self.content[self.tips[branch]]

    def commit(self, parent, pull, salt=""):
        name = f"c{hash((parent, pull, salt)):x}"
        self.content[name] = self.content[parent] | ({pull} if pull else set())
        self.parent[name] = parent
        return name

    def tree(self, commit):
        return repr(sorted(self.content[commit]))

    def push(self, branch, folder="outside"):
        self.numbers += 1
        self.files[PullKey(0, self.numbers)] = folder
        self.tips[branch] = self.commit(self.tips[branch], PullKey(0, self.numbers))

    def judge(self):
        landed = self.landed()
        readiness = {
            entry.id: Readiness(
                (Cause(ReasonCode.DRAFT),) if entry.pulls & self.unready else (),
                tuple(member.follows - landed for member in entry.members),
                scopes=self.scopes_of(entry),
            )
            for entry in self.train.entries
        }
        self.keep(queueing.apply_readiness(self.train, readiness))

    def scopes_of(self, entry):
        return frozenset(
            (branch, name)
            for branch in entry.branches
            for name in union(
                scopes_of([self.path(it.pull)], self.patterns(branch))
                for it in entry.members
                if it.branch == branch
            )
        )

    def step(self):
        """One step, short of moving a branch."""
        self.judge()
        self.keep(apply_batch_wait(self.train, self.targets, self.now))
        step = next_step(self.train, self.targets, self.size)
        if isinstance(step, TrainUpdate):
            self.keep(step)
        elif isinstance(step, Land):
            self.keep(landing.record_intent(self.train, step.candidate))
        elif isinstance(step, Probe):
            commit = self.commit(step.tip, None, self.train.candidate_count)
            part = CandidatePart(step.branch, step.tip, commit, self.tree(commit), (), self.checks)
            self.keep(builds.record_build(self.train, step, [part], self.targets, NOW))
        elif isinstance(step, Rebase):
            self.keep(self.rebase(step))
        elif step:
            self.keep(self.build(step))
        for each in builds.find_unpushed(self.train, self.targets) if self.scoped else ():
            self.train = self.train.with_candidate(replace(each, pushed_at=NOW))
        return step

    def empty_part(self, branch):
        return CandidatePart(branch, self.tips[branch], self.tips[branch], "", (), self.checks)

    def merge(self, part, entry, member):
        """None for a conflict."""
        if any({member.pull, it} in self.conflicts for it in self.content[part.commit]):
            return None
        commit = self.commit(part.commit, member.pull, (entry.id, entry.salt))
        merge = PullMerge(entry.id, member.pull, member.head, commit, self.tree(commit))
        return replace(part, commit=commit, tree=merge.tree, merges=(*part.merges, merge))

    def build(self, step):
        parts = {}
        for entry in step.entries:
            for member in entry.members:
                onto = parts.get(member.branch) or self.empty_part(member.branch)
                part = parts[member.branch] = self.merge(onto, entry, member)
                if part is None:
                    return builds.record_merge_failure(
                        self.train, step, entry.id, Cause(ReasonCode.CONFLICT)
                    )
                added = replace(part, base=onto.commit, merges=part.merges[-1:])
                if overtaking.outgrows_scopes(entry, added, SCOPES, True, self.git):
                    return overtaking.widen(self.train, entry.id)
        shown = [self.as_shown(step, part) for part in parts.values()]
        return builds.record_build(self.train, step, shown, self.targets, NOW)

    def as_shown(self, step, part):
        shown = choose_ci_commits(self.train, step.entries, part, self.targets)
        squash = f"{part.commit} on {part.base}" if shown.squashed else None
        if squash:
            self.content[squash], self.parent[squash] = self.content[part.commit], part.base
        return replace(part, ci_on_commit=shown.on_commit, squash=squash)

    def rebase(self, step):
        parts = []
        for old in step.parts:
            part = self.empty_part(old.branch)
            for entry in self.train.entries_in(step.candidate):
                for member in (it for it in entry.members if it.branch == old.branch):
                    part = self.merge(part, entry, member) or part
            part = overtaking.with_run_of(old, part)
            if not (part and overtaking.run_covers(part, part.tested_as, SCOPES, self.git)):
                return overtaking.record_rebase(self.train, step.candidate.id, [])
            parts.append(part)
        return overtaking.record_rebase(self.train, step.candidate.id, parts)

    def move(self, intent):
        part, number = landing.next_part(intent), intent.candidate.id
        if self.tips[part.branch] != part.base:
            self.keep(
                landing.record_interruption(
                    self.train, number, Cause(ReasonCode.BASE_MOVED, part.branch)
                )
            )
            return
        self.tips[part.branch] = part.commit
        self.moves.append(part)
        self.keep(landing.record_move(self.train, number, part.branch, part.commit))

    def settle(self):
        """Everything that can happen before CI answers."""
        for _ in range(1000):
            if self.train.landings:
                self.move(self.train.landings[0])
            elif not self.step():
                return
        raise AssertionError("the train never comes to rest")

    @property
    def running(self):
        return [it for it in self.train.candidates if it.verdict.outcome is CiStatus.PENDING]

    def testing(self):
        """The numbers of the pull requests in each running candidate."""
        self.settle()
        return [
            [member.pull.number for entry in self.train.entries_in(it) for member in entry.members]
            for it in self.running
        ]

    def truth(self, candidate):
        for part in candidate.parts:
            if self.content[part.tested_as or part.commit] & self.bad or part.branch in self.broken:
                return red(part.branch)
        return GREEN

    def answer(self, candidate, verdict=None):
        verdict = verdict or self.truth(candidate)
        self.keep(builds.record_verdict(self.train, candidate.id, verdict, self.now))

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)
        self.keep(apply_signoff_timeout(self.train, self.targets, self.now))

    def sign(self, candidate):
        self.keep(queueing.sign_off(self.train, candidate, "gpu", "maintainer"))

    def round(self):
        self.settle()
        running = self.running
        for candidate in running:
            self.answer(candidate)
        self.settle()
        return bool(running)

    def drain(self):
        rounds = 0
        while self.round():
            rounds += 1
            assert rounds < 300, "the train tests for ever"
        return rounds

    def happened(self, kind):
        return [
            (
                [member.pull.number for entry in it.entries for member in entry.members],
                it.cause and it.cause.code,
            )
            for it in self.events
            if it.kind is kind
        ]
