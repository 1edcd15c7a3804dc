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
GITHUBS_ADDRESS = "noreply@github.com"
_SIGNATURES = "required_signatures"
_BAR_MERGES = ("update", "merge_queue")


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
    binds_merges: bool = True
    """False where the App may bypass it through a pull request."""


@dataclass(frozen=True, slots=True)
class CommitPattern:
    """A rule for each commit's message, or for its author's or committer's address."""

    rule: ProtectionRule
    operator: str
    pattern: str
    negate: bool = False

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
    github_signs: bool = True
    """False on an Enterprise Server, which does not tell whether it signs its own commits."""
    checks_for_push: frozenset[RequiredCheck] = frozenset()
    """Those that the App cannot bypass when it pushes."""
    checks_for_merge: frozenset[RequiredCheck] = frozenset()
    """Those that it cannot bypass through a pull request either."""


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
    by_api: bool = False
    """GitHub makes the merge. Otherwise the App pushes."""
    against_push: tuple[ProtectionRule, ...] = ()
    """The rules for which `landing: auto` has chosen the API."""
    signatures: tuple[ProtectionRule, ...] = ()
    """The rules that GitHub's signature on the merge is to meet."""

    @property
    def scopes(self) -> Mapping[str, tuple[str, ...]]:
        """The config's, unless people or GitHub want to have seen the very thing that lands."""
        exact = self.protection.up_to_date if self.by_api else self.protection.checks_enforced
        return {} if exact or self.settings.sign_offs else self.settings.scopes

    @property
    def requires_own_check(self) -> bool:
        return any(each.name.startswith(OWN_CHECK_PREFIXES) for each in self.protection.checks)


def for_committer(protection: Protection, address: str) -> Protection:
    """A pattern that refuses the App's address, and takes GitHub's, bars a push but no merge."""
    barring = (
        it.rule
        for it in protection.patterns
        if it.rule.rule == "committer_email_pattern"
        if it.is_met_by(GITHUBS_ADDRESS) and not it.is_met_by(address)
    )
    return replace(protection, barriers=(*protection.barriers, *barring))


def merge_requirements(
    branch: Branch, settings: TrainSettings, protection: Protection, allowed: Sequence[str]
) -> MergeRequirements:
    """The config adds to protection, and never takes from it. `allowed` are merge methods."""
    protected = {it for it in protection.checks if not it.name.startswith(OWN_CHECK_PREFIXES)}
    named = {*(settings.required_checks or ()), *settings.pr_checks} - {it.name for it in protected}
    every = protected | {RequiredCheck(it) for it in named if not it.startswith(OWN_CHECK_PREFIXES)}
    on_pulls = frozenset(each for each in every if each.name in settings.pr_checks)
    methods = [each for each in MergeMethod if each in allowed and each in protection.methods]
    unsigned = _met_by_squashing(settings, protection, methods)
    against_push = (*_push_barriers(protection, on_pulls), *unsigned)
    auto = settings.landing is LandingMode.AUTO
    by_api = bool(against_push) if auto else settings.landing is LandingMode.API
    skipped, signatures = protection.skipped, tuple[ProtectionRule, ...]()
    barriers = _push_barriers(protection, on_pulls)
    if by_api:
        skipped = tuple(it for it in skipped + protection.skipped_by_api if it not in unsigned)
        signatures = (*(it for it in protection.unjudged if it.rule == _SIGNATURES), *unsigned)
        barriers = tuple(it for it in barriers if it.rule in _BAR_MERGES and it.binds_merges)
    if signatures:  # GitHub signs no rebase.
        signed = [MergeMethod.SQUASH] if unsigned else [MergeMethod.MERGE, MergeMethod.SQUASH]
        methods = [each for each in methods if each in signed]
    if by_api and protection.up_to_date:
        settings = replace(settings, slots=1)  # Each landing leaves all the others behind.
    method = settings.method or next(iter(methods), MergeMethod.MERGE)
    waived = tuple(each for each in skipped if each.rule in settings.may_bypass)
    problems = []
    if settings.required_checks is None and not protected:
        problems.append(Cause(ReasonCode.CHECKS_UNSET, branch))
    if settings.approvals is None and not protection.readable:
        problems.append(Cause(ReasonCode.APPROVALS_UNSET, branch))
    if method not in methods:
        rebased = settings.method is MergeMethod.REBASE or not (settings.method or methods)
        barred = cause_for_rules(ReasonCode.METHOD_BARRED, branch, signatures if rebased else ())
        problems.append(replace(barred, names=tuple(methods), detail=method))
    if barriers:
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
        by_api,
        tuple(dict.fromkeys(against_push)) if auto else (),
        signatures,
    )


def cause_for_rules(code: ReasonCode, branch: Branch, rules: Sequence[ProtectionRule]) -> Cause:
    return Cause(code, branch, checks=tuple(CheckNote(it.ruleset, it.rule) for it in rules))


def _met_by_squashing(
    settings: TrainSettings, protection: Protection, methods: Sequence[MergeMethod]
) -> tuple[ProtectionRule, ...]:
    """The rules for signatures that the App could bypass, and that GitHub's squash would meet.

    GitHub would not enforce them, and a squash alone brings no commit but the one that it signs.
    """
    squashes = MergeMethod.SQUASH in methods and settings.method in (None, MergeMethod.SQUASH)
    if not (squashes and protection.github_signs) or _SIGNATURES in settings.may_bypass:
        return ()
    return tuple(
        it for it in protection.skipped + protection.skipped_by_api if it.rule == _SIGNATURES
    )


def _push_barriers(
    protection: Protection, on_pulls: frozenset[RequiredCheck]
) -> tuple[ProtectionRule, ...]:
    if protection.checks_enforced and on_pulls & protection.checks:
        # GitHub would look for that check on the pushed commit, where it never runs.
        return (*protection.barriers, ProtectionRule("required_status_checks"))
    return protection.barriers
