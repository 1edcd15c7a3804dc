"""Guesses the rules that a sentence of English states, for a draft of a plan."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from rules.plans.passages import MentionGroup, Sentence
from rules.vocabulary import Reference, RuleKind

Changes = tuple[Reference, ...]

_LAND = r"(?:merg|land|ship|tak|go|appl|releas)\w*"
_GAP = 200
"""A verb is looked for in so many characters before a reference."""


@dataclass(frozen=True, slots=True)
class _Verb:
    kind: RuleKind
    words: re.Pattern[str]
    backwards: bool


def _verb(kind: RuleKind, words: str, *, backwards: bool = False) -> _Verb:
    ending = r"(?:[ :`(]|\b(?:the|both|draft|open|old|older|earlier|bare|is|are|prs?)\b)*$"
    return _Verb(kind, re.compile(rf"\b(?:{words})\b{ending}", re.I), backwards)


_VERBS = (
    _verb(RuleKind.SUPERSEDES, r"(?:superseded|replaced|obsoleted)[ -]by", backwards=True),
    _verb(RuleKind.SUPERSEDES, r"supersedes?|superseding|replaces?|replacing|obsoletes"),
    _verb(
        RuleKind.NEEDS, r"(?:required|needed) (?:by|for)|prerequisite (?:for|of)", backwards=True
    ),
    _verb(
        RuleKind.NEEDS,
        r"needs?|requires?|depends?[ -]on|dependent on|relies on|builds on|blocked by"
        r"|stack(?:ed|s) on(?: top of)?|on top of|prerequisites?|dependenc(?:y|ies)",
    ),
    _verb(RuleKind.TAKE_WITH, rf"together with|{_LAND}[ -](?:(?:it|this|only) )*with"),
    _verb(RuleKind.TWINS, r"(?:twins?|counterpart|(?:back)?port)(?: of)?|canonical (?:pr|version)"),
    _verb(RuleKind.INCLUDES, r"included in|absorbed into", backwards=True),
    _verb(RuleKind.INCLUDES, r"includes|absorbs"),
    _verb(RuleKind.PAIRS_WITH, r"pair(?:s|ed)[ -]with|companion(?: to| of)?"),
    _verb(RuleKind.AFTER, r"after|follows?"),
    _verb(RuleKind.AFTER, r"before|ahead of|precedes?", backwards=True),
)
_AUXILIARY = re.compile(
    r"(?:[ `,(:]|\b(?:is|are|was|were|be|been|has|have|to|must|should|will|can|also|only|now|then"
    rf"|still|fully|strictly|directly|which|that|it|the|a|canonical|beta|comes?|{_LAND})\b)*",
    re.I,
)
_NEGATED = re.compile(r"(?:\b(?:not|never|no|nor|neither|without)|n't)(?: \w+){0,2} ?$", re.I)
_UNLESS = {
    "before": _verb(RuleKind.AFTER, "before"),
    "until": _verb(RuleKind.AFTER, "until"),
    "without": _verb(RuleKind.NEEDS, "without"),
}
"""What each word means after `do not merge`."""
_NOT_BEFORE = re.compile(
    rf"(?:\bnot|\bnever|n't) (?:be )?{_LAND} (?:it )?((?a:{'|'.join(_UNLESS)})) $", re.I
)
_NEW_CLAUSE = re.compile(
    r"`? (?:is|must|should|needs|requires|depends|supersedes|replaces|includes|follows)\b", re.I
)
_ABOUT_LANDING = re.compile(rf"(?:^|[-,:(\u2013\u2014]|\b{_LAND}(?: (?:it|this|only))*) ?$", re.I)
_TAKE = re.compile(rf"\b{_LAND} $", re.I)
_TOGETHER = re.compile(r"\btogether\b(?! with)|\b(?:one|a single|a) unit\b|\batomically\b", re.I)
_UNIT_WORDS = re.compile(rf"\b(?:{_LAND}|are|form)\b", re.I)
_DENIAL = re.compile(r"\b(?:not|never|no)\b|n't", re.I)


@dataclass(frozen=True, slots=True)
class StatedRule:
    """A rule that a sentence states between two lists of changes."""

    kind: RuleKind
    subjects: Changes
    targets: Changes
    """Either side is empty when the sentence does not say what it speaks of."""


@lru_cache(maxsize=256)
def has_verb(column: str) -> bool:
    return any(verb.words.search(column) for verb in _VERBS)


def find_stated_rules(sentence: Sentence, topic: Changes) -> Iterator[StatedRule]:
    """The rules in a sentence. The default subject is `topic`: what its item or row is about."""
    previous: MentionGroup | None = None
    subject = topic
    for group in _split_at_clauses(sentence):
        start = previous.end if previous else 0
        gap = sentence.text[max(start, group.start - _GAP) : group.start]
        if previous is None and not gap.strip("` ") and has_verb(sentence.column):
            gap = f"{sentence.column} "
        verb, lead = _find_verb(gap, sentence, previous)
        if verb is None:
            if previous is None and (not topic or _AUXILIARY.fullmatch(gap)):
                subject = group.changes
        else:
            near = previous.changes if previous and _AUXILIARY.fullmatch(lead) else subject
            if previous and lead.strip("` ") == ",":
                near = subject  # `#3 needs #1, supersedes #2` speaks of #3 twice.
            sides = (group.changes, near) if verb.backwards else (near, group.changes)
            yield StatedRule(verb.kind, *sides)
        previous = group
    yield from _find_units(sentence)


def _split_at_clauses(sentence: Sentence) -> Iterator[MentionGroup]:
    """In `#3 needs #2 and #5 needs #4`, `#2 and #5` is no list."""
    for index, group in enumerate(sentence.groups):
        if index and len(group.mentions) > 1 and _NEW_CLAUSE.match(sentence.text, group.end):
            yield MentionGroup(group.mentions[:-1])
            yield MentionGroup(group.mentions[-1:])
        else:
            yield group


def _find_verb(
    gap: str, sentence: Sentence, previous: MentionGroup | None
) -> tuple[_Verb | None, str]:
    """The verb that ends the text before a reference, and the words before the verb."""
    if found := _NOT_BEFORE.search(gap):
        return _UNLESS[found[1].lower()], gap[: found.start()]
    before = sentence.text[max(0, previous.start - _GAP) : previous.start] if previous else ""
    if order := _TAKE.search(before):
        word = gap.strip("` ").lower()
        if _NEGATED.search(before, 0, order.start()):
            return _UNLESS.get(word), ""
        if word == "with":
            return _verb(RuleKind.TAKE_WITH, word), ""
    for verb in _VERBS:
        if found := verb.words.search(gap):
            lead = gap[: found.start()]
            # `slower after #97` tells a story; `merge it after #97` gives an order.
            story = verb.kind is RuleKind.AFTER and not (
                _ABOUT_LANDING.search(lead) or _AUXILIARY.fullmatch(lead)
            )
            return (None if story or _NEGATED.search(lead) else verb), lead
    return None, gap


def _find_units(sentence: Sentence) -> Iterator[StatedRule]:
    """`#928 and #950 must land together`."""
    together = _TOGETHER.search(sentence.text)
    if not together or not _UNIT_WORDS.search(sentence.text):
        return
    before = [group for group in sentence.groups if group.end <= together.start()]
    for group in before[-1:] or sentence.groups[:1]:
        first, *others = group.changes
        if others and not _DENIAL.search(sentence.text[: together.start()]):
            yield StatedRule(RuleKind.TAKE_WITH, (first,), tuple(others))
