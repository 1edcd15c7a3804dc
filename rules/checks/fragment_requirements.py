"""Resolves what fragments name outside their files: pull requests, and required fragments."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from rules.checks.context import CheckContext, component_of
from rules.checks.graphs import reachable
from rules.checks.locations import locate
from rules.checks.snapshot import Snapshot
from rules.config.settings import FragmentFormat, FragmentSettings
from rules.content import Change
from rules.facts import Facts, decide_each
from rules.findings import RuleSource, SourceKind
from rules.fragments.formats import Fragment
from rules.fragments.lil import is_fragment_id
from rules.fragments.problems import FragmentCode, file_problem
from rules.fragments.verdicts import Component, added_fragments, fragment_ids_at
from rules.keys import PullKey, RepoId
from rules.problems import ParseError
from rules.pulls import Pull
from rules.rulebook.questions import Access, AccessOf, FindPull
from rules.rulebook.rule import Rule, RuleIndex
from rules.vocabulary import RuleKind

_MOST_LOOKUPS = 300
"""Each costs a request, and anyone can open a pull request."""
_LARGEST_NUMBER = 2**31 - 1
_LIL = FragmentSettings(FragmentFormat.LIL)


@dataclass(frozen=True, slots=True)
class ChannelFragments:
    """The `FragmentLookup` for the fragments of one pull request or branch, in one channel."""

    context: CheckContext
    repo: RepoId
    pull: PullKey | None = None
    _ids: dict[RepoId, frozenset[str]] = field(default_factory=dict)
    _looked_up: set[int] = field(default_factory=set)

    def is_pull(self, number: int) -> bool:
        key = PullKey(self.repo, number)
        if self.context.pull(key):
            return True
        self._looked_up.add(number)
        if self.pull and len(self._looked_up) > _MOST_LOOKUPS:
            raise ParseError(
                file_problem(FragmentCode.TOO_MANY_PULLS, "", expected=(str(_MOST_LOOKUPS),))
            )
        return number <= _LARGEST_NUMBER and isinstance(self.context.facts[FindPull(key)], Pull)

    def holds(self, fragment_id: str) -> bool | None:
        if not self._owners(fragment_id):
            return None if is_fragment_id(fragment_id) else False
        return self.has_landed(fragment_id) or self._is_awaited(fragment_id)

    def has_landed(self, fragment_id: str) -> bool:
        landed = decide_each(self._ids_in, self._owners(fragment_id))
        return any(fragment_id in ids for ids in landed)

    def _owners(self, fragment_id: str) -> list[RepoId]:
        aliases = self.context.project.aliases
        return [repo for repo, alias in aliases.items() if fragment_id.startswith(f"{alias}-")]

    def _ids_in(self, repo: RepoId) -> frozenset[str]:
        if repo not in self._ids:
            branch = self.context.channel.branch_in(repo)
            tip = self.context.tip(branch) if branch else None
            component = Component(repo, self.context.project.aliases[repo], _LIL)
            ids = fragment_ids_at(self.context.facts, component, tip) if tip else frozenset()
            self._ids[repo] = ids
        return self._ids[repo]

    def _is_awaited(self, fragment_id: str) -> bool:
        """Whether a rule already holds this pull request back for it."""
        return self.pull is not None and any(
            rule.target and not locate(self.context, rule.target).present
            for kind in (RuleKind.NEEDS, RuleKind.TAKE_WITH)
            for rule in self.context.rules_of(self.pull, kind)
            if rule.source.origin is SourceKind.FRAGMENT and rule.why == fragment_id
        )


def with_fragment_rules(snapshot: Snapshot, before: Snapshot, facts: Facts) -> Snapshot:
    """The snapshot, with a rule for each required fragment that another open pull request adds."""
    context = CheckContext(snapshot, facts)
    fragments = _pending_fragments(context, before)
    channels = snapshot.project.channels.values()
    derived = decide_each(lambda it: _derive_rules(context.within(it), fragments), channels)
    rulebook = snapshot.rulebook
    written = [it for it in rulebook.index.rules if it.source.origin is not SourceKind.FRAGMENT]
    rules = (*written, *(rule for rules in derived for rule in rules))
    if rules != rulebook.index.rules:
        rulebook = replace(rulebook, index=RuleIndex(rules))
    return replace(snapshot, fragments=fragments, rulebook=rulebook)


def _pending_fragments(
    context: CheckContext, before: Snapshot
) -> dict[PullKey, tuple[Fragment, ...]]:
    components = {repo: component_of(context, repo) for repo in context.project.repos}

    def added(pull: Pull) -> tuple[Fragment, ...]:
        component = components.get(pull.key.repo)
        if component is None or component.settings.format is not FragmentFormat.LIL:
            return ()
        if before.pulls.get(pull.key) is pull and pull.key in before.fragments:
            return before.fragments[pull.key]
        change = Change(pull.key.repo, pull.head, pull.base_commit)
        return added_fragments(context.facts, component, change, pull.base_commit)

    pulls = context.snapshot.open_pulls
    return {pull.key: found for pull, found in zip(pulls, decide_each(added, pulls), strict=True)}


def _derive_rules(
    context: CheckContext, fragments: Mapping[PullKey, Sequence[Fragment]]
) -> list[Rule]:
    pulls = [
        pull
        for pull in context.snapshot.open_pulls
        if fragments[pull.key] and context.target(pull) == context.channel.branch_in(pull.key.repo)
    ]
    # Where several add one id: not a stranger's, then not a draft, then the oldest.
    pulls.sort(key=lambda pull: (pull.from_fork, pull.draft, pull.key))
    providers: dict[str, PullKey] = {}
    for pull in pulls:
        for fragment in fragments[pull.key]:
            if fragment.id.startswith(f"{context.project.aliases[pull.key.repo]}-"):
                providers.setdefault(fragment.id, pull.key)
    landed = ChannelFragments(context, context.project.home).has_landed

    def needs_of(key: PullKey) -> Iterator[tuple[PullKey, Rule]]:
        own = {fragment.id for fragment in fragments[key]}
        for fragment in fragments[key]:
            for need, line in fragment.requires:
                # A fragment that has landed is the base's, which this branch has merged in.
                if need in own or need not in providers or landed(need) or landed(fragment.id):
                    continue
                source = RuleSource(SourceKind.FRAGMENT, key.repo, key.number, fragment.path, line)
                rule = Rule(RuleKind.NEEDS, key, providers[need], source, need)
                yield key, replace(rule, channels=(context.channel.name,))

    found = decide_each(lambda pull: list(needs_of(pull.key)), pulls)
    needs = [need for needs in found for need in needs]
    graph: defaultdict[PullKey, set[PullKey]] = defaultdict(set)
    for subject, rule in needs:
        graph[subject].add(providers[rule.why])

    def with_final_kind(need: tuple[PullKey, Rule]) -> Rule:
        subject, rule = need
        provider = providers[rule.why]
        if subject in reachable(graph, provider) and _are_by_writers(context, subject, provider):
            return replace(rule, kind=RuleKind.TAKE_WITH)
        return rule

    return decide_each(with_final_kind, needs)


def _are_by_writers(context: CheckContext, *keys: PullKey) -> bool:
    """Queueing one member of a unit lands the others, so only writers can form one."""
    asked = [AccessOf(context.snapshot.pulls[key].author, key.repo) for key in keys]
    return all(access is Access.WRITE for access in context.facts.all(asked))
