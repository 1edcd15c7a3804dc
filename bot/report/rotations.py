"""The replies to `/merge-train rotate`."""

import shlex
from collections.abc import Sequence
from itertools import groupby

from bot.report.markdown import code, counted, listed, one_line, text, truncate
from bot.report.names import Names
from rules.channel_rotation import MoveResult, PullMove, Rotation
from rules.globs import matches_name
from rules.keys import Branch

REPORT_ONLY = "This project is in `mode: report`, so nothing is moved. Set `mode: enforce` first."
HOLD = "Do-Not-Merge: it has the old branch's commits. Rebase it, and delete this line"
_ROOM = 60_000


def with_hold(body: str) -> str:
    """It goes first, where nothing that is left open can hide it."""
    return body if body.startswith(HOLD) else f"{HOLD}\n\n{body}"


def which_channel(channels: Sequence[str]) -> str:
    commands = [code(f"/merge-train rotate {it}") for it in channels]
    return f"Say which channel: {listed(commands, 'or')}."


def no_new_branch(branch: Branch, channel: str, names: Names) -> str:
    return f"{names.branch(branch)} does not exist. Create it for {text(channel)}, and ask again."


def no_old_branch(channel: str, name: str) -> str:
    return f"No repository of {text(channel)} has a branch {code(name)} that it could have left."


def nothing_to_move(channel: str, named: str | None) -> str:
    if named:
        return f"No open pull request is aimed at {code(named)}."
    return (
        f"No open pull request is aimed at a branch that {text(channel)} has left. Move the "
        "channel in the config first. If its old branch is still in a channel, or the bot does not "
        f"know that branch, name it: {code(f'/merge-train rotate {channel} from BRANCH')}."
    )


def reply(rotation: Rotation, names: Names) -> str:
    def having(*results: MoveResult) -> list[PullMove]:
        return [it for it in rotation.moves if it.result in results]

    moved = having(MoveResult.MOVED, MoveResult.CARRIES_OLD_COMMITS)
    lines = [
        f"- To {names.branch(branch)}: {_refs(list(some), names)}."
        for branch, some in groupby(moved, lambda it: Branch(it.pull.repo, it.new))
    ]
    heading = f"Retargeted {counted(len(moved), 'pull request')} of {text(rotation.channel)}."
    parts = [
        heading + " Their rules, twins and plans still apply." * bool(moved),
        "\n".join(lines),
    ]
    if queued := list(dict.fromkeys(key for it in moved for key in it.queued)):
        left = listed([names.ref(it) for it in queued])
        parts.append(f"No longer queued: {left}. Comment `/merge-train` there to queue again.")
    if overridden := [it for it in moved if it.overridden]:
        parts.append(
            f"An override was for the old branch, and has ended: {_refs(overridden, names)}."
        )
    if labelled := [it for it in moved if _has_policy_label(it, names)]:
        again = (
            "A label that a policy asks for counts only once someone with write access adds it "
            "again"
        )
        parts.append(f"{again}: {_refs(labelled, names)}.")
    carrying = having(MoveResult.CARRIES_OLD_COMMITS)
    for _, some in groupby(carrying, lambda it: (it.pull.repo, it.old)):
        parts.append(_carrying(list(some), names))
    for move in having(MoveResult.REFUSED):
        why = f": {code(one_line(move.refusal))}" if names.may_show(move.pull.repo) else ""
        parts.append(f"GitHub refused to retarget {names.ref(move.pull)}{why}.")
    if failed := having(MoveResult.FAILED):
        fault = "Not moved, because of an internal error that is in the bot's log"
        parts.append(f"{fault}: {_refs(failed, names)}.")
    if passed := having(MoveResult.PASSED_OVER):
        parts.append(f"Changed meanwhile, and left alone: {_refs(passed, names)}.")
    return truncate("\n\n".join(filter(None, parts)), None, _ROOM)


def _refs(moves: Sequence[PullMove], names: Names) -> str:
    return listed([names.ref(it.pull) for it in moves])


def _has_policy_label(move: PullMove, names: Names) -> bool:
    pull, policies = names.snapshot.pull(move.pull), names.snapshot.membership.config.policies
    patterns = [it for policy in policies for it in policy.allowing_labels]
    return pull is not None and any(matches_name(patterns, it) for it in pull.labels)


def _carrying(moves: Sequence[PullMove], names: Names) -> str:
    first = moves[0]
    rebase = shlex.join(["git", "rebase", "--onto", f"origin/{first.new}", f"origin/{first.old}"])
    how = f" with {code(rebase)}" if names.may_show(first.pull.repo) else ""
    return (
        f"⚠️ Held for commits of the old branch that the new one lacks: {_refs(moves, names)}. "
        f"Rebase{how}, and delete the `Do-Not-Merge:` line at the top of the description."
    )
