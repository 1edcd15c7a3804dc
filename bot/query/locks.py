"""Verifies a lock by rebuilding its tree from its parts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import product

from bot.git.attributes import NO_ATTRIBUTES
from bot.git.diffs import changed_between_trees
from bot.git.merges import MergeConflict, apply_patch
from bot.git.repository import GitRepository
from bot.query.cache import RepoHistory
from bot.query.composing import commit_composed, describe_riders, merge_part, pick_part
from bot.query.content import content_answerers
from bot.query.driver import Answerers, run_decision
from rules.content import Change, PresenceOn, PresenceState
from rules.keys import RepoId, Sha
from rules.locks.lock import MAX_PINS, Disposition, Lock, PinnedPull
from rules.locks.verification import (
    CommitCheck,
    MissingCommit,
    NoMergeBase,
    PatchOutcome,
    PullOutcome,
    RebuiltPatch,
    RebuiltPull,
    Verification,
)
from rules.presence.riders import Riders, find_mixup, find_own_commits, find_riders
from rules.rehearsal import RehearsedHead

_REPO = 0
_NOT_MERGED = (Disposition.ALREADY_IN_BASE, Disposition.RECORDED_IN_COMPOSITION)


@dataclass(frozen=True, slots=True)
class LockInputs:
    """What verifying a lock needs from outside the repository."""

    patches: Mapping[str, bytes]
    """By the path that the lock gives."""
    heads: Mapping[int, Sha]
    """Where pull requests are now."""
    default_tip: Sha | None = None
    """What they are taken to have been opened against."""


async def verify_lock(
    repository: GitRepository, lock: Lock, inputs: LockInputs
) -> Verification | list[MissingCommit] | NoMergeBase:
    if gone := await _missing_commits(repository, lock):
        return gone
    history = RepoHistory()
    if unmergeable := await _without_merge_base(repository, history, lock):
        return unmergeable

    async def only(_: RepoId) -> GitRepository:
        return repository

    builder = _Builder(repository, lock, inputs, content_answerers(only), history)
    # Labels do not say which pull requests the builder skipped as being there already.
    skips = (
        [False, True]
        if any(lock.disposition_of(it) is None for it in lock.pull_requests)
        else [False]
    )
    # Nor does a lock say whether its builder obeyed `.gitattributes`.
    _, *others = product([builder, replace(builder, attributes=NO_ATTRIBUTES)], skips)
    result = await builder.build(skip_present=False)
    for other, skip_present in others:
        if not result.matches and (built := await other.build(skip_present=skip_present)).matches:
            result = built
    if recorded := lock.result.commit:
        check = await _check_commit(repository, lock, recorded, result)
        result = replace(result, expected_commit=recorded, commit_check=check)
    if result.matches or result.tree is None:
        return result
    return replace(result, differing=await _differing(repository, lock, inputs, result.tree))


async def _check_commit(
    repository: GitRepository, lock: Lock, recorded: Sha, built: Verification
) -> CommitCheck:
    """Only a rehearsal's commit can be rebuilt. Any other holds its time, so it is looked up."""
    if recorded == built.commit:
        return CommitCheck.REBUILT
    found = not await repository.fetch_commits([recorded])
    if found and (await repository.commits([recorded]))[0].tree != lock.result.tree:
        return CommitCheck.OTHER_TREE
    if lock.result.reproducible and built.commit:
        return CommitCheck.NOT_REBUILT
    unknown = CommitCheck.NOT_FOUND if lock.result.published else CommitCheck.UNCHECKED
    if not found:
        return unknown
    start = lock.composition or lock.base
    if await repository.is_ancestor(start.commit, recorded):
        return CommitCheck.FOUND
    return unknown if repository.shallow_commits() else CommitCheck.OFF_BASE


async def _missing_commits(repository: GitRepository, lock: Lock) -> list[MissingCommit]:
    """The commits that the tree cannot be built without, and that cannot be had."""
    needed = [MissingCommit(lock.base.commit, "base.commit")]
    if lock.composition:
        needed.append(MissingCommit(lock.composition.commit, "composition.commit"))
    for pin in lock.pull_requests:
        disposition = lock.disposition_of(pin)
        if disposition is Disposition.CHERRY_PICKED:
            picks = [pin.merge_base, pin.head] if pin.merge_base else pin.commits or [pin.head]
            needed += (MissingCommit(sha, pr=pin.number) for sha in picks)
        elif disposition not in _NOT_MERGED:
            shas = (pin.head, pin.merge_base, *(pin.stacked_on or ()))
            needed += (MissingCommit(sha, pr=pin.number) for sha in shas if sha)
    missing = await repository.fetch_commits(each.commit for each in needed)
    return [each for each in needed if each.commit in missing]


async def _without_merge_base(
    repository: GitRepository, history: RepoHistory, lock: Lock
) -> NoMergeBase | None:
    """In a shallow clone git may find a merge base, and it may be the wrong one."""
    pins = [pin for pin in lock.pull_requests if lock.disposition_of(pin) not in _NOT_MERGED]
    base = lock.base.commit
    gone = await history.load(repository, [base, *(pin.head for pin in pins)])
    graph = history.graph
    for pin in (pin for pin in pins if pin.head not in gone):
        shallow = graph.is_cut(graph.ancestors(base) ^ graph.ancestors(pin.head))
        merged = lock.disposition_of(pin) is not Disposition.CHERRY_PICKED
        if shallow or (merged and not graph.merge_base(base, pin.head)):
            return NoMergeBase(pin.number, pin.head, shallow)
    return None


@dataclass(frozen=True, slots=True)
class _Builder:
    repository: GitRepository
    lock: Lock
    inputs: LockInputs
    answerers: Answerers
    history: RepoHistory
    attributes: Sha | None = None
    """None: those of what each part is merged onto."""

    async def build(self, *, skip_present: bool) -> Verification:
        lock, base = self.lock, self.lock.base.commit
        commit = lock.composition.commit if lock.composition else base
        off_base = not await self.repository.is_ancestor(base, commit)
        unused = {pin.head for pin in lock.pull_requests if lock.disposition_of(pin) in _NOT_MERGED}
        gone = await self.repository.fetch_commits(unused)
        steps = []
        for pin in lock.pull_requests:
            before = commit
            commit, step = await self._add(pin, before, skip_present)
            if step.outcome is PullOutcome.MERGED:
                step = replace(step, riders=await self._riders(pin, before, commit))
            steps.append(self._with_notes(step, pin, pin.head in gone))
        proof = Verification(base, lock.result.tree, None, tuple(steps), off_base=off_base)
        if any(step.outcome is PullOutcome.CONFLICT for step in steps):
            return proof
        unpatched = await self._tree(commit)
        tree, patches = await self._patch(unpatched)
        if tree != unpatched:
            commit = await commit_composed(self.repository, tree, [commit], "Apply source patches")
        return replace(proof, tree=tree, patches=patches, commit=commit)

    def _with_notes(self, step: RebuiltPull, pin: PinnedPull, gone: bool) -> RebuiltPull:
        heads = self.inputs.heads
        now = heads.get(pin.number, pin.head) if pin.number else pin.head
        return replace(
            step,
            moved_to=None if now == pin.head else now,
            gone=gone,
            head_of=pin.head_of or find_mixup(pin.number, pin.head, heads),
            riders_in_lock=pin.rides_along.count if pin.rides_along else None,
        )

    async def _riders(self, pin: PinnedPull, before: Sha, after: Sha) -> Riders | None:
        onto, heads, graph = self.lock.base.commit, self.inputs.heads, self.history.graph
        base = self.inputs.default_tip or onto
        await self.history.load(self.repository, [before, base, *(pin.stacked_on or ())])
        # Branches move, so what a rehearsal took for the pull request's own commits stands.
        if self.lock.result.reproducible and 0 < len(pin.commits) < MAX_PINS:
            own = pin.commits
        else:
            others = {number: sha for number, sha in heads.items() if number != pin.number}
            own = find_own_commits(
                graph, pin.head, base if pin.number else None, onto, others
            ).commits
        riders = find_riders(graph, pin.head, own, before)
        for parent in pin.stacked_on or ():
            riders = tuple(sha for sha in riders if not graph.is_ancestor(sha, parent))
        return await describe_riders(self.repository, riders, heads, (before, after))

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
            onto = await commit_composed(self.repository, tree, parents, "Parents")
        part = RehearsedHead(pin.number, pin.head)
        return await merge_part(self.repository, onto, part, pin.merge_base, self.attributes)

    async def _pick(self, pin: PinnedPull, onto: Sha) -> Sha | MergeConflict:
        part, commits = RehearsedHead(pin.number, pin.head), pin.commits or [pin.head]
        return await pick_part(
            self.repository, onto, part, commits, pin.merge_base, self.attributes
        )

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
