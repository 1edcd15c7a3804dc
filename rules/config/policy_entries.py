"""Parses the entries under `policies:`, and refuses one in which a title would allow something."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from rules.config import values
from rules.config.settings import Conditions, MergeMethod, Policy
from rules.config.validation import (
    ParseContext,
    converted,
    list_of,
    parsed_by,
    section,
    text_of,
    wrapped,
)
from rules.globs import MAX_GLOB_LENGTH, escape, matches_name
from rules.language import clauses
from rules.language.commands import Priority
from rules.problems import ParseError, Problem, ProblemCode, unknown_choice
from rules.yaml_tree import Node

MAX_POLICIES = 100
_ACTIONS = ("queue", "hold", "priority", "approvals", "method", "port")
_LOGIN = re.compile(r"[\w.*?\[\]-]+")
_OTHER_SYNTAX = re.compile(r"^[!^]|\$$|\{.*,.*\}")
"""A negation, a regular expression, or a choice in braces."""


def _filled(inner: Any) -> Any:
    """An empty list or mapping is refused, as leaving its key out would match everything."""

    def require(value: Any) -> Any:
        if not value:
            raise ParseError(Problem(ProblemCode.EMPTY_VALUE))
        return value

    return converted(inner, require)


def _pattern(written: str) -> str:
    if len(written) > MAX_GLOB_LENGTH:
        raise ParseError(Problem(ProblemCode.TOO_LONG, limit=MAX_GLOB_LENGTH))
    return written


def _name(written: str) -> str:
    """A regular expression would match nothing, and so a hold would never hold."""
    if written.startswith("^"):
        raise _not_a("wildcards", written)
    return _pattern(written)


def _login(written: str) -> str:
    if not _LOGIN.fullmatch(login := _pattern(written).removeprefix("@")):
        raise _not_a("login", written)
    return login


def _path(node: Node, _: ParseContext, parse: Callable[[Node], str]) -> str:
    """As in `.gitignore`, a folder's name covers its files. `**.js` is as in a workflow."""
    whole = re.sub(r"(?<![^/])\*\*(?=[^/*])", "**/*", parse(node))
    parts = whole.split("/")
    if _OTHER_SYNTAX.search(whole) or any("**" in it and it != "**" for it in parts):
        raise _not_a("glob", text_of(node))
    return f"{whole}/**" if escape(parts[-1]) == parts[-1] else whole


def _not_a(form: str, written: str) -> ParseError:
    return ParseError(Problem(ProblemCode.WRONG_SHAPE, found=written, expected=(form,)))


def _channel(node: Node, context: ParseContext, declared: Callable[[Node], str]) -> str:
    """A hold must not end unnoticed when its channel is renamed."""
    written, channels = _pattern(text_of(node)), context.scope.channels
    if "*" not in written and "?" not in written:
        return declared(node)
    if channels and not any(matches_name([written], it) for it in channels):
        raise ParseError(unknown_choice(ProblemCode.UNKNOWN_CHANNEL, written, channels))
    return written


def _hold(node: Node, _: ParseContext) -> str | None:
    why = clauses.collapse_spaces(text_of(node))
    if why.lower() in ("false", "no"):
        return None
    return "" if why.lower() in ("true", "yes") else clauses.clip_reason(why)


def _queue(wanted: bool) -> bool:
    if not wanted:  # It would read as if it stopped a later policy.
        raise ParseError(Problem(ProblemCode.QUEUE_FALSE))
    return wanted


def _conditions(given: dict[str, Any]) -> Conditions:
    return Conditions(exceptions=given.pop("not", ()), **given)


def _entry(node: Node, context: ParseContext, validate: Callable[[Node], Any]) -> Policy:
    given = validate(node)
    if all(given.get(action) is None for action in _ACTIONS):
        raise ParseError(Problem(ProblemCode.EMPTY_POLICY, expected=_ACTIONS))
    policy = Policy(line=node.line, **given)
    if action := next(_allowed_by_title(policy), None):
        raise ParseError(Problem(ProblemCode.TITLE_ALLOWS, found=action))
    return policy


def _allowed_by_title(policy: Policy) -> Iterator[str]:
    """What an author could get by editing their title. The parser looks at a lowered count."""
    when = policy.when
    excepts = any(it.title for it in when.exceptions)
    if when.title or excepts:
        yield from (key for key in ("queue", "method", "port") if getattr(policy, key))
        if policy.priority is Priority.HIGH:
            yield "priority: high"
    # A hold on all but some titles asks for a form of title, and excuses nothing else.
    asks_for_form = replace(when, title=(), channels=(), exceptions=()) == Conditions()
    if excepts and not (asks_for_form and policy.approvals is None and policy.priority is None):
        yield "not: {title: ...}"


def _within_limit(policies: tuple[Policy, ...]) -> tuple[Policy, ...]:
    if len(policies) > MAX_POLICIES:
        line = policies[MAX_POLICIES].line
        raise ParseError(Problem(ProblemCode.TOO_MANY_ENTRIES, line, limit=MAX_POLICIES))
    return policies


_PATTERNS = _filled(list_of(converted(values.text("wildcards"), _name)))
_CONDITIONS = {
    "labels": _PATTERNS,
    "authors": _filled(list_of(converted(values.text("login"), _login))),
    "title": _PATTERNS,
    "paths": _filled(list_of(wrapped(values.GLOB, _path))),
    "channels": _filled(list_of(wrapped(values.CHANNEL, _channel))),
}
_EXCEPTION = converted(_filled(section(_CONDITIONS, non_empty=_CONDITIONS)), _conditions)
_WHEN = {**_CONDITIONS, "not": _filled(list_of(_EXCEPTION))}
_KEYS = {
    "name": converted(values.TEXT, _pattern),
    "when": converted(_filled(section(_WHEN, non_empty=_WHEN)), _conditions),
    "queue": converted(values.FLAG, _queue),
    "hold": parsed_by(_hold, type=["string", "boolean"], minLength=1),
    "priority": values.choice((Priority.HIGH, Priority.LOW)),
    "approvals": values.integer(0, 10),
    "method": values.choice(MergeMethod),
    "port": _filled(list_of(values.BRANCH)),
}
_ANY_ACTION = [{"required": [action]} for action in _ACTIONS]
_ENTRY = section(_KEYS, non_empty=("when", *_ACTIONS), anyOf=_ANY_ACTION)
POLICIES = converted(list_of(wrapped(_ENTRY, _entry)), _within_limit)
