"""The one point that every outside effect passes, so that a test can fail any of them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Effect:
    """One request to GitHub, run of git, or commit to the store."""

    system: Literal["github", "git", "store"]
    action: str
    """Such as `POST /repos/acme/app/check-runs`, `push` or `commit`. Never holds a secret."""
    writes: bool = True


class Effects:
    """Hooks around each effect. They do nothing unless a test overrides them."""

    async def before(self, effect: Effect) -> None:
        """Runs while the effect has not happened yet."""

    async def after(self, effect: Effect) -> None:
        """Runs once it has happened, before the caller learns so."""

    @asynccontextmanager
    async def performing(self, effect: Effect) -> AsyncIterator[None]:
        await self.before(effect)
        yield
        await self.after(effect)
