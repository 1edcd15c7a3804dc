"""Compares two sets of changes hunk by hunk.

Lines are added up on each side, so it does not matter how the sides are cut into pull requests,
or that one fixes another. Sums cannot see where a line went, so places are checked afterwards.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from rules.content import TreeEntry
from rules.facts import Facts, decide_each, decide_filter
from rules.globs import matches_any
from rules.keys import Sha
from rules.presence.edits import significant_lines
from rules.presence.patches import Patch, Piece
from rules.presence.piece_states import PieceState, diff_from_old, edits_at, piece_state
from rules.presence.placement import find_misplaced, read_lines
from rules.presence.questions import (
    FileAt,
    FilesBetween,
    MergeGives,
    NamesUnion,
    Replay,
    read_or_raise,
)
from rules.twins.questions import CompareTwins, Surplus, TwinComparison, UnmatchedHunk
from rules.twins.tally import LINE, ChangeSpan, Tally, Token, net_tally, tally_pieces

_MOST_HUNKS = 10
_MOST_LINES = 30


@dataclass(frozen=True, slots=True, eq=False)
class _Part:
    """A piece of one of the changes."""

    owner: int
    is_copy: bool
    piece: Piece
    tally: Tally

    @property
    def path(self) -> str:
        return self.piece.file.change.path

    def unmatched(self, rest: dict[Token, int]) -> list[Token]:
        """`rest` is the originals less the copies."""
        sign = -1 if self.is_copy else 1
        return [token for token, n in self.tally.items() if sign * n * rest.get(token, 0) > 0]


_Unmatched = dict[_Part, list[Token]]


def compare_twins(
    facts: Facts, question: CompareTwins, spans: Sequence[ChangeSpan], members: Sequence[int]
) -> TwinComparison:
    """`members` tells, in rising order, which of the question's changes each span is part of."""
    patches = decide_each(lambda span: span.patch(facts, question.ignored), spans)
    originals = sum(member < len(question.originals) for member in members)
    unmatched = _SetComparer(facts, spans, patches, originals).unmatched()
    expected = {part.path for part in unmatched if matches_any(question.expected, part.path)}
    owned: list[list[_Part]] = [[] for _ in question.changes]
    for part in sorted(unmatched, key=lambda part: (part.path, part.piece.edit.new_start)):
        if part.path not in expected:
            owned[members[part.owner]].append(part)
    surpluses = tuple(
        Surplus(tuple(_as_hunk(part, unmatched[part]) for part in parts[:_MOST_HUNKS]), len(parts))
        for parts in owned
    )
    return TwinComparison(surpluses, tuple(sorted(expected)), not any(p.files for p in patches))


def _as_hunk(part: _Part, tokens: Iterable[Token]) -> UnmatchedHunk:
    lines = [(part.tally[token] > 0, token[2]) for token in tokens if token[1] == LINE]
    significant = tuple(line for line in lines if significant_lines([line[1]]))
    return UnmatchedHunk(part.piece.hunk(), significant[:_MOST_LINES])


@dataclass(frozen=True, slots=True)
class _SetComparer:
    facts: Facts
    spans: Sequence[ChangeSpan]
    patches: Sequence[Patch]
    originals: int

    def unmatched(self) -> _Unmatched:
        conflicts, differing = self._replay()
        if conflicts is not None and not conflicts and not differing:
            return {}
        files: defaultdict[str, list[_Part]] = defaultdict(list)
        for owner, patch in enumerate(self.patches):
            for file in patch.files:
                files[file.change.path] += (
                    _Part(owner, owner >= self.originals, piece, tally)
                    for piece, tally in tally_pieces(file).items()
                )

        def in_file(path: str) -> _Unmatched:
            on_both_sides = len({part.is_copy for part in files[path]}) == 2
            if conflicts is not None and on_both_sides and path not in conflicts | differing:
                return {}
            return self._in_file(files[path], path in differing)

        return {part: lost for found in decide_each(in_file, files) for part, lost in found.items()}

    def _replay(self) -> tuple[set[str] | None, set[str]]:
        """Merges the one original onto the one copy's start: what conflicts, and what differs."""
        if len(self.patches) != 2 or (onto := self.patches[1].old) is None:
            return None, set()
        original, copy = self.patches
        if [file.change for file in original.files] == [file.change for file in copy.files]:
            return set(), set()
        replay = Replay(original.old, original.new, onto, copy.new)
        result = read_or_raise(self.facts, replay)
        by_union = bool(result.conflicts) and self._has_union(onto)
        if by_union and read_or_raise(self.facts, MergeGives(replay)):
            return set(), set()
        known = {name for p in self.patches for f in p.files for name in (f.origin, f.change.path)}
        spans = [(original.old, original.new), (onto, copy.new)]
        # What either touches and neither counts is a fragment. Any other name is a file that moved.
        touched = {file.path for pair in spans for file in self.facts[FilesBetween(*pair)]}
        conflicts, differing = (
            set(paths) - (touched - known) for paths in (result.conflicts, result.differing)
        )
        return (conflicts if conflicts | differing <= known else None), differing

    def _has_union(self, commit: Sha) -> bool:
        return read_or_raise(self.facts, NamesUnion(commit))

    def _in_file(self, parts: list[_Part], differs: bool) -> _Unmatched:
        unpaired = dict.fromkeys(_unpaired(parts))
        excused = set(decide_filter(self._was_there, list(_by_lines(list(unpaired)))))
        if unmatched := _by_lines([part for part in unpaired if part not in excused]):
            return unmatched
        wrong = self._misplaced(parts, excused)
        # A move adds up to nothing, so it is only now that it turns out to need an excuse.
        if moved := decide_filter(self._was_there, [part for part in wrong if part in unpaired]):
            excused.update(moved)
            wrong = self._misplaced(parts, excused)
        if not wrong and not excused and (differs or self._replay_differs(parts)):
            wrong = parts
        return {part: [] for part in wrong}

    def _misplaced(self, parts: Sequence[_Part], excused: set[_Part]) -> list[_Part]:
        originals, copies = (
            list({part.piece.file: None for part in parts if part.is_copy is side})
            for side in (False, True)
        )
        if [file.change for file in originals] == [file.change for file in copies]:
            return []
        found = find_misplaced(self.facts, originals, copies, [part.piece for part in excused])
        places = {file: set(chain.from_iterable(spots)) for file, spots in found.items()}
        wrong = [part for part in parts if part.piece.file in places and part not in excused]
        return [p for p in wrong if p.piece.edit.new_start in places[p.piece.file]] or wrong

    def _replay_differs(self, parts: Sequence[_Part]) -> bool:
        """Git has the last word on a file that each side edits just once."""
        owners = sorted({part.owner for part in parts})
        if len(owners) != 2 or len({part.is_copy for part in parts}) != 2:
            return False
        original, copy = (self.patches[owner] for owner in owners)
        if copy.old is None or len({part.piece.file.change for part in parts}) == 1:
            return False
        result = read_or_raise(self.facts, Replay(original.old, original.new, copy.old, copy.new))
        return parts[0].path in result.differing

    def _was_there(self, part: _Part) -> bool:
        """Whether the copies' branch has it anyway, so that no copy could bring it."""
        places: list[Sha | None]
        if part.is_copy:
            change = self.spans[part.owner].change
            places = [] if change.merge_commit else [change.base]
        else:
            places = [span.start for span in self.spans[self.originals :]]
        versions = [self._version(part, commit) for commit in places if commit]
        return any(_holds(self.facts, version, part.piece) for version in versions)

    def _version(self, part: _Part, commit: Sha) -> TreeEntry | None:
        paths = (part.path, part.piece.file.origin)
        return next(filter(None, self.facts.all(FileAt(commit, path) for path in paths)), None)


def _holds(facts: Facts, version: TreeEntry | None, piece: Piece) -> bool:
    """Whether the version has the piece in its place, line for line."""
    if piece_state(facts, piece, version) is not PieceState.THERE:
        return False
    added = piece.edit.added
    if version is None or not added or version.object_id == piece.file.change.new_blob:
        return True
    made = [edit.added for edit in edits_at(piece, diff_from_old(facts, piece.file, version))]
    if piece.trivial:
        return sorted(added) in map(sorted, made)
    return _joined(added) in _joined(read_lines(facts, version.path, version.object_id))


def _joined(lines: Iterable[bytes]) -> bytes:
    return b"\n".join([b"", *lines, b""])


def _unpaired(parts: Sequence[_Part]) -> list[_Part]:
    """Without the hunks that the other side has word for word."""
    waiting: defaultdict[object, list[_Part]] = defaultdict(list)
    for part in parts:
        alike = waiting[frozenset(part.tally.items())]
        if alike and alike[0].is_copy != part.is_copy:
            alike.pop(0)
        else:
            alike.append(part)
    return [part for alike in waiting.values() for part in alike]


def _by_lines(parts: Sequence[_Part]) -> _Unmatched:
    """The hunks that hold what does not add up. A bracket is blamed only if no word explains it."""
    copies = (part.tally for part in parts if part.is_copy)
    rest = net_tally((part.tally for part in parts if not part.is_copy), copies)
    found = {part: tokens for part in parts if (tokens := part.unmatched(rest))}
    plain = {p for p, tokens in found.items() if significant_lines([token[2] for token in tokens])}
    explained = {token for part in plain for token in found[part]}
    return {p: ts for p, ts in found.items() if p in plain or not explained.issuperset(ts)}
