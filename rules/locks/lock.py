"""The format of `integration.lock.json`, and the locks of a rehearsal and of a landing."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints
from pydantic_core import PydanticCustomError

from rules.presence.riders import Riders
from rules.rehearsal import Rehearsal, RehearsalOutcome, RehearsalStep, RehearsedHead
from rules.train.candidates import CandidatePart

MAX_PINS = 1_000

# Ids go to git as arguments, so nothing but hex gets through.
ObjectId = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^\s*[0-9a-fA-F]{40}\s*$", to_lower=True)
]
Digest = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^\s*[0-9a-fA-F]{64}\s*$", to_lower=True)
]


def _encodable(value: str) -> str:
    return value.encode(errors="replace").decode()


Text = Annotated[str, AfterValidator(_encodable)]


def _within_limit(value: Any) -> Any:
    """Counts a list first, as pydantic would check every entry before it counts them."""
    if isinstance(value, list) and len(value) > MAX_PINS:
        raise PydanticCustomError("too_long", "too long")
    return value


_BOUNDED = BeforeValidator(_within_limit)
ObjectIds = Annotated[tuple[ObjectId, ...], Field(fail_fast=True), _BOUNDED]
PullNumber = Annotated[int, Field(strict=True, gt=0, lt=2**31)]
PullNumbers = Annotated[tuple[PullNumber, ...], Field(fail_fast=True), _BOUNDED]
Flag = Annotated[bool, Field(strict=True)]


class CompositionStrategy(StrEnum):
    """How the tree was composed from its pull requests."""

    MERGE = "merge"
    CHERRY_PICK = "cherry_pick"
    PINNED_BRANCH = "pinned_branch"


class Disposition(StrEnum):
    """How a pull request got into the tree."""

    MERGED = "merged"
    ALREADY_IN_BASE = "already_in_base"
    CHERRY_PICKED = "cherry_picked"
    RECORDED_IN_COMPOSITION = "recorded_in_composition"


@dataclass(frozen=True, slots=True)
class LockBase:
    """A commit to build on, and where it was found. Only the commit is trusted."""

    commit: ObjectId
    ref: Text | None = None
    repository: Text | None = None


@dataclass(frozen=True, slots=True)
class LockedRiders:
    """The commits that came with a merged head, and are not its own."""

    count: Annotated[int, Field(strict=True, ge=0)]
    commits: ObjectIds = ()
    """The newest `MAX_PINS` of them."""
    pulls: PullNumbers = ()
    files: int | None = None
    """How many paths the whole merge changed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PinnedPull:
    """A pull request at the head that went into the tree, or a bare commit."""

    number: PullNumber | None = None
    head: ObjectId
    disposition: Disposition | None = None
    """None where nobody said, as in an image's labels."""
    commits: ObjectIds = ()
    """Its own, which are what is cherry-picked; empty for the head alone."""
    title: Text | None = None
    merge_base: ObjectId | None = None
    """Set where the head was not merged from git's own merge base, or was picked as one."""
    stacked_on: ObjectIds | None = None
    """Heads that landed squashed or rebased, and that it was merged as if the base had."""
    bare_commit: Flag | None = None
    """Set in place of `number`, so that a number that was forgotten is still an error."""
    rides_along: LockedRiders | None = None
    head_of: PullNumbers | None = None
    """Other pull requests whose head this was, while its own was another."""


@dataclass(frozen=True, slots=True)
class SourcePatch:
    """A change that no pull request holds."""

    path: Annotated[Text, Field(min_length=1)]
    sha256: Digest
    title: Text | None = None


@dataclass(frozen=True, slots=True)
class LockResult:
    """The tree that the lock's parts give."""

    tree: ObjectId
    commit: ObjectId | None = None
    patch: Text | None = None
    """A file beside the lock that turns the base into the tree."""
    patch_sha256: Digest | None = None
    reproducible: Flag | None = None
    """The parts give `commit` itself, not only its tree."""
    published: Flag | None = None
    """`commit` is in the repository, so one that cannot be found there is not taken on trust."""
    untested: Flag | None = None
    """It was forced onto its branch, without CI."""


@dataclass(frozen=True, slots=True)
class Lock:
    """The parts from which a source tree can be rebuilt."""

    base: LockBase
    result: LockResult
    pull_requests: Annotated[tuple[PinnedPull, ...], _BOUNDED]
    source_patches: Annotated[tuple[SourcePatch, ...], _BOUNDED] = ()
    composition_strategy: CompositionStrategy = CompositionStrategy.MERGE
    composition: LockBase | None = None
    """A branch on which someone composed the pull requests by hand."""
    name: Text | None = None
    schema_version: Literal[1] = 1

    def disposition_of(self, pin: PinnedPull) -> Disposition | None:
        if pin.disposition is not None:
            return pin.disposition
        if self.composition is not None:
            return Disposition.RECORDED_IN_COMPOSITION
        picked = self.composition_strategy is CompositionStrategy.CHERRY_PICK
        return Disposition.CHERRY_PICKED if picked else None


def serialize_lock(lock: Lock) -> str:
    """The file's text. Keys are sorted, so that equal locks are equal files."""
    document = asdict(lock, dict_factory=_without_unset)
    document.setdefault("composition", None)
    for pin in document["pull_requests"]:
        if "number" in pin:
            pin["ref"] = f"refs/pull/{pin['number']}/head"
        pin["commits"] = pin["commits"] or [pin["head"]]
    return json.dumps(document, indent=2, sort_keys=True) + "\n"


def _without_unset(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if value is not None}


_DISPOSITIONS = {
    RehearsalOutcome.MERGED: Disposition.MERGED,
    RehearsalOutcome.CHERRY_PICKED: Disposition.CHERRY_PICKED,
    RehearsalOutcome.ALREADY_PRESENT: Disposition.ALREADY_IN_BASE,
}


def rehearsal_lock(rehearsal: Rehearsal, base: LockBase, name: str) -> Lock:
    """The rehearsal must have no conflict, and take each pull request once, at one head."""
    pins: dict[RehearsedHead, PinnedPull] = {}
    for step in rehearsal.steps:
        pins.setdefault(step.part, _rehearsed_pin(step))
    result = LockResult(rehearsal.tree, rehearsal.commit, reproducible=True)
    return Lock(base, result, tuple(pins.values()), name=name)


def _rehearsed_pin(step: RehearsalStep) -> PinnedPull:
    return PinnedPull(
        number=step.part.pr,
        head=step.part.head,
        disposition=_DISPOSITIONS[step.outcome],
        commits=step.commits[-MAX_PINS:],
        merge_base=step.merge_base,
        bare_commit=None if step.part.pr else True,
        rides_along=lock_riders(step.riders) if step.riders and not step.picked else None,
        head_of=step.head_of[:MAX_PINS] or None,
    )


def lock_riders(riders: Riders) -> LockedRiders:
    commits, pulls = riders.commits[-MAX_PINS:], riders.pulls[-MAX_PINS:]
    return LockedRiders(len(riders.commits), commits, pulls, riders.files)


def landing_lock(part: CandidatePart, url: str, name: str) -> Lock:
    """What one landing put on one branch. Every method gives the tree that merging does."""
    pins = tuple(
        PinnedPull(
            number=merge.pull.number,
            head=merge.head,
            disposition=Disposition.ALREADY_IN_BASE if merge.present else Disposition.MERGED,
            stacked_on=merge.parent_heads or None,
        )
        for merge in part.merges
    )
    base = LockBase(part.base, f"refs/heads/{part.branch.name}", url)
    result = LockResult(part.tree, part.commit, published=True, untested=part.untested or None)
    return Lock(base, result, pins, name=name)
