"""Resolves written references to keys, and declarations to rules."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from rules.content import FullSha
from rules.facts import Facts
from rules.findings import RuleSource
from rules.keys import ChangeKey, CommitKey, PullKey, RepoId
from rules.membership import Membership
from rules.pulls import Pull
from rules.rulebook.faults import BadReference, BadReferenceCause
from rules.rulebook.questions import Access, AccessOf, FindPull, FindRepo, NoPull
from rules.rulebook.rule import Rule
from rules.vocabulary import Declaration, Reference, RuleKind

_ONE_SIDED = frozenset({RuleKind.NEEDS, RuleKind.AFTER, RuleKind.HOLD, RuleKind.LANDED_AS})
_MAY_POINT_OUTSIDE = frozenset({RuleKind.NEEDS, RuleKind.AFTER, RuleKind.PAIRS_WITH})
_WITHIN_ONE_REPO = frozenset({RuleKind.TWINS, RuleKind.LANDED_AS})


@dataclass(frozen=True, slots=True)
class ReferenceResolver:
    """Reads references that were written in one place."""

    membership: Membership
    pulls: Mapping[PullKey, Pull]
    facts: Facts
    source: RuleSource
    here: PullKey | None = None
    """The pull request on which they are written."""

    def key(self, reference: Reference | None, *, issue: bool = False) -> ChangeKey | BadReference:
        """With `issue`, it may name one."""
        if reference is None:
            return self.here or self._bad(None, BadReferenceCause.NO_SUBJECT)
        repo = self._repo(reference.repo)
        if repo is None:
            return self._bad(reference, BadReferenceCause.NO_REPO)
        if reference.number is None:
            if sha := self.facts[FullSha(repo, reference.commit or "")]:
                return CommitKey(repo, sha)
            return self._bad(reference, BadReferenceCause.NO_COMMIT)
        key = PullKey(repo, reference.number)
        found = self.pulls.get(key) or self.facts[FindPull(key)]
        if found is NoPull.ISSUE and not issue:
            return self._bad(reference, BadReferenceCause.AN_ISSUE)
        return self._bad(reference, BadReferenceCause.NO_PULL) if found is NoPull.NOTHING else key

    def key_to_forget(self, reference: Reference) -> ChangeKey | BadReference:
        """A rule can be taken back even if its target is an issue, or is gone."""
        repo = self._repo(reference.repo)
        return PullKey(repo, reference.number) if repo and reference.number else self.key(reference)

    def rule(self, declared: Declaration) -> Rule | BadReference:
        members = self.membership.project.repos
        at_line = replace(self, source=replace(self.source, line=declared.line))
        subject = at_line.key(declared.subject)
        if isinstance(subject, BadReference):
            return subject
        if subject.repo not in members:
            return at_line._bad(declared.subject, BadReferenceCause.OUTSIDE_PROJECT)
        target = None if declared.target is None else at_line._target(declared, subject)
        if isinstance(target, BadReference):
            return replace(target, about=(subject,))
        why, likeness, channels = declared.why, declared.likeness, declared.channels
        return Rule(declared.kind, subject, target, at_line.source, why, likeness, channels)

    def also_bound(self, declared: Declaration) -> ChangeKey | None:
        """The target, if the rule would bind that as well as its subject."""
        if declared.kind in _ONE_SIDED or declared.target is None:
            return None
        target = self.key(declared.target)
        return None if isinstance(target, BadReference) else target

    def _target(self, declared: Declaration, subject: ChangeKey) -> ChangeKey | BadReference:
        # A bare commit after `landed` can only be in the repository of what landed.
        local = declared.kind is RuleKind.LANDED_AS
        reader = replace(self, source=replace(self.source, repo=subject.repo)) if local else self
        target = reader.key(declared.target, issue=declared.kind is RuleKind.NEEDS)
        if isinstance(target, BadReference):
            return replace(target, source=self.source)
        outside = target.repo not in self.membership.project.repos
        if outside and declared.kind not in _MAY_POINT_OUTSIDE:
            return self._bad(declared.target, BadReferenceCause.OUTSIDE_PROJECT)
        if declared.kind in _WITHIN_ONE_REPO and target.repo != subject.repo:
            return self._bad(declared.target, BadReferenceCause.OTHER_REPO)
        return target

    def _repo(self, written: str | None) -> RepoId | None:
        known = self.membership.resolve(written, self.source.repo)
        if written is None or known in self.membership.project.repos:
            return known
        found = self.facts[FindRepo(self.membership.full_name(written, self.source.repo).lower())]
        if found is None:
            return None
        # Else anyone could learn what a private repository holds by naming its pull requests.
        if found.private and self.source.author:
            access = self.facts[AccessOf(self.source.author, found.id)]
            return found.id if access >= Access.READ else None
        return found.id

    def _bad(self, reference: Reference | None, flaw: BadReferenceCause) -> BadReference:
        return BadReference(written=str(reference or ""), flaw=flaw, source=self.source)


def affected_repos(rule: Rule, membership: Membership) -> list[RepoId]:
    """The repositories to which the rule's author must be able to write."""
    ends = (rule.subject,) if rule.kind in _ONE_SIDED else rule.ends
    return sorted({end.repo for end in ends if end.repo in membership.project.repos})
