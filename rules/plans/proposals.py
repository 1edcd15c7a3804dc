"""Lists the steps of a plan that nobody has adopted.

Its author may be a stranger, so nothing is looked up: the answers could tell of private things.
"""

from collections import defaultdict
from dataclasses import dataclass

from rules.keys import ChangeKey, CommitKey, PullKey, RepoId
from rules.membership import Membership
from rules.plans.plan import Plan, PlanStep
from rules.vocabulary import Reference, RuleKind


@dataclass(frozen=True, slots=True)
class ProposedStep:
    """A step as it is written, and the other steps to which the plan's own rules tie it."""

    key: ChangeKey
    written: PlanStep
    follows: tuple[ChangeKey, ...]
    mates: tuple[ChangeKey, ...]


def list_proposed_steps(plan: Plan, here: RepoId, membership: Membership) -> list[ProposedStep]:
    """The steps in the project's repositories, each once. Their changes need not exist."""

    def key_of(ref: Reference | None) -> ChangeKey | None:
        repo = membership.resolve(ref.repo, here) if ref else None
        if ref is None or repo is None or repo not in membership.project.repos:
            return None
        return CommitKey(repo, ref.commit) if ref.commit else PullKey(repo, ref.number or 0)

    steps: dict[ChangeKey, PlanStep] = {}
    for step in plan.steps:
        if key := key_of(step.change):
            steps.setdefault(key, step)
    follows: defaultdict[ChangeKey, dict[ChangeKey, None]] = defaultdict(dict)
    mates: defaultdict[ChangeKey, dict[ChangeKey, None]] = defaultdict(dict)
    for rule in plan.rules:
        subject, target = key_of(rule.subject), key_of(rule.target)
        binds = not rule.channels or plan.channel in rule.channels
        if not (binds and subject in steps and target in steps and subject != target):
            continue
        if rule.kind in (RuleKind.NEEDS, RuleKind.AFTER):
            follows[subject][target] = None
        elif rule.kind is RuleKind.TAKE_WITH:
            mates[subject][target] = mates[target][subject] = None
    return [ProposedStep(key, it, (*follows[key],), (*mates[key],)) for key, it in steps.items()]
