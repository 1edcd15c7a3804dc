"""Finds and parses the commands in a comment or a review."""

import re
from dataclasses import dataclass, replace

from rules.language.clauses import MAX_REFERENCES
from rules.language.commands import Command, DeclareCommand
from rules.language.parsers import Arguments, split_references
from rules.language.prose import ProseLine, prose_lines
from rules.language.references import NameScope
from rules.language.syntax import ADD, BY_NAME, PREFIX, CommandSyntax, split_command_name
from rules.language.text import normalize_text
from rules.problems import ParseError, Problem, ProblemCode, closest_match

MAX_COMMANDS = 20

_SLASH_WORD = re.compile(r"^ *(/merge train|/m[\w-]{7,13})(?=[:.!,]?(?:\s|$))", re.I | re.M)
_ADD_OPTION = re.compile(
    r"(?:--)?(?:with[-_ ]needs|priority|hotfix|head=|sha=)|[@`]?[0-9a-f]{7}", re.I
)
_SLASH_LINE = re.compile(r"^[^\S\n]*/m", re.I | re.M)
_HIDDEN = re.compile(r"(?:<|~~|!\[).*")
_OTHER_BOTS_WORDS = {
    "merge": "add",
    "queue": "add",
    "land": "add",
    "r+": "add",
    "r-": "cancel",
    "remove": "cancel",
    "dequeue": "cancel",
    "stop": "cancel",
    "requires": "needs",
    "block": "hold",
    "backport": "port",
    "cherry-pick": "port",
    "thaw": "unfreeze",
    "with-needs": "add with-needs",
    "hotfix": "add hotfix",
}


@dataclass(frozen=True, slots=True)
class ParsedCommand:
    """One command, with the line of the comment that gave it."""

    name: str
    command: Command
    line: int
    text: str
    """The whole line, for a reply to quote."""
    needs_write: bool


@dataclass(frozen=True, slots=True)
class ParsedComment:
    """A comment's commands or its problems, never both: a bad `needs` must not let `add` run."""

    requests: tuple[ParsedCommand, ...] = ()
    problems: tuple[Problem, ...] = ()


def may_contain_command(body: str) -> bool:
    """A quick test that parses no Markdown, and errs towards yes."""
    return "/" in body and _SLASH_LINE.search(normalize_text(body)) is not None


def command_lines(body: str) -> list[str]:
    """The lines that give commands, as typed, so that each parses the same on its own."""
    try:
        return [typed.strip() for _, typed in _command_lines(body)]
    except ParseError:
        return []


def contains_command(body: str) -> bool:
    """Whether a comment calls for an answer. Only one that may is parsed as Markdown."""
    try:
        return bool(_command_lines(body))
    except ParseError:
        return True


def parse_comment(body: str, scope: NameScope) -> ParsedComment:
    try:
        lines = _command_lines(body)
    except ParseError as error:
        return ParsedComment(problems=(error.problem,))
    if len(lines) > MAX_COMMANDS:
        number = lines[MAX_COMMANDS][0].number
        excess = Problem(ProblemCode.TOO_MANY_COMMANDS, number, limit=MAX_COMMANDS)
        return ParsedComment(problems=(excess,))
    requests, problems = [], []
    for line, typed in lines:
        try:
            requests.append(_parse_line(line, typed, scope))
        except ParseError as error:
            problems.append(replace(error.problem, line=line.number))
    declared = [each.command for each in requests if isinstance(each.command, DeclareCommand)]
    if sum(len(each.rules) for each in declared) > MAX_REFERENCES:
        problems.append(Problem(ProblemCode.TOO_MANY_RULES, limit=MAX_REFERENCES))
    return ParsedComment(problems=tuple(problems)) if problems else ParsedComment(tuple(requests))


def _has_prefix(text: str) -> bool:
    found = _SLASH_WORD.match(text.lstrip())
    return found is not None and bool(closest_match(found[1], [PREFIX], cutoff=0.85))


def _command_lines(body: str) -> list[tuple[ProseLine, str]]:
    """Each command's line, parsed and as typed. None in a list, table, heading or link counts."""
    numbered = enumerate(normalize_text(body).split("\n"), 1)
    typed = {number: text for number, text in numbered if _has_prefix(text)}
    if not typed:
        return []
    return [
        (line, typed.pop(line.number))
        for line in prose_lines(body)
        if line.number in typed and _has_prefix(line.text)
    ]


def _parse_line(line: ProseLine, typed: str, scope: NameScope) -> ParsedCommand:
    prefix = _SLASH_WORD.match(line.text)
    assert prefix is not None
    if prefix[1].lower() != PREFIX:
        raise ParseError(Problem(ProblemCode.UNKNOWN_COMMAND, found=prefix[1], suggestion=PREFIX))
    syntax, arguments = _split_command(line.text[prefix.end() :].lstrip(":.!, "), scope)
    try:
        # Markdown hides `<command>`, and what is left would be a bare `add` or `forget`.
        if syntax.needs_write and not arguments.text and (hidden := _HIDDEN.search(typed)):
            raise ParseError(Problem(ProblemCode.BAD_ARGUMENT, found=hidden[0]))
        command = syntax.parse(arguments)
    except ParseError as error:
        raise ParseError(replace(error.problem, key=f"{PREFIX} {syntax.name}")) from None
    if isinstance(command, DeclareCommand):
        command = DeclareCommand(tuple(replace(rule, line=line.number) for rule in command.rules))
    return ParsedCommand(syntax.name, command, line.number, line.text, syntax.needs_write)


def _split_command(text: str, scope: NameScope) -> tuple[CommandSyntax, Arguments]:
    syntax, rest = split_command_name(text)
    if syntax:
        return syntax, Arguments(rest, scope)
    subjects, after = split_references(text, scope)
    syntax, rest = split_command_name(after)
    if syntax and syntax.takes_subject:
        return syntax, Arguments(rest, scope, subjects)
    if not text or (_ADD_OPTION.match(text) and not syntax):
        return ADD, Arguments(text, scope)
    if subjects and (syntax or not after):
        key = f"{PREFIX} {(syntax or ADD).name}"
        raise ParseError(Problem(ProblemCode.BAD_ARGUMENT, key=key, found=str(subjects[0])))
    word = after.partition(" ")[0]
    meant = closest_match(word, [*BY_NAME, *_OTHER_BOTS_WORDS])
    meant = BY_NAME[meant].name if meant in BY_NAME else _OTHER_BOTS_WORDS.get(meant, "")
    suggestion = f"{PREFIX} {meant}" if meant else ""
    raise ParseError(Problem(ProblemCode.UNKNOWN_COMMAND, found=word, suggestion=suggestion))
