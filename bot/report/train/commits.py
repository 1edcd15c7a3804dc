"""Messages of the commits that the train makes."""

import re
from collections.abc import Sequence

from rules.train.entries import QueuedPull, QueueEntry

_SKIP = re.compile(
    r"\[((?:skip|no)[ _-](?:ci|actions|circle|travis)|(?:ci|actions)[ _-]skip|skip ?azp\w*)\]", re.I
)
_SKIP_OTHERWISE = re.compile(r"^skip-checks:.*\n?|\*\*\*NO_CI\*\*\*", re.I | re.M)
_TRAILER = re.compile(r"[\w-]+: ")


def noreply_address(login: str) -> str:
    return f"{login}@users.noreply.github.com"


def skips_ci(messages: str) -> bool:
    return bool(_SKIP.search(messages) or _SKIP_OTHERWISE.search(messages))


def placeholder() -> str:
    """For a commit that is pushed before a candidate, and must start no CI run."""
    return "Make way for a candidate [skip ci]"


def _without_ci_skips(words: str) -> str:
    return _SKIP.sub(r"(\1)", _SKIP_OTHERWISE.sub("", words)).strip()


def _title(member: QueuedPull) -> str:
    return _without_ci_skips(" ".join(member.title.split()))


def _trailer(entry: QueueEntry, member: QueuedPull) -> str:
    """Ties the commit to the history. It also makes each new run's commits new to CI."""
    attempt = f", attempt {entry.salt + 1}" if entry.salt else ""
    return f"Merge-Train: #{member.pull.number}, entry {entry.id}{attempt}, queued by {entry.by}"


def merge(entry: QueueEntry, member: QueuedPull) -> str:
    subject = f"Merge pull request #{member.pull.number}"
    return "\n\n".join(filter(None, [subject, _title(member), _trailer(entry, member)]))


def squash(
    entry: QueueEntry,
    member: QueuedPull,
    messages: Sequence[str],
    authors: Sequence[tuple[str, str]],
) -> str:
    if len(messages) == 1:
        body = _without_ci_skips(messages[0]).removeprefix(f"{_title(member)}\n").strip()
        body = "" if body == _title(member) else body
    else:
        body = "\n\n".join(f"* {_without_ci_skips(message)}" for message in messages)
    subject = f"{_title(member)} (#{member.pull.number})"
    credits = [f"Co-authored-by: {_without_ci_skips(name)} <{email}>" for name, email in authors]
    return _with_trailers(f"{subject}\n\n{body}".strip(), [*credits, _trailer(entry, member)])


def rebased(entry: QueueEntry, member: QueuedPull, message: str) -> str:
    return _with_trailers(_without_ci_skips(message) or _title(member), [_trailer(entry, member)])


def probe(number: int) -> str:
    return f"Test the branch as it is\n\nMerge-Train: candidate {number}, never landed"


def squashed_for_ci(number: int, pulls: Sequence[int]) -> str:
    listed = ", ".join(f"#{pull}" for pull in pulls)
    return f"Test {listed}\n\nMerge-Train: candidate {number}, never landed"


def _with_trailers(message: str, trailers: Sequence[str]) -> str:
    """Git reads only the last paragraph as trailers, so one that is there is added to."""
    before, _, last = message.rpartition("\n\n")
    has_some = before and all(map(_TRAILER.match, last.split("\n")))
    return message + ("\n" if has_some else "\n\n") + "\n".join(trailers)
