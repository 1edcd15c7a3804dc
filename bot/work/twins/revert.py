"""Takes back a landed unit, by a pull request in each of its repositories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.git.diffs import changed_files
from bot.git.merges import MergeConflict, commit_tree, merge
from bot.git.output import GitIdentity
from bot.git.repository import GitRepository
from bot.git.trees import edit_tree, write_blob
from bot.report import reverts as words
from bot.report.twins import full_name
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.twins.landed_commits import Landing, find_landing
from bot.work.twins.publish import Proposal, bot_identity, branch_state, with_fresh_tips
from bot.work.twins.unit import Outcome, publish_unit
from rules.checks.context import CheckContext, ignored_paths
from rules.checks.fragments import keeps_fragments
from rules.content import Change, TreeEntry
from rules.facts import Facts
from rules.fragments.formats import DraftSource
from rules.globs import matches_any
from rules.keys import Branch, ChangeKey, Sha, sort_key
from rules.twins import revert_jobs
from rules.twins.branches import revert_branch_for
from rules.twins.requests import TwinRequest


@dataclass(frozen=True, slots=True)
class _Revert:
    """One repository's part of a revert."""

    context: ProjectContext
    lease: Lease
    request: TwinRequest
    target: Branch
    landings: Mapping[ChangeKey, Landing]
    """Newest first."""
    fragments: tuple[str, ...]
    """Their globs."""
    keeps_fragments: bool
    bot: GitIdentity

    @property
    def branch(self) -> Branch:
        return revert_branch_for(min(self.landings, key=sort_key))

    @property
    def _mirror(self) -> GitRepository:
        return self.context.resolver.mirror(self.target.repo)

    def _name(self, key: ChangeKey) -> str:
        return full_name(key, self.context.snapshot.project.repos[key.repo].full_name)

    async def _title(self, key: ChangeKey) -> str:
        pull = self.context.snapshot.pull(key)
        return (
            pull.title
            if pull
            else (await self._mirror.commits(self.landings[key].commits))[0].subject
        )

    async def build(self) -> Proposal | words.RevertConflict | None:
        """None if it would change nothing."""
        snapshot, branch = self.context.snapshot, self.branch
        base, tip = snapshot.tips[self.target], snapshot.tip(branch)
        pulls = snapshot.pulls_by_head_branch.get(branch, ())
        if tip and not (
            any(pull.has_merged and pull.head == tip for pull in pulls)
            or await self._mirror.is_ancestor(tip, base)
        ):
            if tip not in (await branch_state(self.lease, branch)).own:
                return await self._proposal(await self._with_notes(tip), False)
            if await self._still_serves(tip, base):
                return await self._proposal(tip, True)
        head = base
        for key in self.landings:
            made = await self._revert(key, head)
            if isinstance(made, MergeConflict):
                commits = tuple(sha for it in self.landings.values() for sha in it.commits)
                return words.RevertConflict(key, made.files, self.target, branch, commits, tip)
            head = made
        return None if head == base else await self._proposal(await self._with_notes(head), True)

    async def _still_serves(self, tip: Sha, base: Sha) -> bool:
        """A branch that reverts the same changes, and still merges, keeps its reviews."""
        listed = await self._mirror.run("rev-list", tip, f"^{base}", "--")
        commits = await self._mirror.commits(listed.text.split())
        named = {name for it in commits for name in words.reverted_in(it.message)}
        if named != set(map(self._name, self.landings)):
            return False
        return not isinstance(await merge(self._mirror, base, tip), MergeConflict)

    async def _revert(self, key: ChangeKey, onto: Sha) -> Sha | MergeConflict:
        mirror, landing, at = self._mirror, self.landings[key], onto
        (start,) = await mirror.commits([onto])
        why = words.reason(self.request, self.context.names(key.repo))
        message = words.commit_message(
            await self._title(key), self._name(key), landing.commits, why
        )
        tree = start.tree
        for before, after in landing.spans:
            result = await merge(
                mirror, at, before, after, attributes=self.context.snapshot.tips[self.target]
            )
            files = result.files if isinstance(result, MergeConflict) else ()
            in_fragments = files and all(matches_any(self.fragments, it) for it in files)
            if isinstance(result, MergeConflict) and not in_fragments:
                return result
            (own,) = await changed_files(mirror, [(before, after)])
            # A fragment that may have been published stays. One that was fixed since goes too.
            paths = [it.path for it in own] if self.keeps_fragments else []
            edits = await self._fragments_at(at, [*paths, *files])
            if not self.keeps_fragments:
                edits |= {it.path: None for it in own if it.path in edits and not it.old_blob}
            tree = result.marked_tree if isinstance(result, MergeConflict) else result.tree
            tree = await edit_tree(mirror, tree, edits) if edits else tree
            at = await commit_tree(mirror, tree, [onto], message, self.bot)
        return onto if tree == start.tree else at

    async def _fragments_at(self, commit: Sha, paths: Sequence[str]) -> dict[str, TreeEntry | None]:
        paths = [path for path in paths if matches_any(self.fragments, path)]
        return dict(
            zip(paths, await self._mirror.entries([(commit, it) for it in paths]), strict=True)
        )

    async def _with_notes(self, head: Sha) -> Sha:
        """Adds what the fragment check asks for: any that it deletes, and one for the revert."""
        if not self.fragments:
            return head
        snapshot, target, decide = self.context.snapshot, self.target, self.context.resolver.decide
        base, channel = snapshot.tips[target], snapshot.project.channels[self.request.target]
        change = Change(target.repo, head, base)
        if self.keeps_fragments:
            files = await decide(lambda it: CheckContext(snapshot, it).changed_files(change))
            kept = await self._fragments_at(base, [it.path for it in files if not it.new_blob])
            change = replace(change, head=await self._with_files(head, kept))
        pulls = snapshot.pulls_by_head_branch.get(self.branch, ())
        labels = frozenset(label for pull in pulls if pull.is_open for label in pull.labels)
        source = DraftSource(await self._pull_title(), self.request.by, labels=labels)
        draft = await decide(
            lambda it: revert_jobs.draft_for_revert(
                CheckContext(snapshot, it, channel), target, change, source
            )
        )
        if draft is None:
            return change.head
        entry = TreeEntry(draft.path, "100644", await write_blob(self._mirror, draft.text.encode()))
        return await self._with_files(change.head, {draft.path: entry})

    async def _with_files(self, head: Sha, edits: Mapping[str, TreeEntry | None]) -> Sha:
        if not edits:
            return head
        tree = await edit_tree(self._mirror, head, edits)
        return await commit_tree(self._mirror, tree, [head], words.FRAGMENTS_SUBJECT, self.bot)

    async def _pull_title(self) -> str:
        return words.title(await self._title(min(self.landings, key=sort_key)), len(self.landings))

    async def _proposal(self, head: Sha, is_ours: bool) -> Proposal:
        request, title = self.request, await self._pull_title()
        why = words.reason(request, self.context.names(self.target.repo))
        body = words.description([*map(self._name, self.landings)], request.by, why)
        return Proposal(self.branch, head, self.target, is_ours, title, body, asked_by=request.by)


async def _part(
    context: ProjectContext, lease: Lease, request: TwinRequest, target: Branch
) -> _Revert | None:
    """None if none of its changes is there any more."""
    snapshot, decide, landings = context.snapshot, context.resolver.decide, {}

    def within(facts: Facts) -> CheckContext:
        return CheckContext(snapshot, facts, snapshot.project.channels[request.target])

    keys = [key for key in request.changes if key.repo == target.repo]
    found = await context.resolver.decide_each(
        lambda key, facts: revert_jobs.landed_presence(within(facts), key), keys
    )
    for key, presence in zip(keys, found, strict=True):
        if revert_jobs.is_revertible(presence) and (change := within(Facts({})).change(key)):
            landings[key] = await find_landing(
                context, key, change, presence, snapshot.tips[target]
            )
    if not landings:
        return None
    newest_first = sorted(landings.items(), key=lambda it: (it[1].place, sort_key(it[0])))[::-1]
    globs = await decide(lambda facts: ignored_paths(within(facts), target))
    keeps = await decide(
        lambda facts: keeps_fragments(within(facts), target.repo, snapshot.tips[target])
    )
    bot = await bot_identity(context, lease)
    return _Revert(context, lease, request, target, dict(newest_first), globs, keeps, bot)


async def revert(context: ProjectContext, lease: Lease, request: TwinRequest) -> Outcome:
    channel = context.snapshot.project.channels[request.target]
    targets = list(
        filter(None, map(channel.branch_in, sorted({it.repo for it in request.changes})))
    )
    for target in targets:
        context = await with_fresh_tips(context, target.repo)
    assert request.reply_to
    snapshot, names = context.snapshot, context.names(request.reply_to.repo)
    parts, proposals, conflicts = [], [], []
    for target in filter(snapshot.tip, targets):
        part = await _part(context, lease, request, target)
        built = await part.build() if part else None
        if isinstance(built, words.RevertConflict):
            conflicts.append(built)
        elif part and built:
            parts.append(part)
            proposals.append(built)
    if conflicts:
        return Outcome(words.conflicts(conflicts, names))
    if not parts:
        return Outcome(words.nothing_to_revert(request.changes, names))
    members = [key for part in parts for key in part.landings]
    decide = context.resolver.decide
    order = await decide(
        lambda it: revert_jobs.revert_order(CheckContext(snapshot, it, channel), members)
    )
    affected = await decide(
        lambda it: revert_jobs.find_affected(CheckContext(snapshot, it, channel), members)
    )
    # On a branch that serves another channel too, the unit would lack its other members there.
    is_shared = any(len(snapshot.project.channels_of(part.target)) > 1 for part in parts)
    published = await publish_unit(context, lease, proposals, order, channel.name * is_shared)
    rows = [
        words.RevertedRepo(each.pull.key, each.result, tuple(part.landings), not proposal.is_ours)
        for part, proposal, each in zip(parts, proposals, published, strict=True)
    ]
    return Outcome(words.reply(rows, affected, names), published)
