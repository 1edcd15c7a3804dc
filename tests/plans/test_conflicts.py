"""A plan whose steps conflict."""

from inline_snapshot import snapshot

from tests.plans.stories import kept, open_plan
from tests.support.replies import stable
from tests.twins.lines import CONFIG, a


async def test_a_conflict_is_named_while_beta_is_ahead(world):
    app = await world.repo(files=a(), config=CONFIG)
    await app.commit("beta", a(l20="ahead"), start="main")
    await app.open_pull("One", a(l3="one"))
    await app.open_pull("Two", a(l3="two"))
    issue = await open_plan(world, app, "channel: canonical\nprs: [#1, #2]")
    expected = snapshot("""\
**The plan for `canonical` is adopted: 0 of 2 steps landed.** Its rules apply, as adopted by maintainer. `/merge-train run` queues what has not landed.

| Step | Change | State | Notes |
| --- | --- | --- | --- |
| 1 | app#1 “One” | ▫️ Not queued |  |
| 2 | app#2 “Two” | ▫️ Not queued |  |

#### Rehearsal

- On app's `main`, **1 pull request conflicts**. The rest gives tree `<sha>`.
  - app#2 with app#1, in `a`.

#### Order

An arrow points to what must land later, and a thick line joins a unit.

```mermaid
flowchart LR
  s1["app#35;1, not queued<br>One"]
  s2["app#35;2, not queued<br>Two"]
```\
""")
    assert stable(await kept(world, issue)) == expected
    # What git said of #2 on beta is remembered by now, so nothing else reads beta's commits.
    await app.commit("main", {"other": "x\n"})
    assert stable(await kept(world, issue)) == expected
    await (await app.pull(1)).push(a(l3="one again"))
    assert stable(await kept(world, issue)) == expected
