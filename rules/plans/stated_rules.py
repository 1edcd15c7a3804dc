"""Guesses the rules that a sentence of English states, for a draft of a plan."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from rules.plans.passages import MASK, MentionGroup, Sentence
from rules.vocabulary import Reference, RuleKind

Changes = tuple[Reference, ...]

_LAND = r"(?:(?:merg|land|ship|tak|appl|releas)\w*|go(?:es|ing)?\b)"
_NOTHING = ("", "none", "nothing", "no", "n/a")
_GAP = 200
"""A verb is looked for in so many characters before a reference."""


@dataclass(frozen=True, slots=True)
class _Verb:
    kind: RuleKind
    words: re.Pattern[str]
    backwards: bool


def _verb(kind: RuleKind, words: str, *, backwards: bool = False) -> _Verb:
    fillers = "the|both|draft|open|closed|new|newer|old|older|earlier|bare|is|are|prs?"
    ending = rf"(?:[ :`(]|\b(?:{fillers})\b)*$"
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
_NOUN_IS = re.compile(r"[` ]*(?:\([^()]*\) )?(?:[\w-]+ ){0,3}(?:is|are|was|were|been) $", re.I)
_JOINS_CLAUSES = re.compile(r",|\b(?:and|but)\b", re.I)
_ORDERS = re.compile(r"\W*(?:(?:please|do not|don't|never) )*(?:merge|land) ", re.I)
_LANDING = re.compile(rf"\b{_LAND}", re.I)
_TRIED = re.compile(r"\b(?:benchmark|measur|tested|profil(?:ed|ing)|numbers|results)[^,:(]*$", re.I)
_FIGURES = re.compile(
    r"[0-9] ?(?:%|x\b|[mµun]?s\b|[kmg]i?b\b)|\w/s\b"
    r"|\b(?:faster|slower|benchmark|measured|throughput|latency|regress)",
    re.I,
)
_CHANGE = r"(?:fix(?:es)?|prs?|pull requests?|changes?|patch(?:es)?|commits?|refactor|rewrite|one)"
_STRONG = (
    r"needs|requires|depends on|blocked by|stacked on|supersedes|(?:superseded|replaced) by"
    rf"|{_LAND}(?: it| this)?(?: only)? (?:after|before|together with|with|without)"
)
_NAMED = rf"(?!(?:[ :`(]|\b\w+\b){{0,8}}{MASK})"
_UNNAMED_SIDE = re.compile(
    rf"\b(?:{_STRONG}|after|before|until|without|replaces|on top of|together with)\b{_NAMED}"
    rf"(?: [^ {MASK},]+){{0,5}} {_CHANGE}\b"
    rf"|\b(?:do not|don't|never|must not) (?:be )?(?:merge|land)\w*\b"
    rf"(?!.{{0,{_GAP}}}{MASK})"
    rf"|\b(?:keep|leave) (?:[^ {MASK}]+ ){{1,5}}out\b",
    re.I,
)
_UNNAMED_TARGET = re.compile(
    rf"\b(?:{_STRONG})\b{_NAMED}"
    rf"|(?:^|[-,:(\u2013\u2014{MASK}]) ?(?:only )?(?:after|before)\b{_NAMED}"
    r"|\b(?:on hold|not (?:yet|ready)|wait(?:s|ing)? (?:for|on|until))\b",
    re.I,
)
_DOUBT = re.compile(r"^\W*(?:if|whether)\b|\b(?:might|maybe|perhaps|possibly)\b", re.I)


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


def is_in_doubt(sentence: Sentence) -> bool:
    """Whether it asks, guesses or supposes, and so states nothing."""
    return sentence.text.rstrip("`)* ").endswith("?") or bool(_DOUBT.search(sentence.text))


def states_vague_rule(sentence: Sentence, has_subject: bool) -> bool:
    """Whether it has a rule's words with no reference after them, as in `after the cache fix`."""
    text = sentence.masked()
    if text.endswith(":") and not has_subject:
        return False  # It leads into a list, which is read or handed back by itself.
    if has_verb(sentence.column) and not sentence.groups:
        return has_subject and text.strip("`.-\u2013\u2014 ").lower() not in _NOTHING
    return bool(_UNNAMED_SIDE.search(text) or (has_subject and _UNNAMED_TARGET.search(text)))


def find_stated_rules(sentence: Sentence, topic: Changes) -> Iterator[StatedRule]:
    """The rules in a sentence. The default subject is `topic`: what its item or row is about."""
    previous: MentionGroup | None = None
    subject, is_stray = topic, False
    for group in _split_at_clauses(sentence):
        start = previous.end if previous else 0
        gap = sentence.text[max(start, group.start - _GAP) : group.start]
        if previous is None and not gap.strip("` ") and has_verb(sentence.column):
            gap = f"{sentence.column} "
        verb, lead = _find_verb(gap, sentence, previous)
        if verb and _tells_a_story(verb, gap, lead, sentence, group):
            verb = None
        if verb is None:
            if previous is None and (not topic or _AUXILIARY.fullmatch(gap)):
                subject = group.changes
        else:
            near = previous.changes if previous and _AUXILIARY.fullmatch(lead) else subject
            if previous and lead.strip("` ") == ",":
                near = subject  # `#3 needs #1, supersedes #2` speaks of #3 twice.
            elif previous and is_stray and near is subject and not _JOINS_CLAUSES.search(lead):
                near = previous.changes if _NOUN_IS.fullmatch(lead) else ()
            sides = (group.changes, near) if verb.backwards else (near, group.changes)
            yield StatedRule(verb.kind, *sides)
        previous, is_stray = group, verb is None and group.changes != subject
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


def _tells_a_story(
    verb: _Verb, gap: str, lead: str, sentence: Sentence, group: MentionGroup
) -> bool:
    """`Measured after #97` and `After #97, it gives 50 tok/s` report, and order nothing."""
    may_report = verb.kind in (RuleKind.AFTER, RuleKind.TAKE_WITH) or "on top of" in gap.lower()
    if may_report and _TRIED.search(lead):
        return True
    if verb.kind is not RuleKind.AFTER or _LANDING.search(gap[-40:]):
        return False
    before = sentence.text[max(0, group.start - _GAP) : group.start]
    rest = sentence.text[group.end : group.end + _GAP]
    if _ORDERS.match(sentence.text):
        return False
    opens = before == gap and not lead.strip()
    runs_on = opens and any(map(str.isalpha, rest)) and not _LANDING.search(rest)
    return runs_on or bool(_FIGURES.search(before) or _FIGURES.search(rest))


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
