import asyncio

import aiohttp
from inline_snapshot import snapshot

from rules.config.document import MAX_CONFIG_BYTES
from rules.config.parser import parse_config_uncached
from tests.checks.reading import BLOCKED, FAILED, PASSED, conclusions, verdict
from tests.support.replies import stable
from tests.support.world import CONFIG


async def test_an_outsiders_description_restricts_only_its_own_pull_request(world):
    app = await world.repo()
    theirs = await app.open_pull("A maintainer's")
    user = await app.open_pull("User", body="Depends-On: #1")
    body = "Supersedes: #1\nIncludes: #1\nTake-With: #1"
    outsiders = await app.by(world.outsider).open_pull("Mine", body=body, fork=True)
    assert await conclusions(world, theirs) == [PASSED]
    assert await verdict(world, outsiders) == (BLOCKED, "Waits for app#1")
    assert stable((await world.check(outsiders)).summary) == snapshot("""\
- ⏳ **Waits for app#1**

  app#1 “A maintainer's” is not on app's `main`.

  **Next:** Get app#1 merged. This check then updates by itself.

  *From the description of app#3, line 3.*

- ▫️ **Proposal: app#3 supersedes app#1**

  It would affect app#1 “A maintainer's”, and its author has no write access there, so it is not in force.

  **Next:** Someone with write access can declare it in a comment. `/merge-train help` lists the commands.

  *From the description of app#3, line 1.*

- ▫️ **Proposal: app#3 includes app#1**

  It would affect app#1 “A maintainer's”, and its author has no write access there, so it is not in force.

  **Next:** Someone with write access can declare it in a comment. `/merge-train help` lists the commands.

  *From the description of app#3, line 2.*

- ▫️ **Proposal: app#3 must land together with app#1**

  It would affect app#1 “A maintainer's”, and its author has no write access there, so it is not in force.

  **Next:** Someone with write access can declare it in a comment. `/merge-train help` lists the commands.

  *From the description of app#3, line 3.*\
""")
    await outsiders.by(world.maintainer).merge()
    assert await conclusions(world, user) == [BLOCKED]


async def test_a_description_has_the_access_that_its_author_has_until_it_merges(world):
    app = await world.repo()
    olds = [await app.open_pull("Old"), await app.open_pull("Older")]
    await app.grant(world.outsider)
    author = app.by(world.outsider)
    await author.open_pull("Stays open", body="Supersedes: #1")
    merged = await author.open_pull("Merges", body="Supersedes: #2")
    await merged.merge()
    assert await conclusions(world, *olds) == [FAILED, FAILED]

    await merged.edit(body="")
    await app.grant(world.outsider, "pull")
    await world.restart()
    assert await conclusions(world, *olds) == [BLOCKED, FAILED]


async def test_a_command_needs_write_access_in_every_repository_that_it_affects(world):
    vllm, b12x, _ = await world.project()
    kernel, user = await b12x.open_pull("Kernel"), await vllm.open_pull("User")
    assert await world.command(user, "/merge-train hold no", by=world.outsider) == snapshot(
        "That needs write access to `vllm`, which outsider does not have. Nothing was changed. Ask someone who has it to repeat the command."
    )

    await vllm.grant(world.outsider)
    await b12x.grant(world.outsider, "triage")
    reply = await world.command(user, "/merge-train take #1 with b12x#1", by=world.outsider)
    assert stable(reply) == snapshot(
        "That needs write access to `b12x`, which outsider does not have. Nothing was changed. Ask someone who has it to repeat the command."
    )
    assert await conclusions(world, kernel, user) == [PASSED, PASSED]
    await world.command(user, "/merge-train needs b12x#1", by=world.outsider)
    assert await conclusions(world, kernel, user) == [PASSED, BLOCKED]


async def test_one_head_against_two_bases_has_two_verdicts(world):
    vllm, *_ = await world.project()
    canonical = await vllm.open_pull("Change")
    beta = await vllm.open_pull(
        "Change", head=canonical.branch, base="beta", body="Do-Not-Merge: not yet"
    )
    assert await conclusions(world, canonical, beta) == [PASSED, BLOCKED]
    names = {run["name"] for run in await beta.checks()}
    assert names == {"merge-train / main", "merge-train / beta"}


async def test_a_shared_check_shows_the_worst_that_trusted_rules_give(world):
    app = await world.repo()
    pull = await app.open_pull("Change")
    fork = await app.by(world.outsider).fork()
    await fork.branch("copy", pull.branch)
    body = {"title": "Copy", "base": "main", "head": "outsider:copy", "body": "Do-Not-Merge: mine"}
    await app.by(world.outsider).request("POST", "/pulls", body)
    assert await conclusions(world, pull) == [PASSED]

    await app.branch("second", pull.branch)
    second = await app.open_pull("Again", head="second", body="Do-Not-Merge: wait")
    assert await conclusions(world, pull) == [BLOCKED]
    await second.close()
    assert await conclusions(world, pull) == [PASSED]


async def test_a_private_repositorys_words_stay_out_of_a_public_one(world):
    config = "repos: {app: acme/app, vault: acme/vault}\n"
    app = await world.repo("app", config=config)
    vault = await world.repo("vault", config="project: acme/app\n", private=True)
    user = await app.open_pull("Public work", body="Depends-On: vault#1")
    secret = await vault.open_pull("Secret title", {"secret-path.py": "1\n", "more.py": "2\n"})
    await world.command(secret, "/merge-train take #1 with app#1 (secret reason)")
    await vault.commit("main", {"more.py": "2\n"})
    await vault.open_pull("Secret hold", body="Do-Not-Merge: secret hold")

    public = [
        (await world.check(user)).summary,
        await world.status_comment(user),
        await world.command(user, "/merge-train status", by=world.outsider),
    ]
    assert all("vault#1" in text and "secret" not in text.lower() for text in public)
    assert stable(public[0]) == snapshot("""\
- ⏳ **Lands only together with vault#1**

  It is one unit with vault#1.

  **Next:** The merge button would split the unit. Comment `/merge-train` to queue it all.

  *From a command by maintainer on vault#1.*

- ▫️ **Within its unit, it lands after vault#1**

  *From the description of app#1, line 1.*\
""")
    assert "Public work" in (await world.check(secret)).summary


async def test_a_stranger_learns_nothing_of_a_private_repository_outside_the_project(world):
    app, vault = await world.repo("app"), await world.repo("vault", private=True)
    await vault.open_pull("Secret title")
    body = "Depends-On: acme/vault#1"
    stranger = await app.by(world.outsider).open_pull("Probe", body=body, fork=True)
    member = await app.open_pull("Work", body=body)
    assert await verdict(world, stranger) == snapshot(
        ("failure", "`acme/vault#1` names no repository that can be read")
    )
    assert await verdict(world, member) == (BLOCKED, "Waits for acme/vault#1")
    assert "Secret" not in (await world.check(member)).summary


async def test_a_pull_request_that_breaks_the_config_fails_on_that_line(world):
    app = await world.repo(config="version: 1\n")
    pull = await app.open_pull("Relax", {CONFIG: "version: 1\nmode: report\nchanels: {}\n"})
    assert await verdict(world, pull) == (FAILED, f"Breaks `{CONFIG}` at line 3")
    (mark,) = await app.annotations((await world.check(pull)).run)
    assert mark["start_line"] == 3
    assert mark["message"] == snapshot("Unknown key `chanels`. Did you mean `channels`?")

    await pull.push({CONFIG: "mode: report\n"})
    await pull.edit(body="Do-Not-Merge: still enforced")
    assert await conclusions(world, pull) == [BLOCKED]


async def test_the_server_answers_while_it_reads_a_proposed_config(world, monkeypatch):
    loop, statuses = asyncio.get_running_loop(), []

    async def health():
        async with aiohttp.request("GET", f"{world.bot.url}/healthz") as reply:
            return reply.status

    def read_slowly(content):
        statuses.append(asyncio.run_coroutine_threadsafe(health(), loop).result(30))
        return parse_config_uncached(content)

    monkeypatch.setattr("bot.query.content.parse_config_uncached", read_slowly)
    app = await world.repo()
    pull = await app.by(world.outsider).open_pull(
        "Big", {CONFIG: "#" * MAX_CONFIG_BYTES * 2}, fork=True
    )
    assert await conclusions(world, pull) == [FAILED]
    assert stable((await world.check(pull)).summary) == snapshot("""\
- ❌ **Breaks `.github/merge-train.yml`**

  - This is larger than the limit of 524,288 bytes. Shorten it.

  **Next:** Correct it and push. `merge-train lint .github/merge-train.yml` checks it beforehand.\
""")
    assert statuses == [200]


async def test_a_broken_live_config_blocks_all_but_its_repair(world):
    app = await world.repo(config="version: 1\n")
    other = await app.open_pull("Other")
    await app.commit("main", {CONFIG: "version: 1\nmode: [\n"})
    repair = await app.open_pull("Repair", {CONFIG: "version: 1\n"})
    assert await verdict(world, other) == (BLOCKED, "The project's config is broken")
    assert (await world.tip_check(app)).conclusion == FAILED
    assert await conclusions(world, repair) == [PASSED]
    await repair.merge()
    assert await conclusions(world, other) == [PASSED]


async def test_report_mode_gives_the_same_findings_and_blocks_nothing(world):
    app = await world.repo()
    old, new = await app.open_pull("Old"), await app.open_pull("New")
    rules = "rules:\n  - {pr: app#2, supersedes: [app#1], why: redone}\n"
    await app.commit("main", {CONFIG: "mode: report\n" + rules})
    assert await verdict(world, old) == ("neutral", "Superseded by app#2")
    assert stable((await world.check(old)).summary) == snapshot("""\
*This project is in `mode: report`, so nothing is blocked.*

- ❌ **Superseded by app#2**

  app#2 “New” supersedes app#1 “Old”, so this must never merge. Reason: “redone”

  **Next:** Close this pull request. Whatever needs it now waits for its successor.

  *From the config, `.github/merge-train.yml:3`.*\
""")
    assert await conclusions(world, new) == [PASSED]
