"""Brings one channel into another, by a pull request in each repository that is behind.

A sync's branch starts as the source's tip, so its pull request can be opened whatever conflicts.
People resolve those on the branch, and what they push there is only ever added to.
"""

from dataclasses import dataclass, replace

from bot.git.merges import MergeConflict, commit_tree, merge
from bot.query.resolutions import Resolution, Unresolved
from bot.report import resolutions as resolution_words
from bot.report import syncs as words
from bot.store import trains
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.twins.publish import (
    Proposal,
    Refusal,
    bot_identity,
    branch_state,
    push_branch,
    with_fresh_tips,
)
from bot.work.twins.resolutions import find_resolution, resolutions_in
from bot.work.twins.unit import Outcome, Refused, TryAgain, publish_unit
from rules.checks.context import CheckContext
from rules.keys import Branch, PullKey, Sha
from rules.twins.branches import sync_branch_for
from rules.twins.requests import TwinRequest
from rules.twins.syncs import branch_pairs, has_part_of_a_unit, sync_order


@dataclass(frozen=True, slots=True)
class _Sync:
    """One repository's part of a sync."""

    context: ProjectContext
    lease: Lease
    request: TwinRequest
    source: Branch
    target: Branch

    @property
    def branch(self) -> Branch:
        return sync_branch_for(self.target.repo, self.request.target)

    async def is_behind(self) -> bool:
        tips, mirror = self.context.snapshot.tips, self.context.resolver.mirror(self.target.repo)
        return not await mirror.is_ancestor(tips[self.source], tips[self.target])

    async def _is_ours(self, tip: Sha) -> bool:
        """Whether nothing that a person has pushed would be lost with this tip."""
        snapshot, mirror = self.context.snapshot, self.context.resolver.mirror(self.target.repo)
        pulls = snapshot.pulls_by_head_branch.get(self.branch, ())
        return (
            tip in (await branch_state(self.lease, self.branch)).own
            or any(pull.has_merged and pull.head == tip for pull in pulls)
            or await mirror.is_ancestor(tip, snapshot.tips[self.source])
            or await mirror.is_ancestor(tip, snapshot.tips[self.target])
        )

    async def build(self) -> Proposal | MergeConflict:
        """A conflict is one between the source and what people have pushed to the branch."""
        tips, mirror = self.context.snapshot.tips, self.context.resolver.mirror(self.target.repo)
        wanted, tip = tips[self.source], tips.get(self.branch)
        if tip is None:
            return self.proposal(wanted, True)
        if await self._is_ours(tip):
            (last,) = await mirror.commits([tip])
            resolves_it = last.parents[1:] == (wanted,)
            return self.proposal(tip if resolves_it else wanted, True)
        if await mirror.is_ancestor(wanted, tip):
            return self.proposal(tip, False)
        merged = await merge(
            mirror, tip, wanted, attributes=self.context.snapshot.tips[self.target]
        )
        if isinstance(merged, MergeConflict):
            return merged
        message = words.merge_message(self.source, self.branch)
        return self.proposal(await self.commit(merged.tree, [tip, wanted], message), False)

    async def commit(self, tree: Sha, parents: list[Sha], message: str) -> Sha:
        mirror = self.context.resolver.mirror(self.target.repo)
        bot = await bot_identity(self.context, self.lease)
        return await commit_tree(mirror, tree, parents, message, bot)

    async def push(self, head: Sha, tip: Sha) -> None:
        proposal = self.proposal(head, await self._is_ours(tip))
        pushed = await push_branch(self.context, self.lease, proposal)
        if pushed is None:
            raise TryAgain
        if isinstance(pushed, Refusal):
            raise Refused(self.target.repo, pushed)

    def proposal(self, head: Sha, is_ours: bool) -> Proposal:
        request, branch = self.request, self.branch
        body = words.description(request, self.source, self.target, branch)
        title = words.title(request)
        return Proposal(branch, head, self.target, is_ours, title, body, asked_by=request.by)

    async def conflict(self, head: Sha) -> tuple[MergeConflict, Resolution | Unresolved] | None:
        """What keeps this head from merging into the target, and how the source resolved that."""
        context, ours = self.context, self.context.snapshot.tips[self.target]
        found = await merge(context.resolver.mirror(self.target.repo), ours, head)
        if not isinstance(found, MergeConflict):
            return None
        sides = ours, head, None
        return found, await find_resolution(
            context, self.source, self.target, sides, found, is_sync=True
        )


async def _parts(
    context: ProjectContext, lease: Lease, request: TwinRequest
) -> tuple[ProjectContext, list[_Sync]]:
    """Those for the repositories that the asker may write to, with fresh tips."""
    channels, repos = context.snapshot.project.channels, {key.repo for key in request.changes}
    pairs = branch_pairs(channels[request.source], channels[request.target])
    pairs = [pair for pair in pairs if pair[0].repo in repos]
    for source, _ in pairs:
        context = await with_fresh_tips(context, source.repo)
    return context, [_Sync(context, lease, request, *pair) for pair in pairs]


async def sync(context: ProjectContext, lease: Lease, request: TwinRequest) -> Outcome:
    context, parts = await _parts(context, lease, request)
    assert request.reply_to
    snapshot, names = context.snapshot, context.names(request.reply_to.repo)
    if gone := [it for part in parts for it in (part.source, part.target) if not snapshot.tip(it)]:
        return Outcome(words.no_such_branch(gone[0], names))
    if not await _is_at_rest(context, lease, [part.source for part in parts]):
        return Outcome(words.unfinished_landing(request))
    parts = [part for part in parts if await part.is_behind()]
    if not parts:
        return Outcome(words.nothing_behind(request))
    proposals = []
    for part in parts:
        built = await part.build()
        if isinstance(built, MergeConflict):
            return Outcome(
                words.branch_conflicts(request, part.source, part.branch, built.files, names)
            )
        proposals.append(built)
    source, target = (snapshot.project.channels[it] for it in (request.source, request.target))
    order = await context.resolver.decide(
        lambda facts: sync_order(CheckContext(snapshot, facts, target), source)
    )
    conflicts = [await part.conflict(it.head) for part, it in zip(parts, proposals, strict=True)]
    published = await publish_unit(context, lease, proposals, order)
    rows = []
    for proposal, each, conflict in zip(proposals, published, conflicts, strict=True):
        row = words.SyncedRepo(each.pull, each.result, not proposal.is_ours)
        if conflict:
            found, resolution = conflict
            commits = resolution.commits if isinstance(resolution, Resolution) else ()
            row = replace(row, files=found.files, resolved_by=commits)
        rows.append(row)
    return Outcome(words.reply(request, rows, names), published)


async def _is_at_rest(context: ProjectContext, lease: Lease, sources: list[Branch]) -> bool:
    """Whether these tips hold no unit in part. They were read in turn, so none may have moved."""
    async with lease.database.reading() as connection:
        train = await trains.get(connection, context.home)
    for branch in sources[:-1]:
        ref = f"refs/heads/{branch.name}"
        now = await context.resolver.mirror(branch.repo).remote_refs(ref)
        if now.get(ref) != context.snapshot.tips[branch]:
            raise TryAgain
    return not has_part_of_a_unit(train, set(sources))


async def resolve_sync(context: ProjectContext, lease: Lease, request: TwinRequest) -> Outcome:
    """Adds the resolution to a sync's branch, and brings nothing new, so its unit stays whole."""
    context, parts = await _parts(context, lease, request)
    (key,) = request.changes
    assert request.reply_to
    assert isinstance(key, PullKey)
    snapshot, names = context.snapshot, context.names(request.reply_to.repo)
    part = next(iter(parts), None)
    if not (part and all(map(snapshot.tip, (part.branch, part.source, part.target)))):
        return Outcome(resolution_words.no_conflict([key], names))
    tip = snapshot.tips[part.branch]
    conflict = await part.conflict(tip)
    if conflict is None:
        # A repeat, or a run after a crash, finds the resolution there.
        commits = await resolutions_in(context, part.branch, tip, snapshot.tips[part.target])
        taken = commits and resolution_words.taken(key, commits, request.source, names)
        return Outcome(taken or resolution_words.no_conflict([key], names))
    _, found = conflict
    if isinstance(found, Unresolved):
        return Outcome(resolution_words.unresolved(key, found.files, request.source, names))
    repo = snapshot.project.repos[key.repo].full_name
    subject = words.merge_message(part.source, part.target)
    message = resolution_words.commit_message(subject, repo, found.commits, part.branch)
    head = await part.commit(found.tree, [snapshot.tips[part.target], tip], message)
    await part.push(head, tip)
    return Outcome(resolution_words.taken(key, found.commits, request.source, names))
