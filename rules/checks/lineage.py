"""Finds a change's lineage: the changes whose rules it inherits, as rules follow content."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rules.checks.context import CheckContext
from rules.checks.included_commits import carried_changes, contains_merged_child
from rules.findings import SourceKind
from rules.keys import Branch, ChangeKey, sort_key
from rules.rulebook.rule import Rule
from rules.vocabulary import Likeness, RuleKind

TwinGroup = dict[ChangeKey, Likeness]
_INHERITING_KINDS = (RuleKind.SUPERSEDES, RuleKind.INCLUDES)
_MOST_ALIKE_FIRST = (Likeness.SAME, Likeness.ADAPTED, Likeness.PARTIAL)


@dataclass(frozen=True, slots=True)
class LineageMember:
    """A change whose rules bind another."""

    key: ChangeKey
    certain: bool = True
    """False if it has several twins here, so that its needs may be those of another part."""
    lands_whole: bool = True
    """Whether landing the other change lands all of this one."""


Lineage = dict[ChangeKey, LineageMember]


def twins_of(context: CheckContext, key: ChangeKey) -> dict[Branch | None, TwinGroup]:
    """The change's declared twins, by the branch that they are aimed at."""
    groups: defaultdict[Branch | None, TwinGroup] = defaultdict(dict)
    for rule in context.rules(key, RuleKind.TWINS):
        if twin := rule.other_end(key):
            group = groups[context.target_branch(twin)]
            declared = (context.likeness(rule), group.get(twin, Likeness.SAME))
            group[twin] = max(declared, key=_MOST_ALIKE_FIRST.index)
    return dict(groups)


def twin_family(context: CheckContext, key: ChangeKey) -> list[LineageMember]:
    """Its twins, their twins in yet other channels, and so on. Closed ones too."""
    found = _follow_rules(context, [LineageMember(key)], ())
    return [found[it] for it in sorted(found, key=sort_key) if it != key]


def lineage_of(context: CheckContext, key: ChangeKey) -> Lineage:
    """The change, and those that it is a twin of, supersedes, includes or carries."""
    if not context.channel.name:
        return {key: LineageMember(key)}
    carried = [
        LineageMember(other, lands_whole=contains_merged_child(context, key, other))
        for other in carried_changes(context, key)
    ]
    return _follow_rules(context, [LineageMember(key), *carried], _INHERITING_KINDS)


def lineage_rules(
    context: CheckContext, lineage: Lineage, kind: RuleKind
) -> Iterator[tuple[Rule, LineageMember]]:
    """The lineage's rules of one kind. An untrusted one stays on its own pull request."""
    own = next(iter(lineage))
    for member in lineage.values():
        for rule in context.rules_of(member.key, kind):
            if member.key == own or (rule.source.trusted and _is_inherited(context, rule, own)):
                yield rule, member


def _is_inherited(context: CheckContext, rule: Rule, heir: ChangeKey) -> bool:
    """A closed pull request's `Do-Not-Merge:` binds only those that would land its change."""
    if rule.kind is not RuleKind.HOLD or rule.source.origin is not SourceKind.DESCRIPTION:
        return True
    pull = context.pull(rule.subject)
    return pull is None or pull.is_open or rule.subject in carried_changes(context, heir)


def superseding_rules(context: CheckContext, key: ChangeKey) -> list[Rule]:
    """The rules that supersede it, or a twin of it by anything but another of its twins."""
    twins = _follow_rules(context, [LineageMember(key)], ())
    return [
        rule
        for twin in twins
        for rule in context.rules_targeting(twin, RuleKind.SUPERSEDES)
        if twin == key or rule.subject not in twins
    ]


def _follow_rules(
    context: CheckContext, roots: Iterable[LineageMember], kinds: tuple[RuleKind, ...]
) -> Lineage:
    found: Lineage = {}
    queue = deque((root, frozenset[Branch | None]()) for root in roots)
    while queue:
        member, visited = queue.popleft()
        known = found.get(member.key)
        if known and (known.certain, known.lands_whole) >= (member.certain, member.lands_whole):
            continue
        found[member.key] = member
        for kind in kinds:
            queue.extend(
                (LineageMember(rule.target, member.certain, member.lands_whole), visited)
                for rule in context.rules_of(member.key, kind)
                if rule.target
            )
        queue.extend(_across_twins(context, member, visited))
    return found


def _across_twins(
    context: CheckContext, member: LineageMember, visited: frozenset[Branch | None]
) -> Iterator[tuple[LineageMember, frozenset[Branch | None]]]:
    groups = twins_of(context, member.key)
    if not groups:
        return
    target_branch = context.target_branch(member.key)
    for branch, group in groups.items():
        # Two PRs with one twin between them are not each other's twins.
        if branch in visited:
            continue
        for twin in sorted(group, key=sort_key):
            siblings = twins_of(context, twin).get(target_branch, {}).keys() - {member.key}
            alone = not any(_still_counts(context, sibling) for sibling in siblings)
            whole = alone and group[twin] is not Likeness.PARTIAL
            reached = LineageMember(twin, member.certain and alone, member.lands_whole and whole)
            yield reached, visited | {target_branch}


def _still_counts(context: CheckContext, twin: ChangeKey) -> bool:
    pull = context.pull(twin)
    abandoned = pull is not None and not (pull.is_open or pull.has_merged)
    return not abandoned and not context.rules_targeting(twin, RuleKind.SUPERSEDES)
