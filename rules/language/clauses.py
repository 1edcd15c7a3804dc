"""What follows a rule's key: references, then perhaps `in` some channels, then perhaps why.

    b12x#420-424, b12x#430 (adapted: new API) in beta because the kernels moved

Descriptions, commands and the config all read it here, so that they cannot drift apart.
"""

import re
from dataclasses import dataclass

from rules.language.references import (
    MAYBE_REFERENCE,
    NAME,
    SHA,
    NameScope,
    ReferenceMention,
    mention_at,
)
from rules.problems import ParseError, Problem, ProblemCode, closest_match, unknown_choice
from rules.vocabulary import Declaration, Likeness, Reference, RuleKind

MAX_WHY = 500
MAX_REFERENCES = 500
"""In one description, one comment, or one list of the config."""

_WRAPPING = re.compile("[ `\"'\u2018\u2019\u201c\u201d<>\\[\\]|]*")
_OPENING = re.compile(f"(?:, ?)?{_WRAPPING.pattern}")
"""A comma is left at the start when the first of a list is struck out."""
_JOINER = re.compile(r"(?:[,;&+] ?)?(?:(?:and|plus)\b ?)?", re.I)
_NOTE = re.compile(r"\(((?:[^()]|\([^()]*\))*)\)")
_CHANNEL = r"[\w./-]*\w"
_IN_CHANNELS = re.compile(
    rf"(?:only )?in[ :=][ \[`]*({_CHANNEL}(?:`?(?:, ?| and )`?{_CHANNEL})*)[\]`]*(?: only\b)?", re.I
)
_CHANNEL_JOINER = re.compile(r"`?(?:, ?| and )`?")
_WHY = re.compile(r"(?:[-:.\u2013\u2014]+|,? ?(?:because|since)\b|why[:=]) ?", re.I)
_REFERENCE = f"(?:{MAYBE_REFERENCE.pattern})"
_LISTED_LATER = re.compile(
    rf"(?:[,;&+]|\b(?:and|or|plus)\b) ?(?:[^ ]{{1,30}} )?[^ ]{{0,250}}?{_REFERENCE}"
)
_NUMBER_WITHOUT_HASH = re.compile(rf"(?:(?:prs? ?)|({NAME}) )?([0-9]{{1,9}})(?:[,;. ]|$)", re.I)
_LIKENESS = re.compile(r"(adapted|partial)(?:ly)?\b[-:,\u2013\u2014 ]*", re.I)
_NONE = re.compile(r"none(?![\w#@/.-]*[#@])\b", re.I)
_IN_REPO = re.compile(
    r"\(?(?:(?:in|from|of|on) (?:the )?`?([\w./-]*\w)`?(?: repo\w*)?|`?([\w./-]*\w)`?)[.)]*$", re.I
)
_ONE_MORE = re.compile(rf"(?:and|plus|also|or|[&+]) (?:[^ ]+ )?[^ ]*?{_REFERENCE}", re.I)
_LANDED = re.compile(rf"(?:as )?`?({SHA})(?![\w#@/-])", re.I)


@dataclass(frozen=True, slots=True)
class ClauseItem:
    """One reference or range in a list, with the note in parentheses after it."""

    mention: ReferenceMention
    note: str = ""


@dataclass(frozen=True, slots=True)
class ClauseTail:
    """The channels and the reason that follow a list of references."""

    channels: tuple[str, ...] = ()
    why: str = ""


def collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def starts_with_reference(text: str, scope: NameScope) -> bool:
    """Whether prose starts with what is surely a reference, well formed or not."""
    try:
        mention = mention_at(text, _skip(_OPENING, text, 0))
    except ParseError:
        return True
    if mention is None:
        return False
    return not mention.spaced or (mention.repo or "").lower() in scope.repo_names


def split_items(text: str, *, pins: bool = False) -> tuple[list[ClauseItem], str]:
    """Split a single-spaced text into the references that it starts with, and the rest."""
    items: list[ClauseItem] = []
    count = end = 0
    start = _skip(_OPENING, text, 0)
    while mention := mention_at(text, start):
        if mention.head and not pins:
            raise ParseError(Problem(ProblemCode.BAD_REFERENCE, found=text[start : mention.end]))
        if mention.spaced and items and start == end:
            break  # In `#1 because #2 broke`, a word with no comma before it is no repository.
        count += len(mention.references)
        if count > MAX_REFERENCES:
            raise ParseError(Problem(ProblemCode.TOO_MANY_RULES, limit=MAX_REFERENCES))
        end = _skip(_WRAPPING, text, mention.end)
        note = _NOTE.match(text, end)
        if note and _IN_CHANNELS.fullmatch(note[1]):
            note = None
        items.append(ClauseItem(mention, note[1].strip() if note else ""))
        end = _skip(_WRAPPING, text, note.end()) if note else end
        start = _skip(_WRAPPING, text, _skip(_JOINER, text, end))
    return items, text[end:] if start < len(text) else ""


def is_reference_list(text: str) -> bool:
    try:
        items, rest = split_items(text)
    except ParseError:
        return True
    return bool(items) and not items[0].mention.spaced and rest in ("", ".")


def refuse_misleading_notes(items: list[ClauseItem], rest: str, scope: NameScope) -> None:
    """Refuse `#12 (and #13)` and `#12 in b12x`, whose endings would pass for a reason."""
    for item, remark in [*((item, item.note) for item in items), (items[-1], rest)]:
        if remark is item.note and _ONE_MORE.match(remark):
            raise reference_error(f"({remark})")
        place = _IN_REPO.match(remark)
        repo = (place[1] or place[2]) if place else ""
        foreign = repo.lower() in scope.repo_names and repo.lower() not in scope.own_names
        if foreign and item.mention.repo is None and not is_channel(repo, scope):
            raise _ambiguous(item, repo)


def _ambiguous(item: ClauseItem, repo: str) -> ParseError:
    bare = str(item.mention.references[0])
    return ParseError(Problem(ProblemCode.AMBIGUOUS_REFERENCE, found=bare, suggestion=repo + bare))


def refuse_ambiguity(items: list[ClauseItem], scope: NameScope) -> list[ClauseItem]:
    """`b12x#456, #461` may mean either repository, and a guess could give a false green.

    Returns what to put before the next items, if the list goes on.
    """
    foreign: list[ClauseItem] = []
    for item in items:
        repo = item.mention.repo
        if repo is None and foreign:
            raise _ambiguous(item, str(foreign[0].mention.repo))
        if repo is not None and repo.lower() not in scope.own_names:
            foreign = [item]
    return foreign


def reference_error(text: str) -> ParseError:
    text = text[_skip(_JOINER, text, 0) :]
    if not text:
        return ParseError(Problem(ProblemCode.MISSING_REFERENCE))
    number = _NUMBER_WITHOUT_HASH.match(text)
    meant = f"{number[1] or ''}#{number[2]}" if number else ""
    return ParseError(Problem(ProblemCode.BAD_REFERENCE, found=text, suggestion=meant))


def parse_channel(word: str, scope: NameScope) -> str:
    if word in scope.channels:
        return word
    for channel in scope.channels:
        if channel.lower() == word.lower():
            return channel
    raise ParseError(unknown_choice(ProblemCode.UNKNOWN_CHANNEL, word, scope.channels))


def is_channel(word: str, scope: NameScope) -> bool:
    return word.lower() in map(str.lower, scope.channels)


def split_channels(text: str, scope: NameScope) -> tuple[tuple[str, ...], str]:
    wrapped = _NOTE.match(text)
    found = _IN_CHANNELS.fullmatch(wrapped[1]) if wrapped else _IN_CHANNELS.match(text)
    if found is None:
        return (), text
    rest = text[(wrapped or found).end() :].lstrip()
    words = _CHANNEL_JOINER.split(found[1])
    if rest and not rest.startswith(("(", '"')) and not _WHY.match(rest):
        return (), text  # `in order to build` and `in beta testing` are prose: the rule binds.
    if wrapped and not closest_match(words[0], scope.channels):
        return (), text  # So is `(in review)`.
    return tuple(dict.fromkeys(parse_channel(word, scope) for word in words)), rest


def parse_reason(text: str) -> str:
    """Free text, without the punctuation that set it apart."""
    text = text[_skip(_WHY, text, 0) :].lstrip(",;").strip()
    if wrapped := _NOTE.fullmatch(text.rstrip(".")):
        text = wrapped[1].strip()
    elif text[:1] == text[-1:] == '"' and text.count('"') == 2:
        text = text[1:-1]
    return clip_reason(text)


def clip_reason(why: str) -> str:
    return why if len(why) <= MAX_WHY else why[: MAX_WHY - 1] + "…"


def parse_tail(text: str, scope: NameScope, *, prose: bool = False) -> ClauseTail:
    """Parse what follows a list. Refuse it if it hides a reference that was meant for the list."""
    # In a sentence, `depends on #12 in beta` may say where #12 is, so it binds everywhere.
    channels, text = ((), text) if prose and text[:1] != "(" else split_channels(text, scope)
    outside = _NOTE.sub("", text)
    if why := _WHY.match(text):
        unread = _LISTED_LATER.search(outside) is not None or is_reference_list(text[why.end() :])
    else:
        listing = _skip(_JOINER, text, 0)
        unread = (
            MAYBE_REFERENCE.search(outside) is not None
            or text[listing : listing + 1].isdigit()
            or text.startswith(("#", "@"))
            or (listing > 0 and not prose)
        )
    if unread:
        raise reference_error(text)
    return ClauseTail(channels, parse_reason(text))


def _parse_hold_tail(text: str, scope: NameScope) -> ClauseTail:
    """A hold's reason is any text, so `in review` names no channel, and holds everywhere."""
    try:
        channels, text = split_channels(text, scope)
    except ParseError:
        channels = ()
    return ClauseTail(channels, parse_reason(text))


@dataclass(frozen=True, slots=True)
class Clause:
    """The references in a rule's value, and the rules that they declare."""

    items: list[ClauseItem]
    rules: list[Declaration]


def parse_clause(kind: RuleKind, text: str, scope: NameScope, *, prose: bool = False) -> Clause:
    """The rules that a text declares, as yet with no subject and no line."""
    text = collapse_spaces(text)
    if kind is RuleKind.HOLD:
        tail = _parse_hold_tail(text, scope)
        return Clause([], [Declaration(kind, why=tail.why, channels=tail.channels)])
    if kind is RuleKind.TWINS and (none := _NONE.match(text)):
        return Clause([], [_parse_no_twin(text[none.end() :].lstrip(), scope)])
    if kind is RuleKind.LANDED_AS and (sha := _LANDED.match(text)):
        text = "@" + text[sha.start(1) :]
    elif kind is RuleKind.LANDED_AS:
        text = text.removeprefix("as ")
    items, rest = split_items(text)
    is_one_commit = len(items) == 1 and items[0].mention.references[0].commit
    if kind is RuleKind.LANDED_AS and not is_one_commit:
        raise ParseError(Problem(ProblemCode.NOT_A_COMMIT, found=text))
    if not items:
        raise reference_error(text)
    refuse_ambiguity(items, scope)
    refuse_misleading_notes(items, rest, scope)
    tail = parse_tail(rest, scope, prose=prose)
    return Clause(items, [rule for item in items for rule in _declare(kind, item, tail)])


def _parse_no_twin(text: str, scope: NameScope) -> Declaration:
    if text[:1].isalpha() and not _WHY.match(text) and not _IN_CHANNELS.match(text):
        return Declaration(RuleKind.TWINS)  # `none yet` is no decision against a twin.
    note = _NOTE.match(text)
    if note and (after := _parse_hold_tail(text[note.end() :].lstrip(), scope)).channels:
        return Declaration(RuleKind.TWINS, why=parse_reason(note[1]), channels=after.channels)
    tail = _parse_hold_tail(text, scope)
    return Declaration(RuleKind.TWINS, why=tail.why, channels=tail.channels)


def _declare(kind: RuleKind, item: ClauseItem, tail: ClauseTail) -> list[Declaration]:
    likeness, why = Likeness.SAME, parse_reason(item.note) or tail.why
    if kind is RuleKind.TWINS:
        likeness, why = _parse_likeness(parse_reason(item.note), tail.why)
    return [
        Declaration(kind, None, target, why, likeness, tail.channels)
        for target in item.mention.references
    ]


def _parse_likeness(note: str, why: str) -> tuple[Likeness, str]:
    for text, fallback in ((note, why), (why, note)):
        if found := _LIKENESS.match(text):
            return Likeness(found[1].lower()), text[found.end() :] or fallback
        word = text.partition(":")[0]
        if meant := closest_match(word, (Likeness.ADAPTED, Likeness.PARTIAL), cutoff=0.8):
            raise ParseError(Problem(ProblemCode.MISSPELT_RULE, found=word, suggestion=str(meant)))
    return Likeness.SAME, note or why


def require_reason(rule: Declaration) -> None:
    """Refuse a twin that differs, or is missing on purpose, unless a reason is given."""
    if rule.kind is RuleKind.TWINS and not rule.why:
        if rule.target is None:
            raise ParseError(Problem(ProblemCode.MISSING_REASON, found="none"))
        if rule.likeness is not Likeness.SAME:
            raise ParseError(Problem(ProblemCode.MISSING_REASON, found=rule.likeness.value))


def references_of(items: list[ClauseItem]) -> tuple[Reference, ...]:
    return tuple(reference for item in items for reference in item.mention.references)
