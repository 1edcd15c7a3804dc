"""Every command, declared once. Parsing, access checks, help and the docs all follow this."""

import re
from dataclasses import dataclass
from enum import StrEnum

from rules.language import arguments as read
from rules.language import commands
from rules.vocabulary import Kind

PREFIX = "/merge-train"


class Topic(StrEnum):
    RULES = "rules"
    TRAIN = "train"
    RELEASES = "releases"
    QUESTIONS = "questions"


@dataclass(frozen=True, slots=True)
class Syntax:
    name: str
    arguments: str
    example: str
    """What follows the prefix."""
    topic: Topic
    read: read.Reader
    needs_write: bool = True
    takes_subject: bool = False
    """Whether references may stand before its name, to say which changes it is about."""
    kind: Kind | None = None
    aliases: tuple[str, ...] = ()


def _rule(
    kind: Kind,
    name: str,
    arguments: str,
    example: str,
    *aliases: str,
    reader: read.Reader | None = None,
) -> Syntax:
    reader = reader or read.rule(kind)
    return Syntax(name, arguments, example, Topic.RULES, reader, True, True, kind, aliases)


def _rule_named(text: str) -> tuple[Kind | None, str]:
    syntax, rest = take_name(text)
    return (syntax.kind if syntax else None), rest


ADD = Syntax(
    "add",
    "[with-needs] [priority=low|normal|high] [hotfix] [SHA]",
    "add with-needs priority=high",
    Topic.TRAIN,
    read.options(commands.Add, "with-needs", "priority", "hotfix"),
)

SYNTAXES = (
    _rule(Kind.NEEDS, "needs", "PRS", "needs b12x#454", "depends-on"),
    _rule(Kind.AFTER, "after", "PRS", "after #97 in beta"),
    _rule(Kind.TAKE_WITH, "take", "[PRS] with PRS", "take #950 with #928", reader=read.take),
    _rule(Kind.TWINS, "twin", "PRS", "twin #962 (adapted: older API)", "twins"),
    _rule(Kind.SUPERSEDES, "supersedes", "PRS", "supersedes #105-107"),
    _rule(Kind.INCLUDES, "includes", "PRS", "includes #829"),
    _rule(Kind.PAIRS_WITH, "pairs-with", "PRS", "pairs-with docker#116"),
    _rule(Kind.HOLD, "hold", "[WHY]", "hold until the benchmarks are in", reader=read.hold),
    Syntax("unhold", "", "unhold", Topic.RULES, read.unhold, takes_subject=True),
    _rule(Kind.LANDED_AS, "landed", "SHA", "landed 4bacd509", "landed-as"),
    Syntax(
        "override", "WHY", "override the fragment was never released", Topic.RULES, read.override
    ),
    Syntax(
        "forget",
        "[RULE]",
        "forget needs b12x#454",
        Topic.RULES,
        read.forget(_rule_named),
        takes_subject=True,
    ),
    ADD,
    Syntax("cancel", "", "cancel", Topic.TRAIN, read.alone(commands.Cancel())),
    Syntax("retry", "[SHA]", "retry", Topic.TRAIN, read.options(commands.Retry)),
    Syntax(
        "try", "[with-needs] [SHA]", "try", Topic.TRAIN, read.options(commands.Try, "with-needs")
    ),
    Syntax("freeze", "[CHANNEL] WHY", "freeze beta cutting a release", Topic.TRAIN, read.freeze),
    Syntax(
        "unfreeze", "[CHANNEL]", "unfreeze beta", Topic.TRAIN, read.for_channel(commands.Unfreeze)
    ),
    Syntax("sign-off", "NAME [CANDIDATE]", "sign-off gpu", Topic.TRAIN, read.sign_off),
    Syntax("port", "[CHANNEL]", "port canonical", Topic.RELEASES, read.for_channel(commands.Port)),
    Syntax("plan", "[CHANNEL]", "plan", Topic.RELEASES, read.for_channel(commands.DraftPlan)),
    Syntax("adopt", "", "adopt", Topic.RELEASES, read.alone(commands.Adopt())),
    Syntax("run", "", "run", Topic.RELEASES, read.alone(commands.Run())),
    Syntax("audit", "[CHANNEL]", "audit beta", Topic.RELEASES, read.for_channel(commands.Audit)),
    Syntax(
        "note",
        "[PR] TEXT",
        "note #982 waits for a second benchmark",
        Topic.RELEASES,
        read.note,
        takes_subject=True,
    ),
    Syntax("status", "", "status", Topic.QUESTIONS, read.alone(commands.Status()), False),
    Syntax("help", "", "help", Topic.QUESTIONS, lambda _: commands.Help(), False),
)

BY_NAME = {name: syntax for syntax in SYNTAXES for name in (syntax.name, *syntax.aliases)}

_NAME = re.compile(
    "(?:--)?("
    + "|".join(name.replace("-", "[-_ ]?") for name in sorted(BY_NAME, key=len, reverse=True))
    + r")(?:(?<=take)[-_](?=with)|:? |[:.!]?$|(?=#))",
    re.I | re.ASCII,
)
_BY_LETTERS = {name.replace("-", ""): syntax for name, syntax in BY_NAME.items()}


def take_name(text: str) -> tuple[Syntax | None, str]:
    """The command that opens a squeezed text, and its arguments."""
    found = _NAME.match(text)
    if found is None:
        return None, text
    return _BY_LETTERS[re.sub("[-_ ]", "", found[1].lower())], text[found.end() :]
