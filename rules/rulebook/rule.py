"""A rule between two known changes, and the index of all of a project's rules."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from rules.findings import Origin, Source
from rules.keys import ChangeKey
from rules.vocabulary import Kind, Likeness

MUTUAL = frozenset({Kind.TAKE_WITH, Kind.TWINS, Kind.PAIRS_WITH})
"""Kinds that mean the same whichever end is named first."""
EXCLUDE = "exclude"
"""The `path` in the source of a hold that stands for an exclusion of a plan."""


@dataclass(frozen=True, slots=True)
class Rule:
    kind: Kind
    subject: ChangeKey
    target: ChangeKey | None
    """None for a hold, and for `Twin: none`."""
    source: Source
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
        if self.kind in (Kind.PAIRS_WITH, Kind.LANDED_AS):
            return ()
        return self.ends if self.kind in (*MUTUAL, Kind.SUPERSEDES) else (self.subject,)

    @property
    def restricts(self) -> tuple[ChangeKey, ...]:
        """The ends that it keeps from landing by itself, on the word of someone who may write."""
        if self.kind in (Kind.TWINS, Kind.INCLUDES) or not self.source.trusted:
            return ()
        return self.ends[1:] if self.kind is Kind.SUPERSEDES else self.binds

    @property
    def excludes(self) -> bool:
        return self.source.origin is Origin.PLAN and self.source.path == EXCLUDE

    def other_end(self, key: ChangeKey) -> ChangeKey | None:
        return self.target if key == self.subject else self.subject

    def binds_in(self, channel: str) -> bool:
        return not self.channels or channel in self.channels


class RuleIndex:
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
        """The changes about which the two books disagree."""
        if other is self:
            return set()
        return {end for rule in set(self.rules) ^ set(other.rules) for end in rule.ends}
