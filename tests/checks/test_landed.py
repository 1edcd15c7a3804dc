"""Needs, as the branch under them is rewritten, reverted and imitated."""

from inline_snapshot import snapshot

from tests.checks.reading import BLOCKED, FAILED, PASSED, conclusions, numbered, verdict
from tests.support.replies import stable


async def test_a_rewrite_turns_needs_red_and_landed_records_a_partial_one(world):
    app = await world.repo()
    before = await app.tip()
    v963 = await numbered(world, app, 963, "Two parts", {"one.py": "1\n", "two.py": "2\n"})
    gone = [await numbered(world, app, number, f"Lost {number}") for number in (966, 967, 969)]
    for pull in (v963, *gone):
        await pull.merge("squash")
    users = [await app.open_pull("User", body=f"Depends-On: #{pull.number}") for pull in gone]
    of963 = await app.open_pull("User", body="Depends-On: #963")
    assert await conclusions(world, of963, *users) == [PASSED] * 4

    await app.force_push("main", before)
    again = await app.commit("main", {"one.py": "1\n"})
    for pull, user in zip(gone, users, strict=True):
        await user.push({f"user-{pull.number}.txt": "x\n"}, start="main")
        assert await verdict(world, user) == (
            BLOCKED,
            f"Needs app#{pull.number}, which a force push removed",
        )
    await of963.push({"user.txt": "x\n"}, start="main")
    assert await verdict(world, of963) == (BLOCKED, "Needs app#963, which is only partly there")
    assert stable((await world.check(of963)).summary) == snapshot("""\
- ⏳ **Needs app#963, which is only partly there**

  app#963 “Two parts” is only partly on app's `main`, which lacks `two.py:1`.

  **Next:** Land the rest. If nothing is missing, someone with write access can comment `/merge-train app#963 landed <commit>`. This check then updates by itself.

  *From the description of app#973, line 1.*\
""")

    await world.command(v963, f"/merge-train landed {again[:10]}")
    assert await conclusions(world, of963) == [PASSED]
    await app.force_push("main", before)
    assert await conclusions(world, of963) == [BLOCKED]


async def test_a_reverted_need_stays_reverted_when_a_side_file_comes_back(world):
    app = await world.repo(files={"code.py": "slow\n"}, config="fragments: {format: lil}\n")
    fragment = {".lil/changes/app-885.json": "{}\n"}
    v885 = await numbered(world, app, 885, "Faster", {"code.py": "fast\n"} | fragment)
    landed = await v885.merge("squash")
    await app.revert("main", landed)
    await app.commit("main", fragment)
    user = await app.open_pull("User", body="Depends-On: #885")
    assert await verdict(world, user) == (BLOCKED, "Needs app#885, which was reverted")


async def test_an_emptied_pull_request_meets_no_need(world):
    app = await world.repo()
    needed = await app.open_pull("Needed", {"a.txt": "a\n"})
    user = await app.open_pull("User", body="Depends-On: #1")
    await needed.push({"a.txt": None})
    check = await world.check(user)
    assert check.conclusion == BLOCKED
    assert stable(check.summary) == snapshot("""\
- ⏳ **Waits for app#1**

  It is unknown whether app#1 “Needed” is on app's `main`: its diff is empty.

  **Next:** Merging app#1 as it is would bring nothing. Push its change, or remove the rule. This check then updates by itself.

  *From the description of app#2, line 1.*\
""")


async def test_conflict_markers_fail_on_their_line_and_a_heading_does_not(world):
    app = await world.repo()
    conflict = "ok\n" + "<" * 7 + " ours\na\n" + "=" * 7 + "\nb\n" + ">" * 7 + " theirs\n"
    pull = await app.open_pull(
        "Backport", {"a.py": conflict, "doc.rst": "Heading\n" + "=" * 7 + "\n"}
    )
    assert await verdict(world, pull) == (FAILED, "Adds conflict markers at `a.py:2`")
    (mark,) = await app.annotations((await world.check(pull)).run)
    assert (mark["path"], mark["start_line"]) == ("a.py", 2)
    await pull.push({"a.py": "ok\n"})
    assert await conclusions(world, pull) == [PASSED]
