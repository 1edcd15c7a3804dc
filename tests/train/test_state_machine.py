"""Random rules, verdicts, pushes and commands against the pure train, watching its guarantees."""

from dataclasses import replace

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
from tests.train.yard import APP, APP_BETA, CHANNELS, DOCS, GREEN, LIB, NOW, Yard, red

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
index = st.integers(0, 50)
rarely = st.sampled_from([False, False, False, True])
STORED = TypeAdapter(Train)


def pick(items, at):
    items = list(items)
    return items[at % len(items)]


class WatchedYard(Yard):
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
            self.green |= {(part.branch, part.tree) for part in candidate.parts if part.merges}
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
        assert (part.branch, self.tree(part.commit)) in self.green, "1: only a tested tree"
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

    def keep(self, update):
        for event in update.events:
            if event.kind is EventKind.LANDING:
                self.check_intent(event)
            if event.kind in (EventKind.DROPPED, EventKind.STRANDED):
                self.check_blame(event)
        super().keep(update)

    def check_intent(self, event):
        frozen = {each.channel for each in self.train.freezes}
        owed = {pull for hold in self.train.holds for pull in hold.owed}
        held = {branch for hold in self.train.holds for branch in hold.branches}
        for entry in event.entries:
            assert entry.final or not entry.pulls & self.unready
            assert not entry.trial
            if not (entry.hotfix or entry.pulls & owed):
                assert not any(CHANNELS[branch] & frozen for branch in entry.branches)
                assert not entry.branches & held, "5: held for all but the rest and its mend"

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
    )
    def start(self, slots, gated, one_by_one, protected):
        self.yard = WatchedYard(
            slots=slots, gated=gated, batches=not one_by_one, reuses=not protected, timeout=0
        )
        self.given_up = set()

    @rule(
        shapes=st.lists(st.tuples(st.sampled_from(SHAPES), rarely), min_size=1, max_size=4),
        needs=st.lists(index, max_size=2),
        conflict=st.booleans(),
        priority=st.sampled_from(Priority),
        hotfix=rarely,
        trial=rarely,
        plan=rarely,
    )
    def add(self, shapes, needs, conflict, priority, hotfix, trial, plan):
        yard, units = self.yard, []
        known = list(yard.units)
        group = f"plan{yard.numbers}" if plan and not trial else None
        for branches, bad in shapes:
            if group and APP_BETA in branches:
                branches = [APP]
            wanted = [pick(known, at) for at in needs] if known and not trial and not units else []
            if group and units and needs:
                wanted = units[-1].pulls
            unit = yard.unit(
                *branches, needs=wanted, priority=priority, hotfix=hotfix, trial=trial, group=group
            )
            units.append(unit)
            if bad:
                yard.bad.add(unit.members[-1].pull)
            if not trial:
                yard.units |= dict.fromkeys(unit.pulls, unit)
                yard.asked |= {member.pull: member.head for member in unit.members}
        last = units[-1].members[0].pull
        rivals = [it for it in yard.units if it.repo == last.repo and it not in units[-1].pulls]
        if conflict and rivals:
            yard.conflicts.append({last, rivals[-1]})
        yard.keep(queueing.add(yard.train, units))

    @rule(steps=st.integers(1, 8))
    def take_steps(self, steps):
        for _ in range(steps):
            self.yard.step()

    def run_up_to_a_landing(self):
        yard = self.yard
        for turn in range(8):
            while yard.step():
                pass
            if yard.train.landings:
                return
            for candidate in yard.running:
                yard.answer(candidate)
            if turn % 2:
                self.sign_all()

    @precondition(lambda self: self.yard.train.entries)
    @rule(at=index, then=st.sampled_from(["push", "refuse", "go on"]))
    def move_a_branch(self, at, then):
        yard = self.yard
        self.run_up_to_a_landing()
        if not yard.train.landings:
            return
        intent = pick(yard.train.landings, at)
        yard.move(intent)
        if not (rest := landing.find_intent(yard.train, intent.candidate.id)):
            return
        branch = landing.next_part(rest).branch
        if then == "push":
            yard.push(branch)
        elif then == "refuse":
            yard.keep(
                landing.record_interruption(
                    yard.train, rest.candidate.id, Cause(ReasonCode.PUSH_REFUSED, branch)
                )
            )

    @precondition(lambda self: self.yard.running)
    @rule(
        at=index, outcome=st.sampled_from([None, None, None, CiStatus.CANCELLED, CiStatus.SILENT])
    )
    def ci_answers(self, at, outcome):
        candidate = pick(self.yard.running, at)
        verdict = outcome and red(candidate.parts[0].branch, outcome, ReasonCode.CHECKS_CANCELLED)
        self.yard.answer(candidate, None if candidate.probe else verdict)

    @rule(branch=st.sampled_from(list(CHANNELS)), rewind=rarely)
    def push_directly(self, branch, rewind):
        yard = self.yard
        tip = yard.tips[branch]
        if (
            rewind
            and tip != "root"
            and all(it.repo == 0 for it in yard.on(branch) - yard.content[yard.parent[tip]])
        ):
            yard.tips[branch] = yard.parent[tip]
        else:
            yard.push(branch)

    @precondition(lambda self: self.yard.train.entries)
    @rule(at=index, how=st.sampled_from(["cancel", "new head", "draft", "ready"]))
    def change_a_pull_request(self, at, how):
        yard = self.yard
        entry = pick(yard.train.entries, at)
        pull = entry.members[0].pull
        if how == "draft":
            yard.unready.add(pull)
        elif how == "ready":
            yard.unready.clear()
        elif how == "cancel":
            yard.keep(queueing.cancel(yard.train, pull, "maintainer"))
        else:
            yard.keep(
                queueing.apply_readiness(
                    yard.train, {entry.id: Readiness(broken=Cause(ReasonCode.HEAD_MOVED))}
                )
            )
        if not yard.train.entry(entry.id):
            yard.asked.pop(pull, None)
            self.given_up |= entry.pulls

    @rule(channel=st.sampled_from(["stable", "beta"]), on=st.booleans())
    def freeze(self, channel, on):
        train = self.yard.train
        if on:
            self.yard.keep(queueing.freeze(train, Freeze(channel, "maintainer", "release", NOW)))
        else:
            self.yard.keep(queueing.unfreeze(train, channel, "maintainer"))

    @rule()
    def sign_all(self):
        yard = self.yard
        for candidate in yard.train.candidates:
            if missing_sign_offs(yard.train, candidate, yard.targets):
                yard.signed |= {(it.branch, it.tree) for it in candidate.parts if it.merges}
                yard.keep(queueing.sign_off(yard.train, candidate, "gpu", "maintainer"))

    @rule()
    def time_passes(self):
        self.yard.wait(0)

    @rule()
    def restart(self):
        restored = STORED.validate_json(STORED.dump_json(self.yard.train))
        assert restored == self.yard.train
        self.yard.train = restored

    @invariant()
    def nothing_is_left_half_landed_in_silence(self):
        yard, train = self.yard, self.yard.train
        landed = yard.landed()
        on_the_way = {
            pull
            for it in train.landings
            for each in train.entries_in(it.candidate)
            for pull in each.pulls
        }
        on_the_way |= {pull for hold in train.holds for pull in hold.owed} | self.given_up
        for pull in landed & yard.units.keys():
            unit = yard.units[pull]
            assert unit.pulls | set(unit.follows) <= landed | on_the_way, "3 and 5"

    @invariant()
    def no_command_is_lost_or_run_twice(self):
        yard = self.yard
        merged = [merge.pull for part in yard.moves for merge in part.merges]
        assert len(merged) == len(set(merged))
        queued = {pull for entry in yard.train.entries for pull in entry.pulls}
        left = (EventKind.DROPPED, EventKind.STRANDED)
        told = {
            pull
            for it in yard.events
            if it.kind in left
            for each in it.entries
            for pull in each.pulls
        }
        assert yard.units.keys() <= queued | told | set(merged), "7"

    @invariant()
    def strangers_are_never_stacked(self):
        lineup = order_queue(self.yard.train, self.yard.targets)
        for entry in lineup.order:
            *ahead, _ = stack = lineup.stack(entry.id)
            for at, each in enumerate(ahead):
                assert any(
                    each.branches & it.branches
                    or each.pulls & set(it.follows)
                    or (it.group and it.group == each.group)
                    for it in stack[at + 1 :]
                )

    def teardown(self):
        if not hasattr(self, "yard"):
            return
        yard = self.yard
        yard.unready.clear()
        yard.train = replace(yard.train, freezes=())
        for _ in range(200):
            before = yard.train
            for entry in yard.train.entries:
                yard.keep(queueing.retry(yard.train, entry.id))
            yard.drain()
            self.sign_all()
            queued = {pull for entry in yard.train.entries if entry.place for pull in entry.pulls}
            for pull in {pull for hold in yard.train.holds for pull in hold.owed} - queued:
                self.given_up.add(pull)
                yard.keep(queueing.release_holds(yard.train, [pull], "maintainer"))
            if yard.train == before:
                break
        self.every_good_unit_has_landed()

    def every_good_unit_has_landed(self):
        yard = self.yard
        landed = yard.landed()
        assert not landed & yard.bad
        assert not yard.train.candidates
        for unit in yard.units.values():
            clashes = any(
                pair & unit.pulls and pair - unit.pulls <= landed for pair in yard.conflicts
            )
            excused = unit.pulls & (yard.bad | self.given_up) or clashes
            if not excused and landed.issuperset(unit.follows):
                assert unit.pulls <= landed


TestTrainMachine = TrainMachine.TestCase
# Shrinking a long run takes minutes, and the run itself is readable enough.
TestTrainMachine.settings = settings(
    max_examples=100, stateful_step_count=40, phases=[Phase.generate]
)
