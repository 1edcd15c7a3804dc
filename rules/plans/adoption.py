"""Resolves a plan's references, and updates its record when it is adopted or closed."""

from dataclasses import replace

from rules.checks.snapshot import Snapshot
from rules.facts import Facts, decide_each
from rules.findings import RuleSource, SourceKind
from rules.keys import ChangeKey, PullKey
from rules.plans.plan import Plan, PlanStep, plan_to_yaml
from rules.plans.record import PlanRecord, ResolvedPlan, ResolvedStep
from rules.rulebook.faults import BadReference, BadReferenceCause
from rules.rulebook.references import ReferenceResolver, affected_repos
from rules.rulebook.rule import EXCLUSION_PATH, Rule
from rules.vocabulary import Declaration, RuleKind

BadReferences = tuple[BadReference, ...]


def resolve_plan(
    plan: Plan, issue: PullKey, by: str, snapshot: Snapshot, facts: Facts
) -> ResolvedPlan | BadReferences:
    """Resolve every reference, or return the bad ones: half a plan would run as if whole."""
    membership = snapshot.membership
    source = RuleSource(SourceKind.PLAN, issue.repo, issue.number, author=by)
    resolver = ReferenceResolver(membership, snapshot.pulls, facts, source)
    excluding = replace(resolver, source=replace(source, path=EXCLUSION_PATH))
    holds = [
        Declaration(RuleKind.HOLD, it.change, why=it.why, channels=(plan.channel,), line=it.line)
        for it in plan.exclusions
    ]
    jobs = [(resolver, rule) for rule in plan.rules] + [(excluding, hold) for hold in holds]
    steps = decide_each(lambda step: _resolve_step(resolver, step), plan.steps)
    declared = decide_each(lambda job: job[0].rule(job[1]), jobs)
    if faults := tuple(it for it in (*steps, *declared) if isinstance(it, BadReference)):
        return faults
    listed: dict[ChangeKey, ResolvedStep] = {}
    for step in steps:
        if isinstance(step, ResolvedStep):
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
    return ResolvedPlan(
        text=plan_to_yaml(plan),
        channel=plan.channel,
        by=by,
        steps=tuple(listed.values()),
        rules=tuple(rules),
        checklist=plan.checklist,
        repos=frozenset(repos),
    )


def _resolve_step(resolver: ReferenceResolver, step: PlanStep) -> ResolvedStep | BadReference:
    source = replace(resolver.source, line=step.line)
    key = replace(resolver, source=source).key(step.change)
    if isinstance(key, BadReference):
        return key
    if key.repo not in resolver.membership.project.repos:
        return BadReference(
            written=str(step.change), flaw=BadReferenceCause.OUTSIDE_PROJECT, source=source
        )
    return ResolvedStep(key, step.head, step.note)


def adopt_plan(record: PlanRecord, resolved: ResolvedPlan | None) -> PlanRecord:
    """Adopt a plan, or withdraw it with None. Sign-offs outlive an edit that keeps the commits."""
    old, new = record.resolved, resolved
    if old and new and old.text == new.text:
        return replace(record, resolved=replace(old, drafted=new.drafted), draft=None, closed=False)
    same = old and new and (old.channel, set(old.keys)) == (new.channel, set(new.keys))
    result = record.result if same else None
    renewed = replace(record, resolved=new, result=result, draft=None, closed=False)
    return replace(renewed, complete=record.complete and bool(same) and not renewed.unsigned)


def close_plan(record: PlanRecord) -> PlanRecord:
    """Mark a plan as closed. One that has not landed loses its rules."""
    kept = record.resolved if record.result else None
    return replace(record, resolved=kept, draft=None, closed=True)
