"""Random rules, verdicts, pushes and commands against the pure train, watching its guarantees."""

from dataclasses import replace
from datetime import timedelta

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from pydantic import TypeAdapter

from rules.language.commands import Priority
from rules.train import landing, queueing
from rules.train.candidates import CiStatus
from rules.train.causes import Cause, ReasonCode
from rules.train.events import EventKind
from rules.train.order import order_queue
from rules.train.queueing import Readiness
from rules.train.scheduler import missing_sign_offs
from rules.train.state import Freeze, Train
from tests.train.fake_project import (
    APP,
    APP_BETA,
    CHANNELS,
    DOCS,
    GREEN,
    LIB,
    NOW,
    FakeProject,
    red,
)

SHAPES = [
    [LIB, APP],
    [APP],
    [APP],
    [APP],
    [LIB],
    [DOCS],
    [APP_BETA],
    [APP, APP],
    [LIB, APP],
    [LIB, APP_BETA],
    [DOCS, LIB, APP],
]
GATED = [(), (), (), [LIB], list(CHANNELS)]
SCOPED = [(), [APP], list(CHANNELS)]
FOLDERS = {"a": {"a"}, "b": {"b"}, "c": {"c"}, "shared": {"a", "b"}, "outside": {"a", "b", "c", ""}}
"""The scopes that a file in each touches."""
folders = st.sampled_from(["a", "b", "c", *FOLDERS])
index = st.integers(0, 50)
rarely = st.sampled_from([False, False, False, True])
STORED = TypeAdapter(Train)


def pick(items, at):
    items = list(items)
    return items[at % len(items)]


class WatchedProject(FakeProject):
    """Checks each guarantee at the moment when it could be broken."""

    def __init__(self, **target):
        super().__init__(**target)
        self.asked = {}
        self.units = {}
        self.green = set()
        self.signed = set()

    def answer(self, candidate, verdict=None):
        """CI is not read for a share that has landed."""
        if (verdict or self.truth(candidate)) == GREEN:
            tested = (it for it in candidate.parts if it.merges)
            self.green |= {(it.branch, self.tree(it.tested_as or it.commit)) for it in tested}
        super().answer(candidate, verdict)
        kept = dict(self.train.verdicts).get(candidate.verdict_key)
        if kept and kept.outcome is CiStatus.PASSED:
            trees = {(part.branch, part.tree) for part in candidate.parts}
            assert trees <= self.green, "1: only a real pass is kept for reuse"

    def move(self, intent):
        part, before = landing.next_part(intent), dict(self.tips)
        super().move(intent)
        if self.tips == before:
            return
        gained = self.on(part.branch) - self.content[before[part.branch]]
        tested = part.tested_as or part.commit
        assert (part.branch, self.tree(tested)) in self.green, "1: only a tested tree"
        if part.tested_as:
            self.check_overtaken(intent.candidate, part, gained)
        else:
            assert part.squash or len(gained) == 1, "1: and all of it was in the run's diff"
        assert part.branch not in self.gated or (part.branch, part.tree) in self.signed
        assert {(it.pull, it.head) for it in part.merges} <= set(self.asked.items()), "2: as asked"
        assert gained == {it.pull for it in part.merges}, "2: and nothing else"
        commit = part.commit
        while commit != before[part.branch]:
            commit = self.parent[commit]  # 4: only forwards.
        for pull in gained:
            here = {it.pull for it in self.units[pull].members if it.branch == part.branch}
            assert here <= gained, "3: one ref update for a unit"
            assert self.landed() >= set(self.units[pull].follows), "3: never before what it needs"

    def touched(self, pulls):
        found = [it.get(pull) for pull in pulls for it in (self.files, self.renamed)]
        return {scope for folder in filter(None, found) for scope in FOLDERS[folder]}

    def check_overtaken(self, candidate, part, gained):
        tested = self.content[part.tested_as]
        for pull in tested ^ self.on(part.branch):
            scopes = FOLDERS[self.renamed.get(pull) or self.files[pull]]
            assert not scopes & {"", *self.touched(gained)}, "1: but for other scopes"
        assert gained <= tested - self.content[self.parent[part.tested_as]], "1: all in its diff"
        assert part.branch in self.scoped
        assert not any(it.branch in self.gated for it in candidate.open_parts)

    def keep(self, update):
        for event in update.events:
            if event.kind is EventKind.LANDING:
                self.check_intent(event)
            if event.kind in (EventKind.DROPPED, EventKind.STRANDED):
                self.check_blame(event)
        super().keep(update)

    def check_intent(self, event):
        frozen = {each.channel for each in self.train.freezes}
        owed = {pull for hold in self.train.branch_holds for pull in hold.owed}
        held = {branch for hold in self.train.branch_holds for branch in hold.branches}
        for entry in event.entries:
            assert entry.partly_landed or not entry.pulls & self.unready
            assert not entry.trial
            if not (entry.hotfix or entry.pulls & owed):
                assert not any(CHANNELS[branch] & frozen for branch in entry.branches)
                assert not entry.branches & held, "5: held for all but the rest and its fix"

    def check_blame(self, event):
        (entry,) = event.entries
        if event.cause.code is ReasonCode.CHECKS_FAILED:
            assert entry.pulls & self.bad, "6: never blamed for what was ahead"
        if event.cause.code is ReasonCode.CONFLICT:
            there = self.landed() | entry.pulls
            assert any(pair & entry.pulls and pair <= there for pair in self.conflicts), "6"


class TrainMachine(RuleBasedStateMachine):
    @initialize(
        slots=st.integers(1, 4),
        gated=st.sampled_from(GATED),
        one_by_one=rarely,
        protected=st.booleans(),
        scoped=st.sampled_from(SCOPED),
        limits=st.fixed_dictionaries(
            {},
            optional={
                "retries": st.integers(1, 2),
                "batch_size": st.integers(1, 3),
                "batch_wait": st.just(1),
            },
        ),
    )
    def start(self, slots, gated, one_by_one, protected, limits, scoped):
        self.project = WatchedProject(
            slots=slots, gated=gated, batches=not one_by_one, reuses_ci=not protected, timeout=0
        )
        self.project.target |= limits
        self.project.scoped = scoped if one_by_one or not protected else ()
        self.given_up = set()

    @rule(
        shapes=st.lists(st.tuples(st.sampled_from(SHAPES), rarely), min_size=1, max_size=4),
        needs=st.lists(index, max_size=2),
        conflict=st.booleans(),
        priority=st.sampled_from(Priority),
        hotfix=rarely,
        trial=rarely,
        plan=rarely,
        files=st.lists(folders, min_size=4, max_size=4),
        renamed=st.one_of(st.none(), st.none(), folders),
    )
    def add(self, shapes, needs, conflict, priority, hotfix, trial, plan, files, renamed):
        project, units = self.project, []
        known = list(project.units)
        group = f"plan{project.numbers}" if plan and not trial else None
        for branches, bad in shapes:
            if group and APP_BETA in branches:
                branches = [APP]
            wanted = [pick(known, at) for at in needs] if known and not trial and not units else []
            if group and units and needs:
                wanted = units[-1].pulls
            unit = project.unit(
                *branches, needs=wanted, priority=priority, hotfix=hotfix, trial=trial, plan=group
            )
            project.files |= dict.fromkeys(unit.pulls, files[len(units)])
            units.append(unit)
            if bad:
                project.bad.add(unit.members[-1].pull)
            if not trial:
                project.units |= dict.fromkeys(unit.pulls, unit)
                project.asked |= {member.pull: member.head for member in unit.members}
        last = units[-1].members[0].pull
        project.renamed[last] = renamed
        rivals = [it for it in project.units if it.repo == last.repo and it not in units[-1].pulls]
        if conflict and rivals:
            project.conflicts.append({last, rivals[-1]})
        project.keep(queueing.add(project.train, units))

    @rule(steps=st.integers(1, 8))
    def take_steps(self, steps):
        for _ in range(steps):
            self.project.step()

    def run_up_to_a_landing(self):
        project = self.project
        for turn in range(8):
            while project.step():
                pass
            if project.train.landings:
                return
            for candidate in project.running:
                project.answer(candidate)
            if turn % 2:
                self.sign_all()

    @precondition(lambda self: self.project.train.entries)
    @rule(at=index, then=st.sampled_from(["push", "refuse", "go on"]))
    def move_a_branch(self, at, then):
        project = self.project
        self.run_up_to_a_landing()
        if not project.train.landings:
            return
        intent = pick(project.train.landings, at)
        project.move(intent)
        if not (rest := landing.find_intent(project.train, intent.candidate.id)):
            return
        branch = landing.next_part(rest).branch
        if then == "push":
            project.push(branch)
        elif then == "refuse":
            project.keep(
                landing.record_interruption(
                    project.train, rest.candidate.id, Cause(ReasonCode.PUSH_REFUSED, branch)
                )
            )

    @precondition(lambda self: self.project.running)
    @rule(
        at=index, outcome=st.sampled_from([None, None, None, CiStatus.CANCELLED, CiStatus.MISSING])
    )
    def ci_answers(self, at, outcome):
        candidate = pick(self.project.running, at)
        verdict = outcome and red(candidate.parts[0].branch, outcome, ReasonCode.CHECKS_CANCELLED)
        self.project.answer(candidate, None if candidate.probe else verdict)

    @rule(branch=st.sampled_from(list(CHANNELS)), rewind=rarely, folder=folders)
    def push_directly(self, branch, rewind, folder):
        project = self.project
        tip = project.tips[branch]
        if (
            rewind
            and tip != "root"
            and all(
                it.repo == 0 for it in project.on(branch) - project.content[project.parent[tip]]
            )
        ):
            project.tips[branch] = project.parent[tip]
        else:
            project.push(branch, folder)

    @precondition(lambda self: self.project.train.entries)
    @rule(at=index, how=st.sampled_from(["cancel", "new head", "draft", "ready"]))
    def change_a_pull_request(self, at, how):
        project = self.project
        entry = pick(project.train.entries, at)
        pull = entry.members[0].pull
        if how == "draft":
            project.unready.add(pull)
        elif how == "ready":
            project.unready.clear()
        elif how == "cancel":
            project.keep(queueing.cancel(project.train, pull, "maintainer"))
        else:
            project.keep(
                queueing.apply_readiness(
                    project.train, {entry.id: Readiness(drop_cause=Cause(ReasonCode.HEAD_MOVED))}
                )
            )
        if not project.train.entry(entry.id):
            project.asked.pop(pull, None)
            self.given_up |= entry.pulls

    @rule(channel=st.sampled_from(["stable", "beta"]), on=st.booleans())
    def freeze(self, channel, on):
        train = self.project.train
        if on:
            self.project.keep(queueing.freeze(train, Freeze(channel, "maintainer", "release", NOW)))
        else:
            self.project.keep(queueing.unfreeze(train, channel, "maintainer"))

    @rule()
    def sign_all(self):
        project = self.project
        for candidate in project.train.candidates:
            if missing_sign_offs(project.train, candidate, project.targets):
                project.signed |= {(it.branch, it.tree) for it in candidate.parts if it.merges}
                project.keep(queueing.sign_off(project.train, candidate, "gpu", "maintainer"))

    @rule()
    def time_passes(self):
        self.project.wait(1)

    @rule()
    def restart(self):
        restored = STORED.validate_json(STORED.dump_json(self.project.train))
        assert restored == self.project.train
        self.project.train = restored

    @invariant()
    def nothing_is_left_half_landed_in_silence(self):
        project, train = self.project, self.project.train
        landed = project.landed()
        on_the_way = {
            pull
            for it in train.landings
            for each in train.entries_in(it.candidate)
            for pull in each.pulls
        }
        on_the_way |= {pull for hold in train.branch_holds for pull in hold.owed} | self.given_up
        for pull in landed & project.units.keys():
            unit = project.units[pull]
            assert unit.pulls | set(unit.follows) <= landed | on_the_way, "3 and 5"

    @invariant()
    def no_command_is_lost_or_run_twice(self):
        project = self.project
        merged = [merge.pull for part in project.moves for merge in part.merges]
        assert len(merged) == len(set(merged))
        queued = {pull for entry in project.train.entries for pull in entry.pulls}
        left = (EventKind.DROPPED, EventKind.STRANDED)
        told = {
            pull
            for it in project.events
            if it.kind in left
            for each in it.entries
            for pull in each.pulls
        }
        assert project.units.keys() <= queued | told | set(merged), "7"

    @invariant()
    def strangers_are_never_stacked(self):
        lineup = order_queue(self.project.train, self.project.targets)
        for entry in lineup.order:
            *ahead, _ = stack = lineup.prefix(entry.id)
            for at, each in enumerate(ahead):
                assert any(
                    self.share_a_line(each, it)
                    or each.pulls & set(it.follows)
                    or (it.plan and it.plan == each.plan)
                    for it in stack[at + 1 :]
                )

    def share_a_line(self, one, other):
        project = self.project

        def is_free(entry):
            """Whether it has only its files to keep it in line."""
            alone = len(entry.branches) == len(entry.members) and not entry.plan
            fixed = entry.touches_all or entry.partly_landed or entry.branches & {*project.gated}
            return alone and not fixed and entry.id not in project.train.landing_entries

        shared = one.branches & other.branches
        if is_free(one) and is_free(other) and shared <= {*project.scoped}:
            return shared and project.touched(one.pulls) & project.touched(other.pulls)
        return shared

    def teardown(self):
        if not hasattr(self, "project"):
            return
        project = self.project
        project.unready.clear()
        project.train = replace(project.train, freezes=())
        for _ in range(200):
            before = project.train
            for entry in project.train.entries:
                project.keep(queueing.retry(project.train, entry.id))
            project.drain()
            project.now += timedelta(seconds=1)
            project.drain()
            self.sign_all()
            queued = {
                pull for entry in project.train.entries if entry.place for pull in entry.pulls
            }
            for pull in {
                pull for hold in project.train.branch_holds for pull in hold.owed
            } - queued:
                self.given_up.add(pull)
                project.keep(queueing.release_holds(project.train, [pull], "maintainer"))
            if project.train == before:
                break
        self.every_good_unit_has_landed()

    def every_good_unit_has_landed(self):
        project = self.project
        landed = project.landed()
        assert not landed & project.bad
        assert not project.train.candidates
        for unit in project.units.values():
            clashes = any(
                pair & unit.pulls and pair - unit.pulls <= landed for pair in project.conflicts
            )
            excused = unit.pulls & (project.bad | self.given_up) or clashes
            if not excused and landed.issuperset(unit.follows):
                assert unit.pulls <= landed


class ScopedMachine(TrainMachine):
    """Every branch has scopes, and runs end one at a time, so that units overtake often."""

    @initialize(
        slots=st.integers(1, 3),
        gated=st.sampled_from([(), (), [LIB]]),
        one_by_one=rarely,
        retries=st.integers(0, 1),
    )
    def start(self, slots, gated, one_by_one, retries):
        super().start(slots, gated, one_by_one, False, {"retries": retries}, list(CHANNELS))

    @rule(
        files=st.lists(folders, min_size=4, max_size=4),
        bad=rarely,
        pushed=st.one_of(st.none(), folders),
        turns=st.lists(index, max_size=4),
    )
    def race(self, files, bad, pushed, turns):
        project, shapes = self.project, [([APP], False), ([APP], bad), ([APP], False)]
        self.add(shapes, [], False, Priority.NORMAL, False, False, False, files, None)
        project.settle()
        if pushed:
            project.push(APP, pushed)
        for at in turns:
            project.settle()
            if project.running:
                project.answer(pick(project.running, at))


TestScopedMachine = ScopedMachine.TestCase
TestScopedMachine.settings = settings(
    max_examples=30, stateful_step_count=20, phases=[Phase.generate]
)
TestTrainMachine = TrainMachine.TestCase
# Shrinking a long run takes minutes, and the run itself is readable enough.
TestTrainMachine.settings = settings(
    max_examples=100, stateful_step_count=40, phases=[Phase.generate]
)
