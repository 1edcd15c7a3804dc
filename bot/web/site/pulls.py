"""Builds a pull request's row in a list, and its page."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bot.report.site.documents import SiteLocation, SitePull, SitePullDetails, SiteRule
from bot.store import locations, site_queries, train_history, trains, verdicts
from bot.store.copies import pull_copies
from bot.store.copies.projects import ProjectCopy
from bot.store.verdicts import RenderedVerdict
from bot.web.site import train
from bot.web.site.refs import RefBuilder, changes_named_in, fields_of, load_ref_builder, may_show
from bot.web.site.visits import Site, SiteError
from rules.findings import Severity
from rules.keys import PullKey, Sha
from rules.pulls import Pull
from rules.train.positions import QueuePosition
from rules.train.status import State


@dataclass(frozen=True)
class PullStates:
    """Gives a project's pull requests the status that their checks were last posted with."""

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
        return SitePull(
            **fields_of(self.builder.ref(pull.key)),
            author=pull.author,
            head=pull.head,
            base=pull.base.name,
            state=_state(pull, verdict),
            conclusion=verdict.conclusion.value if verdict else None,
            headline=verdict.headline if verdict else "",
            urgent=any(finding.severity is Severity.URGENT for finding in findings),
            dropped=pull.is_open and (pull.key, pull.head) in self.dropped,
            channels=aimed or (last.channels if last else ()),  # A stack's are its bottom's.
            mates=self.builder.refs(key for key in (last.unit if last else ()) if key != pull.key),
            prerequisites=self.builder.refs(last.follows if last else ()),
            reason=verdict.reason if verdict else None,
            next_step=verdict.next_step if verdict else "",
            needs_person=verdict is not None and verdict.needs_person,
        )


def _state(pull: Pull, verdict: RenderedVerdict | None) -> str:
    if not pull.is_open:
        return "landed" if pull.landed else pull.state.value
    return verdict.state if verdict else (State.DRAFT if pull.draft else State.UNCHECKED).value


async def load_pull(site: Site, copy: ProjectCopy, key: PullKey) -> SitePullDetails:
    async with site.services.database.reading() as connection:
        found = await pull_copies.get(connection, key)
        if found is None:
            raise SiteError
        pull, own = found.pull, await verdicts.of_pull(connection, key)
        stored = {key: own} if own and pull.is_open and may_show(own.private, copy) else {}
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
