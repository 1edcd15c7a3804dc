"""The text of a revert that the bot opens: its commits, its pull requests and the replies."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from bot.report.findings.wording import sentences
from bot.report.markdown import code, code_block, counted, listed, one_line, text
from bot.report.names import Names
from bot.report.resolutions import describe_files
from bot.report.syncs import KEEPS_COMMITS, as_unit, how_to_land
from rules.content import Presence, PresenceState, UnknownReason
from rules.keys import Branch, ChangeKey, PullKey, Sha
from rules.pulls import Pull
from rules.twins.requests import TwinRequest, TwinResult
from rules.twins.revert_jobs import AffectedChanges

WHICH_PULL = (
    "Comment `/merge-train revert` on a pull request that has landed, or name one first, as in "
    "`/merge-train #12 revert`."
)
FRAGMENTS_SUBJECT = "Account for the revert in the release fragments"

_LONGEST_TITLE = 200
_MOST_COMMANDS = 5
_TRAILER = re.compile(r"\nReverts: (\S+)\s*\Z")
_RESULTS = {
    TwinResult.OPENED: "Opened {pull}, which reverts {changes}.",
    TwinResult.UPDATED: "Updated {pull}, which reverts {changes}.",
    TwinResult.CURRENT: "{pull} is open already, and reverts {changes}.",
}


@dataclass(frozen=True, slots=True)
class RevertedRepo:
    """One repository's pull request, and what it reverts, newest first."""

    pull: PullKey
    result: TwinResult
    changes: tuple[ChangeKey, ...]
    keeps_others: bool


@dataclass(frozen=True, slots=True)
class RevertConflict:
    """A conflict, with all that it takes to finish one repository's part by hand."""

    key: ChangeKey
    files: tuple[str, ...]
    target: Branch
    branch: Branch
    commits: tuple[Sha, ...]
    replaces: Sha | None
    """The bot's earlier push."""


def reason(request: TwinRequest, names: Names) -> str:
    """Empty where it was written in a repository that these readers cannot see."""
    return request.why if request.reply_to and names.may_show(request.reply_to.repo) else ""


def title(original: str, count: int = 1) -> str:
    more = f" and {counted(count - 1, 'more change')}" if count > 1 else ""
    return f'Revert "{one_line(original)[:_LONGEST_TITLE]}"{more}'


def commit_message(original: str, name: str, commits: Sequence[Sha], why: str) -> str:
    reverted = "\n".join(f"This reverts commit {sha}." for sha in commits)
    return "\n\n".join(filter(None, [title(original), one_line(why), reverted, f"Reverts: {name}"]))


def reverted_in(message: str) -> list[str]:
    return _TRAILER.findall(message)


def description(changes: Sequence[str], by: str, why: str) -> str:
    said = f"This reverts {listed(changes)}, as {text(by)} asked."
    kept = "Commits that you push here are never overwritten."
    # In a quote, the reason declares no rule with the bot's access.
    return "\n\n".join(filter(None, [said, why and f"> {text(why)}", kept]))


def not_landed(pull: Pull, names: Names) -> str:
    if pull.is_open:
        return f"{names.ref(pull.key)} has not landed, so it needs no revert. Close it instead."
    return f"{names.ref(pull.key)} was aimed at a branch that is in no channel. Revert it by hand."


def is_a_sync(key: PullKey, names: Names) -> str:
    return (
        f"{names.ref(key)} is a sync. After its revert, git would bring none of its changes again. "
        "Revert the pull request that made the bad change, and sync once more."
    )


def not_there(pull: Pull, presence: Presence, names: Names) -> str:
    it = names.ref(pull.key)
    if presence.state is PresenceState.REVERTED:
        by = names.commits(pull.key.repo, presence.commits)
        return f"{it} has been reverted already{by and f', by {by}'}."
    if presence.state is PresenceState.UNKNOWN and presence.doubt is not UnknownReason.EMPTY:
        return f"{it} was not reverted, as git cannot read its commits."
    return f"{it} has no change on its channel's branch, so there is nothing to revert."


def nothing_to_revert(changes: Sequence[ChangeKey], names: Names) -> str:
    return f"Reverting {names.refs(changes)} would change nothing, so nothing was opened."


def conflicts(found: Sequence[RevertConflict], names: Names) -> str:
    again = "Then ask for the revert again, which opens the whole unit with what you pushed."
    return "\n\n".join(["Nothing was pushed.", *(_conflict(it, names) for it in found), again])


def _conflict(found: RevertConflict, names: Names) -> str:
    said = f"The revert of {names.ref(found.key)} conflicts with later changes"
    if not names.may_show(found.key.repo):
        return f"{said}. Ask for it in that repository to see how to finish by hand."
    ref = f"refs/heads/{found.branch.name}"
    lease = [f"--force-with-lease={ref}:{found.replaces}"] if found.replaces else []
    commands = [
        shlex.join(["git", "fetch", "origin", found.target.name, *found.commits[:1]]),
        shlex.join(["git", "switch", "--detach", f"origin/{found.target.name}"]),
        shlex.join(["git", "revert", "--no-edit", "--mainline=1", *found.commits]),
        "# Resolve each conflict, then: git add --update && git revert --continue",
        shlex.join(["git", "push", *lease, "origin", f"HEAD:{ref}"]),
    ]
    block = code_block("\n".join(commands), "sh")
    return f"{said}, in {describe_files(found.files)}. To finish by hand:\n\n{block}"


def reply(rows: Sequence[RevertedRepo], affected: AffectedChanges, names: Names) -> str:
    said = [
        sentences(
            _RESULTS[row.result].format(pull=names.ref(row.pull), changes=names.refs(row.changes)),
            KEEPS_COMMITS * row.keeps_others,
        )
        for row in rows
    ]
    landing = how_to_land(len(rows), bool(affected.landed_users))
    return "\n\n".join(filter(None, [as_unit(said), _affected(affected, names), landing]))


def _affected(found: AffectedChanges, names: Names) -> str:
    def commands(keys: Sequence[ChangeKey]) -> str:
        pulls = [key for key in keys if isinstance(key, PullKey)][:_MOST_COMMANDS]
        lines = [code(f"/merge-train {names.plain_ref(key)} revert") for key in pulls]
        return f": {listed(lines)}." if lines else "."

    rows = (
        (
            "Still needed by",
            found.landed_users,
            "The train will not land the revert while they need it. Revert those first"
            + commands(found.landed_users),
        ),
        (
            "Open pull requests that need it",
            found.open_users,
            "They will be blocked once the revert lands.",
        ),
        (
            "Landed twins in other channels",
            found.landed_twins,
            "To revert there too" + commands(found.landed_twins),
        ),
        ("Open twins", found.open_twins, "They will be blocked once the revert lands."),
    )
    return "\n".join(
        f"- **{label}:** {names.refs(keys, True)}. {step}" for label, keys, step in rows if keys
    )
