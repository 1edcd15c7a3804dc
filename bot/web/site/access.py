"""Who may see a project: anyone if it is all public, and otherwise those who can read all of it."""

import hashlib
import logging
import re
from collections.abc import Hashable
from dataclasses import dataclass, field

from aiohttp import web
from cachetools import TTLCache

from bot.github import sign_in
from bot.github.errors import GitHubError, RequestRefused
from bot.github.sign_in import User
from bot.store.copies.projects import ProjectCopy
from bot.store.copies.repo_copies import RepoCopy
from bot.web.site.cookies import SignedCookie
from bot.work.services import Services

SESSION_SECONDS = 8 * 3600
TRUSTED_SECONDS = 60
"""How long GitHub's answer about access is used, unless the repository is swept first."""
MODE_SECONDS = 300
"""The same for a server's private mode. Strangers may have only 60 requests an hour."""
_BEARER = re.compile(r"bearer +([\w.-]{1,1000})", re.IGNORECASE | re.ASCII)
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Visitor:
    user: User | None = None
    token: str | None = field(default=None, repr=False)


class Gate:
    def __init__(self, services: Services) -> None:
        self.session = SignedCookie(services, "session", SESSION_SECONDS)
        self._services = services
        self._answers: TTLCache[Hashable, bool] = TTLCache(
            10_000, TRUSTED_SECONDS, services.clock.monotonic
        )
        self._open: bool | None = None
        self._open_at = 0.0

    def visitor(self, request: web.Request) -> Visitor:
        if bearer := _BEARER.fullmatch(request.headers.get("Authorization", "").strip()):
            return Visitor(token=bearer[1])
        signed = self.session.get(request)
        return Visitor(User.model_validate(signed) if signed else None)

    async def admits(self, visitor: Visitor, project: ProjectCopy) -> bool:
        """While GitHub cannot say, the answer is no: any other would tell that it exists."""
        for copy in project.repos.values():
            try:
                if not (await self._is_open(copy) or await self._reads(visitor, copy)):
                    return False
            except GitHubError as error:
                _log.warning("A visitor's access could not be checked: %s", error)
                return False
        return True

    async def _is_open(self, copy: RepoCopy) -> bool:
        if copy.repo.private or not self._services.settings.api_url.endswith("/api/v3"):
            return not copy.repo.private
        # Only GitHub Enterprise Server has a private mode, and it covers the whole server.
        now = self._services.clock.monotonic()
        if self._open is None or now - self._open_at >= MODE_SECONDS:
            self._open = await sign_in.allows_anonymous_reads(self._services.github, copy.repo)
            self._open_at = now
        return self._open

    async def _reads(self, visitor: Visitor, copy: RepoCopy) -> bool:
        who = hashlib.sha256(visitor.token.encode()).digest() if visitor.token else visitor.user
        if who is None:
            return False
        question = who, copy.repo.id, copy.epoch
        answer = self._answers.get(question)
        if answer is None:
            answer = self._answers[question] = await self._ask(visitor, copy)
        return answer

    async def _ask(self, visitor: Visitor, copy: RepoCopy) -> bool:
        if visitor.user:
            return await sign_in.user_can_read(self._services.api(copy), visitor.user)
        assert visitor.token
        try:
            return await sign_in.token_can_read(self._services.github, visitor.token, copy.repo)
        except RequestRefused:
            return False
