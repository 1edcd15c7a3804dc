"""Every command, declared once. Parsing, access checks, help and the docs all follow this."""

import re
from dataclasses import dataclass
from enum import StrEnum

from rules.language import commands, parsers
from rules.language.parsers import CommandParser, no_arguments, optional_channel, options
from rules.vocabulary import RuleKind

PREFIX = "/merge-train"


class HelpTopic(StrEnum):
    """A section of the help reply."""

    RULES = "rules"
    TRAIN = "train"
    RELEASES = "releases"
    QUESTIONS = "questions"


@dataclass(frozen=True, slots=True)
class CommandSyntax:
    """One command's name, usage, parser and required access."""

    name: str
    arguments: str
    example: str
    """What follows the prefix."""
    parse: CommandParser
    needs_write: bool = True
    takes_subject: bool = False
    """Whether references may stand before its name, to say which changes it is about."""
    kind: RuleKind | None = None
    aliases: tuple[str, ...] = ()


def _rule(kind: RuleKind, name: str, arguments: str, example: str, *aliases: str) -> CommandSyntax:
    special = {RuleKind.TAKE_WITH: parsers.take, RuleKind.HOLD: parsers.hold}
    parse = special.get(kind) or parsers.rule(kind)
    return CommandSyntax(name, arguments, example, parse, True, True, kind, aliases)


def _rule_named(text: str) -> tuple[RuleKind | None, str]:
    syntax, rest = split_command_name(text)
    return (syntax.kind if syntax else None), rest


_forget = parsers.forget(_rule_named)
ADD = CommandSyntax(
    "add",
    "[with-needs] [priority=low|normal|high] [hotfix] [SHA]",
    "add with-needs priority=high",
    options(commands.AddCommand, "with-needs", "priority", "hotfix"),
)
_RULES = (
    _rule(RuleKind.NEEDS, "needs", "PRS", "needs b12x#454", "depends-on"),
    _rule(RuleKind.AFTER, "after", "PRS", "after #97 in beta"),
    _rule(RuleKind.TAKE_WITH, "take", "[PRS] with PRS", "take #950 with #928"),
    _rule(RuleKind.TWINS, "twin", "PRS", "twin #962 (adapted: older API)", "twins"),
    _rule(RuleKind.SUPERSEDES, "supersedes", "PRS", "supersedes #105-107"),
    _rule(RuleKind.INCLUDES, "includes", "PRS", "includes #829"),
    _rule(RuleKind.PAIRS_WITH, "pairs-with", "PRS", "pairs-with docker#116"),
    _rule(RuleKind.HOLD, "hold", "[WHY]", "hold until the benchmarks are in"),
    CommandSyntax("unhold", "", "unhold", parsers.unhold, takes_subject=True),
    _rule(RuleKind.LANDED_AS, "landed", "SHA", "landed 4bacd509", "landed-as"),
    CommandSyntax("override", "WHY", "override the fragment was never released", parsers.override),
    CommandSyntax(
        "forget", "[RULE|override]", "forget needs b12x#454", _forget, takes_subject=True
    ),
)
_TRAIN = (
    ADD,
    CommandSyntax("cancel", "", "cancel", no_arguments(commands.CancelCommand())),
    CommandSyntax("retry", "[SHA]", "retry", options(commands.RetryCommand)),
    CommandSyntax("try", "[with-needs] [SHA]", "try", options(commands.TryCommand, "with-needs")),
    CommandSyntax("force", "WHY", "force CI is down, and this ends the outage", parsers.force),
    CommandSyntax("freeze", "[CHANNEL] WHY", "freeze beta cutting a release", parsers.freeze),
    CommandSyntax(
        "unfreeze", "[CHANNEL]", "unfreeze beta", optional_channel(commands.UnfreezeCommand)
    ),
    CommandSyntax("sign-off", "NAME [CANDIDATE]", "sign-off gpu", parsers.sign_off),
)
_RELEASES = (
    CommandSyntax("port", "[CHANNELS]", "port canonical", parsers.port),
    CommandSyntax("rotate", "[CHANNEL] [from BRANCH]", "rotate beta", parsers.rotate),
    CommandSyntax("sync", "[CHANNEL]", "sync beta", optional_channel(commands.SyncCommand)),
    CommandSyntax("revert", "[WHY]", "revert it drops replies", parsers.revert, takes_subject=True),
    CommandSyntax("resolve", "[PR] [CHANNEL]", "resolve #962", parsers.resolve, takes_subject=True),
    CommandSyntax("plan", "[CHANNEL]", "plan", optional_channel(commands.PlanCommand)),
    CommandSyntax("adopt", "", "adopt", no_arguments(commands.AdoptCommand())),
    CommandSyntax("run", "", "run", no_arguments(commands.RunCommand())),
    CommandSyntax("audit", "[CHANNEL] [since DATE]", "audit beta since 2026-03-31", parsers.audit),
    CommandSyntax(
        "note",
        "[PR] TEXT",
        "note #982 waits for a second benchmark",
        parsers.note,
        takes_subject=True,
    ),
    CommandSyntax("release", "CHANNEL TAG", "release canonical v1.4.0", parsers.release),
)
_QUESTIONS = (
    CommandSyntax("status", "", "status", no_arguments(commands.StatusCommand()), False),
    CommandSyntax("help", "", "help", lambda _: commands.HelpCommand(), False),
)
BY_TOPIC = {
    HelpTopic.RULES: _RULES,
    HelpTopic.TRAIN: _TRAIN,
    HelpTopic.RELEASES: _RELEASES,
    HelpTopic.QUESTIONS: _QUESTIONS,
}
SYNTAXES = tuple(syntax for topic in BY_TOPIC.values() for syntax in topic)
BY_NAME = {name: syntax for syntax in SYNTAXES for name in (syntax.name, *syntax.aliases)}

_NAME = re.compile(
    "(?:--)?("
    + "|".join(name.replace("-", "[-_ ]?") for name in sorted(BY_NAME, key=len, reverse=True))
    + r")(?:(?<=take)[-_](?=with)|:? |[:.!]?$|(?=#))",
    re.I | re.ASCII,
)
_BY_LETTERS = {name.replace("-", ""): syntax for name, syntax in BY_NAME.items()}


def split_command_name(text: str) -> tuple[CommandSyntax | None, str]:
    """Split a single-spaced text into the command that it starts with, and its arguments."""
    found = _NAME.match(text)
    if found is None:
        return None, text
    return _BY_LETTERS[re.sub("[-_ ]", "", found[1].lower())], text[found.end() :]
