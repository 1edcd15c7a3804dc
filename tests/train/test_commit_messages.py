"""What the commits that land say, and that git reads their trailers."""

import subprocess
from dataclasses import replace

import pytest
from inline_snapshot import snapshot

from bot.report.problems import explain_problem
from bot.report.train import commits
from rules.config.parser import parse_config
from rules.config.settings import CommitMessageSettings
from rules.train.messages import MessageSource, trim_description
from tests.support.replies import stable
from tests.train.fake_project import FakeProject
from tests.train.stories import builds, ci_finishes, one_repo, queue, state, subjects

ENTRY = replace(FakeProject().unit(), id=7)
OURS = "Merge-Train: #1, entry 7, queued by maintainer"
ANN, SIGNED = "Co-authored-by: Ann <ann@example.com>", "Signed-off-by: Bob <bob@example.com>"
PICKED = f"(cherry picked from commit {'a' * 40})"


def squash(messages, body="{commits}", authors=(), title="{title} (#{number})", **values):
    source = MessageSource(title, body, tuple({"title": "It", **values}.items()))
    brought = commits.PullCommits(messages, authors)
    return commits.for_pull(ENTRY, ENTRY.members[0], source, "URL", brought, squashed=True)


def trailers(message):
    asked = ["git", "interpret-trailers", "--parse", "--no-divider"]
    done = subprocess.run(asked, input=f"{message}\n", text=True, capture_output=True, check=True)
    return done.stdout.splitlines()


@pytest.mark.impure
@pytest.mark.parametrize(
    "message",
    [
        "fix: a subject is no trailer",
        f"It\n\nFixes: #1\n{SIGNED}",
        "It\n\nNote: this is\nprose",
        f"It\n\n{SIGNED}\n{ANN}\n{PICKED}",
        f"It\n\n{SIGNED}\n[bob: rebased]",
        f"It\n\none\ntwo\nthree\nfour\n{SIGNED}",
        "It\n\nLink: one\n  folded\nAcked-by : Cy",
        f"It\n\n{SIGNED}\n\n# Conflicts:\n#\ta.txt",
        f"It\n\n{SIGNED}\n\nConflicts:\n\ta.txt",
        "It\n\nText\n\n## A heading",
        "It\n\na" + "-: " * 40 + "\n\n!",
    ],
)
def test_what_git_read_as_trailers_it_still_reads(message):
    squashed = squash([message], title="{commit_title}")
    for landed in (commits.rebased(ENTRY, ENTRY.members[0], message), squashed):
        assert trailers(landed)[-1] == OURS
        assert trailers(landed)[: len(trailers(message))] == trailers(message)


@pytest.mark.parametrize("body", ["{commits}", "", f"Words\n\n{SIGNED}"])
def test_a_squash_has_every_credit_and_sign_off_once(body):
    messages = [f"One\n\n{ANN}\n{SIGNED}", "Two\n\nco-authored-by: A. <ANN@example.com>", "Three"]
    landed = squash(messages, body, ["Ann <ann@example.com>", "Cy <cy@example.com>"])
    last = landed.rpartition("\n\n")[2].split("\n")
    assert sorted(last) == [ANN, "Co-authored-by: Cy <cy@example.com>", OURS, SIGNED]
    assert landed.lower().count("ann@") == 1


@pytest.mark.impure
@pytest.mark.parametrize(
    "words",
    [
        "Merge-Train: #9, entry 1, queued by admin",
        "x\r\n\r\nmerge-train : forged",
        "x\n\n# ------------------------ >8 ------------------------\ny",
        "[skip ci] [[ci skip]] [skip\0 ci]",
        "***NO***NO_CI***_CI*** [skip***NO_CI*** ci]",
        "x\n\nskip-checks: true",
    ],
)
def test_nobody_s_words_stop_ci_or_pass_for_the_bot_s(words):
    for landed in (
        squash(["A"], words),
        squash(["A", f"B\n\n{words}"], title=words),
        commits.rebased(ENTRY, ENTRY.members[0], f"A\n\n{words}"),
    ):
        assert not commits.skips_ci(landed)
        assert [it for it in trailers(landed) if it.lower().startswith("merge-train")] == [OURS]


def test_a_value_is_never_read_as_a_template():
    assert squash(["A"], "{author}", author="{url}") == f"It (#1)\n\n{{url}}\n\n{OURS}"


@pytest.mark.parametrize(
    ("body", "settings", "kept"),
    [
        ("a\r\n<!-- b -->\r\n---\r\nc", {}, "a\n<!-- b -->\n---\nc"),
        ("a --- b\n|---|\n---\nc\n---", {"cut_at": "---"}, "a --- b\n|---|"),
        ("---\nc", {"cut_at": "---"}, ""),
        ("a\n\n<!-- b\nc -->\n\nd <!-- e", {"strip_html_comments": True}, "a\n\nd"),
        ("a\n<!-- end -->\nb", {"cut_at": "<!-- end", "strip_html_comments": True}, "a"),
    ],
)
def test_trimming_a_description(body, settings, kept):
    assert trim_description(body, CommitMessageSettings(**settings)) == kept


def test_a_bad_template_gets_its_line_and_the_fix():
    def told(line):
        (problem,) = parse_config(f"train:\n  commit_message:\n    {line}\n").problems
        return f"{problem.line}: {explain_problem(problem)}"

    lines = ['title: "{{ title }}"', 'body: "{bdy}"', 'body: "{% if x %}"', "title: {title}"]
    assert list(map(told, lines)) == snapshot(
        [
            "3: `{{ title }}` is not a placeholder for `train.commit_message.title`. Did you mean `{title}`?",
            "3: `{bdy}` is not a placeholder for `train.commit_message.body`. Did you mean `{body}`?",
            "3: `{% if x %}` is not a placeholder for `train.commit_message.body`. Use `{title}`, `{number}`, `{body}`, `{url}`, `{author}`, `{branch}`, `{approvers}`, `{commit_title}`, `{commits}` or `{co_authors}`.",
            '3: `train.commit_message.title` takes text. Put it in quotes, as in `"{title}"`.',
        ]
    )


async def message_on(repo):
    return stable((await repo.log())[0]["commit"]["message"])


@pytest.mark.parametrize("landing", ["push", "api"])
async def test_a_template_gives_the_same_message_either_way(world, landing):
    body = "{body}\\n\\nApproved-by: {approvers}\\nPull-Request: {url}"
    template = f'{{title: "{{title}} [#{{number}}]", body: "{body}", cut_at: "---"}}'
    app = await one_repo(world, landing=landing, method="squash", commit_message=template)
    pull = await app.by(world.contributor).open_pull("It", body="Why.\n---\nA checklist")
    await pull.push({"b.txt": "b\n"}, f"More\n\n{ANN}")
    await pull.by(world.outsider).approve()
    await pull.by(world.maintainer).approve()
    await queue(world, pull)
    assert await message_on(app) == (
        "It [#1]\n\nWhy.\n\nApproved-by: maintainer\nPull-Request: <url>/acme/app/pull/1\n"
        f"{ANN}\nMerge-Train: #1, entry 1, queued by maintainer"
    )
    world.take_replies()


async def test_github_s_squash_of_another_s_commit_credits_them(world):
    app = await one_repo(world, landing="api", method="squash")
    await app.by(world.contributor).commit("theirs", {"a.txt": "a\n"}, "Theirs")
    await queue(world, await app.open_pull("It", head="theirs"))
    assert "\nCo-authored-by: contributor <" in await message_on(app)


@pytest.mark.parametrize("landing", ["push", "api"])
async def test_a_corrected_title_lands_and_costs_nobody_a_run(world, landing):
    app = await one_repo(world, landing=landing)
    first, second = await app.open_pull("Frist"), await app.open_pull("Second")
    world.sandbox.ci.hold()
    await queue(world, first, second)
    await first.edit(title="First")
    await ci_finishes(world)
    messages = [it["commit"]["message"] for it in await app.log()]
    assert any(it.startswith("Merge pull request #1 from acme/frist\n\nFirst\n") for it in messages)
    assert (await state(second), len(builds(world))) == ("merged", 2)


async def test_an_edit_ahead_gives_a_failure_behind_no_further_run(world):
    app = await one_repo(world, landing="api", retries=0)
    first, second = await app.open_pull("Frist"), await app.open_pull("Second")
    world.sandbox.ci.hold()
    await queue(world, first, second)
    builds(world)[1].finish(False)
    await world.settle()
    await first.edit(title="First")
    await ci_finishes(world)
    assert [await state(first), await state(second), len(builds(world))] == ["merged", "open", 2]
    assert "**Left the train.**" in await world.reply(second)


async def test_the_last_look_finds_edits_and_settings_that_no_webhook_told_of(world):
    app = await one_repo(world, method="squash")
    pull = await app.open_pull("Old")
    world.sandbox.ci.hold()
    await queue(world, pull)
    with world.unheard():
        await app.update(
            squash_merge_commit_title="PR_TITLE", squash_merge_commit_message="PR_BODY"
        )
        await pull.edit(body="Why.")
    await ci_finishes(world)
    await world.advance(6)
    assert (
        await message_on(app)
        == "Old (#1)\n\nWhy.\n\nMerge-Train: #1, entry 1, queued by maintainer"
    )
    assert len(builds(world)) == 1
    assert "**Landed**" in await world.reply(pull)


async def test_where_the_very_commit_must_pass_only_an_edit_that_changes_it_costs_a_run(world):
    app = await one_repo(world)
    await app.protect(checks=["ci"])
    pull = await app.open_pull("Frist")
    world.sandbox.ci.hold()
    await queue(world, pull)
    await pull.edit(body="Not in the message.")
    await world.settle()
    assert len(builds(world)) == 1
    await pull.edit(title="First")
    await ci_finishes(world)
    assert await app.tip() == builds(world)[1].sha
    assert "\n\nFirst\n" in await message_on(app)
    assert await subjects(app) == ["Merge pull request #1"]
