"""Verifies a lock by rebuilding its tree from its parts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import sha256

from bot.git.diffs import changed_between_trees
from bot.git.merges import MergeConflict, apply_patch, cherry_pick, merge
from bot.git.repository import GitRepository
from bot.query.cache import RepoHistory
from bot.query.content import content_answerers
from bot.query.driver import Answerers, run_decision
from bot.query.reverts import commit_scratch
from rules.content import Change, PresenceOn, PresenceState
from rules.keys import RepoId, Sha
from rules.locks.lock import Disposition, Lock, PinnedPull
from rules.locks.verification import (
    MissingCommit,
    NoMergeBase,
    PatchOutcome,
    PullOutcome,
    RebuiltPatch,
    RebuiltPull,
    Verification,
)

_REPO = 0
_NOT_MERGED = (Disposition.ALREADY_IN_BASE, Disposition.RECORDED_IN_COMPOSITION)


@dataclass(frozen=True, slots=True)
class LockInputs:
    """What verifying a lock needs from outside the repository."""

    patches: Mapping[str, bytes]
    """By the path that the lock gives."""
    heads: Mapping[int, Sha]
    """Where pull requests are now."""


async def verify_lock(
    repository: GitRepository, lock: Lock, inputs: LockInputs
) -> Verification | list[MissingCommit] | NoMergeBase:
    if gone := await _missing_commits(repository, lock):
        return gone
    if unmergeable := await _without_merge_base(repository, lock):
        return unmergeable

    async def only(_: RepoId) -> GitRepository:
        return repository

    builder = _Builder(repository, lock, inputs, content_answerers(only))
    result = await builder.build(skip_present=False)
    # Labels do not say which pull requests the builder skipped as being there already.
    if not result.matches and any(lock.disposition_of(pin) is None for pin in lock.pull_requests):
        other = await builder.build(skip_present=True)
        result = other if other.matches else result
    if result.matches or result.tree is None:
        return result
    return replace(result, differing=await _differing(repository, lock, inputs, result.tree))


async def _missing_commits(repository: GitRepository, lock: Lock) -> list[MissingCommit]:
    """The commits that the tree cannot be built without, and that cannot be had."""
    needed = [MissingCommit(lock.base.commit, "base.commit")]
    if lock.composition:
        needed.append(MissingCommit(lock.composition.commit, "composition.commit"))
    for pin in lock.pull_requests:
        disposition = lock.disposition_of(pin)
        if disposition is Disposition.CHERRY_PICKED:
            needed += (MissingCommit(sha, pr=pin.number) for sha in pin.commits or [pin.head])
        elif disposition not in _NOT_MERGED:
            shas = (pin.head, pin.merge_base, *(pin.stacked_on or ()))
            needed += (MissingCommit(sha, pr=pin.number) for sha in shas if sha)
    missing = await repository.fetch_commits(each.commit for each in needed)
    return [each for each in needed if each.commit in missing]


async def _without_merge_base(repository: GitRepository, lock: Lock) -> NoMergeBase | None:
    """In a shallow clone git may find a merge base, and it may be the wrong one."""
    pins = [pin for pin in lock.pull_requests if lock.disposition_of(pin) not in _NOT_MERGED]
    history, base = RepoHistory(), lock.base.commit
    gone = await history.load(repository, [base, *(pin.head for pin in pins)])
    graph = history.graph
    for pin in (pin for pin in pins if pin.head not in gone):
        shallow = graph.is_cut(graph.ancestors(base) ^ graph.ancestors(pin.head))
        merged = lock.disposition_of(pin) is not Disposition.CHERRY_PICKED
        if shallow or (merged and not graph.merge_base(base, pin.head)):
            return NoMergeBase(pin.number, shallow)
    return None


@dataclass(frozen=True, slots=True)
class _Builder:
    repository: GitRepository
    lock: Lock
    inputs: LockInputs
    answerers: Answerers

    async def build(self, *, skip_present: bool) -> Verification:
        lock, base = self.lock, self.lock.base.commit
        commit = lock.composition.commit if lock.composition else base
        off_base = not await self.repository.is_ancestor(base, commit)
        unused = {pin.head for pin in lock.pull_requests if lock.disposition_of(pin) in _NOT_MERGED}
        gone = await self.repository.fetch_commits(unused)
        steps = []
        for pin in lock.pull_requests:
            commit, step = await self._add(pin, commit, skip_present)
            now = self.inputs.heads.get(pin.number, pin.head)
            moved_to = None if now == pin.head else now
            steps.append(replace(step, moved_to=moved_to, gone=pin.head in gone))
        tree: Sha | None = None
        patches: tuple[RebuiltPatch, ...] = ()
        if all(step.outcome is not PullOutcome.CONFLICT for step in steps):
            tree, patches = await self._patch(await self._tree(commit))
        return Verification(base, lock.result.tree, tree, tuple(steps), patches, off_base=off_base)

    async def _add(self, pin: PinnedPull, onto: Sha, skip_present: bool) -> tuple[Sha, RebuiltPull]:
        def step(outcome: PullOutcome, state: PresenceState | None = None) -> RebuiltPull:
            return RebuiltPull(pin.number, pin.head, outcome, state=state)

        disposition = self.lock.disposition_of(pin)
        if disposition is Disposition.RECORDED_IN_COMPOSITION:
            return onto, step(PullOutcome.RECORDED, await self._state(pin, onto))
        if disposition is Disposition.ALREADY_IN_BASE:
            return onto, step(PullOutcome.ALREADY_PRESENT, await self._state(pin, onto))
        picked = disposition is Disposition.CHERRY_PICKED
        made = await (self._pick(pin, onto) if picked else self._merge(pin, onto))
        doubtful = isinstance(made, MergeConflict) or (skip_present and disposition is None)
        if doubtful and await self._state(pin, onto) is PresenceState.PRESENT:
            return onto, step(PullOutcome.ALREADY_PRESENT)
        if isinstance(made, MergeConflict):
            return onto, replace(step(PullOutcome.CONFLICT), files=made.files)
        if await self._tree(made) == await self._tree(onto):
            return made, step(PullOutcome.ALREADY_PRESENT)
        return made, step(PullOutcome.CHERRY_PICKED if picked else PullOutcome.MERGED)

    async def _merge(self, pin: PinnedPull, onto: Sha) -> Sha | MergeConflict:
        if pin.stacked_on:
            tree, parents = await self._tree(onto), [onto, *pin.stacked_on]
            onto = await commit_scratch(self.repository, tree, parents, "Parents")
        result = await merge(self.repository, onto, pin.head, pin.merge_base)
        if isinstance(result, MergeConflict):
            return result
        return await commit_scratch(self.repository, result.tree, [onto, pin.head], "Merge")

    async def _pick(self, pin: PinnedPull, onto: Sha) -> Sha | MergeConflict:
        for commit in pin.commits or [pin.head]:
            result = await cherry_pick(self.repository, commit, onto)
            if isinstance(result, MergeConflict):
                return result
            onto = await commit_scratch(self.repository, result.tree, [onto], "Pick")
        return onto

    async def _state(self, pin: PinnedPull, tip: Sha) -> PresenceState:
        held = await self.repository.is_ancestor(pin.head, tip)
        change = Change(_REPO, pin.head, self.lock.base.commit, pin.head if held else None)
        found = await run_decision(lambda facts: facts[PresenceOn(change, tip)], self.answerers)
        state = found.state
        return PresenceState.PRESENT if held and state is PresenceState.UNKNOWN else state

    async def _tree(self, commit: Sha) -> Sha:
        return (await self.repository.commits([commit]))[0].tree

    async def _patch(self, tree: Sha) -> tuple[Sha, tuple[RebuiltPatch, ...]]:
        steps = []
        for patch in self.lock.source_patches:
            content = self.inputs.patches.get(patch.path)
            if content is None:
                steps.append(RebuiltPatch(patch.path, PatchOutcome.MISSING))
            elif sha256(content).hexdigest() != patch.sha256:
                steps.append(RebuiltPatch(patch.path, PatchOutcome.ALTERED))
            elif isinstance(made := await apply_patch(self.repository, tree, content), str):
                steps.append(RebuiltPatch(patch.path, PatchOutcome.APPLIED))
                tree = made
            else:
                steps.append(RebuiltPatch(patch.path, PatchOutcome.DOES_NOT_APPLY, made.stderr))
        return tree, tuple(steps)


async def _differing(
    repository: GitRepository, lock: Lock, inputs: LockInputs, built: Sha
) -> tuple[str, ...] | None:
    """The files that differ from the lock's tree. None if neither git nor a patch has that tree."""
    expected = lock.result.tree
    if lock.result.commit:
        await repository.fetch_commits([lock.result.commit])
    if not await repository.sizes([expected], "tree"):
        patch = inputs.patches.get(lock.result.patch or "")
        if patch is None or await apply_patch(repository, lock.base.commit, patch) != expected:
            return None
    (files,) = await changed_between_trees(repository, [(expected, built)])
    return tuple(file.path for file in files)
