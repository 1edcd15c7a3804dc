from inline_snapshot import snapshot

from tests.checks.reading import (
    BLOCKED,
    FAILED,
    PASSED,
    conclusions,
    numbered,
    tip_verdict,
    verdict,
)
from tests.support.replies import stable

FREE = (PASSED, "Ready to merge")


async def test_a_need_in_another_repository_follows_a_hand_pick_and_its_revert(world, database_url):
    vllm, b12x, _ = await world.project()
    kernel = await b12x.open_pull("Add the kernel")
    user = await vllm.open_pull("Use the kernel", body="Depends-On: b12x#1")
    assert await verdict(world, user) == (BLOCKED, "Waits for b12x#1 in canonical")
    assert stable(await world.status_comment(user)) == snapshot("""\
**merge-train:** this is waiting.

- ⏳ **Waits for b12x#1 in canonical**

  b12x#1 “Add the kernel” is not on b12x's `main`.

  **Next:** Get b12x#1 merged. This check then updates by itself.

  *From the description of vllm#1, line 1.*

`/merge-train help`\
""")

    await b12x.commit("main", {"other.txt": "moved on\n"})
    picked = await b12x.cherry_pick("main", await kernel.head())
    assert await verdict(world, user) == FREE
    assert stable((await world.check(user)).summary) == snapshot("""\
- ▫️ **Has b12x#1, which it needs in canonical**

  b12x#1 “Add the kernel” is on b12x's `main`, cherry-picked as b12x@<sha>.

  *From the description of vllm#1, line 1.*

**Next:** Merge it.\
""")

    await kernel.close()
    await b12x.revert("main", picked)
    assert await verdict(world, user) == (BLOCKED, "Needs b12x#1 in canonical, which was reverted")
    assert stable((await world.check(user)).summary) == snapshot("""\
- ⏳ **Needs b12x#1 in canonical, which was reverted**

  b12x#1 “Add the kernel” was reverted on b12x's `main` by b12x@<sha>.

  **Next:** Land that change, or remove the rule. If it landed in another form: `/merge-train b12x#1 landed <commit>`. If another pull request replaces it, add `Supersedes: b12x#1` to that one's description. This check then updates by itself.

  *From the description of vllm#1, line 1.*\
""")


async def test_a_pull_request_with_no_rules_passes_and_gets_no_comment(world):
    pull = await (await world.repo()).open_pull("Plain")
    assert await verdict(world, pull) == FREE
    assert (await world.check(pull)).run["name"] == "merge-train / main"
    assert await world.status_comment(pull) is None


async def test_a_merge_in_another_repository_turns_it_green(world):
    vllm, b12x, _ = await world.project()
    kernel = await b12x.open_pull("Add the kernel")
    user = await vllm.open_pull("Use the kernel", body="Depends-On: b12x#1")
    assert await conclusions(world, user) == [BLOCKED]
    await kernel.merge("squash")
    assert await verdict(world, user) == FREE
    await user.merge()
    assert await world.status_comment(user) == "**merge-train:** this pull request is merged."


async def test_a_closed_need_is_named_and_then_its_successor(world):
    app = await world.repo()
    old = await app.open_pull("First try")
    user = await app.open_pull("Use it", body="Depends-On: #1")
    await old.close()
    assert await verdict(world, user) == (BLOCKED, "Needs app#1")
    assert stable((await world.check(user)).summary) == snapshot("""\
- ⏳ **Needs app#1**

  app#1 “First try” is not on app's `main`. app#1 was closed without being merged.

  **Next:** Land that change, or remove the rule. If it landed in another form: `/merge-train app#1 landed <commit>`. If another pull request replaces it, add `Supersedes: app#1` to that one's description. This check then updates by itself.

  *From the description of app#2, line 1.*\
""")

    new = await app.open_pull("Second try", body="Supersedes: #1")
    assert await verdict(world, user) == (BLOCKED, "Waits for app#3")
    assert stable((await world.check(user)).summary) == snapshot("""\
- ⏳ **Waits for app#3**

  app#1 “First try” is not on app's `main`. Its successor is app#3 “Second try”.

  **Next:** Get app#3 merged. This check then updates by itself.

  *From the description of app#2, line 1.*\
""")
    await new.merge()
    assert await verdict(world, user) == FREE


async def test_only_the_hard_edges_of_a_plan_block(world):
    vllm, b12x, _ = await world.project()
    b34 = await numbered(world, b12x, 34, "Kernel")
    v97 = await numbered(world, vllm, 97, "Base")
    v98 = await numbered(world, vllm, 98, "Unrelated")
    v103 = await numbered(world, vllm, 103, "On the base", body="After: #97")
    v104 = await numbered(world, vllm, 104, "Use the kernel", body="Depends-On: b12x#34")
    v108 = await numbered(world, vllm, 108, "Prepare")
    v109 = await numbered(world, vllm, 109, "Finish", body="After: #108")
    assert await conclusions(world, b34, v97, v98, v108) == [PASSED] * 4
    assert await conclusions(world, v103, v104, v109) == [BLOCKED] * 3
    assert stable(await world.command(v104, "/merge-train status")) == snapshot("""\
### Order to merge in: canonical

1. b12x#34 “Kernel” (Ready)
2. vllm#97 “Base” (Ready)
3. vllm#103 “On the base” (Goes after vllm#97 in canonical)
4. **vllm#104 “Use the kernel”** (Waits for b12x#34 in canonical)
5. vllm#108 “Prepare” (Ready)
6. vllm#109 “Finish” (Goes after vllm#108 in canonical)

At any time: vllm#98.

### Order to merge in: beta

Nothing is open.\
""")

    await v97.merge()
    await v108.close()
    assert await conclusions(world, v103, v104, v109) == [PASSED, BLOCKED, PASSED]


async def test_superseded_pull_requests_fail_and_name_their_successor(world):
    app = await world.repo()
    v96 = await numbered(world, app, 96, "By pull request")
    olds = [await numbered(world, app, n, f"Part {n}", draft=n == 107) for n in (105, 106, 107)]
    new = await numbered(world, app, 109, "Whole", body="Supersedes: #105-107")
    for old in olds:
        assert await verdict(world, old) == (FAILED, "Superseded by app#109")
    assert await conclusions(world, new) == [PASSED]

    commit = await app.commit("main", {"direct.txt": "by hand\n"})
    await world.command(v96, f"/merge-train app@{commit[:8]} supersedes #96")
    assert await verdict(world, v96) == (FAILED, "Superseded by app@<sha>")


async def test_a_need_follows_twins_into_canonical(world):
    vllm, b12x, _ = await world.project()
    kernel = {"kernel.py": "fast\n"}
    b454 = await numbered(world, b12x, 454, "Kernel", kernel, base="beta")
    b455 = await numbered(world, b12x, 455, "Kernel, canonical", kernel, body="Twin: #454")
    await b454.merge()
    use = {"use.py": "kernel()\n"}
    v961 = await numbered(world, vllm, 961, "Use", use, base="beta", body="Depends-On: b12x#454")
    v962 = await numbered(world, vllm, 962, "Use, canonical", use, body="Twin: #961")
    assert await conclusions(world, v961) == [PASSED]
    assert await verdict(world, v962) == (BLOCKED, "Waits for b12x#455 in canonical")
    await b455.merge("squash")
    assert await conclusions(world, v962) == [PASSED]


async def test_a_need_is_met_by_its_twin_on_this_channel(world):
    vllm, b12x, _ = await world.project()
    await numbered(world, b12x, 452, "Kernel", {"kernel.py": "for canonical\n"})
    body = "Twin: #452 (adapted: beta has the newer API)"
    b453 = await numbered(
        world, b12x, 453, "For beta", {"kernel.py": "beta\n"}, base="beta", body=body
    )
    v958 = await numbered(world, vllm, 958, "Use", base="beta", body="Depends-On: b12x#452")
    assert await verdict(world, v958) == (BLOCKED, "Waits for b12x#453 in beta")
    await b453.merge()
    assert await conclusions(world, v958) == [PASSED]


async def test_a_shared_branch_must_hold_in_each_channel(world):
    vllm, b12x, docker = await world.project()
    flag = {"flag.py": "on\n"}
    v951 = await numbered(world, vllm, 951, "Add the flag", flag, base="beta")
    v952 = await numbered(world, vllm, 952, "The flag, canonical", flag, body="Twin: #951")
    await v951.merge()
    d116 = await numbered(world, docker, 116, "Pass the flag", body="Depends-On: vllm#951")
    assert await verdict(world, d116) == (BLOCKED, "Waits for vllm#952 in canonical")

    commit = await b12x.commit("main", {"uses_flag.py": "flag\n"})
    await world.command(v952, f"/merge-train b12x@{commit[:8]} needs vllm#951")
    broken = (FAILED, "b12x@<sha> landed without vllm#951 in canonical")
    assert await tip_verdict(world, b12x) == broken
    assert stable((await world.tip_check(b12x)).summary) == snapshot("""\
- ❌ **b12x@<sha> landed without vllm#951 in canonical**

  b12x@<sha> is here, but what it needs is not. vllm#951 “Add the flag” is not on vllm's `main`. Its twin is vllm#952 “The flag, canonical”.

  **Next:** Get vllm#952 merged. Or revert b12x@<sha> in a pull request.

  *From a command by maintainer on vllm#952.*

Last pushed by @maintainer.\
""")
    assert broken[1] in stable(await world.command(v952, "/merge-train status"))

    await v952.merge()
    assert await conclusions(world, d116) == [PASSED]
    assert await tip_verdict(world, b12x) == (PASSED, "No rule is broken on this branch")


async def test_an_includer_meets_needs_and_the_included_may_still_merge(world):
    vllm, *_ = await world.project()
    v829 = await numbered(world, vllm, 829, "Small fix", {"fix.py": "one way\n"})
    v905 = await numbered(world, vllm, 905, "Rework", base="beta", body="Includes: #829")
    on_beta = await vllm.open_pull("Beta user", base="beta", body="Depends-On: #829")
    on_canonical = await vllm.open_pull("Canonical user", body="Depends-On: #829")
    assert await verdict(world, on_beta) == (BLOCKED, "Waits for vllm#905 in beta")
    await v905.merge()
    assert await conclusions(world, on_beta, on_canonical, v829) == [PASSED, BLOCKED, PASSED]


async def test_do_not_merge_outlasts_the_draft(world):
    app = await world.repo()
    pull = await app.open_pull("Snapshot", body="Do-Not-Merge: for reproduction only", draft=True)
    await world.settle()
    world.sandbox.set_draft(pull, False)
    assert await verdict(world, pull) == (BLOCKED, "Held: for reproduction only")
    await pull.edit(body="")
    assert await verdict(world, pull) == FREE


async def test_a_cycle_fails_and_is_printed(world):
    vllm, b12x, _ = await world.project()
    kernel = await b12x.open_pull("Kernel")
    user = await vllm.open_pull("User", body="Depends-On: b12x#1")
    await kernel.edit(body="After: vllm#1")
    for pull in (kernel, user):
        assert await verdict(world, pull) == (FAILED, "The rules form a cycle (and 1 more)")
    assert stable((await world.check(user)).summary) == snapshot("""\
- ❌ **The rules form a cycle**

  Each waits for the next: vllm#1 → b12x#1 → vllm#1.

  **Next:** Remove one of those rules. If they must land together, use `Take-With:` instead.

- ⏳ **Waits for b12x#1 in canonical**

  b12x#1 “Kernel” is not on b12x's `main`.

  *From the description of vllm#1, line 1.*\
""")
    await kernel.edit(body="")
    assert await conclusions(world, kernel, user) == [PASSED, BLOCKED]


async def test_a_reference_to_nothing_or_to_an_issue_fails_until_it_names_something(world):
    app = await world.repo()
    await app.open_issue("A wish")
    pull = await app.open_pull("User", body="Take-With: #1")
    assert await verdict(world, pull) == (FAILED, "`#1` is an issue")
    await pull.edit(body="Depends-On: nowhere#1")
    assert await verdict(world, pull) == (
        FAILED,
        "`nowhere#1` names no repository that can be read",
    )
    await pull.edit(body="Depends-On: #3")
    assert await verdict(world, pull) == (FAILED, "`#3` does not exist")
    await app.open_pull("Now it does")
    assert await verdict(world, pull) == (BLOCKED, "Waits for app#3")


async def test_a_config_rule_whose_subject_is_not_found_fails_the_other_end_that_it_would_bind(
    world,
):
    rules = "rules:\n- {pr: app@abc1234, take_with: app#1}\n- {pr: app#99, needs: app#2}\n"
    app = await world.repo(config=rules)
    partner, needed = await app.open_pull("Partner"), await app.open_pull("Needed")
    assert await conclusions(world, partner, needed) == [FAILED, PASSED]


async def test_a_need_outside_the_project_is_judged_on_its_own_base_by_the_sweep(world):
    app, library = await world.repo("app"), await world.repo("library")
    await library.branch("stable")
    fix = await library.open_pull("Fix", base="stable")
    described = await app.open_pull("Described", body="Depends-On: acme/library#1")
    commanded = await app.open_pull("Commanded")
    assert stable(await world.command(commanded, "/merge-train needs library#1")) == snapshot("""\
Recorded:

- app#2 “Commanded” needs acme/library#1 “Fix”.\
""")
    await world.restart()
    for pull in (described, commanded):
        assert await verdict(world, pull) == (BLOCKED, "Waits for acme/library#1")
    await fix.merge("rebase")
    await world.sweep()
    assert await conclusions(world, described, commanded) == [PASSED, PASSED]


async def test_a_branch_of_no_channel_is_held_only_to_its_own_needs_and_holds(world):
    app = await world.repo()
    await app.branch("experiment")
    needed = await app.open_pull("Needed")
    body = "Depends-On: #1\nTake-With: #1\nAfter: #1"
    pull = await app.open_pull("Try it", base="experiment", body=body)
    await needed.merge()
    assert await verdict(world, pull) == (BLOCKED, "Needs app#1")
    await app.merge("main", "experiment")
    assert await verdict(world, pull) == FREE


async def test_a_twin_waits_while_a_rule_of_its_original_is_faulty(world):
    vllm, *_ = await world.project()
    files = {"fix.txt": "fix\n"}
    original = await vllm.open_pull("Fix", files, base="beta", body="Depends-On: the kernel")
    twin = await vllm.open_pull("Fix again", files, body="Twin: #1")
    title = "A rule of vllm#1 has an error, and may apply to this too"
    assert await verdict(world, twin) == (BLOCKED, title)
    assert (await world.command(twin, "/merge-train override fine")).startswith("Waived")
    await original.edit(body="Depends-On: another kernel")
    assert await verdict(world, twin) == (BLOCKED, title)
    await original.edit(body="")
    assert await conclusions(world, twin) == [PASSED]
