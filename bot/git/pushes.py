"""Moves a remote ref from an expected commit, or says why it did not move."""

import re
from dataclasses import dataclass
from enum import StrEnum

from bot.git.errors import GitError, MissingGitObject, RemoteError
from bot.git.repository import GitRepository
from bot.git.runner import GitResult
from rules.keys import Sha


class PushRefusalReason(StrEnum):
    """Why a push did not move the ref."""

    MOVED = "moved"
    """The ref is not at the expected commit."""
    NOT_FORWARD = "not_forward"
    """The new commit does not descend from the expected one. Nothing was sent."""
    WORKFLOWS = "workflows"
    """The App lacks the `workflows` permission."""
    PROTECTED = "protected"
    """Branch protection or a ruleset."""
    NAME_CLASH = "name_clash"
    """Another ref is in the way, as `a` is of `a/b`."""
    DENIED = "denied"
    """No write access, or the repository is archived."""
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class PushRefused:
    """A push that certainly did not move the ref."""

    reason: PushRefusalReason
    message: str = ""
    """The remote's own words."""


# The first match wins.
_REASONS = {
    PushRefusalReason.WORKFLOWS: r"without .workflows?. (permission|scope)",
    PushRefusalReason.NAME_CLASH: r"exists; cannot create|directory.file conflict|refname conflict",
    PushRefusalReason.MOVED: r"\(stale info\)|but expected [0-9a-f]|reference already exists"
    r"|unable to resolve reference|incorrect old value",
    PushRefusalReason.PROTECTED: r"GH006|GH013|protected branch|rule violations",
}
_DENIED = re.compile(r"returned error: 403|Permission to \S+ denied|Write access .* not granted")
# Access is judged when the refs are listed. A 403 for the pack that follows is a limit's doing.
_THROTTLED = re.compile(r"(?i)rate limit|RPC failed")
_TRANSIENT = re.compile(
    r"(?i)internal server error|unpacker error|\.lock': File exists|timed? ?out"
    r"|fatal error in commit_refs|\] \(failure\)"
)
_REF = re.compile(r"refs/[^\0- \x7f:*?\[\\^~]+")


async def push(
    repository: GitRepository,
    ref: str,
    new: Sha | None,
    expected: Sha | None,
    *,
    rewind: bool = False,
) -> PushRefused | None:
    """Set `ref` to `new` (None deletes it) if it is at `expected` (None: if it does not exist).

    Returns None once the ref is at `new`. It only moves forwards, unless `rewind` is set.
    After a `GitError` the push may have taken effect: read the ref.
    """
    if not _REF.fullmatch(ref):
        raise GitError(f"{ref!r} is not the full name of a ref")
    if new:
        await repository.require_commits([new])
        if expected and not rewind and not await repository.is_ancestor(expected, new):
            return PushRefused(PushRefusalReason.NOT_FORWARD)
        # Git sends all that the remote's branches lack, such as a fork's blobs, so it must be here.
        tips = sorted(set((await repository.fetch_branches()).values()))
        unsent = [new, *(f"^{tip}" for tip in tips)]
        if new not in tips and (missing := await repository.fetch_reachable(unsent)):
            raise MissingGitObject(min(missing))
    result = await repository.run_remote(
        "push",
        "--porcelain",
        "--no-thin",  # Deltas against the remote's blobs would need those blobs.
        f"--force-with-lease={ref}:{expected or ''}",
        "--",
        "origin",
        f"{new or ''}:{ref}",
        config={"pack.useSparse": "false"},
    )
    if not result.status:
        return None
    refused = parse_refusal(result)
    may_be_deleted = not new and refused.reason is PushRefusalReason.MOVED
    return None if may_be_deleted and not await repository.remote_refs(ref) else refused


def parse_refusal(result: GitResult) -> PushRefused:
    """Why a push was certainly refused. Raises when that is not certain, or may soon pass."""
    verdicts = re.findall(r"^!\t[^\t\n]*\t(\[(?:remote )?rejected\].*)", result.text, re.MULTILINE)
    remote = [each.strip() for each in re.findall(r"^remote:(.*)", result.stderr, re.MULTILINE)]
    message = "\n".join(filter(None, [*remote, *verdicts]))
    if not verdicts:
        if _DENIED.search(result.stderr) and not _THROTTLED.search(result.stderr):
            return PushRefused(PushRefusalReason.DENIED, message or result.stderr)
        raise result.failure(RemoteError)
    for reason, pattern in _REASONS.items():
        if re.search(pattern, message):
            return PushRefused(reason, message)
    if _TRANSIENT.search(message):
        raise RemoteError(f"git push failed: {message}")
    return PushRefused(PushRefusalReason.OTHER, message)
