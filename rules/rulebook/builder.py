"""Adds up the rules of the config, of descriptions and of commands."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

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
from rules.vocabulary import Declaration, Reference, RuleKind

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
    index: RuleIndex = field(default_factory=RuleIndex)
    faults: Mapping[ChangeKey | None, tuple[Finding, ...]] = field(default_factory=dict)
    """What did not become a rule, by the change that it was meant for; None if even that is bad."""
    lapsed: tuple[Rule, ...] = ()
    """No longer in force, though nobody with the right took them back."""


def build_rulebook(
    membership: Membership,
    pulls: Mapping[PullKey, Pull],
    descriptions: Mapping[PullKey, ParsedDescription],
    stored: Iterable[Rule],
    facts: Facts,
) -> Rulebook:
    def read(key: PullKey | None) -> list[tuple[ChangeKey | None, Rule | Finding]]:
        if key is None:
            return _from_config(membership, pulls, facts)
        written = _from_description(membership, pulls, pulls[key], descriptions[key], facts)
        return [
            (subject, item)
            for item in written
            for subject in (item.about[1:] if isinstance(item, AccessUnknown) else [key])
        ]

    rules = [rule for rule in stored if rule.subject.repo in membership.project.repos]
    faults: dict[ChangeKey | None, tuple[Finding, ...]] = {}
    for items in [_stranded(membership, rules), *decide_each(read, [None, *sorted(descriptions)])]:
        for subject, item in items:
            if isinstance(item, Rule):
                rules.append(item)
            else:
                faults[subject] = (*faults.get(subject, ()), item)
    return Rulebook(RuleIndex(rule for rule in rules if rule.subject != rule.target), faults)


def _stranded(
    membership: Membership, stored: Iterable[Rule]
) -> list[tuple[ChangeKey | None, Rule | Finding]]:
    """A stored rule for a channel that has been renamed would otherwise lapse in silence."""
    return [
        (key, BadReference(written=name, flaw=BadReferenceCause.NO_CHANNEL, source=rule.source))
        for rule in stored
        for key in rule.binds or (rule.subject,)
        for name in rule.channels
        if name not in membership.project.channels
    ]


def _from_config(
    membership: Membership, pulls: Mapping[PullKey, Pull], facts: Facts
) -> list[tuple[ChangeKey | None, Rule | Finding]]:
    source = RuleSource(SourceKind.CONFIG, membership.project.home, path=CONFIG_PATHS[0])
    resolver = ReferenceResolver(membership, pulls, facts, source)

    def read(declared: Declaration) -> tuple[ChangeKey | None, Rule | Finding]:
        item = resolver.rule(declared)
        if isinstance(item, Rule):
            return item.subject, item
        return next(iter(item.about), None) or resolver.also_bound(declared), item

    return decide_each(read, membership.config.rules)


def _from_description(
    membership: Membership,
    pulls: Mapping[PullKey, Pull],
    pull: Pull,
    description: ParsedDescription,
    facts: Facts,
) -> list[Rule | Finding]:
    merged = pull.key if pull.has_merged else None

    def access_to(repo: RepoId) -> Access:
        return facts[AccessOf(pull.author, repo, merged)]

    repo, number = pull.key.repo, pull.key.number
    own = access_to(repo)
    trusted = own is Access.WRITE
    source = RuleSource(SourceKind.DESCRIPTION, repo, number, author=pull.author, trusted=trusted)
    if not (trusted or own is Access.UNKNOWN or pull.is_open or merged):
        return []  # It restricted only itself.
    resolver = ReferenceResolver(membership, pulls, facts, source, pull.key)

    def weigh(declared: Declaration) -> list[Rule | Finding]:
        rule = resolver.rule(declared)
        if isinstance(rule, BadReference):
            return [rule]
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
    if not source.trusted and (far := _too_far(resolver, live)):
        live = [rule for rule in live if rule.target not in far]
        faults.append(ReferencesNotFollowed(written=tuple(map(str, far)), source=source))
    return [*faults, *(item for items in decide_each(weigh, live) for item in items)]


def _too_far(resolver: ReferenceResolver, rules: Iterable[Declaration]) -> list[Reference]:
    """Else anyone could stall a project: have it clone a huge repository, or spend its quota."""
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
    """`repos` are the outside repositories that can be read."""
    asked = [FindPull(key) for key in unknown_pulls(index, pulls) if key.repo in repos]
    found = {pull.key: pull for pull in facts.all(asked) if isinstance(pull, Pull)}
    branches = sorted(
        {pull.base for pull in found.values()}
        | {Branch(repo.id, repo.default_branch) for repo in repos.values()}
    )
    tips = facts.all(map(FindTip, branches))
    return OutsideChanges(
        found, {branch: tip for branch, tip in zip(branches, tips, strict=True) if tip}
    )
