from dataclasses import replace

import pytest
from inline_snapshot import snapshot

from bot.report.findings.fragments import creation_url, render_draft
from bot.report.fragment_problems import explain_fragment_problem
from rules.content import Change, FilesUnder, Unreadable
from rules.facts import Facts
from rules.fragments.formats import DraftSource, FragmentDraft
from rules.fragments.verdicts import (
    FragmentTarget,
    added_fragments,
    check_change,
    fragment_ids_at,
    ignored_globs,
)
from rules.globs import matches_any
from tests.fragments.repository import (
    OCCASION,
    Elsewhere,
    Link,
    Memory,
    component,
    flaws,
    judge,
    lil,
)
from tests.support.replies import stable

CODE = {"src/cache.py": "new"}
OLD = ".lil/changes/app-1.json"
BAD = ".lil/changes/app-2.json"
BASE = lil("app-1") | lil("app-2", models=[]) | {"src/cache.py": "old"}

CASES = {
    "code and a new fragment": (CODE | lil("app-3"), []),
    "only a new fragment": (lil("app-3"), []),
    "nothing at all": ({}, []),
    "code alone": (CODE, ["missing"]),
    "docs alone": ({"README.md": "x"}, ["missing"]),
    "a new one that is invalid": (CODE | lil("app-3", models=[]), ["empty_list"]),
    "a misnamed one": (CODE | {".lil/changes/app-3.yml": "x"}, ["missing", "stray"]),
    "an old one edited": (CODE | lil("app-1", summary="Other"), ["missing", "edited"]),
    "an old one deleted": (CODE | {OLD: None}, ["missing", "deleted"]),
    "an old one renamed": (
        CODE | {OLD: None} | lil("app-3", summary="Fix app-1"),
        ["missing", "deleted"],
    ),
    "a repair beside code": (CODE | lil("app-2"), ["missing"]),
    "a repair by renaming beside code": (
        CODE | {BAD: None} | lil("app-3", summary="Fix app-2"),
        ["missing"],
    ),
    "an old one reformatted": (lil("app-3") | {OLD: BASE[OLD].replace("  ", "\t")}, ["edited"]),
    "an old one broken": (lil("app-3") | lil("app-1", models=[]), ["empty_list", "edited"]),
    "an old one turned into a link": (
        lil("app-3") | {OLD: Link("app-3.json")},
        ["edited", "id_not_name"],
    ),
    "a revert that deletes its fragment": (CODE | {OLD: None} | lil("app-3"), ["deleted"]),
    "a repair": (lil("app-2"), []),
    "a repair by deleting": ({BAD: None}, []),
    "a repair by renaming": ({BAD: None} | lil("app-3", summary="Fix app-2"), []),
    "an old fault left in an edited file": (
        lil("app-3") | lil("app-2", models=[], summary="x"),
        ["~empty_list"],
    ),
    "a new fault beside an old one": (
        lil("app-3") | lil("app-2", models=[], summary=""),
        ["blank", "~empty_list"],
    ),
    "requires one on the base, even an invalid one": (
        lil("app-3", requires=["app-1", "app-2", "lib-1"]),
        [],
    ),
    "requires one of its own": (
        lil("app-3", requires=["app-4"]) | lil("app-4", requires=["app-3"]),
        [],
    ),
    "requires one that it deletes": (
        {BAD: None} | lil("app-3", requires=["app-2"]),
        ["requires_absent"],
    ),
}


@pytest.mark.parametrize(("edits", "expected"), CASES.values(), ids=CASES)
def test_a_change_is_blamed_only_for_its_own_faults(edits, expected):
    assert flaws(judge(BASE, edits).faults) == expected


def test_fragments_are_validated_and_frozen_even_where_not_required():
    assert judge(BASE, CODE, required=False).faults == ()
    edits = {OLD: None} | lil("app-3", models=[])
    assert flaws(judge(BASE, edits, required=False).faults) == ["deleted", "empty_list"]


@pytest.mark.parametrize("fields", [{"requires": ["lib-9"]}, {"pull_requests": [404]}])
def test_a_fragment_that_names_what_does_not_exist_is_not_frozen(fields):
    assert judge(lil(**fields), lil()).faults == ()


BROKEN = lil(models=[])
RESTORATIONS = {
    "a frozen one": (lil(), {"sound": lil()}, []),
    "an invalid one": (BROKEN, {"past": BROKEN}, ["~empty_list"]),
    "an invalid one, altered": (lil(models=[], summary="x"), {"past": BROKEN}, ["empty_list"]),
    "a frozen one beside code": (CODE | lil(), {"sound": lil()}, ["missing"]),
    "an invalid one beside code": (CODE | BROKEN, {"past": BROKEN}, ["missing", "~empty_list"]),
    "one that an override deleted, beside code": (CODE | lil(), {"past": lil()}, []),
}


@pytest.mark.parametrize(("edits", "history", "expected"), RESTORATIONS.values(), ids=RESTORATIONS)
def test_a_deleted_fragment_may_be_restored_but_is_not_new(edits, history, expected):
    assert flaws(judge({}, edits, **history).faults) == expected


def test_a_fragment_that_was_tampered_with_may_be_put_back_but_not_changed_again():
    tampered = lil(summary="Reworded by a direct push")
    assert judge(tampered, lil(), sound=lil()).faults == ()
    assert flaws(judge(tampered, lil(summary="Third"), sound=lil()).faults) == ["missing", "edited"]


def test_an_id_that_the_base_gained_meanwhile_is_taken():
    faults = judge({}, CODE | lil(), since=lil(summary="Someone else's")).faults
    assert flaws(faults) == ["missing", "taken"]


def test_a_fragment_that_the_base_has_already_is_not_new():
    assert flaws(judge({}, CODE | lil(), since=lil()).faults) == ["missing"]


def test_a_stale_branch_is_not_blamed_for_what_the_base_gained():
    assert judge({}, CODE | lil("app-3", requires=["app-1"]), since=BASE).faults == ()


def test_an_edit_is_annotated_where_it_starts():
    (fault,) = judge(BASE, lil("app-1", summary="Other"), required=False).faults
    assert (fault.path, fault.line) == (OLD, 5)


def test_a_fragment_with_no_credit_is_offered_the_pull_requests_number():
    (fault,) = judge(BASE, lil("app-3", without=["authors"])).faults
    assert stable(explain_fragment_problem(fault)) == snapshot(
        'It names no pull request and no author. Add `"pull_requests": [12]`, or a name in `authors`.'
    )


def test_exempt_paths_must_cover_the_whole_change():
    exempt = {"exempt_paths": ("docs/**", "*.md")}
    docs = {"docs/a/b.txt": "x", "README.md": "x"}
    assert judge(BASE, docs, **exempt).faults == ()
    assert flaws(judge(BASE, docs | CODE, **exempt).faults) == ["missing"]


def test_a_label_exempts_from_adding_one_but_not_from_the_other_checks():
    labelled = replace(OCCASION, labels=frozenset({"Skip News"}))
    assert flaws(judge(BASE, CODE, occasion=labelled).faults) == ["missing"]
    faults = judge(BASE, CODE | {OLD: None}, occasion=labelled, exempt_labels=("skip news",)).faults
    assert flaws(faults) == ["deleted"]


@pytest.mark.parametrize(
    ("title", "labels", "category", "summary"),
    [
        ("Fix the cache", [], "fix", "Fix the cache"),
        ('feat(moe): route by "top-k" ```', [], "feature", 'route by \\"top-k\\" ```'),
        ("feat!: drop v1", [], "breaking", "drop v1"),
        ("[Perf][Kernel] Größere Kacheln", [], "performance", "Größere Kacheln"),
        ("Tidy up", ["documentation"], "internal", "Tidy up"),
        ("[WIP]", [], "fix", "[WIP]"),
    ],
)
def test_the_draft_is_filled_in_from_the_pull_request_and_passes(title, labels, category, summary):
    draft = judge(
        BASE, CODE, occasion=DraftSource(title, "contributor", 12, frozenset(labels))
    ).draft
    assert draft.path == ".lil/changes/app-12.json"
    for part in (f'"category": "{category}"', f'"summary": "{summary}"', "[12]", '["contributor"]'):
        assert part in draft.text
    assert judge(BASE, CODE | {draft.path: draft.text}).faults == ()


def test_the_draft_takes_a_free_id():
    assert judge(lil("app-12"), CODE).draft.path == ".lil/changes/app-12-2.json"


def test_the_link_opens_the_draft_in_the_branch():
    draft = FragmentDraft("news/+a b.md", "A & B\n")
    url = creation_url("https://github.com/acme/app", "fix/#1 é", draft)
    assert (
        url
        == "https://github.com/acme/app/new/fix/%231%20%C3%A9?filename=news%2F%2Ba%20b.md&value=A%20%26%20B%0A"
    )
    assert f"({url})" in render_draft(draft, url)
    assert creation_url(
        "https://github.com/acme/app", "b", FragmentDraft("a", "x" * 9000)
    ).endswith("?filename=a")


def test_a_missing_object_is_never_a_pass():
    memory = Memory(fork={}, head=lil())
    memory[FilesUnder(1, "fork", ".lil/changes")] = Unreadable("f" * 40)
    target = FragmentTarget("fork", False, Elsewhere())
    judgement = check_change(
        Facts(memory), component(), Change(1, "head", "fork"), target, OCCASION
    )
    assert flaws(judgement.faults) == ["unreadable"]


def test_others_can_ask_for_ids_globs_and_what_a_change_adds():
    head = BASE | lil("app-3", requires=["lib-1"], evidence=["a run"]) | lil("app-2")
    facts = Facts(Memory(fork=BASE, head=head))
    (added,) = added_fragments(facts, component(), Change(1, "head", "fork"), "fork")
    assert (added.id, added.summary, added.evidence) == ("app-3", "Fix app-3", ("a run",))
    assert added.requires == (("lib-1", 14),)
    assert fragment_ids_at(facts, component(), "fork") == {"app-1", "app-2"}
    globs = ignored_globs(facts, component(), "fork")
    assert [path for path in BASE if matches_any(globs, path)] == [OLD, BAD]
