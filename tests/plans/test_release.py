"""The release plan of two repositories, from its prose to its completion."""

from tests.plans.stories import ask, kept, said, states, verdict
from tests.train.stories import add_ci, builds, config, state, subjects, tree, updates

KERNELS = (28, 32, 34, 35)
SERVER = (108, 97, 103, 98, 99, 100, 101, 102, 104, 109)
PROSE = """\
Merge these into canonical.

## b12x

1. b12x#28
2. b12x#32
3. b12x#34
4. b12x#35: supersedes draft b12x#33

## vllm

1. vllm#108
2. vllm#97
3. vllm#103: merge after vllm#97
4. vllm#98
5. vllm#99
6. vllm#100
7. vllm#101
8. vllm#102
9. vllm#104: needs b12x#34
10. vllm#109: merge after vllm#108. It supersedes vllm#105, vllm#106 and vllm#107.

vllm#96 is superseded by vllm@{commit}.

## After the merge

- image: built from clean checkouts
- Decoding is as fast as in the last release
"""


async def numbered(world, repo, numbers):
    pulls = {}
    for number in sorted(numbers):
        world.sandbox.skip_to_number(repo, number)
        files = {f"{number}.txt": "x\n"}
        pulls[number] = await repo.open_pull(f"Change {number}", files, draft=number == 33)
    return pulls


async def test_runs_from_issue_to_completion_and_closes_the_superseded(world):
    add_ci(world)
    vllm, b12x, _ = await world.project(config(sign_offs="[gpu]"))
    with world.unheard():
        kernels = await numbered(world, b12x, [*KERNELS, 33])
        server = await numbered(world, vllm, [*SERVER, 96, 105, 106, 107])
        commit = await vllm.commit("main", {"direct.txt": "x\n"}, "Do what 96 did")
    await world.sweep()
    issue = await vllm.open_issue("Release", PROSE.format(commit=commit[:10]))

    draft = await ask(world, issue, "plan")
    assert "{pr: vllm#104, needs: b12x#34, why: " in draft
    assert await verdict(world, server[104]) == "success", "A draft binds nothing."
    assert "has not been adopted" in await ask(world, issue, "run")

    assert await ask(world, issue, "adopt") == (
        "Adopted for `canonical`: 14 steps and 8 rules. `/merge-train run` queues it."
    )
    blocked = [number for number in SERVER if await verdict(world, server[number]) != "success"]
    assert blocked == [103, 104, 109]
    for old, successor in ((server[105], "vllm#109"), (kernels[33], "b12x#35")):
        check = await world.check(old)
        assert (check.conclusion, check.title) == ("failure", f"Superseded by {successor}")
    assert [await state(server[96]), await state(server[105])] == ["closed", "open"]
    comment = await kept(world, issue)
    assert "s6 --> s7\n  s3 --> s13\n  s5 --> s14\n" in comment
    assert "10 pull requests merge cleanly" in comment

    assert (await ask(world, issue, "run")).startswith("Queued for `canonical`")
    assert await states(world, issue) == ["being tested"] * 14
    assert "Nothing waits for `image` now" in await ask(world, issue, "sign-off image")
    assert "`gpu` is signed off" in await ask(world, issue, "sign-off gpu")

    assert await states(world, issue) == ["landed"] * 14
    assert len(builds(world)) == 2, "One candidate, in two repositories."
    (post,) = await said(world, issue, "### The plan has landed")
    for repo, order in ((b12x, KERNELS), (vllm, SERVER)):
        merges = (await subjects(repo))[-len(order) :]
        assert all(f"#{number}" in each for number, each in zip(order, merges, strict=True))
        assert len(await updates(repo)) == 1
        assert f"`{await repo.tip('main')}`" in post
        assert f"`{await tree(repo)}`" in post
        assert f"giving tree `{(await tree(repo))[:12]}`" in comment
    olds = [(server[number], "vllm#109") for number in (105, 106, 107)]
    olds += [(kernels[33], "b12x#35"), (server[96], f"vllm@{commit[:8]}")]
    for old, successor in olds:
        (pointer,) = await said(world, old, "Closed: this is superseded")
        assert (await state(old), f"[{successor}]" in pointer) == ("closed", True)

    assert "needs write access" in await ask(world, issue, "sign-off 1", by=world.outsider)
    assert "1 item is left" in await ask(world, issue, "sign-off image")
    assert (await kept(world, issue)).startswith("**The plan for `canonical` has landed.**")
    await ask(world, issue, "sign-off 2", by=world.contributor)
    assert (await kept(world, issue)).startswith("**The plan for `canonical` is complete.**")
    assert len(await said(world, issue, "### The plan is complete")) == 1

    world.sandbox.requests.clear()
    await world.restart(crash=True)
    assert world.sandbox.app_requests(r"^(POST|PATCH|DELETE) (?!\S*access_tokens)") == []
