"""Parses the plan in an issue's text, or lists every problem. Line numbers are the issue's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rules.config.document import Mapping, Node, Scalar, read_document
from rules.config.rule_entries import RULES, Subjects, written_reference
from rules.config.shapes import ChannelName, ListOf, Reader, Reading, Record, Text, text_of
from rules.language.clauses import (
    ClauseItem,
    clip_reason,
    collapse_spaces,
    parse_reason,
    parse_tail,
    reference_error,
    refuse_ambiguity,
    split_items,
)
from rules.language.prose import FencedBlock, fenced_blocks
from rules.language.references import NameScope
from rules.plans.plan import FENCE, Exclusion, Plan, PlanStep
from rules.problems import ParseError, Problem, ProblemCode
from rules.vocabulary import Reference

MAX_STEPS = 5_000
MAX_CHECKLIST = 100

_EXCLUSION = Record({"pr": Subjects(), "why": Text()}, required=("pr", "why"))


@dataclass(frozen=True, slots=True)
class ParsedPlan:
    """An issue's plan or its problems. With neither, the issue holds no block."""

    plan: Plan | None = None
    problems: tuple[Problem, ...] = ()


def parse_plan(body: str, scope: NameScope) -> ParsedPlan:
    try:
        blocks = _blocks(body)
    except ParseError as error:
        return ParsedPlan(problems=(error.problem,))
    if len(blocks) > 1:
        return ParsedPlan(problems=(Problem(ProblemCode.SECOND_PLAN, blocks[1].line),))
    return _parse_block(blocks[0], scope) if blocks else ParsedPlan()


def _blocks(body: str) -> list[FencedBlock]:
    if FENCE not in body.lower():
        return []
    return [fence for fence in fenced_blocks(body) if FENCE in fence.info.lower().split()]


def _parse_block(block: FencedBlock, scope: NameScope) -> ParsedPlan:
    try:
        # Nobody quotes `#12` in an issue, and no other tool reads this YAML.
        document = read_document(block.content, first_line=block.line + 1, bare_numbers=True)
    except ParseError as error:
        return ParsedPlan(problems=(error.problem,))
    reading = Reading(scope)
    values = reading.read(_layout(scope), document.root, "")
    if problems := reading.in_order(document.eaten):
        return ParsedPlan(problems=problems)
    plan = Plan(
        channel=values.get("channel") or scope.channels[0],
        steps=_flatten(values, "prs"),
        rules=_flatten(values, "rules"),
        exclusions=_flatten(values, "exclude"),
        checklist=values.get("checklist", ()),
    )
    reading.problems += _contradictions(plan, scope)
    problems = reading.in_order(())
    return ParsedPlan(problems=problems) if problems else ParsedPlan(plan)


def _flatten(values: dict[str, Any], key: str) -> tuple[Any, ...]:
    return tuple(each for entry in values.get(key, ()) for each in entry)


def _layout(scope: NameScope) -> Record:
    return Record(
        {
            "channel": ChannelName(),
            "prs": ListOf(Reader(_ChangeListParser().steps)),
            "rules": RULES,
            "exclude": ListOf(Reader(_ChangeListParser().exclusions)),
            "checklist": ListOf(Reader(_checklist_item)),
        },
        required=("prs",) if len(scope.channels) == 1 else ("channel", "prs"),
    )


def _one_line(node: Node) -> Node:
    """Rejoin `#12: the kernel`, which YAML splits at the colon against its author's intent."""
    if isinstance(node, Mapping) and len(node.pairs) == 1:
        key, value = node.pairs[0]
        if isinstance(value, Scalar):
            return Scalar(f"{key.text}: {value.text}".strip(), node.line)
    return node


def _checklist_item(node: Node, key: str, reading: Reading) -> str:
    return clip_reason(collapse_spaces(text_of(_one_line(node))))


class _ChangeListParser:
    """Reads the entries of one list, which share a limit and the rule about bare numbers."""

    def __init__(self) -> None:
        self._count = 0
        self._foreign: list[ClauseItem] = []

    def _take(self, node: Node, scope: NameScope, *, pins: bool) -> tuple[list[ClauseItem], str]:
        text = written_reference(_one_line(node))
        items, rest = split_items(text, pins=pins)
        if not items:
            raise reference_error(text)
        self._foreign = refuse_ambiguity([*self._foreign, *items], scope)
        self._add(sum(len(item.mention.references) for item in items))
        return items, rest

    def _add(self, count: int) -> None:
        self._count += count
        if self._count > MAX_STEPS:
            raise ParseError(Problem(ProblemCode.TOO_MANY_ENTRIES, limit=MAX_STEPS))

    def steps(self, node: Node, key: str, reading: Reading) -> list[PlanStep]:
        items, rest = self._take(node, reading.scope, pins=True)
        note = parse_tail(rest, reading.scope).why
        return [
            PlanStep(change, item.mention.head, parse_reason(item.note) or note, node.line)
            for item in items
            for change in item.mention.references
        ]

    def exclusions(self, node: Node, key: str, reading: Reading) -> list[Exclusion]:
        if isinstance(node, Mapping) and (node.get("pr") or node.get("why")):
            values = _EXCLUSION.read(node, key, reading)
            self._add(len(values.get("pr", ())))
            why = clip_reason(collapse_spaces(values.get("why", "")))
            return [Exclusion(change, why, node.line) for change in values.get("pr", ())]
        items, rest = self._take(node, reading.scope, pins=False)
        shared = parse_tail(rest, reading.scope).why or parse_reason(items[-1].note)
        return [
            Exclusion(change, parse_reason(item.note) or shared, node.line)
            for item in items
            for change in item.mention.references
        ]


def _contradictions(plan: Plan, scope: NameScope) -> Iterator[Problem]:
    def spelling(change: Reference) -> Reference:
        repo = change.repo and change.repo.lower()
        return replace(change, repo=None if repo in scope.own_names else repo)

    listed = set()
    for step in plan.steps:
        if spelling(step.change) in listed:
            yield Problem(ProblemCode.REPEATED_STEP, step.line, "prs", str(step.change))
        listed.add(spelling(step.change))
    for exclusion in plan.exclusions:
        found = str(exclusion.change)
        if spelling(exclusion.change) in listed:
            yield Problem(ProblemCode.EXCLUDED_STEP, exclusion.line, "exclude", found)
        elif not exclusion.why:
            yield Problem(ProblemCode.UNEXPLAINED_EXCLUSION, exclusion.line, "exclude", found)
    if len(plan.checklist) > MAX_CHECKLIST:
        yield Problem(ProblemCode.TOO_MANY_ENTRIES, key="checklist", limit=MAX_CHECKLIST)
    elif len(set(plan.checklist)) < len(plan.checklist):
        twice = max(plan.checklist, key=plan.checklist.count)
        yield Problem(ProblemCode.REPEATED_STEP, key="checklist", found=twice)
