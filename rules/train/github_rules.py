"""Rules that GitHub enforces on the App, judged early, as its refusal could leave half a unit."""

from collections.abc import Sequence
from dataclasses import replace

from rules.config.settings import MergeMethod
from rules.content import CommitMetadata, CommitsBetween, IsAncestor, Unreadable
from rules.facts import Facts
from rules.keys import Branch, Sha
from rules.pulls import Pull
from rules.train.candidates import CandidatePart, PullMerge
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import QueuedPull, QueueEntry
from rules.train.protection import MergeRequirements, ProtectionRule, cause_for_rules
from rules.train.questions import MergeBlocked, Unknown, UnknownFact, require

_GITHUBS_ADDRESS = "noreply@github.com"


def spans_branches(entry: QueueEntry) -> bool:
    return len(entry.branches) > 1


def find_hidden_rules(branch: Branch, requirements: MergeRequirements) -> list[Cause]:
    """What stops a unit of several repositories, whose blocked check hides GitHub's verdict."""
    rules = requirements.protection.unjudged
    if requirements.by_api and rules and requirements.requires_own_check:
        return [cause_for_rules(ReasonCode.RULE_UNJUDGED, branch, rules)]
    return []


def check_up_to_date(
    entry: QueueEntry, member: QueuedPull, tip: Sha, requirements: MergeRequirements, facts: Facts
) -> list[Cause]:
    """Several members go as a combined pull request, which starts from the tip."""
    alone = sum(each.branch == member.branch for each in entry.members) == 1
    if not (requirements.by_api and requirements.protection.up_to_date and alone):
        return []
    current = facts[IsAncestor(member.pull.repo, tip, member.head)]
    return [] if current else [Cause(ReasonCode.BEHIND, member.branch, member.pull)]


def check_mergeable(
    pull: Pull, branch: Branch, rules: Sequence[ProtectionRule], facts: Facts
) -> list[Cause]:
    """GitHub's word on the rules that only it can judge."""
    refuses = require(facts, MergeBlocked(pull.key)) if rules else False
    if refuses:
        return [replace(cause_for_rules(ReasonCode.MERGE_BLOCKED, branch, rules), pull=pull.key)]
    return []


def find_unmet_pattern(
    part: CandidatePart, requirements: MergeRequirements, in_steps: bool, facts: Facts
) -> Cause | None:
    """The first commit that the part would bring and that breaks a rule for its metadata."""
    patterns = [
        it for it in requirements.protection.patterns if it.binds_merges or not requirements.by_api
    ]
    onto = part.base
    for merge in part.merges if patterns else ():
        for commit in _brought(part, onto, merge, requirements, in_steps, facts):
            if broken := [it.rule for it in patterns if not it.is_met_by(it.text_of(commit))]:
                cause = cause_for_rules(ReasonCode.PATTERN_UNMET, part.branch, broken)
                return replace(cause, pull=merge.pull, detail=_shown(commit))
        onto = merge.commit
    return None


def _brought(
    part: CandidatePart,
    onto: Sha,
    merge: PullMerge,
    requirements: MergeRequirements,
    in_steps: bool,
    facts: Facts,
) -> Sequence[CommitMetadata]:
    """The commits that GitHub will look at, as they will be on the branch."""
    made = _commits(part, onto, merge.commit, facts)
    if not (requirements.by_api and made):
        return made
    own = _commits(part, onto, merge.head, facts)
    if part.method is MergeMethod.REBASE and merge.first:
        return [replace(each, committer=made[-1].committer) for each in own if not each.is_merge]
    # GitHub's pages disagree on whether a squash's own commits count, so half a unit is not risked.
    squashed = own if merge.first and in_steps else ()
    return [*squashed, *made[:-1], replace(made[-1], committer=_GITHUBS_ADDRESS)]


def _commits(part: CandidatePart, base: Sha, head: Sha, facts: Facts) -> tuple[CommitMetadata, ...]:
    found = facts[CommitsBetween(part.branch.repo, base, head)]
    if isinstance(found, Unreadable):
        raise UnknownFact(Unknown(part.branch.repo, "git"))
    return found


def _shown(commit: CommitMetadata) -> str:
    return f"Author: {commit.author}\nCommitter: {commit.committer}\n\n{commit.message.strip()}"[
        :2000
    ]
