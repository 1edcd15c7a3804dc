"""CI that picks its jobs by the files that changed."""

import pytest


@pytest.mark.parametrize(
    ("diff", "new_branch", "two_more", "nothing_new"),
    [
        ("HEAD~1", {"b"}, {"d"}, {"d"}),
        ("before..after", {"b"}, {"c", "d"}, {"d"}),
        ("paths", {"a", "b"}, {"c", "d"}, set()),
    ],
)
async def test_each_way_has_its_own_diff(sandbox, app, diff, new_branch, two_more, nothing_new):
    sandbox.ci.add(diff=diff, branches=["seen-*"])
    await app.commit("draft", {"a": "x"})
    first = await app.commit("draft", {"b": "x"})
    await app.commit("draft", {"c": "x"})
    second = await app.commit("draft", {"d": "x"})
    await app.delete_branch("draft")

    await app.branch("seen-1", first)
    await app.force_push("seen-1", second)
    await app.branch("seen-2", second)
    assert [it.changed for it in sandbox.ci.builds] == [new_branch, two_more, nothing_new]


async def test_a_job_that_is_not_picked_passes_but_a_workflow_does_not_start(sandbox, app):
    sandbox.ci.add("job", lambda _: False, paths=["src/*"])
    sandbox.ci.add("workflow", lambda _: False, diff="paths", paths=["src/*"])
    await app.commit("main", {"docs/a": "x"})
    await app.commit("main", {"src/a": "x"})
    results = [(it.name, it.conclusion) for it in sandbox.ci.builds]
    assert results == [("job", "success"), ("job", "failure"), ("workflow", "failure")]
