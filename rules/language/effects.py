"""What kind of effect each command has."""

from rules.language import commands
from rules.language.commands import Command
from rules.vocabulary import Kind

_RESTRICTING = (Kind.HOLD, Kind.NEEDS, Kind.AFTER, Kind.TAKE_WITH, Kind.SUPERSEDES)


def restricts(command: Command) -> bool:
    """Whether it keeps something from landing."""
    if isinstance(command, commands.Declare):
        return all(rule.kind in _RESTRICTING for rule in command.rules)
    return isinstance(command, commands.Cancel | commands.Freeze)


def would_undo(earlier: Command, later: Command) -> bool:
    """Whether `later` could lose its force if the two ran in the wrong order."""
    match earlier:
        case commands.Add() | commands.Retry() | commands.Run():
            return isinstance(later, commands.Cancel)
        case commands.Unhold() | commands.Forget() | commands.Override():
            return isinstance(later, commands.Declare) and restricts(later)
        case commands.Unfreeze():
            return isinstance(later, commands.Freeze)
    return False
