"""Writes and reads check runs, and reads commit statuses. Either can satisfy a required check."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from pydantic import AliasPath, Field

from bot.github.api import expect_found
from bot.github.client import RepoApi
from bot.github.errors import CommitMissing, InvalidRequest, NotFound
from bot.github.models import GitHubModel, Login, NestedId, Text
from rules.keys import Sha

ANNOTATIONS_PER_REQUEST = 50
MOST_BUTTONS = 3


@dataclass(frozen=True, slots=True)
class CheckAnnotation:
    """A check run's message on one line of a file."""

    path: str
    line: int
    message: str
    level: Literal["notice", "warning", "failure"] = "failure"


@dataclass(frozen=True, slots=True)
class CheckButton:
    """A check run's button. GitHub allows three, of at most 20, 40 and 20 characters a field."""

    label: str
    description: str
    identifier: str


@dataclass(frozen=True, slots=True)
class CheckContent:
    """What the bot writes in a check run."""

    conclusion: str | None
    """None: in progress. A completed run cannot go back to that; create another."""
    title: str
    summary: str
    text: str | None = None
    details_url: str | None = None
    annotations: Sequence[CheckAnnotation] = ()
    buttons: Sequence[CheckButton] = ()


class CheckRun(GitHubModel):
    """A check run, as GitHub reports it."""

    id: int
    name: str
    status: str
    conclusion: str | None
    app: NestedId
    check_suite: NestedId
    external_id: str | None = None
    html_url: str | None
    title: Text = Field("", validation_alias=AliasPath("output", "title"))
    summary: Text = Field("", validation_alias=AliasPath("output", "summary"))


class CommitStatus(GitHubModel):
    """A commit status, as GitHub reports it."""

    id: int
    context: str
    state: str
    """error, failure, pending or success."""
    target_url: str | None
    creator: Login
    avatar: str = Field("", validation_alias=AliasPath("creator", "avatar_url"))


async def create(
    repo: RepoApi, name: str, head: Sha, content: CheckContent, external_id: str | None = None
) -> CheckRun:
    fields = {"name": name, "head_sha": head, **_fields(content)}
    if external_id is not None:
        fields["external_id"] = external_id
    try:
        run = await repo.api.send("POST", repo.path("check-runs"), CheckRun, fields)
    except InvalidRequest as error:
        if "No commit found" in error.reason:
            raise CommitMissing.of(error) from None
        raise
    await _annotate_further(repo, run.id, content)
    return run


async def update(repo: RepoApi, run_id: int, content: CheckContent) -> CheckRun:
    """Annotations add to those that the run has. To replace them, create another run."""
    path = repo.path("check-runs", run_id)
    safe = not content.annotations
    fields = {"actions": [], **_fields(content)}  # Buttons that are not named would stay.
    run = await repo.api.send("PATCH", path, CheckRun, fields, safe=safe)
    await _annotate_further(repo, run_id, content)
    return run


async def list_runs(
    repo: RepoApi,
    commit: Sha,
    *,
    name: str | None = None,
    app: int | None = None,
    attempts: Literal["latest", "all"] = "latest",
) -> list[CheckRun]:
    """`latest` works within each suite, so names can still repeat."""
    wanted = {"filter": attempts, "check_name": name, "app_id": app}
    query = {key: value for key, value in wanted.items() if value is not None}
    path = repo.path("commits", commit, "check-runs")
    return await expect_found(repo.api.get_all(path, CheckRun, query, key="check_runs"))


async def list_runs_if_known(repo: RepoApi, commit: Sha, *, name: str, app: int) -> list[CheckRun]:
    """One App's runs of a name. A commit that GitHub no longer has has none."""
    try:
        return await list_runs(repo, commit, name=name, app=app)
    except (InvalidRequest, NotFound) as error:
        if "No commit found" not in error.reason:
            raise
        return []


async def list_statuses(repo: RepoApi, commit: Sha) -> list[CommitStatus]:
    """Each creator's latest of each context. The combined status would not name the creators."""
    path = repo.path("commits", commit, "statuses")
    listed = await expect_found(repo.api.get_all(path, CommitStatus))
    return list({(it.context.lower(), it.creator): it for it in reversed(listed)}.values())


def _fields(content: CheckContent) -> dict[str, Any]:
    fields: dict[str, Any] = {"status": "in_progress", "output": _output(content, 0)}
    if content.conclusion is not None:
        fields |= {"status": "completed", "conclusion": content.conclusion}
    if content.details_url is not None:
        fields["details_url"] = content.details_url
    if content.buttons:
        fields["actions"] = [asdict(button) for button in content.buttons]
    return fields


def _output(content: CheckContent, first: int) -> dict[str, Any]:
    output: dict[str, Any] = {"title": content.title, "summary": content.summary}
    if content.text is not None:
        output["text"] = content.text
    if content.annotations:
        output["annotations"] = [
            {
                "path": each.path,
                "start_line": max(each.line, 1),
                "end_line": max(each.line, 1),
                "annotation_level": each.level,
                "message": each.message,
            }
            for each in content.annotations[first : first + ANNOTATIONS_PER_REQUEST]
        ]
    return output


async def _annotate_further(repo: RepoApi, run_id: int, content: CheckContent) -> None:
    step = ANNOTATIONS_PER_REQUEST
    for first in range(step, len(content.annotations), step):
        fields = {"output": _output(content, first)}
        await repo.api.send("PATCH", repo.path("check-runs", run_id), object, fields)
