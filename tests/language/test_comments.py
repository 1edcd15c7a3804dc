from datetime import date

import pytest

from bot.report.problems import explain_problem
from rules.language import commands as c
from rules.language.comments import ParsedComment, contains_command, parse_comment
from rules.language.syntax import SYNTAXES
from rules.vocabulary import Reference, RuleKind
from tests.language.scopes import VLLM, brief


def pr(number, repo=None):
    return Reference(repo, number)


def command_of(text):
    comment = parse_comment(f"/merge-train {text}", VLLM)
    assert comment.problems == ()
    [request] = comment.requests
    return request.command


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("needs b12x#454 and b12x#455", ["needs b12x#454", "needs b12x#455"]),
        ("Depends on: #1", ["needs #1"]),
        ("after #97 in beta: shares a file", ["after #97 in beta (shares a file)"]),
        ("take #950 with #928", ["#950 take_with #928"]),
        ("take #1, #2 with b12x#3", ["#1 take_with b12x#3", "#2 take_with b12x#3"]),
        ("take b12x#1 with #2 because it crashes", ["b12x#1 take_with #2 (it crashes)"]),
        ("take with #928", ["take_with #928"]),
        ("take-with #928", ["take_with #928"]),
        ("twin #9 (adapted: API)", ["twins #9 adapted (API)"]),
        ("twin none (beta only)", ["twins (beta only)"]),
        ("pairs_with docker#116", ["pairs_with docker#116"]),
        ("hold", ["hold"]),
        ("hold #12 broke this", ["hold (#12 broke this)"]),
        ('hold in beta "too slow"', ["hold in beta (too slow)"]),
        ("landed 1234567", ["landed_as @1234567"]),
        ("landed as `4BACD509` in beta", ["landed_as @4bacd509 in beta"]),
        ("landed vllm@4bacd509", ["landed_as vllm@4bacd509"]),
        ("#961 needs b12x#454", ["#961 needs b12x#454"]),
        ("@4bacd509 supersedes #96", ["@4bacd509 supersedes #96"]),
        ("#12 hold slow", ["#12 hold (slow)"]),
    ],
)
def test_rule_commands_give_declarations(text, expected):
    assert [brief(rule) for rule in command_of(text).rules] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", c.AddCommand()),
        ("ADD.", c.AddCommand()),
        ("with-needs", c.AddCommand(with_needs=True)),
        (
            "add hotfix, priority: High 4BACD509",
            c.AddCommand(False, c.Priority.HIGH, True, "4bacd509"),
        ),
        ("priority=low", c.AddCommand(priority=c.Priority.LOW)),
        ("4bacd509", c.AddCommand(head="4bacd509")),
        ("`4bacd509`", c.AddCommand(head="4bacd509")),
        ("cancel", c.CancelCommand()),
        ("retry 1234567", c.RetryCommand("1234567")),
        ("try --with-needs", c.TryCommand(with_needs=True)),
        ("freeze cutting a release", c.FreezeCommand("cutting a release")),
        ("freeze for the release", c.FreezeCommand("for the release")),
        ("freeze Beta: release", c.FreezeCommand("release", "beta")),
        ("freeze better safe than sorry", c.FreezeCommand("better safe than sorry")),
        ("unfreeze", c.UnfreezeCommand()),
        ("unfreeze beta", c.UnfreezeCommand("beta")),
        ("sign off gpu", c.SignOffCommand("gpu")),
        ('sign-off "Rebuild the image"', c.SignOffCommand("Rebuild the image")),
        ("port", c.PortCommand()),
        ("port to canonical", c.PortCommand(("canonical",))),
        ("port `release/1.1`, Beta and 1.2.", c.PortCommand(("release/1.1", "beta", "1.2"))),
        ("rotate", c.RotateCommand()),
        ("rotate Beta from `beta/1`", c.RotateCommand("beta", "beta/1")),
        ("rotate from old", c.RotateCommand(None, "old")),
        ("override never released", c.OverrideCommand("never released")),
        ("unhold", c.UnholdCommand()),
        ("unhold #3", c.UnholdCommand((pr(3),))),
        ("forget", c.ForgetCommand()),
        ("forget b12x#4", c.ForgetCommand(targets=(pr(4, "b12x"),))),
        ("forget hold", c.ForgetCommand(kind=RuleKind.HOLD)),
        ("forget twin none", c.ForgetCommand(kind=RuleKind.TWINS)),
        ("forget needs #4", c.ForgetCommand((), RuleKind.NEEDS, (pr(4),))),
        ("forget #3 needs #4", c.ForgetCommand((pr(3),), RuleKind.NEEDS, (pr(4),))),
        ("forget take #3 with #4", c.ForgetCommand((pr(3),), RuleKind.TAKE_WITH, (pr(4),))),
        ("plan canonical", c.PlanCommand("canonical")),
        ("adopt", c.AdoptCommand()),
        ("run", c.RunCommand()),
        ("audit", c.AuditCommand()),
        ("audit since 2026-03-31", c.AuditCommand(None, date(2026, 3, 31))),
        ("audit beta since `2026-03-31`.", c.AuditCommand("beta", date(2026, 3, 31))),
        ("note slow on SM120", c.NoteCommand("slow on SM120")),
        ("note b12x#4: see #5", c.NoteCommand("see #5", pr(4, "b12x"))),
        ("status", c.StatusCommand()),
        ("--help", c.HelpCommand()),
    ],
)
def test_commands_are_typed(text, expected):
    assert command_of(text) == expected


@pytest.mark.parametrize("syntax", SYNTAXES, ids=lambda syntax: syntax.name)
def test_each_example_runs_its_command_and_only_questions_are_free(syntax):
    [request] = parse_comment(f"/merge-train {syntax.example}", VLLM).requests
    assert request.name == syntax.name
    assert request.needs_write == (syntax.name not in ("help", "status"))


@pytest.mark.parametrize(
    ("body", "code", "suggestion"),
    [
        ("/merge-train neds #1", "unknown_command", "/merge-train needs"),
        ("/merge-train #1 supercedes #2", "unknown_command", "/merge-train supersedes"),
        ("/merge-train merge", "unknown_command", "/merge-train add"),
        ("/merge-train is wonderful", "unknown_command", ""),
        ("/merge-trian status", "unknown_command", "/merge-train"),
        ("/mergetrain", "unknown_command", "/merge-train"),
        ("/merge train", "unknown_command", "/merge-train"),
        ("/merge-train add with-need", "bad_argument", "with-needs"),
        ("/merge-train add high", "bad_argument", "priority=high"),
        ("/merge-train add #12", "bad_argument", ""),
        ("/merge-train #12", "bad_argument", ""),
        ("/merge-train #12 cancel", "bad_argument", ""),
        ("/merge-train cancel #12", "bad_argument", ""),
        ("/merge-train try hotfix", "bad_argument", ""),
        ("/merge-train hold #12", "bad_argument", "#12 hold"),
        ("/merge-train forget everything", "bad_argument", ""),
        ("/merge-train priority=hihg", "bad_choice", "high"),
        ("/merge-train hotfix hotfix", "repeated_argument", ""),
        ("/merge-train needs", "missing_reference", ""),
        ("/merge-train take #1 with", "missing_reference", ""),
        ("/merge-train needs 12", "bad_reference", "#12"),
        ("/merge-train needs b12x#1, #2", "ambiguous_reference", "b12x#2"),
        ("/merge-train landed #12", "not_a_commit", ""),
        ("/merge-train twin none", "missing_reason", ""),
        ("/merge-train override", "missing_argument", ""),
        ("/merge-train freeze beta", "missing_argument", ""),
        ("/merge-train freeze canonicl release", "unknown_channel", "canonical"),
        ("/merge-train rotate stable", "unknown_channel", ""),
        ("/merge-train #1-100 needs #101-200", "too_many_rules", ""),
        ("/merge-train status\n" * 21, "too_many_commands", ""),
    ],
)
def test_a_mistyped_command_gets_a_problem_and_a_suggestion(body, code, suggestion):
    comment = parse_comment(body, VLLM)
    assert contains_command(body)
    assert comment.requests == ()
    assert [(each.code, each.suggestion) for each in comment.problems] == [(code, suggestion)]


@pytest.mark.parametrize(
    "body",
    [
        "> /merge-train",
        "> Shall we?\n/merge-train",
        "`/merge-train`",
        "`a\n/merge-train\nb`",
        "```\n/merge-train\n```",
        "1. Type:\n   ```\n   /merge-train\n   ```",
        "    /merge-train",
        "\t/merge-train",
        "<!-- /merge-train -->",
        "<!--\n\n/merge-train\n\n-->",
        "a <!--\n/merge-train\n-->",
        "<pre>\n\n/merge-train\n\n</pre>",
        "<blockquote>\n/merge-train\n</blockquote>",
        "~~a\n/merge-train\nb~~",
        "Type /merge-train to land it",
        "- [ ] /merge-train",
        "[/merge-train](https://example.com)",
        "/merge-train/docs is the folder",
        "/merge",
        "/milestone v1",
    ],
)
def test_quoted_commands_never_run(body):
    assert not contains_command(body)
    assert parse_comment(body, VLLM) == ParsedComment()


def test_commands_run_in_order_among_prose():
    body = "\ufeff> old\r\n\r\nYes.\r\n/merge-train\u00a0needs #1\r\n- a\r\n/Merge-Train\r\n---"
    requests = parse_comment(body, VLLM).requests
    assert [(each.name, each.line) for each in requests] == [("needs", 4), ("add", 6)]


def test_one_mistake_stops_the_whole_comment():
    comment = parse_comment("/merge-train neds #1\n/merge-train", VLLM)
    assert comment.requests == ()
    assert [problem.line for problem in comment.problems] == [1]


@pytest.mark.parametrize("rest", ["~~hold~~", "<sha>", "<!-- hold -->", "![a](b)"])
def test_a_command_whose_words_are_hidden_is_never_a_bare_add(rest):
    comment = parse_comment(f"/merge-train {rest}", VLLM)
    assert comment.requests == ()
    assert comment.problems


def test_too_many_targets_of_a_port_are_refused_with_the_limit():
    targets = " ".join(f"release/1.{number}" for number in range(21))
    (problem,) = parse_comment(f"/merge-train port {targets}", VLLM).problems
    assert explain_problem(problem) == (
        "`/merge-train port` goes past the limit of 20 entries. Remove some, or split it."
    )
