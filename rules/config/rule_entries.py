"""An entry under `rules:`, in a config or a plan."""

import re
from dataclasses import dataclass, replace

from rules.config.document import Mapping, Node, Scalar
from rules.config.shapes import (
    ChannelName,
    ListOf,
    Reading,
    Record,
    Schema,
    Shape,
    Text,
    items_of,
    one_or_many,
    text_of,
)
from rules.language.clauses import (
    MAX_REFERENCES,
    ClauseItem,
    clip_reason,
    collapse_spaces,
    parse_clause,
    reference_error,
    references_of,
    refuse_ambiguity,
    require_reason,
    split_items,
)
from rules.problems import ParseError, Problem, ProblemCode
from rules.vocabulary import Declaration, Reference, RuleKind

MAX_RULES = 10_000

_REFERENCE: Schema = {"type": ["string", "integer"], "minLength": 1}


def written_reference(node: Node) -> str:
    """`12` is `#12`, and `a#9 (adapted: why)` is one text, though YAML splits it at the colon."""
    if isinstance(node, Mapping) and len(node.pairs) == 1:
        key, value = node.pairs[0]
        if "(" in key.text and isinstance(value, Scalar):
            return collapse_spaces(f"{key.text}: {value.text}")
    text = collapse_spaces(text_of(node, "reference"))
    return f"#{text}" if re.fullmatch("[0-9]+", text) else text


class Subjects(Shape):
    def read(self, node: Node, key: str, reading: Reading) -> tuple[Reference, ...]:
        text = ", ".join(map(written_reference, items_of(node)))
        items, rest = split_items(text)
        if rest or not items:
            raise reference_error(rest or text)
        refuse_ambiguity(items, reading.scope)
        return references_of(items)

    def schema(self) -> Schema:
        return one_or_many(_REFERENCE)


@dataclass(frozen=True)
class Targets(Shape):
    kind: RuleKind

    def read(self, node: Node, key: str, reading: Reading) -> list[Declaration]:
        foreign: list[ClauseItem] = []
        rules: list[Declaration] = []
        for each in items_of(node):
            try:
                text = text_of(each) if self.kind is RuleKind.LANDED_AS else written_reference(each)
                clause = parse_clause(self.kind, text, reading.scope)
                foreign = refuse_ambiguity([*foreign, *clause.items], reading.scope)
            except ParseError as error:
                raise ParseError(replace(error.problem, line=each.line)) from None
            rules += [replace(rule, line=each.line) for rule in clause.rules]
            if len(rules) > MAX_REFERENCES:
                raise ParseError(Problem(ProblemCode.TOO_MANY_RULES, limit=MAX_REFERENCES))
        return rules

    def schema(self) -> Schema:
        return one_or_many(_REFERENCE)


class Hold(Shape):
    def read(self, node: Node, key: str, reading: Reading) -> list[Declaration]:
        text = collapse_spaces(text_of(node))
        if text.lower() in ("false", "no"):
            return []
        why = "" if text.lower() in ("true", "yes") else clip_reason(text)
        return [Declaration(RuleKind.HOLD, why=why, line=node.line)]

    def schema(self) -> Schema:
        return {"type": ["string", "boolean"], "minLength": 1}


_KINDS = tuple(kind.value for kind in RuleKind)
_FIELDS = Record(
    {
        "pr": Subjects(),
        **{kind.value: Hold() if kind is RuleKind.HOLD else Targets(kind) for kind in RuleKind},
        "in": ListOf(ChannelName()),
        "why": Text(),
    },
    required=("pr",),
    filled=(*_KINDS, "in"),
)


class Entry(Shape):
    def read(self, node: Node, key: str, reading: Reading) -> list[Declaration]:
        if reading.rule_count > MAX_RULES:
            return []
        known = len(reading.problems)
        values = _FIELDS.read(node, key, reading)
        if len(reading.problems) > known:
            return []
        if not any(kind in values for kind in _KINDS):
            raise ParseError(Problem(ProblemCode.EMPTY_RULE, expected=_KINDS))
        if values.get("in") == ():
            raise ParseError(Problem(ProblemCode.EMPTY_VALUE, key=f"{key}.in"))
        why = clip_reason(collapse_spaces(values.get("why", "")))
        rules = [
            replace(rule, why=rule.why or why, channels=rule.channels or values.get("in", ()))
            for kind in _KINDS
            for rule in values.get(kind, ())
        ]
        reading.rule_count += len(rules) * len(values["pr"])
        if reading.rule_count > MAX_RULES:
            raise ParseError(Problem(ProblemCode.TOO_MANY_RULES, limit=MAX_RULES))
        for rule in rules:
            require_reason(rule)
        return [replace(rule, subject=subject) for subject in values["pr"] for rule in rules]

    def schema(self) -> Schema:
        return _FIELDS.schema() | {"anyOf": [{"required": [kind]} for kind in _KINDS]}


RULES = ListOf(Entry())
