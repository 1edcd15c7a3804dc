"""Reads, opens, edits and merges pull requests."""

from datetime import datetime
from typing import Any, Literal

from pydantic import AliasPath, AwareDatetime, Field

from bot.github import issues, repositories
from bot.github.api import expect_found
from bot.github.client import RepoApi
from bot.github.errors import InvalidRequest, NotFound, StateConflict, TransientRefusal, Unavailable
from bot.github.models import GitHubModel, Labels, Login, NestedId, Text
from bot.github.repositories import empty_if_pulls_disabled
from rules.keys import Branch, PullKey, Sha
from rules.pulls import Pull, PullState

_MERGEABILITY_READS = 2


class AsyncMerge(GitHubModel):
    """The state of a merge that GitHub makes in the background."""

    status: Literal["pending", "merged", "enqueued", "failed"]
    message: str = Field("", validation_alias=AliasPath("details", "message"))
    uuid: str = Field("", validation_alias=AliasPath("details", "uuid"))


def _merge_fields(head: Sha, method: str, message: str | None) -> dict[str, str]:
    fields = {"sha": head, "merge_method": method}
    if message is not None:
        title, _, rest = message.strip().partition("\n")
        fields |= {"commit_title": title, "commit_message": rest.strip("\n")}
    return fields


async def start_async_merge(
    repo: RepoApi, number: int, *, head: Sha, method: str, message: str | None = None
) -> AsyncMerge:
    """Safe to repeat: a second request learns how the first is doing. It bypasses no rule."""
    fields = _merge_fields(head, method, message) | {"merge_action": "direct_merge"}
    path = repo.path("pulls", number, "merge-async")
    try:
        return await repo.api.send("PUT", path, AsyncMerge, fields)
    except (StateConflict, InvalidRequest) as error:
        if isinstance(error.body, dict) and "details" in error.body:
            return AsyncMerge.model_validate(error.body)
        raise


async def get_async_merge(repo: RepoApi, number: int, uuid: str) -> AsyncMerge:
    return await repo.api.get(repo.path("pulls", number, "merge-async", uuid), AsyncMerge)


class _Head(GitHubModel):
    ref: str
    sha: Sha
    repo: NestedId = None
    repo_name: str = Field("", validation_alias=AliasPath("repo", "full_name"))


class _Base(GitHubModel):
    ref: str
    sha: Sha
    repo: int = Field(validation_alias=AliasPath("repo", "id"))


class PullRequest(GitHubModel):
    """A pull request, as GitHub reports it. `pull` gives the rules' view of it."""

    node_id: str
    number: int
    title: Text
    body: Text
    user: Login
    state: Literal["open", "closed"]
    draft: bool = False
    labels: Labels
    head: _Head
    base: _Base
    merge_commit_sha: Sha | None = None
    merged_at: AwareDatetime | None
    created_at: AwareDatetime
    updated_at: AwareDatetime
    stack_base: str | None = Field(None, validation_alias=AliasPath("stack", "base", "ref"))

    @property
    def pull(self) -> Pull:
        merged = self.merged_at is not None
        return Pull(
            key=PullKey(self.base.repo, self.number),
            title=self.title,
            author=self.user,
            body=self.body,
            state=PullState.MERGED if merged else PullState(self.state),
            head=self.head.sha,
            head_branch=None if self.head.repo is None else Branch(self.head.repo, self.head.ref),
            base=Branch(self.base.repo, self.base.ref),
            base_commit=self.base.sha,
            # Until it merges, this field names a trial merge.
            merge_commit=self.merge_commit_sha if merged else None,
            draft=self.draft,
            labels=self.labels,
            stack_base=self.stack_base,
            fork="" if self.head.repo == self.base.repo else self.head.repo_name,
            seen_open=self.state == "open",
            merged_at=self.merged_at,
        )


class _Mergeability(GitHubModel):
    mergeable_state: str


class _Merged(GitHubModel):
    sha: Sha


async def get(repo: RepoApi, number: int) -> PullRequest | None:
    """None if the number is an issue's, or nothing's."""
    try:
        return await repo.api.get(repo.path("pulls", number), PullRequest)
    except NotFound as error:
        if (await expect_found(repositories.get(repo))).has_pull_requests:
            issue = await issues.get(repo, number)
            if issue and issue.is_pull:
                raise TransientRefusal.of(error) from None
        return None


async def is_blocked(repo: RepoApi, number: int) -> bool:
    """Whether protection keeps its merge button from working. Asking makes GitHub work that out."""
    path = repo.path("pulls", number)
    for _ in range(_MERGEABILITY_READS):
        state = (await expect_found(repo.api.get(path, _Mergeability))).mergeable_state
        if state != "unknown":
            return state == "blocked"
    raise Unavailable(f"GET {path}", None, "GitHub is still working out whether it can merge")


async def list_open(
    repo: RepoApi, *, base: str | None = None, head: str | None = None
) -> list[PullRequest]:
    """`head` is a branch of this repository. Oldest first, so that new ones spoil one ETag."""
    query = {"state": "open", "sort": "created", "direction": "asc"}
    if base is not None:
        query["base"] = base
    if head is not None:
        query["head"] = f"{repo.full_name.partition('/')[0]}:{head}"
    listing = repo.api.get_all(repo.path("pulls"), PullRequest, query)
    return await empty_if_pulls_disabled(repo, listing)


async def list_closed(
    repo: RepoApi, *, since: datetime | None = None, limit: int | None = None
) -> list[PullRequest]:
    """Merged ones too; the most recently updated first."""
    return await _list_by_update(repo, "closed", since, limit=limit)


async def list_closed_from(repo: RepoApi, head: str) -> list[PullRequest]:
    """Merged ones too. `head` is a branch of this repository, and need not exist any more."""
    query = {"state": "closed", "head": f"{repo.full_name.partition('/')[0]}:{head}"}
    return await empty_if_pulls_disabled(
        repo, repo.api.get_all(repo.path("pulls"), PullRequest, query)
    )


async def list_updated(repo: RepoApi, since: datetime | None) -> list[PullRequest]:
    """In any state; the most recently updated first."""
    return await _list_by_update(repo, "all", since, page_size=30)


async def _list_by_update(
    repo: RepoApi, state: str, since: datetime | None, **paging: Any
) -> list[PullRequest]:
    listing = repo.api.get_all(
        repo.path("pulls"),
        PullRequest,
        {"state": state, "sort": "updated", "direction": "desc"},
        until=lambda each: since is not None and each.updated_at < since,
        **paging,
    )
    return await empty_if_pulls_disabled(repo, listing)


async def create(
    repo: RepoApi, *, title: str, body: str, head: str, base: str, draft: bool = False
) -> PullRequest:
    fields = {"title": title, "body": body, "head": head, "base": base, "draft": draft}
    return await repo.api.send("POST", repo.path("pulls"), PullRequest, fields)


async def edit(
    repo: RepoApi,
    number: int,
    *,
    base: str | None = None,
    state: Literal["open", "closed"] | None = None,
    body: str | None = None,
) -> PullRequest:
    fields = {"base": base, "state": state, "body": body}
    given = {name: value for name, value in fields.items() if value is not None}
    return await repo.api.send("PATCH", repo.path("pulls", number), PullRequest, given, safe=True)


async def merge(
    repo: RepoApi, number: int, *, head: Sha, method: str, message: str | None = None
) -> Sha:
    """Raises `StateConflict`: 409 if `head` has moved, 405 if it cannot merge or has merged."""
    fields = _merge_fields(head, method, message)
    return (await repo.api.send("PUT", repo.path("pulls", number, "merge"), _Merged, fields)).sha
