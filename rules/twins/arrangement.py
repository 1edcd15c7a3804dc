"""What sums of lines cannot see: the same lines in another order, or in each other's places."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from itertools import chain

from rules.asking import Facts
from rules.content import FileChange, TreeEntry
from rules.presence.patches import Aspect, FilePatch, Piece, diff_of
from rules.presence.standing import Standing, drift, edits_at, standing_of

_Lines = tuple[bytes, ...]


def end_apart(ours: Iterable[FilePatch], theirs: Iterable[FilePatch]) -> bool:
    """Both sides take the file from one version, and leave it as two."""
    (start, end), (other_start, other_end) = _ends(ours), _ends(theirs)
    return (
        len(start) == len(end) == len(other_end) == 1 and start == other_start and end != other_end
    )


def _ends(files: Iterable[FilePatch]) -> tuple[set[str | None], set[str | None]]:
    """Versions that one member leaves and the next takes up cancel out."""
    net: Counter[str | None] = Counter()
    for file in files:
        net[file.change.old_blob] -= 1
        net[file.change.new_blob] += 1
    return set(-net), set(+net)


def reordered(
    facts: Facts, ours: Sequence[Piece], theirs: Sequence[Piece], mended: Set[bytes]
) -> list[Piece]:
    """Our pieces whose lines the other side adds in another order.

    `mended` lines are removed by some member, so where they end up is not for one piece to say.
    """
    our_runs, their_runs = ({piece.edit.added for piece in side} for side in (ours, theirs))
    unmatched = [piece for piece in theirs if piece.edit.added not in our_runs]
    gains: dict[FilePatch, Counter[bytes]] = {}
    for piece in unmatched:
        gains.setdefault(piece.file, Counter()).update(piece.edit.added)

    shuffles = {tuple(sorted(piece.edit.added)) for piece in unmatched}

    def is_reordered(piece: Piece) -> bool:
        if tuple(sorted(piece.edit.added)) in shuffles and mended.isdisjoint(piece.edit.added):
            return True
        counts = Counter(piece.edit.added)
        for file, gained in gains.items():
            shared = {
                line for line, n in counts.items() if gained[line] >= n and line not in mended
            }
            run = [line for line in piece.edit.added if line in shared]
            if len(shared) > 1 and not _in_order(run, _text(facts, file)):
                return True
        return False

    return [
        piece
        for piece in ours
        if piece.edit.added not in their_runs and is_reordered(piece)
        if not any(_slid(facts, piece, other) for other in unmatched)
    ]


def _text(facts: Facts, file: FilePatch) -> _Lines:
    """Every line of the file after the change."""
    made = file.change
    whole = diff_of(facts, FileChange(made.path, None, made.new_blob, None, made.new_mode))
    return tuple(chain.from_iterable(edit.added for edit in whole.edits))


def _in_order(run: Iterable[bytes], text: _Lines) -> bool:
    rest = iter(text)
    return all(line in rest for line in run)


def _slid(facts: Facts, one: Piece, other: Piece) -> bool:
    """Git may cut one insertion in two ways, where it begins as its neighbour does."""
    return sorted(one.edit.added) == sorted(other.edit.added) and any(
        _joined(piece.edit.added) in _joined(_text(facts, host.file))
        for piece, host in ((one, other), (other, one))
    )


def _joined(lines: _Lines) -> bytes:
    return b"\n".join([b"", *lines, b""])


def traded(facts: Facts, pieces: Sequence[Piece], versions: Sequence[TreeEntry]) -> list[Piece]:
    """The pieces that no version has in place, and whose place holds another such piece."""
    astray = [
        piece
        for piece in pieces
        if piece.aspect is Aspect.LINES and piece.added and not piece.trivial
        if all(standing_of(facts, piece, v) in (Standing.OLD, Standing.EDITED) for v in versions)
    ]

    def is_taken(piece: Piece) -> bool:
        edits = (e for v in versions for e in edits_at(piece, drift(facts, piece.file, v)))
        gained = {line for edit in edits for line in edit.added}
        return any(other.added != piece.added and other.added <= gained for other in astray)

    return list(filter(is_taken, astray))
