"""What the gate is given, besides the facts that it asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from rules.checks.snapshot import Snapshot
from rules.facts import Facts
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.train.pinning import PullFacts, rules_in_force
from rules.train.protection import Policy, policy_of
from rules.train.questions import ProtectionOf, known
from rules.train.state import BranchTarget, Train


@dataclass(frozen=True)
class GateInput:
    """A project's copies, rules and queue at one moment."""

    snapshot: Snapshot
    train: Train
    seen: Mapping[PullKey, PullFacts]
    """What the rules say of the open pull requests in question."""
    now: datetime
    merge_methods: Mapping[RepoId, Sequence[str]]
    pushers: Mapping[tuple[Branch, Sha], str | None]

    @cached_property
    def rules_in_force(self) -> frozenset[str]:
        return rules_in_force(self.snapshot)

    def policy(self, branch: Branch, facts: Facts) -> Policy:
        settings = self.snapshot.membership.train(branch.repo)
        protection = known(facts, ProtectionOf(branch))
        return policy_of(branch, settings, protection, self.merge_methods[branch.repo])

    def track(self, branch: Branch, facts: Facts) -> BranchTarget:
        policy = self.policy(branch, facts)
        return BranchTarget(
            self.snapshot.tips[branch],
            frozenset(channel.name for channel in self.snapshot.project.channels_of(branch)),
            policy.settings.slots,
            frozenset(check.name for check in policy.checks),
            frozenset(policy.settings.sign_offs),
            batches=not policy.by_api,
            reuses=not (policy.by_api or policy.protection.checks_bind),
            method=policy.method,
            timeout=policy.settings.timeout,
        )
