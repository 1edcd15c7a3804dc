"""The commands that a comment can give, as parsed values."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from rules.vocabulary import Declaration, Reference, RuleKind


class Priority(StrEnum):
    """How early a unit is placed in the queue."""

    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"


@dataclass(frozen=True, slots=True)
class Command:
    """The base of all commands."""


@dataclass(frozen=True, slots=True)
class DeclareCommand(Command):
    """Declares rules. `needs`, `twin`, `hold`, `landed` and their like all parse to this."""

    rules: tuple[Declaration, ...]


@dataclass(frozen=True, slots=True)
class ForgetCommand(Command):
    """Takes back the commanded rules that match."""

    subjects: tuple[Reference, ...] = ()
    """Empty: the pull request on which it is written."""
    kind: RuleKind | None = None
    """None: of any kind."""
    targets: tuple[Reference, ...] = ()
    """Empty: whatever they point at."""


@dataclass(frozen=True, slots=True)
class UnholdCommand(Command):
    """Lifts the commanded holds on pull requests."""

    subjects: tuple[Reference, ...] = ()
    """Empty: the pull request on which it is written."""


@dataclass(frozen=True, slots=True)
class OverrideCommand(Command):
    """Waives the findings that block a pull request now."""

    why: str


@dataclass(frozen=True, slots=True)
class ForgetOverrideCommand(Command):
    """Takes back the overrides of pull requests."""

    subjects: tuple[Reference, ...] = ()
    """Empty: the pull request on which it is written."""


@dataclass(frozen=True, slots=True)
class HelpCommand(Command):
    """Asks for the list of commands."""


@dataclass(frozen=True, slots=True)
class StatusCommand(Command):
    """Asks for the current status."""


@dataclass(frozen=True, slots=True)
class PortCommand(Command):
    """Asks the bot to open a twin in other channels."""

    targets: tuple[str, ...] = ()
    """Channels, or any other words, which may be branches."""


@dataclass(frozen=True, slots=True)
class RotateCommand(Command):
    """Retargets the open pull requests that a channel has left on its old branches."""

    channel: str | None = None
    old: str | None = None
    """The old branch's name. None: those that the bot has seen it leave."""


@dataclass(frozen=True, slots=True)
class SyncCommand(Command):
    """Asks the bot to bring into a channel the one that it promotes to."""

    channel: str | None = None


@dataclass(frozen=True, slots=True)
class RevertCommand(Command):
    """Asks the bot to take back a landed pull request, with its unit."""

    why: str = ""
    subject: Reference | None = None
    """None: the pull request on which it is written."""


@dataclass(frozen=True, slots=True)
class ResolveCommand(Command):
    """Asks the bot to resolve a conflict as another channel has."""

    subject: Reference | None = None
    """None: the pull request on which it is written, or every step of a plan."""
    channel: str | None = None
    """Where it conflicts."""


@dataclass(frozen=True, slots=True)
class AddCommand(Command):
    """Adds a pull request, with its unit, to the train."""

    with_needs: bool = False
    priority: Priority = Priority.NORMAL
    hotfix: bool = False
    head: str | None = None
    """Lower-case hex, perhaps abbreviated: the head that the commander has seen."""


@dataclass(frozen=True, slots=True)
class ForceCommand(Command):
    """Lands a pull request's unit without waiting for CI."""

    why: str


@dataclass(frozen=True, slots=True)
class CancelCommand(Command):
    """Takes a pull request or a plan off the train."""


@dataclass(frozen=True, slots=True)
class RetryCommand(Command):
    """Queues a pull request again after it left the train."""

    head: str | None = None


@dataclass(frozen=True, slots=True)
class TryCommand(Command):
    """Tests a pull request on the train without landing it."""

    with_needs: bool = False
    head: str | None = None


@dataclass(frozen=True, slots=True)
class FreezeCommand(Command):
    """Stops the train from landing in a channel."""

    why: str
    channel: str | None = None


@dataclass(frozen=True, slots=True)
class UnfreezeCommand(Command):
    """Ends a channel's freeze."""

    channel: str | None = None


@dataclass(frozen=True, slots=True)
class SignOffCommand(Command):
    """Gives a sign-off that a candidate or a plan waits for."""

    name: str
    """A gate of the train, or an item of a plan's checklist. It may hold spaces."""


@dataclass(frozen=True, slots=True)
class PlanCommand(Command):
    """Drafts a plan from an issue's prose."""

    channel: str | None = None


@dataclass(frozen=True, slots=True)
class AdoptCommand(Command):
    """Makes an issue's plan binding."""


@dataclass(frozen=True, slots=True)
class RunCommand(Command):
    """Queues the steps of a plan that have not landed."""


@dataclass(frozen=True, slots=True)
class AuditCommand(Command):
    """Asks for a channel's audit."""

    channel: str | None = None
    since: date | None = None
    """From which day a change is new. None: since the last release."""


@dataclass(frozen=True, slots=True)
class ReleaseCommand(Command):
    """Tags a channel's tips, and publishes a release in each repository."""

    channel: str
    tag: str


@dataclass(frozen=True, slots=True)
class NoteCommand(Command):
    """Attaches a note to a change, for the audit to show."""

    text: str
    subject: Reference | None = None
    """None: the pull request on which it is written, or in an issue, no single change."""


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
    return isinstance(command, CancelCommand | FreezeCommand | ForgetOverrideCommand)


def would_undo(earlier: Command, later: Command) -> bool:
    """Whether `later` could lose its force if the two ran in the wrong order."""
    match earlier:
        case AddCommand() | ForceCommand() | RetryCommand() | RunCommand():
            return isinstance(later, CancelCommand)
        case OverrideCommand() if isinstance(later, ForgetOverrideCommand):
            return True
        case UnholdCommand() | ForgetCommand() | OverrideCommand():
            return isinstance(later, DeclareCommand) and is_restriction(later)
        case UnfreezeCommand():
            return isinstance(later, FreezeCommand)
    return False
