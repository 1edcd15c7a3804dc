"""The train's next step."""

from collections.abc import Set
from dataclasses import dataclass, replace

from rules.keys import Branch, Sha
from rules.train.batching import goes_whole, next_batch
from rules.train.blame import judge_failure, judge_probes, no_verdict
from rules.train.ci_diff import is_shown, must_pass_as_is
from rules.train.events import Event, EventKind, Update, noted
from rules.train.order import Lineup, line_up, obstacles
from rules.train.state import BranchTargets, Candidate, Entry, EntryId, Outcome, Train


@dataclass(frozen=True, slots=True)
class Build:
    """Merge these onto the tips, in order. Answer with `built` or `unbuildable`."""

    entries: tuple[Entry, ...]


@dataclass(frozen=True, slots=True)
class Probe:
    """Test this commit with nothing on it. Answer with `built`."""

    branch: Branch
    tip: Sha


@dataclass(frozen=True, slots=True)
class Land:
    """Ask the gate, and `heed` its decision."""

    candidate: Candidate


Step = Build | Probe | Land | Update


def next_step(
    train: Train,
    tracks: BranchTargets,
    fixed_size: int | None = None,
    undecided: Set[EntryId] = frozenset(),
) -> Step | None:
    """What to do now; None to wait for CI or for people. An `Update` needs only storing.

    The `undecided` keep their place and their candidates, and nothing is built on them.
    """
    lineup = line_up(train, tracks)
    landing = lineup.bits(train.landing_entries | undecided)
    live, stale = _sort_out(train, lineup, landing, tracks)
    return (
        judge_probes(train, tracks)
        or _land(train, live, tracks)
        or _judge(train, live, tracks)
        or _probe(train, tracks)
        or _trial(train, tracks, undecided)
        or _build(train, lineup, live, landing, tracks, fixed_size)
        # Last, because an entry that returns to the front often conflicts and leaves at once,
        # and the candidates behind it are then as good as they were.
        or _discard(train, stale)
    )


def unsigned(train: Train, candidate: Candidate, tracks: BranchTargets) -> frozenset[str]:
    """The sign-offs that a candidate still lacks."""
    wanted = {name for part in candidate.changes for name in tracks[part.branch].sign_offs}
    trees = candidate.trees if wanted else ""
    moves = {part.branch for part in candidate.changes}
    given = (it for it in train.sign_offs if it.trees == trees and moves.isdisjoint(it.landed))
    return frozenset(wanted - {each.name for each in given})


def _sort_out(
    train: Train, lineup: Lineup, landing: int, tracks: BranchTargets
) -> tuple[list[Candidate], list[Candidate]]:
    """Candidates that are what would be built now, and those of no more use."""
    live, stale = [], []
    trials = {entry.id for entry in train.entries if entry.trial}
    for candidate in train.candidates:
        last = candidate.entries[-1] if candidate.entries else None
        if candidate.probe or last in trials:
            continue
        if last is None or last not in lineup.position:
            stale.append(candidate)
        elif lineup.stacks[lineup.position[last]] & landing:
            continue  # Its tips are moving.
        elif _is_current(candidate, lineup, tracks):
            live.append(candidate)
        else:
            stale.append(candidate)
    failed = [set(each.entries) for each in live if each.verdict.outcome is Outcome.FAILED]
    doomed = [
        each
        for each in live
        if not (each.verdict.outcome is Outcome.PASSED and _is_ready(train, each, tracks))
        and any(entries < set(each.entries) for entries in failed)
    ]
    return [each for each in live if each not in doomed], stale + doomed


def _is_current(candidate: Candidate, lineup: Lineup, tracks: BranchTargets) -> bool:
    if candidate.entries != tuple(entry.id for entry in lineup.stack(candidate.entries[-1])):
        return False
    parts, cause = candidate.open_parts, candidate.verdict.cause
    failed_at = cause.branch if cause and candidate.verdict.outcome is Outcome.FAILED else None
    if failed_at and all(part.branch != failed_at for part in parts):
        return False  # It failed where all of it has landed since: that shows nothing of the rest.
    entries = lineup.stack(candidate.entries[-1])
    if any(not it.as_is and must_pass_as_is(entries, it, tracks) for it in candidate.changes):
        return False
    return is_made_for(candidate, tracks)


def is_made_for(candidate: Candidate, tracks: BranchTargets) -> bool:
    """Whether it stands on the present tips, and was built for what they ask now."""
    if candidate.reused and not all(tracks[part.branch].reuses for part in candidate.changes):
        return False
    if candidate.verdict.outcome is not Outcome.FAILED and not all(map(is_shown, candidate.parts)):
        return False
    return all(
        (part.base, part.checks, part.method) == (track.tip, track.checks, track.method)
        for part, track in ((part, tracks[part.branch]) for part in candidate.open_parts)
    )


def _is_ready(train: Train, candidate: Candidate, tracks: BranchTargets) -> bool:
    whole = goes_whole(train.entries_in(candidate), tracks) and not candidate.unseen
    return whole and not unsigned(train, candidate, tracks)


def _land(train: Train, live: list[Candidate], tracks: BranchTargets) -> Land | None:
    passed = [each for each in live if each.verdict.outcome is Outcome.PASSED]
    ready = [each for each in passed if _is_ready(train, each, tracks)]
    return Land(max(ready, key=lambda each: len(each.entries))) if ready else None


def _judge(train: Train, live: list[Candidate], tracks: BranchTargets) -> Update | None:
    for candidate in live:
        outcome = candidate.verdict.outcome
        if outcome is Outcome.FAILED and len(candidate.entries) == 1:
            return judge_failure(train, candidate, tracks)
        if outcome in (Outcome.CANCELLED, Outcome.SILENT):
            return no_verdict(train, candidate, tracks)
    return None


def _probe(train: Train, tracks: BranchTargets) -> Probe | None:
    probed = {(it.parts[0].branch, it.parts[0].base) for it in train.candidates if it.probe}
    doubts = (entry.doubt for entry in train.entries if entry.doubt)
    wanted = [(each.branch, each.commit) for each in doubts]
    wanted += [(pause.branch, pause.tip) for pause in train.pauses]
    for branch, tip in wanted:
        if branch and tip and branch in tracks and (branch, tip) not in probed:
            return Probe(branch, tip)
    return None


def _trial(train: Train, tracks: BranchTargets, undecided: Set[EntryId]) -> Build | Update | None:
    """Trials have slots of their own, and run to their end on the tips that they began on."""
    trials = [entry for entry in train.entries if entry.trial and entry.id not in undecided]
    if not trials:
        return None
    tried = {each.entries[0]: each for each in train.candidates if each.entries}
    running = [entry for entry in trials if entry.id in tried]
    for entry in running:
        candidate = tried[entry.id]
        if candidate.verdict.outcome is not Outcome.PENDING:
            over = train.without_entries([entry]).without_candidates([candidate])
            return noted(over, Event(EventKind.TRIED, (entry,), candidate.verdict.cause, candidate))
    for entry in trials:
        if entry in running or obstacles(entry, train, tracks) is not None:
            continue
        if all(
            sum(branch in each.branches for each in running) < tracks[branch].slots
            for branch in entry.branches
        ):
            return Build((entry,))
    return None


def _build(
    train: Train,
    lineup: Lineup,
    live: list[Candidate],
    landing: int,
    tracks: BranchTargets,
    fixed_size: int | None,
) -> Build | None:
    probing = [
        each.parts[0].branch
        for each in train.candidates
        if each.probe and each.verdict.outcome is Outcome.PENDING
    ]
    if probing:
        tracks = {
            branch: replace(track, slots=max(0, track.slots - probing.count(branch)))
            for branch, track in tracks.items()
        }
    entries = next_batch(lineup, live, landing, tracks, train.record, fixed_size)
    return Build(entries) if entries else None


def _discard(train: Train, stale: list[Candidate]) -> Update | None:
    if not stale:
        return None
    events = (
        Event(EventKind.DISCARDED, train.entries_in(each), candidate=each)
        for each in stale
        if each.entries and each.verdict.outcome is Outcome.PENDING
    )
    return noted(train.without_candidates(stale), *events)
