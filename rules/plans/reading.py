"""From an issue's text to its plan, or to every problem in it. Lines are the issue's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rules.config.document import Mapping, Node, Scalar, read_document
from rules.config.entries import RULES, Subjects, written_reference
from rules.config.shapes import ChannelName, ListOf, Reader, Reading, Record, Text, text_of
from rules.language.clauses import (
    Item,
    clip,
    no_reference,
    reason,
    refuse_ambiguity,
    squeeze,
    take_items,
    take_tail,
)
from rules.language.problems import Code, Problem, Unreadable
from rules.language.prose import Fence, own_fences
from rules.language.scope import Scope
from rules.plans.plan import FENCE, Exclusion, Plan, Step
from rules.vocabulary import Reference

MAX_STEPS = 5_000
MAX_CHECKLIST = 100

_EXCLUSION = Record({"pr": Subjects(), "why": Text()}, required=("pr", "why"))


@dataclass(frozen=True, slots=True)
class PlanReading:
    """With neither a plan nor problems, the issue holds no block."""

    plan: Plan | None = None
    problems: tuple[Problem, ...] = ()


def holds_plan(body: str) -> bool:
    """Whether an issue has a block, readable or not. Only one that may is parsed as Markdown."""
    try:
        return bool(_blocks(body))
    except Unreadable:
        return True


def read_plan(body: str, scope: Scope) -> PlanReading:
    try:
        blocks = _blocks(body)
    except Unreadable as error:
        return PlanReading(problems=(error.problem,))
    if len(blocks) > 1:
        return PlanReading(problems=(Problem(Code.SECOND_PLAN, blocks[1].line),))
    return _read_block(blocks[0], scope) if blocks else PlanReading()


def _blocks(body: str) -> list[Fence]:
    if FENCE not in body.lower():
        return []
    return [fence for fence in own_fences(body) if FENCE in fence.info.lower().split()]


def _read_block(block: Fence, scope: Scope) -> PlanReading:
    try:
        # Nobody quotes `#12` in an issue, and no other tool reads this YAML.
        document = read_document(block.content, first_line=block.line + 1, bare_numbers=True)
    except Unreadable as error:
        return PlanReading(problems=(error.problem,))
    reading = Reading(scope)
    values = reading.read(_layout(scope), document.root, "")
    if problems := reading.in_order(document.eaten):
        return PlanReading(problems=problems)
    plan = Plan(
        channel=values.get("channel") or scope.channels[0],
        steps=_joined(values, "prs"),
        rules=_joined(values, "rules"),
        exclusions=_joined(values, "exclude"),
        checklist=values.get("checklist", ()),
    )
    reading.problems += _contradictions(plan, scope)
    problems = reading.in_order(())
    return PlanReading(problems=problems) if problems else PlanReading(plan)


def _joined(values: dict[str, Any], key: str) -> tuple[Any, ...]:
    return tuple(each for entry in values.get(key, ()) for each in entry)


def _layout(scope: Scope) -> Record:
    return Record(
        {
            "channel": ChannelName(),
            "prs": ListOf(Reader(_Changes().steps)),
            "rules": RULES,
            "exclude": ListOf(Reader(_Changes().exclusions)),
            "checklist": ListOf(Reader(_checklist_item)),
        },
        required=("prs",) if len(scope.channels) == 1 else ("channel", "prs"),
    )


def _one_line(node: Node) -> Node:
    """YAML splits `#12: the kernel` at the colon, and its author did not mean it to."""
    if isinstance(node, Mapping) and len(node.pairs) == 1:
        key, value = node.pairs[0]
        if isinstance(value, Scalar):
            return Scalar(f"{key.text}: {value.text}".strip(), node.line)
    return node


def _checklist_item(node: Node, key: str, reading: Reading) -> str:
    return clip(squeeze(text_of(_one_line(node))))


class _Changes:
    """Reads the entries of one list, which share a limit and the rule about bare numbers."""

    def __init__(self) -> None:
        self._count = 0
        self._foreign: list[Item] = []

    def _take(self, node: Node, scope: Scope, *, pins: bool) -> tuple[list[Item], str]:
        text = written_reference(_one_line(node))
        items, rest = take_items(text, pins=pins)
        if not items:
            raise no_reference(text)
        self._foreign = refuse_ambiguity([*self._foreign, *items], scope)
        self._add(sum(len(item.mention.references) for item in items))
        return items, rest

    def _add(self, count: int) -> None:
        self._count += count
        if self._count > MAX_STEPS:
            raise Unreadable(Problem(Code.TOO_MANY_ENTRIES, limit=MAX_STEPS))

    def steps(self, node: Node, key: str, reading: Reading) -> list[Step]:
        items, rest = self._take(node, reading.scope, pins=True)
        note = take_tail(rest, reading.scope).why
        return [
            Step(change, item.mention.head, reason(item.note) or note, node.line)
            for item in items
            for change in item.mention.references
        ]

    def exclusions(self, node: Node, key: str, reading: Reading) -> list[Exclusion]:
        if isinstance(node, Mapping) and (node.get("pr") or node.get("why")):
            values = _EXCLUSION.read(node, key, reading)
            self._add(len(values.get("pr", ())))
            why = clip(squeeze(values.get("why", "")))
            return [Exclusion(change, why, node.line) for change in values.get("pr", ())]
        items, rest = self._take(node, reading.scope, pins=False)
        shared = take_tail(rest, reading.scope).why or reason(items[-1].note)
        return [
            Exclusion(change, reason(item.note) or shared, node.line)
            for item in items
            for change in item.mention.references
        ]


def _contradictions(plan: Plan, scope: Scope) -> Iterator[Problem]:
    def spelling(change: Reference) -> Reference:
        repo = change.repo and change.repo.lower()
        return replace(change, repo=None if repo in scope.own_names else repo)

    listed = set()
    for step in plan.steps:
        if spelling(step.change) in listed:
            yield Problem(Code.REPEATED_STEP, step.line, "prs", str(step.change))
        listed.add(spelling(step.change))
    for exclusion in plan.exclusions:
        if spelling(exclusion.change) in listed:
            yield Problem(Code.EXCLUDED_STEP, exclusion.line, "exclude", str(exclusion.change))
        elif not exclusion.why:
            found = str(exclusion.change)
            yield Problem(Code.UNEXPLAINED_EXCLUSION, exclusion.line, "exclude", found)
    if len(plan.checklist) > MAX_CHECKLIST:
        yield Problem(Code.TOO_MANY_ENTRIES, key="checklist", limit=MAX_CHECKLIST)
    elif len(set(plan.checklist)) < len(plan.checklist):
        twice = max(plan.checklist, key=plan.checklist.count)
        yield Problem(Code.REPEATED_STEP, key="checklist", found=twice)
