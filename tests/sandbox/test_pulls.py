"""Pull requests, from opening to every way of landing."""

import pytest

from tests.sandbox.asking import names, refused


def subjects(log):
    return [commit["commit"]["message"].partition("\n")[0] for commit in log]


@pytest.mark.parametrize(
    ("method", "newest", "parents", "author"),
    [
        ("merge", "Merge pull request #1 from acme/change", 2, "maintainer"),
        ("squash", "Change (#1)", 1, "contributor"),
        ("rebase", "More", 1, "contributor"),
    ],
)
async def test_each_merge_method_really_merges(
    sandbox, app, heard, method, newest, parents, author
):
    pull = await app.by(sandbox.contributor).open_pull("Change", {"a.txt": "ONE\ntwo\nthree\n"})
    head = await pull.push({"b.txt": "b\n"}, "More")
    await app.commit("main", {"a.txt": "one\ntwo\nTHREE\n"})
    sha = await pull.by(sandbox.maintainer).merge(method, sha=head)
    log, shown = await app.log(), await pull.get()
    assert (log[0]["sha"], subjects(log)[0], len(log[0]["parents"])) == (sha, newest, parents)
    assert log[0]["commit"]["author"]["name"] == author
    assert (await app.read("a.txt"), await app.read("b.txt")) == ("ONE\ntwo\nTHREE\n", "b\n")
    assert (shown["merged"], shown["merge_commit_sha"], shown["commits"]) == (True, sha, 2)
    assert names(heard)[-2:] == ["push", "pull_request.closed"]
    assert await pull.repo.request("GET", "/pulls/1/merge") is None
    assert [each["number"] for each in await app.request("GET", f"/commits/{sha}/pulls")] == [1]


async def test_a_rebase_makes_new_commits_even_on_an_unmoved_base(app):
    pull = await app.open_pull("Change")
    assert await pull.merge("rebase") != await pull.head()


async def test_what_the_merge_button_refuses(sandbox, app):
    pull = await app.open_pull("Change", {"a.txt": "mine\n"}, draft=True)
    with refused("405.*draft"):
        await pull.merge()
    sandbox.set_draft(pull, False)
    with refused("409.*Head branch was modified"):
        await pull.merge(sha=await app.tip())
    with refused("403"):
        await pull.by(sandbox.outsider).merge()
    await app.update(allow_squash_merge=False)
    with refused("405.*Squash merges are not allowed"):
        await pull.merge("squash")
    await app.commit("main", {"a.txt": "theirs\n"})
    for method in ("merge", "rebase"):
        with refused("405"):
            await pull.merge(method)


async def test_mergeable_is_null_at_first_and_the_base_lags(app):
    pull, base = await app.open_pull("Change", {"a.txt": "mine\n"}), await app.tip()
    assert [(await pull.get())["mergeable"] for _ in range(2)] == [None, True]
    assert await app.read("a.txt", "pull/1/merge") == "mine\n"
    await app.commit("main", {"a.txt": "theirs\n"})
    shown = await pull.get()
    assert (shown["mergeable"], shown["base"]["sha"]) == (False, base)
    files = await app.request("GET", "/pulls/1/files")
    assert [(f["filename"], f["additions"], f["deletions"]) for f in files] == [("a.txt", 1, 3)]


async def test_pulls_that_cannot_be_opened(app):
    await app.open_pull("Change")
    await app.branch("same")
    for head, reason in [("change", "already exists"), ("same", "No commits"), ("none", "head")]:
        with refused(f"422.*{reason}"):
            await app.open_pull("Again", head=head)


async def test_a_pull_is_merged_once_its_head_reaches_its_base(sandbox, app):
    first, second, missed = [await app.open_pull(title) for title in ("One", "Two", "Three")]
    await app.branch("candidate")
    merges = [await app.merge(pull.branch, "candidate") for pull in (first, second)]
    await app.force_push("main", "candidate")
    assert [(await pull.get())["merge_commit_sha"] for pull in (first, second)] == merges
    assert (await first.get())["merged"]
    sandbox.faults.miss_indirect_merges = True
    await app.merge(missed.branch, "main")
    assert (await missed.get())["state"] == "open"


async def test_deleting_a_branch_closes_pulls_from_it_and_into_it(app):
    parent = await app.open_pull("Parent")
    child = await app.open_pull("Child", base=parent.branch)
    await app.delete_branch(parent.branch)
    assert await app.pulls() == []
    with refused("422.*closed pull request"):
        await child.edit(base="main")
    with refused("422"):
        await child.reopen()


async def test_automatic_deletion_retargets_children(app, heard):
    await app.update(delete_branch_on_merge=True)
    parent = await app.open_pull("Parent")
    await app.open_pull("Child", base=parent.branch)
    await parent.merge()
    assert [pull["base"]["ref"] for pull in await app.pulls()] == ["main"]
    assert parent.branch not in await app.branches()
    edited = next(each for each in heard if each.name == "pull_request.edited")
    assert edited.payload["changes"]["base"]["ref"] == {"from": "parent"}


async def test_a_forks_pull_follows_the_fork_and_outlives_it(sandbox, app, heard):
    pull = await app.by(sandbox.outsider).open_pull("Change", {"b": "1"}, head="main", fork=True)
    head = await pull.push({"b": "2"})
    assert names(heard) == ["pull_request.opened", "pull_request.synchronize"]
    assert await app.read("b") is None
    await pull.source.request("DELETE", "")
    shown = await pull.get()
    assert (shown["state"], shown["head"]["repo"], await pull.head()) == ("closed", None, head)


async def test_a_closed_pull_keeps_its_head_until_reopened(app):
    pull = await app.open_pull("Change")
    before = await pull.head()
    await pull.close()
    after = await pull.push({"b": "c"})
    assert await pull.head() == before
    await pull.reopen()
    assert await pull.head() == after


async def test_closing_words_act_only_on_the_default_branch(app):
    issue = await app.open_issue("Fault")
    await app.commit("beta", {"b": "c"}, "Fixes #1")
    assert (await issue.get())["state"] == "open"
    await app.merge("beta", "main")
    assert (await issue.get())["state"] == "closed"
    await issue.reopen()
    await (await app.open_pull("Fix", body="closes #1")).merge()
    assert (await issue.get())["state"] == "closed"


async def test_talk_moves_a_pull_up_the_updated_list(sandbox, app):
    first, second, _ = [await app.open_pull(title) for title in ("One", "Two", "Three")]
    for act in (second.by(sandbox.contributor).approve, lambda: first.comment("Hello")):
        sandbox.advance(5)
        await act()
    listed = await app.request("GET", "/pulls", sort="updated", direction="desc")
    assert [pull["number"] for pull in listed] == [1, 2, 3]


async def test_reviews(sandbox, app, heard):
    pull = await app.by(sandbox.contributor).open_pull("Change")
    with refused("422.*approve your own"):
        await pull.approve()
    review = await pull.by(sandbox.maintainer).approve()
    assert (review["state"], heard[-1].payload["review"]["state"]) == ("APPROVED", "approved")
    path = f"/pulls/1/reviews/{review['id']}"
    await app.request("PUT", path, {"body": "Second thoughts"})
    await app.request("PUT", f"{path}/dismissals", {"message": "Stale"})
    assert await app.request("GET", "/pulls/1/reviews") == [await app.request("GET", path)]
    assert (await app.request("GET", path))["state"] == "DISMISSED"


async def test_a_stack_lands_from_the_bottom_and_the_rest_moves_up(sandbox, app):
    one = await app.open_pull("One", {"a.txt": "1\n"})
    two = await app.open_pull("Two", {"a.txt": "2\n"}, base=one.branch)
    three = await app.open_pull("Three", {"a.txt": "3\n"}, base=two.branch)
    await three.label("top")
    await app.stack(one, two, three)
    assert (await two.get())["stack"]["position"] == 2
    [listed] = await app.request("GET", "/stacks")
    assert (await app.request("GET", f"/stacks/{listed['number']}"))["base"] == {"ref": "main"}
    with refused("405.*asynchronous"):
        await two.merge()
    sandbox.hold_background()
    asked = await app.request("PUT", "/pulls/2/merge-async", {"merge_method": "squash"})
    with refused(f"409.*{asked['details']['uuid']}"):
        await app.request("PUT", "/pulls/2/merge-async")
    sandbox.hold_background(False)
    result = await app.request("GET", f"/pulls/2/merge-async/{asked['details']['uuid']}")
    assert (result["status"], result["details"]["sha"]) == ("merged", await app.tip())
    assert subjects(await app.log())[:2] == ["Two (#2)", "One (#1)"]
    assert [(pull["number"], pull["base"]["ref"]) for pull in await app.pulls()] == [(3, "main")]
    assert subjects(await app.log(three.branch))[:2] == ["Three", "Two (#2)"]
    assert await three.commits() == [await three.head()]
    sandbox.advance(24 * 3600 + 1)
    with refused("404"):
        await app.request("GET", f"/pulls/2/merge-async/{asked['details']['uuid']}")


async def test_an_asynchronous_merge_meets_the_rules_later(app):
    await app.add_ruleset(checks=["ci"])
    await app.open_pull("Change")
    for bypass, status in [(False, "failed"), (True, "merged")]:
        asked = await app.request("PUT", "/pulls/1/merge-async", {"bypass_rules": bypass})
        result = await app.request("GET", f"/pulls/1/merge-async/{asked['details']['uuid']}")
        assert (asked["status"], result["status"]) == ("pending", status)
