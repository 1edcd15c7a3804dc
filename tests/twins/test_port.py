"""`/merge-train port` and `auto_port`, against the sandbox."""

import pytest
from inline_snapshot import snapshot

from bot.effects import Effects
from bot.store import twins
from rules.keys import CommitKey, PullKey
from rules.twins.requests import TwinRequest
from tests.checks.reading import BLOCKED, FAILED, PASSED, conclusions, verdict
from tests.support.replies import stable
from tests.twins.lines import CONFIG, a
from tests.twins.test_verdicts import FRAGMENT, LIL, fragment

PORT = "/merge-train port"


async def two_lines(world, config=""):
    app = await world.repo(files=a(), config=CONFIG + config)
    await app.branch("beta")
    return app


async def landed(app, title, files, method="squash", **options):
    pull = await app.open_pull(title, files, base="beta", **options)
    await pull.merge(method)
    return pull


async def bases(repo):
    return {pull["title"]: pull["base"]["ref"] for pull in await repo.pulls()}


async def test_a_landed_change_is_ported_verified_and_fails_once_a_hunk_is_dropped(
    world, database_url
):
    app = await two_lines(world)
    original = await landed(app, "Speed up", a(l3="fast", l20="faster"))
    assert (
        stable(await world.command(original, PORT))
        == "Opened app#2, the twin of app#1 in canonical."
    )

    twin = await app.pull(2)
    opened = await twin.get()
    assert (opened["title"], opened["base"]["ref"]) == ("Speed up [canonical]", "main")
    assert opened["body"].startswith("Twin: acme/app#1\n")
    assert stable((await world.check(twin)).summary) == snapshot("""\
- ▫️ **Same change as its twin app#1**

  This was compared with app#1 “Speed up”, for app's `beta`.

  *From the description of app#2, line 1.*

**Next:** Merge it.\
""")
    assert await conclusions(world, twin) == [PASSED]

    await twin.push(a(l3="fast"))
    assert await verdict(world, twin) == (FAILED, "Differs from its twin app#1: 1 missing hunk")


async def test_a_rebase_merged_change_brings_its_three_commits_and_nothing_else(world):
    app = await two_lines(world)
    original = await app.by(world.contributor).open_pull("Three", {"one": "1\n"}, base="beta")
    for name in ("two", "three"):
        await original.push({name: "more\n"})
    await app.commit("beta", {"before": "not its own\n"})
    await original.merge("rebase")
    await app.commit("beta", {"after": "not its own\n"})
    await world.command(original, PORT)

    own, ported = [await app.request("GET", f"/pulls/{number}/commits") for number in (1, 2)]
    assert len(ported) == 3
    for old, new in zip(own, ported, strict=True):
        assert new["commit"]["author"] == old["commit"]["author"]
        assert new["commit"]["message"].strip() == (
            f"{old['commit']['message'].strip()}\n\n"
            f"Ported-from: acme/app#1\n(cherry picked from commit {old['sha']})"
        )
    assert "Same change" in (await world.check(await app.pull(2))).summary


async def test_asking_again_updates_the_same_twin_and_keeps_a_persons_commits(world):
    app = await two_lines(world)
    original = await app.open_pull("Open", {"one": "1\n"}, base="beta")
    await app.commit("beta", {"other": "beta's\n"})
    await app.merge("beta", original.branch)
    assert stable(await world.command(original, f"{PORT} beta")) == snapshot(
        "This is for beta itself. Say which channel: `/merge-train port canonical`."
    )
    await world.command(original, PORT)
    twin = await app.pull(2)
    first = await twin.head()
    await world.advance(5)
    await app.commit("main", {"moved": "on\n"})
    assert stable(await world.command(original, PORT)) == snapshot(
        "app#2, the twin of app#1 in canonical, has every commit already."
    )
    assert await twin.head() == first

    await original.push({"one": "rewritten\n"}, start="beta")
    assert await conclusions(world, original, twin) == [FAILED, FAILED]
    assert stable(await world.command(original, PORT)) == snapshot(
        "Updated app#2, the twin of app#1 in canonical."
    )
    assert (len(await twin.commits()), await conclusions(world, twin)) == (1, [PASSED])

    by_hand = await twin.push({"by_hand": "kept\n"})
    await original.push({"two": "2\n"})
    assert stable(await world.command(original, PORT)) == snapshot(
        "Updated app#2, the twin of app#1 in canonical. The commits that people pushed there are kept."
    )
    assert (await twin.commits())[1:-1] == [by_hand]

    head = await twin.head()
    await original.push({"one": "rewritten again\n"}, start="beta")
    assert stable(await world.command(original, PORT)) == snapshot(
        "app#1 was rewritten, and its twin's branch holds someone's own commits, so nothing was pushed. Update that branch by hand, or delete it and ask again."
    )
    assert (await twin.head(), len(await app.pulls())) == (head, 2)


async def test_a_conflict_is_finished_by_hand_and_passes_as_adapted_for_that_head(world):
    app = await two_lines(world)
    earlier = await landed(app, "Earlier on beta", a(l4="beta"))
    await (await app.open_pull("Only on main", a(l2="main"))).merge("squash")
    original = await landed(app, "Collides", a(l3="mine", l4="beta"))
    branches, head = await app.branches(), await original.head()
    reply = stable((await world.command(original, PORT)).replace(head, "<head>"))
    assert reply == snapshot("""\
app#3 conflicts in canonical, so nothing was pushed. The conflict is in `a`. It collides with app#2 “Only on main”. It builds on app#1 “Earlier on beta”, which `main` lacks: port that first.

To finish by hand:

```sh
git fetch origin main <head>
git switch --detach origin/main
git cherry-pick -x <head>
# Resolve each conflict, then: git add --update && git cherry-pick --continue
git push origin HEAD:refs/heads/merge-train-port/canonical/3
```

Then comment `/merge-train port canonical`, which opens the pull request from that branch. If the twin now differs, mark it `adapted`.\
""")
    assert await app.branches() == branches

    message = f"Collides\n\n(cherry picked from commit {head})"
    await app.commit("merge-train-port/canonical/3", a(l2="main", l3="resolved"), message)
    assert stable(await world.command(original, PORT)) == snapshot(
        "Opened app#4, the twin of app#3 in canonical. The commits that people pushed there are kept."
    )
    twin = await app.pull(4)
    user = await app.open_pull("User", body=f"Depends-On: #{original.number}")
    assert await conclusions(world, twin) == [FAILED]
    await twin.edit(body=f"Twin: #3 (adapted: main lacks #{earlier.number})")
    assert stable((await world.check(twin)).summary) == snapshot("""\
- ▫️ **Adapted twin of app#3**

  app#4 “Collides \\[canonical\\]” is an adapted twin of app#3 “Collides”, until either gets a new head. Reason: “main lacks #1”

  *From the description of app#4, line 1.*

**Next:** Merge it.\
""")
    assert await conclusions(world, twin) == [PASSED]

    await twin.push({"later": "unreviewed\n"})
    await world.restart()
    assert stable((await world.check(twin)).summary) == snapshot("""\
- ❌ **Differs from its twin app#3: 1 missing hunk and 2 extra hunks**

  This was compared with app#3 “Collides”, for app's `beta`. It was marked `adapted` at an earlier commit, in the description of app#4, line 1.

  Missing here: `a:3` of app#3.

  ```diff
  -a line 3
  +mine
  ```

  Extra here: `a:3` of app#4.

  ```diff
  -a line 3
  +resolved
  ```

  Extra here: `later:1` of app#4.

  ```diff
  +unreviewed
  ```

  **Next:** Make the two match. If they differ on purpose, comment `/merge-train twin app#3 (adapted: why)`, or `(partial: why)` if one is only a part of the other. To copy a fix from review to the original's branch, comment `/merge-train port beta`.

  *From the description of app#4, line 1.*\
""")
    await twin.merge()
    assert await verdict(world, user) == (
        BLOCKED,
        "Needs app#3 in canonical, which is only partly there",
    )
    await world.command(twin, "/merge-train twin #3 (adapted: looked again)")
    assert await conclusions(world, user) == [PASSED]


async def test_adapted_in_the_config_or_a_command_ends_with_a_push_to_either_side(world):
    app = await two_lines(world)
    original = await app.open_pull("Beta", {"one": "beta\n"}, base="beta")
    twin = await app.open_pull("Canonical", {"one": "main\n"})
    rule = 'rules: [{pr: "#2", twins: ["#1 (adapted: older API)"]}]\n'
    await app.commit("main", {".github/merge-train.yml": CONFIG + rule})
    assert stable((await world.check(twin)).summary) == snapshot("""\
- ▫️ **Adapted twin of app#1**

  app#2 “Canonical” is an adapted twin of app#1 “Beta”, until either gets a new head. Reason: “older API”

  *From the config, `.github/merge-train.yml:6`.*

**Next:** Merge it.\
""")
    await original.push({"two": "2\n"})
    assert await conclusions(world, original, twin) == [FAILED, FAILED]

    with world.unheard():
        await twin.comment("/merge-train twin #1 (adapted: still whole)")
        await twin.push({"three": "came just after the comment\n"})
    await world.sweep()
    await world.reply(twin)
    assert await conclusions(world, twin) == [FAILED]


@pytest.mark.parametrize("renamed", [False, True])
async def test_a_fragment_that_was_fixed_later_is_brought_over(world, renamed):
    app = await two_lines(world, LIL)
    path = ".lil/changes/b12x-1.json" if renamed else FRAGMENT
    original = await landed(app, "Broken", a(l3="x") | {path: fragment(models=[])[FRAGMENT]})
    await landed(app, "Fix", {path: None} | fragment())
    assert stable(await world.command(original, PORT)) == snapshot(
        "Opened app#3, the twin of app#1 in canonical. It has `.lil/changes/app-1.json` as fixed in beta."
    )
    twin = await app.pull(3)
    assert await app.read(FRAGMENT, twin.branch) == fragment()[FRAGMENT]
    assert await conclusions(world, twin) == [PASSED]


async def test_a_unit_is_ported_in_every_repository_and_a_need_is_stacked(world):
    vllm, b12x, docker = await world.project()
    await landed(b12x, "Kernel", {"kernel": "fast\n"})
    await docker.open_pull("Flag")
    await landed(vllm, "Base", {"base": "1\n"})
    body = "Depends-On: #1\nTake-With: #1, b12x#1, docker#1"
    user = await landed(vllm, "Use", {"use": "2\n"}, body=body)
    assert stable(await world.command(user, PORT)) == snapshot("""\
Looked at 4 changes, and opened 3 pull requests:

- Opened vllm#3, the twin of vllm#1 in canonical.

- Opened vllm#4, the twin of vllm#2 in canonical. It is stacked on vllm#3.

- Opened b12x#2, the twin of b12x#1 in canonical.

- docker#1 needs no twin: its branch serves canonical too.\
""")
    assert len(world.take_replies()) == 2
    assert await bases(b12x) == {"Kernel [canonical]": "main"}
    assert await bases(vllm) == {
        "Base [canonical]": "main",
        "Use [canonical]": "merge-train-port/canonical/1",
    }
    assert "Same change" in (await world.check(await vllm.pull(4))).summary


async def test_a_stacked_twin_moves_to_the_channel_once_its_parent_has_landed(world):
    app = await two_lines(world)
    first = await landed(app, "First", a(l3="one"))
    second = await landed(app, "Second", a(l3="two"))
    await world.command(first, PORT)
    assert stable(await world.command(second, PORT)) == snapshot(
        "Opened app#4, the twin of app#2 in canonical. It is stacked on app#3."
    )
    parent, child = await app.pull(3), await app.pull(4)
    await parent.merge("squash")
    await world.settle()
    assert parent.branch in await app.branches()
    assert stable(await world.command(second, PORT)) == snapshot(
        "Updated app#4, the twin of app#2 in canonical."
    )
    assert await bases(app) == {"Second [canonical]": "main"}
    assert await conclusions(world, child) == [PASSED]
    assert parent.branch not in await app.branches()

    async def push_first():
        await app.commit(child.branch, {"late": "never landed\n"})

    world.faults.before(r"POST .*/git-receive-pack", push_first)
    await child.merge()
    await world.settle()
    assert await app.read("late", child.branch) == "never landed\n"


async def test_many_changes_are_ported_in_betas_order_and_stacked_where_they_must_be(world):
    app = await two_lines(world)
    late = await app.open_pull("Late", {"unused": "\n"}, base="beta")
    await landed(app, "Left", a(l3="left\nspare"))
    commit = await app.commit("beta", {"b": "bare\n"}, "Pushed directly")
    await landed(app, "Apart", {"c": "apart\n"})
    await late.push(a(l3="left") | {"b": "both\n"}, start="beta")
    await late.merge()
    issue = await app.open_issue("Audit")
    await world.settle()

    changes = (*(PullKey(app.id, n) for n in (1, 2, 3)), CommitKey(app.id, commit))
    request = TwinRequest("all", changes, "beta", "canonical", PullKey(app.id, issue.number))
    async with world.services.database.transaction() as connection:
        await twins.add_request(connection, app.id, request)
    assert stable(await world.reply(issue)) == snapshot("""\
Looked at 4 changes, and opened 4 pull requests:

- Opened app#5, the twin of app#2 in canonical.

- Opened app#6, the twin of app@<sha> in canonical. It is stacked on app#5.

- Opened app#7, the twin of app#3 in canonical.

- Opened app#8, the twin of app#1 in canonical. It is stacked on app#6.\
""")
    world.take_replies()
    assert list((await bases(app)).items()) == [
        ("Left [canonical]", "main"),
        ("Pushed directly [canonical]", "merge-train-port/canonical/2"),
        ("Apart [canonical]", "main"),
        ("Late [canonical]", f"merge-train-port/canonical/{commit[:12]}"),
    ]
    for number in range(5, 9):
        assert "Same change" in (await world.check(await app.pull(number))).summary


async def test_auto_port_opens_twins_only_for_what_lands_from_then_on(world):
    app = await two_lines(world)
    await landed(app, "Old", {"old": "1\n"})
    waiting = await app.open_pull("Waiting", {"new": "2\n"}, base="beta")
    await world.settle()
    await app.commit("main", {".github/merge-train.yml": CONFIG + "    auto_port: true\n"})
    await world.settle()
    await landed(app, "Experiment", {"lab": "3\n"}, body="Twin: none (beta only)")
    await world.stop()
    await waiting.merge()
    await world.start()
    assert stable(await world.reply(waiting)) == snapshot("""\
Opened app#4, the twin of app#2 in canonical.

*This channel has `auto_port` on.*\
""")

    await (await app.pull(4)).close()
    await world.restart()
    assert await app.pulls() == []


async def test_auto_port_follows_what_the_train_squashed_and_closed(world):
    train = "train: {required_checks: [], method: squash}\n"
    app = await two_lines(world, "    auto_port: true\n" + train)
    pull = await app.open_pull("Change", {"new": "1\n"}, base="beta")
    await world.command(pull, "/merge-train")
    assert [reply[:6] for reply in world.take_replies()] == ["**Land", "Opened"]
    assert await bases(app) == {(await (await app.pull(2)).get())["title"]: "main"}


async def test_nothing_is_ported_in_report_mode(world):
    app = await two_lines(world, "    auto_port: true\nmode: report\n")
    await world.settle()
    original = await landed(app, "Change", a(l3="x"))
    assert stable(await world.command(original, PORT)) == snapshot(
        "This project is in `mode: report`, so nothing is ported. Set `mode: enforce` first."
    )
    assert (await app.pulls(), world.sandbox.app_requests(r"^POST .*/pulls ")) == ([], [])
    assert not [name for name in await app.branches() if name.startswith("merge-train")]


async def test_a_forks_head_is_ported_only_if_the_commander_could_have_seen_it(world):
    app = await two_lines(world)
    original = await app.by(world.outsider).open_pull("Fork", base="beta", fork=True)
    assert stable(await world.command(original, PORT)) == snapshot(
        "That needs write access to `app`, which outsider does not have. Nothing was changed. Ask someone who has it to repeat the command."
    )
    with world.unheard():
        await original.by(world.maintainer).comment(PORT)
        await original.push({"late": "unseen\n"})
    await world.sweep()
    assert stable(await world.reply(original)) == snapshot(
        "app#1 comes from a fork, and its head may be newer than the command. Look at its commits, and ask again."
    )
    assert (await world.command(original, PORT, by=world.maintainer)).startswith("Opened")


async def test_a_refused_push_is_reported_in_githubs_words(world):
    app = await two_lines(world)
    original = await landed(app, "Change", a(l3="x"))
    await app.branch("merge-train-port")
    ours, _, gits = stable(await world.command(original, PORT)).partition("\n\n")
    assert ours == snapshot("GitHub refused the twin of app#1. Remove the cause, and ask again.")
    assert "merge-train-port" in gits  # Its words differ between versions.


async def test_a_commit_pushed_during_a_port_is_not_overwritten(world):
    app = await two_lines(world)
    original = await app.open_pull("Open", {"one": "1\n"}, base="beta")
    await world.command(original, PORT)
    twin, pushed = await app.pull(2), []

    async def push_first():
        pushed.append(await twin.push({"by_hand": "kept\n"}))

    await original.push({"one": "rewritten\n"}, start="beta")
    world.faults.before(r"POST .*/git-receive-pack", push_first)
    await original.comment(PORT)
    await world.advance(10)
    assert "nothing was pushed" in await world.reply(original)
    assert [await twin.head()] == pushed


class CrashOnce(Effects):
    """Fails just after each outside write of a port, as if the process had died there."""

    def __init__(self):
        self.left = ["push", "/pulls"]

    async def after(self, effect):
        if effect.writes and self.left and effect.action.endswith(self.left[0]):
            self.left.pop(0)
            raise ConnectionError


async def test_a_port_that_is_cut_off_after_any_write_opens_one_twin(world):
    app = await two_lines(world)
    original = await landed(app, "Change", a(l3="x"))
    await world.stop()
    world.effects = CrashOnce()
    world.allow_errors()
    await world.start()
    await original.comment(PORT)
    for _ in range(2):
        await world.settle()
        await world.restart(crash=True)
        await world.advance(300)
    assert stable(await world.reply(original)) == "Opened app#2, the twin of app#1 in canonical."
    assert (world.effects.left, len(await app.pulls("all"))) == ([], 2)
    assert len(await (await app.pull(2)).commits()) == 1
