"""Reads from a webhook what is worth keeping: where to look again, and the text of a command."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import pydantic
from pydantic import AliasChoices, AliasPath, AwareDatetime, BeforeValidator, Field, TypeAdapter

from rules.language.comments import may_contain_command
from rules.language.text import normalize_text
from rules.plans.record import version_of

CI_EVENTS = ("check_run", "check_suite", "status")
DELETED = "0" * 40
"""The new tip in a push that deletes its branch."""
_Id = Annotated[int, Field(ge=0, lt=2**63)]
_Name = Annotated[str, Field(max_length=1024)]


def _at(*paths: str) -> Any:
    """The first of these places in GitHub's payload that exists."""
    choices = AliasChoices(*(AliasPath(*path.split(".")) for path in paths))
    return Field(default=None, validation_alias=choices)


def _version(key: str) -> BeforeValidator:
    """Reads the version of the text under this key. A stored hint holds the version already."""

    def read(holder: Any) -> Any:
        if not isinstance(holder, dict):
            return holder
        return version_of(str(holder[key] or "")) if key in holder else None

    return BeforeValidator(read)


def _command_text(body: Any) -> str | None:
    return normalize_text(body) if isinstance(body, str) and may_contain_command(body) else None


_CommandText = Annotated[str | None, BeforeValidator(_command_text)]


# With slots it takes a fifth of a model's memory, and the lanes hold thousands during a burst.
@pydantic.dataclasses.dataclass(frozen=True, slots=True, config={"validate_by_name": True})
class WebhookHint:
    """The parts of a webhook's payload that the bot uses. None is trusted to be current."""

    action: _Name | None = None
    installation_id: _Id | None = _at("installation.id")
    repository_id: _Id | None = _at("repository.id")
    repository_name: _Name | None = _at("repository.full_name")
    number: _Id | None = _at("pull_request.number", "issue.number")
    merged: bool | None = _at("pull_request.merged")
    body_edited: Annotated[bool, BeforeValidator(bool)] | None = _at("changes.body")
    """GitHub also sends `edited` for a title, a base, or a review that was only submitted."""
    issue_version: Annotated[_Name | None, _version("body")] = _at("issue")
    former_version: Annotated[_Name | None, _version("from")] = _at("changes.body")
    """These tie the sender to their edit, as the API does not name an issue's editors."""
    comment_id: _Id | None = _at("comment.id")
    review_id: _Id | None = _at("review.id")
    ref: _Name | None = _at("ref", "merge_group.head_ref")
    head_sha: _Name | None = _at(
        "pull_request.head.sha",
        "check_run.head_sha",
        "check_suite.head_sha",
        "merge_group.head_sha",
        "after",
        "sha",
    )
    app_id: _Id | None = _at("check_run.app.id", "check_suite.app.id")
    """Whose check it is."""
    check_name: str | None = _at("check_run.name", "context")
    check_result: _Name | None = _at("check_run.conclusion", "check_suite.conclusion", "state")
    button: _Name | None = _at("requested_action.identifier")
    label: _Name | None = _at("label.name")
    sender_login: _Name | None = _at("sender.login")
    post_author: _Name | None = _at("comment.user.login", "review.user.login")
    post_url: _Name | None = _at("comment.html_url", "review.html_url")
    posted_at: AwareDatetime | None = _at("comment.created_at", "review.submitted_at")
    review_sha: _Name | None = _at("review.commit_id")
    text: _CommandText = _at("comment.body", "review.body")
    former_text: _CommandText = _at("changes.body.from")
    """The texts are kept, as the post may be edited or deleted before it is read."""


_HINT = TypeAdapter(WebhookHint)


def hint_with(fields: Mapping[str, object]) -> WebhookHint:
    """From values under the names of its fields."""
    return _HINT.validate_python(fields, by_alias=False, by_name=True)


def read_hint(payload: bytes) -> WebhookHint:
    """Raises `ValueError` if it is not a payload of GitHub's."""
    # Pydantic's own parser refuses a whole payload for one broken character in a comment.
    try:
        return _HINT.validate_python(
            json.loads(payload.decode(errors="replace")), by_alias=True, by_name=False
        )
    except RecursionError:
        raise ValueError("nested too deeply") from None


@dataclass(frozen=True, slots=True)
class Delivery:
    """One webhook, as the inbox holds it."""

    guid: str
    """`X-GitHub-Delivery`, which a redelivery keeps."""
    event: str
    hint: WebhookHint
    received_at: float
    """Seconds since the epoch."""
