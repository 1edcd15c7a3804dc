"""Decides whether a channel's tips may be released. What is not known to be green is not."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from rules.keys import Branch, Sha
from rules.train.candidates import CandidatePart, CiStatus
from rules.train.causes import CheckNote, ReasonCode
from rules.train.ci import CiResults, judge_checks
from rules.train.protection import MergeRequirements
from rules.train.state import QueuePause, Train
from rules.train.untested import IN_DOUBT


class ObstacleKind(Enum):
    """What keeps a branch's tip from being released."""

    NO_BRANCH = auto()
    MOVED = auto()
    NOT_READ = auto()
    LANDING = auto()
    TIP_CHECK = auto()
    CHECKS_UNSET = auto()
    CHECKS_FAILED = auto()
    CHECKS_PENDING = auto()
    UNTESTED = auto()
    MAYBE_UNTESTED = auto()
    TAG_TAKEN = auto()
    TAG_IS_BRANCH = auto()
    TAG_REFUSED = auto()
    RELEASE_REFUSED = auto()
    NOTES_UNREADABLE = auto()
    LEFT_PROJECT = auto()
    BOT_FAULT = auto()


@dataclass(frozen=True, slots=True)
class Obstacle:
    """One reason, in one repository, why a release does not go on."""

    kind: ObstacleKind
    branch: Branch
    commit: Sha = ""
    checks: tuple[CheckNote, ...] = ()
    detail: str = ""


def find_unfinished_landings(train: Train, branches: Collection[Branch]) -> list[Obstacle]:
    """A landing under way, or one that stopped halfway, leaves a unit there in part."""
    busy = {branch for landing in train.landings for branch in landing.order}
    busy.update(branch for hold in train.branch_holds for branch in hold.branches)
    return [Obstacle(ObstacleKind.LANDING, branch) for branch in branches if branch in busy]


@dataclass(frozen=True, slots=True)
class TipEvidence:
    """What is known of CI on a branch's tip."""

    branch: Branch
    commit: Sha
    tree: Sha
    required: MergeRequirements
    results: CiResults
    landed: CandidatePart | None
    """What the train last landed on the branch."""
    pauses: Sequence[QueuePause] = ()
    probed: CandidatePart | None = None
    """The last bare tip that passed every job, after a forced landing."""


def judge_tip_ci(tip: TipEvidence) -> Obstacle | None:
    """A failure on the tip counts even if its candidate passed."""
    required = tip.required
    if any(problem.code is ReasonCode.CHECKS_UNSET for problem in required.problems):
        return Obstacle(ObstacleKind.CHECKS_UNSET, tip.branch, tip.commit)
    if untested := [it for it in tip.pauses if it.branch == tip.branch and it.is_untested]:
        in_doubt = all(it.cause.detail == IN_DOUBT for it in untested)
        kind = ObstacleKind.MAYBE_UNTESTED if in_doubt else ObstacleKind.UNTESTED
        return Obstacle(kind, tip.branch, tip.commit)
    for pause in tip.pauses:  # The train has tested the bare tip since, and it failed.
        if (pause.branch, pause.tip) == (tip.branch, tip.commit):
            return Obstacle(ObstacleKind.CHECKS_FAILED, tip.branch, tip.commit, pause.cause.checks)
    verdict = judge_checks(tip.branch, required.checks, tip.results, required.settings.may_skip)
    failed = verdict.outcome is CiStatus.FAILED
    if verdict.outcome is CiStatus.PASSED or (not failed and _passed_as_candidate(tip)):
        return None
    kind = ObstacleKind.CHECKS_FAILED if failed else ObstacleKind.CHECKS_PENDING
    return Obstacle(kind, tip.branch, tip.commit, verdict.cause.checks if verdict.cause else ())


def _passed_as_candidate(tip: TipEvidence) -> bool:
    """Or as a probe. CI saw another tree of a part that overtook others."""
    part, wanted = tip.landed, {check.name for check in tip.required.checks}
    tested = part if part and part.nonempty and not (part.tested_as or part.untested) else None
    return any(it.tree == tip.tree and wanted <= it.checks for it in (tested, tip.probed) if it)
