"""What a comment can ask for."""

from dataclasses import dataclass
from enum import StrEnum

from rules.vocabulary import Declaration, Kind, Reference


class Priority(StrEnum):
    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"


@dataclass(frozen=True, slots=True)
class Declare:
    """Any command of the rules' vocabulary, `hold` and `landed` included."""

    rules: tuple[Declaration, ...]


@dataclass(frozen=True, slots=True)
class Forget:
    """Takes back the commanded rules that match."""

    subjects: tuple[Reference, ...] = ()
    """Empty: the pull request on which it is written."""
    kind: Kind | None = None
    """None: of any kind."""
    targets: tuple[Reference, ...] = ()
    """Empty: whatever they point at."""


@dataclass(frozen=True, slots=True)
class Unhold:
    subjects: tuple[Reference, ...] = ()
    """Empty: the pull request on which it is written."""


@dataclass(frozen=True, slots=True)
class Override:
    why: str


@dataclass(frozen=True, slots=True)
class Help:
    pass


@dataclass(frozen=True, slots=True)
class Status:
    pass


@dataclass(frozen=True, slots=True)
class Port:
    channel: str | None = None


@dataclass(frozen=True, slots=True)
class Add:
    with_needs: bool = False
    priority: Priority = Priority.NORMAL
    hotfix: bool = False
    head: str | None = None
    """Lower-case hex, perhaps abbreviated: the head that the commander has seen."""


@dataclass(frozen=True, slots=True)
class Cancel:
    pass


@dataclass(frozen=True, slots=True)
class Retry:
    head: str | None = None


@dataclass(frozen=True, slots=True)
class Try:
    with_needs: bool = False
    head: str | None = None


@dataclass(frozen=True, slots=True)
class Freeze:
    why: str
    channel: str | None = None


@dataclass(frozen=True, slots=True)
class Unfreeze:
    channel: str | None = None


@dataclass(frozen=True, slots=True)
class SignOff:
    name: str
    """A gate of the train, or an item of a plan's checklist. It may hold spaces."""


@dataclass(frozen=True, slots=True)
class DraftPlan:
    channel: str | None = None


@dataclass(frozen=True, slots=True)
class Adopt:
    pass


@dataclass(frozen=True, slots=True)
class Run:
    pass


@dataclass(frozen=True, slots=True)
class Audit:
    channel: str | None = None


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    subject: Reference | None = None
    """None: the pull request on which it is written."""


Command = (
    Declare
    | Forget
    | Unhold
    | Override
    | Help
    | Status
    | Port
    | Add
    | Cancel
    | Retry
    | Try
    | Freeze
    | Unfreeze
    | SignOff
    | DraftPlan
    | Adopt
    | Run
    | Audit
    | Note
)
