"""The limits that take a project to reach, at the limit and past it. Costly ones are lowered."""

from bot.work.commands import rules
from bot.work.train import enqueue
from bot.work.twins import pulls
from rules.twins import lookalikes
from tests.checks import model
from tests.checks.model import Model, key
from tests.checks.reading import BLOCKED, FAILED, conclusions
from tests.fragments.repository import lil
from tests.train.stories import one_repo
from tests.twins.lines import Lines, a
from tests.twins.test_port import PORT, two_lines

RULES, COMMITS, UNITS, MERGED = 3, 2, 1, 2


def test_a_need_is_met_through_fifty_includers_and_no_more(monkeypatch):
    monkeypatch.setattr(model, "base_of", lambda _: "main")

    def waits(length):
        chain = [f"{n + 1} includes {n}" for n in range(2, 2 + length)]
        project = Model(["1 needs 2", *chain], merged=[2 + length], closed=range(2, 2 + length))
        return any(finding.blocks for finding in project.judge_all()[key(1)].findings)

    assert (waits(50), waits(51)) == (False, True)


async def test_commanded_rules(world, monkeypatch):
    monkeypatch.setattr(rules, "MOST_COMMANDED_RULES", RULES)
    app = await world.repo()
    pulls = [await app.open_pull(f"Change {n}") for n in range(4)]
    assert "Recorded" in await world.command(pulls[3], "/merge-train after #1-3")
    refusal = await world.command(pulls[3], "/merge-train hold")
    assert f"may hold {RULES:,} rules from commands, so nothing was recorded" in refusal


async def test_commits_in_a_port(world, monkeypatch):
    monkeypatch.setattr(pulls, "MOST_COMMITS", COMMITS)
    app = await two_lines(world)
    for count, reply in ((COMMITS, "Opened"), (COMMITS + 1, "Open its twin by hand")):
        pull = await app.open_pull(f"Of {count}", {f"f{count}": "0\n"}, base="beta")
        for n in range(1, count):
            await pull.push({f"f{count}": f"{n}\n"})
        await pull.merge("merge")
        assert reply in await world.command(pull, PORT)


async def test_units_in_the_queue(world, monkeypatch):
    monkeypatch.setattr(enqueue, "MOST_ENTRIES", UNITS)
    app = await one_repo(world, required_checks=["never reported"])
    first, second = [await app.open_pull(f"Change {n}") for n in range(2)]
    await first.comment("/merge-train")
    await world.settle()
    assert not any("at most" in reply for reply in world.take_replies())
    assert f"holds at most {UNITS} entries" in await world.command(second, "/merge-train")


async def test_a_check_keeps_two_hundred_annotations(world):
    app = await world.repo(config="fragments: {format: lil}")
    faulty = {}
    for file, faults in enumerate((50, 50, 50, 50, 1)):
        faulty |= lil(f"app-{file}", **{f"field{n}": n for n in range(faults)})
    check = await world.check(await app.open_pull("Change", faulty))
    assert (check.conclusion, check.run["output"]["annotations_count"]) == (FAILED, 200)


async def test_fragments_that_name_too_many_pull_requests_are_not_passed(world):
    app = await world.repo(config="fragments: {format: lil}")
    pull = await app.open_pull("Change", lil(pull_requests=list(range(1000, 1301))))
    assert "over 300 pull requests" in (await world.check(pull)).summary
    assert await conclusions(world, pull) in ([BLOCKED], [FAILED])


async def test_only_the_newest_merged_pull_requests_are_searched_for_a_twin(tmp_path, monkeypatch):
    monkeypatch.setattr(lookalikes, "MOST_MERGED", MERGED)
    lines = Lines(tmp_path / "app")
    lines.open(1000, "main", a(l3="x"))
    lines.land(1, "beta", a(l3="x"))
    for number in range(2, MERGED + 1):
        lines.land(number, "beta", {f"f{number}": "x\n"})
    assert "#1" in await lines.text(1000)
    lines.land(MERGED + 1, "beta", {"last": "x\n"})
    assert await lines.codes(1000) == []


async def test_ten_differing_hunks_are_shown_and_all_are_counted(tmp_path):
    lines = Lines(tmp_path / "app")
    lines.open(1, "beta", a(l3="x") | {f"file{n:02}": f"{n}\n" for n in range(11)})
    lines.open(2, "main", a(l3="x"))
    lines.say(2, 1)
    text = await lines.text(2)
    assert "11 missing hunks" in text
    assert ("file09" in text, "file10" in text) == (True, False)
