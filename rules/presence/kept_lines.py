"""Tells that a piece still stands from the lines that later commits edit, with no diff to the tip.

A commit of the mainline made the piece. While no later one adds or removes some line of it, the
file has that line as often as that commit left it, and so the piece was not taken back.
"""

from propcache import cached_property

from rules.content import Evidence
from rules.facts import decide_filter
from rules.presence.evidence import LandingEvidence
from rules.presence.history_index import BINARY
from rules.presence.moved_hunks import is_one_of_many
from rules.presence.patches import Piece, PieceKind
from rules.presence.piece_states import FEW
from rules.presence.sought_change import SoughtChange

_MOST_UNREAD = 16
"""So many revisions of a file cost about as much to read as its diff to the tip."""


class KeptLines:
    """The lines of one landed change that no commit has edited since."""

    def __init__(self, sought: SoughtChange, landing: LandingEvidence) -> None:
        self._sought = sought
        self._branch = sought.branch
        self._landing = landing
        self._newer = self._branch.graph.newer_than(landing.commits[0])
        self._kept: dict[Piece, bool] = {}

    @cached_property
    def are_cheap(self) -> bool:
        """Whether they can tell, and other searches have read most of the files' histories."""
        files = self._sought.patch.files
        unread = ((self._branch.unread(file) & self._newer).bit_count() for file in files)
        return self._landed_as_it_is and sum(unread) <= _MOST_UNREAD * len(files)

    @cached_property
    def edited(self) -> list[Piece]:
        """The pieces that they do not keep."""
        return decide_filter(lambda piece: not self.keep(piece), self._sought.all_pieces)

    def keep(self, piece: Piece) -> bool:
        """Whether too many of its lines are left for the piece to have been taken back."""
        if piece not in self._kept:
            self._kept[piece] = self._landed_as_it_is and self._keep(piece)
        return self._kept[piece]

    def _keep(self, piece: Piece) -> bool:
        branch, file = self._branch, piece.file
        if piece.kind is not PieceKind.LINES or len(branch.names_of(file)) > 1:
            return False
        # What it only removes may come back in another file, with no edit of those lines here.
        if not (piece.added or piece.trivial or is_one_of_many(piece)):
            return False
        # A line that only moved may go back in a diff that shows its neighbours moving.
        lines = piece.added - file.diff.removed if piece.added else piece.removed - file.diff.added
        edited = branch.edited(file, self._newer, [BINARY, *lines])
        few = (len(piece.added) + len(piece.removed)) * FEW
        return BINARY not in edited and len(lines) - len(edited) > few

    @cached_property
    def _landed_as_it_is(self) -> bool:
        """Whether one commit of the mainline left the files with the very same edits."""
        sought, branch, commits = self._sought, self._branch, self._landing.commits
        if len(commits) > 1 or not branch.graph.on_mainline(commits[0], branch.tip):
            return False
        if self._landing.evidence is not Evidence.PICKED:
            return self._landing.evidence is Evidence.ANCESTOR
        landed = {file.change.path: file.balance for file in branch.patch(commits[0]).files}
        return landed == {file.change.path: file.balance for file in sought.patch.files}
