"""Builds the rulebook from the config, descriptions and commands."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from rules.config.settings import CONFIG_PATHS
from rules.facts import Facts, decide_each
from rules.findings import Finding, RuleSource, SourceKind
from rules.keys import Branch, ChangeKey, PullKey, RepoId, Sha
from rules.language.descriptions import ParsedDescription
from rules.membership import Membership
from rules.project import Repo
from rules.pulls import Pull
from rules.rulebook.faults import (
    AccessUnknown,
    BadReference,
    BadReferenceCause,
    ProposedRule,
    ReferencesNotFollowed,
    UnreadableLine,
)
from rules.rulebook.questions import Access, AccessOf, FindPull, FindTip
from rules.rulebook.references import ReferenceResolver, affected_repos
from rules.rulebook.rule import Rule, RuleIndex
from rules.twins.branches import is_own_sync
from rules.vocabulary import Declaration, Reference, RuleKind

_Entry = tuple[ChangeKey | None, Rule | Finding]
"""A rule or a fault, with the change that it is for."""
RESTRICTING_KINDS = frozenset({RuleKind.NEEDS, RuleKind.AFTER, RuleKind.HOLD})
MAX_LOOKUPS = 10
"""For one description by an author without write access. Each costs requests in every sweep."""


@dataclass(frozen=True, slots=True)
class OutsideChanges:
    """What the rules name in repositories that are not part of the project."""

    pulls: Mapping[PullKey, Pull] = field(default_factory=dict)
    tips: Mapping[Branch, Sha] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Rulebook:
    """A project's rules in force, and what was written but did not become one."""

    index: RuleIndex = field(default_factory=RuleIndex)
    faults: Mapping[ChangeKey | None, tuple[Finding, ...]] = field(default_factory=dict)
    """What did not become a rule, by the change that it was meant for; None if even that is bad."""
    lapsed: tuple[Rule, ...] = ()
    """Rules that are no longer in force, though nobody with the right took them back."""
    possible_needs: Mapping[ChangeKey, tuple[Rule, ...]] = field(default_factory=dict)
    """What the descriptions of open pull requests may mean as needs."""


def build_rulebook(
    membership: Membership,
    pulls: Mapping[PullKey, Pull],
    descriptions: Mapping[PullKey, ParsedDescription],
    stored: Iterable[Rule],
    facts: Facts,
    forgotten: Iterable[Rule] = (),
) -> Rulebook:
    """`forgotten` are rules of merged descriptions, which only a command can take back."""
    gone = set(map(_as_written, forgotten))
    source = RuleSource(SourceKind.CONFIG, membership.project.home, path=CONFIG_PATHS[0])
    resolver = ReferenceResolver(membership, pulls, facts, source)

    def read(key: PullKey | None) -> list[_Entry]:
        if key is None:
            return decide_each(partial(_from_config, resolver), membership.config.rules)
        written = _from_description(resolver, pulls[key], descriptions[key])
        return [
            (subject, item)
            for item in written
            for subject in (item.about[1:] if isinstance(item, AccessUnknown) else [key])
        ]

    rules = [rule for rule in stored if rule.subject.repo in membership.project.repos]
    faults: dict[ChangeKey | None, tuple[Finding, ...]] = {}
    declared = decide_each(read, [None, *sorted(descriptions)])
    for items in [_missing_channel_faults(membership, rules), *declared]:
        for subject, item in items:
            if not isinstance(item, Rule):
                faults[subject] = (*faults.get(subject, ()), item)
            elif _as_written(item) not in gone:
                rules.append(item)
    unsettled = [
        key for key, it in descriptions.items() if it.possible_needs and pulls[key].is_open
    ]
    possible = decide_each(
        lambda key: _possible_needs(membership, pulls[key], descriptions[key], facts), unsettled
    )
    return Rulebook(
        RuleIndex(rule for rule in rules if rule.subject != rule.target),
        faults,
        possible_needs=dict(zip(unsettled, possible, strict=True)),
    )


def _possible_needs(
    membership: Membership, pull: Pull, description: ParsedDescription, facts: Facts
) -> tuple[Rule, ...]:
    """Only within the project, so that a mere mention costs no look-up."""
    here, number = pull.key.repo, pull.key.number
    trusted = facts[AccessOf(pull.author, here)] is Access.WRITE
    source = RuleSource(SourceKind.DESCRIPTION, here, number, author=pull.author, trusted=trusted)
    return tuple(
        Rule(it.kind, pull.key, PullKey(repo, it.target.number), replace(source, line=it.line))
        for it in description.possible_needs
        if it.target and it.target.number
        if (repo := membership.resolve(it.target.repo, here)) and repo in membership.project.repos
    )


def _as_written(rule: Rule) -> object:
    return rule.source.origin, rule.kind, rule.ends, rule.channels


def is_in_merged_description(rule: Rule, pulls: Mapping[PullKey, Pull]) -> bool:
    """Whether it is out of any edit's reach, as a description is kept as it was when it merged."""
    pull = pulls.get(rule.subject) if isinstance(rule.subject, PullKey) else None
    return rule.source.origin is SourceKind.DESCRIPTION and pull is not None and pull.has_merged


def _missing_channel_faults(membership: Membership, stored: Iterable[Rule]) -> list[_Entry]:
    """Reports stored rules for a renamed channel, which would otherwise lapse in silence."""
    return [
        (key, BadReference(written=name, flaw=BadReferenceCause.NO_CHANNEL, source=rule.source))
        for rule in stored
        for key in rule.binds or (rule.subject,)
        for name in rule.channels
        if name not in membership.project.channels
    ]


def _from_config(resolver: ReferenceResolver, declared: Declaration) -> _Entry:
    item = resolver.rule(declared)
    if isinstance(item, Rule):
        return item.subject, item
    return next(iter(item.about), None) or resolver.also_bound(declared), item


def _from_description(
    resolver: ReferenceResolver, pull: Pull, description: ParsedDescription
) -> list[Rule | Finding]:
    membership, facts = resolver.membership, resolver.facts
    merged = pull.key if pull.has_merged else None

    def access_to(repo: RepoId) -> Access:
        return facts[AccessOf(pull.author, repo, merged)]

    repo, number = pull.key.repo, pull.key.number
    own = access_to(repo)
    trusted = own is Access.WRITE
    source = RuleSource(SourceKind.DESCRIPTION, repo, number, author=pull.author, trusted=trusted)
    if not (trusted or own is Access.UNKNOWN or pull.is_open or merged):
        return []  # It restricted only itself.
    resolver = replace(resolver, source=source, here=pull.key)

    def admit(declared: Declaration) -> list[Rule | Finding]:
        rule = resolver.rule(declared)
        if isinstance(rule, BadReference):
            return [rule]
        if rule.kind is RuleKind.TAKE_WITH and is_own_sync(pull):
            # A sync's unit is for one landing in one channel, and ties no changes together.
            other = resolver.pulls.get(rule.target) if isinstance(rule.target, PullKey) else None
            if merged and other and other.has_merged:
                return []
            channels = membership.project.channels_of(pull.base)
            rule = replace(rule, channels=tuple(it.name for it in channels))
        lacking = set(decide_each(access_to, affected_repos(rule, membership))) - {Access.WRITE}
        if not lacking:
            return [rule]
        untrusted = replace(rule, source=replace(rule.source, trusted=False))
        if lacking != {Access.UNKNOWN}:
            return _without_access(untrusted)
        unknown = AccessUnknown(about=(pull.key, *rule.binds))
        return [unknown, untrusted] if rule.kind in RESTRICTING_KINDS else [unknown]

    # Nobody can lift the `Do-Not-Merge` of a merged description, so it ends with the merge.
    live = [rule for rule in description.rules if not merged or rule.kind is not RuleKind.HOLD]
    faults: list[Finding] = [
        UnreadableLine(problem=problem, source=replace(source, line=problem.line))
        for problem in description.problems
    ]
    if not source.trusted and (refused := _refused_references(resolver, live)):
        live = [rule for rule in live if rule.target not in refused]
        faults.append(ReferencesNotFollowed(written=tuple(map(str, refused)), source=source))
    return [*faults, *(item for items in decide_each(admit, live) for item in items)]


def _refused_references(
    resolver: ReferenceResolver, rules: Iterable[Declaration]
) -> list[Reference]:
    """What an outsider may not name, as they could have a huge repository cloned or quota spent."""
    membership, here = resolver.membership, resolver.source.repo
    members = membership.project.repos
    owner = members[here].full_name.partition("/")[0].lower()
    foreign, lookups = [], []
    for named in dict.fromkeys(rule.target for rule in rules if rule.target):
        repo = membership.resolve(named.repo, here)
        if repo is not None and repo in members:
            if PullKey(repo, named.number or 0) not in resolver.pulls:
                lookups.append(named)
        elif membership.full_name(named.repo or "", here).lower().startswith(f"{owner}/"):
            lookups.append(named)
        else:
            foreign.append(named)
    return [*foreign, *lookups[MAX_LOOKUPS:]]


def _without_access(rule: Rule) -> list[Rule | Finding]:
    if rule.kind in RESTRICTING_KINDS:
        return [rule]
    proposal = ProposedRule(rule=rule, source=rule.source, about=rule.ends[1:])
    if rule.kind is RuleKind.TAKE_WITH:
        # Its author says that it must not land alone, and that much is theirs to say.
        return [proposal, replace(rule, kind=RuleKind.NEEDS)]
    return [proposal]


def unknown_pulls(index: RuleIndex, pulls: Mapping[PullKey, Pull]) -> list[PullKey]:
    ends = {end for rule in index.rules for end in rule.ends if isinstance(end, PullKey)}
    return sorted(ends - pulls.keys())


def find_outside_changes(
    index: RuleIndex, pulls: Mapping[PullKey, Pull], repos: Mapping[RepoId, Repo], facts: Facts
) -> OutsideChanges:
    """Looks up what the rules name in `repos`, the outside repositories that can be read."""
    asked = [FindPull(key) for key in unknown_pulls(index, pulls) if key.repo in repos]
    found = {pull.key: pull for pull in facts.all(asked) if isinstance(pull, Pull)}
    defaults = {Branch(repo.id, repo.default_branch) for repo in repos.values()}
    branches = sorted(defaults | {pull.base for pull in found.values()})
    tips = zip(branches, facts.all(map(FindTip, branches)), strict=True)
    return OutsideChanges(found, {branch: tip for branch, tip in tips if tip})
