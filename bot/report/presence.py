"""Renders the answers of `merge-train landed` for a terminal."""

from collections import Counter
from collections.abc import Sequence

from bot.report.markdown import counted
from rules.content import Evidence, Hunk, Presence, PresenceState, UnknownReason
from rules.keys import Sha

CHECKING = "Checking pull requests"
HEADER = ("PR", "State", "Why")

_SHOWN = 3
_SHOWN_HUNKS = 10
_EVIDENCE = {
    Evidence.ANCESTOR: "its head {} is on the branch",
    Evidence.MERGED: "merged as {}",
    Evidence.PICKED: "picked as {}",
    Evidence.SQUASHED: "squashed as {}",
    Evidence.CONTAINED: "contained since {}",
}
_UNKNOWN_REASONS = {
    UnknownReason.EMPTY: (
        "it changes nothing against its base; if it was fast-forwarded, give --base"
    ),
    UnknownReason.MISSING_OBJECT: "the clone lacks a file's content; use a full clone, or the URL",
    UnknownReason.UNRELATED_HISTORY: "it shares no history with the branch or with its base",
    UnknownReason.SHALLOW_HISTORY: "the clone is too shallow; run `git fetch --unshallow`",
}


def _commits(shas: Sequence[Sha]) -> str:
    short, rest = [sha[:8] for sha in shas], len(shas) - _SHOWN
    return ", ".join(short) if rest < 2 else f"{', '.join(short[:_SHOWN])} and {rest:,} more"


def row(number: int, presence: Presence) -> tuple[str, str, str]:
    return f"#{number}", presence.state, _why(presence)


def _why(presence: Presence) -> str:
    if presence.doubt:
        return _UNKNOWN_REASONS[presence.doubt]
    if presence.evidence and presence.commits:
        return _EVIDENCE[presence.evidence].format(_commits(presence.commits))
    if presence.evidence:
        return "contained: merging it changes nothing"
    undone = f"undone by {_commits(presence.commits)}" if presence.commits else ""
    if presence.state is not PresenceState.PARTIAL:
        return undone
    paths = list(dict.fromkeys(hunk.path for hunk in presence.missing))
    where = paths[0] + (f" and {counted(len(paths) - 1, 'other file')}" if paths[1:] else "")
    return f"{undone} in {where}" if undone else f"lacks hunks in {where}"


def missing_hunks(number: int, hunks: Sequence[Hunk]) -> str:
    """What a partial change lacks, with each hunk's first lines."""
    lines = [f"#{number} lacks:"]
    for hunk in hunks[:_SHOWN_HUNKS]:
        lines.append(f"  {hunk.path}:{hunk.line}" if hunk.line else f"  {hunk.path} (whole file)")
        for sign, side in (("-", hunk.removed), ("+", hunk.added)):
            lines += [f"    {sign} {line.rstrip()[:110]}" for line in side[:_SHOWN]]
            lines += [f"    {sign} ..."] * (len(side) > _SHOWN)
    if hunks[_SHOWN_HUNKS:]:
        lines.append("  and more, which --json lists")
    return "\n".join(lines)


def summary(revision: str, tip: Sha, answers: Sequence[Presence]) -> str:
    states = Counter(answer.state for answer in answers)
    counts = ", ".join(f"{states[state]:,} {state}" for state in PresenceState if states[state])
    return f"On {revision_label(revision, tip)}: {counts}."


def revision_label(revision: str, sha: Sha) -> str:
    return sha[:8] if sha.startswith(revision) else f"{revision} ({sha[:8]})"
