"""Bugs to plant in the running bot, to show that the simulation can fail."""

from dataclasses import dataclass, replace
from pkgutil import resolve_name
from unittest import mock

from tests.simulation.oracle.marks import QUEUE_LABEL
from tests.simulation.oracle.truth import Rule
from tests.simulation.script import AT_ONCE, Cue, Script, Step
from tests.simulation.writing import write


@dataclass(frozen=True)
class Bug:
    what: str
    target: str
    """A function, by name, so that a plant which has lost its place stops no other story."""
    spoil: object
    """Its stand-in, which is given the sound one first."""
    breach: str
    """How the oracle's complaint must begin."""
    story: Script
    """One that meets the bug. A change to `writing.py` may call for another seed."""

    def planted(self):
        sound = resolve_name(self.target)
        return mock.patch(self.target, lambda *args, **named: self.spoil(sound, *args, **named))


def _pending_passes(together, verdicts):
    verdict = together(verdicts)
    outcomes = type(verdict.outcome)
    return type(verdict)(outcomes.PASSED) if verdict.outcome is outcomes.PENDING else verdict


def _rules_not_pinned(broken, *args):
    cause = broken(*args)
    return None if cause and cause.code.name in ("RULES_CHANGED", "HEAD_MOVED") else cause


def _always(answer):
    async def give(*_):
        return answer

    return give


async def _forced(push, run, part):
    mirror, ref = run.context.resolver.mirror(part.branch.repo), f"refs/heads/{part.branch.name}"
    tip = (await mirror.remote_refs(ref))[ref]
    await resolve_name("bot.git.pushes.push")(mirror, ref, part.commit, tip, rewind=True)
    return await push(run, replace(part, base=tip))


def _rest_forgotten(interrupted, *args, **named):
    update = interrupted(*args, **named)
    return replace(update, train=replace(update.train, entries=(), branch_holds=()))


def _batch_blamed(judge_failure, train, candidate, *args):
    update = judge_failure(train, candidate, *args)
    cause = candidate.verdict.cause
    drop = resolve_name("rules.train.queueing.drop")
    for entry in update.train.entries:
        update = update.then(lambda later, entry=entry: drop(later, entry, cause))
    return update


async def _not_compared(_, merge, pull, commit):
    return commit


async def _comments_read_last(read, reader, context, questions):
    questions = set(questions)
    late = {it for it in questions if type(it).__name__ == "UnreadComments"}
    await read(reader, context, questions - late)
    await read(reader, context, late)


def _any_poster(judge, branch, required, *args, **named):
    return judge(branch, [replace(it, app=0) for it in required], *args, **named)


def _story(natures, *steps, rules=(), **settings):
    opening = [
        Step("open", (ref, change, nature, "main", False, False))
        for change, (ref, nature) in enumerate(natures.items(), start=1)
    ]
    opening += [Step("describe", (rule,)) for rule in rules]
    return Script(0, opening=tuple(opening), steps=steps, **settings)


_ADD, _CI = Step("command", ("vllm#2", "add")), Step("finish_ci", ("all",))
_UNIT = Rule("take", "vllm#2", "b12x#2"), Rule("needs", "vllm#2", "b12x#2")
_AT_COMMENTS = Cue("before", "train github GET .*/issues/comments$")
_RELEASE = Step("ask_for_release", ("canonical", "v1", "committer"))
_HOLD = "declare", (Rule("hold", "vllm#2"),)


def _during_ci(*steps, **settings):
    return _story({"vllm#2": "new"}, _ADD, Step("wait"), *steps, _CI, slow_ci=True, **settings)


BUGS = {
    "pending": Bug(
        "A check that is still running counts as a pass.",
        "rules.train.verdicts.worst_verdict",
        _pending_passes,
        "guarantee 1",
        _story({"vllm#2": "new"}, _ADD, slow_ci=True),
    ),
    "tree": Bug(
        "What GitHub's API has merged is not compared with what was tested.",
        "bot.work.train.merge_api.ApiMerge._verify",
        _not_compared,
        "guarantee 1",
        _story(
            {"vllm#2": "new"},
            Step("commit", ("vllm", "main"), Cue("before", "train github PUT")),
            _ADD,
            by_api=True,
        ),
    ),
    "pins": Bug(
        "A new head or a changed rule does not drop an entry.",
        "rules.train.pins._check_pin",
        _rules_not_pinned,
        "guarantee 2",
        _story({"vllm#2": "new"}, _ADD, Step("push", ("vllm#2", False)), slow_ci=True),
    ),
    "last-look": Bug(
        "The train lands on its copies, without reading comments again.",
        "rules.train.gate.outdated_rules",
        lambda *_: [],
        "guarantee 2",
        _during_ci(Step("lose_webhooks", (1,)), Step(*_HOLD)),
    ),
    "read-order": Bug(
        "Reviews are read before comments, and not last.",
        "bot.work.train.facts.FactReader.read",
        _comments_read_last,
        "guarantee 2",
        _during_ci(
            Step("lose_webhooks", (1,), _AT_COMMENTS),
            Step("review", ("vllm#2", "REQUEST_CHANGES"), _AT_COMMENTS),
        ),
    ),
    "second-try": Bug(
        "A push that has failed is repeated without asking the gate.",
        "bot.work.train.ref_updates.BranchMove.is_merging",
        lambda *_: True,
        "guarantee 2",
        _during_ci(
            Step("refuse_landings", (502, 1)), Step(*_HOLD, Cue("before", "train git land"))
        ),
    ),
    "access": Bug(
        "A command outlasts its author's access.",
        "rules.train.gate._check_command",
        lambda *_: None,
        "guarantee 2",
        _story(
            {"vllm#2": "new"},
            Step("command", ("vllm#2", "add", "committer")),
            Step("take_access", ("committer",)),
            slow_ci=True,
        ),
    ),
    "poster": Bug(
        "Anyone's status meets a check that protection gives to one App.",
        "rules.train.verdicts.judge_checks",
        _any_poster,
        "guarantee 1",
        _during_ci(Step("forge", ("vllm#2",)), pinned=True),
    ),
    "reviews": Bug(
        "The App's bypass lets it land what nobody has approved.",
        "rules.train.approvals.find_review_waits",
        lambda *_: (),
        "guarantee 2",
        _story({"vllm#2": "new"}, _ADD, protection="ruleset"),
    ),
    "order": Bug(
        "Consumers land before their providers.",
        "rules.train.landing.landing_order",
        lambda sound, entries: sound(entries)[::-1],
        "guarantee 3",
        _story({"vllm#2": "new", "b12x#2": "new"}, _ADD, rules=_UNIT),
    ),
    "force": Bug(
        "The lease of a push is on the tip as it is now, not on the one that was tested.",
        "bot.work.train.ref_updates._push",
        _forced,
        "guarantee 4",
        _during_ci(
            Step("commit", ("vllm", "main"), Cue("before", "train github GET .*/reviews", 2))
        ),
    ),
    "halfway": Bug(
        "A landing whose second branch has moved is given up in silence.",
        "rules.train.landing.record_interruption",
        _rest_forgotten,
        "guarantee 5",
        _story(
            {"vllm#2": "new", "b12x#2": "new"},
            Step("commit", ("vllm", "main"), Cue("after", "train git land")),
            _ADD,
            rules=_UNIT,
        ),
    ),
    "blame": Bug(
        "A unit that fails takes those behind it along.",
        "rules.train.scheduler.handle_failure",
        _batch_blamed,
        "guarantee 6",
        _story(
            {"vllm#2": "bad", "vllm#3": "new"},
            _ADD,
            Step("command", ("vllm#3", "add"), AT_ONCE),
            slow_ci=True,
        ),
    ),
    "resend": Bug(
        "A reply that may have been sent is sent again without looking.",
        "bot.work.outbox._was_sent",
        _always(False),
        "guarantee 7",
        _story(
            {"vllm#2": "new"},
            Step("fail_after_effect", ("POST .*/comments$", 502, 1)),
            Step("command", ("vllm#2", "help")),
        ),
    ),
    "stale": Bug(
        "A verdict forgets which tips it read, so a push does not refresh it.",
        "rules.checks.context.CheckContext.tip",
        lambda _, context, branch: context.snapshot.tip(branch),
        "check",
        write(1406),
    ),
    "twins": Bug(
        "A twin takes on none of its original's rules.",
        "rules.checks.lineage._across_twins",
        lambda *_: (),
        "check",
        write(23),
    ),
    "unlabel": Bug(
        "Removing the label does not cancel.",
        "rules.train.gate._check_label",
        lambda *_: None,
        "guarantee 7",
        _story(
            {"vllm#2": "new"},
            Step("label", ("vllm#2", QUEUE_LABEL)),
            Step("unlabel", ("vllm#2", QUEUE_LABEL)),
            slow_ci=True,
        ),
    ),
    "proof": Bug(
        "A policy trusts a label, whoever set it.",
        "rules.train.policy_proof.LiveProof.of_label",
        lambda *_: True,
        "request",
        _story(
            {"vllm#2": "new"},
            Step("label", ("vllm#2", "automerge", "triager")),
            policies=("by-label",),
        ),
    ),
    "scopes": Bug(
        "A run still counts after a file outside all scopes has changed.",
        "rules.train.overtaking.overlap",
        lambda sound, own, other: bool(other) and sound(own, other),
        "guarantee 1",
        _during_ci(Step("commit", ("vllm", "main")), scopes=(("a", ("c1/",)), ("b", ("c2/",)))),
    ),
    "retries": Bug(
        "A unit is dropped with one of its retries left.",
        "rules.train.retries.retries_for",
        lambda sound, *args: sound(*args) - 1,
        "guarantee 6",
        _story({"vllm#2": "bad"}, _ADD, retries=2),
    ),
    "sync": Bug(
        "The pull requests of a sync do not name each other.",
        "bot.report.rule_block.unit_rules",
        lambda *_: "",
        "proposal",
        _story(
            {"vllm#2": "new", "b12x#2": "new"},
            *(Step("merge", (ref, "merge")) for ref in ("vllm#2", "b12x#2")),
            Step("ask_for_sync", ("author",)),
            Step("command", ("vllm#100", "add")),
        ),
    ),
    "release": Bug(
        "A tip that was pushed by hand is released on the results of an earlier one.",
        "bot.work.releases.tips.judge_tip_ci",
        lambda *_: None,
        "release",
        _story({}, Step("test_tips", ("success",)), Step("commit", ("b12x", "main")), _RELEASE),
    ),
    "seen-tip": Bug(
        "A release takes a tip that came after its command.",
        "bot.work.releases.tips._saw_tip",
        _always(True),
        "release",
        _story(
            {},
            Step("crash"),
            replace(_RELEASE, when=AT_ONCE),
            Step("commit", ("b12x", "main"), AT_ONCE),
            Step("test_tips", ("success",), AT_ONCE),
        ),
    ),
    "admin": Bug(
        "A forced unit lands though its author is no longer an admin.",
        "rules.train.gate.find_force_refusals",
        lambda *_: [],
        "guarantee 1",
        _story(
            {"vllm#2": "new"},
            Step("make_admin", ("committer", ("vllm",))),
            Step("command", ("vllm#2", "force CI is down", "committer")),
            Step("give_access", ("committer",)),
            Step("review", ("vllm#2",)),
            approvals=1,
        ),
    ),
    "untested": Bug(
        "The queue goes on after a forced landing, with no test of the tip.",
        "rules.train.landing.pause_untested",
        lambda sound, train, tips, pulls: sound(train, {}, pulls),
        "guarantee 1",
        _story(
            {"vllm#2": "new", "vllm#3": "new"},
            Step("command", ("vllm#3", "force CI is down")),
            _ADD,
        ),
    ),
    "forget": Bug(
        "A forgotten override still waives its hold.",
        "bot.work.commands.overrides._ended",
        lambda _, records: records,
        "guarantee 2",
        _story(
            {"vllm#2": "new"},
            Step(*_HOLD),
            Step("override", ("vllm#2",)),
            _ADD,
            Step("forget_override", ("vllm#2",)),
            slow_ci=True,
        ),
    ),
    "ready": Bug(
        "A pull request is shown as ready without its approval.",
        "rules.train.head_waits.find_pull_waits",
        lambda *_: [],
        "status",
        _story({"vllm#2": "new"}, approvals=1),
    ),
    "blamed": Bug(
        "A head that has failed in the train is shown as ready.",
        "rules.train.departures.Departure.stands",
        lambda *_: False,
        "status",
        _story({"vllm#2": "bad"}, _ADD),
    ),
    "comment": Bug(
        "The status comment leaves out what the check says of reviews.",
        "bot.work.checks.comments.status_comment",
        lambda sound, status, *rest: sound(replace(status, reasons=()), *rest),
        "status",
        _story({"vllm#2": "new"}, _ADD, approvals=1),
    ),
}
