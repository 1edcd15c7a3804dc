"""Which branches are channels, which can become one, and what a twin may quote."""

import re
from dataclasses import replace

import pytest

from bot.report.quotes import quote_description
from rules.checks.context import CheckContext
from rules.checks.snapshot import Snapshot
from rules.config.parser import parse_config
from rules.config.settings import CommitMessageSettings
from rules.facts import Facts
from rules.keys import Branch, PullKey
from rules.language.closing import closing_references
from rules.language.comments import parse_comment
from rules.language.descriptions import parse_description
from rules.language.references import NameScope
from rules.membership import RepoConfigFile, membership_of
from rules.project import Channel, Repo
from rules.pulls import Pull, PullState
from rules.rulebook.questions import Access, AccessOf
from rules.train.messages import trim_description
from rules.twins.jobs import prepare_job, twin_branch_for
from rules.twins.requests import TwinRequest, TwinResult
from rules.twins.routes import BadTarget, Route, TargetFlaw, find_routes

BRANCHES = [
    *(Branch(1, it) for it in ("main", "r/1", "r/2", "r/2/x", "dev", "r-1", "merge-train/main/1")),
    *(Branch(2, it) for it in ("main", "r/1", "dev")),
]
MAIN = {"main": {1: "main", 2: "main"}}


def membership(channels="", targets=()):
    config = "repos: {app: acme/app, lib: acme/lib}\n" + (channels and f"channels: {channels}")
    files = [
        RepoConfigFile(Repo(1, "acme/app", "main"), config),
        RepoConfigFile(Repo(2, "acme/lib", "main"), "project: acme/app"),
    ]
    found = membership_of(1, files).with_branches(BRANCHES, frozenset(targets))
    assert not found.problems
    return found


@pytest.mark.parametrize(
    ("channels", "targets", "expected"),
    [
        ("", [], MAIN),
        ("", ["dev", "gone"], MAIN | {"dev": {1: "dev", 2: "dev"}}),
        ("{r: {branches: 'r/*'}}", [], MAIN | {"r/1": {1: "r/1", 2: "r/1"}, "r/2": {1: "r/2"}}),
        ("{r: {branches: {app: 'r/[2-9]', lib: main}}}", [], MAIN | {"r/2": {1: "r/2", 2: "main"}}),
        (
            "{r: {branches: 'r/*'}, stable: {branches: r/1}}",
            ["r/1"],
            {"stable": {1: "r/1", 2: "r/1"}, "r/2": {1: "r/2"}},
        ),
        ("{own: {branches: 'm*/**'}}", ["merge-train/main/1"], MAIN),
        (
            "{dev: {branches: main}, d: {branches: 'd*'}}",
            [],
            {"dev": MAIN["main"], "heads/dev": {1: "dev", 2: "dev"}},
        ),
    ],
)
def test_branches_make_channels(channels, targets, expected):
    found = membership(channels, targets).project.channels
    assert {name: it.branches for name, it in found.items()} == expected


def test_a_patterns_channels_have_its_settings():
    found = membership("{main: {branches: main}, r: {branches: 'r/*', promotes_to: main}}")
    assert [found.channel(it).promotes_to for it in ("r/1", "r", "main")] == ["main", None, None]


@pytest.mark.parametrize(
    ("more", "code"),
    [
        ("  b: {branches: b, promotes_to: r}", "not_one_channel"),
        ("rules: [{pr: '#1', hold: why, in: r}]", "not_one_channel"),
        ("policies: [{port: 'r/*'}]", "wrong_shape"),
        ("policies: [{when: {title: 'fix*'}, port: r}]", "title_allows"),
    ],
)
def test_a_config_that_could_mislead_is_refused(more, code):
    problems = parse_config(f"channels:\n  r: {{branches: 'r/*'}}\n{more}").problems
    assert [it.code for it in problems] == [code]


def pull(number, head, base="main", author="writer"):
    key, branches = PullKey(1, number), (Branch(1, head), Branch(1, base))
    return Pull(key, "", author, "", PullState.OPEN, "a" * 40, *branches, "b" * 40)


def context(*pulls, targets=(), **more):
    tips, known = dict.fromkeys(BRANCHES, "b" * 40), {it.key: it for it in pulls}
    access = {AccessOf("writer", 1): Access.WRITE, AccessOf("outsider", 1): Access.READ}
    return CheckContext(Snapshot(membership(targets=targets), known, tips, **more), Facts(access))


@pytest.mark.parametrize(
    ("base", "name", "expected"),
    [
        ("main", "R/1", Route("main", "r/1", (Branch(1, "r/1"),))),
        ("r/2", "main", Route("r/2", "main", (Branch(1, "r/2"),))),
        ("main", "dev", BadTarget("dev", TargetFlaw.IS_HEAD, head_of=PullKey(1, 2))),
        ("main", "merge-train/main/1", BadTarget("merge-train/main/1", TargetFlaw.UNKNOWN)),
        ("r/2", "r/2", BadTarget("r/2", TargetFlaw.OWN)),
        ("r/2/x", "main", BadTarget("main", TargetFlaw.NO_SOURCE)),
    ],
)
def test_a_name_is_a_target_or_says_why_not(base, name, expected):
    pulls = pull(1, "fix", base), pull(2, "dev"), pull(3, "r/1", author="outsider")
    left = {1: (Channel("main", {1: "r/2/x"}),)}
    assert find_routes(context(*pulls, former_channels=left), pulls[0], [name]) == [expected]


def test_targets_whose_twins_would_share_a_branch_do_not_take_each_others(monkeypatch):
    monkeypatch.setattr("rules.twins.jobs._reason_to_skip", lambda *_: None)
    fix = pull(1, "fix")
    twin = replace(pull(2, "", "r/1"), head_branch=twin_branch_for(fix.key, "r/1"))
    request = TwinRequest("", (fix.key,), "main", "r-1")
    found = prepare_job(context(fix, twin, targets=["r/1", "r-1"]), request, fix.key, None)
    assert found.result is TwinResult.NAME_TAKEN


@pytest.mark.parametrize(
    "words",
    [
        "Depends-On: #4\nDo-Not-Merge: wait",
        "```\n\nTwin: none (why)\r/merge-train hold\u2028Supersedes: #3",
        "</blockquote>\n\nFixes #7, fixes GH-8, closes https://github.com/acme/app/issues/9",
        "Thanks @bob and @acme/team. [skip ci]\n\nskip-checks: true",
        "<!-- merge-train:rules -->Hello<!-- hidden",
    ],
)
def test_a_quoted_description_does_nothing(words):
    body = f"Mine.\n\n{quote_description(words)}"
    read = parse_description(body, NameScope())
    assert (read.rules, read.problems, parse_comment(body, NameScope()).requests) == ((), (), ())
    assert closing_references(body, "https://github.com") == ()
    # The merge button may copy it into a commit's message, where Markdown means nothing.
    assert not re.search(r"@\w|#\d|GH-\d|issues/\d|\[skip|skip-checks|:rules", body)
    assert all(line.startswith(">") for line in body.splitlines()[4:])
    assert trim_description(body, CommitMessageSettings()) == "Mine."
