"""Parses the entries under `rules:`, in a config or a plan."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from rules.config import validation
from rules.config.validation import ParseContext, items_of, parsed_by, text_of
from rules.config.values import CHANNEL, TEXT
from rules.language import clauses
from rules.problems import ParseError, Problem, ProblemCode
from rules.vocabulary import Declaration, Reference, RuleKind
from rules.yaml_tree import Node, YamlMapping, YamlScalar

MAX_RULES = 10_000

_KINDS = tuple(kind.value for kind in RuleKind)
_REFERENCE = {"type": ["string", "integer"], "minLength": 1}
_REFERENCES = [_REFERENCE, {"type": "array", "items": _REFERENCE}]


def reference_text(node: Node) -> str:
    """`12` is `#12`, and `a#9 (adapted: why)` is one text, though YAML splits it at the colon."""
    if isinstance(node, YamlMapping) and len(node.pairs) == 1:
        key, value = node.pairs[0]
        if "(" in key.text and isinstance(value, YamlScalar):
            return clauses.collapse_spaces(f"{key.text}: {value.text}")
    text = clauses.collapse_spaces(text_of(node, "reference"))
    return f"#{text}" if re.fullmatch("[0-9]+", text) else text


def _subjects(node: Node, context: ParseContext) -> tuple[Reference, ...]:
    text = ", ".join(map(reference_text, items_of(node)))
    items, rest = clauses.split_items(text)
    if rest or not items:
        raise clauses.reference_error(rest or text)
    clauses.refuse_ambiguity(items, context.scope)
    return clauses.references_of(items)


def _targets(kind: RuleKind, node: Node, context: ParseContext) -> list[Declaration]:
    foreign: list[clauses.ClauseItem] = []
    rules: list[Declaration] = []
    for each in items_of(node):
        try:
            text = text_of(each) if kind is RuleKind.LANDED_AS else reference_text(each)
            clause = clauses.parse_clause(kind, text, context.scope)
            foreign = clauses.refuse_ambiguity([*foreign, *clause.items], context.scope)
        except ParseError as error:
            raise ParseError(replace(error.problem, line=each.line)) from None
        rules += [replace(rule, line=each.line) for rule in clause.rules]
        if len(rules) > clauses.MAX_REFERENCES:
            raise ParseError(Problem(ProblemCode.TOO_MANY_RULES, limit=clauses.MAX_REFERENCES))
    return rules


def _hold(node: Node, _: ParseContext) -> list[Declaration]:
    text = clauses.collapse_spaces(text_of(node))
    if text.lower() in ("false", "no"):
        return []
    why = "" if text.lower() in ("true", "yes") else clauses.clip_reason(text)
    return [Declaration(RuleKind.HOLD, why=why, line=node.line)]


def _entry(node: Node, context: ParseContext, validate: Callable[[Node], Any]) -> list[Declaration]:
    """One declaration for each of the entry's subjects and each of its targets."""
    if context.rule_count > MAX_RULES:
        return []
    values = validate(node)
    if not any(kind in values for kind in _KINDS):
        raise ParseError(Problem(ProblemCode.EMPTY_RULE, expected=_KINDS))
    if values.get("in") == ():
        raise ParseError(Problem(ProblemCode.EMPTY_VALUE, key="rules.in"))
    why = clauses.clip_reason(clauses.collapse_spaces(values.get("why", "")))
    rules = [
        replace(rule, why=rule.why or why, channels=rule.channels or values.get("in", ()))
        for kind in _KINDS
        for rule in values.get(kind, ())
    ]
    context.rule_count += len(rules) * len(values["pr"])
    if context.rule_count > MAX_RULES:
        raise ParseError(Problem(ProblemCode.TOO_MANY_RULES, limit=MAX_RULES))
    for rule in rules:
        clauses.require_reason(rule)
    return [replace(rule, subject=subject) for subject in values["pr"] for rule in rules]


SUBJECTS = parsed_by(_subjects, anyOf=_REFERENCES)
_KEYS = {
    "pr": SUBJECTS,
    **{kind.value: parsed_by(partial(_targets, kind), anyOf=_REFERENCES) for kind in RuleKind},
    "hold": parsed_by(_hold, type=["string", "boolean"], minLength=1),
    "in": validation.list_of(CHANNEL),
    "why": TEXT,
}
_ANY_KIND = [{"required": [kind]} for kind in _KINDS]
_ENTRY = validation.section(_KEYS, required=("pr",), non_empty=(*_KINDS, "in"), anyOf=_ANY_KIND)
RULES = validation.joined(validation.wrapped(_ENTRY, _entry))
