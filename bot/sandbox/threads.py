"""The driver's issues and pull requests."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from bot.sandbox.state import Json

if TYPE_CHECKING:
    from bot.sandbox.driver import Files, Person, Repository


@dataclass(slots=True)
class Issue:
    """An issue, as one person acts on it through the API."""

    repo: Repository
    number: int

    def by(self, person: Person) -> Self:
        return replace(self, repo=self.repo.by(person))

    @property
    def _tail(self) -> str:
        return f"/issues/{self.number}"

    async def get(self) -> Json:
        return dict(await self.repo.request("GET", self._tail))

    async def edit(self, **changes: str) -> None:
        """`title`, `body`, `state`, `state_reason`, and a pull request's `base`."""
        await self.repo.request("PATCH", self._tail, changes)

    async def close(self) -> None:
        await self.edit(state="closed")

    async def reopen(self) -> None:
        await self.edit(state="open")

    async def comment(self, body: str) -> Json:
        return dict(
            await self.repo.request("POST", f"/issues/{self.number}/comments", {"body": body})
        )

    async def edit_comment(self, comment: Json, body: str) -> None:
        await self.repo.request("PATCH", f"/issues/comments/{comment['id']}", {"body": body})

    async def delete_comment(self, comment: Json) -> None:
        await self.repo.request("DELETE", f"/issues/comments/{comment['id']}")

    async def comments(self) -> list[Json]:
        return await self.repo.person.get_all(f"{self.repo.path}/issues/{self.number}/comments")

    async def bot_comments(self) -> list[str]:
        return [each["body"] for each in await self.comments() if each["user"]["type"] == "Bot"]

    async def reactions(self, comment: Json) -> list[str]:
        path = f"{self.repo.path}/issues/comments/{comment['id']}/reactions"
        return [reaction["content"] for reaction in await self.repo.person.get_all(path)]

    async def label(self, *names: str) -> None:
        await self.repo.request("POST", f"/issues/{self.number}/labels", {"labels": list(names)})

    async def unlabel(self, name: str) -> None:
        await self.repo.request("DELETE", f"/issues/{self.number}/labels/{quote(name, safe='')}")


@dataclass(slots=True)
class PullRequest(Issue):
    """A pull request, as one person acts on it through the API and git."""

    source: Repository
    """Where its branch is, in its author's hands."""
    branch: str

    @property
    def _tail(self) -> str:
        return f"/pulls/{self.number}"

    async def head(self) -> str:
        return await self.repo.tip(f"pull/{self.number}/head")

    async def commits(self) -> list[str]:
        listed = await self.repo.person.get_all(f"{self.repo.path}{self._tail}/commits")
        return [commit["sha"] for commit in listed]

    async def push(
        self, files: Files, message: str | None = None, *, start: str | None = None
    ) -> str:
        """Its author adds a commit; with `start`, replaces the branch by one commit on that."""
        parent = await self.repo.tip(start) if start else None
        return await self.source.commit(self.branch, files, message, start=parent)

    async def review(self, body: str = "", event: str = "COMMENT", **more: str) -> Json:
        asked = {"body": body, "event": event, **more}
        return dict(await self.repo.request("POST", f"{self._tail}/reviews", asked))

    async def approve(self, body: str = "") -> Json:
        return await self.review(body, "APPROVE")

    async def merge(self, method: str = "merge", **more: str) -> str:
        asked = {"merge_method": method, **more}
        return str((await self.repo.request("PUT", f"{self._tail}/merge", asked))["sha"])

    async def checks(self) -> list[Json]:
        return await self.repo.checks(f"pull/{self.number}/head")

    async def check(self, name: str | None = None) -> Json | None:
        """The latest check run of that name; unnamed, the bot's for the present base."""
        if name is None:
            head = f"{self.source.full_name.partition('/')[0]}:{self.branch}"
            listed = await self.repo.request("GET", "/pulls", state="all", head=head)
            base = next(each["base"]["ref"] for each in listed if each["number"] == self.number)
            name = f"merge-train / {base}"
        return await self.repo.check(f"pull/{self.number}/head", name)
