"""A busy project, written straight into the store."""

from dataclasses import replace
from datetime import UTC, datetime
from random import Random

from benchmarks.projects import nearest_pairs
from bot.store import verdicts
from bot.store.copies import pull_copies, repo_copies, tips
from bot.store.database import Database
from bot.store.verdicts import RenderedFinding, RenderedVerdict
from rules.checks.conclusions import Conclusion
from rules.findings import Severity
from rules.keys import Branch, PullKey
from rules.project import Repo
from rules.pulls import Pull, PullState

PAGE = "/projects/acme/busy"
_REPO = Repo(7, "acme/busy", "main")
_MAIN = Branch(_REPO.id, "main")


async def seed(database: Database, count: int) -> None:
    """Half of them need one or two of the ten before, and every tenth is in a unit of two."""
    now, chance = datetime.now(UTC), Random(0)
    said = {pull: _verdict(pull, count, chance) for pull in map(_pull, range(1, count + 1))}
    async with database.transaction() as connection:
        await repo_copies.add(connection, _REPO, 1, now)
        await repo_copies.update(
            connection, _REPO.id, home=_REPO.id, cursors=repo_copies.RefreshCursors()
        )
        await tips.move(connection, _REPO.id, {_MAIN.name: tips.TipCopy("0" * 40)})
        await pull_copies.store(connection, _REPO.id, [pull_copies.PullCopy(pull) for pull in said])
        await verdicts.put_pulls(connection, {pull.key: it for pull, it in said.items()})


async def seed_with_rules(database: Database, count: int, rules: int) -> None:
    """So many unmet needs among them, nearest neighbours first, and no other rule."""
    await seed(database, count)
    numbers = range(1, count + 1)
    pairs = nearest_pairs(numbers, rules)
    assert len(pairs) == rules
    said = {}
    for pull in map(_pull, numbers):
        key = pull.key
        needed = tuple(PullKey(key.repo, first) for first, later in pairs if later == key.number)
        verdict = replace(_passing(pull), follows=needed)
        each = [_blocked(verdict, "needs", "Waits for", (need,)) for need in needed]
        said[key] = (
            replace(each[0], findings=tuple(it.findings[0] for it in each)) if each else verdict
        )
    async with database.transaction() as connection:
        await verdicts.put_pulls(connection, said)


async def retitle_one(database: Database) -> None:
    """So that the next visit finds nothing ready-made."""
    now = datetime.now(UTC)
    async with database.transaction() as connection:
        pull = replace(_pull(1), title=f"Retitled at {now}")
        await pull_copies.store(connection, _REPO.id, [pull_copies.PullCopy(pull)])


def _pull(number: int) -> Pull:
    return Pull(
        key=PullKey(_REPO.id, number),
        title=f"Make part {number} of the scheduler keep its order when a worker restarts",
        author=("maintainer", "contributor")[number % 2],
        body="A description of the usual length. " * 30,
        state=PullState.OPEN,
        head=f"{number:040x}",
        head_branch=Branch(_REPO.id, f"part-{number}"),
        base=_MAIN,
        base_commit="0" * 40,
    )


def _passing(pull: Pull) -> RenderedVerdict:
    verdict = RenderedVerdict(Conclusion.SUCCESS, "", (), (_MAIN.name,), (pull.key,))
    return replace(verdict, head=pull.head, state="ready")


def _verdict(pull: Pull, count: int, chance: Random) -> RenderedVerdict:
    number = pull.key.number
    verdict = _passing(pull)
    first = number - number % 20
    if first and number % 20 < 2 and first < count:
        unit = (PullKey(_REPO.id, first), PullKey(_REPO.id, first + 1))
        return _blocked(replace(verdict, unit=unit), "unit", "Lands only together with", unit)
    if number > 10 and chance.random() < 0.5:
        needed = sorted(chance.sample(range(number - 10, number), chance.randint(1, 2)))
        keys = tuple(PullKey(_REPO.id, each) for each in needed)
        return _blocked(replace(verdict, follows=keys), "needs", "Waits for", keys)
    return verdict


def _blocked(
    verdict: RenderedVerdict, code: str, words: str, about: tuple[PullKey, ...]
) -> RenderedVerdict:
    links = (f"[busy#{it.number}](https://example.com/acme/busy/pull/{it.number})" for it in about)
    title = f"{words} {' and '.join(links)}"
    said = RenderedFinding(
        code, Severity.BLOCKED, False, _MAIN.name, about, title, title, "Merge it.", ""
    )
    verdict = replace(verdict, conclusion=Conclusion.ACTION_REQUIRED, findings=(said,))
    state = "ready_together" if code == "unit" else "waiting"
    return replace(verdict, state=state, headline=title, reason=code, next_step=said.step)
