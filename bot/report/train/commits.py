"""Messages of the commits that the train makes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rules.config.templates import fill_template, placeholders_in
from rules.train.entries import QueuedPull, QueueEntry
from rules.train.messages import MessageSource
from rules.train.trailers import split_credits, unique_trailers, with_trailers

_SKIP = re.compile(
    r"\[((?:skip|no)[ _-](?:ci|actions|circle|travis)|(?:ci|actions)[ _-]skip|skip ?azp\w*)\]", re.I
)
_SKIP_CHECKS = re.compile(r"^[ \t]*skip-checks[ \t]*:.*\n?", re.I | re.M)
_NO_CI = re.compile(r"\*\*\*(NO_CI)\*\*\*", re.I)
_OWN_TRAILER = re.compile(r"(\n[ \t]*)(?=merge-train[ \t]*:)", re.I)
_SCISSORS = re.compile(r"^(?=# -{24} >8 -{24})", re.M)
"""Git reads no trailer below such a line."""
_MERGE_TITLE = "Merge pull request #{number} from {branch}"


@dataclass(frozen=True, slots=True)
class PullCommits:
    """What a pull request's own commits give to its message."""

    messages: Sequence[str]
    authors: Sequence[str]
    """Each `name <address>` that the new commit will not have as its author."""


def noreply_address(login: str) -> str:
    return f"{login}@users.noreply.github.com"


def skips_ci(messages: str) -> bool:
    return any(each.search(messages) for each in (_SKIP, _SKIP_CHECKS, _NO_CI))


def placeholder() -> str:
    """For a commit that is pushed before a candidate, and must start no CI run."""
    return "Make way for a candidate [skip ci]"


def _harmless(words: str) -> str:
    """People's words, which must neither stop CI, nor pass for the bot's trailer or hide it."""
    words = _SKIP_CHECKS.sub("", re.sub("\r\n?", "\n", words.replace("\0", "")).strip())
    words = _NO_CI.sub(r"(\1)", _SKIP.sub(r"(\1)", words)).strip()
    return _SCISSORS.sub(" ", _OWN_TRAILER.sub(r"\1Original-", words))


def _trailer(entry: QueueEntry, member: QueuedPull) -> str:
    """Ties the commit to the history. It also makes each new run's commits new to CI."""
    attempt = f", attempt {entry.salt + 1}" if entry.salt else ""
    how = f"queued by {entry.by}" + (", forced, not tested" if entry.forced else "")
    return f"Merge-Train: #{member.pull.number}, entry {entry.id}{attempt}, {how}"


def for_pull(
    entry: QueueEntry,
    member: QueuedPull,
    source: MessageSource,
    url: str,
    commits: PullCommits,
    *,
    squashed: bool,
) -> str:
    """The message of a squash or a merge commit. A squash has all its commits' credits."""
    title, number = source.title or _MERGE_TITLE, member.pull.number
    values = dict(source.values)
    texts = [re.sub("\r\n?", "\n", each).strip() for each in commits.messages]
    credits = [credit for each in texts for credit in split_credits(each)[1]]
    credits = unique_trailers([*credits, *(f"Co-authored-by: {it}" for it in commits.authors)])
    subject, _, rest = texts[0].partition("\n")
    if len(texts) > 1:
        subject = values.get("title", "")
        rest = "\n\n".join(f"* {split_credits(each)[0]}" for each in texts)
    elif subject != values.get("title") and "commit_title" not in placeholders_in(title):
        rest = texts[0]
    values |= {
        "number": str(number),
        "url": url,
        "commit_title": subject,
        "commits": rest.strip("\n"),
        "co_authors": "\n".join(it for it in credits if it.lower().startswith("co-")),
    }
    first = _harmless(" ".join(fill_template(title, values).split())) or f"#{number}"
    message = _harmless(f"{first}\n\n{fill_template(source.body, values).strip()}")
    trailers = [_harmless(it) for it in credits if squashed]
    return with_trailers(message, [*trailers, _trailer(entry, member)])


def rebased(entry: QueueEntry, member: QueuedPull, message: str) -> str:
    words = _harmless(message) or f"#{member.pull.number}"
    return with_trailers(words, [_trailer(entry, member)])


def probe(number: int) -> str:
    return f"Test the branch as it is\n\nMerge-Train: candidate {number}, never landed"


def squashed_for_ci(number: int, pulls: Sequence[int]) -> str:
    listed = ", ".join(f"#{pull}" for pull in pulls)
    return f"Test {listed}\n\nMerge-Train: candidate {number}, never landed"
