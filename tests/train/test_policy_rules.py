"""Policies as pure functions: what matches, what counts as proof, and what the config refuses."""

from dataclasses import replace
from datetime import timedelta

import pytest
from inline_snapshot import snapshot

from bot.report.problems import render_problem_line, render_valid_line
from rules.checks.verdicts import judge_pull
from rules.config.parser import parse_config
from rules.content import ChangedFiles, ChangedPaths, FileChange, Unreadable
from rules.facts import Facts
from rules.keys import Branch
from rules.membership import RepoConfigFile, membership_of
from rules.project import Repo
from rules.pulls import BranchPush, LabelEvent, Retarget
from rules.train import questions as q
from rules.train.candidates import Candidate, CandidatePart, PullMerge
from rules.train.entries import QueueEntry
from rules.train.gate import Proceed, Stale, may_land
from rules.train.gate_input import GateInput
from rules.train.order import order_queue
from rules.train.pins import pin_unit, read_pull_facts
from rules.train.policies import apply_policies, with_policy_findings
from rules.train.protection import ReviewRules
from rules.train.queueing import add, apply_readiness
from rules.train.reviews import Review
from rules.train.state import Train
from tests.checks.model import REPO
from tests.train.fake_project import NOW
from tests.train.test_may_land import ALL_IS_WELL, IT, MAIN, MODEL, PROTECTION, PULL, TIP, Answers

HEAD, BOT, APP = PULL.head, "merge-train[bot]", "renovate[bot]"
FORK = {"head_branch": Branch(9, "patch"), "fork": "eve/app", "author": "eve"}
UNKNOWN = q.Unknown(REPO, "pulls")


def at(second):
    return NOW + timedelta(seconds=second)


def pushes(*pushers, first=None):
    """Ten seconds apart, from second 0. The last is of the head."""
    tips = [first, *(f"old{n}" for n in range(len(pushers) - 1)), HEAD]
    made = (BranchPush(tips[n], tips[n + 1], at(10 * n), by) for n, by in enumerate(pushers))
    return {q.PushesTo: tuple(made)[::-1]}


def labelled(*setters, second=5, added=True):
    return {q.LabelEventsOf: tuple(LabelEvent(1, "go", added, by, at(second)) for by in setters)}


def project(policies, answers=None, files=("src/a",), usual=2, **pull):
    config = (
        "channels: {canonical: {branches: main}, beta: {branches: beta}}\n"
        f"train: {{approvals: {usual}}}\napps: ['{APP}', '{BOT}']\npolicies: [{policies}]"
    )
    membership = membership_of(REPO, [RepoConfigFile(Repo(REPO, "acme/app", "main"), config)])
    assert not membership.problems
    pull = replace(PULL, **{"author": "ann", "labels": frozenset(["Go"]), **pull})
    changed = files and tuple(FileChange(path, None, "blob", None, "100644") for path in files)
    known = {
        **ALL_IS_WELL,
        **{q.MayWrite(REPO, login): False for login in ("eve", "triager")},
        q.PullOf: pull,
        q.OwnLogin: BOT,
        q.RetargetsOf: (),
        ChangedFiles: Unreadable("tree") if files is None else changed,
        ChangedPaths: frozenset(files or ()),
        **pushes(pull.author),
        **labelled("bob"),
        **(answers or {}),
    }
    state = replace(MODEL.snapshot, membership=membership, pulls={IT: pull})
    return state, judge_pull(state, IT, Facts(Answers(known))), Facts(Answers(known))


def applied(*given, **more):
    return apply_policies(*project(*given, **more))


def held(verdict):
    return [it.policy.hold for it in verdict.blockers if it.code == "policy_hold"]


@pytest.mark.parametrize(
    ("when", "given", "restricts", "allows"),
    [
        ("labels: 'g?'", {}, True, True),
        ("labels: [stop, go], authors: ANN", {}, True, True),
        ("labels: go, authors: bob", {}, False, False),
        ("authors: 'dependabot[bot]'", {"author": "dependabot[bot]"}, True, True),
        ("authors: 'dependabot[bot]'", {"author": "dependabott"}, False, False),
        ("channels: 'can*'", {}, True, True),
        ("channels: beta", {}, False, False),
        ("paths: docs/", {"files": ["docs/a", "docs/b/c"]}, True, True),
        ("paths: docs/", {"files": ["docs/moved", "src/moved"]}, True, False),
        ("paths: src", {}, True, True),
        ("paths: src/a", {}, True, True),
        ("paths: '*'", {}, False, False),
        ("paths: '**.js'", {"files": ["a.js", "src/b.js"]}, True, True),
        ("authors: '@ann'", {}, True, True),
        ("paths: docs/", {"files": ()}, False, False),
        ("paths: docs/", {"files": None}, True, False),
        ("not: {paths: docs/}", {}, True, True),
        ("not: {paths: docs/}", {"files": ["docs/a"]}, False, False),
        ("not: {paths: docs/}", {"files": ["docs/a", "src/a"]}, True, False),
        ("not: {paths: docs/}", {"files": None}, True, False),
        ("not: {labels: go}", {}, False, False),
        ("not: {labels: go}", {"answers": labelled("triager")}, True, False),
        ("not: {authors: ann}", {"answers": pushes("ann", "bob")}, True, False),
        ("not: {labels: go, authors: bob}", {}, True, True),
        ("not: [{labels: go}, {authors: bob}]", {}, False, False),
    ],
)
def test_a_restriction_is_touched_and_an_allowance_is_proven(when, given, restricts, allows):
    found = applied(f"{{when: {{{when}}}, hold: why, method: squash}}", **given)
    assert (bool(held(found.verdict)), bool(found.method)) == (restricts, allows)


@pytest.mark.parametrize(
    ("answers", "counts"),
    [
        pytest.param(labelled(APP), True, id="a named App"),
        pytest.param(labelled("other[bot]"), False, id="another App"),
        pytest.param(labelled(BOT), False, id="the bot, though it is named"),
        pytest.param(labelled("bob", "triager"), False, id="set last by triage"),
        pytest.param(labelled("bob", added=False), False, id="removed"),
        pytest.param(labelled(), False, id="no event yet"),
        pytest.param(pushes("eve", "eve"), False, id="an outsider's later head"),
        pytest.param(pushes("eve", "bob", APP), True, id="writers' later heads"),
        pytest.param(pushes("eve", "eve", "bob"), False, id="a writer's on an outsider's"),
        pytest.param(pushes("eve", BOT), False, id="the bot's later head"),
        pytest.param(pushes("eve", "eve") | labelled("bob", second=10), False, id="same second"),
        pytest.param(pushes("eve", "eve") | labelled("bob", second=11), True, id="set again"),
        pytest.param({q.PushesTo: ()}, False, id="no record of pushes"),
        pytest.param({q.RetargetsOf: (Retarget("eve", at(6)),)}, False, id="retargeted since"),
        pytest.param({q.RetargetsOf: (Retarget("eve", at(4)),)}, True, id="retargeted before"),
        pytest.param({q.RetargetsOf: (Retarget("bob", at(6)),)}, True, id="by a writer"),
    ],
)
def test_a_label_allows_only_what_a_writer_saw(answers, counts):
    found = applied("{when: {labels: go}, queue: true}", answers, **FORK)
    assert [it.code for it in found.verdict.findings] == ["policy" if counts else "policy_unproven"]


@pytest.mark.parametrize(
    ("answers", "counts"),
    [
        pytest.param(pushes("ann", "Ann"), True, id="all theirs"),
        pytest.param(pushes("ann", "bob", "ann"), False, id="one by another"),
        pytest.param(pushes("bob", "ann"), False, id="created by another"),
        pytest.param(pushes("ann", first="older"), False, id="the record ends early"),
        pytest.param({q.PushesTo: pushes("ann", "ann")[q.PushesTo][1:]}, False, id="it lags"),
        pytest.param({q.PushesTo: pushes(*["ann"] * 3)[q.PushesTo][::2]}, False, id="a gap"),
    ],
)
def test_an_author_is_trusted_only_with_every_push(answers, counts):
    assert bool(applied("{when: {authors: ann}, queue: true}", answers).actions.queue) == counts


def test_on_the_check_an_unreadable_record_allows_nothing_and_lifts_no_hold():
    policies = "{when: {labels: go}, queue: true}, {when: {not: {labels: go}}, hold: why}"
    verdict = with_policy_findings(*project(policies, {q.LabelEventsOf: UNKNOWN}))
    assert [it.code for it in verdict.findings] == ["policy_hold", "policy_unknown"]


def test_every_hold_binds_and_the_first_priority_and_method_win():
    found = applied(
        "{when: {title: '*itl*'}, hold: one}, {hold: two}, {when: {paths: x}, priority: low},"
        "{when: {labels: go}, priority: high, method: rebase}, {priority: low, method: squash}"
    )
    assert held(found.verdict) == ["one", "two"]
    assert (found.actions.priority.priority, found.method) == ("high", "rebase")


@pytest.mark.parametrize(
    ("files", "protection", "count"),
    [
        (["src/a"], 0, 2),
        (["docs/a"], 0, 0),
        (["docs/a"], 1, 1),
        (["docs/a", "src/a"], 0, 2),
        (["docs/a", "docs/api/a"], 0, 1),
        (["docs/a", "docs/keys/a"], 0, 3),
        (["src/a", "docs/keys/a"], 0, 3),
    ],
)
def test_the_highest_count_of_approvals_wins_and_protection_is_the_floor(files, protection, count):
    policies = ", ".join(
        f"{{when: {{paths: {path}}}, approvals: {number}}}"
        for path, number in (("docs/", 0), ("docs/api/", 1), ("docs/keys/", 3))
    )
    answers = {
        q.ProtectionOf: replace(PROTECTION, reviews=ReviewRules(protection)),
        q.ReviewsOn: (),
    }
    decision, _ = gate(policies, answers, files=files, usual=2, by_policy=False)
    assert (0 if isinstance(decision, Proceed) else decision.cause.count) == count


def gate(policies, answers, by_policy=True, usual=0, **given):
    open_branch = {q.ProtectionOf: replace(PROTECTION, reviews=ReviewRules()), q.ReviewsOn: ()}
    state, verdict, facts = project(policies, open_branch | answers, usual=usual, **given)
    seen = read_pull_facts(state, verdict, facts)
    members = tuple(replace(it, times_closed=0) for it in pin_unit([seen]))
    entry = QueueEntry(1, members, "canonical", BOT, NOW, place=1, by_policy=by_policy)
    merge = PullMerge(entry.id, IT, HEAD, "merged", "tree")
    part = CandidatePart(MAIN, TIP, merge.commit, merge.tree, (merge,), frozenset(["ci"]))
    candidate = Candidate(1, "merge-train/canonical/1", (entry.id,), (part,), pushed_at=NOW)
    given = GateInput(state, Train((entry,), (candidate,)), {IT: seen}, NOW, {REPO: ["merge"]}, {})
    return may_land(given, [entry], candidate, facts), given


ALL, BY_LABEL = "{queue: true}", "{when: {labels: go}, queue: true}"
APPROVED = {q.ReviewsOn: (Review("bob", "APPROVED", HEAD, at=at(5)),)}


@pytest.mark.parametrize(
    ("policies", "answers", "pull", "outcome"),
    [
        (ALL, {}, {}, "lands"),
        (ALL, {}, FORK, "approvals"),
        (ALL, {}, {"author": "eve"}, "approvals"),
        (ALL, {}, {"author": BOT}, "approvals"),
        (ALL, {}, FORK | {"author": "ann"}, "lands"),
        (ALL, pushes("eve"), FORK | {"author": "ann"}, "approvals"),
        (ALL, APPROVED, FORK, "lands"),
        (ALL, {q.ReviewsOn: (Review("bob", "APPROVED", "old0"),)}, FORK, "fresh_approval"),
        (ALL, APPROVED | {q.RetargetsOf: (Retarget("eve", at(6)),)}, FORK, "approvals"),
        ("{when: {authors: 'e*'}, queue: true}", {}, FORK, "approvals"),
        ("{when: {authors: eve}, queue: true}", {}, FORK, "lands"),
        (f"{ALL}, {BY_LABEL}", {}, FORK, "lands"),
        ("", {}, {}, "policy_lapsed"),
        (BY_LABEL, labelled("triager"), {}, "policy_lapsed"),
        (BY_LABEL, labelled(), {}, "stale"),
        (BY_LABEL, {q.PushesTo: ()}, {}, "stale"),
        (BY_LABEL, {q.LabelEventsOf: UNKNOWN}, {}, "stale"),
        ("{when: {paths: src/}, queue: true}", {}, {"files": None}, "stale"),
        (ALL, {q.PullOf: replace(PULL, labels=frozenset(["Go"]), title="WIP: it")}, {}, "stale"),
        (f"{ALL}, {{when: {{not: {{labels: go}}}}, hold: x}}", labelled("triager"), {}, "blocked"),
    ],
)
def test_the_gate_judges_what_a_policy_queued_again(policies, answers, pull, outcome):
    decision, _ = gate(policies, answers, **pull)
    assert (
        {Proceed: "lands", Stale: "stale"}.get(type(decision)) or decision.cause.code
    ) == outcome


@pytest.mark.parametrize(
    ("policy", "commanded", "order"),
    [("high", "normal", [1, 2]), ("low", "normal", [2, 1]), ("high", "low", [2, 1])],
)
def test_a_policys_priority_orders_the_queue_unless_a_command_gave_one(policy, commanded, order):
    decision, given = gate(f"{{priority: {policy}}}", {}, by_policy=False)
    (entry,) = given.train.entries
    other = replace(entry, id=2, place=0 if policy == "high" else 2)
    train = Train((replace(entry, priority=type(entry.priority)(commanded)), other))
    train = apply_readiness(train, decision.readiness).train
    targets = {MAIN: given.target(MAIN, Facts(Answers(ALL_IS_WELL)))}
    assert [it.id for it in order_queue(train, targets).order] == order


def test_a_command_takes_over_what_a_policy_queued():
    train = gate(ALL, {})[1].train
    commanded = replace(train.entries[0], by="ann", by_policy=False)
    assert add(train, [commanded]).train.entries == (commanded,)


@pytest.mark.parametrize(
    "when",
    [
        *("paths: '!docs/'", "paths: '^docs/'", "paths: '.*md$'", "paths: '*.{js,ts}'"),
        *("paths: 'docs**'", "authors: '@acme/team'", "authors: 'ann, bob'", "title: '^WIP'"),
    ],
)
def test_another_tools_syntax_is_refused_as_it_would_hold_nothing(when):
    (problem,) = parse_config(f"policies: [{{when: {{{when}}}, hold: why}}]").problems
    assert f"Replace `{when.split(chr(39))[1]}`." in render_problem_line("config", problem)


def test_lint_gives_the_line_and_the_fix():
    text = """\
channels: {main: {branches: main}}
policies:
  - when: {title: "docs:*"}
    queue: true
  - {when: {not: {title: "*DNM*"}}, priority: high}
  - {when: {paths: keys/, not: {title: "*typo*"}}, hold: keys}
  - {when: {not: {title: "*typo*"}}, approvals: 3}
  - {when: {labels: urgent}}
  - {when: {label: urgent}, queue: true}
  - {when: {authors: }, queue: true}
  - {when: {labels: []}, queue: true}
  - {when: {not: {}}, queue: true}
  - {when: , queue: true}
  - {when: {channels: mian}, hold: true}
  - {when: {channels: "release-*"}, hold: true}
  - {when: {labels: major}, queue: false}
"""
    lowered = "train: {approvals: 2}\npolicies: [{when: {title: 'docs:*'}, approvals: 1}]"
    problems = [*parse_config(text).problems, *parse_config(lowered).problems]
    assert [render_problem_line("config", it) for it in problems] == snapshot(
        [
            "config:3: A title never allows anything, as its author can change it, so this policy cannot have `queue`. Match a label instead. To block by a title, write a `hold` on the title alone.",
            "config:5: A title never allows anything, as its author can change it, so this policy cannot have `priority: high`. Match a label instead. To block by a title, write a `hold` on the title alone.",
            "config:6: A title never allows anything, as its author can change it, so this policy cannot have `not: {title: ...}`. Match a label instead. To block by a title, write a `hold` on the title alone.",
            "config:7: A title never allows anything, as its author can change it, so this policy cannot have `not: {title: ...}`. Match a label instead. To block by a title, write a `hold` on the title alone.",
            "config:8: This policy does nothing. Add `queue`, `hold`, `priority`, `approvals`, `method` or `port`.",
            "config:9: Unknown key `label` in `policies.when`. Did you mean `labels`?",
            "config:10: `policies.when.authors` is empty. Give it a value, or remove it.",
            "config:11: `policies.when.labels` is empty. Give it a value, or remove it.",
            "config:12: `policies.when.not` is empty. Give it a value, or remove it.",
            "config:13: `policies.when` is empty. Give it a value, or remove it.",
            "config:14: There is no channel `mian`, which `policies.when.channels` names. Did you mean `main`?",
            "config:15: There is no channel `release-*`, which `policies.when.channels` names. Use `main`.",
            "config:16: `queue: false` stops no other policy. Remove it, and put the exception under `not` in the policy that queues, or write a `hold`.",
            "config:2: A title never allows anything, as its author can change it, so this policy cannot have `approvals: 1`. Match a label instead. To block by a title, write a `hold` on the title alone.",
        ]
    )


def test_a_title_may_restrict():
    text = """\
policies:
  - {when: {title: "*DNM*"}, hold: true, priority: low, approvals: 2}
  - {when: {not: {title: ["feat: *", "fix: *"]}}, hold: its title has no type}
"""
    assert render_valid_line("config", parse_config(text).value) == snapshot(
        "config is valid: 1 repository, 1 channel, 0 rules, 2 policies."
    )
