"""Asks for the ports that labels and policies want.

Only a landing, or a label that is added afterwards, is looked at. So neither an install nor a new
policy reaches back. Such an event is stored, and deleted with the requests that come of it.
"""

from dataclasses import dataclass, field

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.github import activity
from bot.report import backports as words
from bot.store import backports, outbox, rotations, twins
from bot.store.backports import PortEvent
from bot.store.outbox import OutboxMessage
from bot.store.work import Lease, wake
from bot.work.context.loader import ProjectContext
from bot.work.failures import GitDown, report_or_raise
from bot.work.refresh.batch import LONGEST_LAG
from bot.work.twins import targets
from rules.checks.context import CheckContext
from rules.config.settings import EnforcementMode
from rules.encoding import text_digest
from rules.keys import PullKey, RepoId
from rules.pulls import LabelEvent, Pull
from rules.rulebook.questions import Access
from rules.twins import backports as rules
from rules.twins.auto_port import advance_cursor, start_cursor
from rules.twins.requests import TwinRequest
from rules.twins.routes import BadTarget, Route

_LAG_RETRY_SECONDS = 15


async def note_landings(context: ProjectContext, lease: Lease) -> None:
    """Stores an event for each new landing that may be ported."""
    snapshot, repos = context.snapshot, context.copy.repos
    async with lease.database.reading() as connection:
        before = await backports.load_cursors(connection, repos)
        # The lane drops off while its project cannot be loaded.
        left = await backports.list_events(connection, repos)
        is_behind = left or await rotations.oldest(connection, context.home)
    cursors = {repo: start_cursor(snapshot, repo) for repo in repos.keys() - before.keys()}
    events: list[tuple[PullKey, None]] = []
    for repo, cursor in before.items():
        landed, after = advance_cursor(snapshot, repo, cursor, rules.is_in_channel)
        if landed:
            cursors[repo], config = after, snapshot.membership.config
            events += ((it.key, None) for it in landed if rules.may_be_ported(config, it))
    if cursors or is_behind:
        async with lease.transaction() as connection:
            await backports.put_cursors(connection, cursors)
            await backports.add_events(connection, events)
            if events or is_behind:
                await wake(connection, twins.LANE, context.home)


async def handle_next_events(context: ProjectContext, lease: Lease) -> float | None:
    """Those of one pull request. None: there are none."""
    async with lease.database.reading() as connection:
        events = await backports.list_events(connection, context.copy.repos)
    # Loaded after the events were read, so that it holds the labels that they tell of.
    if not events or (current := await context.reload()) is None:
        return None
    for key in dict.fromkeys(it.pull for it in events):
        own = [it for it in events if it.pull == key]
        found = _Backports(current, key)
        try:
            if not await found.read(lease, own):
                continue
        except GitDown:
            continue
        except Exception as error:
            report_or_raise(error, "port")
            found = _Backports(current, key, notices={f"failed-{own[-1].id}": words.FAILED})
        login = await current.resolver.login()
        async with lease.transaction() as connection:
            await backports.delete_events(connection, own)
            await found.store(connection, login)
        return 0
    return _LAG_RETRY_SECONDS


@dataclass(slots=True)
class _Backports:
    """What comes of one pull request's events."""

    context: ProjectContext
    key: PullKey
    requests: dict[Route, TwinRequest] = field(default_factory=dict)
    notices: dict[str, str] = field(default_factory=dict)
    """By a name for the occasion, so that none is posted twice."""

    async def read(self, lease: Lease, events: list[PortEvent]) -> bool:
        """False while GitHub's timeline lags behind the labels."""
        snapshot = self.context.snapshot
        config, pull = snapshot.membership.config, snapshot.pulls.get(self.key)
        if pull is None or not rules.is_in_channel(snapshot, pull):
            return True
        if config.mode is EnforcementMode.REPORT:
            return True
        added = {it.label for it in events}
        just_landed = None in added
        fresh = (it for it in pull.labels if just_landed or it.lower() in added)
        labels, api = rules.porting_labels(config, fresh), self.context.resolver.api(self.key.repo)
        history = (await activity.timeline(api, self.key.number)).labels if labels else ()
        last = rules.last_labellings(labels, history)
        if None in last.values() and lease.clock.now() - events[-1].seen_at < LONGEST_LAG:
            return False
        counted = {
            label: event
            for label, event in last.items()
            if event and await self._counts(label, event, just_landed)
        }
        wanted = await self.context.resolver.decide(
            lambda it: rules.find_wanted_ports(
                CheckContext(snapshot, it), pull, counted, just_landed
            )
        )
        self.context = await targets.with_named_branches(self.context, pull, list(wanted))
        for name, label in wanted.items():
            await self._add(pull, name, label, counted[label] if label else None)
        return True

    async def _counts(self, label: str, event: LabelEvent, just_landed: bool) -> bool:
        cursors = self.context.copy.repos[self.key.repo].cursors
        is_old = not (cursors and cursors.labels_since and event.at >= cursors.labels_since)
        if not is_old and await self._may_write(event.actor, self.key.repo):
            return True
        target = rules.target_of_label(label)
        is_news = just_landed or not is_old
        if target and is_news and rules.looks_like_a_target(self.context.snapshot, target):
            by = None if is_old else event.actor
            self.notices[text_digest(f"{target} {by}")[:16]] = words.not_counted(label, target, by)
        return False

    async def _may_write(self, login: str, repo: RepoId) -> bool:
        resolver, config = self.context.resolver, self.context.snapshot.membership.config
        if login.endswith("[bot]"):
            return config.names_app(login) and login != await resolver.login()
        return await resolver.access_now(login, repo) is Access.WRITE

    async def _add(self, pull: Pull, name: str, label: str | None, by: LabelEvent | None) -> None:
        context, names = self.context, self.context.names(self.key.repo)
        for route in await targets.routes_to(context, pull, [name]):
            occasion = text_digest(f"{route} {by and by.id}")[:16]
            if isinstance(route, BadTarget):
                if rules.is_worth_telling(context.snapshot, route, label is not None):
                    why = words.bad_target(route, pull, names)
                    self.notices[occasion] = words.with_cause(why, label or "")
                continue
            changes = await targets.changes_on(context, pull, route)
            others = sorted(
                targets.repos_touched(context.snapshot, route, changes) - {self.key.repo}
            )
            if by and (lacking := [it for it in others if not await self._may_write(by.actor, it)]):
                why = words.no_access(
                    by.actor, lacking, any(it.repo in lacking for it in changes), names
                )
                self.notices[occasion] = words.with_cause(why, label or "")
                continue
            marker = f"backport-{self.key.repo}-{self.key.number}-{occasion}"
            self.requests[route] = TwinRequest(
                marker, changes, route.source, route.target, label=label or "", landed=self.key
            )

    async def store(self, connection: AsyncConnection, own: str) -> None:
        key, home = self.key, self.context.home
        for occasion, body in self.notices.items():
            marker = f"port-backport-{key.number}-{occasion}"
            await outbox.post_once(
                connection, home, OutboxMessage(marker, key.repo, key.number, body)
            )
        for route, request in self.requests.items():
            await targets.announce_channels(connection, self.context, own, key, route)
            await twins.add_request(connection, home, request)
