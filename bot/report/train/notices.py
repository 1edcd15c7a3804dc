"""The comments that the train posts by itself: failures, and how a pull request left it."""

from bot.report.decisions import TIP_IS_NEXT
from bot.report.markdown import code, link, listed, text
from bot.report.names import Names
from bot.report.train.causes import explain
from bot.report.train.phrases import checks
from rules.keys import Branch, PullKey
from rules.train.candidates import Candidate, CandidatePart, CiStatus, PullMerge
from rules.train.causes import FAILED_IN_CI, Cause, ReasonCode
from rules.train.departures import LASTING
from rules.train.entries import QueueEntry
from rules.train.events import EventKind, TrainEvent
from rules.train.state import LandedPull


def recipients(event: TrainEvent) -> list[PullKey]:
    """The pull requests that may get a comment about the event."""
    own = [member.pull for entry in event.entries for member in entry.members]
    cause = event.cause
    if cause and event.kind is EventKind.PAUSED:
        return [*event.about, *cause.others, *own[:1]]
    if cause and cause.pull and event.kind is EventKind.FROZEN:
        return [cause.pull]
    return own


def dedup_key(event: TrainEvent) -> str | None:
    """A key for an event that can recur by itself, so that it is reported only once."""
    if event.kind is EventKind.STALLED and event.cause and event.entries:
        return f"{event.cause.code.replace('_', '-')}-{event.entries[-1].id}"
    if event.kind is EventKind.FROZEN and event.cause:
        return f"stopped-{event.cause.commit}"
    return None


def render_event(event: TrainEvent, pull: PullKey, names: Names) -> str | None:
    def why() -> str:
        return explain(event.cause, names) if event.cause else ""

    match event.kind:
        case EventKind.DROPPED if _is_routine_push(event):
            return None
        case EventKind.DROPPED if event.by is None and not _closed_itself(event.cause, pull):
            return f"**Left the train.** {_failed_runs(event)}{why()}"
        case EventKind.STRANDED:
            held = [] if _left_the_project(event.cause) else [_HELD]
            return "\n\n".join(filter(None, [_STRANDED, _failed_runs(event) + why(), *held]))
        case EventKind.STALLED if event.cause:
            return still_waiting(event.cause, names)
        case EventKind.DISCARDED if event.cause and event.cause.code is ReasonCode.GAVE_WAY:
            return f"**Still queued, but others have passed it.** {why()}"
        case EventKind.PAUSED if event.cause:
            return _paused(event.cause, pull, names)
        case EventKind.FROZEN:
            return f"🚨 **The train has stopped.** {why()}"
        case EventKind.TRIED:
            return _tried(event, names)
        case EventKind.LANDED if event.entries[0].forced and _landed(event, pull):
            return f"{render_final_status(event, pull, names)} {TIP_IS_NEXT}"
        case EventKind.PRESENT | EventKind.LANDED if _found_present(event, pull, names):
            return _PRESENT
    return None


def render_final_status(event: TrainEvent, pull: PullKey, names: Names) -> str | None:
    """The status comment's section for a pull request that is no longer queued."""
    if landed := _landed(event, pull):
        part, merge = landed
        commit = names.commits(pull.repo, [merge.commit])
        note = "".join(_later_run(it, names) for it in event.entries if it.id == merge.entry)
        note += _overtaking(event, part, names)
        note += "".join(_waived(it, names) for it in event.entries if it.id == merge.entry)
        where = f"on {code(part.branch.name)} as {commit}"
        return _PRESENT if merge.present else f"**Landed** {where}.{note}"
    if event.kind is EventKind.TRIED:
        passed = event.candidate and event.candidate.verdict.outcome is CiStatus.PASSED
        return f"**Train:** the last trial {'passed' if passed else 'did not pass'}."
    if event.kind in (EventKind.DROPPED, EventKind.STRANDED) and event.cause:
        # A lasting cause is in the pull request's status, for as long as it stands.
        lasts = event.cause.code in LASTING and not any(it.trial for it in event.entries)
        return (
            f"**Train:** no longer queued. {'' if lasts else explain(event.cause, names)}".strip()
        )
    return _PRESENT if event.kind is EventKind.PRESENT else None


HAD_STOPPED = "the train had stopped before the store was lost"
_PRESENT = "Its change is already on the branch, so the train made no commit for it."
_FAULT = (
    "The bot then hit an internal error. Tell whoever runs merge-train: the error is in its log."
)
_STRANDED = (
    "🚨 **A landing stopped halfway.** Part of it is on its branches, and this part could not "
    "follow."
)
_HELD = (
    "Until it lands, those branches are held for everything but `/merge-train add hotfix`. "
    "If it is not to land, `/merge-train cancel` releases them."
)


def _failed_runs(event: TrainEvent) -> str:
    earlier = sum(len(entry.failures) for entry in event.entries)
    by_ci = event.cause and event.cause.code in FAILED_IN_CI
    return f"It failed {earlier + 1} runs. " if earlier and by_ci else ""


def _waived(entry: QueueEntry, names: Names) -> str:
    return "".join(f" {explain(it, names)}" for it in (entry.forced, *entry.waivers) if it)


def _later_run(entry: QueueEntry, names: Names) -> str:
    if not entry.failures:
        return ""
    failed = listed(list(dict.fromkeys(checks(cause, names) for cause in entry.failures)))
    earlier = "its first" if len(entry.failures) == 1 else f"{len(entry.failures)} earlier ones"
    return f" It passed on a later run, after {failed} had failed on {earlier}."


def _is_routine_push(event: TrainEvent) -> bool:
    """Nobody has to ask again: the policy that queued the old head looks at the new one."""
    moved = event.cause is not None and event.cause.code is ReasonCode.HEAD_MOVED
    return moved and all(it.by_policy and len(it.members) == 1 for it in event.entries)


def _left_the_project(cause: Cause | None) -> bool:
    """Its commands then go to another train, which holds nothing for it."""
    return cause is not None and cause.code is ReasonCode.NO_CHANNEL and cause.branch is None


def _closed_itself(cause: Cause | None, pull: PullKey) -> bool:
    return cause is not None and cause.code is ReasonCode.CLOSED and cause.pull == pull


def _landed(event: TrainEvent, pull: PullKey) -> tuple[CandidatePart, PullMerge] | None:
    parts = event.candidate.parts if event.candidate and event.kind is EventKind.LANDED else ()
    return next(((part, it) for part in parts for it in part.merges if it.pull == pull), None)


def _overtaking(event: TrainEvent, part: CandidatePart, names: Names) -> str:
    """What scopes have changed about a landing, if anything."""
    said = f" {explain(event.cause, names)}" if event.cause else ""
    if part.tested_as:
        said += (
            f" CI ran on {names.commits(part.branch.repo, [part.tested_as])}, which was built on "
            "an earlier tip. What landed differs from that only in other scopes, if at all."
        )
    return said


def _found_present(event: TrainEvent, pull: PullKey, names: Names) -> bool:
    known, landed = names.snapshot.pull(pull), _landed(event, pull)
    present = event.kind is EventKind.PRESENT or (landed is not None and landed[1].present)
    return present and known is not None and known.is_open


def _paused(cause: Cause, pull: PullKey, names: Names) -> str:
    why = explain(Cause(ReasonCode.PAUSED, cause.branch, checks=cause.checks), names)
    if pull in cause.others:
        return f"**This may not have been at fault.** {why} Comment `/merge-train retry` here too."
    return f"**The train is paused.** {why}"


def _tried(event: TrainEvent, names: Names) -> str:
    if event.cause is None:
        return "**The trial passed.** Nothing was landed. `/merge-train` queues it."
    return f"**The trial did not pass.** {explain(event.cause, names)}"


def sign_off_due(candidate: Candidate, lacking: list[str], pull: PullKey, names: Names) -> str:
    tested = link(code(candidate.name), names.url(pull.repo, "tree", candidate.name))
    commands = listed([code(f"/merge-train sign-off {it} {candidate.name}") for it in lacking])
    ci = f"{tested} is forced, without CI" if candidate.untested else f"CI has passed on {tested}"
    return (
        f"**A sign-off is due.** {ci}. Someone with write access must test it, and comment "
        f"{commands}."
    )


def still_waiting(cause: Cause, names: Names) -> str:
    return f"**Still queued, but it cannot go on.** {explain(cause, names)}"


def landing_overdue(branch: Branch, begun: bool, names: Names) -> str:
    state = "Part of this landing is on its branches already. " if begun else ""
    return (
        f"🚨 **The bot cannot reach {names.branch(branch)} to finish a landing.** {state}"
        "It keeps trying, and nothing else lands on those branches meanwhile. If GitHub reports "
        "no outage, tell whoever runs merge-train."
    )


def landed_unmerged(pull: LandedPull, head_moved: bool, retargeted: bool, names: Names) -> str:
    merge = pull.merge
    landed = f"on {code(pull.branch.name)} as {names.commits(merge.pull.repo, [merge.commit])}"
    if head_moved:
        return (
            f"Its head {code(merge.head[:8])} **landed** {landed}. What was pushed since has not, "
            "so this stays open."
        )
    if retargeted:
        return f"**Landed** {landed}. It has been retargeted since, so this stays open."
    return f"**Landed** {landed}. GitHub does not show that as a merge, so the bot closes this."


def could_not_close(pull: LandedPull, refusal: str | None, names: Names) -> str:
    """With no refusal, it was a fault of ours."""
    merge = pull.merge
    landed = f"on {code(pull.branch.name)} as {names.commits(merge.pull.repo, [merge.commit])}"
    why = _FAULT if refusal is None else f"GitHub will not let the bot close it: {text(refusal)}."
    return (
        f"Its head {code(merge.head[:8])} **landed** {landed}. {why} Close it if it is still open."
    )


def render_fallback(event: TrainEvent) -> str:
    """In place of a notice whose wording failed."""
    cause = f" ({code(event.cause.code)})" if event.cause else ""
    return f"**Train:** {code(event.kind)}{cause}. {_FAULT}"


def candidate_check() -> tuple[str, str]:
    """The title and summary of the bot's own check on what it is about to land."""
    return "On the train", "The train checks the rules again just before it lands this commit."


def combined_pull(part: CandidatePart, names: Names) -> tuple[str, str]:
    """Its title and description."""
    pulls = [merge.pull for merge in part.nonempty]
    title = f"Land {', '.join(f'#{pull.number}' for pull in pulls)}"[:200]
    lines = "\n".join(f"- {names.titled(pull)}" for pull in pulls)
    did = "forces these without CI" if part.untested else "tested these"
    body = (
        f"The train {did}, and merges them here in one step:\n\n{lines}\n\n"
        "Approve it if protection asks for that, and leave the merging to the bot."
    )
    return title, body
