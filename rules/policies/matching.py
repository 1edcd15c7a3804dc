"""Matches a policy's `when` against a pull request.

A restriction needs only to be touched, while an allowance must be proven. `not` swaps the two, as
the exception to a restriction allows, and the exception to an allowance restricts.
"""

from dataclasses import dataclass
from functools import cached_property

from rules.checks.context import CheckContext
from rules.config.settings import Conditions
from rules.content import Change, ChangedFiles, Unreadable
from rules.globs import matches_any, matches_name
from rules.pulls import Pull


@dataclass(frozen=True, slots=True)
class Proof:
    """Says who is behind a pull request's labels and commits. This one has a fixed answer."""

    answer: bool

    def of_label(self, label: str) -> bool:
        """Whether a writer set the label, for this head."""
        return self.answer

    def of_author(self) -> bool:
        """Whether every push to the branch was its author's."""
        return self.answer


ASSUMED, UNPROVEN = Proof(True), Proof(False)


@dataclass(frozen=True)
class Matcher:
    """One pull request, as policies see it."""

    context: CheckContext
    pull: Pull
    proof: Proof
    more_paths: frozenset[str] = frozenset()
    """What a candidate shows that it changes besides."""

    @cached_property
    def paths(self) -> list[str] | None:
        """Of all that it would land, with the stack below it. None if git cannot read them."""
        pull, context = self.pull, self.context
        base = context.tip(context.target(pull)) or pull.base_commit
        question = ChangedFiles(Change(pull.key.repo, pull.head, base), merged=True)
        files = context.facts[question if pull.is_open else ChangedFiles(context.change_of(pull))]
        return (
            None
            if isinstance(files, Unreadable)
            else [*(it.path for it in files), *self.more_paths]
        )

    @cached_property
    def channels(self) -> list[tuple[str, ...]]:
        """Each with all its names."""
        return [it.config_names for it in self.context.channels_for(self.pull) if it.name]

    def restricts(self, when: Conditions) -> bool:
        return self._touches(when) and not any(map(self._proves, when.exceptions))

    def allows(self, when: Conditions) -> bool:
        return not any(map(self._touches, when.exceptions)) and self._proves(when)

    def _touches(self, when: Conditions) -> bool:
        pull = self.pull
        named = (
            (when.labels, pull.labels),
            (when.authors, [pull.author]),
            (when.title, [pull.title.strip()]),
            (when.channels, [name for names in self.channels for name in names]),
        )
        if any(it and not any(matches_name(it, name) for name in names) for it, names in named):
            return False
        if not when.paths or self.paths is None:
            return True
        return any(matches_any(when.paths, path) for path in self.paths)

    def _proves(self, when: Conditions) -> bool:
        """The proof comes last, as it costs requests."""
        if not self._touches(when) or (when.paths and not self._covers(when.paths)):
            return False
        matched = (any(matches_name(when.channels, it) for it in names) for names in self.channels)
        if when.channels and not all(matched):
            return False
        labels = sorted(it for it in self.pull.labels if matches_name(when.labels, it))
        if labels and not any(map(self.proof.of_label, labels)):
            return False
        return not when.authors or self.proof.of_author()

    def _covers(self, patterns: tuple[str, ...]) -> bool:
        return self.paths is not None and all(matches_any(patterns, it) for it in self.paths)
