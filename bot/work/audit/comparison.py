"""Makes the audit of one channel against the one that it promotes to."""

from dataclasses import dataclass, field
from typing import Any

from bot.git.repository import GitRepository
from bot.query.audit import audit_answerers
from bot.query.driver import Answers, run_decision
from bot.work.audit.merge_plan import Rehearsals, with_merge_plan
from bot.work.context import ProjectContext
from rules.audit.channels import (
    NotesAndQueue,
    Promotion,
    annotate,
    branch_pair_of,
    promotions_of,
    without_foreign_numbers,
)
from rules.audit.comparison import AuditStatus, BranchComparison, BranchPair, compare_branches
from rules.audit.entries import build_repo_audit
from rules.audit.questions import FileEdits, Remerge
from rules.audit.record import Audit, AuditObstacle, RepoAudit, RepoLabel
from rules.checks.context import CheckContext
from rules.checks.snapshot import SnapshotKey
from rules.content import Unreadable
from rules.facts import Facts
from rules.fragments.verdicts import Component
from rules.keys import PullKey, RepoId
from rules.pulls import Pull
from rules.rulebook.questions import FindPull
from rules.twins.questions import RevertsUndone


@dataclass(slots=True)
class AuditCache:
    """What one channel's last audit learnt from git, so that the next costs only what moved."""

    comparisons: dict[RepoId, tuple[BranchPair, BranchComparison]] = field(default_factory=dict)
    edits: dict[RepoId, Answers] = field(default_factory=dict)
    rehearsals: Rehearsals = field(default_factory=dict)


async def audit_channel(
    context: ProjectContext,
    channel: str,
    asides: NotesAndQueue,
    workings: AuditCache,
    read: set[SnapshotKey],
) -> Audit:
    """Adds to `read` all in the snapshot that it depends on."""
    project, names = context.snapshot.project, context.names(None)
    target = project.channels[context.snapshot.membership.channel(channel).promotes_to or ""]
    promotions = promotions_of(context.snapshot, channel)
    parts = [
        await _part(context, promotion, target.name, asides, workings, read)
        for promotion in promotions
        if not promotion.is_shared
    ]
    known = {**context.snapshot.outside_repos, **project.repos}
    audit = Audit(
        channel,
        target.name,
        tuple(parts),
        plan=(),
        places={
            it.id: RepoLabel(names.repo(it.id), names.url(it.id), it.private)
            for it in known.values()
        },
        shared=tuple(each.source for each in promotions if each.is_shared),
        of_channels=True,
    )
    return await with_merge_plan(context, audit, workings.rehearsals, read)


async def _part(
    context: ProjectContext,
    promotion: Promotion,
    target_channel: str,
    asides: NotesAndQueue,
    workings: AuditCache,
    read: set[SnapshotKey],
) -> RepoAudit:
    repo, names = promotion.source.repo, (promotion.source.name, promotion.target.name)
    read.update((promotion.source, promotion.target))
    if obstacle := await _obstacle(context, promotion):
        return RepoAudit(repo, *names, obstacle=obstacle)
    snapshot, resolver = context.snapshot, context.resolver
    sides = await resolver.decide(
        lambda facts: branch_pair_of(CheckContext(snapshot, facts), promotion)
    )
    comparison = await _comparison(context, sides, workings)
    comparison = without_foreign_numbers(
        comparison, await _unknown_pull_numbers(context, repo, comparison)
    )
    settings = snapshot.membership.fragments(repo)
    component = (
        Component(repo, snapshot.project.aliases[repo], settings) if settings.format else None
    )
    part = await resolver.decide(
        lambda facts: build_repo_audit(facts, repo, names, comparison, component)
    )
    channel = snapshot.project.channels[target_channel]
    return await resolver.decide(
        lambda facts: annotate(
            CheckContext(snapshot, facts, channel, read), promotion, part, asides
        )
    )


async def _obstacle(context: ProjectContext, promotion: Promotion) -> AuditObstacle | None:
    source, target = (context.snapshot.tip(each) for each in (promotion.source, promotion.target))
    if source is None or target is None:
        return AuditObstacle.NO_SOURCE if source is None else AuditObstacle.NO_TARGET
    repo = promotion.source.repo
    mirror = context.resolver.mirror(repo)
    await mirror.require_commits([source, target])
    with context.resolver.git_cache.history(repo) as history:
        await history.load(mirror, [source, target])
    return None if history.graph.merge_base(source, target) else AuditObstacle.UNRELATED


async def _comparison(
    context: ProjectContext, sides: BranchPair, workings: AuditCache
) -> BranchComparison:
    last = workings.comparisons.get(sides.repo)
    if last and last[0] == sides:
        return last[1]

    async def mirror(repo: RepoId) -> GitRepository:
        return context.resolver.mirror(repo)

    def decide(facts: Facts) -> tuple[BranchComparison, set[Any]]:
        return compare_branches(facts, sides), facts.read

    known = dict(workings.edits.get(sides.repo, {}))
    answerers = audit_answerers(mirror, context.resolver.git_cache)
    comparison, asked = await run_decision(decide, answerers, known)
    lasting = (
        question
        for question in asked
        if isinstance(question, FileEdits | Remerge | RevertsUndone)
        and not isinstance(known[question], Unreadable)
    )
    workings.edits[sides.repo] = {question: known[question] for question in lasting}
    workings.comparisons[sides.repo] = sides, comparison
    return comparison


async def _unknown_pull_numbers(
    context: ProjectContext, repo: RepoId, comparison: BranchComparison
) -> set[int]:
    """The numbers in subjects that name no pull request here. Only lacking ones are looked up."""
    copied = {key.number for key in context.snapshot.pulls if key.repo == repo}
    named = {row.pr for row in comparison.rows if row.pr and row.status is AuditStatus.LACKING}
    newest = max(copied, default=0)
    asked = sorted(number for number in named - copied if number < newest)
    # Those that exist are stored, and the lane then looks again.
    found = await context.resolver.decide(
        lambda facts: facts.all(FindPull(PullKey(repo, n)) for n in asked)
    )
    nothing = {n for n, pull in zip(asked, found, strict=True) if not isinstance(pull, Pull)}
    return nothing | {row.pr for row in comparison.rows if row.pr and row.pr > newest}
