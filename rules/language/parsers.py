"""Parsers for each command's arguments. All of them raise `ParseError`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rules.language import clauses, commands
from rules.language.commands import Command, Priority
from rules.language.dates import parse_date
from rules.language.references import SHA, NameScope
from rules.problems import ParseError, Problem, ProblemCode, closest_match, unknown_choice
from rules.vocabulary import Reference, RuleKind

_WITH = re.compile(r"(?:together )?with\b ?", re.I)
_HEAD = re.compile(rf"(?:head=|sha=|@)?({SHA})")
_PRIORITY = re.compile(r"priority ?[=: ] ?", re.I)
_SINCE = re.compile(r"(?:^| )since[ =](.+)", re.I)
_OVERRIDE = re.compile(r"(?:the )?overrides?\b(?: on\b)? ?", re.I)
_MOST_TARGETS = 20
_ROTATE = re.compile(r"(?!from$)(\S*?)(?:(?:^| )from (\S+))?", re.I)
_PREPOSITION = re.compile(r"(?:in|to|into|for) ", re.I)


@dataclass(frozen=True, slots=True)
class Arguments:
    """The text after a command's name, with what is needed to parse it."""

    text: str
    scope: NameScope
    subjects: tuple[Reference, ...] = ()
    """The references before the command's name, as in `#961 needs b12x#454`."""


CommandParser = Callable[[Arguments], Command]


def split_references(text: str, scope: NameScope) -> tuple[tuple[Reference, ...], str]:
    """Split a text into the references that it starts with, if any, and the rest."""
    if not clauses.starts_with_reference(text, scope):
        return (), text
    items, rest = clauses.split_items(text)
    clauses.refuse_ambiguity(items, scope)
    return clauses.references_of(items), rest


def _unexpected(text: str) -> ParseError:
    return ParseError(Problem(ProblemCode.BAD_ARGUMENT, found=text))


def _required(text: str) -> str:
    if not text:
        raise ParseError(Problem(ProblemCode.MISSING_ARGUMENT))
    return text


def rule(kind: RuleKind) -> CommandParser:
    def parse(arguments: Arguments) -> Command:
        rules = clauses.parse_clause(kind, arguments.text, arguments.scope).rules
        subjects = arguments.subjects or (None,)
        if len(subjects) * len(rules) > clauses.MAX_REFERENCES:
            raise ParseError(Problem(ProblemCode.TOO_MANY_RULES, limit=clauses.MAX_REFERENCES))
        for each in rules:
            clauses.require_reason(each)
        return commands.DeclareCommand(
            tuple(replace(each, subject=subject) for subject in subjects for each in rules)
        )

    return parse


def _split_take(arguments: Arguments) -> Arguments:
    """Move the `X` of `X with Y` into the subjects. `with Y` and a bare `Y` are accepted too."""
    if found := _WITH.match(arguments.text):
        return replace(arguments, text=arguments.text[found.end() :])
    items, rest = clauses.split_items(arguments.text)
    if (found := _WITH.match(rest)) and not arguments.subjects:
        clauses.refuse_ambiguity(items, arguments.scope)
        return Arguments(rest[found.end() :], arguments.scope, clauses.references_of(items))
    return arguments


def take(arguments: Arguments) -> Command:
    return rule(RuleKind.TAKE_WITH)(_split_take(arguments))


def hold(arguments: Arguments) -> Command:
    """In `hold #12 broke it`, the number is a part of the reason. `hold #12` alone is unclear."""
    try:
        named, rest = split_references(arguments.text, arguments.scope)
    except ParseError:
        named, rest = (), arguments.text
    if named and not rest and not arguments.subjects:
        meant = f"{', '.join(map(str, named))} hold"
        raise ParseError(Problem(ProblemCode.BAD_ARGUMENT, found=arguments.text, suggestion=meant))
    return rule(RuleKind.HOLD)(arguments)


def unhold(arguments: Arguments) -> Command:
    named, rest = split_references(arguments.text, arguments.scope)
    if rest:
        raise _unexpected(rest)
    return commands.UnholdCommand(arguments.subjects + named)


def forget(kinds: Callable[[str], tuple[RuleKind | None, str]]) -> CommandParser:
    """The parser for `forget`. `kinds` splits a rule's name off the front of a text."""

    def parse(arguments: Arguments) -> Command:
        named, rest = split_references(arguments.text, arguments.scope)
        if not rest:
            return commands.ForgetCommand(arguments.subjects, None, named)
        if found := _OVERRIDE.match(rest):
            more, rest = split_references(rest[found.end() :].rstrip(".!"), arguments.scope)
            if rest:
                raise _unexpected(rest)
            return commands.ForgetOverrideCommand(arguments.subjects + named + more)
        kind, text = kinds(rest)
        arguments = Arguments(text, arguments.scope, arguments.subjects + named)
        if kind is None:
            raise _unexpected(rest)
        if kind is RuleKind.TAKE_WITH:
            arguments = _split_take(arguments)
        rules = (
            clauses.parse_clause(kind, arguments.text, arguments.scope).rules
            if arguments.text
            else []
        )
        targets = tuple(each.target for each in rules if each.target)
        return commands.ForgetCommand(arguments.subjects, kind, targets)

    return parse


def override(arguments: Arguments) -> Command:
    return commands.OverrideCommand(_required(clauses.parse_reason(arguments.text)))


def force(arguments: Arguments) -> Command:
    return commands.ForceCommand(_required(clauses.parse_reason(arguments.text)))


def sign_off(arguments: Arguments) -> Command:
    return commands.SignOffCommand(_required(clauses.parse_reason(arguments.text).strip("`")))


def note(arguments: Arguments) -> Command:
    named, text = arguments.subjects, arguments.text
    if not named and clauses.starts_with_reference(text, arguments.scope):
        mention = clauses.split_items(text)[0][0].mention
        named, text = mention.references, text[mention.end :].lstrip("`, ")
    subject = _one_subject(named)
    return commands.NoteCommand(_required(clauses.parse_reason(text)), subject)


def no_arguments(command: Command) -> CommandParser:
    def parse(arguments: Arguments) -> Command:
        if arguments.text.strip(".!"):
            raise _unexpected(arguments.text)
        return command

    return parse


def _without_preposition(text: str) -> str:
    found = _PREPOSITION.match(text)
    return text[found.end() :] if found else text


def optional_channel(command: Callable[[str | None], Command]) -> CommandParser:
    def parse(arguments: Arguments) -> Command:
        word = _without_preposition(arguments.text).strip("`.")
        return command(clauses.parse_channel(word, arguments.scope) if word else None)

    return parse


def audit(arguments: Arguments) -> Command:
    since = _SINCE.search(arguments.text)
    day = parse_date(since[1].strip("`.")) if since else None
    if since and day is None:
        raise _unexpected(since[0].strip())
    rest = replace(arguments, text=_SINCE.sub("", arguments.text))
    return optional_channel(lambda channel: commands.AuditCommand(channel, day))(rest)


def release(arguments: Arguments) -> Command:
    """The channel may be left out where there is only one."""
    scope, words = arguments.scope, [word.strip("`") for word in arguments.text.split()]
    if len(words) == 1 and not clauses.is_channel(words[0], scope):
        words = [*scope.channels, *words] if len(scope.channels) == 1 else words
    if len(words) > 2:
        raise _unexpected(" ".join(words[2:]))
    tag = _required("".join(words[1:]))
    return commands.ReleaseCommand(clauses.parse_channel(words[0], scope), tag)


def port(arguments: Arguments) -> Command:
    scope, text = arguments.scope, _without_preposition(arguments.text)
    words = [it.strip("`.") for it in text.replace(",", " ").split()]
    words = [it for it in words if it and it != "and"]
    if words[_MOST_TARGETS:]:
        raise ParseError(Problem(ProblemCode.TOO_MANY_ENTRIES, key="port", limit=_MOST_TARGETS))
    spelt = (
        clauses.parse_channel(it, scope) if clauses.is_channel(it, scope) else it for it in words
    )
    return commands.PortCommand(tuple(dict.fromkeys(spelt)))


def rotate(arguments: Arguments) -> Command:
    found = _ROTATE.fullmatch(arguments.text.replace("`", "").rstrip("."))
    if found is None:
        raise _unexpected(arguments.text)
    channel = clauses.parse_channel(found[1], arguments.scope) if found[1] else None
    return commands.RotateCommand(channel, found[2])


def _one_subject(named: tuple[Reference, ...]) -> Reference | None:
    if len(named) > 1:
        raise clauses.reference_error(", ".join(map(str, named)))
    return named[0] if named else None


def revert(arguments: Arguments) -> Command:
    """`revert #12 is slow` could be about #12, or blame it. A wrong guess would revert another."""
    if not arguments.subjects and clauses.starts_with_reference(arguments.text, arguments.scope):
        end = clauses.split_items(arguments.text)[0][0].mention.end
        meant = f"{arguments.text[:end]} revert{arguments.text[end:]}"
        raise ParseError(
            Problem(ProblemCode.BAD_ARGUMENT, found=arguments.text[:end], suggestion=meant)
        )
    why = clauses.parse_reason(arguments.text)
    return commands.RevertCommand(why, _one_subject(arguments.subjects))


def resolve(arguments: Arguments) -> Command:
    named, rest = split_references(arguments.text, arguments.scope)
    command = partial(commands.ResolveCommand, _one_subject(arguments.subjects + named))
    return optional_channel(command)(replace(arguments, text=rest.strip()))


def freeze(arguments: Arguments) -> Command:
    scope = arguments.scope
    first, _, rest = _without_preposition(arguments.text).partition(" ")
    word = first.strip("`:,")
    if new_name := min((new for old, new in scope.renamed if old == word.lower()), default=None):
        return commands.FreezeCommand(_required(clauses.parse_reason(rest)), new_name)
    # A misspelt channel must not pass for the reason, and freeze another channel.
    if clauses.is_channel(word, scope) or closest_match(word, scope.channels, cutoff=0.75):
        return commands.FreezeCommand(
            _required(clauses.parse_reason(rest)), clauses.parse_channel(word, scope)
        )
    return commands.FreezeCommand(_required(clauses.parse_reason(arguments.text)))


def _option(word: str, allowed: tuple[str, ...]) -> tuple[str, Any]:
    name, equals, value = word.removeprefix("--").replace("_", "-").partition("=")
    if head := _HEAD.fullmatch(word):
        return "head", head[1]
    if name == "priority" and name in allowed:
        if value not in list(Priority):
            raise ParseError(unknown_choice(ProblemCode.BAD_CHOICE, value, map(str, Priority)))
        return name, Priority(value)
    if name in allowed and not equals:
        return name.replace("-", "_"), True
    meant = f"priority={word}" if word in list(Priority) else closest_match(name, allowed)
    raise ParseError(Problem(ProblemCode.BAD_ARGUMENT, found=word, suggestion=meant))


def options(command: Callable[..., Command], *allowed: str) -> CommandParser:
    """A parser for options in any order: those that are `allowed`, and a head commit."""

    def parse(arguments: Arguments) -> Command:
        text = _PRIORITY.sub("priority=", arguments.text.lower())
        text = text.replace("with needs", "with-needs")
        given: dict[str, Any] = {}
        for word in text.replace(",", " ").replace("`", "").rstrip(".!").split():
            name, value = _option(word, allowed)
            if name in given:
                raise ParseError(Problem(ProblemCode.REPEATED_ARGUMENT, found=word))
            given[name] = value
        return command(**given)

    return parse
