"""Every command, declared once. Parsing, access checks, help and the docs all follow this."""

import re
from dataclasses import dataclass
from enum import StrEnum

from rules.language import arguments as read
from rules.language import commands
from rules.vocabulary import RuleKind

PREFIX = "/merge-train"


class HelpTopic(StrEnum):
    RULES = "rules"
    TRAIN = "train"
    RELEASES = "releases"
    QUESTIONS = "questions"


@dataclass(frozen=True, slots=True)
class CommandSyntax:
    name: str
    arguments: str
    example: str
    """What follows the prefix."""
    topic: HelpTopic
    read: read.Reader
    needs_write: bool = True
    takes_subject: bool = False
    """Whether references may stand before its name, to say which changes it is about."""
    kind: RuleKind | None = None
    aliases: tuple[str, ...] = ()


def _rule(
    kind: RuleKind,
    name: str,
    arguments: str,
    example: str,
    *aliases: str,
    reader: read.Reader | None = None,
) -> CommandSyntax:
    reader = reader or read.rule(kind)
    return CommandSyntax(
        name, arguments, example, HelpTopic.RULES, reader, True, True, kind, aliases
    )


def _rule_named(text: str) -> tuple[RuleKind | None, str]:
    syntax, rest = split_command_name(text)
    return (syntax.kind if syntax else None), rest


ADD = CommandSyntax(
    "add",
    "[with-needs] [priority=low|normal|high] [hotfix] [SHA]",
    "add with-needs priority=high",
    HelpTopic.TRAIN,
    read.options(commands.AddCommand, "with-needs", "priority", "hotfix"),
)

SYNTAXES = (
    _rule(RuleKind.NEEDS, "needs", "PRS", "needs b12x#454", "depends-on"),
    _rule(RuleKind.AFTER, "after", "PRS", "after #97 in beta"),
    _rule(RuleKind.TAKE_WITH, "take", "[PRS] with PRS", "take #950 with #928", reader=read.take),
    _rule(RuleKind.TWINS, "twin", "PRS", "twin #962 (adapted: older API)", "twins"),
    _rule(RuleKind.SUPERSEDES, "supersedes", "PRS", "supersedes #105-107"),
    _rule(RuleKind.INCLUDES, "includes", "PRS", "includes #829"),
    _rule(RuleKind.PAIRS_WITH, "pairs-with", "PRS", "pairs-with docker#116"),
    _rule(RuleKind.HOLD, "hold", "[WHY]", "hold until the benchmarks are in", reader=read.hold),
    CommandSyntax("unhold", "", "unhold", HelpTopic.RULES, read.unhold, takes_subject=True),
    _rule(RuleKind.LANDED_AS, "landed", "SHA", "landed 4bacd509", "landed-as"),
    CommandSyntax(
        "override",
        "WHY",
        "override the fragment was never released",
        HelpTopic.RULES,
        read.override,
    ),
    CommandSyntax(
        "forget",
        "[RULE]",
        "forget needs b12x#454",
        HelpTopic.RULES,
        read.forget(_rule_named),
        takes_subject=True,
    ),
    ADD,
    CommandSyntax("cancel", "", "cancel", HelpTopic.TRAIN, read.alone(commands.CancelCommand())),
    CommandSyntax("retry", "[SHA]", "retry", HelpTopic.TRAIN, read.options(commands.RetryCommand)),
    CommandSyntax(
        "try",
        "[with-needs] [SHA]",
        "try",
        HelpTopic.TRAIN,
        read.options(commands.TryCommand, "with-needs"),
    ),
    CommandSyntax(
        "freeze", "[CHANNEL] WHY", "freeze beta cutting a release", HelpTopic.TRAIN, read.freeze
    ),
    CommandSyntax(
        "unfreeze",
        "[CHANNEL]",
        "unfreeze beta",
        HelpTopic.TRAIN,
        read.for_channel(commands.UnfreezeCommand),
    ),
    CommandSyntax("sign-off", "NAME [CANDIDATE]", "sign-off gpu", HelpTopic.TRAIN, read.sign_off),
    CommandSyntax(
        "port",
        "[CHANNEL]",
        "port canonical",
        HelpTopic.RELEASES,
        read.for_channel(commands.PortCommand),
    ),
    CommandSyntax(
        "plan", "[CHANNEL]", "plan", HelpTopic.RELEASES, read.for_channel(commands.PlanCommand)
    ),
    CommandSyntax("adopt", "", "adopt", HelpTopic.RELEASES, read.alone(commands.AdoptCommand())),
    CommandSyntax("run", "", "run", HelpTopic.RELEASES, read.alone(commands.RunCommand())),
    CommandSyntax(
        "audit",
        "[CHANNEL]",
        "audit beta",
        HelpTopic.RELEASES,
        read.for_channel(commands.AuditCommand),
    ),
    CommandSyntax(
        "note",
        "[PR] TEXT",
        "note #982 waits for a second benchmark",
        HelpTopic.RELEASES,
        read.note,
        takes_subject=True,
    ),
    CommandSyntax(
        "status", "", "status", HelpTopic.QUESTIONS, read.alone(commands.StatusCommand()), False
    ),
    CommandSyntax("help", "", "help", HelpTopic.QUESTIONS, lambda _: commands.HelpCommand(), False),
)

BY_NAME = {name: syntax for syntax in SYNTAXES for name in (syntax.name, *syntax.aliases)}

_NAME = re.compile(
    "(?:--)?("
    + "|".join(name.replace("-", "[-_ ]?") for name in sorted(BY_NAME, key=len, reverse=True))
    + r")(?:(?<=take)[-_](?=with)|:? |[:.!]?$|(?=#))",
    re.I | re.ASCII,
)
_BY_LETTERS = {name.replace("-", ""): syntax for name, syntax in BY_NAME.items()}


def split_command_name(text: str) -> tuple[CommandSyntax | None, str]:
    """The command that opens a squeezed text, and its arguments."""
    found = _NAME.match(text)
    if found is None:
        return None, text
    return _BY_LETTERS[re.sub("[-_ ]", "", found[1].lower())], text[found.end() :]
