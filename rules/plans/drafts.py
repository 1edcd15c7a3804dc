"""Drafts a plan from an issue's prose. Nothing in a draft binds until someone adopts it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from rules.keys import RepoId
from rules.language.clauses import MAX_REFERENCES, clip_reason
from rules.language.prose import prose_lines
from rules.language.references import ReferenceMention
from rules.membership import Membership
from rules.plans.parser import MAX_CHECKLIST
from rules.plans.passages import (
    WORD,
    MentionGroup,
    Passage,
    PassageSplitter,
    SectionKind,
    Sentence,
    with_repo,
)
from rules.plans.plan import Exclusion, Plan, PlanStep
from rules.plans.stated_rules import Changes, find_stated_rules, has_verb
from rules.problems import ParseError, Problem, ProblemCode
from rules.vocabulary import Declaration, Reference, RuleKind

_MUTUAL = (RuleKind.TAKE_WITH, RuleKind.TWINS, RuleKind.PAIRS_WITH)
_ENTRY_OPENING = re.compile(r"\W*(?:(?:then|merge|land|draft)\b\W*)*", re.I)
_MERGE_THESE = re.compile(
    r"(?:(?:please|first|then|next|finally),? )*(?:merge|land|(?:merge )?order(?: is)?)"
    r"(?: these)?(?: in(?: this)? order)?:? `?",
    re.I,
)
_THEN = re.compile(r"[`, ]*(?:first,? )?(?:(?:and )?(?:then|finally)|followed by|→|->)[` ]*", re.I)
_DO_NOT_MERGE = re.compile(
    r"\W*(?:(?:do not|don't|never) (?:merge|include|land)|exclude[ds]?|leave out|skip)\W*", re.I
)
_NOT_TO_MERGE = re.compile(
    r"\W*(?:(?:is|are|stays?|remains?) (?:\w+ly )?(?:excluded|out|left out|deferred|not part)"
    r"|(?:must|should|do) not (?:be )?merged?(?! (?:it )?(?:before|without|until))|excluded)\b",
    re.I,
)
_DESTINATION = r"(?:\b(?:into|onto|to|against|make)\b|→|->)(?: [\w-]+){0,2}? `?"


@dataclass(frozen=True, slots=True)
class UnclearSentence:
    """A sentence that states a rule, and does not say for which change."""

    line: int
    sentence: str


@dataclass(frozen=True, slots=True)
class PlanDraft:
    """A plan guessed from prose, with what could not be understood."""

    plan: Plan
    """Each rule's `why` is the sentence that states it, and its `line` is the issue's."""
    channel_is_guess: bool = False
    unclear: tuple[UnclearSentence, ...] = ()
    """Sentences that state a rule, and do not say for which change."""
    problems: tuple[Problem, ...] = ()


def draft_plan(
    body: str, membership: Membership, here: RepoId, channel: str | None = None
) -> PlanDraft:
    """Draft a plan in which every reference names its repository."""
    stated = channel or _find_channel(body, membership)
    channels = membership.project.channels
    final = [name for name in channels if not membership.channel(name).promotes_to]
    plan = Plan(stated or final[0])
    guessed = not stated and len(channels) > 1
    try:
        passages = list(PassageSplitter(membership, here).passages(prose_lines(body)))
        drafter = _Drafter(set(membership.project.aliases.values()))
        for passage in _with_repos(passages, membership.project.aliases[here]):
            drafter.read(passage)
    except ParseError as error:
        return PlanDraft(plan, guessed, problems=(error.problem,))
    return PlanDraft(drafter.fill(plan), guessed, tuple(drafter.unclear))


def _find_channel(body: str, membership: Membership) -> str | None:
    """The first channel that the text merges into, by its name or by a branch of its own."""
    project = membership.project
    names = {name.lower(): name for name in project.channels}
    for channel in project.channels.values():
        for repo in channel.branches:
            branch = channel.branch_in(repo)
            if branch and len(project.channels_of(branch)) == 1:
                names.setdefault(branch.name.lower(), channel.name)
    for found in re.finditer(rf"(?=({_DESTINATION}[\w./-]{{1,255}}.{{0,60}}))", body, re.I):
        words = WORD.findall(found[1].lower())[:4]
        if named := next((names[word] for word in words if word in names), None):
            return named
    return None


def _topic(passage: Passage) -> MentionGroup | None:
    """The changes that a list item or a table row is about."""
    sentences = passage.sentences if passage.is_entry else ()
    for sentence in sentences if sentences and sentences[0].column else sentences[:1]:
        if sentence.groups and not has_verb(sentence.column):
            group = sentence.groups[0]
            if _ENTRY_OPENING.fullmatch(sentence.text, 0, group.start):
                return group
    return None


def _with_repos(passages: list[Passage], home: str) -> Iterator[Passage]:
    """Give bare numbers a repository: people link a pull request once, then use its number."""
    seen: dict[Reference, set[str]] = defaultdict(set)
    for passage in passages:
        topic = _topic(passage)
        for group in (group for sentence in passage.sentences for group in sentence.groups):
            for change in group.changes:
                if change.repo or group is topic:
                    seen[replace(change, repo=None)].add(change.repo or passage.repo or "")
    for passage in passages:
        topic = _topic(passage)
        near = (topic and topic.changes[0].repo) or passage.repo or home
        sentences = [
            replace(each, groups=tuple(_infer_repos(g, seen, near, home) for g in each.groups))
            for each in passage.sentences
        ]
        yield replace(passage, sentences=tuple(sentences))


def _infer_repos(
    group: MentionGroup, seen: dict[Reference, set[str]], near: str, home: str
) -> MentionGroup:
    mentions: list[ReferenceMention] = []
    for mention in group.mentions:
        if mention.repo is None:
            repos = seen[mention.references[0]]
            named = repos - {""}
            if near not in named and len(named) == 1:
                near = min(named)
            elif repos == {""}:
                near = mentions[-1].repo or home if mentions else home
            mention = with_repo(mention, near)
        near = mention.repo or near
        mentions.append(mention)
    return MentionGroup(tuple(mentions))


class _Drafter:
    def __init__(self, members: set[str]) -> None:
        self.unclear: list[UnclearSentence] = []
        self._members = members
        self._steps: dict[Reference, PlanStep] = {}
        self._unplaced: set[Reference] = set()
        """Steps that only a rule has named so far. A list that names them later places them."""
        self._exclusions: dict[Reference, Exclusion] = {}
        self._rules: dict[tuple[RuleKind, Reference, Reference], Declaration] = {}
        self._checklist: dict[str, None] = {}
        self._topics: dict[int, Changes] = {}
        """What the open list item of each depth is about."""
        self._excluded_topics: dict[int, Changes] = {}
        """By identity, since thousands of sentences may each exclude one long list."""

    def read(self, passage: Passage) -> None:
        topic = _topic(passage)
        kept = passage.depth - passage.is_entry
        self._topics = {depth: each for depth, each in self._topics.items() if depth <= kept}
        nested = bool(self._topics)
        if passage.kind is SectionKind.CHECKLIST and passage.is_entry:
            self._checklist[clip_reason(passage.text)] = None
        elif topic:
            self._read_entry(topic, passage)
        elif passage.is_task and not nested and not any(s.groups for s in passage.sentences):
            self._checklist[clip_reason(passage.text)] = None
        about = topic.changes if topic else next(reversed(self._topics.values()), ())
        if topic and passage.depth:
            self._topics[passage.depth] = about
        for sentence in passage.sentences:
            self._read_rules(sentence, about, passage.line)
            self._read_instructions(sentence, about, passage)

    def _read_entry(self, topic: MentionGroup, passage: Passage) -> None:
        if passage.kind is SectionKind.EXCLUDED:
            remark = passage.text[topic.end :] if not passage.sentences[0].column else passage.text
            why = remark.lstrip("`:,-\u2013\u2014 ") or passage.title
            self._exclude(topic.changes, why, passage.line)
        elif passage.kind is SectionKind.STEPS:
            first = next(each for each in passage.sentences if topic in each.groups)
            # `#103 needs #97` as a list item is a rule; `#103: the kernel, needs #97` is a step.
            runs_on = first.text[topic.end :].lstrip("` ")[:1].isalpha()
            is_rule = runs_on and any(find_stated_rules(first, ()))
            self._add(first, passage.line, placed=not is_rule)

    def _add(self, sentence: Sentence, line: int, *, placed: bool) -> None:
        """Add the sentence's first group as steps, and the groups that follow it with `then`."""
        end = None
        for group in sentence.groups:
            if end is not None and not _THEN.fullmatch(sentence.text, end, group.start):
                break
            end = group.end
            for mention in group.mentions:
                for change in mention.references:
                    self._add_step(PlanStep(change, mention.head, line=line), placed)

    def _add_step(self, step: PlanStep, placed: bool) -> None:
        if placed and step.change in self._unplaced:
            self._unplaced.remove(step.change)
            del self._steps[step.change]
        if not placed and step.change not in self._steps:
            self._unplaced.add(step.change)
        self._steps.setdefault(step.change, step)

    def _exclude(self, changes: Changes, why: str, line: int) -> None:
        for change in changes:
            self._exclusions.setdefault(change, Exclusion(change, clip_reason(why), line))

    def _read_instructions(self, sentence: Sentence, about: Changes, passage: Passage) -> None:
        text, line = sentence.text, passage.line
        if not sentence.groups:
            if _NOT_TO_MERGE.match(text) and id(about) not in self._excluded_topics:
                self._excluded_topics[id(about)] = about
                self._exclude(about, text, line)
            return
        first = sentence.groups[0]
        alone = len(sentence.groups) == 1 or not any(find_stated_rules(sentence, about))
        if (alone and _DO_NOT_MERGE.fullmatch(text, 0, first.start)) or _NOT_TO_MERGE.match(
            text, first.end
        ):
            self._exclude(first.changes, text, line)
        elif passage.kind is SectionKind.STEPS and _MERGE_THESE.fullmatch(text, 0, first.start):
            self._add(sentence, line, placed=alone)

    def _read_rules(self, sentence: Sentence, about: Changes, line: int) -> None:
        header = f"{sentence.column}: " if has_verb(sentence.column) else ""
        why = clip_reason(header + sentence.text)
        for statement in find_stated_rules(sentence, about):
            pairs = len(statement.subjects) * len(statement.targets)
            if len(self._rules) + pairs > MAX_REFERENCES:
                raise ParseError(Problem(ProblemCode.TOO_MANY_RULES, line, limit=MAX_REFERENCES))
            if not pairs and UnclearSentence(line, why) not in self.unclear[-1:]:
                self.unclear.append(UnclearSentence(line, why))
            for subject, target in product(statement.subjects, statement.targets):
                kind = statement.kind
                known = kind in _MUTUAL and (kind, target, subject) in self._rules
                if not known and subject != target and subject.repo in self._members:
                    rule = Declaration(kind, subject, target, why, line=line)
                    self._rules.setdefault((kind, subject, target), rule)

    def fill(self, plan: Plan) -> Plan:
        rules = tuple(self._rules.values())
        # A successor often holds what it supersedes, and an exclusion would stop it for that.
        replaced = {rule.target for rule in rules if rule.kind is RuleKind.SUPERSEDES}
        exclusions = [each for each in self._exclusions.values() if each.change not in replaced]
        steps = [
            step
            for change, step in self._steps.items()
            if change.repo in self._members and change not in replaced
            if change not in self._exclusions
        ]
        checklist = tuple(filter(None, self._checklist))[:MAX_CHECKLIST]
        return Plan(plan.channel, tuple(steps), rules, tuple(exclusions), checklist)
