"""A pull request's state, its row in a list, and its page."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.report.site import documents
from bot.store import locations, site_queries, train_history, trains, verdicts
from bot.store.copies import pull_copies
from bot.store.copies.projects import ProjectCopy
from bot.store.verdicts import RenderedFinding, RenderedVerdict
from bot.web.site import train
from bot.web.site.naming import Namer, fields_of, keys_in, may_tell, namer_for
from bot.web.site.visits import Refusal, Site
from rules.checks.holds import Held
from rules.checks.units import InUnit
from rules.findings import Severity
from rules.keys import PullKey, Sha
from rules.pulls import Pull
from rules.train.positions import QueuePosition


@dataclass(frozen=True)
class Board:
    """What the bot has last said of a project's open pull requests."""

    namer: Namer
    stored: Mapping[PullKey, RenderedVerdict]
    queue: Sequence[QueuePosition]
    dropped: Collection[tuple[PullKey, Sha]]

    def verdict(self, key: PullKey) -> RenderedVerdict | None:
        """None unless it is about the present head: an older one may be a false green."""
        pull, verdict = self.namer.names.snapshot.pull(key), self.stored.get(key)
        return verdict if pull and verdict and pull.is_open and verdict.head == pull.head else None

    def row(self, pull: Pull) -> documents.Pull:
        last, verdict = self.stored.get(pull.key), self.verdict(pull.key)
        aimed = tuple(channel.name for channel in self.namer.project.channels_of(pull.base))
        findings = verdict.findings if verdict else ()
        return documents.Pull(
            **fields_of(self.namer.ref(pull.key)),
            author=pull.author,
            head=pull.head,
            base=pull.base.name,
            state=self._state(pull, verdict),
            conclusion=verdict.conclusion.value if verdict else None,
            headline=verdict.headline if verdict else "",
            urgent=any(said.severity is Severity.URGENT for said in findings),
            dropped=(pull.key, pull.head) in self.dropped,
            channels=aimed or (last.channels if last else ()),  # A stack's are its bottom's.
            mates=self.namer.refs(key for key in (last.unit if last else ()) if key != pull.key),
            prerequisites=self.namer.refs(last.follows if last else ()),
        )

    @cached_property
    def _queued(self) -> set[PullKey]:
        return {key for place in self.queue if not place.entry.trial for key in place.entry.pulls}

    def _state(self, pull: Pull, verdict: RenderedVerdict | None) -> str:
        if not pull.is_open:
            return pull.state.value
        if pull.key in self._queued:
            return "queued"
        if pull.draft:
            return "draft"
        if verdict is None:
            return "unchecked"
        blockers = _blockers(verdict)
        if not blockers:
            return "ready"
        if any(said.severity is Severity.FAILURE for said in blockers):
            return "failing"
        if any(said.code == Held.code for said in blockers):
            return "held"
        together = all(map(self._waits_only_for_its_unit, (pull.key, *verdict.unit)))
        return "ready_together" if together else "waiting"

    def _waits_only_for_its_unit(self, key: PullKey) -> bool:
        pull, verdict = self.namer.names.snapshot.pull(key), self.verdict(key)
        if pull is None or verdict is None or pull.draft:
            return False
        return all(said.code == InUnit.code for said in _blockers(verdict))


def _blockers(verdict: RenderedVerdict) -> list[RenderedFinding]:
    return [it for it in verdict.findings if it.severity <= Severity.BLOCKED and not it.waived]


async def details(site: Site, copy: ProjectCopy, key: PullKey) -> documents.PullDetails:
    async with site.services.database.reading() as connection:
        found = await pull_copies.get(connection, key)
        if found is None:
            raise Refusal
        pull, own = found.pull, await verdicts.of_pull(connection, key)
        unit = (key, *own.unit) if own and pull.is_open else ()
        read = {mate: await verdicts.of_pull(connection, mate) for mate in unit}
        stored = {at: it for at, it in read.items() if it and may_tell(it.private, copy)}
        queue = train.queue(await trains.get(connection, copy.project.home))
        queue = [place for place in queue if key in place.entry.pulls]
        dropped = await site_queries.dropped_heads(connection, [key.repo])
        located = await locations.get(connection, key)
        records = await train_history.list_events(connection, copy.project.home, pull=key)
        wanted = [named for verdict in stored.values() for named in keys_in(verdict)]
        wanted += [named for record in records.values() for named in record.pulls]
        wanted += [named for place in queue for named in place.entry.pulls]
        namer = await namer_for(site, connection, copy, wanted, [pull], stored.values())
    if located and (located.head != pull.head or not may_tell(located.private, copy)):
        located = None
    board = Board(namer, stored, queue, dropped)
    verdict = board.verdict(key)
    return documents.PullDetails(
        **fields_of(board.row(pull)),
        findings=tuple(map(namer.finding, verdict.findings if verdict else ())),
        train=tuple(train.entry(place, namer) for place in queue),
        located=located is not None,
        places=tuple(documents.Place(**fields_of(it)) for it in located.places) if located else (),
        rules=tuple(documents.Rule(**fields_of(it)) for it in located.rules) if located else (),
        events=train.events(records, namer),
    )
