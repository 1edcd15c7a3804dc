"""A rule between two known changes, and the index of all of a project's rules."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from rules.findings import RuleSource, SourceKind
from rules.keys import ChangeKey
from rules.vocabulary import Likeness, RuleKind

SYMMETRIC_KINDS = frozenset({RuleKind.TAKE_WITH, RuleKind.TWINS, RuleKind.PAIRS_WITH})
"""Kinds that mean the same whichever end is named first."""
EXCLUSION_PATH = "exclude"
"""The `path` in the source of a hold that stands for an exclusion of a plan."""


@dataclass(frozen=True, slots=True)
class Rule:
    """A declaration whose references are resolved, with the place where it was written."""

    kind: RuleKind
    subject: ChangeKey
    target: ChangeKey | None
    """None for a hold, and for `Twin: none`."""
    source: RuleSource
    why: str = ""
    likeness: Likeness = Likeness.SAME
    channels: tuple[str, ...] = ()
    """Where it binds; empty for everywhere."""

    @property
    def ends(self) -> tuple[ChangeKey, ...]:
        return (self.subject,) if self.target is None else (self.subject, self.target)

    @property
    def binds(self) -> tuple[ChangeKey, ...]:
        """The ends that it can keep from landing, by itself or by passing on the other's rules."""
        if self.kind in (RuleKind.PAIRS_WITH, RuleKind.LANDED_AS):
            return ()
        return (
            self.ends if self.kind in (*SYMMETRIC_KINDS, RuleKind.SUPERSEDES) else (self.subject,)
        )

    @property
    def restricts(self) -> tuple[ChangeKey, ...]:
        """The ends that it keeps from landing by itself, on the word of someone who may write."""
        if self.kind in (RuleKind.TWINS, RuleKind.INCLUDES) or not self.source.trusted:
            return ()
        return self.ends[1:] if self.kind is RuleKind.SUPERSEDES else self.binds

    @property
    def excludes(self) -> bool:
        return self.source.origin is SourceKind.PLAN and self.source.path == EXCLUSION_PATH

    def other_end(self, key: ChangeKey) -> ChangeKey | None:
        return self.target if key == self.subject else self.subject

    def binds_in(self, channel: str) -> bool:
        return not self.channels or channel in self.channels


class RuleIndex:
    """A project's rules, indexed by the changes at their ends."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self.rules = tuple(dict.fromkeys(rules))
        self._about: defaultdict[ChangeKey, list[Rule]] = defaultdict(list)
        for rule in self.rules:
            for end in rule.ends:
                self._about[end].append(rule)

    def about(self, key: ChangeKey) -> list[Rule]:
        """The rules that have this change at either end."""
        return self._about.get(key, [])

    def differences(self, other: "RuleIndex") -> set[ChangeKey]:
        """The changes about which the two indexes disagree."""
        if other is self:
            return set()
        return {end for rule in set(self.rules) ^ set(other.rules) for end in rule.ends}
