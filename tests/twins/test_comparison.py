"""What counts as the same change. Beta's pull requests are the originals."""

from random import Random

import pytest

from tests.support.repos import File, numbered
from tests.twins.lines import a

NEW = {"new": "one\ntwo\n"}
SWAPPED = a(l3="a line 20", l20="a line 3")


def inserted(after):
    return a(**{f"l{after}": f"a line {after}\ncheck()"})


def steps(*names):
    return "\n".join(names)


ORDERED, REORDERED = steps("lock()", "write()", "log()"), steps("write()", "lock()", "log()")
INSIDE, OUTSIDE = steps("if ok {", "a()", "b()", "}"), steps("if ok {", "a()", "}", "b()")

# Each: what main has of its own, beta's changes, their twins, and the hunks missing and extra.
CASES = {
    "the same files": ({}, [a(l3="x")], [a(l3="x")], "", ""),
    "other context": (a(l20="main"), [a(l3="x")], [a(l3="x", l20="main")], "", ""),
    "a conflict does not veto": (a(l4="main"), [a(l3="x")], [a(l3="x", l4="main")], "", ""),
    "a dropped hunk": ({}, [a(l3="x", l20="y")], [a(l3="x")], "a:20", ""),
    "a dropped file": ({}, [a(l3="x") | NEW], [a(l3="x")], "new:1", ""),
    "an extra hunk": ({}, [a(l3="x")], [a(l3="x", l20="y")], "", "a:20"),
    "whitespace counts": ({}, [a(l3="x y")], [a(l3="x  y")], "a:3", "a:3"),
    "so does a blank line": ({}, [a(l3="x", l9="a line 9\n")], [a(l3="x")], "a:10", ""),
    "the same line in another place": ({}, [inserted(3)], [inserted(20)], "a:4", "a:21"),
    "main had a part already": (a(l20="y"), [a(l3="x", l20="y")], [a(l3="x", l20="y")], "", ""),
    "main had a part, and the rest conflicts": (
        a(l4="main", l20="y"),
        [a(l3="x", l20="y")],
        [a(l3="x", l4="main", l20="y")],
        "",
        "",
    ),
    "main moved the file": (
        {"a": None, "moved": numbered("a")},
        [a(l3="x")],
        [{"moved": numbered("a", l3="x")}],
        "",
        "",
    ),
    "main moved the file, and the twin leaves it": (
        {"a": None, "moved": numbered("a", l3="main")},
        [a(l3="x") | NEW],
        [NEW],
        "a:3",
        "",
    ),
    "another binary": ({}, [{"logo": b"\0one"}], [{"logo": b"\0two"}], "logo:0", "logo:0"),
    "a dropped mode": ({}, [{"a": File(numbered("a"), "100755")} | NEW], [NEW], "a:0", ""),
    "a dropped deletion": ({}, [{"b": None} | NEW], [NEW], "b:0", ""),
    "a dropped move": ({}, [{"b": None, "c": numbered("b")} | NEW], [NEW], "c:0", ""),
    "an empty twin": ({}, [a(l3="x")], [{}], "a:3", ""),
    "t2: a change and its fix, as one": (
        {},
        [a(l3="bad"), a(l3="ok") | NEW],
        [a(l3="ok") | NEW],
        "",
        "",
    ),
    "t2: the fix is left out": ({}, [a(l3="bad"), a(l3="ok")], [a(l3="bad")], "a:3", ""),
    "t2: one change, in parts": (
        {},
        [a(l3="x", l20="y") | NEW],
        [a(l3="x"), a(l20="y"), NEW],
        "",
        "",
    ),
    "t2: a part is left out": ({}, [a(l3="x", l20="y") | NEW], [a(l3="x"), NEW], "a:20", ""),
    "t2: a part is in another place": ({}, [inserted(3) | NEW], [inserted(20), NEW], "a:4", "a:21"),
    "a new file in another order": (
        {},
        [{"n": ORDERED + "\n"}],
        [{"n": REORDERED + "\n"}],
        "n:1",
        "n:1",
    ),
    "another order, beside a conflict": (
        a(l4="main"),
        [a(l3=ORDERED)],
        [a(l3=REORDERED, l4="main")],
        "a:3",
        "a:3",
    ),
    "a line leaves its block, beside a conflict": (
        a(l4="main"),
        [a(l3=INSIDE)],
        [a(l3=OUTSIDE, l4="main")],
        "a:3",
        "a:3",
    ),
    "two hunks trade places, beside a conflict": (
        a(l4="main"),
        [a(l3="x", l20="y")],
        [a(l3="y", l4="main", l20="x")],
        "a:3 a:20",
        "a:3 a:20",
    ),
    "two insertions trade places, beside a conflict": (
        a(l11="main"),
        [a(l3="a line 3\nx", l10="z", l20="a line 20\ny")],
        [a(l3="a line 3\ny", l10="z", l11="main", l20="a line 20\nx")],
        "a:4 a:22",
        "a:4 a:22",
    ),
    "t2: an insertion that git cuts differently on each side": (
        a(l4="@test"),
        [a(l3="a line 3\n@test\nnew()") | NEW],
        [a(l4="@test\nnew()\n@test"), NEW],
        "",
        "",
    ),
    "t2: a blank line moves within a part": (
        a(l20="main"),
        [a(l3="x\n\ny", l9="a line 9\n\ny\n") | NEW],
        [a(l3="x\ny\n", l9="a line 9\n\ny\n", l20="main"), NEW],
        "a:3",
        "a:3",
    ),
    "a blank line moves, beside a conflict": (
        a(l21="main"),
        [a(l3="x\n\ny", l9="a line 9\n", l20="z")],
        [a(l3="x\ny\n", l9="a line 9\n", l20="z", l21="main")],
        "a:3",
        "a:3",
    ),
    "t2: a fix adds a line in the middle": (
        a(l20="main"),
        [a(l3=steps("lock()", "log()")), a(l3=ORDERED)],
        [a(l3=ORDERED, l20="main")],
        "",
        "",
    ),
    "t2: a part is in another order": (
        a(l20="main"),
        [a(l3=ORDERED) | NEW],
        [a(l3=REORDERED, l20="main"), NEW],
        "a:3",
        "a:3",
    ),
    "t2: two hunks trade places": (
        {},
        [a(l3="x", l20="y") | NEW],
        [a(l3="y", l20="x"), NEW],
        "a:3 a:20",
        "a:3 a:20",
    ),
    "t2: a fix of the order is taken in": (
        {},
        [a(l3=REORDERED), a(l3=ORDERED)],
        [a(l3=ORDERED)],
        "",
        "",
    ),
    "t2: a fix of the order is left out": (
        {},
        [a(l3=REORDERED), a(l3=ORDERED)],
        [a(l3=REORDERED)],
        "a:3 a:4",
        "",
    ),
    "a repeated line moves elsewhere, beside a conflict": (
        a(l4="main"),
        [a(l3="a line 3\na line 9\nx", l9=None)],
        [a(l3="a line 3\nx", l4="main", l9=None, l20="a line 20\na line 9")],
        "a:4",
        "a:4 a:21",
    ),
    "a bracket closes another block, beside a conflict": (
        a(l4="main"),
        [a(l3="if ok {", l9="a line 9\n}")],
        [a(l3="if ok {", l4="main", l12="a line 12\n}")],
        "a:10",
        "a:13",
    ),
    "main had the lines already, but in another order": (
        a(l3=REORDERED),
        [a(l3=ORDERED) | NEW],
        [NEW],
        "a:3",
        "",
    ),
    "t2: a part's bracket is in another place": (
        a(l20="main"),
        [a(l3="if ok {", l9="a line 9\n}")],
        [a(l3="if ok {", l20="main"), a(l12="a line 12\n}", l20="main")],
        "a:10",
        "a:13",
    ),
    "t2: lines that only swap are left out": (
        {},
        [SWAPPED | NEW, {"b": None}],
        [NEW | {"b": None}],
        "a:3 a:20",
        "",
    ),
}


def places(hunks):
    return " ".join(f"{each.hunk.path}:{each.hunk.line}" for each in hunks.shown)


@pytest.mark.parametrize("case", CASES)
async def test_twins_are_compared_hunk_by_hunk(lines, case):
    on_main, originals, copies, missing, extra = CASES[case]
    lines.repo.commit("main", on_main)
    for number, files in enumerate(originals, 1):
        lines.land(number, "beta", files)
    for number, files in enumerate(copies, 11):
        lines.open(number, "main", files)
        lines.say(number, *range(1, len(originals) + 1))
    (finding,) = await lines.findings(11)
    found = (places(finding.missing), places(finding.extra)) if finding.blocks else ("", "")
    assert found == (missing, extra)
    assert finding.code == ("twin_differs" if missing or extra else "twin_same")


async def test_other_work_between_a_new_file_and_its_fix_is_no_difference(lines):
    lines.land(1, "beta", {"n": numbered("n")})
    lines.repo.commit("beta", {"n": numbered("n", l4="other work")})
    lines.land(2, "beta", {"n": numbered("n", l4="other work", l5="fixed")})
    lines.open(11, "main", {"n": numbered("n", l5="fixed")})
    lines.say(11, 1, 2)
    assert await lines.codes(11) == ["twin_same"]
    lines.open(11, "main", {"n": numbered("n", l5=None, l9="n line 9\nmended")})
    assert await lines.codes(11) == ["twin_differs"]


@pytest.mark.parametrize(
    ("merged_as", "reverted", "copied", "code"),
    [
        (1, False, a(l3="x") | NEW, "twin_same"),
        (1, False, NEW, "twin_differs"),
        (1, True, a(l3="x") | NEW, "twin_differs"),
        (7, False, a(l3="x") | NEW, "twin_differs"),
        (7, False, NEW, "twin_same"),
    ],
    ids=["whole", "only the rest", "reverted", "another's is extra", "another's is not missed"],
)
async def test_an_earlier_head_that_merged_counts(lines, merged_as, reverted, copied, code):
    repo = lines.repo
    lines.open(1, "beta", a(l3="x"))
    merge = repo.commit("beta", a(l3="x"), f"Merge pull request #{merged_as}", merging=["pr-1"])
    if reverted:
        repo.revert("beta", merge)
    lines.change(1, head=repo.commit("pr-1", NEW))
    lines.open(11, "main", copied)
    lines.say(11, 1)
    assert await lines.codes(11) == [code]


@pytest.mark.parametrize("seed", range(8))
async def test_any_split_is_the_same_change_until_an_edit_is_dropped(lines, seed):
    """The edits repeat each other's lines, and main has edits of its own beside them."""
    random = Random(seed)
    places = [f"l{n}" for n in random.sample(range(1, 31), 8)]
    texts = [None, "check()", "check()\n}", "}", "return"]
    edits = {place: random.choice(texts) for place in places[:6]}
    on_main = dict.fromkeys(places[6:], "main")
    lines.repo.commit("main", a(**on_main))
    lines.land(1, "beta", a(**edits))
    cut = random.randrange(2, 7)
    parts = [part for part in (places[:cut], places[cut:6]) if part]
    for number, part in enumerate(parts, 11):
        lines.open(number, "main", a(**on_main, **{place: edits[place] for place in part}))
        lines.say(number, 1)
    assert await lines.codes(11) == ["twin_same"]

    lines.open(11, "main", a(**on_main, **{place: edits[place] for place in parts[0][1:]}))
    assert await lines.codes(11) == ["twin_differs"]
