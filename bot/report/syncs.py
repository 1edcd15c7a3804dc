"""The text of a sync: its pull requests and the replies. Reverts share some of those."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from bot.report.findings.wording import sentences
from bot.report.markdown import code, code_block, listed, printable, text
from bot.report.names import Names
from bot.report.resolutions import describe_files, offer
from rules.keys import Branch, RepoId, Sha
from rules.pulls import Pull
from rules.twins.requests import TwinRequest, TwinResult

REPORT_ONLY = "This project is in `mode: report`, so nothing is opened. Set `mode: enforce` first."
CONFIG_CHANGED = "The project's channels or repositories have changed since. Ask again."
UNREADABLE = "Nothing was opened: some commits cannot be fetched, or share no history."
_STAYS_HELD = "Any part of the unit that is open already stays held until then."
FAILED = (
    "This failed with an internal error. Tell whoever runs merge-train, and ask again once it is "
    f"fixed. {_STAYS_HELD}"
)
KEEPS_COMMITS = "The commits that people pushed there are kept."
_RESULTS = {
    TwinResult.OPENED: "Opened {pull}, which brings {source} into {target}.",
    TwinResult.UPDATED: "Updated {pull}, which brings {source} into {target}.",
    TwinResult.CURRENT: "{pull} brings all of {source} into {target} already.",
}


@dataclass(frozen=True, slots=True)
class SyncedRepo:
    """One repository's pull request."""

    pull: Pull
    result: TwinResult
    keeps_others: bool
    files: tuple[str, ...] | None = None
    """Those that conflict. None: it merges."""
    resolved_by: tuple[Sha, ...] = ()


def which_channel(named: str | None, able: Sequence[str]) -> str:
    if not able:
        return "No channel has `promotes_to` in the config, so there is nothing to sync from."
    commands = listed([code(f"/merge-train sync {name}") for name in able], "or")
    cause = f"{text(named)} promotes to no channel. " if named else ""
    return f"{cause}Name the channel to bring up to date: {commands}."


def title(request: TwinRequest) -> str:
    return printable(f"Sync {request.target} with {request.source}")


def merge_message(source: Branch, into: Branch) -> str:
    return f"Merge branch '{source.name}' into {into.name}"


def description(request: TwinRequest, source: Branch, target: Branch, branch: Branch) -> str:
    return (
        f"This brings {code(source.name)} into {code(target.name)}, as {text(request.by)} asked. "
        "It must land as a merge commit, and the train makes one. "
        f"{code(f'/merge-train sync {request.target}')} updates it, and commits that you push here "
        "are never overwritten.\n\nIf it conflicts, resolve that on this branch:\n\n"
        f"{_merge_by_hand(target, branch, branch)}"
    )


def _merge_by_hand(ours: Branch, theirs: Branch, branch: Branch) -> str:
    commands = [
        shlex.join(["git", "fetch", "origin", ours.name, theirs.name]),
        shlex.join(["git", "switch", "--detach", f"origin/{ours.name}"]),
        shlex.join(["git", "merge", f"origin/{theirs.name}"]),
        "# Resolve each conflict, then: git add --update && git merge --continue",
        shlex.join(["git", "push", "origin", f"HEAD:refs/heads/{branch.name}"]),
    ]
    return code_block("\n".join(commands), "sh")


def nothing_behind(request: TwinRequest) -> str:
    return f"Nothing is behind: {text(request.target)} has all of {text(request.source)}."


def no_such_branch(branch: Branch, names: Names) -> str:
    return (
        f"Nothing was synced: {names.branch(branch)} does not exist. Create it, or fix the config."
    )


def unfinished_landing(request: TwinRequest) -> str:
    return (
        f"Nothing was synced: a landing in {text(request.source)} has not reached all of its "
        "repositories, so a sync could bring a part of a unit. Ask again once it has."
    )


def refused(repo: RepoId, message: str, names: Names) -> str:
    said = (
        f"The branch or the pull request in {text(names.repo(repo))} was refused. "
        f"Remove the cause, and ask again. {_STAYS_HELD}"
    )
    return f"{said}\n\n{code_block(message[:2000])}" if names.may_show(repo) else said


def branch_conflicts(
    request: TwinRequest, source: Branch, branch: Branch, files: Sequence[str], names: Names
) -> str:
    said = (
        f"Nothing was pushed, in any repository: what is new in {names.branch(source)} conflicts "
        "with commits that people pushed to its sync's branch"
    )
    again = code(f"/merge-train sync {request.target}")
    if not names.may_show(branch.repo):
        return f"{said}. Comment {again} in that repository to see the files."
    return (
        f"{said}, in {describe_files(files)}. Land the sync as it is and comment {again} again, or "
        f"first add the new commits by hand:\n\n{_merge_by_hand(branch, source, branch)}"
    )


def reply(request: TwinRequest, rows: Sequence[SyncedRepo], names: Names) -> str:
    source, target = text(request.source), text(request.target)
    said = [
        sentences(
            _RESULTS[row.result].format(pull=names.ref(row.pull.key), source=source, target=target),
            KEEPS_COMMITS * row.keeps_others,
        )
        for row in rows
    ]
    conflicts = [_conflict(request, row, names) for row in rows if row.files is not None]
    return "\n\n".join([as_unit(said), *conflicts, how_to_land(len(rows), bool(conflicts))])


def as_unit(said: Sequence[str]) -> str:
    return "\n".join(f"- {each}" for each in said) if said[1:] else said[0]


def how_to_land(count: int, waits: bool = False) -> str:
    where = "on it" if count == 1 else "on any of them"
    step = f"{'Then, to' if waits else 'To'} land it, comment `/merge-train` {where}."
    return step if count == 1 else f"They are one unit. {step}"


def _conflict(request: TwinRequest, row: SyncedRepo, names: Names) -> str:
    pull = row.pull
    assert pull.head_branch
    offered = offer(pull.key, row.resolved_by, request.source, "", names)
    if not names.may_show(pull.key.repo):
        by_hand = "Its description says how to resolve that by hand."
        return sentences(f"**{names.ref(pull.key)} conflicts.**", offered, by_hand)
    said = sentences(
        f"**{names.ref(pull.key)} conflicts** in {describe_files(row.files or ())}.",
        offered,
        "To resolve it by hand, on the sync's own branch:",
    )
    return f"{said}\n\n{_merge_by_hand(pull.base, pull.head_branch, pull.head_branch)}"
