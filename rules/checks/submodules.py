"""Checks for submodules that point at a pull request's commit which a squash left behind."""

from dataclasses import dataclass

from rules.checks.context import CheckContext
from rules.checks.locations import content_presence
from rules.content import PresenceState
from rules.findings import Finding, Severity
from rules.keys import Branch, Sha
from rules.pulls import Pull

_GITLINK = "160000"


@dataclass(frozen=True, slots=True)
class SubmodulePin:
    """A submodule that points at a commit of the pull request `provider`."""

    path: str
    commit: Sha
    provider: Pull


@dataclass(frozen=True, kw_only=True)
class PinsLostCommit(Finding):
    """A submodule points at a commit whose change landed as another commit."""

    code = "submodule_pin"
    severity: Severity = Severity.FAILURE
    path: str
    branch: Branch
    landed_as: Sha


def submodule_pins(context: CheckContext, pull: Pull) -> list[SubmodulePin]:
    """The project's pull requests, in other repositories, at whose commits this one points."""
    snapshot = context.snapshot
    pins = [
        SubmodulePin(file.path, file.new_blob, other)
        for file in context.changed_files(context.change_of(pull))
        if file.new_mode == _GITLINK and file.new_blob
        for key, other in snapshot.pulls.items()
        if key.repo != pull.key.repo
        and file.new_blob in (other.head, *snapshot.commits.get(key, ()))
    ]
    context.read.update(pin.provider.key for pin in pins)
    return pins


def submodule_findings(context: CheckContext, pull: Pull) -> list[Finding]:
    findings: list[Finding] = []
    for pin in submodule_pins(context, pull):
        key, branch = pin.provider.key, context.target(pin.provider)
        if context.has_commit(branch, pin.commit):
            continue
        presence = content_presence(context, key, branch)
        newest = next(reversed(presence.commits), context.tip(branch))
        landed_as = pin.provider.merge_commit or newest
        if presence.state is PresenceState.PRESENT and landed_as:
            lost = PinsLostCommit(path=pin.path, branch=branch, landed_as=landed_as, about=(key,))
            findings.append(lost)
    return findings
