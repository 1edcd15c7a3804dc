"""Issues, comments, reactions and labels."""

import pytest

from tests.sandbox.asking import names, refused


@pytest.mark.parametrize("opening", ["open_issue", "open_pull"])
async def test_each_change_sends_its_webhook(app, heard, opening):
    thread = await getattr(app, opening)("Title")
    await thread.label("needs/review", "kept")
    await thread.edit(title="Other", body="Text")
    comment = await thread.comment("One")
    await thread.edit_comment(comment, "Two")
    await thread.delete_comment(comment)
    await thread.close()
    await thread.reopen()
    await thread.unlabel("needs/review")
    actions = [each.payload["action"] for each in heard if "action" in each.payload]
    assert (
        " ".join(actions)
        == "opened labeled labeled edited created edited deleted closed reopened unlabeled"
    )


async def test_since_goes_by_the_last_edit_and_includes_its_second(sandbox, app):
    issue, pull = await app.open_issue("Plan"), await app.open_pull("Change")
    edited = await issue.comment("Edited")
    await issue.comment("Old")
    sandbox.advance(10)
    since = (await pull.comment("New"))["created_at"]
    await issue.edit_comment(edited, "Edited later")
    found = await app.request(
        "GET", "/issues/comments", since=since, sort="created", direction="desc"
    )
    assert [comment["body"] for comment in found] == ["New", "Edited later"]
    assert await app.request("GET", f"/issues/comments/{edited['id']}") == found[1]


async def test_a_comment_is_limited_in_characters(app):
    issue = await app.open_issue("Plan")
    await issue.comment("é" * 65536)
    with refused("422.*maximum is 65536"):
        await issue.comment("x" * 65537)


async def test_an_outsider_may_talk_but_not_change_what_others_wrote(sandbox, app, heard):
    issue = await app.open_issue("Plan")
    comment, theirs = await issue.comment("Mine"), issue.by(sandbox.outsider)
    await theirs.comment("Hello")
    for attempt in (theirs.close(), theirs.edit_comment(comment, "Theirs"), theirs.label("x")):
        with refused("403"):
            await attempt
    await theirs.repo.request("POST", "/issues/1/reactions", {"content": "+1"})
    assert len(await app.request("GET", "/issues/1/reactions")) == 1
    assert [comment["body"] for comment in await issue.comments()] == ["Mine", "Hello"]
    assert names(heard) == ["issues.opened", "issue_comment.created", "issue_comment.created"]


async def test_a_repeated_reaction_is_the_same_one(sandbox, app):
    issue = await app.open_issue("Plan")
    comment = await issue.comment("Hello")
    path = f"/issues/comments/{comment['id']}/reactions"
    made = [await app.request("POST", path, {"content": "eyes"}) for _ in range(2)]
    assert [request.status for request in sandbox.requests[-2:]] == [201, 200]
    assert await issue.reactions(comment) == ["eyes"]
    await app.request("DELETE", f"{path}/{made[0]['id']}")
    assert await issue.reactions(comment) == []


async def test_labels(app):
    await app.request("POST", "/labels", {"name": "Plan", "color": "00ff00"})
    with refused("422.*already_exists"):
        await app.request("POST", "/labels", {"name": "plan"})
    await app.request("POST", "/issues", {"title": "One", "labels": ["plan"]})
    await app.open_issue("Two")
    assert [issue["title"] for issue in await app.request("GET", "/issues", labels="plan")] == [
        "One"
    ]
    await app.request("PUT", "/issues/1/labels", {"labels": ["other"]})
    assert [label["name"] for label in await app.request("GET", "/issues/1/labels")] == ["other"]
    assert len(await app.request("GET", "/labels")) == 2
