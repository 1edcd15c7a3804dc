"""Parses the plan in an issue's text, or lists every problem. Line numbers are the issue's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from rules.config import validation
from rules.config.document import parse_document
from rules.config.rule_entries import RULES, SUBJECTS, reference_text
from rules.config.values import CHANNEL, TEXT
from rules.language import clauses
from rules.language.prose import FencedBlock, fenced_blocks
from rules.language.references import NameScope
from rules.plans.plan import FENCE, Exclusion, Plan, PlanStep
from rules.problems import ParseError, Problem, ProblemCode
from rules.vocabulary import Reference
from rules.yaml_tree import Node, YamlMapping, YamlScalar

MAX_STEPS = 5_000
MAX_CHECKLIST = 100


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
        document = parse_document(block.content, first_line=block.line + 1, bare_numbers=True)
    except ParseError as error:
        return ParsedPlan(problems=(error.problem,))
    context = _PlanContext(scope)
    values, invalid = validation.validate(_layout(len(scope.channels) == 1), document.root, context)
    if problems := validation.merge_problems(invalid, document.unquoted_hashes):
        return ParsedPlan(problems=problems)
    plan = Plan(
        channel=values.get("channel") or scope.channels[0],
        steps=values["prs"],
        rules=values.get("rules", ()),
        exclusions=values.get("exclude", ()),
        checklist=values.get("checklist", ()),
    )
    problems = validation.merge_problems(_contradictions(plan, scope), ())
    return ParsedPlan(problems=problems) if problems else ParsedPlan(plan)


@cache
def _layout(has_one_channel: bool) -> TypeAdapter[Any]:
    exclusion = validation.section({"pr": SUBJECTS, "why": TEXT}, required=("pr", "why"))
    keys = {
        "channel": CHANNEL,
        "prs": validation.joined(validation.parsed_by(_steps)),
        "rules": RULES,
        "exclude": validation.joined(validation.wrapped(exclusion, _exclusions)),
        "checklist": validation.list_of(validation.parsed_by(_checklist_item)),
    }
    return TypeAdapter(
        validation.section(keys, ("prs",) if has_one_channel else ("channel", "prs"))
    )


def _one_line(node: Node) -> Node:
    """Rejoin `#12: the kernel`, which YAML splits at the colon against its author's intent."""
    if isinstance(node, YamlMapping) and len(node.pairs) == 1:
        key, value = node.pairs[0]
        if isinstance(value, YamlScalar):
            return YamlScalar(f"{key.text}: {value.text}".strip(), node.line)
    return node


def _checklist_item(node: Node, _: validation.ParseContext) -> str:
    return clauses.clip_reason(clauses.collapse_spaces(validation.text_of(_one_line(node))))


class _ChangeListParser:
    """Reads the entries of one list, which share a limit and the rule about bare numbers."""

    def __init__(self) -> None:
        self._count = 0
        self._foreign: list[clauses.ClauseItem] = []

    def take(
        self, node: Node, scope: NameScope, *, pins: bool
    ) -> tuple[list[clauses.ClauseItem], str]:
        text = reference_text(_one_line(node))
        items, rest = clauses.split_items(text, pins=pins)
        if not items:
            raise clauses.reference_error(text)
        self._foreign = clauses.refuse_ambiguity([*self._foreign, *items], scope)
        self.add(sum(len(item.mention.references) for item in items))
        return items, rest

    def add(self, count: int) -> None:
        self._count += count
        if self._count > MAX_STEPS:
            raise ParseError(Problem(ProblemCode.TOO_MANY_ENTRIES, limit=MAX_STEPS))


@dataclass
class _PlanContext(validation.ParseContext):
    steps: _ChangeListParser = field(default_factory=_ChangeListParser)
    exclusions: _ChangeListParser = field(default_factory=_ChangeListParser)


def _steps(node: Node, context: _PlanContext) -> list[PlanStep]:
    items, rest = context.steps.take(node, context.scope, pins=True)
    note = clauses.parse_tail(rest, context.scope).why
    return [
        PlanStep(change, item.mention.head, clauses.parse_reason(item.note) or note, node.line)
        for item in items
        for change in item.mention.references
    ]


def _exclusions(node: Node, context: _PlanContext, inner: Callable[[Node], Any]) -> list[Exclusion]:
    if isinstance(node, YamlMapping) and (node.find("pr") or node.find("why")):
        values = inner(node)
        context.exclusions.add(len(values["pr"]))
        why = clauses.clip_reason(clauses.collapse_spaces(values["why"]))
        return [Exclusion(change, why, node.line) for change in values["pr"]]
    items, rest = context.exclusions.take(node, context.scope, pins=False)
    shared = clauses.parse_tail(rest, context.scope).why or clauses.parse_reason(items[-1].note)
    return [
        Exclusion(change, clauses.parse_reason(item.note) or shared, node.line)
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
