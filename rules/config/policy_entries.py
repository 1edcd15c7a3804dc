"""Parses the entries under `policies:`, and refuses one in which a title would allow something."""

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
from rules.globs import MAX_GLOB_LENGTH, matches_name
from rules.language import clauses
from rules.language.commands import Priority
from rules.problems import ParseError, Problem, ProblemCode, unknown_choice
from rules.yaml_tree import Node

MAX_POLICIES = 100
_ACTIONS = ("queue", "hold", "priority", "approvals", "method")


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
        yield from (key for key in ("queue", "method") if getattr(policy, key))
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


_PATTERNS = _filled(list_of(converted(values.TEXT, _pattern)))
_CONDITIONS = {
    "labels": _PATTERNS,
    "authors": _PATTERNS,
    "title": _PATTERNS,
    "paths": _filled(list_of(values.GLOB)),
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
}
_ANY_ACTION = [{"required": [action]} for action in _ACTIONS]
_ENTRY = section(_KEYS, non_empty=("when", *_ACTIONS), anyOf=_ANY_ACTION)
POLICIES = converted(list_of(wrapped(_ENTRY, _entry)), _within_limit)
