"""The text of a resolution that the bot takes from another channel, and `resolve`'s replies."""

import re
from collections.abc import Sequence

from bot.report.findings.wording import sentences
from bot.report.markdown import code, counted, listed, one_line, text
from bot.report.names import Names
from rules.keys import Branch, ChangeKey, PullKey, Sha
from rules.pulls import Pull
from rules.train.trailers import with_trailers
from rules.twins.branches import resolution_trailer
from rules.twins.requests import TwinResult

WHICH_PULL = (
    "Comment `/merge-train resolve` on the pull request that conflicts, or in a plan's issue. "
    "Elsewhere, name the pull request, as in `/merge-train resolve #12`."
)
NO_STEP_CONFLICTS = "No step of this plan conflicts, so there is nothing to resolve."
NEEDS_REVIEW = "It lands only once someone with write access has approved its head."

_MOST_FILES = 20
_SOURCE = re.compile(r"^Resolution-from: \S+@([0-9a-f]{40})$", re.MULTILINE)
_RESULTS = {
    TwinResult.OPENED: "Opened {new}, which replaces {old}.",
    TwinResult.UPDATED: "Updated {new}, which replaces {old}.",
    TwinResult.CURRENT: "{new} replaces {old} already.",
}


def describe_files(paths: Sequence[str]) -> str:
    more = [counted(len(paths) - _MOST_FILES, "more file")] if paths[_MOST_FILES:] else []
    return listed([*map(code, paths[:_MOST_FILES]), *more]) or "a folder that was moved"


def commit_message(message: str, repo: str, commits: Sequence[Sha], branch: Branch) -> str:
    sources = (f"Resolution-from: {repo}@{sha}" for sha in commits)
    return with_trailers(message, [*sources, resolution_trailer(branch)])


def sources_in(message: str, branch: Branch) -> list[Sha]:
    """The commits whose resolutions it took for this branch."""
    return _SOURCE.findall(message) if resolution_trailer(branch) in message.split("\n") else []


def merge_subject(pull: Pull) -> str:
    return f"Merge #{pull.key.number}: {one_line(pull.title)}"


def offer(key: ChangeKey, commits: Sequence[Sha], source: str, to: str, names: Names) -> str:
    """For a conflict's message. Empty unless it has a resolution."""
    if not commits:
        return ""
    command = code(f"/merge-train resolve {names.plain_ref(key)} {to}".strip())
    found = names.commits(key.repo, commits)
    return f"In {text(source)}, {found} resolved this conflict. To reuse that, comment {command}."


def origin(key: ChangeKey, commits: Sequence[Sha], source: str, names: Names) -> str:
    found = names.commits(key.repo, commits)
    return f"Its conflict is resolved as in {found}, from {text(source)}. {NEEDS_REVIEW}"


def taken(key: PullKey, commits: Sequence[Sha], source: str, names: Names) -> str:
    return f"{names.ref(key)} merges now. {origin(key, commits, source, names)}"


def replaces(
    new: PullKey,
    result: TwinResult,
    old: PullKey,
    commits: Sequence[Sha],
    source: str,
    names: Names,
) -> str:
    said = _RESULTS[result].format(new=names.ref(new), old=names.ref(old))
    return sentences(said, origin(new, commits, source, names) if commits else "")


def unresolved(key: ChangeKey, files: Sequence[str], source: str, names: Names) -> str:
    where = f" in {describe_files(files)}" if names.may_show(key.repo) else ""
    return (
        f"Nothing was pushed: {text(source)} has no resolution of the conflict that "
        f"{names.ref(key)} has{where}, and the bot only reuses one that a person made. Resolve it "
        "by hand."
    )


def none_found(source: str) -> str:
    return (
        f"There is no resolution of it in {text(source)}, and the bot only reuses one that a "
        "person made."
    )


def no_conflict(keys: Sequence[ChangeKey], names: Names) -> str:
    return f"{names.refs(keys)} has no conflict, so there is nothing to resolve."


def resolve_first(key: PullKey, earlier: PullKey, names: Names) -> str:
    return (
        f"{names.ref(key)} collides with {names.ref(earlier)}, which does not merge by itself. "
        "Ask again once that has landed."
    )


def unseen_heads(keys: Sequence[PullKey], names: Names) -> str:
    return (
        f"Nothing was pushed: the head of {names.refs(keys)}, from a fork, may be newer than the "
        "command. Look at its commits, and ask again."
    )


def diverged(key: PullKey, branch: Branch, names: Names) -> str:
    return (
        f"Nothing was pushed: {names.branch(branch)} holds someone's own commits, and no longer "
        f"resolves {names.ref(key)}. Update that branch by hand, or delete it and ask again."
    )


def no_channel(key: ChangeKey, names: Names) -> str:
    return f"{names.ref(key)} is for no channel, so there is none to take a resolution from."


def no_other_channel(key: ChangeKey, names: Names) -> str:
    return (
        f"No other channel is linked to that of {names.ref(key)} by `promotes_to`, so there is "
        "none to take a resolution from. Resolve it by hand."
    )


def which_channel(key: ChangeKey, channels: Sequence[str], names: Names) -> str:
    if not channels:
        return no_other_channel(key, names)
    commands = [code(f"/merge-train resolve {names.plain_ref(key)} {it}") for it in channels]
    return f"Say which port conflicts: {listed(commands, 'or')}."


def outside_project(written: str) -> str:
    return f"{code(written)} is not in this project. Ask in its own repository."


def twin_rules(original: str, commits: Sequence[Sha], head: Sha) -> str:
    """The head is in the reason, as only a new reason renews `adapted`."""
    sources = listed([sha[:12] for sha in commits[:5]])
    return f"Twin: {original} (adapted: {head[:12]} takes the resolution of {sources})"


def step_rules(original: str, needs: Sequence[str], channels: Sequence[str]) -> str:
    lines = [f"Supersedes: {original} (in: {', '.join(channels)})"]
    return "\n".join([*lines, *(f"Depends-On: {it}" for it in needs)])


def step_description(original: str, source: str) -> str:
    return (
        f"This is {original}, with its conflict resolved as in {text(source)}, and takes on its "
        f"rules. The last merge commit names where the resolution comes from. {NEEDS_REVIEW}\n\n"
        "To turn it down, remove the `Supersedes:` line and close it."
    )
