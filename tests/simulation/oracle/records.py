"""The kinds of event that the journal keeps. `at` is a position in its moments."""

from dataclasses import dataclass

from tests.simulation.oracle.truth import Files, Rule


@dataclass(frozen=True)
class Move:
    """The bot moved a channel's branch, from moment `at - 1` to `at`."""

    at: int
    branch: tuple[str, str]
    forced: bool
    steps: tuple[Files, ...]
    """The old tip, then each new commit on the branch's own line."""
    merges: tuple[bool, ...]
    """Whether each of those is a merge commit."""


@dataclass(frozen=True)
class Push:
    """The bot pushed a candidate."""

    at: int
    repo: str
    name: str
    files: Files


@dataclass(frozen=True)
class Run:
    """A result on a candidate."""

    at: int
    repo: str
    candidate: str
    commit: str
    files: Files
    changed: frozenset[str]
    """The paths in the diff by which CI picks its jobs."""
    check: str
    conclusion: str
    by_ci: bool


@dataclass(frozen=True)
class Read:
    at: int
    path: str
    shows: int | None = None
    """For a stale answer, the moment that it showed."""


@dataclass(frozen=True)
class Said:
    at: int
    ref: str
    marker: str
    text: str

    @property
    def by_policy(self):
        return self.marker.startswith("train-policy-")


@dataclass(frozen=True)
class Command:
    """A request: by a comment, the label, the button or a policy."""

    at: int
    id: int
    ref: str
    words: str
    by: str
    reply_opens: str = ""
    """How the reply must begin, where the story alone decides that."""
    kind: str = "comment"
    head: str = ""
    """The one that a label or a press was for."""

    @property
    def is_force(self):
        return self.words.startswith("force ")


@dataclass(frozen=True)
class Result:
    """Of `ci` on a channel's tip."""

    at: int
    commit: str
    conclusion: str


@dataclass(frozen=True)
class Tag:
    """The bot made, moved or deleted it."""

    at: int
    repo: str
    name: str
    commit: str
    is_new: bool


@dataclass(eq=False)
class Override:
    id: int
    """Of its comment."""
    ref: str
    head: str
    holds: frozenset[Rule]
    stands: bool = True
    """Until it is declined or forgotten."""


@dataclass(eq=False)
class Press:
    ref: str
    by: str
    head: str
    delivery: object
    at: int | None = None
    """When its webhook was sent, as it counts from then."""
