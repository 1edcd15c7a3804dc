"""Finds the references that a description may mean as needs, for the check to ask about.

They stand near a word of order or dependence, in a sentence that `stated_needs` cannot settle.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice

from rules.language import clauses
from rules.language.prose import ProseLine
from rules.language.references import MAYBE_REFERENCE, NameScope, mention_at
from rules.language.stated_needs import SENTENCE_END, is_taken_back, without_asides
from rules.problems import ParseError
from rules.vocabulary import Declaration, Reference, RuleKind

_NEAR = 120
"""How many characters from a reference a word may be, and still be about it."""
_THIS = r"(?:this|these|it|ours?|mine|us|me)\b"
_LANDS = r"(?:merg(?:e[sd]?|ing)|land(?:s|ed|ing)?|(?:go(?:es)?|gets?|is|are) in\b)"
_DEPENDENCE = (
    r"depend(?:s|ing|[ea]nt)?|pre-?req\w*|blocked|blockers?|requires?|requiring|needs?"
    r"|rel(?:y|ies|ying|iant)|a?wait(?:s|ing)?|pending|on hold|hold off|gated|contingent"
    r"|assum(?:es|ing)|stack(?:s|ed)?|atop|on top|(?:re)?based?|branched"
    r"|buil(?:ds?|t|ding) (?:\w+ )?(?:on|upon|off)"
)
_CUE_BEFORE = re.compile(
    rf"\b(?:{_DEPENDENCE}|(?:after|once|until|till)|{_LANDS} (?:\w+ ){{0,2}}with"
    r"|follow(?:s|ing|[- ]?(?:ups?|on))|continu\w+|parent|predecessor|(?:previous|preceding) pr"
    r"|(?:includes?|contains?) (?:\w+ ){0,3}(?:commits?|changes)|commits? (?:is |are )?from"
    r"|take-with|(?:added|introduced) (?:in|by|with)|dependenc(?:y|ies)(?= ?:| on))\b"
    r"|\b(?:uses?|using|extends|includes|contains|needed:?|required:?|first:?)"
    r"(?: (?:\S+ ){1,5}(?:from|in|of))?\W*$",
    re.I,
)
_CUE_AFTER = re.compile(
    rf"^\W*(?:[\w']+,? ){{0,5}}(?:{_LANDS}(?! into)(?! this)|first\b|beforehand"
    rf"|(?:before|blocks|blocking) {_THIS}"
    r"|(?:is|are) (?:\w+ ){0,2}(?:required|needed|necessary|pre-?req|dependency|blocker))"
    rf"|\b(?:which|that) {_THIS} (?:\w+ ){{0,2}}(?:{_DEPENDENCE})\b|^\W*\((?:{_DEPENDENCE})\)",
    re.I,
)
_ONLY_WITH = re.compile(
    r"(?:not|n['\u2019]t|\bfail\w*|\bbreaks?|\bbroken) (?:\w+ ){0,3}(?:before|without)\W*$", re.I
)
_DENIED = re.compile(
    r"(?:\b(?:not|no longer|never|no|nor)|n['\u2019]t) (?:(?!merge|land|work|pass)\w+ ){0,2}"
    rf"(?:{_DEPENDENCE}|dependency)(?: (?:to wait|on|upon|by|for|of|top))*\W*$"
    r"|\b(?:independent(?:ly)? (?:of|from)|unrelated to)\W*$",
    re.I,
)
_NO_NEED_BEFORE = re.compile(
    # The other one waits, is resolved or replaced, or is only an example.
    r"\b(?:(?:un)?block(?:s|ing)|before|ahead of|followed by|in favou?r of|instead of"
    r"|(?:required|needed|necessary|used|pre-?req\w*|dependency|blocker|base|basis|prep\w*"
    r"|groundwork) (?:\w+ )?(?:for|by|of|to)|will (?:\w+ ){1,4}in|follow[- ]?up(?: pr)? in"
    r"|close[sd]?|fix(?:e[sd])?|resolve[sd]?|replaces|supersedes|reverts?|part of|related(?: to)?"
    r"|was|e\.g|examples?:?(?: \w+){0,3})(?: prs?| issues?)?\W*$"
    rf"|\b(?:was|were|previously|formerly|originally|used to) (?:\w+ )?(?:{_DEPENDENCE})\b",
    re.I,
)
_NO_NEED_AFTER = re.compile(
    rf"^\W*(?:[\w']+ ){{0,4}}(?:{_DEPENDENCE}|after)(?: (?:on|upon|by|for|of|top))* {_THIS}", re.I
)
_SENTENCE_END = re.compile(rf"(?!\? [Nn]o\b)(?:{SENTENCE_END.pattern})")
_WORD_START = re.compile(r"(?<![\w/.#@-])[\w#]")
_CODE = re.compile(r"`[^`]* [^`]*`")
_QUOTATION = re.compile(r'"[^"]*"|\u201c[^\u201d]*\u201d')


@dataclass(frozen=True, slots=True)
class _Mention:
    """A list of references, with the words of its sentence up to the lists on either side."""

    references: tuple[Reference, ...]
    before: str
    after: str
    line: int


def possible_needs(lines: Sequence[ProseLine], scope: NameScope) -> list[Declaration]:
    """Without those that the description denies, as in `Does not depend on #1`."""
    mentions = list(islice(_mentions(lines, scope), clauses.MAX_REFERENCES))
    denied = {each for it in mentions if _DENIED.search(it.before) for each in it.references}
    found = {
        target: Declaration(RuleKind.NEEDS, None, target, line=it.line)
        for it in reversed(mentions)
        if _has_cue(it)
        for target in it.references
        if target.number and not _is_among(target, denied, scope)
    }
    return list(reversed(found.values()))[: clauses.MAX_REFERENCES]


def _is_among(target: Reference, others: set[Reference], scope: NameScope) -> bool:
    """`#1`, `app#1` and its URL may all be one pull request."""

    def name(reference: Reference) -> str:
        repo = (reference.repo or "").lower()
        return "" if repo in scope.own_names else repo.rpartition("/")[2]

    return any(it.number == target.number and name(it) == name(target) for it in others)


def _has_cue(mention: _Mention) -> bool:
    if _NO_NEED_AFTER.search(mention.after) or is_taken_back(f"#1{mention.after}"):
        return False
    if _ONLY_WITH.search(mention.before):
        return True
    if _NO_NEED_BEFORE.search(mention.before):
        return False
    return bool(_CUE_BEFORE.search(mention.before) or _CUE_AFTER.search(mention.after))


def _mentions(lines: Sequence[ProseLine], scope: NameScope) -> Iterator[_Mention]:
    """A reference that stands alone takes its words from what it is listed under."""
    label = ""
    lines = [replace(it, text=without_asides(it.text)) for it in lines]
    for _, group in groupby(lines, lambda line: line.block):
        block = list(group)
        first = block[0]
        if first.cells:
            for row in block[1:]:
                for header, cell in zip(first.cells, row.cells, strict=False):
                    if clauses.starts_with_reference(cell, scope):
                        yield from _in_sentence(cell, f"{header[:_NEAR]}:", row.number, scope)
        for part in [[it] for it in block] if first.cells else [block]:
            yield from _in_paragraph(part, label, scope)
        if not first.depth or block[-1].text.endswith(":"):
            is_label = first.heading or not MAYBE_REFERENCE.search(block[-1].text)
            last = SENTENCE_END.split(block[-1].text)[-1][-_NEAR:]
            label = f"{last.rstrip(':')}:" if is_label else ""


def _in_paragraph(lines: list[ProseLine], label: str, scope: NameScope) -> Iterator[_Mention]:
    """A line that opens with a capital opens a sentence. Others were only wrapped."""
    joined: list[list[ProseLine]] = []
    for line in lines:
        if not joined or line.text[:1].isupper():
            joined.append([])
        joined[-1].append(line)
    for part in joined:
        text = _QUOTATION.sub("", _CODE.sub("`code`", " ".join(it.text for it in part)))
        for sentence in filter(MAYBE_REFERENCE.search, _SENTENCE_END.split(text)):
            alone = text.startswith(sentence) and (
                part[0].opens_item or clauses.starts_with_reference(sentence, scope)
            )
            yield from _in_sentence(sentence, label if alone else "", part[0].number, scope)


def _in_sentence(text: str, label: str, line: int, scope: NameScope) -> Iterator[_Mention]:
    spans = list(islice(_reference_lists(text, scope), clauses.MAX_REFERENCES))
    for index, (start, end, references) in enumerate(spans):
        before = text[spans[index - 1][1] : start] if index else f"{label} {text[:start]}"
        after = text[end : spans[index + 1][0] if spans[index + 1 :] else None]
        if index and _is_subject(text[: spans[index - 1][0]], before):
            continue
        yield _Mention(references, before[-_NEAR:], after[:_NEAR], line)


def _is_subject(opening: str, between: str) -> bool:
    """In `#2 depends on #1` it is #2 that waits."""
    return not any(map(str.isalpha, opening[-_NEAR:])) and not re.search(
        rf"\b{_THIS}", between, re.I
    )


def _reference_lists(
    text: str, scope: NameScope
) -> Iterator[tuple[int, int, tuple[Reference, ...]]]:
    end = 0
    for likely in islice(MAYBE_REFERENCE.finditer(text), clauses.MAX_REFERENCES):
        for word in _WORD_START.finditer(text, max(end, likely.start() - _NEAR), likely.end()):
            rest = text[word.start() : word.start() + 10 * _NEAR]
            try:
                if not (mention_at(rest, 0) and clauses.starts_with_reference(rest, scope)):
                    continue
                items = clauses.split_items(rest)[0]
            except ParseError:
                continue
            # In `#1, see #2` and `#1 and fixes #2`, other words govern the second.
            items = items[:1] + [it for it in items[1:] if _is_listed(it, rest, scope)]
            end = word.start() + items[-1].mention.end
            yield word.start(), end, clauses.references_of(items)
            break


def _is_listed(item: clauses.ClauseItem, text: str, scope: NameScope) -> bool:
    written = text[item.mention.start : item.mention.end]
    return clauses.starts_with_reference(written, scope) and not written.lower().startswith("see")
