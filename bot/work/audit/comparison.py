"""Makes the audit of one channel against the one that it promotes to."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from bot.git.repository import GitRepository
from bot.query.audit import audit_answerers
from bot.query.driver import Answers, run_decision
from bot.work.audit.merge_plan import Rehearsals, with_merge_plan
from bot.work.context import ProjectContext
from rules.audit import channels
from rules.audit.channels import NotesAndQueue, Promotion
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
from rules.project import Channel
from rules.pulls import Pull
from rules.rulebook.questions import FindPull
from rules.twins.questions import RevertsUndone


@dataclass(slots=True)
class AuditCache:
    """What one channel's last audit learnt from git, so that the next costs only what moved."""

    comparisons: dict[RepoId, tuple[BranchPair, BranchComparison]] = field(default_factory=dict)
    edits: dict[RepoId, Answers] = field(default_factory=dict)
    rehearsals: Rehearsals = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ChannelAuditor:
    """Audits one channel. It adds to `read` all in the snapshot that the audit depends on."""

    context: ProjectContext
    notes: NotesAndQueue
    cache: AuditCache
    read: set[SnapshotKey]

    async def audit(self, channel: str) -> Audit:
        snapshot, names = self.context.snapshot, self.context.names(None)
        target = snapshot.project.channels[snapshot.membership.channel(channel).promotes_to or ""]
        promotions = channels.promotions_of(snapshot, channel)
        parts = tuple([await self._audit_repo(it, target) for it in promotions if not it.is_shared])
        known = {**snapshot.outside_repos, **snapshot.project.repos}.values()
        places = {it.id: RepoLabel(names.repo(it.id), names.url(it.id), it.private) for it in known}
        shared = tuple(each.source for each in promotions if each.is_shared)
        audit = Audit(
            channel, target.name, parts, plan=(), places=places, shared=shared, of_channels=True
        )
        return await with_merge_plan(self.context, audit, self.cache.rehearsals, self.read)

    async def _audit_repo(self, promotion: Promotion, target: Channel) -> RepoAudit:
        repo, names = promotion.source.repo, (promotion.source.name, promotion.target.name)
        self.read.update((promotion.source, promotion.target))
        if obstacle := await self._obstacle(promotion):
            return RepoAudit(repo, *names, obstacle=obstacle)
        snapshot, decide = self.context.snapshot, self.context.resolver.decide
        checking = partial(CheckContext, snapshot)
        pair = await decide(lambda facts: channels.branch_pair_of(checking(facts), promotion))
        compared = await self._compare(pair)
        foreign = await self._unknown_pull_numbers(repo, compared)
        compared = channels.without_foreign_numbers(compared, foreign)
        settings, aliases = snapshot.membership.fragments(repo), snapshot.project.aliases
        component = Component(repo, aliases[repo], settings) if settings.format else None
        part = await decide(lambda facts: build_repo_audit(facts, repo, names, compared, component))
        in_target = partial(checking, channel=target, read=self.read)
        return await decide(lambda f: channels.annotate(in_target(f), promotion, part, self.notes))

    async def _obstacle(self, promotion: Promotion) -> AuditObstacle | None:
        source, target = map(self.context.snapshot.tip, (promotion.source, promotion.target))
        if source is None or target is None:
            return AuditObstacle.NO_SOURCE if source is None else AuditObstacle.NO_TARGET
        repo, resolver = promotion.source.repo, self.context.resolver
        mirror = resolver.mirror(repo)
        await mirror.require_commits([source, target])
        with resolver.git_cache.history(repo) as history:
            await history.load(mirror, [source, target])
        return None if history.graph.merge_base(source, target) else AuditObstacle.UNRELATED

    async def _compare(self, pair: BranchPair) -> BranchComparison:
        last, resolver = self.cache.comparisons.get(pair.repo), self.context.resolver
        if last and last[0] == pair:
            return last[1]

        async def mirror(repo: RepoId) -> GitRepository:
            return resolver.mirror(repo)

        def decide(facts: Facts) -> tuple[BranchComparison, set[Any]]:
            return compare_branches(facts, pair), facts.read

        known = dict(self.cache.edits.get(pair.repo, {}))
        answerers = audit_answerers(mirror, resolver.git_cache)
        comparison, asked = await run_decision(decide, answerers, known)
        self.cache.edits[pair.repo] = {
            question: known[question]
            for question in asked
            if isinstance(question, FileEdits | Remerge | RevertsUndone)
            and not isinstance(known[question], Unreadable)
        }
        self.cache.comparisons[pair.repo] = pair, comparison
        return comparison

    async def _unknown_pull_numbers(self, repo: RepoId, comparison: BranchComparison) -> set[int]:
        """The numbers in subjects that name no pull request. Only lacking ones are looked up."""
        copied = {key.number for key in self.context.snapshot.pulls if key.repo == repo}
        named = {row.pr for row in comparison.rows if row.pr and row.status is AuditStatus.LACKING}
        newest = max(copied, default=0)
        asked = [FindPull(PullKey(repo, n)) for n in sorted(named - copied) if n < newest]
        # Those that exist are stored, and the lane then runs again.
        found = await self.context.resolver.decide(lambda facts: facts.all(asked))
        answers = zip(asked, found, strict=True)
        missing = {it.key.number for it, pull in answers if not isinstance(pull, Pull)}
        return missing | {row.pr for row in comparison.rows if row.pr and row.pr > newest}
