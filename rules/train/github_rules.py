"""Judges early what GitHub enforces on the App, as a refusal could leave half a unit."""

from collections.abc import Sequence
from dataclasses import replace

from rules.config.settings import MergeMethod
from rules.content import CommitMetadata, CommitsBetween, IsAncestor, Unreadable
from rules.facts import Facts
from rules.keys import Branch, PullKey, Sha
from rules.train.candidates import CandidatePart, PullMerge
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import QueuedPull, QueueEntry
from rules.train.protection import GITHUBS_ADDRESS, MergeRequirements, cause_for_rules
from rules.train.questions import Unknown, UnknownFact


def spans_branches(entry: QueueEntry) -> bool:
    return len(entry.branches) > 1


def find_hidden_rules(branch: Branch, required: MergeRequirements) -> list[Cause]:
    """The rules that stop a unit of several repositories, whose check hides GitHub's verdict."""
    rules = required.protection.unjudged
    if required.by_api and rules and required.requires_own_check:
        return [cause_for_rules(ReasonCode.RULE_UNJUDGED, branch, rules)]
    return []


def check_up_to_date(
    entry: QueueEntry, member: QueuedPull, tip: Sha, required: MergeRequirements, facts: Facts
) -> list[Cause]:
    """Whether it must be updated first. A combined pull request starts from the tip anyway."""
    alone = sum(each.branch == member.branch for each in entry.members) == 1
    return (
        check_behind(member.pull, member.head, member.branch, tip, required, facts) if alone else []
    )


def check_behind(
    key: PullKey, head: Sha, branch: Branch, tip: Sha, required: MergeRequirements, facts: Facts
) -> list[Cause]:
    """Whether GitHub would refuse to merge it until it holds the branch's tip."""
    if not (required.by_api and required.protection.up_to_date):
        return []
    current = facts[IsAncestor(key.repo, tip, head)]
    return [] if current else [Cause(ReasonCode.BEHIND, branch, key)]


def find_unmet_pattern(
    part: CandidatePart, required: MergeRequirements, in_steps: bool, facts: Facts
) -> Cause | None:
    """The first commit that the part would bring and that breaks a rule for its metadata."""
    patterns = required.protection.patterns
    patterns = tuple(it for it in patterns if it.rule.binds_merges or not required.by_api)
    onto = part.base
    for merge in part.merges if patterns else ():
        for commit in _final_commits(part, onto, merge, required.by_api, in_steps, facts):
            if broken := [it.rule for it in patterns if not it.is_met_by(it.text_of(commit))]:
                cause = cause_for_rules(ReasonCode.PATTERN_UNMET, part.branch, broken)
                people = f"Author: {commit.author}\nCommitter: {commit.committer}"
                detail = f"{people}\n\n{commit.message.strip()}"[:2000]
                return replace(cause, pull=merge.pull, detail=detail)
        onto = merge.commit
    return None


def _final_commits(
    part: CandidatePart, onto: Sha, merge: PullMerge, by_api: bool, in_steps: bool, facts: Facts
) -> Sequence[CommitMetadata]:
    """The commits that GitHub will look at, as they will be on the branch."""
    made = _commits(part, onto, merge.commit, facts)
    if not (by_api and made):
        return made
    own = _commits(part, onto, merge.head, facts)
    if part.method_of(merge) is MergeMethod.REBASE and merge.first_commit:
        return [replace(each, committer=made[-1].committer) for each in own if not each.is_merge]
    # GitHub's pages disagree on whether a squash's own commits count, so half a unit is not risked.
    squashed = own if merge.first_commit and in_steps else ()
    return [*squashed, *made[:-1], replace(made[-1], committer=GITHUBS_ADDRESS)]


def _commits(part: CandidatePart, base: Sha, head: Sha, facts: Facts) -> tuple[CommitMetadata, ...]:
    found = facts[CommitsBetween(part.branch.repo, base, head)]
    if isinstance(found, Unreadable):
        raise UnknownFact(Unknown(part.branch.repo, "git"))
    return found
