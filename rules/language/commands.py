"""What a comment can ask for."""

from dataclasses import dataclass
from enum import StrEnum

from rules.vocabulary import Declaration, Reference, RuleKind


class Priority(StrEnum):
    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"


@dataclass(frozen=True, slots=True)
class DeclareCommand:
    """Any command of the rules' vocabulary, `hold` and `landed` included."""

    rules: tuple[Declaration, ...]


@dataclass(frozen=True, slots=True)
class ForgetCommand:
    """Takes back the commanded rules that match."""

    subjects: tuple[Reference, ...] = ()
    """Empty: the pull request on which it is written."""
    kind: RuleKind | None = None
    """None: of any kind."""
    targets: tuple[Reference, ...] = ()
    """Empty: whatever they point at."""


@dataclass(frozen=True, slots=True)
class UnholdCommand:
    subjects: tuple[Reference, ...] = ()
    """Empty: the pull request on which it is written."""


@dataclass(frozen=True, slots=True)
class OverrideCommand:
    why: str


@dataclass(frozen=True, slots=True)
class HelpCommand:
    pass


@dataclass(frozen=True, slots=True)
class StatusCommand:
    pass


@dataclass(frozen=True, slots=True)
class PortCommand:
    channel: str | None = None


@dataclass(frozen=True, slots=True)
class AddCommand:
    with_needs: bool = False
    priority: Priority = Priority.NORMAL
    hotfix: bool = False
    head: str | None = None
    """Lower-case hex, perhaps abbreviated: the head that the commander has seen."""


@dataclass(frozen=True, slots=True)
class CancelCommand:
    pass


@dataclass(frozen=True, slots=True)
class RetryCommand:
    head: str | None = None


@dataclass(frozen=True, slots=True)
class TryCommand:
    with_needs: bool = False
    head: str | None = None


@dataclass(frozen=True, slots=True)
class FreezeCommand:
    why: str
    channel: str | None = None


@dataclass(frozen=True, slots=True)
class UnfreezeCommand:
    channel: str | None = None


@dataclass(frozen=True, slots=True)
class SignOffCommand:
    name: str
    """A gate of the train, or an item of a plan's checklist. It may hold spaces."""


@dataclass(frozen=True, slots=True)
class PlanCommand:
    channel: str | None = None


@dataclass(frozen=True, slots=True)
class AdoptCommand:
    pass


@dataclass(frozen=True, slots=True)
class RunCommand:
    pass


@dataclass(frozen=True, slots=True)
class AuditCommand:
    channel: str | None = None


@dataclass(frozen=True, slots=True)
class NoteCommand:
    text: str
    subject: Reference | None = None
    """None: the pull request on which it is written."""


Command = (
    DeclareCommand
    | ForgetCommand
    | UnholdCommand
    | OverrideCommand
    | HelpCommand
    | StatusCommand
    | PortCommand
    | AddCommand
    | CancelCommand
    | RetryCommand
    | TryCommand
    | FreezeCommand
    | UnfreezeCommand
    | SignOffCommand
    | PlanCommand
    | AdoptCommand
    | RunCommand
    | AuditCommand
    | NoteCommand
)


_RESTRICTING = (
    RuleKind.HOLD,
    RuleKind.NEEDS,
    RuleKind.AFTER,
    RuleKind.TAKE_WITH,
    RuleKind.SUPERSEDES,
)


def is_restriction(command: Command) -> bool:
    """Whether it keeps something from landing."""
    if isinstance(command, DeclareCommand):
        return all(rule.kind in _RESTRICTING for rule in command.rules)
    return isinstance(command, CancelCommand | FreezeCommand)


def would_undo(earlier: Command, later: Command) -> bool:
    """Whether `later` could lose its force if the two ran in the wrong order."""
    match earlier:
        case AddCommand() | RetryCommand() | RunCommand():
            return isinstance(later, CancelCommand)
        case UnholdCommand() | ForgetCommand() | OverrideCommand():
            return isinstance(later, DeclareCommand) and is_restriction(later)
        case UnfreezeCommand():
            return isinstance(later, FreezeCommand)
    return False
