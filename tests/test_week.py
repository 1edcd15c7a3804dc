"""A week of a team with three repositories and two channels, from the first fix to the rotation.

Once the pull requests are open, people only comment, review and click, but for one new conflict.
"""

import json
import re

import pytest
from inline_snapshot import snapshot

from bot.sandbox import run_sandbox
from tests.support.replies import stable
from tests.support.world import CONFIG, PROJECT_CONFIG, USUAL_LANES, is_echo
from tests.train.stories import add_ci, config, state, subjects
from tests.twins.cycle import finish_by_hand

SETTINGS = "fragments: {format: lil, required_in: [canonical, beta], exempt_paths: [.github/**]}\n"
SETTINGS += config(approvals=1)
FILES = {"attention": "old\n", "batch": "8\n", "cache": "safe\n"}
PLAN = "```merge-train\nchannel: canonical\nprs: [b12x#3, vllm#7, vllm#11, docker#1]\n```"


@pytest.fixture
async def sandbox(tmp_path):
    """For speed, as each command's own tests hold its requests to GitHub's description."""
    async with run_sandbox(tmp_path) as running:
        yield running
    assert not running.hub.crashes


@pytest.fixture
def world_lanes():
    """For speed, `plans` joins them only once there is a plan."""
    return {
        name: lane for name, lane in USUAL_LANES.items() if name not in ("audit", "locks", "plans")
    }


class Team:
    """The contributor writes the code and the commands. The maintainer reviews."""

    def __init__(self, world):
        self.world = world

    async def opens(self, repo, base, title, files, body=""):
        name = f"{repo.full_name.partition('/')[2]}-{title.lower().replace(' ', '-')}"
        fields = {"schema": "local-inference-release-change/v1", "id": name, "summary": title}
        fields |= {"category": "fix", "compatibility": "None", "models": ["all"], "authors": ["c"]}
        fragment = {} if CONFIG in files else {f".lil/changes/{name}.json": json.dumps(fields)}
        own = repo.by(self.world.contributor)
        return await own.open_pull(title, files | fragment, base=base, body=body)

    async def says(self, thread, command):
        await self.world.settle()
        self.world.take_replies()
        self.reply = await self.world.command(
            thread, f"/merge-train {command}", by=self.world.contributor
        )
        return stable(self.reply).partition("\n\n```")[0]

    async def approves(self, *pulls):
        for pull in pulls:
            await pull.by(self.world.maintainer).approve()

    async def merges(self, *pulls):
        """With GitHub's button, which a green check allows."""
        checks = [await self.world.check(pull) for pull in pulls]
        assert {check.conclusion for check in checks} == {"success"}
        for pull in pulls:
            await pull.by(self.world.maintainer).merge()

    async def lands(self, *unit):
        await self.approves(*unit)
        assert (await self.says(unit[0], "add")).startswith("Queued for"), self.reply
        for pull in unit:
            assert await state(pull) == "merged", await self.world.status_comment(pull)


async def code(repo, ref):
    return " ".join([(await repo.read(path, ref)).strip() for path in FILES])


async def notes(repo, tag):
    release = await repo.request("GET", f"/releases/tags/{tag}")
    return sorted(re.findall(r"(?m)^- ([\w ]+\w)", release["body"]))


async def test_a_week(world):
    world.webhooks.fate = lambda delivery: "lose" if is_echo(delivery) else "deliver"
    add_ci(world)
    team = Team(world)
    vllm, b12x, docker = project = await world.project(SETTINGS, FILES)
    next_week = (PROJECT_CONFIG + SETTINGS).replace("beta, b12x: beta", "beta2, b12x: beta2")

    with world.unheard():  # One sweep is cheaper than their webhooks.
        kernel = await team.opens(b12x, "beta", "New kernel", {"attention": "kernel\n"})
        leak = await team.opens(b12x, "main", "Fix a leak", {"cache": "tight\n"})
        unit = "Take-With: b12x#1\nDepends-On: b12x#1"
        user = await team.opens(vllm, "beta", "Use the kernel", {"attention": "fast\n"}, unit)
        risky = await team.opens(vllm, "beta", "Skip a lock", {"cache": "racy\n"})
        tuning = await team.opens(vllm, "beta", "Larger batches", {"batch": "32\n"})
        hotfix = await team.opens(vllm, "main", "Cap the batch", {"batch": "8 capped\n"})
        late = await team.opens(vllm, "beta", "For next week", {"sampler": "new\n"}, "After: #4")
        move = await team.opens(vllm, "main", "Move beta", {CONFIG: next_week})
        image = await team.opens(
            docker, "main", "Ship it", {"cache": "built\n"}, "Depends-On: vllm#1"
        )
    await world.sweep()

    # Monday: the fixes land on beta. The image serves both channels, so it waits for canonical.
    await team.lands(user, kernel)
    await team.merges(risky, tuning)
    assert (await world.check(image)).title == snapshot("Needs vllm#1 in canonical")

    # Tuesday: the unit gets its twins. A reviewer fixes one, and that goes back to beta.
    assert await team.says(user, "port") == snapshot("""\
Looked at 2 changes, and opened 2 pull requests:

- Opened vllm#7, the twin of vllm#1 in canonical.

- Opened b12x#3, the twin of b12x#1 in canonical.\
""")
    user_twin, kernel_twin = await vllm.pull(7), await b12x.pull(3)
    await user_twin.push({"attention": "fast checked\n"}, "Apply a suggestion from review")
    assert "`/merge-train port beta`" in (await world.check(user_twin)).summary
    assert await team.says(user_twin, "port beta") == snapshot("""\
Looked at 2 changes, and opened 1 pull request:

- Opened vllm#8, which takes what vllm#7 gained in review back to beta. It counts as one change with vllm#1.

- b12x#3 has a twin in beta already: b12x#1.\
""")
    await team.merges(await vllm.pull(8))

    # Wednesday: a change turns out to be bad.
    assert await team.says(risky, "revert it drops replies") == snapshot("""\
Opened vllm#9, which reverts vllm#2.

To land it, comment `/merge-train` on it.\
""")
    await team.lands(await vllm.pull(9))

    # Thursday: two fixes go straight to canonical, and a sync brings them to beta.
    await team.merges(hotfix, leak)
    assert await team.says(hotfix, "sync beta") == snapshot("""\
- Opened vllm#10, which brings canonical into beta.
- Opened b12x#4, which brings canonical into beta.

**vllm#10 conflicts** in `batch`. To resolve it by hand, on the sync's own branch:\
""")
    await finish_by_hand(world, vllm, team.reply, {"batch": "32 capped\n"})
    await team.lands(await vllm.pull(10), await b12x.pull(4))

    # The last twin meets the same conflict, and nobody resolves it a second time.
    assert await team.says(tuning, "port") == snapshot("""\
vllm#3 conflicts in canonical, so nothing was pushed. The conflict is in `batch`. It collides with vllm#4 “Cap the batch”. In beta, vllm@<sha> resolved this conflict. To reuse that, comment `/merge-train resolve vllm#3 canonical`.

To finish by hand:\
""")
    (advice,) = re.findall(r"`/merge-train (resolve[^`]*)`", team.reply)
    assert await team.says(tuning, advice) == snapshot(
        "Opened vllm#11, the twin of vllm#3 in canonical. Its conflict is resolved as in vllm@<sha>, from beta. It lands only once someone with write access has approved its head."
    )
    tuning_twin = await vllm.pull(11)

    # Friday: a plan takes it all to canonical, which is then released.
    world.lanes["plans"] = None
    plan = await vllm.open_issue("Release 1.0", PLAN)
    await team.approves(kernel_twin, user_twin, tuning_twin, image)
    assert await team.says(plan, "run") == snapshot("""\
Queued for `canonical`:

- b12x#3 “New kernel \\[canonical\\]” at `<sha>` with vllm#7 “Use the kernel \\[canonical\\]” at `<sha>`
- vllm#11 “Larger batches \\[canonical\\]” at `<sha>`
- docker#1 “Ship it” at `<sha>`\
""")
    assert await team.says(plan, "release canonical v1.0") == "Releasing canonical as `v1.0`."
    assert stable(await world.reply(plan)) == snapshot("""\
Released canonical as `v1.0`.

| Release | Branch | Commit |
| --- | --- | --- |
| vllm v1.0 | `main` | vllm@<sha> |
| b12x v1.0 | `main` | b12x@<sha> |
| docker v1.0 | `main` | docker@<sha> |\
""")
    released = [await repo.tip() for repo in project]

    # Beta starts afresh from the release, on a branch that is made on GitHub's page.
    for repo in (vllm, b12x):
        await repo.branch("beta2", "v1.0")
    await team.merges(move)
    assert await team.says(plan, "rotate beta") == snapshot("""\
Retargeted 1 pull request of beta. Their rules, twins and plans still apply.

- To vllm's `beta2`: vllm#5.\
""")
    assert (await world.check(late)).conclusion == "success"
    world.take_replies()

    ends = {}
    for repo, commit in zip(project, released, strict=True):
        name = repo.full_name.partition("/")[2]
        tags = await repo.request("GET", "/git/matching-refs/tags/")
        assert [(it["ref"], it["object"]["sha"]) for it in tags] == [("refs/tags/v1.0", commit)]
        still_open = [(it["number"], it["base"]["ref"]) for it in await repo.pulls()]
        assert still_open == ([(late.number, "beta2")] if repo is vllm else [])
        ends[f"{name} v1.0"] = await code(repo, "v1.0"), await notes(repo, "v1.0")
        branches = await repo.branches()
        assert not [it for it in branches if it.startswith("merge-train")]
        for branch in sorted(branches.keys() & {"main", "beta", "beta2"}):
            landed = [it.removeprefix("Merge pull request ") for it in await subjects(repo, branch)]
            ends[f"{name} {branch}"] = await code(repo, branch), " ".join(landed)
            assert (await world.tip_check(repo, branch)).conclusion == "success"
    assert ends == snapshot(
        {
            "vllm v1.0": (
                "fast checked 32 capped safe",
                ["Cap the batch", "Larger batches", "Use the kernel"],
            ),
            "vllm beta": ("fast checked 32 capped safe", "#1 #2 #3 #8 #9 #10"),
            "vllm beta2": ("fast checked 32 capped safe", "#4 #7 #11"),
            "vllm main": ("fast checked 32 capped safe", "#4 #7 #11 #6"),
            "b12x v1.0": ("kernel 8 tight", ["Fix a leak", "New kernel"]),
            "b12x beta": ("kernel 8 tight", "#1 #4"),
            "b12x beta2": ("kernel 8 tight", "#2 #3"),
            "b12x main": ("kernel 8 tight", "#2 #3"),
            "docker v1.0": ("old 8 built", ["Ship it"]),
            "docker main": ("old 8 built", "#1"),
        }
    )
