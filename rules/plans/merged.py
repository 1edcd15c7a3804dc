"""Finds the changes that a text calls merged, which a drafted plan need not land."""

import re
from collections.abc import Iterator
from functools import lru_cache

from rules.plans.passages import WORD, MentionGroup, Passage, Sentence

_NEAR = 200
_MERGED = (
    r"(?:merged|landed)(?= ?(?:$|[.,;:!)(`\u2013\u2014-])"
    r"| (?:in|into|on|to|as|by|and|already|through|prs?|pull|changes)\b)"
)
_IS = r"(?:it|this|they|which|status|is|are|was|were|has|have|been|already|now|all|both)"
_IS_MERGED = re.compile(rf"(?:\W|\b{_IS}\b)*{_MERGED}", re.I)
_ENDS_MERGED = re.compile(rf"[(,:\u2013\u2014-] ?(?:already )?{_MERGED}[^,]{{0,60}}$", re.I)
_LABEL = re.compile(rf"\b{_MERGED}|^\W*(?:done|completed)\W*$|\balready in\b", re.I)
_NOT_YET = re.compile(
    r"\b(?:not|never|no|none|be|being|gets?|once|after|when|until|if|before|unless|yet"
    r"|remain\w*|open|pending|order)\b|n't",
    re.I,
)
_CONDITION = re.compile(
    r"\b(?:once|after|when|until|if|before|unless|ensure|sure|check|confirm)\b[^,]*$", re.I
)


def find_merged(
    sentence: Sentence, passage: Passage, topic: MentionGroup | None, elsewhere: frozenset[str]
) -> Iterator[MentionGroup]:
    """`elsewhere` has the names of other channels: what is merged there has yet to land here."""
    text = sentence.text
    if _names_any(text, elsewhere):
        return
    if _is_label(sentence.column, elsewhere):
        yield from sentence.groups
    if topic and (topic in sentence.groups or not sentence.groups):
        alone = len(sentence.groups) < 2 and not _names_any(sentence.column, elsewhere)
        if _is_label(passage.title, elsewhere) or (
            alone and (_IS_MERGED.match(text) or _ENDS_MERGED.search(text[-_NEAR:]))
        ):
            yield topic
    for index, group in enumerate(sentence.groups):
        before = text[max(0, group.start - _NEAR) : group.start]
        after = text[group.end : group.end + _NEAR]
        # `#3 needs #2 merged` says what must be, and `#3 needs #2 (merged)` what is.
        wished = index and after.lower().startswith((" merged", " landed"))
        said = _IS_MERGED.match(after) and not wished and not _CONDITION.search(before)
        if said or (not index and before.endswith(": ") and _is_label(before, elsewhere)):
            yield group


@lru_cache(maxsize=256)
def _is_label(words: str, elsewhere: frozenset[str]) -> bool:
    """Whether a heading, a column's header or a lead-in says that what follows is merged."""
    return bool(
        _LABEL.search(words) and not (_NOT_YET.search(words) or _names_any(words, elsewhere))
    )


def _names_any(text: str, names: frozenset[str]) -> bool:
    return not names.isdisjoint(WORD.findall(text.lower()))
