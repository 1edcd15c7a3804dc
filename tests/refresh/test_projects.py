import pytest

from rules.config.document import MAX_CONFIG_BYTES
from rules.keys import Branch
from tests.support.world import CONFIG, PROJECT_CONFIG

REPORT = "version: 1\nmode: report\n"


def lanes_of(*homes):
    return {(lane, home.id) for lane in ("checks", "train", "audit") for home in homes}


async def test_a_project_is_loaded_by_its_home(world, copies, database_url):
    vllm, b12x, docker = await world.project()
    copy = await copies.project(vllm)
    assert copy.project.aliases == {vllm.id: "vllm", b12x.id: "b12x", docker.id: "docker"}
    assert copy.membership.problems == copy.membership.notices == ()
    assert copy.tips[Branch(b12x.id, "beta")].commit == await b12x.tip("beta")
    assert copy.repos[docker.id].installation == world.sandbox.installation.id
    assert await copies.project(b12x) is None
    assert await copies.woken() == lanes_of(vllm)
    await world.sweep()
    after = await copies.project(vllm)
    assert after.membership is copy.membership
    assert after.epoch > copy.epoch
    assert await copies.woken() == lanes_of(vllm)


async def test_a_project_waits_for_a_member_that_is_still_unread(world, copies):
    world.allow_errors()
    world.faults.fail("/acme/b12x.git", 500, times=None)
    vllm, b12x, _ = await world.project()
    assert await copies.project(vllm) is None
    await copies.woken()
    await world.recover()
    assert b12x.id in (await copies.project(vllm)).repos
    assert await copies.woken() == lanes_of(vllm)


async def test_leaving_and_joining_wake_both_projects(world, copies):
    vllm, b12x, docker = await world.project()
    await copies.woken()
    await b12x.commit("main", {CONFIG: None})
    assert await copies.woken() == lanes_of(vllm, b12x)
    assert list((await copies.project(b12x)).repos) == [b12x.id]
    await b12x.commit("main", {CONFIG: "project: acme/vllm"})
    assert await copies.woken() == lanes_of(vllm, b12x)
    await vllm.commit("main", {CONFIG: "version: 1\n"})
    assert await copies.woken() == lanes_of(vllm, b12x, docker)
    assert (await copies.project(docker)).membership.problems


@pytest.mark.parametrize("heard", [True, False])
async def test_only_the_default_branch_gives_the_config(world, copies, heard):
    repo = await world.repo()
    await repo.open_pull("Report only", {CONFIG: REPORT}, head="next")
    assert (await copies.project(repo)).membership.config.mode == "enforce"
    if not heard:
        world.webhooks.lose()
    await repo.update(default_branch="next")
    if not heard:
        await world.sweep()
    assert (await copies.project(repo)).membership.config.mode == "report"


async def test_yaml_does_for_yml(world, copies):
    repo = await world.repo(files={".github/merge-train.yaml": REPORT.encode("utf-16")})
    assert (await copies.project(repo)).membership.config.mode == "report"


@pytest.mark.parametrize(
    "broken", ["mode: [", "#" * MAX_CONFIG_BYTES + "\n"], ids=["syntax", "size"]
)
async def test_the_last_valid_config_outlives_a_broken_one(world, copies, broken):
    repo = await world.repo(config=REPORT)
    await repo.commit("main", {CONFIG: broken})
    await world.settle()
    await world.restart()
    membership = (await copies.project(repo)).membership
    assert (membership.config.mode, len(membership.problems)) == ("report", 1)
    await repo.commit("main", {CONFIG: None})
    membership = (await copies.project(repo)).membership
    assert (membership.config.mode, membership.problems) == ("enforce", ())


async def test_an_empty_repository_is_a_project_with_no_tips(world, copies):
    repo = await world.repo(auto_init=False)
    assert await copies.tips(repo) == {}


@pytest.mark.parametrize("found", ["webhook", "sweep"])
async def test_a_tip_names_its_pusher_from_a_late_webhook_or_the_sweep(world, copies, found):
    vllm, b12x, _ = await world.project()
    await copies.woken()
    world.webhooks.hold("push", times=2)
    await b12x.commit("beta", {"a": "1"})
    commit = await b12x.by(world.contributor).commit("beta", {"a": "2"})
    await b12x.branch("other")
    tip = (await copies.project(vllm)).tips[Branch(b12x.id, "beta")]
    assert (tip.commit, tip.pusher) == (commit, None)
    assert await copies.woken() == lanes_of(vllm)
    if found == "webhook":
        world.webhooks.restore(reverse=True)
    else:
        await world.sweep()
    assert (await copies.project(vllm)).tips[Branch(b12x.id, "beta")].pusher == "contributor"


async def test_a_push_is_fetched_unless_the_copies_already_show_it(world, copies):
    repo = await world.repo()
    first = await repo.tip()
    await repo.branch("other")
    await world.settle()
    world.webhooks.hold("push")
    second = await repo.commit("other", {"a": "1"})
    await world.sweep()
    effects = []

    async def note(effect):
        effects.append(effect.action)

    world.effects.before = note
    world.webhooks.restore()
    assert (await copies.tips(repo))["other"].commit == second
    assert "fetch" not in effects
    await repo.request("PATCH", "/git/refs/heads/other", {"sha": first, "force": True})
    assert (await copies.tips(repo))["other"].commit == first
    await repo.request("DELETE", "/git/refs/heads/other")
    assert "other" not in await copies.tips(repo)
    assert effects.count("fetch") == 2


async def test_a_status_wakes_the_train_and_on_a_forks_head_the_checks_too(world, copies):
    repo = await world.repo()
    pull = await repo.by(world.outsider).open_pull("Fix", fork=True)
    await copies.woken()
    await repo.set_status(await pull.head(), "ci")
    assert await copies.woken() == {("train", repo.id), ("checks", repo.id)}
    base, other = await repo.tip(), await repo.commit("main", {"a": "1"})
    await copies.woken()
    for commit in (base, other):
        await repo.set_status(commit, "ci")
        assert await copies.woken() == {("train", repo.id)}


async def test_renames_and_transfers_keep_the_project_together(world, copies):
    vllm, b12x, _ = await world.project()
    other = world.sandbox.install("other")
    await vllm.update(name="engine", private=True)
    await b12x.transfer("other")
    pull = await b12x.open_pull("After the move")
    copy = await copies.project(vllm)
    assert {each.repo.full_name: each.repo.private for each in copy.repos.values()} == {
        "acme/engine": True,
        "other/b12x": False,
        "acme/docker": False,
    }
    assert copy.repos[b12x.id].installation == other.id
    assert copy.membership.problems == ()
    assert await copies.pull(pull)


async def test_a_reused_name_is_never_mistaken_for_the_old_repository(world, copies):
    old = await world.repo("app")
    with world.unheard():
        await old.update(name="legacy")
        new = await world.maintainer.create_repo("app", {"new": "file"})
        await new.open_pull("In the new one")
    commit = await old.commit("main", {"old": "file"})
    await old.open_pull("In the old one")
    assert [each.title for each in await copies.pulls(old)] == ["In the old one"]
    assert [each.title for each in await copies.pulls(new)] == ["In the new one"]
    assert (await copies.tips(old))["main"].commit == commit


@pytest.mark.parametrize(
    ("how", "heard"),
    [
        ("deleted", True),
        ("archived", True),
        ("deselected", True),
        ("transferred", True),
        ("deleted", False),
    ],
)
async def test_a_repository_out_of_reach_leaves_its_project(world, copies, how, heard):
    config = PROJECT_CONFIG.split("channels")[0].replace("  docker: acme/docker\n", "")
    with world.unheard():
        vllm = await world.maintainer.create_repo("vllm", {CONFIG: config})
    b12x = await world.repo("b12x", config="project: acme/vllm")
    await copies.woken()
    if not heard:
        world.webhooks.lose()
    if how == "deleted":
        await b12x.request("DELETE", "")
    elif how == "archived":
        await b12x.update(archived=True)
    elif how == "deselected":
        world.sandbox.select(b12x, False)
    else:
        world.sandbox.add_org("other")
        await b12x.transfer("other")
    if not heard:
        await world.sweep()
    copy = await copies.project(vllm)
    assert (list(copy.repos), len(copy.membership.notices)) == ([vllm.id], 1)
    assert await copies.woken() >= lanes_of(vllm)
    assert not (world.services.settings.data / f"mirrors/{b12x.id}.git").exists()


@pytest.mark.parametrize("how", ["suspend", "uninstall"])
async def test_the_bot_rests_without_its_installation_and_then_catches_up(world, copies, how):
    repo = await world.repo()
    getattr(world.sandbox, how)()
    pull = await repo.open_pull("Meanwhile")
    await world.sweep()
    assert await copies.project(repo) is None
    if how == "suspend":
        world.sandbox.unsuspend()
    else:
        world.sandbox.install("acme")
    assert await copies.project(repo)
    assert await copies.pull(pull)


@pytest.mark.parametrize("heard", [True, False])
async def test_a_merge_group_is_known_for_as_long_as_it_lasts(world, copies, heard):
    repo = await world.repo()
    pull = await repo.open_pull("Feature")
    await repo.add_ruleset("main", rules=["merge_queue"], checks=["ci"])
    await repo.set_status(await pull.head(), "ci")
    await world.settle()
    world.webhooks.lose("push" if heard else "")
    commit = world.sandbox.enqueue(pull)
    if not heard:
        await world.sweep()
    (group,) = (await copies.project(repo)).merge_groups
    assert (group.commit, group.base.name, group.pull.number) == (commit, "main", pull.number)
    await repo.set_status(commit, "ci")
    if not heard:
        await world.sweep()
    assert (await copies.project(repo)).merge_groups == []
