"""The gate's input, apart from the facts that it asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from rules.checks.snapshot import Snapshot
from rules.facts import Facts
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.train.entries import BranchTarget
from rules.train.pins import PullFacts, rules_in_force
from rules.train.protection import MergeRequirements, merge_requirements
from rules.train.questions import ProtectionOf, require
from rules.train.state import Train


@dataclass(frozen=True)
class GateInput:
    """A project's copies, rules and queue at one moment."""

    snapshot: Snapshot
    train: Train
    pull_facts: Mapping[PullKey, PullFacts]
    """What the rules say of the open pull requests in question."""
    now: datetime
    merge_methods: Mapping[RepoId, Sequence[str]]
    pushers: Mapping[tuple[Branch, Sha], str | None]

    @cached_property
    def rules_in_force(self) -> frozenset[str]:
        return rules_in_force(self.snapshot)

    def requirements(self, branch: Branch, facts: Facts) -> MergeRequirements:
        settings = self.snapshot.membership.train(branch.repo)
        protection = require(facts, ProtectionOf(branch))
        return merge_requirements(branch, settings, protection, self.merge_methods[branch.repo])

    def target(self, branch: Branch, facts: Facts) -> BranchTarget:
        required = self.requirements(branch, facts)
        return BranchTarget(
            self.snapshot.tips[branch],
            frozenset(channel.name for channel in self.snapshot.project.channels_of(branch)),
            required.settings.slots,
            frozenset(check.name for check in required.checks),
            frozenset(required.settings.sign_offs),
            batches=not required.by_api,
            reuses_ci=not (required.by_api or required.protection.checks_enforced),
            method=required.method,
            timeout=required.settings.timeout,
            scopes=frozenset(required.scopes),
            retries=required.settings.retries,
            batch_size=required.settings.batch_size,
            batch_wait=required.settings.batch_wait,
        )
