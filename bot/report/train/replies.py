"""Replies to the train's commands."""

from collections.abc import Sequence

from bot.report.advice import advise_from_elsewhere
from bot.report.decisions import FORCE_TERMS
from bot.report.markdown import code, listed
from bot.report.names import Names
from bot.report.train.causes import explain
from rules.keys import PullKey
from rules.pulls import Pull
from rules.train.candidates import Candidate
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import QueueEntry
from rules.train.state import Train

NOT_THE_SAME_REQUEST = (
    "`retry` repeats the last request, but this now goes with another pull request or to another "
    "channel. Nothing was queued. Look at it, then comment `/merge-train`."
)
ALREADY_ON_BRANCH = "That change is already on the branch, so there is nothing to land."
TOO_LATE = (
    "It is already landing, with the commits that were queued, so nothing was changed. To undo it, "
    "revert it afterwards."
)
BEING_LANDED = (
    "The bot is trying to land this as it was queued before, so nothing was changed. To queue "
    "it in another way, `cancel` it, and repeat the command once it has left the train."
)
ASK_AGAIN = "Nothing was queued. Repeat the command once that is fixed."
NEVER_QUEUED = "This has not been queued before. `/merge-train` queues it."
NOT_QUEUED = "This is not queued, so there is nothing to cancel."


def queued(entries: Sequence[QueueEntry], train: Train, names: Names) -> str:
    first = entries[0]
    if first.trial:
        opening = "Testing this without landing it:"
    else:
        manner = " as a hotfix" if first.hotfix else ""
        manner = ", to land **without CI**" if first.forced else manner
        opening = f"Queued for {code(entries[-1].channel)}{manner}:"
    lines = [
        "- "
        + " with ".join(f"{names.titled(it.pull)} at {code(it.head[:8])}" for it in entry.members)
        for entry in entries
    ]
    waits = () if first.trial else _known_waits(entries, train)
    advice = [explain(cause, names) for cause in waits]
    advice += [FORCE_TERMS] if first.forced else []
    if first.plan:
        needed = {key for cause in waits for key in cause.others}
        waiting = (it.members[0].pull for it in entries if needed.intersection(it.follows))
        pull = names.ref(next(waiting, first.members[0].pull))
        advice = [advise_from_elsewhere(it, pull, in_plan=True) for it in advice]
    return "\n\n".join([opening, "\n".join(lines), *advice])


def _known_waits(entries: Sequence[QueueEntry], train: Train) -> list[Cause]:
    """What is plain at once. The status comment has the rest, and keeps it current."""
    pulls = [member.pull for entry in entries for member in entry.members]
    coming = {*pulls, *(pull for it in train.entries if not it.trial for pull in it.pulls)}
    waits = [cause for entry in entries for cause in entry.waits]
    if missing := {pull for entry in entries for pull in entry.follows} - coming:
        waits.append(Cause(ReasonCode.NEEDS, others=tuple(sorted(missing))))
    channels = {entry.channel for entry in entries if not (entry.hotfix or entry.completes_unit)}
    return waits + [freeze.reason for freeze in train.freezes if freeze.channel in channels]


def declined(causes: Sequence[Cause], names: Names) -> str:
    reasons = (explain(cause, names) for cause in causes)
    return "\n\n".join([*reasons, ASK_AGAIN])


def several_channels(pulls: Sequence[PullKey], names: Names) -> str:
    return (
        f"{names.refs(pulls)} must go together, but no one channel has all of their branches. "
        "Nothing was queued. Limit the rule with `in`, or queue them for one channel at a time."
    )


def unseen_head(pull: Pull, here: bool, names: Names) -> str:
    fix = code(f"/merge-train add {pull.head[:12]}") if here else "the command again"
    return (
        f"{names.ref(pull.key)} would bring {code(pull.head[:8])} to {code(pull.base.name)}, which "
        f"you may not have seen when you asked. Nothing was queued. Look at it, then comment {fix}."
    )


def not_the_same_head(pull: Pull, names: Names) -> str:
    return (
        f"`retry` repeats the last request, but {names.ref(pull.key)} has moved to "
        f"{code(pull.head[:8])} since then. Nothing was queued. Look at it, then comment "
        "`/merge-train`."
    )


def queue_is_full(limit: int) -> str:
    return (
        f"The queue is full: it holds at most {limit:,} entries. Queue this once some have landed."
    )


def retrying(was_stuck: bool) -> str:
    return (
        "Trying again."
        if was_stuck
        else "This is still queued. Its status comment shows its place."
    )


def cancelled(entries: Sequence[QueueEntry], train: Train, released: bool, names: Names) -> str:
    pulls = dict.fromkeys(member.pull for entry in entries for member in entry.members)
    parts = [f"Taken off the train: {names.refs(pulls)}."] if pulls else []
    if any(entry.id in train.landing_entries for entry in entries):
        parts.append(
            "The bot was already landing it, and finishes that only if part of it has reached a "
            "branch."
        )
    if released:
        parts.append("The landing that stopped halfway no longer waits for this.")
    return " ".join(parts)


def which_channel(channels: Sequence[str]) -> str:
    choices = listed([code(name) for name in channels], "or")
    return f"Which channel? Repeat the command with {choices} after its name."


def frozen(channel: str) -> str:
    return (
        f"{code(channel)} is frozen. The queue is kept, and until `/merge-train unfreeze` the "
        "train lands only hotfixes and the rest of a broken unit there."
    )


def channel_changed(channel: str) -> str:
    return f"{code(channel)} has just been renamed or removed, so nothing was frozen. Ask again."


def not_frozen(channel: str) -> str:
    return f"{code(channel)} is not frozen."


def unfrozen(channel: str) -> str:
    return f"{code(channel)} is open again."


def nothing_to_sign(name: str, lacking: Sequence[str]) -> str:
    if lacking:
        wanted = listed([code(each) for each in lacking])
        return f"This candidate does not need the sign-off {code(name)}. It waits for {wanted}."
    return (
        f"Nothing here waits for the sign-off {code(name)}, so nothing was signed. The status "
        "comment names the candidate to test once there is one."
    )


def candidate_is_newer(candidate: Candidate) -> str:
    return (
        f"The candidate is now {code(candidate.name)}, which came after your comment, so nothing "
        "was signed. Test that one, then repeat the command."
    )


def candidate_is_gone(name: str) -> str:
    return (
        f"{code(name)} is not this pull request's current candidate, so nothing was signed. Test "
        "the one that the status comment names, then repeat the command with its name."
    )


def signed(name: str, candidate: Candidate, names: Names) -> str:
    parts = [
        f"{names.commits(it.branch.repo, [it.commit])} (tree {code(it.tree[:8])})"
        for it in candidate.open_parts
    ]
    return (
        f"{code(name)} is signed off for {code(candidate.name)}: {listed(parts)}. If what is to "
        "land changes, it needs a new sign-off."
    )
