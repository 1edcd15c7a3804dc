"""Checks release fragments, on pull requests and on channels' tips."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from rules.checks.context import CheckContext, component_of
from rules.checks.fragment_requirements import ChannelFragments
from rules.checks.lineage import twin_family, twins_of
from rules.content import Change, PresenceState
from rules.encoding import encode
from rules.facts import decide_each
from rules.findings import Finding, Severity
from rules.fragments.formats import DraftSource, FragmentDraft
from rules.fragments.problems import FragmentCode
from rules.fragments.trees import MissingObject
from rules.fragments.verdicts import (
    Component,
    FragmentTarget,
    check_branch,
    check_change,
    is_exempt,
)
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.problems import ParseError, Problem, ProblemLevel
from rules.pulls import Pull
from rules.twins.branches import is_own_sync
from rules.twins.follow_ups import is_follow_up
from rules.vocabulary import Likeness


@dataclass(frozen=True, kw_only=True)
class FragmentMissing(Finding):
    """The pull request adds no fragment, and must."""

    code = "fragment_missing"
    severity: Severity = Severity.FAILURE
    pull: PullKey
    draft: FragmentDraft


@dataclass(frozen=True, kw_only=True)
class PushedWithoutFragment(Finding):
    """Commits reached a channel's branch without a fragment."""

    code = "pushed_without_fragment"
    severity: Severity = Severity.FAILURE
    branch: Branch
    since: Sha


@dataclass(frozen=True, kw_only=True)
class FragmentFileFinding(Finding):
    """The base of findings that list the problems of one fragment file."""

    faults: tuple[Problem, ...]

    @property
    def path(self) -> str:
        return self.faults[0].path

    @property
    def identity(self) -> str:
        return encode((super().identity, self.path, [(f.code, f.found) for f in self.faults]))


@dataclass(frozen=True, kw_only=True)
class FragmentInvalid(FragmentFileFinding):
    """A fragment does not fit its format."""

    code = "fragment_invalid"


@dataclass(frozen=True, kw_only=True)
class FragmentFrozen(FragmentFileFinding):
    """A fragment that may no longer change was edited or deleted."""

    code = "fragment_frozen"


@dataclass(frozen=True, kw_only=True)
class RequirementAbsent(FragmentFileFinding):
    """A fragment requires another, which the channel lacks."""

    code = "fragment_requires"


@dataclass(frozen=True, kw_only=True)
class FragmentsUnchecked(FragmentFileFinding):
    """Something keeps the fragments from being checked."""

    code = "fragments_unchecked"


_KINDS: dict[str, type[FragmentFileFinding]] = {
    FragmentCode.EDITED: FragmentFrozen,
    FragmentCode.DELETED: FragmentFrozen,
    FragmentCode.REQUIRES_ABSENT: RequirementAbsent,
    FragmentCode.TOO_MANY_PULLS: FragmentsUnchecked,
}
_REPORTED_FOR_PUSHES = (
    FragmentCode.MISSING,
    FragmentCode.EDITED,
    FragmentCode.DELETED,
    FragmentCode.UNREADABLE,
)
_SEVERITIES = {ProblemLevel.ERROR: Severity.FAILURE, ProblemLevel.OBSTACLE: Severity.BLOCKED}


def fragment_findings(context: CheckContext, pull: Pull) -> list[Finding]:
    component = component_of(context, pull.key.repo)
    if component is None or not context.channel.name:
        return []
    target = FragmentTarget(
        context.tip(pull.base) or pull.base_commit,
        _is_required(context, component) and not _needs_no_fragment(context, component, pull),
        ChannelFragments(context, pull.key.repo, pull.key),
        _baseline_commit(context, component, pull.base),
    )
    source = DraftSource(pull.title, pull.author, pull.key.number, pull.labels)
    judged = check_change(context.facts, component, context.change_of(pull), target, source)
    missing = [FragmentMissing(pull=pull.key, draft=judged.draft)] if judged.draft else []
    return [*_findings_by_file(context, judged.faults), *missing]


def tip_fragment_findings(context: CheckContext, branch: Branch) -> list[Finding]:
    component, tip = component_of(context, branch.repo), context.tip(branch)
    if component is None or tip is None:
        return []
    lookup = ChannelFragments(context, branch.repo)
    findings = _findings_by_file(context, check_branch(context.facts, component, tip, lookup))
    since = _baseline_commit(context, component, branch)
    # A rewritten branch starts afresh: what it lost is for presence and the audit to report.
    if since is None or since == tip or not context.has_commit(branch, since):
        return findings
    pushed = Change(branch.repo, tip, since)
    target = FragmentTarget(since, _is_required(context, component), lookup)

    def faults(exempt: Iterable[Change] = ()) -> list[Problem]:
        judged = check_change(context.facts, component, pushed, target, DraftSource("", ""), exempt)
        return [fault for fault in judged.faults if fault.code in _REPORTED_FOR_PUSHES]

    found = faults() and faults(_exempt_changes(context, component, branch, pushed))
    if any(fault.code is FragmentCode.MISSING for fault in found):
        findings.append(PushedWithoutFragment(branch=branch, since=since))
    return [*_findings_by_file(context, found), *findings]


def holds_baseline_back(finding: Finding) -> bool:
    """Whether the baseline must stay where it is, as moving it would hide this finding."""
    return isinstance(finding, PushedWithoutFragment | FragmentFrozen | FragmentsUnchecked)


def keeps_fragments(context: CheckContext, repo: RepoId, commit: Sha) -> bool:
    """Whether releases leave the fragments in place. In doubt they do."""
    component = component_of(context, repo)
    try:
        return (
            component is None or not component.folder_at(context.facts, commit).format.is_consumed
        )
    except (ParseError, MissingObject):
        return True


def _needs_no_fragment(context: CheckContext, component: Component, pull: Pull) -> bool:
    return is_own_sync(pull) or _is_exempt_as_twin(context, component, pull)


def _is_required(context: CheckContext, component: Component) -> bool:
    return any(it in component.settings.required_in for it in context.channel.config_names)


def _is_exempt_as_twin(context: CheckContext, component: Component, pull: Pull) -> bool:
    """An exemption by label follows the change. A follow-up has its original's fragment."""
    family = twin_family(context, pull.key)
    exempt = {
        it.key
        for it in family
        if (twin := context.pull(it.key)) and is_exempt(component.settings, twin.labels)
    }
    # Where several changes share a twin, one without the label still needs its fragment.
    groups = (
        group
        for key in (pull.key, *(it.key for it in family if it.lands_whole))
        for group in twins_of(context, key).values()
    )
    if exempt and any(it.keys() <= exempt and Likeness.PARTIAL not in it.values() for it in groups):
        return True
    return is_follow_up(context, pull)


def _baseline_commit(context: CheckContext, component: Component, branch: Branch) -> Sha | None:
    """The tip to compare with. New settings count only from the tip where they were first seen."""
    baseline = context.snapshot.baselines.get(branch)
    return baseline.commit if baseline and baseline.settings == component.settings else None


def _exempt_changes(
    context: CheckContext, component: Component, branch: Branch, pushed: Change
) -> list[Change]:
    """The pull requests among these commits that needed no fragment, or were overridden."""
    landed = context.own_commits(pushed)

    def exempt(key: PullKey) -> Change | None:
        pull, override = context.pull(key), context.snapshot.overrides.get(key)
        assert pull is not None
        overridden = override and override.head == pull.head
        labelled = is_exempt(component.settings, pull.labels)
        if not (overridden or labelled or _needs_no_fragment(context, component, pull)):
            return None
        if pull.merge_commit:
            return context.change_of(pull) if pull.merge_commit in landed else None
        # GitHub may be late to mark it merged, or never do so.
        change = Change(key.repo, pull.head, pushed.base)
        found = context.presence_at(change, pushed.head, branch)
        present = found.state is PresenceState.PRESENT
        return change if present and landed & set(found.commits) else None

    keys = sorted(key for key, pull in context.snapshot.pulls.items() if pull.base == branch)
    return list(filter(None, decide_each(exempt, keys)))


def _findings_by_file(context: CheckContext, faults: Iterable[Problem]) -> list[Finding]:
    groups = defaultdict(list)
    for fault in faults:
        if fault.code is not FragmentCode.MISSING:
            obstacle = fault.level is ProblemLevel.OBSTACLE
            kind = FragmentsUnchecked if obstacle else _KINDS.get(fault.code, FragmentInvalid)
            groups[kind, _SEVERITIES.get(fault.level, Severity.WARNING), fault.path].append(fault)
    return [
        kind(
            severity=severity,
            faults=tuple(found),
            channel=context.channel.name if kind is RequirementAbsent else "",
        )
        for (kind, severity, _), found in groups.items()
    ]
