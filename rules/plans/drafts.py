"""Drafts a plan from an issue's prose. Nothing in a draft binds until someone adopts it."""

import re
from dataclasses import dataclass
from itertools import product

from rules.keys import RepoId
from rules.language.clauses import MAX_REFERENCES, clip_reason
from rules.language.prose import prose_lines
from rules.membership import Membership
from rules.plans.bare_numbers import find_topic, with_repos
from rules.plans.leftovers import Leftover, LeftoverCause, Reading, find_leftovers, find_quoted
from rules.plans.merged import find_merged
from rules.plans.parser import MAX_CHECKLIST
from rules.plans.passages import (
    WORD,
    MentionGroup,
    Passage,
    PassageSplitter,
    SectionKind,
)
from rules.plans.plan import Exclusion, Plan, PlanStep
from rules.plans.stated_rules import (
    Changes,
    find_stated_rules,
    has_verb,
    is_in_doubt,
    states_vague_rule,
)
from rules.problems import ParseError, Problem, ProblemCode
from rules.vocabulary import Declaration, Reference, RuleKind

_MUTUAL = (RuleKind.TAKE_WITH, RuleKind.TWINS, RuleKind.PAIRS_WITH)
_SAME_CONTENT = (RuleKind.TWINS, RuleKind.INCLUDES)
_NEAR = 200
_MERGE_THESE = re.compile(
    r"(?:(?:please|first|then|next|finally),? )*(?:merge|land|(?:merge )?order(?: is)?)"
    r"(?: these)?(?: in(?: this)? order)?:? `?",
    re.I,
)
_THEN = re.compile(r"[`, ]*(?:first,? )?(?:(?:and )?(?:then|finally)|followed by|→|->)[` ]*", re.I)
_DO_NOT_MERGE = re.compile(
    r"\W*(?:(?:do not|don't|never) (?:merge|include|land)|exclude[ds]?|(?:leave|keep) out|skip)\W*",
    re.I,
)
_KEEP = re.compile(
    r"(?:^|[,:(] ?|\b(?:and|but|so|please) )(?:keep|leave) (?:the |draft )*`?$", re.I
)
_OUT = re.compile(r"[`)]* out\b(?! of draft)", re.I)
_FOR_A_WHILE = re.compile(r"\b(?:until|unless|before|without)\b", re.I)
_NOT_TO_MERGE = re.compile(
    r"\W*(?:(?:is|are|stays?|remains?) (?:\w+ly )?(?:excluded|out|left out|deferred|not part)"
    r"|(?:must|should|do) not (?:be )?merged?(?! (?:it )?(?:before|without|until))|excluded"
    r"|skip(?:ped)?(?=\W*$))\b",
    re.I,
)
_DESTINATION = r"(?:\b(?:into|onto|to|against|make)\b|→|->)(?: [\w-]+){0,2}? `?"


@dataclass(frozen=True, slots=True)
class PlanDraft:
    """A plan guessed from prose, with what could not be understood."""

    plan: Plan
    """Each rule's `why` is the sentence that states it, and its `line` is the issue's."""
    channel_is_guess: bool = False
    leftovers: tuple[Leftover, ...] = ()
    """Every sentence with a reference or a rule that the plan does not hold, by line."""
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
    aliases = membership.project.aliases
    in_channel = {aliases[repo] for repo in channels[plan.channel].branches}
    drafter = _Drafter(in_channel, _names_of_others(membership, plan.channel))
    try:
        prose = prose_lines(body, alerts=True)
        passages = list(PassageSplitter(membership, here).passages(prose))
        for passage in with_repos(passages, aliases[here], in_channel):
            drafter.read(passage)
    except ParseError as error:
        return PlanDraft(plan, guessed, problems=(error.problem,))
    plan = drafter.fill(plan)
    left = [*find_leftovers(drafter.readings), *find_quoted(body, prose)]
    return PlanDraft(plan, guessed, tuple(sorted(left, key=lambda each: each.line)))


def _names_of_others(membership: Membership, channel: str) -> frozenset[str]:
    """The names of the other channels, and of the branches that only they have."""
    names = {
        name: {each.lower() for each in (name, *it.branches.values())}
        for name, it in membership.project.channels.items()
    }
    return frozenset().union(*names.values()) - names[channel]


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


class _Drafter:
    def __init__(self, in_channel: set[str], elsewhere: frozenset[str]) -> None:
        self.readings: list[Reading] = []
        self._merged: set[Reference] = set()
        self._in_channel = in_channel
        self._elsewhere = elsewhere
        self._steps: dict[Reference, PlanStep] = {}
        self._listings: list[tuple[Reading, Reference]] = []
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
        topic = find_topic(passage)
        kept = passage.depth - passage.is_entry
        self._topics = {depth: each for depth, each in self._topics.items() if depth <= kept}
        nested = bool(self._topics)
        readings = [Reading(passage.line, sentence) for sentence in passage.sentences]
        self.readings += readings
        if passage.kind is SectionKind.CHECKLIST and passage.is_entry:
            self._checklist[clip_reason(passage.text)] = None
        elif topic:
            first = next(each for each in readings if topic in each.sentence.groups)
            self._read_entry(topic, passage, first)
        elif passage.is_task and not nested and not any(s.groups for s in passage.sentences):
            self._checklist[clip_reason(passage.text)] = None
        about = topic.changes if topic else next(reversed(self._topics.values()), ())
        if topic and passage.depth:
            self._topics[passage.depth] = about
        merged: dict[int, MentionGroup] = {}
        for reading in readings:
            sentence = reading.sentence
            reading.is_vague = states_vague_rule(sentence, bool(about or sentence.groups))
            if is_in_doubt(sentence):
                reading.is_vague |= bool(sentence.groups)
                continue
            self._read_rules(reading, about)
            self._read_instructions(reading, about, passage)
            merged |= {id(it): it for it in find_merged(sentence, passage, topic, self._elsewhere)}
        said = {change for group in merged.values() for change in group.changes}
        self._merged |= said
        for reading in readings:
            unused = said.intersection(reading.sentence.changes) - reading.used
            reading.refused = dict.fromkeys(unused, LeftoverCause.MERGED) | reading.refused

    def _read_entry(self, topic: MentionGroup, passage: Passage, first: Reading) -> None:
        if passage.kind is SectionKind.EXCLUDED:
            remark = passage.text[topic.end :] if not passage.sentences[0].column else passage.text
            why = remark.lstrip("`:,-\u2013\u2014 ") or passage.title
            self._exclude(first, topic.changes, why)
        elif passage.kind is SectionKind.STEPS:
            # `#103 needs #97` as a list item is a rule; `#103: the kernel, needs #97` is a step.
            runs_on = first.sentence.text[topic.end :].lstrip("` ")[:1].isalpha()
            is_rule = runs_on and any(find_stated_rules(first.sentence, ()))
            self._add(first, placed=not is_rule)

    def _take(self, reading: Reading, change: Reference) -> bool:
        """Note that the sentence acts on a change, if that can land in the channel at all."""
        if change.repo not in self._in_channel:
            reading.refused[change] = LeftoverCause.NO_BRANCH
            return False
        reading.used.add(change)
        return True

    def _add(self, reading: Reading, *, placed: bool) -> None:
        """Add the sentence's first group as steps, and the groups that follow it with `then`."""
        sentence, end = reading.sentence, None
        for group in sentence.groups:
            if end is not None and not _THEN.fullmatch(sentence.text, end, group.start):
                break
            end = group.end
            for mention in group.mentions:
                for change in mention.references:
                    if self._take(reading, change):
                        self._listings.append((reading, change))
                        self._add_step(PlanStep(change, mention.head, line=reading.line), placed)

    def _add_step(self, step: PlanStep, placed: bool) -> None:
        if placed and step.change in self._unplaced:
            self._unplaced.remove(step.change)
            del self._steps[step.change]
        if not placed and step.change not in self._steps:
            self._unplaced.add(step.change)
        self._steps.setdefault(step.change, step)

    def _exclude(self, reading: Reading, changes: Changes, why: str) -> None:
        for change in changes:
            if self._take(reading, change):
                exclusion = Exclusion(change, clip_reason(why), reading.line)
                self._exclusions.setdefault(change, exclusion)

    def _read_instructions(self, reading: Reading, about: Changes, passage: Passage) -> None:
        sentence, text = reading.sentence, reading.sentence.text
        if not sentence.groups:
            if about and _NOT_TO_MERGE.match(text):
                reading.is_vague = False
                if id(about) not in self._excluded_topics:
                    self._excluded_topics[id(about)] = about
                    self._exclude(reading, about, text)
            return
        for group in sentence.groups:
            before = text[max(0, group.start - _NEAR) : group.start]
            after = text[group.end : group.end + _NEAR]
            if _KEEP.search(before) and _OUT.match(after) and not _FOR_A_WHILE.search(after):
                self._exclude(reading, group.changes, text)
        first = sentence.groups[0]
        alone = len(sentence.groups) == 1 or not any(find_stated_rules(sentence, about))
        if (alone and _DO_NOT_MERGE.fullmatch(text, 0, first.start)) or _NOT_TO_MERGE.match(
            text, first.end
        ):
            self._exclude(reading, first.changes, text)
        elif passage.kind is SectionKind.STEPS and _MERGE_THESE.fullmatch(text, 0, first.start):
            self._add(reading, placed=alone)

    def _read_rules(self, reading: Reading, about: Changes) -> None:
        sentence, line = reading.sentence, reading.line
        header = f"{sentence.column}: " if has_verb(sentence.column) else ""
        why = clip_reason(header + sentence.text)
        for statement in find_stated_rules(sentence, about):
            kind, pairs = statement.kind, len(statement.subjects) * len(statement.targets)
            if len(self._rules) + pairs > MAX_REFERENCES:
                raise ParseError(Problem(ProblemCode.TOO_MANY_RULES, line, limit=MAX_REFERENCES))
            reading.is_vague |= not pairs
            for subject, target in product(statement.subjects, statement.targets):
                if subject == target:
                    reading.is_vague = True
                elif kind in _SAME_CONTENT and subject.repo != target.repo:
                    reading.refused |= dict.fromkeys((subject, target), LeftoverCause.ACROSS_REPOS)
                elif kind is RuleKind.SUPERSEDES and target.repo not in self._in_channel:
                    reading.refused[target] = LeftoverCause.NO_BRANCH
                elif self._take(reading, subject):
                    reading.used.add(target)
                    if not (kind in _MUTUAL and (kind, target, subject) in self._rules):
                        rule = Declaration(kind, subject, target, why, line=line)
                        self._rules.setdefault((kind, subject, target), rule)
                else:
                    reading.refused.setdefault(target, LeftoverCause.NO_BRANCH)

    def fill(self, plan: Plan) -> Plan:
        for reading, change in self._listings:
            if change in self._merged:
                reading.refused[change] = LeftoverCause.MERGED
        rules = tuple(self._rules.values())
        # A successor often holds what it supersedes, and an exclusion would stop it for that.
        replaced = {rule.target for rule in rules if rule.kind is RuleKind.SUPERSEDES}
        exclusions = [each for each in self._exclusions.values() if each.change not in replaced]
        steps = [
            step
            for change, step in self._steps.items()
            if change not in self._merged and change not in replaced
            if change not in self._exclusions
        ]
        checklist = tuple(filter(None, self._checklist))[:MAX_CHECKLIST]
        return Plan(plan.channel, tuple(steps), rules, tuple(exclusions), checklist)
