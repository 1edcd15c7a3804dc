"""Decides who may see a project: anyone if all of it is public, else those who can read it all."""

import asyncio
import hashlib
import logging
import re
import secrets
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import timedelta

from aiohttp import web
from cachetools import TTLCache

from bot.github import sign_in
from bot.github.errors import GitHubError, NotInstalled, RequestRefused
from bot.github.sign_in import User
from bot.store import sessions
from bot.store.copies import repo_copies
from bot.store.copies.projects import ProjectCopy, load_project
from bot.store.copies.repo_copies import RepoCopy
from bot.web.site.cookies import SignedCookie
from bot.work.services import Services, repo_api

SESSION_SECONDS = 8 * 3600
ACCESS_SECONDS = 60
"""How long GitHub's answer about access is used, unless the repository is swept first."""
MODE_SECONDS = 300
"""The same for a server's private mode. Strangers may have only 60 requests an hour."""
ANSWER_SECONDS = 8
"""How long a page waits for GitHub."""
_BEARER = re.compile(r"bearer +([\w.-]{1,1000})", re.IGNORECASE | re.ASCII)
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Visitor:
    """Who is asking: a signed-in user, the bearer of a token, or neither."""

    user: User | None = None
    token: str | None = field(default=None, repr=False)
    session: str | None = None


class AccessControl:
    """Identifies visitors, and asks GitHub what they can read."""

    def __init__(self, services: Services) -> None:
        self._cookie = SignedCookie(services, "session", SESSION_SECONDS)
        self._services = services
        self._answers: TTLCache[Hashable, bool] = TTLCache(
            10_000, ACCESS_SECONDS, services.clock.monotonic
        )
        self._allows_anonymous: bool | None = None
        self._mode_read_at = 0.0

    async def visitor(self, request: web.Request) -> Visitor:
        if bearer := _BEARER.fullmatch(request.headers.get("Authorization", "").strip()):
            return Visitor(token=bearer[1])
        signed = self._cookie.get(request) or {}
        if session := signed.get("session"):
            async with self._services.database.reading() as connection:
                if await sessions.exists(connection, session):
                    return Visitor(User.model_validate(signed), session=session)
        return Visitor()

    async def start_session(self, response: web.Response, user: User, former: Visitor) -> None:
        """Sign a browser in, and end the session that it had."""
        session = secrets.token_urlsafe(24)
        expires_at = self._services.clock.now() + timedelta(seconds=SESSION_SECONDS)
        async with self._services.database.transaction() as connection:
            if former.session:
                await sessions.delete(connection, former.session)
            await sessions.add(connection, session, expires_at)
        self._cookie.put(response, user.model_dump() | {"session": session})

    async def end_session(self, response: web.Response, visitor: Visitor) -> None:
        # Another site's form comes without the cookie, and signs nobody out.
        if visitor.session:
            async with self._services.database.transaction() as connection:
                await sessions.delete(connection, visitor.session)
            self._cookie.clear(response)

    async def may_view(self, visitor: Visitor, project: ProjectCopy) -> bool | None:
        """None while GitHub cannot say."""
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                for copy in project.repos.values():
                    if not (await self._is_public(copy) or await self._can_read(visitor, copy)):
                        return False
        except (GitHubError, TimeoutError) as error:
            _log.warning("A visitor's access could not be checked: %s", str(error) or "no answer")
            return False if isinstance(error, RequestRefused | NotInstalled) else None
        return True

    async def visible_projects(self, visitor: Visitor) -> tuple[list[ProjectCopy], bool]:
        """The projects that the visitor may see, and whether GitHub has answered for all."""
        async with self._services.database.reading() as connection:
            homes = await repo_copies.home_ids(connection)
        loaded = [await load_project(self._services.database, home) for home in homes]
        copies = list(filter(None, loaded))
        answers = await asyncio.gather(*(self.may_view(visitor, it) for it in copies))
        return [it for it, may in zip(copies, answers, strict=True) if may], None not in answers

    async def is_any_unknown(self, visitor: Visitor) -> bool:
        """Whether there is a project of which GitHub cannot say if the visitor may see it."""
        asks_github = bool(visitor.user or visitor.token or self._has_private_mode)
        return asks_github and not (await self.visible_projects(visitor))[1]

    @property
    def _has_private_mode(self) -> bool:
        """Only GitHub Enterprise Server has one, and it covers the whole server."""
        return self._services.settings.api_url.endswith("/api/v3")

    async def _is_public(self, copy: RepoCopy) -> bool:
        if copy.repo.private or not self._has_private_mode:
            return not copy.repo.private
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
