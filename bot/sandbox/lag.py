"""Reads that lag behind a write, as when GitHub answers from a replica. Git never lags."""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bot.sandbox.hub import Hub
from bot.sandbox.state import Caller, Repo


@dataclass(eq=False, slots=True)
class Replica:
    """An old copy of the state, which answers the reads that match a pattern."""

    pattern: str
    times: int | None
    seconds: float | None
    after: str | None
    repos: dict[int, Repo] = field(default_factory=dict)
    """As they were when it fell behind."""
    behind_since: datetime | None = None
    hits: int = 0
    """How many stale answers it has given."""

    def end(self) -> None:
        self.times = self.hits

    def serves(self, request: str, now: datetime) -> bool:
        if self.behind_since is None or self.hits == self.times:
            return False
        if self.seconds is not None and now > self.behind_since + timedelta(seconds=self.seconds):
            return False
        return re.search(self.pattern, request) is not None


class Lag:
    """Makes reads lag behind writes. Like faults, it spares people's requests."""

    def __init__(self, hub: Hub) -> None:
        self.replicas: list[Replica] = []
        self._hub = hub

    def reads(
        self,
        pattern: str = "",
        *,
        times: int | None = 1,
        seconds: float | None = None,
        after: str | None = None,
    ) -> Replica:
        """Answer reads in whose `GET /path` the pattern is found as they would be answered now.

        With `after`, as just before the App's next request that matches that. The replica catches
        up once it has given `times` stale answers, or has been behind for `seconds`.
        """
        replica = Replica(pattern, times, seconds, after)
        if after is None:
            self._fall_behind(replica)
        self.replicas.append(replica)
        return replica

    def clear(self) -> None:
        self.replicas.clear()

    def notice(self, request: str, caller: Caller) -> None:
        """Call this before a request has its effect."""
        for replica in self.replicas if caller.app else ():
            if replica.after and not replica.behind_since and re.search(replica.after, request):
                self._fall_behind(replica)

    def serving(self, request: str, caller: Caller, repo: Repo) -> Replica | None:
        if not (caller.app and request.startswith("GET ")):
            return None
        now = self._hub.now()
        found = (it for it in self.replicas if repo.id in it.repos and it.serves(request, now))
        return next(found, None)

    def _fall_behind(self, replica: Replica) -> None:
        hub = self._hub
        shared: list[object] = [*hub.accounts.values(), *hub.apps.values()]
        shared += [repo.git for repo in hub.repos.values()]
        replica.repos = deepcopy(hub.repos, {id(each): each for each in shared})
        replica.behind_since = hub.now()
        # Reading a pull request writes its test merge's ref, which must not reach the real one.
        scratch = hub.folder / "replica"
        scratch.mkdir(exist_ok=True)
        for repo in replica.repos.values():
            repo.path = scratch
