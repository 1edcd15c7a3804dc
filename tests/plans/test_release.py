"""The release plan of two repositories, from its prose to its completion."""

from inline_snapshot import snapshot

from tests.plans.stories import ask, kept, said, states, verdict
from tests.support.replies import stable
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
    issue = await vllm.open_issue("Release", PROSE.format(commit=commit[:12]))

    draft = await ask(world, issue, "plan")
    assert stable(draft) == snapshot("""\
A draft from this issue's text. It has no effect yet.

````markdown
```merge-train
channel: canonical
prs:
  - b12x#28
  - b12x#32
  - b12x#34
  - b12x#35
  - vllm#108
  - vllm#97
  - vllm#103
  - vllm#98
  - vllm#99
  - vllm#100
  - vllm#101
  - vllm#102
  - vllm#104
  - vllm#109
rules:
  - {pr: b12x#35, supersedes: b12x#33, why: "b12x#35: supersedes draft b12x#33"}
  - {pr: vllm#103, after: vllm#97, why: "vllm#103: merge after vllm#97"}
  - {pr: vllm#104, needs: b12x#34, why: "vllm#104: needs b12x#34"}
  - {pr: vllm#109, after: vllm#108, why: "vllm#109: merge after vllm#108."}
  - {pr: vllm#109, supersedes: vllm#105, why: "It supersedes vllm#105, vllm#106 and vllm#107."}
  - {pr: vllm#109, supersedes: vllm#106, why: "It supersedes vllm#105, vllm#106 and vllm#107."}
  - {pr: vllm#109, supersedes: vllm#107, why: "It supersedes vllm#105, vllm#106 and vllm#107."}
  - {pr: vllm@<sha>, supersedes: vllm#96, why: vllm#96 is superseded by vllm@<sha>.}
checklist:
  - "image: built from clean checkouts"
  - Decoding is as fast as in the last release
```
````

If it is right, comment `/merge-train adopt`. If not, paste the block into the issue and correct it there.\
""")
    assert await verdict(world, server[104]) == "success", "A draft binds nothing."
    assert stable(await ask(world, issue, "run")) == snapshot(
        "The draft has not been adopted. Read it, then comment `/merge-train adopt`."
    )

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
    assert stable(comment) == snapshot("""\
**The plan for `canonical` is adopted: 0 of 14 steps landed.** Its rules apply, as adopted by maintainer. `/merge-train run` queues what has not landed.

| Step | Change | State | Notes |
| --- | --- | --- | --- |
| 1 | b12x#28 “Change 28” | ▫️ Not queued |  |
| 2 | b12x#32 “Change 32” | ▫️ Not queued |  |
| 3 | b12x#34 “Change 34” | ▫️ Not queued |  |
| 4 | b12x#35 “Change 35” | ▫️ Not queued |  |
| 5 | vllm#108 “Change 108” | ▫️ Not queued |  |
| 6 | vllm#97 “Change 97” | ▫️ Not queued |  |
| 7 | vllm#103 “Change 103” | ⏳ Waiting | Goes after vllm#97 in canonical. |
| 8 | vllm#98 “Change 98” | ▫️ Not queued |  |
| 9 | vllm#99 “Change 99” | ▫️ Not queued |  |
| 10 | vllm#100 “Change 100” | ▫️ Not queued |  |
| 11 | vllm#101 “Change 101” | ▫️ Not queued |  |
| 12 | vllm#102 “Change 102” | ▫️ Not queued |  |
| 13 | vllm#104 “Change 104” | ⏳ Waiting | Waits for b12x#34 in canonical. |
| 14 | vllm#109 “Change 109” | ⏳ Waiting | Goes after vllm#108 in canonical. |

#### Rehearsal

- On b12x's `main`, 4 pull requests merge cleanly, giving tree `<sha>`.
- On vllm's `main`, 10 pull requests merge cleanly, giving tree `<sha>`.

#### Superseded

- b12x#33 “Change 33”, by b12x#35: to be closed once that lands.
- vllm#105 “Change 105”, by vllm#109: to be closed once that lands.
- vllm#106 “Change 106”, by vllm#109: to be closed once that lands.
- vllm#107 “Change 107”, by vllm#109: to be closed once that lands.
- Closed: vllm#96.

#### Checklist

1. ⬜ image: built from clean checkouts
2. ⬜ Decoding is as fast as in the last release

#### Order

An arrow points to what must land later, and a thick line joins a unit.

```mermaid
flowchart LR
  s1["b12x#35;28, not queued<br>Change 28"]
  s2["b12x#35;32, not queued<br>Change 32"]
  s3["b12x#35;34, not queued<br>Change 34"]
  s4["b12x#35;35, not queued<br>Change 35"]
  s5["vllm#35;108, not queued<br>Change 108"]
  s6["vllm#35;97, not queued<br>Change 97"]
  s7["vllm#35;103, waiting<br>Change 103"]
  s8["vllm#35;98, not queued<br>Change 98"]
  s9["vllm#35;99, not queued<br>Change 99"]
  s10["vllm#35;100, not queued<br>Change 100"]
  s11["vllm#35;101, not queued<br>Change 101"]
  s12["vllm#35;102, not queued<br>Change 102"]
  s13["vllm#35;104, waiting<br>Change 104"]
  s14["vllm#35;109, waiting<br>Change 109"]
  s6 --> s7
  s3 --> s13
  s5 --> s14
```\
""")

    assert (await ask(world, issue, "run")).startswith("Queued for `canonical`")
    assert await states(world, issue) == ["being tested"] * 14
    assert stable(await ask(world, issue, "sign-off image")) == snapshot(
        "Nothing waits for `image` now, so nothing was signed. A checklist is signed off for the commits that are posted here once every step has landed."
    )
    assert stable(await ask(world, issue, "sign-off gpu")) == snapshot(
        "`gpu` is signed off for `merge-train/canonical/1`: b12x@<sha> (tree `<sha>`) and vllm@<sha> (tree `<sha>`). If what is to land changes, it needs a new sign-off."
    )

    assert await states(world, issue) == ["landed"] * 14
    assert len(builds(world)) == 2, "One candidate, in two repositories."
    (post,) = await said(world, issue, "### The plan has landed")
    assert stable(post) == snapshot("""\
### The plan has landed

| Branch | Commit | Tree |
| --- | --- | --- |
| b12x's `main` | `<sha>` | `<sha>` |
| vllm's `main` | `<sha>` | `<sha>` |

It is complete once each item of its checklist is signed off for these commits, as with `/merge-train sign-off 1`.

1. ⬜ image: built from clean checkouts
2. ⬜ Decoding is as fast as in the last release\
""")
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
    assert stable(await ask(world, issue, "sign-off image")) == snapshot(
        "“image: built from clean checkouts” is signed off for b12x@<sha> and vllm@<sha>. 1 item is left."
    )
    assert (await kept(world, issue)).startswith("**The plan for `canonical` has landed.**")
    await ask(world, issue, "sign-off 2", by=world.contributor)
    assert (await kept(world, issue)).startswith("**The plan for `canonical` is complete.**")
    assert len(await said(world, issue, "### The plan is complete")) == 1

    world.sandbox.requests.clear()
    await world.restart(crash=True)
    assert world.sandbox.app_requests(r"^(POST|PATCH|DELETE) (?!\S*access_tokens)") == []
