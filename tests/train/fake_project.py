"""Branches, merges and CI in memory, for driving the pure train as the lane does."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from rules.keys import Branch, PullKey
from rules.train import builds, landing, queueing
from rules.train.batch_wait import apply_batch_wait
from rules.train.candidates import CandidatePart, CiStatus, CiVerdict, PullMerge
from rules.train.causes import Cause, CheckNote, ReasonCode
from rules.train.ci_diff import choose_ci_commits
from rules.train.entries import BranchTarget, QueuedPull, QueueEntry
from rules.train.events import TrainUpdate
from rules.train.queueing import Readiness
from rules.train.scheduler import Land, Probe, next_step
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


def red(branch, outcome=CiStatus.FAILED, code=ReasonCode.CHECKS_FAILED):
    return CiVerdict(outcome, Cause(code, branch, checks=(CheckNote("ci"),)))


class FakeProject:
    """A commit's content is the set of pull requests in it, and so is its tree."""

    def __init__(self, size=None, gated=(), **target):
        self.train, self.size, self.target = Train(), size, target
        self.gated, self.now = gated, NOW
        self.checks = target.get("checks", frozenset())
        self.content = {"root": frozenset()}
        self.parent = {}
        self.tips = dict.fromkeys(CHANNELS, "root")
        self.events, self.moves = [], []
        self.bad, self.unready, self.broken, self.conflicts = set(), set(), set(), []
        self.numbers = 0

    @property
    def targets(self):
        return {
            branch: BranchTarget(
                tip,
                frozenset(CHANNELS[branch]),
                sign_offs=frozenset(["gpu"] if branch in self.gated else []),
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

    def push(self, branch):
        self.numbers += 1
        self.tips[branch] = self.commit(self.tips[branch], PullKey(0, self.numbers))

    def judge(self):
        landed = self.landed()
        readiness = {
            entry.id: Readiness(
                (Cause(ReasonCode.DRAFT),) if entry.pulls & self.unready else (),
                tuple(member.follows - landed for member in entry.members),
            )
            for entry in self.train.entries
        }
        self.keep(queueing.apply_readiness(self.train, readiness))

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
        elif step:
            self.keep(self.build(step))
        return step

    def build(self, step):
        parts = {}
        for entry in step.entries:
            for member in entry.members:
                tip, checks = self.tips[member.branch], self.checks
                part = parts.get(
                    member.branch, CandidatePart(member.branch, tip, tip, "", (), checks)
                )
                if any({member.pull, it} in self.conflicts for it in self.content[part.commit]):
                    return builds.record_merge_failure(
                        self.train, step, entry.id, Cause(ReasonCode.CONFLICT)
                    )
                commit = self.commit(part.commit, member.pull, (entry.id, entry.salt))
                merge = PullMerge(entry.id, member.pull, member.head, commit, self.tree(commit))
                parts[member.branch] = replace(
                    part, commit=commit, tree=merge.tree, merges=(*part.merges, merge)
                )
        shown = [self.as_shown(step, part) for part in parts.values()]
        return builds.record_build(self.train, step, shown, self.targets, NOW)

    def as_shown(self, step, part):
        shown = choose_ci_commits(self.train, step.entries, part, self.targets)
        return replace(
            part, ci_on_commit=shown.on_commit, squash=part.commit if shown.squashed else None
        )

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
            if self.content[part.commit] & self.bad or part.branch in self.broken:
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
