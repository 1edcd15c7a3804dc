"""Audits one channel against the one that it promotes to, and plans the merges that it lacks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bot.git.diffs import changed_files
from bot.git.repository import GitRepository
from bot.query.audit import audit_answerers
from bot.query.driver import Answerers, Answers, run_decision
from bot.query.rehearsal import rehearse
from bot.work.audit.cache import AuditCache
from bot.work.context.answer_cache import may_change
from bot.work.context.loader import ProjectContext
from bot.work.plans.progress import presence_checker
from rules.audit import channels
from rules.audit.channels import Promotion, StoredFacts
from rules.audit.comparison import (
    AuditStatus,
    BranchComparison,
    BranchPair,
    compare_mainlines,
    read_mainlines,
)
from rules.audit.entries import audit_with_entries, group_changes
from rules.audit.plan import find_stuck, order_pulls, with_dependents
from rules.audit.questions import CommitSummary, FileEdits, LatestCommits
from rules.audit.record import Audit, AuditObstacle, LeftOut, RepoAudit, RepoLabel
from rules.audit.shared import MOST_COMMITS
from rules.audit.since import mark_new
from rules.checks.context import CheckContext
from rules.checks.snapshot import PullHeads, SnapshotKey
from rules.checks.verdicts import PullVerdict
from rules.facts import Facts, Result
from rules.fragments.verdicts import Component
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.project import Channel
from rules.pulls import Pull
from rules.rehearsal import Rehearsal, RehearsedHead
from rules.rulebook.questions import FindPull


def _is_final(question: object, answer: Any) -> bool:
    """False where the next fetch may bring what git lacked."""
    if isinstance(question, FileEdits):
        return not any(edit.is_unread for edit in answer)
    return not may_change(answer)


@dataclass(frozen=True, slots=True)
class ChannelAuditor:
    """Audits one channel. It adds to `read` all in the snapshot that the audit depends on."""

    context: ProjectContext
    stored: StoredFacts
    cache: AuditCache
    read: set[SnapshotKey]

    async def audit(self, channel: str) -> Audit:
        snapshot, names = self.context.snapshot, self.context.names(None)
        target = snapshot.project.channels[snapshot.membership.channel(channel).promotes_to or ""]
        promotions = channels.promotions_of(snapshot, channel)
        parts = tuple([await self._audit_repo(it, target) for it in promotions if not it.is_shared])
        repos = {**snapshot.outside_repos, **snapshot.project.repos}
        known = [repos[it] for it in sorted(repos)]
        places = {it.id: RepoLabel(names.repo(it.id), names.url(it.id), it.private) for it in known}
        shared = {it.source: await self._shared(it, target) for it in promotions if it.is_shared}
        audit = Audit(channel, target.name, parts, plan=(), places=places, of_channels=True)
        audit = replace(audit, shared=tuple(shared), shared_parts=tuple(shared.values()))
        if release := self.stored.releases.get(channel):
            audit = await self.context.resolver.decide(partial(mark_new, audit, release))
        return await self._with_merge_plan(audit)

    async def _shared(self, promotion: Promotion, target: Channel) -> RepoAudit:
        branch, snapshot = promotion.source, self.context.snapshot
        self.read.add(branch)
        if (tip := snapshot.tip(branch)) is None or branch.repo in snapshot.git_down:
            return RepoAudit(branch.repo, branch.name, branch.name)
        commits = await self._latest(branch, tip)
        within = partial(CheckContext, snapshot, channel=target, read=self.read)
        return await self.context.resolver.decide(
            lambda facts: channels.audit_shared(within(facts), promotion, commits, self.stored)
        )

    async def _latest(self, branch: Branch, tip: Sha) -> Sequence[CommitSummary]:
        asked = LatestCommits(branch.repo, tip, MOST_COMMITS)
        kept = self.cache.of(branch.repo)
        known = kept.latest = kept.latest if asked in kept.latest else {}
        return await run_decision(lambda facts: facts[asked], self._answerers(), known)

    def _answerers(self, earlier: Answers | None = None) -> Answerers:
        async def mirror(repo: RepoId) -> GitRepository:
            return self.context.resolver.mirror(repo)

        return audit_answerers(mirror, self.context.resolver.git_cache, earlier)

    async def _audit_repo(self, promotion: Promotion, target: Channel) -> RepoAudit:
        repo, names = promotion.source.repo, (promotion.source.name, promotion.target.name)
        self.read.update((promotion.source, promotion.target))
        if obstacle := await self._obstacle(promotion):
            return RepoAudit(repo, *names, obstacle=obstacle)
        snapshot, decide = self.context.snapshot, self.context.resolver.decide
        checking = partial(CheckContext, snapshot)
        pair = await decide(lambda facts: channels.branch_pair_of(checking(facts), promotion))
        compared = await self._compare(pair)
        if any(row.commit not in pair.landed for row in compared.rows):
            self.read.add(PullHeads(repo))  # Any pull request may turn out to hold such a commit.
        foreign = await self._unknown_pull_numbers(repo, compared)
        settings, aliases = snapshot.membership.fragments(repo), snapshot.project.aliases
        component = Component(repo, aliases[repo], settings) if settings.format else None
        changes = await decide(lambda f: group_changes(f, repo, compared, component, foreign))
        kept = self.cache.of(repo)
        entries = await kept.entries.annotate(
            self.context, promotion, target, changes, kept.answers, self.read
        )
        part = audit_with_entries(repo, names, compared, entries)
        in_target = partial(checking, channel=target, read=self.read)
        source, latest = promotion.source, await self._latest(promotion.source, part.source)
        part = await decide(lambda f: channels.with_common(in_target(f), source, latest, part))
        return await decide(lambda f: channels.annotate(in_target(f), promotion, part, self.stored))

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
        kept = self.cache.of(pair.repo)
        if kept.comparison and kept.comparison[0] == pair:
            return kept.comparison[1]

        known, answerers, asked = dict(kept.answers), self._answerers(kept.answers), set[Any]()

        async def decide(stage: Callable[[Facts], Result]) -> Result:
            result, read = await run_decision(lambda f: (stage(f), f.read), answerers, known)
            asked.update(read)
            return result

        # Apart, or each later round would read both lines again.
        lines = await decide(lambda facts: read_mainlines(facts, pair))
        comparison = await decide(lambda facts: compare_mainlines(facts, pair, *lines))
        unsettled = {it for it in asked - set(kept.answers) if not _is_final(it, known[it])}
        for question in (set(known) - asked) | unsettled:
            del known[question]
        kept.answers, kept.comparison = known, None if unsettled else (pair, comparison)
        kept.weigh(len(comparison.rows))
        return comparison

    async def _unknown_pull_numbers(self, repo: RepoId, comparison: BranchComparison) -> set[int]:
        """The numbers in subjects that name no pull request. Only lacking ones are looked up."""
        copied = {key.number for key in self.context.snapshot.pulls if key.repo == repo}
        rows = [(number, row.status) for row in comparison.rows if (number := row.pr)]
        named = {number for number, status in rows if status is AuditStatus.LACKING}
        newest = max(copied, default=0)
        asked = [FindPull(PullKey(repo, n)) for n in sorted(named - copied) if n < newest]
        # Those that exist are stored, and the lane then runs again.
        found = await self.context.resolver.decide(lambda facts: facts.all(asked))
        answers = zip(asked, found, strict=True)
        missing = {it.key.number for it, pull in answers if not isinstance(pull, Pull)}
        return missing | {number for number, _ in rows if number > newest}

    async def _with_merge_plan(self, audit: Audit) -> Audit:
        """Rehearses the plan, to learn what it would leave out and what would still differ."""
        context, pulls = self.context, self.context.snapshot.pulls
        wanted = [key for part in audit.parts for entry in part.lacking for key in entry.awaited]
        judged = await context.judge_with_cycles(it for it in wanted if it in pulls)
        self.read.update(topic for verdict in judged.values() for topic in verdict.read)
        order = order_pulls(wanted, judged)
        left_out = find_stuck(judged, context.snapshot.project.channels[audit.target])
        while True:
            left_out = with_dependents(left_out, order, judged)
            plan = [key for key in order if key not in left_out]
            done = await self._rehearse_all([judged[key] for key in plan])
            conflicts = {
                key: LeftOut(key, step.files)
                for branch, rehearsal in done.items()
                for step in rehearsal.conflicts
                for key in [PullKey(branch.repo, step.part.pr or 0)]
            }
            if not conflicts:
                break
            # One that only conflicts for want of another is told so, rather than blamed.
            for key in (key for key in plan if key in conflicts):
                left_out = with_dependents({key: conflicts[key]} | left_out, order, judged)
        parts = [replace(it, remaining=await self._differences(it, done)) for it in audit.parts]
        unplanned = tuple(left_out[key] for key in order if key in left_out)
        return replace(audit, parts=tuple(parts), plan=tuple(plan), left_out=unplanned)

    async def _rehearse_all(self, plan: Sequence[PullVerdict]) -> dict[Branch, Rehearsal]:
        context, latest, done = self.context, self.cache.rehearsals, {}
        for branch in sorted({verdict.target for verdict in plan}):
            pulls = (it.pull for it in plan if it.target == branch)
            parts = [RehearsedHead(pull.key.number, pull.head) for pull in pulls]
            tip, mirror = context.snapshot.tips[branch], context.resolver.mirror(branch.repo)
            last = latest.get(branch)
            same = last and (last.base, [step.part for step in last.steps]) == (tip, parts)
            # A mirror that was rebuilt has lost the commits that were only made for this.
            if not (last and same and await mirror.sizes([last.commit], "commit")):
                latest[branch] = await rehearse(await presence_checker(context, branch), tip, parts)
            done[branch] = latest[branch]
        for branch in latest.keys() - context.snapshot.tips.keys():
            del latest[branch]
        return done

    async def _differences(self, part: RepoAudit, done: dict[Branch, Rehearsal]) -> tuple[str, ...]:
        rehearsal = done.get(Branch(part.repo, part.target_name))
        if rehearsal is None or part.obstacle:
            return tuple(each.path for each in part.differences)
        mirror = self.context.resolver.mirror(part.repo)
        (files,) = await changed_files(mirror, [(rehearsal.commit, part.source)])
        return tuple(file.path for file in files)
