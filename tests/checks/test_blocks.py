"""What blocks with no config: a label, or a title."""

from dataclasses import replace

import pytest
from inline_snapshot import snapshot

from bot.report.twins import title as twin_title
from rules.checks.conclusions import trim_shared_verdicts
from rules.policies.blocking import blocking_labels, is_marked_wip
from tests.checks.model import Model, key
from tests.support.replies import stable

MARKED = [
    *("WIP: cache", "wip:cache", "[WIP] Cache", "(wip) cache", "[ Wip ]Cache", "WIP", "wip"),
    *("WIP cache the index", "wip - cache", "🚧 WIP: cache", "[core][WIP] Cache", "Cache [WIP]"),
    *("Cache (WIP)", "Cache - WIP", "wip(core): cache", "feat(core): WIP: cache", "[WIP/RFC] It"),
    *("Work in progress: cache", "[Work In Progress] Cache", "[core] WIP: cache", "wip cache it"),
    *("feat: [wip] cache", "[RFC, WIP] Cache", "WIP!", "**WIP** Cache"),
]
UNMARKED = [
    *("wipe the cache", "Wipe: the cache", "Fix WIP counter", "Swipe to close", "Block on WIP"),
    *("fix: WIP counter is off", "fix(wip): count it", "WIP-123: Cache", "[WIP-123] Cache"),
    *("[wipe] Cache", 'Revert "WIP: cache"', "wip_limit is off by one", "wip.py: count it", ""),
    *("Work in progress bar is slow", "[Fix WIP counter] Cache", "Call is_set(wip) once"),
]


@pytest.mark.parametrize("title", MARKED + UNMARKED)
def test_a_title_is_marked_as_people_mark_it_and_so_is_its_twins(title):
    assert is_marked_wip(title) == is_marked_wip(twin_title(title, "beta")) == (title in MARKED)


def test_the_label_has_any_case_and_separator():
    blocking = [
        "DO NOT MERGE",
        "DoNotMerge",
        "do-not-merge/hold",
        "do_not_merge",
        "status: do not merge",
        "⛔ do not merge",
    ]
    others = ["do-not-merger", "merge", "undo-not-merge", "do-not-squash"]
    pull = replace(Model([], numbers=[1]).snapshot.pulls[key(1)], labels={*blocking, *others})
    assert blocking_labels(pull) == blocking


def judged(lines, changes, **states):
    model = Model(lines, numbers=[1, 2], **states)
    pulls = dict(model.snapshot.pulls)
    pulls[key(1)] = replace(pulls[key(1)], **changes)
    model.snapshot = replace(model.snapshot, pulls=pulls)
    return model, model.judge_all()


LABEL = {"labels": frozenset(["do-not-merge"])}


@pytest.mark.parametrize(
    ("changes", "states", "blocked"),
    [
        (LABEL, {}, True),
        (LABEL, {"merged": [1]}, False),
        (LABEL, {"closed": [1]}, False),
        ({"title": "WIP: it"}, {}, False),
    ],
)
def test_an_open_pull_requests_label_binds_its_twin(changes, states, blocked):
    twin = judged(["11 twins 1"], changes, **states)[1][key(11)]
    assert [it.code for it in twin.blockers] == ["inherited_block"] * blocked


def test_an_outsiders_copy_does_not_block_the_original_by_its_title():
    model, verdicts = judged([], {"title": "WIP: it"})
    for untrusted in (True, False):
        sharing = [replace(verdicts[key(1)], untrusted_author=untrusted), verdicts[key(2)]]
        counted = trim_shared_verdicts(sharing, model.snapshot)
        assert any(it.blockers for it in counted) != untrusted


async def test_a_label_and_a_title_block_until_they_are_gone(world):
    app, triager = await world.repo(), world.sandbox.person("triager", "read")
    await app.grant(triager, "triage")
    pull = await app.open_pull("WIP: cache")
    await pull.by(triager).label("Do Not Merge")
    check = await world.check(pull)
    assert (check.conclusion, check.title) == snapshot(
        ("action_required", "Labelled `Do Not Merge` (and 1 more)")
    )
    assert await world.status_comment(pull) is None
    assert stable(await world.command(pull, "/merge-train override fine")) == snapshot("""\
There is nothing here that an override can waive.

An override does not waive this:

- ⏳ **Labelled `Do Not Merge`**

  **Next:** When it is ready, remove that label.

- ⏳ **Work in progress**

  **Next:** When it is ready, take `WIP` out of the title.\
""")
    await pull.unlabel("Do Not Merge")
    await pull.edit(title="Cache")
    assert (await world.check(pull)).conclusion == "success"


async def test_what_carries_a_blocked_change_is_blocked_unless_an_outsider_chose_that(world):
    app = await world.repo()
    theirs = await app.by(world.outsider).open_pull("WIP: theirs", fork=True)
    ours = await app.open_pull("WIP: ours", start=await theirs.head())
    on_top = await app.open_pull("On top", start=await ours.head())
    assert stable((await world.check(on_top)).summary) == snapshot("""\
- ⏳ **Blocked through app#2**

  app#2 “WIP: ours” is work in progress, and this would land its change.

  **Next:** When it is ready, take `WIP` out of its title. An `override` lets only this one pass.

- ▫️ **Carries commits of app#1 and app#2**

  So the holds, dependencies and units of app#1 “WIP: theirs” and app#2 “WIP: ours” apply to it too.\
""")
    await ours.edit(title="Ours")
    await theirs.by(world.maintainer).label("do-not-merge")
    await world.settle()
    await theirs.close()
    assert (await world.check(on_top)).title == "Blocked through app#1"
    await world.command(on_top, "/merge-train override it is fixed here")
    assert (await world.check(on_top)).conclusion == "success"
