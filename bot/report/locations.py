"""Describes where a change is in a channel, and what would bring it there."""

from bot.report.markdown import code, counted, listed
from bot.report.names import Names
from rules.checks.locations import Location
from rules.content import Evidence, PresenceState, UnknownReason
from rules.keys import ChangeKey, PullKey
from rules.pulls import PullState

_MOST_PLACES = 8
_EVIDENCE = {
    Evidence.MERGED: "merged as",
    Evidence.PICKED: "cherry-picked as",
    Evidence.SQUASHED: "squashed as",
    Evidence.LANDED_AS: "recorded by a `landed` rule as",
}
_UNKNOWN_REASONS = {
    UnknownReason.EMPTY: "its diff is empty",
    UnknownReason.MISSING_OBJECT: "its commits, or the branch, cannot be read",
    UnknownReason.UNRELATED_HISTORY: "the two share no history",
    UnknownReason.SHALLOW_HISTORY: "the history is cut short",
}
_ROUTES = {Evidence.TWINS: "twin", Evidence.SUCCESSOR: "successor", Evidence.INCLUDER: "includer"}


def describe_location(location: Location, names: Names, subject: str = "") -> str:
    """Full sentences about `subject`, which is by default the change's name and title."""
    subject, branch = subject or names.titled(location.key), names.branch(location.branch)
    if location.present:
        return f"{subject} is on {branch}{_evidence(location, names)}."
    parts = [_absence(location, subject, branch, names), _describe_route(location, names)]
    parts += [_explain_stranded(key, location, names) for key in location.stranded[:_MOST_PLACES]]
    return " ".join(filter(None, parts))


def advise_landing(location: Location, names: Names) -> str:
    """What would make an absent change present. Whether that can merge yet is not known here."""
    if location.presence.doubt is UnknownReason.EMPTY and location.key in location.awaited:
        empty = names.ref(location.key)
        return f"Merging {empty} as it is would bring nothing. Push its change, or remove the rule."
    if location.coming:
        return f"Get {names.refs(location.awaited)} merged."
    key = location.stranded[0] if location.stranded else location.key
    record = code(f"/merge-train {names.plain_ref(key)} landed <commit>")
    if location.presence.state is PresenceState.PARTIAL and not location.through:
        return (
            f"Land the rest. If nothing is missing, someone with write access can comment {record}."
        )
    pull = names.snapshot.pull(key)
    former = names.snapshot.former_channels.get(key.repo, ())
    was_left = pull and any(it.branch_in(key.repo) == pull.base for it in former)
    if pull and pull.is_open and was_left and not names.snapshot.project.channels_of(pull.base):
        return f"Aim {names.ref(key)} at {names.branch(location.branch)}."
    if pull and pull.base != location.branch and pull.state is not PullState.CLOSED:
        twin = code(f"Twin: {names.plain_ref(key)}")
        branch = names.branch(location.branch)
        return f"Open its twin against {branch}, with {twin} in the description."
    step = f"Land that change, or remove the rule. If it landed in another form: {record}."
    if pull and pull.state is PullState.CLOSED and not pull.has_merged:
        line = code(f"Supersedes: {names.plain_ref(key)}")
        return f"{step} If another pull request replaces it, add {line} to that one's description."
    return step


def _evidence(location: Location, names: Names) -> str:
    presence = location.presence
    if location.route in _ROUTES:
        return f", through {names.refs(location.through)}"
    if presence.evidence in _EVIDENCE and presence.commits:
        commits = names.commits(location.key.repo, presence.commits)
        landed = {it.commit for it in names.snapshot.landed_heads if it.pull == location.key}
        by_train = not landed.isdisjoint(presence.commits)
        return f", {'landed as' if by_train else _EVIDENCE[presence.evidence]} {commits}"
    return ""


def _absence(location: Location, subject: str, branch: str, names: Names) -> str:
    presence = location.presence
    match presence.state:
        case PresenceState.PARTIAL:
            return f"{subject} is only partly on {branch}{_missing_hunks(location, names)}."
        case PresenceState.REVERTED:
            by = names.commits(location.key.repo, presence.commits)
            return f"{subject} was reverted on {branch}{f' by {by}' if by else ''}."
        case PresenceState.VANISHED:
            return f"{subject} was merged, but a force push to {branch} removed it."
        case PresenceState.UNKNOWN:
            doubt = _UNKNOWN_REASONS[presence.doubt or UnknownReason.MISSING_OBJECT]
            return f"It is unknown whether {subject} is on {branch}: {doubt}."
    return f"{subject} is not on {branch}."


def _missing_hunks(location: Location, names: Names) -> str:
    hunks = location.presence.missing
    if not hunks or not names.may_show(location.key.repo):
        return ""
    places = [code(f"{hunk.path}:{hunk.line}" if hunk.line else hunk.path) for hunk in hunks]
    more = [counted(len(places) - _MOST_PLACES, "more hunk")] if places[_MOST_PLACES:] else []
    return f", which lacks {listed([*places[:_MOST_PLACES], *more])}"


def _describe_route(location: Location, names: Names) -> str:
    if location.route not in _ROUTES:
        return ""
    through = names.refs(location.through, titled=True)
    several = len(location.through) > 1
    if location.route is Evidence.INCLUDER:
        route = f"{through} includes it."
    else:
        route = f"Its {_ROUTES[location.route]}{'s are' if several else ' is'} {through}."
    further = [key for key in location.awaited if key not in location.through]
    return (
        f"{route} On this branch, that means {names.refs(further, titled=True)}."
        if further
        else route
    )


def _explain_stranded(key: ChangeKey, location: Location, names: Names) -> str:
    pull = names.snapshot.pull(key)
    if pull is None or not isinstance(key, PullKey):
        return ""
    if not (pull.is_open or pull.has_merged):
        had_landed = key == location.key and location.presence.state is PresenceState.REVERTED
        return "" if had_landed else f"{names.ref(key)} was closed without being merged."
    if pull.base != location.branch:
        verb = "is open against" if pull.is_open else "was merged into"
        return f"{names.ref(key)} {verb} {names.branch(pull.base)}."
    return "" if key == location.key else f"{names.ref(key)} was merged, but is no longer there."
