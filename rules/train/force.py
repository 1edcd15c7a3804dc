"""Judges whether a unit may land without CI. The command and the gate both ask here."""

from dataclasses import replace

from rules.facts import Facts
from rules.train.causes import Cause, CheckNote, ReasonCode
from rules.train.ci import judge_checks
from rules.train.entries import QueuedPull, QueueEntry
from rules.train.gate_input import GateInput
from rules.train.protection import OWN_CHECK_PREFIXES, MergeRequirements, RequiredCheck
from rules.train.questions import IsAdmin, ResultsOn, require


def find_force_refusals(given: GateInput, entry: QueueEntry, facts: Facts) -> list[Cause]:
    """All that the config, its author's rights and GitHub's protection have against it."""
    found = []
    for member in entry.members:
        branch = member.branch
        required = given.requirements(branch, facts)
        if not required.settings.force:
            found.append(Cause(ReasonCode.FORCE_OFF, branch))
        elif not require(facts, IsAdmin(branch.repo, entry.by)):
            found.append(Cause(ReasonCode.NOT_ADMIN, branch, names=(entry.by,)))
        elif lacking := _lacking_checks(entry, member, required, facts):
            refused = Cause(ReasonCode.FORCE_REFUSED, branch, checks=lacking)
            alone = required.by_api and _merges_alone(entry, member)
            found.append(replace(refused, pull=member.pull if alone else None))
    return list(dict.fromkeys(found))


def without_ci(required: MergeRequirements) -> MergeRequirements:
    """For a forced unit: of the checks on a pull request, only those that GitHub insists on."""
    return replace(required, pr_checks=required.pr_checks & _enforced_checks(required))


def _enforced_checks(required: MergeRequirements) -> frozenset[RequiredCheck]:
    """Other Apps' checks without which GitHub refuses the landing. The bot never posts one."""
    protection = required.protection
    binding = protection.checks_for_merge if required.by_api else protection.checks_for_push
    return frozenset(it for it in binding if not it.name.startswith(OWN_CHECK_PREFIXES))


def _merges_alone(entry: QueueEntry, member: QueuedPull) -> bool:
    return sum(it.branch == member.branch for it in entry.members) == 1


def _lacking_checks(
    entry: QueueEntry, member: QueuedPull, required: MergeRequirements, facts: Facts
) -> tuple[CheckNote, ...]:
    """GitHub looks at a head that it merges, which may have passed. Any other commit is new."""
    checks = sorted(_enforced_checks(required))
    if checks and required.by_api and _merges_alone(entry, member):
        results = require(facts, ResultsOn(member.pull.repo, member.head))
        checks = [
            it
            for it in checks
            if not judge_checks(member.branch, [it], results, may_skip=[it.name]).checks_passed
        ]
    return tuple(CheckNote(it.name) for it in checks)
