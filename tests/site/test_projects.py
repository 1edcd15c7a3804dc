"""What the site says, read from its JSON."""

import json
import re
from dataclasses import fields, is_dataclass
from pathlib import Path

from inline_snapshot import snapshot

from benchmarks import site_project
from bot.effects import Effects
from bot.report.site import documents
from bot.report.site.labels import OPEN_STATES
from bot.store import train_history
from bot.store.copies import repo_copies
from bot.web.site.routes import EVENTS_ON_A_PAGE
from bot.work import locations
from rules.train.events import EventKind, TrainEvent
from tests.plans.stories import kept, open_plan
from tests.site.visiting import APP, VLLM, find_changes, names, states
from tests.support.replies import stable
from tests.support.world import CONFIG
from tests.train import stories


async def test_each_open_pull_request_has_a_state_and_filters_narrow_them(world, visitor):
    app = await world.repo("app")
    await app.branch("side")
    with world.unheard():
        await app.open_pull("Free")
        await app.by(world.contributor).open_pull("Waits", body="Depends-On: #1")
        await app.open_pull("Half")
        await app.open_pull("Other half", body="Take-With: #3")
        await app.open_pull("Held", body="Do-Not-Merge: not yet")
        await app.open_pull("With the held one", body="Take-With: #5")
        await app.open_pull("Mistyped", body="Depends-On: #99")
        await app.open_pull("Early", draft=True)
        await app.open_pull("Aside", base="side")
    await world.sweep()

    project = await visitor.json(APP)
    (main,) = project["channels"]
    assert list(states(main).items()) == [
        ("app#1", "ready"),
        ("app#3", "ready_together"),
        ("app#4", "ready_together"),
        ("app#7", "failing"),
        ("app#2", "waiting"),
        ("app#6", "waiting"),
        ("app#5", "held"),
        ("app#8", "draft"),
    ]
    assert names(project["other_pulls"]) == ["app#9"]
    waiting = main["pulls"][4]
    assert waiting["headline"].startswith("Waits for [app#1]")
    assert names(waiting["prerequisites"]) == ["app#1"]
    assert names(main["pulls"][1]["mates"]) == ["app#4"]

    for query, wanted in {
        "author=%40Contributor": ["app#2"],
        "state=Ready+together&repo=ACME/app": ["app#3", "app#4"],
        "state=waiting&author=maintainer&channel=main&repo=": ["app#6"],
        "author=nobody": [],
        "state=needs+person": ["app#7"],
        "q=HALF+other": ["app#4"],
        "q=%232": ["app#2"],
        "q=App%235+held": ["app#5"],
        "q=%40contrib": ["app#2"],
        "q=8&state=ready": [],
    }.items():
        assert names((await visitor.json(f"{APP}?{query}"))["channels"][0]["pulls"]) == wanted
    refused = await visitor.get(f"/api{APP}?repo=lib")
    assert refused.status == 400
    assert json.loads(refused.text) == {"error": "There is no repo “lib”. Give app."}


async def test_a_verdict_on_an_older_head_is_never_shown_as_ready(world, visitor):
    app = await world.repo("app")
    pull = await app.open_pull("Free")
    assert states((await visitor.json(APP))["channels"][0]) == {"app#1": "ready"}
    del world.lanes["checks"]
    await world.restart()
    await pull.push({"more.txt": "1\n"})
    assert states((await visitor.json(APP))["channels"][0]) == {"app#1": "unchecked"}
    assert (await visitor.json(f"{APP}/pulls/app/1"))["conclusion"] is None


async def test_what_needs_attention_is_listed_most_serious_first(world, visitor):
    app = await world.repo("app", config="version: 1\n")
    with world.unheard():
        first = await app.open_pull("Half", {"a.txt": "1\n"})
        rest = await app.open_pull("Other half", {"b.txt": "1\n"}, body="Take-With: #1")
        early = await app.open_pull("Too early", {"c.txt": "1\n"}, body="Depends-On: #2")
        await first.merge()
        await early.merge()
    await world.sweep()
    await world.command(rest, "/merge-train freeze the release")
    (main,) = (await visitor.json(APP))["channels"]
    assert [it["code"] for it in main["alerts"]] == ["unit_broken", "landed_without_need", "frozen"]
    assert "the release" in main["alerts"][2]["detail"]
    assert all(it["repos"] == ["app"] and it["next_step"] for it in main["alerts"])
    assert main["pulls"][0]["urgent"]

    await app.commit("main", {CONFIG: "version: 1\nmodes: report\n"})
    (broken,) = (await visitor.json(APP))["alerts"]
    assert broken["code"] == "config_broken"
    assert "merge-train.yml:2" in broken["detail"]


async def test_a_change_is_followed_from_beta_to_canonical(world, visitor, database_url):
    vllm, _, _ = await world.project()
    original = await vllm.open_pull("Fix it", {"a.txt": "1\n"}, base="beta")
    await original.merge()
    twin = await vllm.open_pull("Fix it there", {"a.txt": "1\n"}, body="Twin: #1")
    pushed = await vllm.commit("beta", {"b.txt": "1\n"}, "Pin the compiler")
    await vllm.open_pull("Not yet merged", {"c.txt": "1\n"}, base="beta")
    await world.advance(60)

    page = await visitor.json(f"{VLLM}/pulls/vllm/1")
    assert [(it["channel"], it["state"]) for it in page["places"]] == [
        ("canonical", "absent"),
        ("beta", "present"),
    ]
    (rule,) = page["rules"]
    assert rule["kind"] == "twins"
    assert rule["source"].startswith("the description of [vllm#2]")
    canonical, beta = (await visitor.json(VLLM))["channels"]
    assert canonical["backlog"] is None
    owed = [(it["pr"], it["commit"], it["twin"]) for it in beta["backlog"]["changes"]]
    assert owed == [(1, None, "open"), (None, pushed, "missing"), (3, None, "missing")]
    assert "canonical is 2 changes behind" in (await visitor.get(VLLM)).text
    audit = await visitor.json(f"{VLLM}/audit/beta")
    assert [it["path"] for it in audit["comparisons"][0]["files"]] == ["a.txt", "b.txt"]
    assert names(audit["steps"]) == ["vllm#2"]
    first, _ = audit["comparisons"][0]["changes"]
    assert [(it["pr"], it["state"], it["review"]) for it in first["twin_states"]] == [
        (2, "open", "unreviewed")
    ]
    assert names(audit["comparisons"][0]["open"]) == ["vllm#3"]
    assert [it["repo"] for it in audit["shared"]] == ["docker"]
    assert (audit["since"], first["new"]) == (None, False)
    day = first["landed_at"][:10]
    audit = await visitor.json(f"{VLLM}/audit/beta?since={day}")
    assert (audit["since"], audit["comparisons"][0]["changes"][0]["new"]) == (day, True)
    assert f'value="{day}"' in (await visitor.get(f"{VLLM}/audit/beta?since={day}")).text
    assert (await visitor.get(f"{VLLM}/audit/beta?since=2026-02-30")).status == 400
    assert (await visitor.get(f"{VLLM}/audit/canonical")).status == 404

    await twin.merge()
    await world.advance(60)
    page = await visitor.json(f"{VLLM}/pulls/vllm/1")
    assert [it["state"] for it in page["places"]] == ["present", "present"]
    assert "canonical is 1 change behind" in (await visitor.get(VLLM)).text


async def test_a_push_is_checked_first_and_then_only_that_change_is_sought(
    world, visitor, monkeypatch
):
    app = await world.repo("app")
    pushed, _ = await app.open_pull("One"), await app.open_pull("Two")
    await find_changes(world)
    sought, locate = [], locations.locate_everywhere
    monkeypatch.setattr(locations, "REST_SECONDS", 1000)
    monkeypatch.setattr(
        locations,
        "locate_everywhere",
        lambda snapshot, key, facts: sought.append(key.number) or locate(snapshot, key, facts),
    )
    await pushed.push({"more.txt": "1\n"})
    assert (await world.check(pushed)).conclusion == "success"
    assert not sought
    assert not (await visitor.json(f"{APP}/pulls/app/1"))["located"]
    await find_changes(world)
    assert set(sought) == {1}
    assert (await visitor.json(f"{APP}/pulls/app/1"))["located"]


class _Recording(Effects):
    def __init__(self):
        self.seen = []

    async def before(self, effect):
        self.seen.append(effect)


async def test_the_train_its_history_and_locks_are_shown_from_the_store_alone(world, visitor):
    world.effects = _Recording()
    await world.restart()
    app = await stories.one_repo(world)
    pull = await app.open_pull("Land me", {"a.txt": "1\n"})
    world.sandbox.ci.hold()
    await stories.queue(world, pull)
    (main,) = (await visitor.json(APP))["channels"]
    assert states(main) == {"app#1": "queued"}
    assert [(it["stage"], names(it["pulls"])) for it in main["train"]] == [("testing", ["app#1"])]
    assert "It is being tested as" in (await visitor.get(APP)).text

    await stories.ci_finishes(world)
    await world.advance(60)
    await world.stop()
    world.lanes.clear()
    await world.start()
    world.effects.seen.clear()
    events = (await visitor.json(f"{APP}/history"))["events"]
    assert [it["kind"] for it in events] == ["landed", "landing", "passed", "testing", "queued"]
    assert (await visitor.json(f"{APP}/history?kind=landed"))["events"] == events[:1]
    assert (await visitor.json(f"{APP}/history?before={events[1]['id']}"))["events"] == events[2:]
    assert (await visitor.json(f"{APP}/pulls/app/1"))["events"] == events
    lock = json.loads((await visitor.get(events[0]["moves"][0]["lock"])).text)
    assert lock["result"]["tree"] == await stories.tree(app)
    for path in ("/", APP, f"{APP}/pulls/app/1", f"{APP}/history"):
        assert (await visitor.get(path)).status == 200
    assert [effect for effect in world.effects.seen if effect.system != "store"] == []


async def test_a_pull_request_that_left_the_train_says_so_until_it_changes(world, visitor):
    app = await stories.one_repo(world)
    pull = await app.open_pull("Land me", {"a.txt": "1\n"})
    world.sandbox.ci.hold()

    async def dropped():
        return (await visitor.json(APP))["channels"][0]["pulls"][0]["dropped"]

    for _ in range(2):
        await stories.queue(world, pull)
        assert not await dropped()
        await world.command(pull, "/merge-train cancel")
        assert await dropped()
    assert "Left the train" in (await visitor.get(APP)).text
    await pull.push({"bad.txt": "2\n"})
    assert not await dropped()
    await stories.queue(world, pull)
    await stories.ci_finishes(world)
    left, failed = (await visitor.json(f"{APP}/history"))["events"][:2]
    # A failed candidate may hold innocent units, so only the drop asks for a fix.
    assert [(it["kind"], "Push a fix" in it["reason"]["detail"]) for it in (left, failed)] == [
        ("dropped", True),
        ("failed", False),
    ]
    world.take_replies()


async def test_a_pull_requests_json_is_a_contract(world, visitor):
    await site_project.seed(world.services.database, 1)
    document = await visitor.json(f"{site_project.PAGE}/pulls/busy/1")
    assert document.pop("url") == f"{world.sandbox.url}/acme/busy/pull/1"
    assert document == snapshot(
        {
            "repo": "busy",
            "pr": 1,
            "commit": None,
            "title": "Make part 1 of the scheduler keep its order when a worker restarts",
            "page": "/projects/acme/busy/pulls/busy/1",
            "state": "ready",
            "mates": [],
            "prerequisites": [],
            "author": "contributor",
            "head": "0000000000000000000000000000000000000001",
            "base": "main",
            "conclusion": "success",
            "headline": "",
            "urgent": False,
            "dropped": False,
            "channels": ["main"],
            "reason": None,
            "next_step": "",
            "needs_person": False,
            "findings": [],
            "train": [],
            "located": False,
            "places": [],
            "rules": [],
            "events": [],
        }
    )


async def test_odd_addresses_get_a_plain_refusal(world, visitor, database_url):
    await site_project.seed(world.services.database, 1)
    page = site_project.PAGE
    for path, status in {
        "/projects": 200,
        f"{page}/": 200,
        f"{page}/history/": 200,
        "/projects/ACME/Busy": 200,
        f"{page}?author=%00%ff%22%3E": 200,
        f"{page}?state=%ff": 400,
        f"{page}/history?before=1e9": 400,
        f"{page}/history?kind=flown": 400,
        f"{page}/history?before={'9' * 18}": 200,
        f"{page}/pulls/busy/{'9' * 18}": 404,
        f"{page}/pulls/busy/{'9' * 30}": 404,
        f"{page}/pulls/%00/1": 404,
        f"{page}/plans/busy/1": 404,
        f"{page}/audit/%00": 404,
        f"{page}/history/1/locks/busy": 404,
        "/projects/acme/%00": 404,
    }.items():
        for prefix, kind in (("", "text/html"), ("/api", "application/json")):
            reply = await visitor.get(prefix + path)
            assert (reply.status, reply.headers["Content-Type"].split(";")[0]) == (status, kind), (
                path
            )
    assert (await visitor.get("/static/..%2Fvisits.py")).status == 404
    tag = (await visitor.get(page)).headers["ETag"]
    assert (await visitor.get(page, headers={"If-None-Match": tag})).status == 304


async def test_a_plan_has_a_page_and_a_need_outside_the_project_is_named(world, visitor):
    other, app = await world.repo("other"), await world.repo("app")
    with world.unheard():
        await other.open_pull("Upstream")
        await (await app.open_pull("Done", {"a.txt": "1\n"})).merge()
        await app.open_pull("Next", {"b.txt": "1\n"})
        await app.open_pull("Last", {"c.txt": "1\n"}, body="Depends-On: #2, acme/other#1")
    await world.sweep()
    await app.open_issue("Release", body="```merge-train\nchannel: main\nprs: [#1, #2, #3]\n```")
    await world.advance(60)
    world.take_replies()

    project = await visitor.json(APP)
    assert "acme/other#1" in names(project["channels"][0]["pulls"][1]["prerequisites"])
    (summary,) = project["plans"]
    assert (summary["issue"], summary["landed_count"], summary["step_count"]) == (4, 1, 3)
    steps = (await visitor.json(summary["page"]))["steps"]
    assert [step["state"] for step in steps[:2]] == ["landed", "ready"]
    assert "app#2" in names(steps[2]["prerequisites"])


async def test_neither_a_plan_nor_a_dependent_calls_a_failed_pull_request_ready(world, visitor):
    app = await stories.one_repo(world, retries=0)
    bad = await app.open_pull("Bad", {"bad.txt": "1\n"})
    user = await app.open_pull("User", body="Depends-On: #1")
    await stories.queue(world, bad)
    issue = await open_plan(world, app, "prs: [#1, #2]")
    comment, page = await kept(world, issue), await visitor.get(f"{APP}/plans/app/3")
    assert (await world.check(bad)).title == "`ci` failed in the train"
    for shown in (comment, page.text):
        assert "Not queued" in shown
        assert not re.search(r"\bready\b", shown, re.IGNORECASE)
    assert "**Next:** Get app#1 merged." in stable((await world.check(user)).summary)
    world.take_replies()


async def test_history_goes_on_from_page_to_page(world, visitor):
    await site_project.seed(world.services.database, 1)
    async with world.services.database.transaction() as connection:
        (home,) = await repo_copies.home_ids(connection)
        for _ in range(EVENTS_ON_A_PAGE + 1):
            await train_history.record(
                connection, home, TrainEvent(EventKind.RESUMED), world.clock.now()
            )
    first = await visitor.json(f"{site_project.PAGE}/history")
    second = await visitor.json(f"{site_project.PAGE}/history?before={first['next_before']}")
    ids = [event["id"] for event in first["events"] + second["events"]]
    assert ids == list(range(EVENTS_ON_A_PAGE + 1, 0, -1))
    assert second["next_before"] is None


async def test_only_the_latest_ended_pull_requests_are_followed(world, visitor, monkeypatch):
    monkeypatch.setattr(locations, "CLOSED_PULLS_KEPT", 1)
    app = await world.repo("app")
    pulls = [await app.open_pull(title) for title in ("Old", "New")]
    await find_changes(world)
    for pull in pulls:
        await pull.close()
    await find_changes(world)
    pages = [await visitor.json(f"{APP}/pulls/app/{number}") for number in (1, 2)]
    assert [(it["state"], it["located"]) for it in pages] == [("closed", False), ("closed", True)]


def test_the_manual_names_every_field_and_state():
    manual = (Path(__file__).parents[2] / "docs" / "site.md").read_text(encoding="utf-8")
    shapes = filter(is_dataclass, vars(documents).values())
    public = {field.name for shape in shapes for field in fields(shape)} | {
        *OPEN_STATES,
        *EventKind,
    }
    assert [name for name in sorted(public) if f"`{name}`" not in manual] == []
