"""What can go wrong with a request. Messages never hold a token."""

import re
from typing import Any, Self


class GitHubError(Exception):
    """A request to GitHub has failed."""

    def __init__(self, request: str, status: int | None, reason: str, body: Any = None) -> None:
        super().__init__(f"{request}: {reason}" if not status else f"{request}: {status} {reason}")
        self.request = request
        self.status = status
        """None when no reply came."""
        self.reason = reason
        """GitHub's own message, with the details of a failed validation."""
        self.body = body
        """The decoded reply."""

    @classmethod
    def of(cls, error: "GitHubError") -> Self:
        return cls(error.request, error.status, error.reason, error.body)


class Unavailable(GitHubError):
    """A 5xx, a timeout or a lost connection. A write may have taken effect all the same."""


class CommitMissing(Unavailable):
    """GitHub lacks the commit: a fork's push has not arrived yet, or it is lost for good."""


class TransientRefusal(Unavailable):
    """A 403 or 404 that nothing confirms. GitHub gives those for a moment. Nothing was done."""


class MalformedResponse(GitHubError):
    """The reply is not what GitHub documents, as when the URL leads to something else."""


class RateLimited(GitHubError):
    """A rate limit was reached, so nothing was done. Other installations are not affected."""

    def __init__(self, request: str, status: int | None, reason: str, retry_after: float) -> None:
        super().__init__(request, status, reason)
        self.retry_after = retry_after


class OverBudget(RateLimited):
    """What is left of the limit on creations is kept for more urgent ones. Nothing was sent."""


class NotInstalled(GitHubError):
    """The installation is gone or suspended, so it has no token."""


class RequestRefused(GitHubError):
    """GitHub understood, and did nothing. Asking again will not help."""


class Unauthorized(RequestRefused):
    """401: GitHub does not accept the App's id and key, or the user's token."""


class Forbidden(RequestRefused):
    """403: a permission is missing, or GitHub does not know the token yet."""


class PermanentlyForbidden(Forbidden):
    """A 403 or 451 that names a lasting cause, such as an archived repository or a locked issue."""


class UpgradeRequired(PermanentlyForbidden):
    """The account's plan lacks the feature."""


class NotFound(RequestRefused):
    """404 or 410: it does not exist, or this identity may not know that it does."""


class StateConflict(RequestRefused):
    """405 or 409: not in its present state."""


class InvalidRequest(RequestRefused):
    """400 or 422."""


_BY_STATUS: dict[int, type[GitHubError]] = {
    400: InvalidRequest,
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    405: StateConflict,
    408: Unavailable,
    409: StateConflict,
    410: NotFound,
    422: InvalidRequest,
    451: PermanentlyForbidden,
}
_NOT_IN_PLAN = re.compile(r"upgrade to github", re.I)
_LASTING_CAUSE = re.compile(
    r"archived|locked|disabled|IP allow list|SAML|must have push access", re.I
)


def error_for(request: str, status: int, body: Any) -> GitHubError:
    kind = Unavailable if status >= 500 else _BY_STATUS.get(status, RequestRefused)
    reason = reason_in(body)
    if status == 403 and _NOT_IN_PLAN.search(reason):
        kind = UpgradeRequired
    elif status == 403 and _LASTING_CAUSE.search(reason):
        kind = PermanentlyForbidden
    return kind(request, status, reason, body)


def reason_in(body: Any) -> str:
    if not isinstance(body, dict):
        return "with no explanation"
    errors = body.get("errors") or []
    details = [_detail(each) for each in (errors if isinstance(errors, list) else [errors])]
    return ": ".join(filter(None, [str(body.get("message", "")), "; ".join(details)]))


def _detail(error: Any) -> str:
    if not isinstance(error, dict):
        return str(error)
    return str(error.get("message") or f"{error.get('field')} is {error.get('code')}")
