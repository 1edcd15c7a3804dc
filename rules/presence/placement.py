"""Checks that two sides put the same lines in the same places, when a replay cannot tell.

The file is cut at its landmarks: the lines that every version has just once, and that no side
edits. The stretch beside each landmark is compared on its own, so it may have moved in the file.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, compress, count

from rules.content import FileChange
from rules.facts import Facts, decide_each
from rules.presence.patches import FilePatch, Piece, PieceKind, read_diff
from rules.presence.reapply import Lines, Rewrite, apply_edits, rewrites_agree

_START = b"\n\n"
"""The landmark before the first line. No line reads so."""

_Spots = dict[FilePatch, list[range]]


def find_misplaced(
    facts: Facts,
    ours: Sequence[FilePatch],
    theirs: Sequence[FilePatch],
    excused: Collection[Piece] = (),
) -> _Spots:
    """Where the sides' patches of one file disagree: lines of each patch's new version.

    The `excused` pieces are taken to have been there before.
    """
    files = [file for file in (*ours, *theirs) if file.diff.edits]
    rewrites = dict(decide_each(lambda file: (file, _rewrite(facts, file, excused)), files))
    edited = (file.diff.added | file.diff.removed for file in files)
    landmarks = _landmarks(rewrites.values()).difference(*edited)
    found = _disagreeing(rewrites, ours, landmarks)
    # Lines at the edge of code that has moved may have gone with the landmark after them.
    backwards = {file: Rewrite(old[::-1], new[::-1]) for file, (old, new) in rewrites.items()}
    return found if found and _disagreeing(backwards, ours, landmarks) else {}


def read_lines(facts: Facts, path: str, blob: str | None) -> Lines:
    whole = read_diff(facts, FileChange(path, None, blob, None, None))
    return tuple(chain.from_iterable(edit.added for edit in whole.edits))


def _rewrite(facts: Facts, file: FilePatch, excused: Collection[Piece]) -> Rewrite:
    old = read_lines(facts, file.origin, file.change.old_blob)
    new = apply_edits(old, file.diff.edits)
    own = [piece for piece in excused if piece.file is file]
    if any(piece.kind is PieceKind.WHOLE for piece in own):
        return Rewrite(new, new)
    edits = sorted(piece.edit for piece in own if piece.kind is PieceKind.LINES)
    return Rewrite(apply_edits(old, edits), new)


def _landmarks(rewrites: Collection[Rewrite]) -> set[bytes]:
    once = [
        {line for line, times in Counter(text).items() if times == 1}
        for text in set(chain.from_iterable(rewrites))
    ]
    return set.intersection(*once) if once else set()


def _disagreeing(
    rewrites: dict[FilePatch, Rewrite], ours: Collection[FilePatch], landmarks: set[bytes]
) -> _Spots:
    edited: defaultdict[bytes, dict[FilePatch, Rewrite]] = defaultdict(dict)
    places: dict[tuple[bytes, FilePatch], range] = {}
    for file, (old, new) in rewrites.items():
        before = dict(_stretches(old, landmarks))
        for landmark, after in _stretches(new, landmarks):
            if (was := old[before[landmark]]) != (now := new[after]):
                edited[landmark][file] = Rewrite(was, now)
                places[landmark, file] = range(after.start, after.stop + 1)
    found: _Spots = {}
    for landmark, stretches in edited.items():
        own = [stretch for file, stretch in stretches.items() if file in ours]
        other = [stretch for file, stretch in stretches.items() if file not in ours]
        if not rewrites_agree(own, other):
            shared = set(own).intersection(other)
            for file in [file for file in stretches if stretches[file] not in shared] or stretches:
                found.setdefault(file, []).append(places[landmark, file])
    return found


def _stretches(text: Lines, landmarks: set[bytes]) -> Iterable[tuple[bytes, slice]]:
    """Each landmark, with the lines up to the next."""
    found = list(map(landmarks.__contains__, text))
    starts, ends = compress(count(1), found), compress(count(), found)
    spans = map(slice, chain([0], starts), chain(ends, [len(text)]))
    return zip(chain([_START], compress(text, found)), spans, strict=True)
