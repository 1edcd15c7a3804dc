"""The format of `integration.lock.json`, and the locks of a rehearsal and of a landing."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints
from pydantic_core import PydanticCustomError

from rules.rehearsal import Rehearsal, RehearsalOutcome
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
class PinnedPull:
    """A pull request at the head that went into the tree."""

    number: Annotated[int, Field(strict=True, gt=0, lt=2**31)]
    head: ObjectId
    disposition: Disposition | None = None
    """None where nobody said, as in an image's labels."""
    commits: ObjectIds = ()
    """What was cherry-picked; empty for the head alone."""
    title: Text | None = None
    merge_base: ObjectId | None = None
    """Set where the head was not merged from git's own merge base, as after a revert."""
    stacked_on: ObjectIds | None = None
    """Heads that landed squashed or rebased, and that it was merged as if the base had."""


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
        pin["ref"] = f"refs/pull/{pin['number']}/head"
        pin["commits"] = pin["commits"] or [pin["head"]]
    return json.dumps(document, indent=2, sort_keys=True) + "\n"


def _without_unset(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if value is not None}


_DISPOSITIONS = {
    RehearsalOutcome.MERGED: Disposition.MERGED,
    RehearsalOutcome.ALREADY_PRESENT: Disposition.ALREADY_IN_BASE,
}


def rehearsal_lock(rehearsal: Rehearsal, base: LockBase, name: str) -> Lock:
    """The rehearsal must have no conflict, and one head for each pull request."""
    pins: dict[int, PinnedPull] = {}
    for step in rehearsal.steps:
        assert step.part.pr
        pin = PinnedPull(
            step.part.pr, step.part.head, _DISPOSITIONS[step.outcome], merge_base=step.merge_base
        )
        pins.setdefault(pin.number, pin)
    return Lock(base, LockResult(rehearsal.tree, rehearsal.commit), tuple(pins.values()), name=name)


def landing_lock(part: CandidatePart, url: str, name: str) -> Lock:
    """What one landing put on one branch. Every method gives the tree that merging does."""
    pins = tuple(
        PinnedPull(
            merge.pull.number,
            merge.head,
            Disposition.ALREADY_IN_BASE if merge.present else Disposition.MERGED,
            stacked_on=merge.parent_heads or None,
        )
        for merge in part.merges
    )
    base = LockBase(part.base, f"refs/heads/{part.branch.name}", url)
    return Lock(base, LockResult(part.tree, part.commit), pins, name=name)
