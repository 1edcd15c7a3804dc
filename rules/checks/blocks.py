"""Checks what blocks a pull request by its labels, its title, or a policy's `hold`."""

from collections.abc import Callable
from dataclasses import dataclass

from rules.checks.context import CheckContext
from rules.checks.included_commits import carried_changes
from rules.checks.lineage import Lineage
from rules.checks.untrusted_pulls import has_untrusted_author
from rules.config.settings import Policy
from rules.findings import Finding, Severity
from rules.policies.actions import find_holds
from rules.policies.blocking import blocking_labels, is_marked_wip
from rules.policies.matching import ASSUMED, Matcher, Proof
from rules.pulls import Pull


@dataclass(frozen=True, kw_only=True)
class BlockingLabel(Finding):
    """It has a label such as `do-not-merge`. Whoever could override that can take it off."""

    code = "blocking_label"
    waivable = False
    severity: Severity = Severity.BLOCKED
    label: str

    @property
    def identity(self) -> str:
        return super().identity + self.label


@dataclass(frozen=True, kw_only=True)
class WipTitle(Finding):
    """Its title marks it as work in progress."""

    code = "wip_title"
    waivable = False
    severity: Severity = Severity.BLOCKED


@dataclass(frozen=True, kw_only=True)
class HeldByPolicy(Finding):
    """A policy's `hold` applies to it."""

    code = "policy_hold"
    severity: Severity = Severity.BLOCKED
    policy: Policy

    @property
    def identity(self) -> str:
        return super().identity + self.policy.identity


OwnBlock = BlockingLabel | WipTitle | HeldByPolicy


@dataclass(frozen=True, kw_only=True)
class InheritedBlock(Finding):
    """It would land the change of another pull request, which is blocked in one of those ways."""

    code = "inherited_block"
    severity: Severity = Severity.BLOCKED
    block: OwnBlock

    @property
    def identity(self) -> str:
        return super().identity + self.block.identity


def block_findings(context: CheckContext, pull: Pull) -> list[Finding]:
    """An exception to a hold is believed here. `rules.train.policies` asks for its proof."""
    return list(_own_blocks(context, pull, ASSUMED))


def inherited_block_findings(
    context: CheckContext,
    pull: Pull,
    lineage: Lineage,
    proof_of: Callable[[Pull], Proof] = lambda _: ASSUMED,
) -> list[Finding]:
    """A label binds as a `Do-Not-Merge:` line does. The rest binds only what carries the change.

    A twin has its own copy of the title, and policies judge it for its own channel.
    """
    found: list[Finding] = []
    for other in filter(None, map(context.pull, lineage)):
        if other.key == pull.key or other.has_merged:
            continue
        carried = other.key in carried_changes(context, pull.key)
        blocks: list[OwnBlock] = []
        if carried and other.is_open:
            own = _own_blocks(context, other, proof_of(other))
            blocks += [it for it in own if _binds_others(context, other, it)]
        elif carried or other.is_open:
            blocks += [BlockingLabel(label=it) for it in blocking_labels(other)]
        found += [InheritedBlock(block=it, about=(other.key,)) for it in blocks]
    return found


def _own_blocks(context: CheckContext, pull: Pull, proof: Proof) -> list[OwnBlock]:
    return [
        *(BlockingLabel(label=it) for it in blocking_labels(pull)),
        *([WipTitle()] if is_marked_wip(pull.title) else []),
        *(HeldByPolicy(policy=it) for it in find_holds(Matcher(context, pull, proof))),
    ]


def _binds_others(context: CheckContext, pull: Pull, block: OwnBlock) -> bool:
    """An outsider chooses their title and their files, and must block nobody else by them."""
    by_policy = isinstance(block, HeldByPolicy) and bool(block.policy.when.labels)
    by_label = by_policy or isinstance(block, BlockingLabel)
    return by_label or not has_untrusted_author(pull, context.facts)
