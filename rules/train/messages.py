"""Works out what each commit's message is made from, and keeps candidates in step with that.

CI tests a tree. So where a title or the like is edited, a candidate gets new commits of the same
trees and keeps its run, unless GitHub wants the checks on the very commit that lands.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rules.config.settings import CommitMessageSettings, MergeMethod
from rules.config.templates import placeholders_in
from rules.facts import Facts
from rules.keys import Branch
from rules.language.closing import closing_references, keywords_in_message
from rules.pulls import Pull
from rules.train.approvals import read_reviews
from rules.train.builds import has_same_content
from rules.train.candidates import Candidate, CandidatePart, CiStatus, PullMerge, digest
from rules.train.causes import FAILED_IN_CI, Cause, ReasonCode
from rules.train.ci_diff import is_in_ci_diff, must_pass_as_is
from rules.train.entries import BranchTargets, QueuedPull, QueueEntry
from rules.train.events import TrainUpdate
from rules.train.gate_input import GateInput
from rules.train.overtaking import record_rebase
from rules.train.protection import ReviewRules
from rules.train.questions import KeywordsIn, MayWrite, MergeSettingsOf, PullOf, require
from rules.train.staleness import OutdatedCopy
from rules.train.state import Train

QUOTE_MARKER = "<!-- merge-train:original -->"
"""Below it, a twin quotes the description of its original."""
_NUMBERED = "{title} (#{number})"
_BODIES = {"PR_BODY": "{body}", "PR_TITLE": "{title}", "COMMIT_MESSAGES": "{commits}"}
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_REFUSALS = (ReasonCode.PUSH_REFUSED, ReasonCode.MERGE_REFUSED, ReasonCode.PATTERN_UNMET)
"""Another message, or the other way of landing, may get past these."""


@dataclass(frozen=True, slots=True)
class MessageSource:
    """All that goes into a member's commit message and can change while its head stays."""

    title: str | None = None
    """A template. None for GitHub's own title of a merge commit."""
    body: str = ""
    values: tuple[tuple[str, str], ...] = ()
    """Only those that the templates use, so that no other edit makes a new commit."""
    by_api: bool = False

    @property
    def digest(self) -> str:
        return digest([(self.title, self.body, self.values, self.by_api)])


def message_source(
    given: GateInput, pull: Pull, branch: Branch, method: MergeMethod, facts: Facts
) -> MessageSource:
    """By the config's templates, and where one is unset, by the repository's settings."""
    required = given.requirements(branch, facts)
    if method is MergeMethod.REBASE:
        return MessageSource(by_api=required.by_api)
    settings = required.settings.commit_message
    title, body = settings.title, settings.body
    if title is None or body is None:
        usual_title, usual_body = _templates_of_button(branch, method, facts)
        title, body = title or usual_title, usual_body if body is None else body
    used = placeholders_in(f"{title or '{branch}'}\n{body}")
    used |= {"title"} if used & {"commit_title", "commits"} else set()
    repo = pull.fork or given.snapshot.project.repos[branch.repo].full_name
    source = pull.head_branch and f"{repo.partition('/')[0]}/{pull.head_branch.name}"
    values = {
        "title": pull.title,
        "body": trim_description(pull.body, settings) if "body" in used else "",
        "author": pull.author,
        "branch": source or pull.author,
    }
    if "approvers" in used:
        reviews = read_reviews(given, pull, branch, ReviewRules(), facts)
        values["approvers"] = ", ".join(reviews.latest[it].by for it in sorted(reviews.approvers))
    kept = tuple(each for each in values.items() if each[0] in used)
    return MessageSource(title, body, kept, required.by_api)


def _templates_of_button(
    branch: Branch, method: MergeMethod, facts: Facts
) -> tuple[str | None, str]:
    button = require(facts, MergeSettingsOf(branch.repo))
    if method is MergeMethod.MERGE:
        title = _NUMBERED if button.merge_commit_title == "PR_TITLE" else None
        return title, _BODIES.get(button.merge_commit_message, "")
    always = button.squash_merge_commit_title == "PR_TITLE"
    title = _NUMBERED if always else "{commit_title} (#{number})"
    return title, _BODIES.get(button.squash_merge_commit_message, "")


def trim_description(body: str, settings: CommitMessageSettings) -> str:
    """It is cut first, as the marker may itself be a comment."""
    body = re.sub("\r\n?", "\n", body).partition(QUOTE_MARKER)[0]
    if settings.cut_at:
        body = f"\n{body}".partition(f"\n{settings.cut_at}")[0]
    if settings.strip_html_comments:
        body = re.sub(r"\n{3,}", "\n\n", _HTML_COMMENT.sub("", body))
    return body.strip()


def keywords_digest(title: str, body: str, github_url: str) -> str:
    """Of the words that would close an issue or speak for someone, by any way of landing."""
    texts = (title, f"{title}\n{body}", f"{title}\n{_HTML_COMMENT.sub('', body)}")
    found = {each for text in texts for each in keywords_in_message(text)}
    return digest([(sorted(found), sorted(map(str, closing_references(body, github_url))))])


NO_KEYWORDS = keywords_digest("", "", "")


def find_edited_keywords(given: GateInput, member: QueuedPull, facts: Facts) -> Cause | None:
    """An outsider can edit their text once it is queued, and it acts with a maintainer's rights."""
    if not member.keywords:
        return None
    key = member.pull
    pull = require(facts, PullOf(key)) or given.snapshot.pulls[key]
    same = require(facts, KeywordsIn(key.repo, pull.title, pull.body)) == member.keywords
    by_app = given.snapshot.membership.config.names_app(pull.author)
    if same or by_app or require(facts, MayWrite(key.repo, pull.author)):
        return None
    return Cause(ReasonCode.KEYWORDS_CHANGED, pull=key)


def _worded_merges(
    given: GateInput, candidate: Candidate
) -> Iterator[tuple[CandidatePart, PullMerge, Pull]]:
    """Nothing on its pull requests stops the rest of a landing, so that keeps its messages."""
    final = {entry.id for entry in given.train.entries if entry.partly_landed or entry.trial}
    for part in candidate.moving_parts:
        for merge in part.nonempty:
            pull = given.snapshot.pulls.get(merge.pull)
            if pull and merge.message_digest and merge.entry not in final:
                yield part, merge, pull


def find_reworded(given: GateInput, candidate: Candidate, facts: Facts) -> list[CandidatePart]:
    """The parts with a commit that would now get another message, or land in the other way."""
    found = (
        part
        for part, merge, pull in _worded_merges(given, candidate)
        if message_source(given, pull, part.branch, part.method_of(merge), facts).digest
        != merge.message_digest
    )
    return list(dict.fromkeys(found))


def outdated_sources(given: GateInput, candidate: Candidate, facts: Facts) -> list[OutdatedCopy]:
    """The members whose copies lack an edit that bears on their messages."""
    found = []
    for part, merge, copy in _worded_merges(given, candidate):
        live, method = require(facts, PullOf(merge.pull)) or copy, part.method_of(merge)
        if len({message_source(given, it, part.branch, method, facts) for it in (live, copy)}) > 1:
            found.append(OutdatedCopy(merge.pull.repo, "pull_request", merge.pull.number))
    return found


def may_be_reworded(train: Train, candidate: Candidate, targets: BranchTargets) -> bool:
    """Whether new commits could be of use to it. One on an old tip gets them anyway."""
    tips = {(branch, target.tip) for branch, target in targets.items()}
    entries = train.entries_in(candidate)
    return (
        0 < len(entries) == len(candidate.entries)
        and all((part.branch, part.base) in tips for part in candidate.open_parts)
        and all(entry.place is not None for entry in entries)
        and train.landing_entries.isdisjoint(candidate.entries)
        and _failure_of(candidate) in (None, *_REFUSALS, *FAILED_IN_CI)
    )


def record_rewording(
    train: Train, number: int, rebuilt: Sequence[CandidatePart], targets: BranchTargets
) -> TrainUpdate:
    """Put these in place of a candidate's parts. If its run cannot stand for them, discard it."""
    candidate = train.candidate(number)
    if candidate is None:
        return TrainUpdate(train)
    entries, failure = train.entries_in(candidate), _failure_of(candidate)
    kept = [_with_same_run(candidate, entries, new, targets) for new in rebuilt]
    if all(kept) and failure not in _REFUSALS:
        return record_rebase(train, number, list(filter(None, kept)))
    # No edit of its own may rid a unit of a failure.
    return TrainUpdate(train) if failure in FAILED_IN_CI else record_rebase(train, number, ())


def _failure_of(candidate: Candidate) -> ReasonCode | None:
    verdict = candidate.verdict
    if verdict.outcome is not CiStatus.FAILED:
        return None
    return verdict.cause.code if verdict.cause else ReasonCode.CHECKS_FAILED


def _with_same_run(
    candidate: Candidate, entries: Sequence[QueueEntry], new: CandidatePart, targets: BranchTargets
) -> CandidatePart | None:
    """The commit that CI ran on becomes the part's squash. None if it cannot serve as one."""
    old = next(part for part in candidate.parts if part.branch == new.branch)
    if not has_same_content(old, new):
        return None
    if new.commit == old.commit or not old.ci_on_commit:
        return new
    whole = is_in_ci_diff(old) and not (old.squash or old.not_in_diff)
    if not (whole and candidate.pushed_at and entries) or must_pass_as_is(entries, old, targets):
        return None
    return replace(new, squash=old.commit, ci_on_commit=False)
