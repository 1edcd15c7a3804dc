"""The bot keeps an audit up to date in an issue."""

import json

from inline_snapshot import snapshot

from bot.report.markdown import GITHUB_TEXT_BYTES
from bot.store import audits
from bot.store.copies.issue_copies import issues
from tests.audit.stories import FILES, audit_issue, audit_of, comment_on, land_on_beta, planned
from tests.support.replies import stable
from tests.support.repos import numbered
from tests.train.stories import add_ci, config

LIL = "    expected_differences: {b12x: [pyproject.toml]}\nfragments: {format: lil}\n"


def fragment(name, summary, **more):
    fields = {"schema": "local-inference-release-change/v1", "id": name, "category": "fix"}
    fields |= {"summary": summary, "compatibility": "None.", "models": ["all"], "authors": ["a"]}
    return {f".lil/changes/{name}.json": json.dumps(fields | more)}


async def test_the_audit_holds_all_that_the_team_wrote_by_hand(world):
    vllm, b12x, _ = await world.project(LIL + config(), FILES)
    add_ci(world)
    world.sandbox.ci.hold()
    kernel = {"a.py": numbered("a", l3="kernel")}
    await land_on_beta(b12x, "Add a kernel", kernel, "squash")
    await b12x.open_pull("Add the kernel to main", kernel, body="Twin: #1")
    await b12x.commit("beta", {"pyproject.toml": "beta\n"}, "Bump the version")
    use = {"a.py": numbered("a", l3="use")}
    use |= fragment("vllm-1", "Decoding is faster.", evidence=["5% on one GPU"])
    await land_on_beta(vllm.by(world.contributor), "Use the kernel", use, body="Depends-On: b12x#1")
    await vllm.open_pull("Use the kernel on main", use, body="Twin: #1")
    await land_on_beta(vllm, "Tune it", {"b.py": numbered("b", l3="tuned")}, "rebase")
    await land_on_beta(vllm, "Log more", {"log.py": "x\n"}, body="Twin: none (only for beta)")
    before = await vllm.tip("beta")
    await land_on_beta(vllm, "Lost in a rewrite", {"lost.py": "x\n"})
    await world.settle()
    await vllm.force_push("beta", before)
    await vllm.commit("beta", {"c.py": numbered("c", l3="fast")}, "Speed up decoding")
    await world.command(await vllm.open_pull("Next up", base="beta"), "/merge-train")
    issue = await audit_issue(world, vllm)
    await issue.comment("/merge-train note #3 waits for a *second* benchmark")
    assert await audit_of(world, issue) == snapshot("""\
# Audit: `beta` against `canonical`

**`canonical` lacks 5 changes of `beta`.** 7 files differ: 6 traced to `beta` and 1 as expected.

## Findings

**1 commit that no pull request explains.** Pushed straight to `beta`, and missing from `canonical`. `/merge-train port` in the audit's issue opens the twins.

- `vllm@<sha>` Speed up decoding: `c.py`

**1 pull request that a rewrite removed.** Merged into `beta`, but no longer there in full. Land each again, or say where it is, as in `/merge-train vllm#5 landed <commit>`.

- vllm#5 Lost in a rewrite

**1 change with no pull request for `canonical`.** `/merge-train port` in the audit's issue opens the twins. Where none is wanted, say so, as in `/merge-train vllm#3 twin none (why)`.

- vllm#3 Tune it: `b.py`

## Changes in vllm

`beta` is at `<sha>`. `main` is at `<sha>`, which is an ancestor of it.

### What `canonical` lacks

| Change | Commit | Author | State | Files | Twins | Needs | Summary |
| --- | --- | --- | --- | --- | --- | --- | --- |
| vllm#1 | `<sha>` | contributor | absent | 2 | vllm#2 (open, unreviewed) | b12x#1 (comes with b12x#2) | Decoding is faster. · *Evidence:* 5% on one GPU |
| vllm#3 | `<sha>` | maintainer | absent | 1 | none |  | Tune it · *Note by maintainer:* waits for a second benchmark |
| vllm#4 | `<sha>` | maintainer | absent | 1 | none wanted: only for beta |  | Log more |
| `vllm@<sha>` |  | maintainer | absent | 1 | none |  | Speed up decoding |

### What a rewrite removed

- vllm#5 Lost in a rewrite, by maintainer

## Changes in b12x

`beta` is at `<sha>`. `main` is at `<sha>`, which is an ancestor of it.

### What `canonical` lacks

| Change | Commit | Author | State | Files | Twins | Summary |
| --- | --- | --- | --- | --- | --- | --- |
| b12x#1 | `<sha>` | maintainer | absent | 1 | b12x#2 (open, unreviewed) | Add a kernel |

### What makes no difference

| Change | Why | Summary |
| --- | --- | --- |
| `b12x@<sha>` | only expected differences | Bump the version |

## Shared branches

Both channels use these.

- docker: `main`, at `<sha>`

### Latest changes in docker

| Change | Landed | Author | Summary |
| --- | --- | --- | --- |
| `docker@<sha>` | <time> | maintainer | Add the first files |

## Still open for `beta`

| Pull request | Author | State | Title |
| --- | --- | --- | --- |
| vllm#6 | maintainer | queued | Next up |

## Files that differ in vllm

| File | Changed on `beta` | After the plan |
| --- | --- | --- |
| `.lil/changes/vllm-1.json` | `#1` | level |
| `a.py` | `#1` | level |
| `b.py` | `#3` | differs |
| `c.py` | `<sha>` | differs |
| `log.py` | `#4` | differs |

## Files that differ in b12x

| File | Changed on `beta` | Note | After the plan |
| --- | --- | --- | --- |
| `a.py` | `#1` |  | level |
| `pyproject.toml` | `<sha>` | expected | differs |

## Plan

The order in which to bring these to `canonical`. To run it, paste the block into a new issue and comment `/merge-train run` there.

````markdown
```merge-train
channel: canonical
prs:
  - b12x#2
  - vllm#2
```
````

`/merge-train port` in the audit's issue opens twins for vllm#3 and `vllm@<sha>`, and those then join the plan.

These would still differ afterwards:

- 3 files in vllm: `b.py`, `c.py` and `log.py`
- 1 file in b12x: `pyproject.toml`\
""")


async def test_it_follows_the_branches_and_writes_only_what_changed(world):
    vllm, _, _ = await world.project(files=FILES)
    issue = await audit_issue(world, vllm)
    assert await audit_of(world, issue) == snapshot("""\
# Audit: `beta` against `canonical`

**`canonical` lacks no change of `beta`.** No file differs.

## No changes

- vllm: `beta` and `main` are both at `<sha>`.
- b12x: `beta` and `main` are both at `<sha>`.

## Shared branches

Both channels use these.

- docker: `main`, at `<sha>`

### Latest changes in docker

| Change | Landed | Author | Summary |
| --- | --- | --- | --- |
| `docker@<sha>` | <time> | maintainer | Add the first files |

## Plan

There is nothing to merge into `canonical`.\
""")

    change = {"a.py": numbered("a", l3="x")}
    await land_on_beta(vllm, "Change a", change)
    assert await audit_of(world, issue) == snapshot("""\
# Audit: `beta` against `canonical`

**`canonical` lacks 1 change of `beta`.** 1 file differs, traced to `beta`.

## Findings

**1 change with no pull request for `canonical`.** `/merge-train port` in the audit's issue opens the twins. Where none is wanted, say so, as in `/merge-train vllm#2 twin none (why)`.

- vllm#2 Change a: `a.py`

## Changes in vllm

`beta` is at `<sha>`. `main` is at `<sha>`, which is an ancestor of it.

### What `canonical` lacks

| Change | Commit | Author | State | Files | Twins | Summary |
| --- | --- | --- | --- | --- | --- | --- |
| vllm#2 | `<sha>` | maintainer | absent | 1 | none | Change a |

## No changes

- b12x: `beta` and `main` are both at `<sha>`.

## Shared branches

Both channels use these.

- docker: `main`, at `<sha>`

### Latest changes in docker

| Change | Landed | Author | Summary |
| --- | --- | --- | --- |
| `docker@<sha>` | <time> | maintainer | Add the first files |

## Files that differ in vllm

| File | Changed on `beta` |
| --- | --- |
| `a.py` | `#2` |

## Plan

There is nothing to merge into `canonical`.

`/merge-train port` in the audit's issue opens twins for vllm#2, and those then join the plan.

These would still differ afterwards:

- 1 file in vllm: `a.py`\
""")
    twin = await vllm.open_pull("Change a too", change)
    await twin.edit(body="Twin: #2")
    assert planned(await audit_of(world, issue)) == ["vllm#3"]

    world.sandbox.requests.clear()
    await vllm.open_pull("Unrelated")
    await world.restart()
    assert world.sandbox.app_requests(r"^(PATCH .*/comments|POST .*/issues/1/)") == []

    await issue.close()
    await twin.merge("squash")
    assert "lacks 1 change" in await audit_of(world, issue)
    await issue.reopen()
    assert "No file differs." in await audit_of(world, issue)

    async with world.services.database.transaction() as connection:
        await connection.execute(issues.delete())
    await vllm.commit("beta", {"x.py": "x\n"}, "Straight to beta")
    assert "lacks 1 change" in await audit_of(world, issue), "Copies are disposable."


async def test_a_commit_is_not_there_just_because_its_subject_names_a_landed_pull_request(world):
    vllm, _, _ = await world.project(files=FILES)
    kernel = await vllm.open_pull("Add a kernel", {"a.py": numbered("a", l3="x")})
    await kernel.merge("squash")
    await vllm.commit("beta", {"b.py": numbered("b", l3="fast")}, "Speed up the kernel (#1)")
    adapted = {"c.py": numbered("c", l3="on beta")}
    await (await vllm.open_pull("Tune", adapted, base="beta")).close()
    await vllm.commit("beta", adapted, "Tune (#2)")
    twin = {"c.py": numbered("c", l3="on main")}
    await (await vllm.open_pull("Tune too", twin, body="Twin: #2 (adapted: older code)")).merge()
    report = await audit_of(world, await audit_issue(world, vllm))
    assert report == snapshot("""\
# Audit: `beta` against `canonical`

**`canonical` lacks 1 change of `beta`.** 3 files differ: 2 traced to `beta` and 1 traced only to `canonical`.

## Findings

**1 change that is another version of its pull request.** Merging the pull request as it is now would not give `canonical` what `beta` has.

- vllm#1 Speed up the kernel: `b.py`

## Changes in vllm

`beta` is at `<sha>`. `main` is at `<sha>`, which is not an ancestor of it.

### What `canonical` lacks

| Change | Commit | Author | State | Files | Twins | Summary |
| --- | --- | --- | --- | --- | --- | --- |
| vllm#1 | `<sha>` | maintainer | absent, another version | 1 | none | Speed up the kernel |

### What makes no difference

| Change | Why | Summary |
| --- | --- | --- |
| vllm#2 | `canonical` has its twin: vllm#3 (landed) | Tune |

### What only `canonical` has

| Commit | Summary |
| --- | --- |
| `<sha>` | Add a kernel (#1) |
| `<sha>` | Tune too |

## No changes

- b12x: `beta` and `main` are both at `<sha>`.

## Shared branches

Both channels use these.

- docker: `main`, at `<sha>`

### Latest changes in docker

| Change | Landed | Author | Summary |
| --- | --- | --- | --- |
| `docker@<sha>` | <time> | maintainer | Add the first files |

## Files that differ in vllm

| File | Changed on `beta` | Changed on `canonical` |
| --- | --- | --- |
| `a.py` |  | `<sha>` |
| `b.py` | `#1` |  |
| `c.py` | `#2` | `<sha>` |

## Plan

There is nothing to merge into `canonical`.

`/merge-train port` in the audit's issue opens twins for `vllm@<sha>`, and those then join the plan.

These would still differ afterwards:

- 3 files in vllm: `a.py`, `b.py` and `c.py`\
""")


async def test_the_latest_audit_is_stored_though_no_issue_asks_for_it(world):
    vllm, _, _ = await world.project()
    await vllm.commit("beta", {"x.py": "x\n"}, "Straight to beta (#99999)")
    await world.settle()
    async with world.services.database.reading() as connection:
        (latest,) = (await audits.latest(connection, vllm.id)).values()
    (entry,) = latest.audit.parts[0].lacking
    assert (entry.key.sha, entry.files) == (await vllm.tip("beta"), ("x.py",))


async def test_a_public_issue_shows_nothing_of_a_private_repository(world):
    vllm, b12x, _ = await world.project()
    await b12x.update(private=True)
    await land_on_beta(b12x, "Secret title", {"secret/path.py": "x\n"})
    await b12x.open_pull("Secret draft", {"secret/path.py": "y\n"}, body="Twin: #1", draft=True)
    await land_on_beta(vllm, "Open change", {"open.py": "x\n"}, body="Depends-On: b12x#1")
    private = await audit_issue(world, b12x)
    await private.comment("/merge-train note vllm#1 secret reason")
    public = await audit_of(world, await audit_issue(world, vllm))
    assert "secret" not in public.lower()
    assert public == snapshot("""\
# Audit: `beta` against `canonical`

**`canonical` lacks 1 change of `beta`, in the repositories that are compared here.** 1 file differs, traced to `beta`.

Left out, as this repository is public: b12x. For all of the audit, comment `/merge-train audit` in an issue of a private repository.

## Findings

**1 change with no pull request for `canonical`.** `/merge-train port` in the audit's issue opens the twins. Where none is wanted, say so, as in `/merge-train vllm#1 twin none (why)`.

- vllm#1 Open change: `open.py`

## Changes in vllm

`beta` is at `<sha>`. `main` is at `<sha>`, which is an ancestor of it.

### What `canonical` lacks

| Change | Commit | Author | State | Files | Twins | Needs | Summary |
| --- | --- | --- | --- | --- | --- | --- | --- |
| vllm#1 | `<sha>` | maintainer | absent | 1 | none | b12x#1 (comes with b12x#2) | Open change |

## Shared branches

Both channels use these.

- docker: `main`, at `<sha>`

### Latest changes in docker

| Change | Landed | Author | Summary |
| --- | --- | --- | --- |
| `docker@<sha>` | <time> | maintainer | Add the first files |

## Files that differ in vllm

| File | Changed on `beta` |
| --- | --- |
| `open.py` | `#1` |

## Plan

There is nothing to merge into `canonical`.

`/merge-train port` in the audit's issue opens twins for vllm#1, and those then join the plan.

These would still differ afterwards:

- 1 file in vllm: `open.py`\
""")
    whole = await audit_of(world, private)
    assert all(said in whole for said in ("Secret title", "secret/path.py", "secret reason"))


async def test_a_long_audit_is_cut_by_bytes_and_keeps_its_verdict_and_plan(world):
    world.env["MERGE_TRAIN_PUBLIC_URL"] = "https://train.example.test"
    await world.restart()
    vllm, _, _ = await world.project()
    files = {f"{'長' * 80}{number}": "x\n" for number in range(300)}
    await land_on_beta(vllm, "Many files", files)
    await vllm.open_pull("Many files too", files, body="Twin: #1")
    report = await comment_on(world, await audit_issue(world, vllm))
    assert len(report) < 60_000 < len(report.encode()) <= GITHUB_TEXT_BYTES
    assert "lacks 1 change" in report[:200]
    assert "(https://train.example.test/projects/acme/vllm/audit/beta)" in report
    assert planned(report) == ["vllm#2"]


async def test_the_plan_leaves_out_what_would_not_land(world):
    vllm, _, _ = await world.project(files=FILES)
    await vllm.commit("main", {"a.py": numbered("a", l3="theirs")})
    changes = [
        {"a.py": numbered("a", l3="ours")},
        {"d.py": "d\n"},
        {"e.py": "e\n"},
        {"f.py": "f\n"},
    ]
    start = await vllm.tip("beta")
    for number, change in enumerate(changes, 1):
        await land_on_beta(vllm, f"Change {number}", change, body="Depends-On: #1" * (number == 2))
    for number, change in enumerate(changes, 1):
        body = f"Twin: #{number}" + "\nDo-Not-Merge: not yet" * (number == 3)
        await vllm.open_pull(f"Twin {number}", change, body=body, start=start)
    report = await audit_of(world, await audit_issue(world, vllm))
    assert planned(report) == ["vllm#8"]
    assert report == snapshot("""\
# Audit: `beta` against `canonical`

**`canonical` lacks 4 changes of `beta`.** 4 files differ, traced to `beta`.

## Findings

**3 pull requests that the plan leaves out.** Each joins the plan as soon as it can land on `canonical`.

- vllm#5 conflicts at its turn, in `a.py`
- vllm#6 waits for vllm#5
- vllm#7 is a draft, or is blocked: its check says why

## Changes in vllm

`beta` is at `<sha>`. `main` is at `<sha>`, which is not an ancestor of it.

### What `canonical` lacks

| Change | Commit | Author | State | Files | Twins | Needs | Summary |
| --- | --- | --- | --- | --- | --- | --- | --- |
| vllm#1 | `<sha>` | maintainer | absent | 1 | vllm#5 (open, unreviewed) |  | Change 1 |
| vllm#2 | `<sha>` | maintainer | absent | 1 | vllm#6 (open, unreviewed) | vllm#1 (comes with vllm#5) | Change 2 |
| vllm#3 | `<sha>` | maintainer | absent | 1 | vllm#7 (open, unreviewed) |  | Change 3 |
| vllm#4 | `<sha>` | maintainer | absent | 1 | vllm#8 (open, unreviewed) |  | Change 4 |

### What only `canonical` has

| Commit | Summary |
| --- | --- |
| `<sha>` | Change a.py |

## No changes

- b12x: `beta` and `main` are both at `<sha>`.

## Shared branches

Both channels use these.

- docker: `main`, at `<sha>`

### Latest changes in docker

| Change | Landed | Author | Summary |
| --- | --- | --- | --- |
| `docker@<sha>` | <time> | maintainer | Add the first files |

## Files that differ in vllm

| File | Changed on `beta` | Changed on `canonical` | After the plan |
| --- | --- | --- | --- |
| `a.py` | `#1` | `<sha>` | differs |
| `d.py` | `#2` |  | differs |
| `e.py` | `#3` |  | differs |
| `f.py` | `#4` |  | level |

## Plan

The order in which to bring these to `canonical`. To run it, paste the block into a new issue and comment `/merge-train run` there.

````markdown
```merge-train
channel: canonical
prs:
  - vllm#8
```
````

These would still differ afterwards:

- 3 files in vllm: `a.py`, `d.py` and `e.py`\
""")


async def test_a_branch_that_is_missing_or_unrelated_spoils_only_its_repository(world):
    vllm, b12x, _ = await world.project()
    await b12x.delete_branch("beta")
    await vllm.commit("beta", {"x.py": "x\n"})
    issue = await audit_issue(world, vllm)
    report = await audit_of(world, issue)
    assert report == snapshot("""\
# Audit: `beta` against `canonical`

**`canonical` lacks 1 change of `beta`, in the repositories that are compared here.** 1 file differs, traced to `beta`.

## Findings

**1 commit that no pull request explains.** Pushed straight to `beta`, and missing from `canonical`. `/merge-train port` in the audit's issue opens the twins.

- `vllm@<sha>` Change x.py: `x.py`

**1 repository that cannot be compared.** Correct the channel's `branches` in the config, or push the branch.

- b12x: there is no branch `beta`

## Changes in vllm

`beta` is at `<sha>`. `main` is at `<sha>`, which is an ancestor of it.

### What `canonical` lacks

| Change | Author | State | Files | Twins | Summary |
| --- | --- | --- | --- | --- | --- |
| `vllm@<sha>` | maintainer | absent | 1 | none | Change x.py |

## Shared branches

Both channels use these.

- docker: `main`, at `<sha>`

### Latest changes in docker

| Change | Landed | Author | Summary |
| --- | --- | --- | --- |
| `docker@<sha>` | <time> | maintainer | Add the first files |

## Files that differ in vllm

| File | Changed on `beta` |
| --- | --- |
| `x.py` | `<sha>` |

## Plan

There is nothing to merge into `canonical`.

`/merge-train port` in the audit's issue opens twins for `vllm@<sha>`, and those then join the plan.

These would still differ afterwards:

- 1 file in vllm: `x.py`\
""")
    tree = (await b12x.log())[0]["commit"]["tree"]["sha"]
    root = await b12x.request(
        "POST", "/git/commits", {"message": "Anew", "tree": tree, "parents": []}
    )
    await b12x.branch("beta", root["sha"])
    assert "- b12x: `beta` and `main` share no history" in await audit_of(world, issue)


async def test_commands_that_cannot_work_say_why(world):
    app = await world.repo("app")
    pull, issue = await app.open_pull("A change"), await app.open_issue("An issue")
    assert stable(await world.command(pull, "/merge-train audit")) == snapshot(
        "An audit is kept in an issue, not in a pull request. Open one, and ask there."
    )
    assert stable(await world.command(issue, "/merge-train audit")) == snapshot(
        "There is nothing to compare: no channel promotes to another. Give one a `promotes_to:` in the config."
    )
    assert stable(await world.command(issue, "/merge-train note hello")) == snapshot(
        "Say which change the note is about, as in `/merge-train note #12 waits for a benchmark`. A remark about no single change goes in an audit's issue."
    )
    assert stable(
        await world.command(issue, "/merge-train note #1 hi", world.outsider)
    ) == snapshot(
        "That needs write access to `app`, which outsider does not have. Nothing was changed. Ask someone who has it to repeat the command."
    )


async def test_a_note_is_replaced_by_the_next_and_removed_by_none(world, database_url):
    vllm, _, _ = await world.project()
    sha = await vllm.commit("beta", {"x.py": "x\n"})
    issue = await audit_issue(world, vllm)
    for words, shown in (("first", ["first"]), ("second", ["second"]), ("none", [])):
        await issue.comment(f"/merge-train note vllm@{sha[:9]} {words}")
        report = await audit_of(world, issue)
        assert [each for each in ("first", "second", "none") if f":* {each}" in report] == shown
