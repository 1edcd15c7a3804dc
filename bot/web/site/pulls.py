"""Builds a pull request's row in a list, and its page."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.report.site.documents import SiteLocation, SitePull, SitePullDetails, SiteRule
from bot.store import locations, site_queries, train_history, trains, verdicts
from bot.store.copies import pull_copies
from bot.store.copies.projects import ProjectCopy
from bot.store.verdicts import RenderedFinding, RenderedVerdict
from bot.web.site import train
from bot.web.site.refs import RefBuilder, changes_named_in, fields_of, load_ref_builder, may_show
from bot.web.site.visits import Site, SiteError
from rules.checks.blocks import BlockingLabel, HeldByPolicy, InheritedBlock, WipTitle
from rules.checks.holds import Held
from rules.checks.units import InUnit
from rules.findings import Severity
from rules.keys import PullKey, Sha
from rules.pulls import Pull
from rules.train.positions import QueuePosition

_HOLDS = {it.code for it in (Held, HeldByPolicy, BlockingLabel, WipTitle, InheritedBlock)}


@dataclass(frozen=True)
class PullStates:
    """Derives the state of a project's pull requests from stored verdicts and the queue."""

    builder: RefBuilder
    stored: Mapping[PullKey, RenderedVerdict]
    queue: Sequence[QueuePosition]
    dropped: Collection[tuple[PullKey, Sha]]

    def verdict(self, key: PullKey) -> RenderedVerdict | None:
        """The stored verdict, if it is for the present head: an older one may be a false green."""
        pull, verdict = self.builder.names.snapshot.pull(key), self.stored.get(key)
        return verdict if pull and verdict and pull.is_open and verdict.head == pull.head else None

    def row(self, pull: Pull) -> SitePull:
        last, verdict = self.stored.get(pull.key), self.verdict(pull.key)
        aimed = tuple(channel.name for channel in self.builder.project.channels_of(pull.base))
        findings = verdict.findings if verdict else ()
        state = self._state(pull, verdict)
        first = next(iter(_blockers(verdict)), None) if verdict else None
        return SitePull(
            **fields_of(self.builder.ref(pull.key)),
            author=pull.author,
            head=pull.head,
            base=pull.base.name,
            state=state,
            conclusion=verdict.conclusion.value if verdict else None,
            headline=verdict.headline if verdict else "",
            urgent=any(finding.severity is Severity.URGENT for finding in findings),
            dropped=(pull.key, pull.head) in self.dropped,
            channels=aimed or (last.channels if last else ()),  # A stack's are its bottom's.
            mates=self.builder.refs(key for key in (last.unit if last else ()) if key != pull.key),
            prerequisites=self.builder.refs(last.follows if last else ()),
            reason=first.code if first else None,
            next_step=first.step if first else "",
            needs_person=state == "failing",
        )

    @cached_property
    def _queued(self) -> set[PullKey]:
        return {key for it in self.queue if not it.entry.trial for key in it.entry.pulls}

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
        if any(finding.severity is Severity.FAILURE for finding in blockers):
            return "failing"
        if any(finding.code in _HOLDS for finding in blockers):
            return "held"
        together = all(map(self._waits_only_for_its_unit, (pull.key, *verdict.unit)))
        return "ready_together" if together else "waiting"

    def _waits_only_for_its_unit(self, key: PullKey) -> bool:
        pull, verdict = self.builder.names.snapshot.pull(key), self.verdict(key)
        if pull is None or verdict is None or pull.draft:
            return False
        return all(finding.code == InUnit.code for finding in _blockers(verdict))


def _blockers(verdict: RenderedVerdict) -> list[RenderedFinding]:
    return [it for it in verdict.findings if it.severity <= Severity.BLOCKED and not it.waived]


async def load_pull(site: Site, copy: ProjectCopy, key: PullKey) -> SitePullDetails:
    async with site.services.database.reading() as connection:
        found = await pull_copies.get(connection, key)
        if found is None:
            raise SiteError
        pull, own = found.pull, await verdicts.of_pull(connection, key)
        unit = (key, *own.unit) if own and pull.is_open else ()
        read = {mate: await verdicts.of_pull(connection, mate) for mate in unit}
        stored = {at: it for at, it in read.items() if it and may_show(it.private, copy)}
        queue = train.queue_positions(await trains.get(connection, copy.project.home))
        queue = [position for position in queue if key in position.entry.pulls]
        dropped = await site_queries.dropped_heads(connection, [key.repo])
        located = await locations.get(connection, key)
        records = await train_history.list_events(connection, copy.project.home, pull=key)
        wanted = [named for verdict in stored.values() for named in changes_named_in(verdict)]
        wanted += [named for record in records.values() for named in record.pulls]
        wanted += [named for position in queue for named in position.entry.pulls]
        builder = await load_ref_builder(site, connection, copy, wanted, [pull], stored.values())
    if located and (located.head != pull.head or not may_show(located.private, copy)):
        located = None
    states = PullStates(builder, stored, queue, dropped)
    verdict = states.verdict(key)
    return SitePullDetails(
        **fields_of(states.row(pull)),
        findings=tuple(map(builder.finding, verdict.findings if verdict else ())),
        train=tuple(train.queue_entry(position, builder) for position in queue),
        located=located is not None,
        places=tuple(SiteLocation(**fields_of(it)) for it in located.places) if located else (),
        rules=tuple(SiteRule(**fields_of(it)) for it in located.rules) if located else (),
        events=train.history_events(records, builder),
    )
