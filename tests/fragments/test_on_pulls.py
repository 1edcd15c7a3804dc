"""Fragments on pull requests' checks, with the real bot against the sandbox."""

import re
from urllib.parse import parse_qs, urlsplit

from inline_snapshot import snapshot

from tests.fragments import test_towncrier
from tests.fragments.repository import lil
from tests.support.replies import stable

CONFIG = "fragments: {format: lil, required_in: [beta]}\n"
ONE_CHANNEL = "channels: {main: {branches: {app: main}}}\n"
ALONE = ONE_CHANNEL + "fragments: {format: lil, required_in: [main]}\n"
OLD = ".lil/changes/app-1.json"


def code(name):
    return {f"src/{name}.py": f"print({name!r})\n"}


def creation_link(summary):
    url = urlsplit(re.search(r"\[create it in this branch\]\((.*?)\)", summary)[1])
    query = parse_qs(url.query)
    return url.path, {query["filename"][0]: query["value"][0]}


async def test_every_real_mistake_is_annotated_on_its_line_at_once(world):
    app = await world.repo("app", lil("app-1") | lil("app-2", models=[]), config=ALONE)
    issue = await app.open_issue("Not a pull request")
    mistakes = (
        lil("app-3", without=["authors"])
        | lil("app-4", models=[])
        | lil("app-5", requires=[887])
        | lil("lib-6")
        | lil("app-7", category="bugfix")
        | lil("app-8", pull_requests=[issue.number])
        | {OLD: None}
    )
    pr = await app.open_pull("Revert the cache", files=code("a") | mistakes)

    check = await world.check(pr)
    assert check.conclusion == "failure"
    assert check.title == "The frozen fragment `.lil/changes/app-1.json` is deleted (and 6 more)"
    annotations = await app.annotations(check.run)
    assert {each["annotation_level"] for each in annotations} == {"failure"}
    fixes = {
        (each["path"].rpartition("/")[2], each["start_line"]): each["message"].rpartition(". ")[2]
        for each in annotations
    }
    assert fixes == {
        ("app-1.json", 1): "Restore it byte for byte, and say what changed in a new fragment.",
        ("app-3.json", 1): 'Add `"pull_requests": [2]`, or a name in `authors`.',
        ("app-4.json", 6): 'Name at least one, or write `["all"]`.',
        ("app-5.json", 14): 'Write `"app-887"`.',
        ("app-7.json", 4): "Did you mean `fix`?",
        ("app-8.json", 14): "This one's number is 2.",
        ("lib-6.json", 3): "Use `app-6`, in `app-6.json`.",
    }


async def test_the_draft_of_a_missing_fragment_turns_the_check_green(world):
    vllm, _, _ = await world.project(CONFIG)
    canonical = await vllm.open_pull("Tune the cache", files=code("a"))
    pr = await vllm.open_pull(
        "perf: tune the cache", files=code("b"), base="beta", head="tune/cache"
    )
    assert (await world.check(canonical)).conclusion == "success"
    check = await world.check(pr)
    assert (check.conclusion, check.title) == ("failure", "Needs a release fragment")

    page, draft = creation_link(check.summary)
    assert (page, list(draft)) == ("/acme/vllm/new/tune/cache", [".lil/changes/vllm-2.json"])
    assert stable(check.summary) == snapshot("""\
- ❌ **Needs a release fragment**

  Each pull request for this branch must add one. Editing, renaming or deleting an old one does not count.

  **Next:** Check this draft of `.lil/changes/vllm-2.json`, then create it in this branch.

  ```json
  {
    "schema": "local-inference-release-change/v1",
    "id": "vllm-2",
    "category": "performance",
    "summary": "tune the cache",
    "models": ["all"],
    "compatibility": "No user action required.",
    "pull_requests": [2],
    "authors": ["maintainer"]
  }
  ```

- ▫️ **Has no twin in canonical**

  **Next:** Comment `/merge-train port` to open it, or add `Twin: #123` or `Twin: none (why)` to the description.\
""")
    await pr.push(draft)
    assert (await world.check(pr)).conclusion == "success"


async def test_the_link_for_a_fork_leads_to_the_fork(world):
    app = await world.repo("app", config=ALONE)
    pr = await app.by(world.outsider).open_pull(
        "Fix the cache", files=code("a"), head="fix", fork=True
    )
    page, _ = creation_link((await world.check(pr)).summary)
    assert page == "/outsider/app/new/fix"


async def test_touching_an_old_fragment_is_not_adding_one(world):
    app = await world.repo(
        "app",
        test_towncrier.PLAIN,
        config=ONE_CHANNEL + "fragments: {format: towncrier, required_in: [main]}",
    )
    old = "news/1.feature.rst"
    for edits in ({old: "Reworded.\n"}, {old: None, "news/2.feature.rst": "Old.\n"}, {old: None}):
        pr = await app.open_pull("Change the cache", files=code("a") | edits)
        assert (await world.check(pr)).title == "Needs a release fragment"
    release = await app.open_pull("Release 1.0", files={old: None, "NEWS.rst": "1.0\n"})
    assert (await world.check(release)).conclusion == "success"


async def test_a_repair_passes_and_nobody_else_is_blamed(world):
    app = await world.repo("app", lil("app-1", models=[]), config=ALONE)
    other = await app.open_pull("Change the cache", files=code("a") | lil("app-2"))
    repair = await app.open_pull("Fix the fragment", files=lil("app-1"))
    assert (await world.check(other)).conclusion == "success"
    assert (await world.check(repair)).conclusion == "success"


async def test_an_override_unfreezes_a_fragment_and_leaves_the_tip_green(world):
    app = await world.repo("app", lil("app-1"), config=ALONE)
    pr = await app.open_pull("Fix a typo", files=lil("app-1", summary="Spelt right"))
    assert (await world.check(pr)).conclusion == "failure"
    await world.command(pr, "/merge-train override no release has it yet")
    assert (await world.check(pr)).conclusion == "success"
    await pr.merge("squash")
    assert (await world.tip_check(app)).conclusion == "success"


async def test_a_requirement_that_an_open_pull_request_adds_is_a_need_on_it(world):
    vllm, b12x, _ = await world.project(CONFIG)
    wanting = lil("vllm-816", requires=["b12x-401", "flash-1"])
    pr = await vllm.open_pull("Use the kernel", files=code("a") | wanting, base="beta")
    await b12x.commit("main", lil("b12x-401"))
    check = await world.check(pr)
    assert (check.conclusion, check.title) == (
        "failure",
        "`.lil/changes/vllm-816.json` lacks `b12x-401` in beta",
    )

    kernel = await b12x.open_pull("Add the kernel", files=code("k") | lil("b12x-401"), base="beta")
    check = await world.check(pr)
    assert (check.conclusion, check.title) == ("action_required", "Waits for b12x#1 in beta")
    assert stable(check.summary) == snapshot("""\
- ⏳ **Waits for b12x#1 in beta**

  b12x#1 “Add the kernel” is not on b12x's `beta`. The fragment `b12x-401` is required.

  **Next:** Get b12x#1 merged. This check then updates by itself.

  *From a release fragment of vllm#1.*

- ⚠️ **Have a look at `.lil/changes/vllm-816.json`**

  - Line 15: It requires `flash-1`, whose component is outside this project. Check by hand that the channel has it.

- ▫️ **Has no twin in canonical**

  **Next:** Comment `/merge-train port` to open it, or add `Twin: #123` or `Twin: none (why)` to the description.\
""")

    await kernel.merge()
    check = await world.check(pr)
    assert check.conclusion == "success"
    assert stable(check.summary) == snapshot("""\
- ⚠️ **Have a look at `.lil/changes/vllm-816.json`**

  - Line 15: It requires `flash-1`, whose component is outside this project. Check by hand that the channel has it.

- ▫️ **Has no twin in canonical**

  **Next:** Comment `/merge-train port` to open it, or add `Twin: #123` or `Twin: none (why)` to the description.

**Next:** Merge it.\
""")


async def test_mutual_requirements_make_a_unit_but_not_with_a_stranger(world):
    vllm, b12x, _ = await world.project(CONFIG)
    wanting, providing = lil("vllm-1", requires=["b12x-1"]), lil("b12x-1", requires=["vllm-1"])
    pr = await vllm.open_pull("Use the kernel", files=code("a") | wanting, base="beta")
    await b12x.by(world.outsider).open_pull(
        "Squat", fork=True, files=code("s") | providing, base="beta"
    )
    assert "The rules form a cycle" in (await world.check(pr)).summary

    kernel = await b12x.open_pull("Add the kernel", files=code("k") | providing, base="beta")
    for member, mate in ((pr, "b12x#2"), (kernel, "vllm#1")):
        check = await world.check(member)
        assert check.conclusion == "action_required"
        assert f"with {mate}" in check.title


async def test_a_need_is_met_by_its_code_whatever_became_of_its_fragment(world):
    app = await world.repo("app", config=ALONE)
    needed = await app.open_pull("Add the cache", files=code("a") | lil("app-1"))
    pr = await app.open_pull("Use it", body="Depends-On: #1", files=code("b") | lil("app-2"))
    await app.commit("main", lil("app-1", summary="Reworded"))
    await needed.close()
    assert (await world.check(pr)).conclusion == "action_required"
    await app.commit("main", code("a") | lil("app-3"))
    assert (await world.check(pr)).conclusion == "success"
