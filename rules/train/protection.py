"""Combines a branch's protection with the config into the requirements for landing there."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace

from rules.config.settings import LandingMode, MergeMethod, TrainSettings
from rules.content import CommitMetadata
from rules.fragments.regexes import compile_linear
from rules.keys import Branch
from rules.train.causes import Cause, CheckNote, ReasonCode

OWN_CHECK_PREFIXES = ("merge-train / ", "merge-train tip")


@dataclass(frozen=True, slots=True, order=True)
class RequiredCheck:
    """A check that must pass."""

    name: str
    app: int = 0
    """The App that must report it; 0 for any."""


@dataclass(frozen=True, slots=True)
class ReviewRules:
    """The reviews that a branch requires. `|` gives the stricter of each rule."""

    approvals: int = 0
    code_owners: bool = False
    dismiss_stale: bool = False
    last_push: bool = False
    resolved_threads: bool = False
    named_reviewers: bool = False

    def __or__(self, other: "ReviewRules") -> "ReviewRules":
        return ReviewRules(*map(max, astuple(self), astuple(other)))


@dataclass(frozen=True, slots=True)
class ProtectionRule:
    """One rule of a ruleset, or of classic branch protection."""

    rule: str
    """As rulesets name it: `pull_request`, `update`, `required_signatures`, `merge_queue`..."""
    ruleset: str = ""
    """Empty for classic branch protection."""


@dataclass(frozen=True, slots=True)
class CommitPattern:
    """A rule for each commit's message, or for its author's or committer's address."""

    rule: ProtectionRule
    operator: str
    pattern: str
    negate: bool = False
    binds_merges: bool = True
    """False where the App may bypass it through a pull request."""

    def text_of(self, commit: CommitMetadata) -> str:
        if self.rule.rule == "commit_message_pattern":
            return commit.message
        return commit.committer if self.rule.rule == "committer_email_pattern" else commit.author

    def is_met_by(self, text: str) -> bool:
        """A pattern that cannot be run is met by nothing."""
        text = text.removesuffix("\n")
        matches = {
            "starts_with": lambda: text.startswith(self.pattern),
            "ends_with": lambda: text.endswith(self.pattern),
            "contains": lambda: self.pattern in text,
            "regex": lambda: compile_linear(self.pattern)(text),
        }
        try:
            return self.operator in matches and matches[self.operator]() != self.negate
        except re.error:
            return False


@dataclass(frozen=True, slots=True)
class Protection:
    """Classic protection and every ruleset of one branch, added up."""

    checks: frozenset[RequiredCheck] = frozenset()
    reviews: ReviewRules = ReviewRules()
    methods: frozenset[MergeMethod] = frozenset(MergeMethod)
    barriers: tuple[ProtectionRule, ...] = ()
    """Rules that refuse the App's push."""
    checks_enforced: bool = False
    """The App cannot bypass the checks, so they must be green on the commit that it pushes."""
    reviews_bypassed: bool = False
    """GitHub would let the App past some review rule."""
    readable: bool = True
    """False when classic protection is on, but the App may not read its review rules."""
    skipped: tuple[ProtectionRule, ...] = ()
    """Rules that the App may bypass and the train does not judge, so nothing would enforce them."""
    skipped_by_api: tuple[ProtectionRule, ...] = ()
    """More of those, where the bypass is for pull requests only."""
    patterns: tuple[CommitPattern, ...] = ()
    """Those that the App cannot bypass."""
    up_to_date: bool = False
    """GitHub merges only a head that holds the branch's tip."""
    unjudged: tuple[ProtectionRule, ...] = ()
    """Rules that bind the App's merges, and that only GitHub can judge."""


@dataclass(frozen=True, slots=True)
class MergeRequirements:
    """What a unit needs to land on one branch, and how it lands there."""

    settings: TrainSettings
    protection: Protection
    checks: frozenset[RequiredCheck]
    """Judged on candidates."""
    pr_checks: frozenset[RequiredCheck]
    reviews: ReviewRules
    method: MergeMethod
    problems: tuple[Cause, ...]
    """What someone must change before anything can land."""
    waived: tuple[ProtectionRule, ...] = ()
    """Rules that a landing skips, as the config allows."""
    methods: tuple[MergeMethod, ...] = ()
    """All that the repository and protection allow."""

    @property
    def by_api(self) -> bool:
        return self.settings.landing is LandingMode.API

    @property
    def scopes(self) -> Mapping[str, tuple[str, ...]]:
        """The config's, unless people or GitHub want to have seen the very thing that lands."""
        exact = self.protection.up_to_date if self.by_api else self.protection.checks_enforced
        return {} if exact or self.settings.sign_offs else self.settings.scopes

    @property
    def requires_own_check(self) -> bool:
        return any(each.name.startswith(OWN_CHECK_PREFIXES) for each in self.protection.checks)


def merge_requirements(
    branch: Branch, settings: TrainSettings, protection: Protection, allowed: Sequence[str]
) -> MergeRequirements:
    """The config adds to protection, and never takes from it. `allowed` are merge methods."""
    protected = {it for it in protection.checks if not it.name.startswith(OWN_CHECK_PREFIXES)}
    named = {*(settings.required_checks or ()), *settings.pr_checks} - {it.name for it in protected}
    every = protected | {RequiredCheck(it) for it in named if not it.startswith(OWN_CHECK_PREFIXES)}
    on_pulls = frozenset(each for each in every if each.name in settings.pr_checks)
    methods = [each for each in MergeMethod if each in allowed and each in protection.methods]
    by_api = settings.landing is LandingMode.API
    if by_api and any(each.rule == "required_signatures" for each in protection.unjudged):
        methods = [each for each in methods if each is not MergeMethod.REBASE]  # GitHub signs none.
    if by_api and protection.up_to_date:
        settings = replace(settings, slots=1)  # Each landing leaves all the others behind.
    method = settings.method or next(iter(methods), MergeMethod.MERGE)
    skipped = protection.skipped + (protection.skipped_by_api if by_api else ())
    waived = tuple(each for each in skipped if each.rule in settings.may_bypass)
    problems = []
    if settings.required_checks is None and not protected:
        problems.append(Cause(ReasonCode.CHECKS_UNSET, branch))
    if settings.approvals is None and not protection.readable:
        problems.append(Cause(ReasonCode.APPROVALS_UNSET, branch))
    if method not in methods:
        barred = Cause(ReasonCode.METHOD_BARRED, branch, names=tuple(methods), detail=method)
        problems.append(barred)
    if barriers := _barriers(settings, protection, on_pulls):
        problems.append(cause_for_rules(ReasonCode.MAY_NOT_PUSH, branch, barriers))
    if unjudged := [each for each in skipped if each not in waived]:
        problems.append(cause_for_rules(ReasonCode.RULE_SKIPPED, branch, unjudged))
    approvals = max(protection.reviews.approvals, settings.approvals or 0)
    reviews = replace(protection.reviews, approvals=approvals)
    checks = frozenset(every - on_pulls)
    if by_api:
        on_pulls |= protected  # GitHub would refuse the merge, perhaps with half a unit landed.
    return MergeRequirements(
        settings,
        protection,
        checks,
        on_pulls,
        reviews,
        method,
        tuple(problems),
        waived,
        tuple(methods),
    )


def cause_for_rules(code: ReasonCode, branch: Branch, rules: Sequence[ProtectionRule]) -> Cause:
    return Cause(code, branch, checks=tuple(CheckNote(it.ruleset, it.rule) for it in rules))


def _barriers(
    settings: TrainSettings, protection: Protection, on_pulls: frozenset[RequiredCheck]
) -> tuple[ProtectionRule, ...]:
    if settings.landing is LandingMode.API:
        return tuple(it for it in protection.barriers if it.rule in ("update", "merge_queue"))
    if protection.checks_enforced and on_pulls & protection.checks:
        # GitHub would look for that check on the pushed commit, where it never runs.
        return (*protection.barriers, ProtectionRule("required_status_checks"))
    return protection.barriers
