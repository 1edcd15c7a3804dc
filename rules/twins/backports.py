"""Finds where a landed pull request's labels, and the policies, ask to have it ported."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from rules.checks.context import CheckContext
from rules.checks.snapshot import Snapshot
from rules.config.settings import Config
from rules.globs import matches_name
from rules.policies.matching import Matcher, Proof
from rules.problems import closest_match
from rules.pulls import LabelEvent, Pull
from rules.twins.auto_port import has_landed
from rules.twins.routes import BadTarget, TargetFlaw

_LABEL = re.compile(r"backport +(\S+)", re.IGNORECASE)


def target_of_label(label: str) -> str | None:
    return found[1] if (found := _LABEL.fullmatch(label)) else None


def is_in_channel(snapshot: Snapshot, pull: Pull) -> bool:
    """Whether it has landed, and not only in the branch of a pull request that is still open."""
    return has_landed(snapshot, pull) and not (pull.has_merged and snapshot.is_pending(pull))


def porting_labels(config: Config, labels: Iterable[str]) -> list[str]:
    """Those that would port, if a writer had set them."""
    patterns = [it for policy in config.policies if policy.port for it in policy.when.labels]
    return sorted(it for it in labels if target_of_label(it) or matches_name(patterns, it))


def may_be_ported(config: Config, pull: Pull) -> bool:
    return bool(porting_labels(config, pull.labels)) or any(it.port for it in config.policies)


def last_labellings(
    labels: Iterable[str], history: Iterable[LabelEvent]
) -> dict[str, LabelEvent | None]:
    """The event that set each label. None while the history lags behind the pull request."""
    last = {it.label: it if it.added else None for it in history}
    return {label: last.get(label.lower()) for label in labels}


@dataclass(frozen=True)
class _Landed(Proof):
    """Who pushed no longer matters, as what is ported has landed."""

    labels: Collection[str]

    def of_label(self, label: str) -> bool:
        return label in self.labels


def find_wanted_ports(
    context: CheckContext, pull: Pull, labels: Collection[str], just_landed: bool
) -> Mapping[str, str | None]:
    """Each target as it is written, with the label that names it, or None if a policy does.

    `labels` are those that count. After the landing, only a policy that one of them meets does.
    No policy ports from outside the channels, as that would make one of any feature branch.
    """
    matcher = Matcher(context, pull, _Landed(True, labels))
    wanted: dict[str, str | None] = {
        target: None
        for policy in context.snapshot.membership.config.policies
        if context.project.channels_of(context.target(pull))
        if policy.port and (just_landed or policy.when.labels) and matcher.allows(policy.when)
        for target in policy.port
    }
    return wanted | {target: it for it in sorted(labels) if (target := target_of_label(it))}


def is_worth_telling(snapshot: Snapshot, bad: BadTarget, by_label: bool) -> bool:
    """A label such as `backport needed` is a team's own note, and names no branch."""
    if bad.flaw is TargetFlaw.UNKNOWN and by_label:
        return looks_like_a_target(snapshot, bad.written)
    return by_label or bad.flaw not in (TargetFlaw.OWN, TargetFlaw.NO_SOURCE)


def looks_like_a_target(snapshot: Snapshot, name: str) -> bool:
    known = [*snapshot.project.channels, *(it.name for it in snapshot.tips)]
    return bool(re.search(r"[\d/]", name) or closest_match(name, known, cutoff=0.8))
