"""What a check says about twins."""

import json

import pytest
from inline_snapshot import snapshot

from rules.checks.locations import locate
from rules.content import PresenceState
from rules.findings import Severity
from rules.pulls import PullState
from rules.twins.backlog import wants_twin
from rules.twins.check import twin_findings
from rules.vocabulary import Likeness, RuleKind
from tests.support.replies import stable
from tests.twins.lines import Lines, a, key

LIL = "fragments: {format: lil}\n"
FRAGMENT = ".lil/changes/app-1.json"


def fragment(**fields):
    usual = {
        "schema": "local-inference-release-change/v1",
        "id": "app-1",
        "category": "fix",
        "summary": "Faster",
        "compatibility": "None",
        "models": ["all"],
        "authors": ["maintainer"],
    }
    return {FRAGMENT: json.dumps(usual | fields)}


async def test_the_same_commits_or_diff_are_suggested_and_then_verified(lines):
    lines.open(959, "beta", a(l3="x"))
    lines.open(960, "main")
    lines.change(960, head=lines.repo["pr-959"])
    lines.land(939, "beta", {"b": "draft\n"}, {"b": "final\n"})
    lines.open(940, "main", {"b": "final\n"})
    lines.open(941, "main", {"b": "something else\n"})
    assert [await lines.codes(n) for n in (959, 960, 941)] == [["twin_suggested"]] * 2 + [[]]
    assert await lines.text(940) == snapshot("""\
- ▫️ **Looks like a twin of app#939**

  app#939 “Title 939” makes the same change in another channel.

  **Next:** Add `Twin: app#939` to the description. Until then the two share no rules.\
""")

    lines.say(960, 959)
    lines.say(940, 939)
    assert [await lines.codes(n) for n in (959, 960)] == [["twin_same"]] * 2
    assert await lines.text(940) == snapshot("""\
- ▫️ **Same change as its twin app#939**

  This was compared with app#939 “Title 939”, for app's `beta`.

  *From the description of app#940.*\
""")


async def test_extra_content_is_named_and_traced_to_its_pull_request(lines):
    lines.land(841, "beta", {"b": "unrelated\n"}, a(l20="from 841"))
    lines.land(965, "beta", a(l3="x", l20="from 841"))
    lines.open(968, "main", a(l20="from 841"), a(l3="x", l20="from 841"))
    lines.say(968, 965)
    assert await lines.text(968) == snapshot("""\
- ❌ **Differs from its twin app#965: 1 extra hunk**

  This was compared with app#965 “Title 965”, for app's `beta`.

  Extra here: `a:20` of app#968, which shares it with app#841 “Title 841”.

  ```diff
  -a line 20
  +from 841
  ```

  **Next:** Make the two match. If they differ on purpose, comment `/merge-train twin app#965 (adapted: why)`, or `(partial: why)` if one is only a part of the other. If another pull request is part of the same change, name it as a twin too. To copy a fix from review to the original's branch, comment `/merge-train port beta`.

  *From the description of app#968.*\
""")


async def test_one_change_is_compared_with_seven(lines):
    parts = [{f"part{n}": f"part {n}\n"} for n in range(7)]
    lines.open(963, "beta", *parts)
    for number, files in enumerate(parts, 970):
        lines.open(number, "main", files)
        lines.say(number, 963)
    assert await lines.codes(963) == await lines.codes(976) == ["twin_same"]

    lines.change(973, state=PullState.CLOSED)
    differs, gone = await lines.findings(963)
    assert [each.hunk.path for each in differs.extra.shown] == ["part3"]
    assert (gone.code, gone.about) == ("twin_gone", (key(973),))


async def test_a_partial_twin_passes_with_its_reason_and_half_a_port_fails(lines):
    lines.land(978, "beta", {"one": "1\n", "two": "2\n"})
    lines.open(979, "main", {"one": "1\n"})
    lines.say(979, 978, likeness=Likeness.PARTIAL, why="two is for beta only")
    assert await lines.text(979) == snapshot("""\
- ▫️ **Partial twin of app#978**

  app#979 “Title 979” is a partial twin of app#978 “Title 978”, so neither stands in for the other as a dependency. Reason: “two is for beta only”

  *From the description of app#979.*\
""")

    lines.land(926, "main", a(l3="flag", l20="use the flag"))
    lines.open(927, "beta", a(l3="flag"))
    lines.say(927, 926)
    assert await lines.text(927) == snapshot("""\
- ❌ **Differs from its twin app#926: 1 missing hunk**

  This was compared with app#926 “Title 926”, for app's `main`.

  Missing here: `a:20` of app#926.

  ```diff
  -a line 20
  +use the flag
  ```

  **Next:** Make the two match. If they differ on purpose, comment `/merge-train twin app#926 (adapted: why)`, or `(partial: why)` if one is only a part of the other.

  *From the description of app#927.*\
""")


async def test_canonical_came_first_and_a_reverted_twin_is_left_out(lines):
    lines.land(926, "main", a(l3="flag", l20="use the flag"))
    lines.land(927, "beta", a(l3="flag"))
    lines.land(928, "beta", a())
    lines.open(943, "beta", a(l3="flag", l20="use the flag"))
    lines.say(927, 926)
    lines.say(943, 926)
    (finding,) = await lines.findings(943)
    assert (finding.code, finding.siblings) == ("twin_same", ())


async def test_an_adapted_member_excuses_no_other_members_extra_hunks(lines):
    lines.land(1, "beta", {"one": "1\n", "two": "2\n"})
    lines.open(2, "main", {"one": "adapted\n"})
    lines.open(3, "main", {"two": "2\n", "smuggled": "3\n"})
    lines.say(2, 1, likeness=Likeness.ADAPTED, why="older API")
    lines.say(3, 1)
    (differs,) = await lines.findings(3)
    assert (differs.missing.count, differs.extra.shown[0].hunk.path) == (0, "smuggled")


async def test_a_twin_for_the_same_branch_fails(lines):
    lines.open(1, "main", a(l3="x"))
    lines.open(2, "main", a(l3="x"))
    lines.say(2, 1)
    assert await lines.codes(1) == ["twin_same_branch"]
    assert await lines.text(2) == snapshot("""\
- ❌ **Its twin app#1 is for the same branch**

  A twin is the same change, aimed at another channel.

  **Next:** Change the base of one. If one replaces the other, use `Supersedes:` instead.

  *From the description of app#2.*\
""")


async def test_a_twin_that_cannot_be_read_blocks(lines):
    lines.open(1, "beta", a(l3="x"))
    lines.open(2, "main", a(l3="y"))
    lines.say(2, 1)
    lines.repo.lose(lines.repo.blob("pr-1", "a"))
    (finding,) = await lines.findings(2)
    assert (finding.code, finding.blocks) == ("twin_unreadable", True)


async def test_expected_differences_are_named_and_pass(tmp_path):
    lines = Lines(tmp_path, "    expected_differences: [version]\n")
    lines.land(1, "beta", a(l3="x") | {"version": "2.0b1\n"})
    lines.open(2, "main", a(l3="x"))
    lines.say(2, 1)
    assert stable(await lines.text(2)) == snapshot("""\
- ▫️ **Same change as its twin app#1**

  This was compared with app#1 “Title 1”, for app's `beta`. As expected, they differ in `version`.

  *From the description of app#2.*\
""")


@pytest.mark.parametrize(
    ("twin", "likeness", "state"),
    [
        (a(l3="x", l20="y"), Likeness.SAME, PresenceState.PRESENT),
        (a(l3="x"), Likeness.SAME, PresenceState.PARTIAL),
        ({"other": "unrelated\n"}, Likeness.SAME, PresenceState.PARTIAL),
        ({"other": "the same idea\n"}, Likeness.ADAPTED, PresenceState.PRESENT),
    ],
)
async def test_a_landed_twin_meets_a_need_only_if_it_is_whole(lines, twin, likeness, state):
    lines.land(1, "beta", a(l3="x", l20="y"))
    lines.land(2, "main", twin)
    lines.say(2, 1, likeness=likeness)
    standing = await lines.within("canonical", lambda context: locate(context, key(1)))
    assert standing.presence.state is state


async def test_a_twin_that_kept_the_broken_fragment_is_pointed_at_the_fixed_one(tmp_path):
    lines = Lines(tmp_path, LIL)
    lines.land(449, "beta", a(l3="x") | fragment(models=[]))
    lines.open(450, "main", a(l3="x") | fragment(models=[]))
    lines.say(450, 449)
    lines.land(461, "beta", fragment())
    assert await lines.text(450) == snapshot("""\
- ▫️ **Same change as its twin app#449**

  This was compared with app#449 “Title 449”, for app's `beta`.

  *From the description of app#450.*

- ❌ **`.lil/changes/app-1.json` was fixed on `beta`**

  This has the fragment as app#449 first wrote it.

  **Next:** Copy the version on `beta`. If the bot opened this twin, `/merge-train port` on app#449 does that.\
""")

    lines.open(450, "main", a(l3="x") | fragment())
    assert await lines.codes(450) == ["twin_same"]


@pytest.mark.parametrize(
    ("on_beta", "in_twin", "found"),
    [
        (fragment(), fragment(summary="Other"), [("twin_fragment_differs", Severity.FAILURE)]),
        (fragment(), {}, [("twin_fragment_missing", Severity.WARNING)]),
        (fragment(models=[]), fragment(), []),
    ],
)
async def test_fragments_are_compared_on_their_own(tmp_path, on_beta, in_twin, found):
    lines = Lines(tmp_path, LIL)
    lines.land(1, "beta", a(l3="x") | on_beta)
    lines.open(2, "main", a(l3="x") | in_twin)
    lines.say(2, 1)
    same, *rest = await lines.findings(2)
    assert (same.code, [(each.code, each.severity) for each in rest]) == ("twin_same", found)


async def test_only_a_real_change_is_backlog(tmp_path):
    lines = Lines(tmp_path, LIL)
    lines.open(982, "beta", a(l3="x"))
    assert await lines.text(982) == snapshot("""\
- ▫️ **Has no twin in canonical**

  **Next:** Comment `/merge-train port` to open it, or add `Twin: #123` or `Twin: none (why)` to the description.\
""")

    lines.repo.commit("main", {"from_main": "1\n", "hotfix": "2\n"})
    lines.open(983, "beta", {"from_main": "resolved\n"}, merging=["main"])
    lines.open(984, "beta", fragment())
    lines.open(985, "beta", {"hotfix": "2\n"})
    assert [await lines.codes(n) for n in (983, 984, 985)] == [[]] * 3

    lines.say(982, None, why="an experiment")
    assert await lines.text(982) == snapshot("""\
- ▫️ **Needs no twin**

  Reason: “an experiment”

  *From the description of app#982.*\
""")


async def test_a_change_and_its_revert_need_no_twin(tmp_path):
    lines = Lines(tmp_path, LIL)
    lines.repo.commit("main", a(l3="main has its own"))
    lines.land(885, "beta", a(l3="x") | fragment())
    lines.open(890, "beta", a() | {FRAGMENT: None})
    assert await lines.codes(890) == []

    lines.land(890, "beta", a() | {FRAGMENT: None})
    lines.land(892, "beta", fragment())
    lines.land(893, "beta", a(l3="x"))

    def wanted(context):
        canonical = context.project.channels["canonical"]
        return [n for n in (890, 892, 893) if wants_twin(context, lines.pulls[key(n)], canonical)]

    assert await lines.within("beta", wanted) == [893]


async def test_the_revert_of_a_change_on_both_lines_needs_a_twin(lines):
    lines.land(1, "beta", a(l3="x"))
    lines.land(2, "main", a(l3="x"))
    lines.open(3, "beta", a())
    assert await lines.codes(3) == ["twin_missing"]


async def test_require_blocks_until_a_twin_is_declared(tmp_path):
    lines = Lines(tmp_path, "    twins: require\n")
    lines.open(1, "beta", a(l3="x"))
    (finding,) = await lines.findings(1)
    assert (finding.code, finding.blocks) == ("twin_missing", True)

    lines.open(2, "main", a(l3="x"))
    assert await lines.text(1) == snapshot("""\
- ⏳ **Needs a twin in canonical**

  app#2 “Title 2” makes the same change there.

  **Next:** Add `Twin: app#2` to the description.\
""")
    lines.say(2, 1)
    assert await lines.codes(1) == ["twin_same"]

    lines.open(3, "main", a(l3="y"))
    lines.say(3, 2, kind=RuleKind.SUPERSEDES)
    assert await lines.codes(1) == ["twin_gone"]


async def test_a_push_concerns_only_pull_requests_that_make_the_same_change(lines):
    for number in range(1, 5):
        lines.open(number, "beta" if number % 2 else "main", a(l3=f"by {number}"))

    def read_by_all(context):
        def read_by(pull):
            context.read.clear()
            twin_findings(context, pull)
            return set(context.read)

        return {pull.key.number: read_by(pull) for pull in lines.pulls.values()}

    read, before = await lines.within("canonical", read_by_all), await lines.snapshot()
    lines.open(1, "beta", a(l3="by 4"))
    changed = (await lines.snapshot(before)).changes_since(before)
    assert [number for number, topics in read.items() if topics & changed] == [1, 4]
