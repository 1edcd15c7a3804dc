"""Works out which repository a bare number in an issue's prose means."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from rules.language.references import ReferenceMention
from rules.plans.passages import MentionGroup, Passage, Sentence, with_repo
from rules.plans.stated_rules import find_stated_rules, has_verb
from rules.vocabulary import Reference, RuleKind

_ENTRY_OPENING = re.compile(r"\W*(?:(?:then|merge|land|draft)\b\W*)*", re.I)


def find_topic(passage: Passage) -> MentionGroup | None:
    """The changes that a list item or a table row is about."""
    sentences = passage.sentences if passage.is_entry else ()
    for sentence in sentences if sentences and sentences[0].column else sentences[:1]:
        if sentence.groups and not has_verb(sentence.column):
            group = sentence.groups[0]
            if _ENTRY_OPENING.fullmatch(sentence.text, 0, group.start):
                return group
    return None


def with_repos(
    passages: list[Passage], home: str, in_channel: Collection[str]
) -> Iterator[Passage]:
    """Give bare numbers a repository: people link a pull request once, then use its number."""
    seen: dict[Reference, set[str]] = defaultdict(set)
    for passage in passages:
        topic = find_topic(passage)
        for group in (group for sentence in passage.sentences for group in sentence.groups):
            for change in group.changes:
                if change.repo or group is topic:
                    seen[replace(change, repo=None)].add(change.repo or passage.repo or "")
    guesser = _RepoGuesser(seen, home, in_channel)
    for passage in passages:
        topic = find_topic(passage)
        near = (topic and topic.changes[0].repo) or passage.repo or home
        sentences = tuple(guesser.sentence(each, near) for each in passage.sentences)
        yield replace(passage, sentences=sentences)


@dataclass(frozen=True, slots=True)
class _RepoGuesser:
    seen: dict[Reference, set[str]]
    """Where the text places each number. An empty name: it lists the number under no repository."""
    home: str
    in_channel: Collection[str]

    def sentence(self, sentence: Sentence, near: str) -> Sentence:
        # In `b12x#33 is superseded by #35`, both are in b12x, unless the text places #35 itself.
        beside: dict[Reference, str] = {}
        for rule in find_stated_rules(sentence, ()):
            if rule.kind is RuleKind.SUPERSEDES:
                sides = (*rule.subjects[:1], *rule.targets[:1])
                placed = [
                    it.repo or self._guess(it, near) for it in sides if it.repo or self.seen[it]
                ]
                beside |= {it: placed[0] for it in sides if placed and not self.seen[it]}
        groups = (self._group(each, near, beside.get(each.changes[0])) for each in sentence.groups)
        return replace(sentence, groups=tuple(groups))

    def _group(self, group: MentionGroup, near: str, beside: str | None) -> MentionGroup:
        mentions: list[ReferenceMention] = []
        for mention in group.mentions:
            if mention.repo is None:
                near = beside or self._guess(mention.references[0], near, follows=bool(mentions))
                mention = with_repo(mention, near)
            near = mention.repo or near
            mentions.append(mention)
        return MentionGroup(tuple(mentions))

    def _guess(self, change: Reference, near: str, *, follows: bool = False) -> str:
        repos = self.seen[change]
        named = repos - {""}
        if near not in named and len(named) == 1:
            other = min(named)
        else:
            other = self.home if repos == {""} and not follows else near
        # Equal numbers are often chance, so they never move a change out of the channel.
        return other if other in self.in_channel or near not in self.in_channel else near
