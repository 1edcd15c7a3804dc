"""Decides who may see a project: anyone if all of it is public, else those who can read it all."""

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
from bot.work.services import Services, repo_api

SESSION_SECONDS = 8 * 3600
ACCESS_SECONDS = 60
"""How long GitHub's answer about access is used, unless the repository is swept first."""
MODE_SECONDS = 300
"""The same for a server's private mode. Strangers may have only 60 requests an hour."""
_BEARER = re.compile(r"bearer +([\w.-]{1,1000})", re.IGNORECASE | re.ASCII)
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Visitor:
    """Who is asking: a signed-in user, the bearer of a token, or neither."""

    user: User | None = None
    token: str | None = field(default=None, repr=False)


class AccessControl:
    """Identifies visitors, and asks GitHub what they can read."""

    def __init__(self, services: Services) -> None:
        self.session = SignedCookie(services, "session", SESSION_SECONDS)
        self._services = services
        self._answers: TTLCache[Hashable, bool] = TTLCache(
            10_000, ACCESS_SECONDS, services.clock.monotonic
        )
        self._allows_anonymous: bool | None = None
        self._mode_read_at = 0.0

    def visitor(self, request: web.Request) -> Visitor:
        if bearer := _BEARER.fullmatch(request.headers.get("Authorization", "").strip()):
            return Visitor(token=bearer[1])
        signed = self.session.get(request)
        return Visitor(User.model_validate(signed) if signed else None)

    async def may_view(self, visitor: Visitor, project: ProjectCopy) -> bool:
        """False too while GitHub cannot say, as any other answer would reveal the project."""
        for copy in project.repos.values():
            try:
                if not (await self._is_public(copy) or await self._can_read(visitor, copy)):
                    return False
            except GitHubError as error:
                _log.warning("A visitor's access could not be checked: %s", error)
                return False
        return True

    async def _is_public(self, copy: RepoCopy) -> bool:
        if copy.repo.private or not self._services.settings.api_url.endswith("/api/v3"):
            return not copy.repo.private
        # Only GitHub Enterprise Server has a private mode, and it covers the whole server.
        now = self._services.clock.monotonic()
        if self._allows_anonymous is None or now - self._mode_read_at >= MODE_SECONDS:
            self._allows_anonymous = await sign_in.allows_anonymous_reads(
                self._services.github, copy.repo
            )
            self._mode_read_at = now
        return self._allows_anonymous

    async def _can_read(self, visitor: Visitor, copy: RepoCopy) -> bool:
        who = hashlib.sha256(visitor.token.encode()).digest() if visitor.token else visitor.user
        if who is None:
            return False
        question = who, copy.repo.id, copy.epoch
        answer = self._answers.get(question)
        if answer is None:
            answer = self._answers[question] = await self._ask_github(visitor, copy)
        return answer

    async def _ask_github(self, visitor: Visitor, copy: RepoCopy) -> bool:
        if visitor.user:
            return await sign_in.user_can_read(repo_api(self._services.github, copy), visitor.user)
        assert visitor.token
        try:
            return await sign_in.token_can_read(self._services.github, visitor.token, copy.repo)
        except RequestRefused:
            return False
