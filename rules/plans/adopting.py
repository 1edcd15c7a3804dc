"""From a plan as written to its terms, and what adopting or closing does to its record."""

from dataclasses import replace

from rules.checks.snapshot import Snapshot
from rules.facts import Facts, each
from rules.findings import Origin, Source
from rules.keys import ChangeKey, PullKey
from rules.plans.plan import Plan, Step
from rules.plans.record import Listed, Record, Terms
from rules.plans.writing import plan_yaml
from rules.rulebook.faults import BadReference, Flaw
from rules.rulebook.resolving import Resolver, affected_repos
from rules.rulebook.rule import EXCLUDE, Rule
from rules.vocabulary import Declaration, Kind

Faults = tuple[BadReference, ...]


def resolve(
    plan: Plan, issue: PullKey, by: str, snapshot: Snapshot, facts: Facts
) -> Terms | Faults:
    """One bad reference spoils all of it, as half a plan would run as if it were whole."""
    membership = snapshot.membership
    source = Source(Origin.PLAN, issue.repo, issue.number, author=by)
    resolver = Resolver(membership, snapshot.pulls, facts, source)
    excluding = replace(resolver, source=replace(source, path=EXCLUDE))
    holds = [
        Declaration(Kind.HOLD, it.change, why=it.why, channels=(plan.channel,), line=it.line)
        for it in plan.exclusions
    ]
    jobs = [(resolver, rule) for rule in plan.rules] + [(excluding, hold) for hold in holds]
    steps = each(lambda step: _listed(resolver, step), plan.steps)
    declared = each(lambda job: job[0].rule(job[1]), jobs)
    if faults := tuple(it for it in (*steps, *declared) if isinstance(it, BadReference)):
        return faults
    listed: dict[ChangeKey, Listed] = {}
    for step in steps:
        if isinstance(step, Listed):
            first = listed.setdefault(step.key, step)
            listed[step.key] = replace(first, head=first.head or step.head)
    # Without its line, a rule stays the same rule when the prose above it grows.
    rules = dict.fromkeys(
        replace(rule, source=replace(rule.source, line=None))
        for rule in declared
        if isinstance(rule, Rule) and rule.subject != rule.target
    )
    repos = {issue.repo, *(key.repo for key in listed)}
    repos.update(repo for rule in rules for repo in affected_repos(rule, membership))
    return Terms(
        text=plan_yaml(plan),
        channel=plan.channel,
        by=by,
        steps=tuple(listed.values()),
        rules=tuple(rules),
        checklist=plan.checklist,
        repos=frozenset(repos),
    )


def _listed(resolver: Resolver, step: Step) -> Listed | BadReference:
    source = replace(resolver.source, line=step.line)
    key = replace(resolver, source=source).key(step.change)
    if isinstance(key, BadReference):
        return key
    if key.repo not in resolver.membership.project.repos:
        return BadReference(written=str(step.change), flaw=Flaw.OUTSIDE_PROJECT, source=source)
    return Listed(key, step.head, step.note)


def adopted(record: Record, terms: Terms | None) -> Record:
    """None withdraws the plan. Sign-offs outlive an edit that leaves the commits the same."""
    old = record.terms
    if old and terms and old.text == terms.text:
        return replace(record, terms=replace(old, drafted=terms.drafted), draft=None, closed=False)
    same = old and terms and (old.channel, set(old.keys)) == (terms.channel, set(terms.keys))
    result = record.result if same else None
    renewed = replace(record, terms=terms, result=result, draft=None, closed=False)
    return replace(renewed, complete=record.complete and bool(same) and not renewed.unsigned)


def closed(record: Record) -> Record:
    """A plan that is given up leaves no rule behind."""
    return replace(record, terms=record.terms if record.result else None, draft=None, closed=True)
