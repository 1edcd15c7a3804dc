"""Finds the needs that a description states in plain words, such as `Blocked by #1`.

A phrase counts only if references follow it, and if it is said of this pull request.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise

from rules.language import clauses
from rules.language.prose import ProseLine
from rules.language.references import MAYBE_REFERENCE, NameScope
from rules.problems import ParseError, Problem
from rules.vocabulary import Declaration, RuleKind

_MERGED = r"(?:(?:be|get) )?(?:merged?|land(?:ed)?|go in)"
_MUST = r"(?:must|should|needs? to|ha(?:s|ve) to|can)(?: only)?"
_NEEDS = (
    r"depend(?:s|ent|ant)?[ _-]?(?:up)?on|blocked[ _-](?:by|on|until)|requires?|needs?"
    r"|rel(?:ies|y) on|wait(?:s|ing)? (?:on|for)|stack(?:ed|s)[ _-](?:on top of|on|upon|atop)"
    rf"|(?:do not|don.t|(?:must|should|can) ?not|(?:shouldn|can).t) {_MERGED}"
    r"(?: this(?: pr)?| it)? (?:until|before)"
    rf"|(?:{_MUST} |to )?{_MERGED}(?: this(?: pr)?| it)?(?: only)? after"
)
_BUILDS_ON = (
    r"(?:buil(?:ds?|t)|rebased|applies)(?: this(?: pr)?)? (?:on top of|on|upon)"
    r"|(?:based )?on top of"
)
_LABELS = r"dependenc(?:y|ies)|pre-?requisites?|blockers?|(?:required|prerequisite|dependent) prs?"
_PHRASE = re.compile(
    rf"\b(?:(?P<needs>{_NEEDS})|(?P<builds>{_BUILDS_ON})|(?P<label>{_LABELS})(?= ?[:|\uff1a])"
    rf"|(?P<merge>merge|land))\b(?: for [a-z ]{{1,30}}(?=:))? ?[:\uff1a]? ?"
    r"(?:(?:the )?(?:[a-z]+ )?(?:changes?|fix(?:es)?|prs?) (?:in|from) |"
    r"(?:the )?(?:merg\w+|resolution) of |upstream |the following(?: [a-z]+){0,2}: )?",
    re.I,
)
_GOES_FIRST = re.compile(
    rf"(?:,? ?which )? ?(?:(?:may |will )?{_MUST} {_MERGED} )(?:first|before this)\b", re.I
)
_FIRST = re.compile(r" ?(?:first|before this)\b", re.I)
_HEADING = re.compile(
    rf"\W*(?:(?:prs?|merge) )?(?:{_LABELS}|{_NEEDS}|merge first)"
    r"(?: (?:the following|these|other))?(?: (?:prs?|pull requests?|issues?|changes))?"
    r"(?: ?(?:/|&|and) ?[a-z ]{1,25})?(?: ?\([^()]*\))?\W*",
    re.I,
)

_SHORTCODE = re.compile(r"(?<!\w):[a-z0-9_+-]{1,40}:(?!\w)")
SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!?](?: |$)|\n")
_CLAUSE_START = re.compile(r"[,;:|(\u2013\u2014]| - |\b(?:and|but|so|as|because|since)\b", re.I)
_ASIDES = (
    r"(?:(?:also|currently|still|now|probably|likely|directly|only|first|please|note|that|nb"
    r"|important|warning|wip|draft|is|are|be|will|should|must|it.s) )*"
)
_THIS = (
    r"(?:(?:this|these|the|my) (?:pr|pull request|changes?|patch|branch|commit|work|one|feature"
    r"|fix)|this|it|pr|i)"
)
_SAID_OF_THIS = re.compile(
    rf"[^\w\"'`\u201c\u2018]*{_ASIDES}(?:(?P<this>{_THIS}) )?{_ASIDES}", re.I
)
_NOT_MEANT = re.compile(
    r"\b(?:e\.g|ex|examples?|previously|formerly|originally|if|unless|future|follow-?ups?)\b", re.I
)
_RUNS_ON = re.compile(r"(?:\b(?:not|longer|never|which|that|was|is|the)|^.{60,}[a-z`])$")
_RESOLVED = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|replaces|supersedes|includes|twin|see|part of"
    r"|alternative to):? \S{0,200}?(?:#|/(?:pull|issues)/)([0-9]{1,9})",
    re.I,
)
_NEXT_IN_LIST = re.compile(
    r"(?:[,;&+/]|\b(?:and|or|plus|as well as|(?:along|together) with)\b) ?(?:\S{1,30} )?\S*$", re.I
)
_LAST_IN_LIST = re.compile(
    rf", and \S{{0,200}}?(?:{MAYBE_REFERENCE.pattern})|^[,&] ?[0-9]+\b(?! \w)"
)
_UNLIKE = re.compile(r",? ?(?:but|though|although|feedback|discussion)\b", re.I)
_TAKEN_BACK = re.compile(r"\? ?no\b|\W*(?:no longer|not any ?more)(?: needed| required)?\W*$", re.I)
_WAITS_FOR_THIS = re.compile(
    rf"\W*(?:\w+ ){{0,2}}(?:{_NEEDS}|{_BUILDS_ON}) this(?: pr| one| change)?\W*$", re.I
)
_NO_NEED = re.compile(
    r"\b(?:bump\w*|updated?s?|upgrad\w+|deps|chore|none|no|not|related|see|blocks|unblocks|closes"
    r"|fixes|resolves|replaces|supersedes|follow\w*|(?:required|needed|used) (?:by|for)|e\.g)\b",
    re.I,
)
_STRUCK = re.compile(r"(?<![\w~])~[^\s~][^~]{0,500}(?<! )~(?![\w~])")
"""On GitHub one tilde strikes out, as two do."""
_TITLE = re.compile("(?<=[0-9]) \u201c.{0,200}\u201d$")
"""After a reference. In the bot's own lists, a stranger may have written it."""
_LOOK_BACK = 200


@dataclass(frozen=True, slots=True)
class _Statement:
    """Where a paragraph says that something is needed."""

    start: int
    references_at: int
    builds_on: bool = False
    """The words may also give credit, as in `built on #1, but simpler`."""


def without_shortcodes(text: str) -> str:
    """GitHub shows `:warning:` as a picture."""
    return clauses.collapse_spaces(_SHORTCODE.sub(" ", text))


def without_asides(text: str) -> str:
    """Without what is struck out, and the title that follows a reference."""
    return _STRUCK.sub("", _TITLE.sub("", text))


def is_taken_back(text: str) -> bool:
    """Whether the words after the references deny the need, as in `#1 (no longer)`."""
    try:
        items, rest = clauses.split_items(text)
    except ParseError:
        return False
    said = items[0].note or rest if len(items) == 1 else ""
    return bool(_TAKEN_BACK.match(said) or _WAITS_FOR_THIS.match(said))


def stated_needs(lines: Sequence[ProseLine], scope: NameScope) -> Iterator[Declaration | Problem]:
    lines = [replace(line, text=without_asides(line.text)) for line in lines]
    resolved = {int(number) for line in lines for number in _RESOLVED.findall(line.text)}
    for _, paragraph in groupby(lines, lambda line: line.block):
        yield from _in_sentences(list(paragraph), resolved, scope)
    yield from _in_lists(lines, scope)


def _in_sentences(
    lines: list[ProseLine], resolved: set[int], scope: NameScope
) -> Iterator[Declaration | Problem]:
    ends = [" " if _runs_on(a.text, b.text) else "\n" for a, b in pairwise(lines)]
    text = "".join(line.text + end for line, end in zip(lines, [*ends, ""], strict=True))
    if not MAYBE_REFERENCE.search(text):
        return
    starts = list(accumulate((len(line.text) + 1 for line in lines), initial=0))
    found = sorted(
        [*_phrases(text, scope), *_said_to_go_first(text, scope)], key=lambda it: it.start
    )
    limits = [*(it.start for it in found[1:]), len(text)]
    for it, limit in zip(found, limits, strict=False):
        number = lines[bisect_right(starts, it.start) - 1].number
        for need in _read(text[it.references_at : limit], number, scope, it.builds_on):
            target = need.target if isinstance(need, Declaration) else None
            if not (it.builds_on and target and (target.commit or target.number in resolved)):
                yield need


def _runs_on(line: str, following: str) -> bool:
    """Whether a sentence was only wrapped here. Many lines end one without a full stop."""
    if MAYBE_REFERENCE.search(following.partition(" ")[0]):
        return line[-1:].isalpha() or line.endswith((",", "&", "+"))
    wrapped = following[:1].islower() and _RUNS_ON.search(line[-_LOOK_BACK:]) is not None
    return wrapped or following.startswith(("and ", "on "))


def _phrases(text: str, scope: NameScope) -> Iterator[_Statement]:
    for found in _PHRASE.finditer(text):
        after = text[found.end() : found.end() + 2 * _LOOK_BACK]
        if not (_names_a_change(after, scope) and _is_said_of_this(text, found.start())):
            continue
        if (
            re.search(r"\bi (?:\w+ )?$", text[max(0, found.start() - 12) : found.start()], re.I)
            and not found["builds"]
        ):
            continue  # `I need #1 for my next change`.
        if not found["merge"] or _FIRST.match(_after_references(after)):
            yield _Statement(found.start(), found.end(), bool(found["builds"]))


def _said_to_go_first(text: str, scope: NameScope) -> Iterator[_Statement]:
    """`#1 must be merged first`."""
    for start in (0, *(it.end() for it in re.finditer(r"[.!:;] |\n", text))):
        sentence = text[start : start + 2 * _LOOK_BACK]
        if _names_a_change(sentence, scope) and _GOES_FIRST.match(_after_references(sentence)):
            yield _Statement(start, start)


def _after_references(text: str) -> str:
    try:
        return clauses.split_items(text)[1]
    except ParseError:
        return ""


def _names_a_change(text: str, scope: NameScope) -> bool:
    """`C#7`, `PKCS#11` and the colour `#000` name none."""
    standard = re.match(r"(?!PRS?#)([A-Z]+)#|#0", text)
    if standard and (standard[1] or "").lower() not in scope.repo_names:
        return False
    return clauses.starts_with_reference(text, scope)


def _is_said_of_this(text: str, start: int) -> bool:
    """Whether the words before a phrase leave this pull request as its subject."""
    before = text[max(0, start - _LOOK_BACK) : start]
    sentence = SENTENCE_END.split(before)[-1]
    if _NOT_MEANT.search(sentence) or before.rpartition("\n")[2].count("`") % 2:
        return False
    joint = [None, *_CLAUSE_START.finditer(sentence)][-1]
    said = _SAID_OF_THIS.fullmatch(sentence[joint.end() if joint else 0 :])
    if said is None or joint is None or (said["this"] or "it").lower() != "it":
        return said is not None
    earlier = sentence[: joint.start()]
    if joint[0] == "(" and any(map(str.isalpha, earlier)):
        return False  # It is said of the words before it.
    about_this = re.match(rf"\W*{_ASIDES}(?:{_THIS}|{_NEEDS}|{_BUILDS_ON})\b", earlier, re.I)
    return bool(about_this) or not MAYBE_REFERENCE.search(_RESOLVED.sub("", earlier))


def _read(
    text: str, line: int, scope: NameScope, builds_on: bool = False
) -> Iterator[Declaration | Problem]:
    text = text.partition("\n")[0]
    if is_taken_back(text):
        return
    try:
        items, rest = clauses.split_items(text)
        remark = SENTENCE_END.split(rest, maxsplit=1)[0].strip()
        if not items or (builds_on and _UNLIKE.match(remark)):
            return
        clauses.refuse_ambiguity(items, scope)
        clauses.refuse_misleading_notes(items, remark, scope)
        if _hides_a_need(remark) or clauses.is_reference_list(rest.lstrip(". ")):
            raise clauses.reference_error(remark or rest)
        channels = clauses.split_channels(remark, scope)[0] if remark[:1] == "(" else ()
    except ParseError as error:
        yield replace(error.problem, line=line, key="Depends-On")
        return
    for item in items:
        for target in item.mention.references:
            why = clauses.parse_reason(item.note)
            yield Declaration(RuleKind.NEEDS, None, target, why, channels=channels, line=line)


def _hides_a_need(remark: str) -> bool:
    """In `#1 for the API and #2` the list may go on. In `#3, which fixes #4` it does not."""
    remark = re.sub(r"\([^()]*\)", "", remark[: 5 * _LOOK_BACK])
    first, resolved = MAYBE_REFERENCE.search(remark), _RESOLVED.search(remark)
    if _LAST_IN_LIST.search(remark):
        return True
    if first is None or (resolved and resolved.start() < first.start()):
        return False
    return _NEXT_IN_LIST.search(remark[: first.start()][-_LOOK_BACK:]) is not None


def _opens_list(line: ProseLine) -> bool:
    if len(line.text) <= _LOOK_BACK and _HEADING.fullmatch(line.text):
        return True
    end = line.text[-_LOOK_BACK:]
    return any(
        not it["merge"]
        and _HEADING.fullmatch(end, it.start())
        and _is_said_of_this(end, it.start())
        for it in _PHRASE.finditer(end)
    )


def _in_lists(lines: Sequence[ProseLine], scope: NameScope) -> Iterator[Declaration | Problem]:
    """What stands under `## Dependencies`, or in the list after `Blocked by:`."""
    opener: ProseLine | None = None
    foreign: list[clauses.ClauseItem] = []
    for line in lines:
        if _opens_list(line):
            opener, foreign = line, []
        elif opener and not _belongs_to(opener, line, scope):
            opener = None
        elif opener and (listed := _listed_references(line, scope)):
            found = list(_read(listed, line.number, scope))
            if all(isinstance(it, Declaration) for it in found):
                try:
                    items = clauses.split_items(listed)[0]
                    foreign = clauses.refuse_ambiguity([*foreign, *items], scope)
                except ParseError as error:
                    found = [replace(error.problem, line=line.number, key="Depends-On")]
            yield from found


def _belongs_to(opener: ProseLine, line: ProseLine, scope: NameScope) -> bool:
    if line.heading:
        return False
    if opener.heading:
        # A label such as `Related:` begins another list, but `It needs these PRs:` does not.
        return not (line.text.endswith(":") and _NO_NEED.search(line.text))
    in_same_text = line.block == opener.block or not (opener.depth or line.depth)
    return line.depth > opener.depth or (in_same_text and _names_a_change(line.text, scope))


def _listed_references(line: ProseLine, scope: NameScope) -> str:
    """The line from its first reference on, if it lists a need."""
    if _names_a_change(line.text, scope):
        is_sentence = not (line.opens_item or line.cells) and re.match(
            r"(?:is|was|will|depends|needs|requires)\b", _after_references(line.text)
        )
        return "" if is_sentence else line.text
    first = MAYBE_REFERENCE.search(line.text)
    if not (first and (line.opens_item or line.cells)):
        return ""
    before = line.text[: first.start()]
    if _NO_NEED.search(before) or _PHRASE.search(before):
        return ""  # A phrase has been judged with its sentence.
    words = re.split(r"[ (]", before)
    start = first.start() - len(words[-1])
    if words[1:] and words[-2].lower() in scope.repo_names and before[start - 1] == " ":
        start -= len(words[-2]) + 1
    return line.text[start:] if _names_a_change(line.text[start:], scope) else ""
