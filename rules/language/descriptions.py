"""Parses the rules in a pull request's description."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from rules.language import clauses
from rules.language.possible_needs import possible_needs
from rules.language.prose import ProseLine, prose_lines
from rules.language.references import MAYBE_REFERENCE, NameScope
from rules.language.stated_needs import is_taken_back, stated_needs, without_shortcodes
from rules.language.text import normalize_text
from rules.problems import MAX_PROBLEMS, ParseError, Problem, ProblemCode, closest_match
from rules.vocabulary import Declaration, RuleKind

KEYS = {
    RuleKind.NEEDS: "Depends-On",
    RuleKind.AFTER: "After",
    RuleKind.TAKE_WITH: "Take-With",
    RuleKind.TWINS: "Twin",
    RuleKind.SUPERSEDES: "Supersedes",
    RuleKind.INCLUDES: "Includes",
    RuleKind.PAIRS_WITH: "Pairs-With",
    RuleKind.HOLD: "Do-Not-Merge",
}
_KINDS = {key.lower().replace("-", ""): kind for kind, key in KEYS.items()}
_KINDS["twins"] = RuleKind.TWINS
_EVERYDAY_WORDS = (RuleKind.AFTER, RuleKind.INCLUDES)

_MAY_HOLD_RULES = re.compile(r"[:\uff1a]|depends|[#@]\w|/pull/", re.I)
_DECORATION = r"(?:[^\w\s`#>\"'\u201c\u2018(/~]{1,4} ?)?"
_KEYED = re.compile(rf"{_DECORATION}([A-Za-z][A-Za-z _-]{{2,15}}?)[*_]* ?[:\uff1a][*_]* ?(.*)")
_DEPENDS_ON = re.compile(rf"{_DECORATION}depends[ _-]?on\b ?(.*)", re.I)
_PLACEHOLDER = re.compile(
    r"[-\u2013\u2014. ]*|(?:none|n/?a|nothing|no|false)(?: yet)?[.!]?(?: [-(].*)?", re.I
)
_UNFILLED = re.compile(
    r"(?:pr |issue |(?:owner|org)/repo)?# ?"
    r"(?:[(\[{<][^0-9]*|(?:prs?|issues?|num(?:ber)?|x|n|id|tbd|[-_?.\u2026 ])*+)",
    re.I,
)
"""What a template leaves for a number: `#`, `#(issue)`, `#PR_NUMBER`."""
_QUOTED_SUMMARY = re.compile(
    r"\W*(?:(?:\S+ )?(?:release ?notes?|change ?log|what.s (?:changed|new))"
    r"(?: (?:for|from|of|in) .*| \(.*\))?\W*|upstream|commits|[\w.-]+/[\w.-]+(?: \(.*\))?"
    r"|(?:\S+ )?v?[0-9]+\.[0-9]+\.[0-9]+\S*)",
    re.I,
)
_ALERT_MARK = re.compile(r"^\[![a-z]+\] ?", re.I)
_RELATIVE_CLAUSE = re.compile(r"[0-9)`], (?:which|fixes|closes|resolves)\b")
_ANOTHER_MEANING = ("ed", "by", "in")
"""`Superseded:` and `Included in:` are no misspellings."""
_CONTINUATIONS = (",", " and", "&", "+")
_ASIDE = re.compile(r"\([^()]*\)")


@dataclass(frozen=True, slots=True)
class ParsedDescription:
    """The rules that a description declares, and the problems in it."""

    rules: tuple[Declaration, ...] = ()
    problems: tuple[Problem, ...] = ()
    possible_needs: tuple[Declaration, ...] = ()
    """What it may mean as needs, in words that do not settle it."""


@dataclass(frozen=True, slots=True)
class _RuleKey:
    kind: RuleKind
    value: str
    colon: bool = True


def parse_description(body: str, scope: NameScope, keys_only: bool = False) -> ParsedDescription:
    """`keys_only` is for one that was never checked for plain words, and can no longer change."""
    if not _MAY_HOLD_RULES.search(normalize_text(body)):
        return ParsedDescription()
    try:
        written = prose_lines(body, alerts=not keys_only)
    except ParseError as error:
        return ParsedDescription(problems=(error.problem,))
    lines = list(_without_quoted_notes(written))
    rules: dict[Declaration, Declaration] = {}
    problems: list[Problem] = []
    read = _parse_lines if keys_only else _parse_with_plain_words
    for count, found in enumerate(read(lines, scope)):
        if isinstance(found, Problem):
            problems.append(found)
        elif count - len(problems) >= clauses.MAX_REFERENCES:
            problems.append(
                Problem(ProblemCode.TOO_MANY_RULES, found.line, limit=clauses.MAX_REFERENCES)
            )
            break
        else:
            rules.setdefault(replace(found, line=None), found)
    named, faulty = {it.target for it in rules}, {it.line for it in problems}
    possible = () if keys_only else possible_needs(written, scope)
    return ParsedDescription(
        tuple(rules.values()),
        tuple(problems[:MAX_PROBLEMS]),
        tuple(it for it in possible if it.target not in named and it.line not in faulty),
    )


def _without_quoted_notes(lines: list[ProseLine]) -> Iterator[ProseLine]:
    """Leaves out the `<details>` in which an update quotes another project's release notes.

    Such notes hold nothing back. If they are never closed, any key may be the author's.
    """
    under_notes = after_key = False
    for line in lines:
        if line.heading and not line.summaries:
            under_notes = line.text.lower() == "release notes"
        quoted = under_notes or any(_QUOTED_SUMMARY.fullmatch(it.strip()) for it in line.summaries)
        if key := _parse_key(_undecorated(line.text)):
            after_key = key.colon and (line.unclosed or key.kind is RuleKind.HOLD)
        else:
            after_key = after_key and line.unclosed and bool(MAYBE_REFERENCE.search(line.text))
        if after_key or not (line.summaries and quoted):
            yield line


def _parse_with_plain_words(
    lines: list[ProseLine], scope: NameScope
) -> Iterator[Declaration | Problem]:
    """The keyed rules, then the needs that only sentences and lists state."""
    lines = [replace(it, text=_undecorated(it.text)) for it in lines]
    keys = {it.number: key for it in lines if (key := _parse_key(it.text))}
    sentences = {
        number
        for number, key in keys.items()
        if key.kind is RuleKind.NEEDS and (not key.colon or _RELATIVE_CLAUSE.search(key.value))
    }
    others = {n for n, key in keys.items() if key.kind not in (RuleKind.NEEDS, *_EVERYDAY_WORDS)}
    plain = stated_needs([it for it in lines if it.number not in others], scope)
    stated = list(islice(plain, 2 * clauses.MAX_REFERENCES))
    reread = sentences & {it.line for it in stated}
    needed, read, faulty = set(), set(), set()
    for found in _parse_lines(lines, scope):
        if isinstance(found, Declaration):
            needed |= {found.target} if found.kind is RuleKind.NEEDS else set()
            read.add(found.line)
        elif found.line in reread and found.code is ProblemCode.BAD_REFERENCE:
            continue
        else:
            faulty.add(found.line)
        yield found
    for found in dict.fromkeys(it for it in stated if it.line not in faulty):
        if found.line not in read if isinstance(found, Problem) else found.target not in needed:
            yield found
    if rest := next(plain, None):
        yield Problem(ProblemCode.TOO_MANY_RULES, rest.line, limit=clauses.MAX_REFERENCES)


def _undecorated(text: str) -> str:
    return without_shortcodes(_ALERT_MARK.sub("", text))


def _parse_lines(lines: list[ProseLine], scope: NameScope) -> Iterator[Declaration | Problem]:
    for index, line in enumerate(lines):
        if key := _parse_key(line.text):
            yield from _parse_rules(key, line, _continuation_lines(lines, index), scope)
        elif problem := _misspelt_key(line, scope):
            yield problem


def _letters(key: str) -> str:
    return re.sub("[ _-]", "", key).lower()


def _parse_key(text: str) -> _RuleKey | None:
    if (keyed := _KEYED.match(text)) and (kind := _KINDS.get(_letters(keyed[1]))):
        return _RuleKey(kind, keyed[2])
    bare = _DEPENDS_ON.match(text)
    return _RuleKey(RuleKind.NEEDS, bare[1], colon=False) if bare else None


def _misspelt_key(line: ProseLine, scope: NameScope) -> Problem | None:
    keyed = _KEYED.match(line.text)
    if keyed is None or _letters(keyed[1]).endswith(_ANOTHER_MEANING):
        return None
    meant = closest_match(_letters(keyed[1]), _KINDS, cutoff=0.85)
    if meant and (_KINDS[meant] is RuleKind.HOLD or clauses.starts_with_reference(keyed[2], scope)):
        key = KEYS[_KINDS[meant]]
        return Problem(ProblemCode.MISSPELT_RULE, line.number, found=keyed[1], suggestion=key)
    return None


def _continuation_lines(lines: list[ProseLine], index: int) -> list[ProseLine]:
    """The lines that may carry a key's list on: the bullets under it, else the next lines."""
    key = lines[index]
    following: list[ProseLine] = []
    for position in range(index + 1, len(lines)):
        line = lines[position]
        first = following[0] if following else line
        if _parse_key(line.text) or line.heading:
            break
        if first.opens_item and first.depth > key.depth:
            if line.depth <= key.depth:
                break
        elif line.block != first.block or line.opens_item or line.depth != key.depth:
            break
        following.append(line)
    return following


def _is_rule(key: _RuleKey, value: str, scope: NameScope) -> bool:
    """`After: 12 ms` and `depends on the weather` are prose. Under other keys, nothing is."""
    if clauses.starts_with_reference(value, scope):
        return key.colon or not is_taken_back(value)
    if key.colon and key.kind in _EVERYDAY_WORDS:
        return MAYBE_REFERENCE.search(_ASIDE.sub("", value)) is not None
    return key.colon


def _may_name_change(value: str, scope: NameScope) -> bool:
    words = set(value.lower().split())
    named = words & (scope.repo_names | {"pr", "prs", "pull", "commit"})
    return bool(named or MAYBE_REFERENCE.search(value))


def _bullets(
    key: _RuleKey, line: ProseLine, following: list[ProseLine], scope: NameScope
) -> list[ProseLine]:
    """The bullets that belong to an empty key. A template may put an unrelated list after one."""
    bullets = [
        each
        for each in following
        if (each.opens_item and each.depth == following[0].depth)
        or clauses.starts_with_reference(each.text, scope)
    ]
    if any(clauses.starts_with_reference(each.text, scope) for each in bullets):
        return bullets
    if not key.colon or key.kind in _EVERYDAY_WORDS:
        return []
    adjacent = bullets[0].number == line.number + 1 and bullets[0].checked is None
    return bullets if adjacent or MAYBE_REFERENCE.search(bullets[0].text) else []


def _values(
    key: _RuleKey, line: ProseLine, following: list[ProseLine], scope: NameScope
) -> list[tuple[int, str]]:
    """The key's own value and those that carry it on, each with its line."""
    if key.value and not _is_rule(key, key.value, scope):
        return []
    folded = line.summaries and key.kind is RuleKind.NEEDS and " " in key.value
    if folded and not (line.text.count("-On") or _may_name_change(key.value, scope)):
        return []  # `Depends on: Node 20`, in notes that have some other summary.
    values = [(line.number, key.value)]
    if not key.value and following and following[0].opens_item:
        return [(each.number, each.text) for each in _bullets(key, line, following, scope)]
    for each in following:
        last = values[-1][1]
        open_ended = each.block == line.block and (not last or last.endswith(_CONTINUATIONS))
        if clauses.is_reference_list(each.text) or (
            open_ended and clauses.starts_with_reference(each.text, scope)
        ):
            values.append((each.number, each.text))
        else:
            break
    return values


def _is_placeholder(kind: RuleKind, value: str) -> bool:
    if kind is RuleKind.TWINS and value.lower().startswith(("none (", "none -")):
        return False
    return bool(_PLACEHOLDER.fullmatch(value) or _UNFILLED.fullmatch(value))


def _parse_hold(key: _RuleKey, line: ProseLine, scope: NameScope) -> Iterator[Declaration]:
    # An empty `Do-Not-Merge:` says what it means, unless it is a template's unticked box.
    denied = key.value.lower().rstrip(".") in ("no", "none", "n/a", "na", "false", "-")
    if not denied and (key.value or line.checked is not False):
        yield replace(clauses.parse_clause(key.kind, key.value, scope).rules[0], line=line.number)


def _parse_rules(
    key: _RuleKey, line: ProseLine, following: list[ProseLine], scope: NameScope
) -> Iterator[Declaration | Problem]:
    if key.kind is RuleKind.HOLD:
        yield from _parse_hold(key, line, scope)
        return
    foreign: list[clauses.ClauseItem] = []
    for number, value in _values(key, line, following, scope):
        if _is_placeholder(key.kind, value):
            continue
        try:
            clause = clauses.parse_clause(key.kind, value, scope, prose=not key.colon)
            foreign = clauses.refuse_ambiguity([*foreign, *clause.items], scope)
            for rule in clause.rules:
                clauses.require_reason(rule)
        except ParseError as error:
            yield replace(error.problem, line=number, key=KEYS[key.kind])
            continue
        yield from (replace(rule, line=number) for rule in clause.rules)
