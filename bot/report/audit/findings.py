"""Renders an audit's findings: for each kind, what it means, what to do, and where."""

from itertools import groupby

from bot.report.audit.blocks import Block, Bullets, Heading
from bot.report.audit.links import rejected_by
from bot.report.audit.references import abridged, commits, files, ref, repo_name, typed
from bot.report.markdown import code, counted, text
from rules.audit.findings import AuditCode, AuditFinding, list_findings
from rules.audit.record import Audit, AuditObstacle, LeftOut

_MOST_LISTED = 15
_WORDS = {
    AuditCode.NO_PULL_REQUEST: (
        "commit that no pull request explains",
        "commits that no pull request explains",
        "Pushed straight to {source}, and missing from {target}. {port}",
    ),
    AuditCode.NOT_COMPARED: (
        "repository that cannot be compared",
        "repositories that cannot be compared",
        "Correct the channel's `branches` in the config, or push the branch.",
    ),
    AuditCode.VANISHED: (
        "pull request that a rewrite removed",
        "pull requests that a rewrite removed",
        "Merged into {source}, but no longer there in full. Land each again, or say where it is, "
        "as in {landed}.",
    ),
    AuditCode.SYNC_UNDID: (
        "sync that undid a revert",
        "syncs that undid a revert",
        "Unless the change is wanted there, open a pull request that reverts it again.{accept}",
    ),
    AuditCode.LONE_REVERT: (
        "revert that needs a twin",
        "reverts that need a twin",
        "Both lines took the change, and only {source} took it out. {port}",
    ),
    AuditCode.REVERTED_THERE: (
        "change that only {target} reverted",
        "changes that only {target} reverted",
        "Open a pull request that reverts each on {source} too, or lands it on {target} again.",
    ),
    AuditCode.REJECTED: (
        "change whose twin was rejected",
        "changes whose twins were rejected",
        "The twin was closed with changes requested, so porting from here skips the change. To try "
        "again, reopen the twin. If no twin is wanted, say so, as in {none}.",
    ),
    AuditCode.PARTIAL_TWIN: (
        "change whose landed twin lacks a part of it",
        "changes whose landed twins lack a part of them",
        "Open a pull request for {target} with the rest, and name the change in its description, "
        "as in {twin_line}. If the twins differ on purpose, say so, as in {adapted}.",
    ),
    AuditCode.PARTIAL: (
        "change that is only partly on {target}",
        "changes that are only partly on {target}",
        "{rest}",
    ),
    AuditCode.OTHER_VERSION: (
        "change that is another version of its pull request",
        "changes that are other versions of their pull requests",
        "Merging the pull request as it is now would not give {target} what {source} has.",
    ),
    AuditCode.SYNC_KEPT: (
        "sync that left files different",
        "syncs that left files different",
        "The merge did not take what {target} has there. Check that this was meant.",
    ),
    AuditCode.UNTRACED: (
        "untraced file",
        "untraced files",
        "No first-parent commit of either line accounts for the difference. Compare by hand.",
    ),
    AuditCode.UNKNOWN: (
        "change that may or may not be on {target}",
        "changes that may or may not be on {target}",
        "Git lacks a file that the answer needs. Fetch again, or compare by hand.",
    ),
    AuditCode.LEFT_OUT: (
        "pull request that the plan leaves out",
        "pull requests that the plan leaves out",
        "Each joins the plan as soon as it can land on {target}.",
    ),
    AuditCode.NO_TWIN: (
        "change with no pull request for {target}",
        "changes with no pull request for {target}",
        "{port} Where none is wanted, say so, as in {none}.",
    ),
}


def findings_section(audit: Audit) -> list[Block]:
    found = list_findings(audit)
    blocks: list[Block] = [Heading(2, "Findings")] if found else []
    for kind, group in groupby(found, lambda finding: finding.code):
        findings = list(group)
        words = _placeholders(audit, findings[0])
        one, many, advice = (each.format(**words) for each in _WORDS[kind])
        items = [_item(audit, finding) for finding in findings[:_MOST_LISTED]]
        if len(findings) > _MOST_LISTED:
            items.append(f"and {len(findings) - _MOST_LISTED:,} more")
        blocks += [f"**{counted(len(findings), one, many)}.** {advice}", Bullets(items)]
    return blocks


def _placeholders(audit: Audit, first: AuditFinding) -> dict[str, str]:
    """The commands are those for the first finding of a kind, so that they run as printed."""
    key = typed(audit, first.key) if first.key else ""
    twin = typed(audit, first.twins[0].key) if first.twins else ""
    none = code(f"/merge-train {key} twin none (why)")
    words = {
        "source": code(audit.source),
        "target": code(audit.target),
        "none": none,
        "landed": code(f"/merge-train {key} landed <commit>"),
        "adapted": code(f"/merge-train {key} twin {twin} (adapted: why)"),
        "twin_line": code(f"Twin: {key}"),
        "port": "Open a pull request for each that is still wanted.",
        "rest": "Land the rest.",
        "accept": "",
    }
    if audit.of_channels:
        words["port"] = "`/merge-train port` in the audit's issue opens the twins."
        words["rest"] = "`/merge-train port` in the audit's issue opens a twin with the rest."
        words["accept"] = f" If it is, say so of the sync, as in {none}."
    return words


def _item(audit: Audit, finding: AuditFinding) -> str:
    if finding.code is AuditCode.LEFT_OUT:
        return _left_out(audit, next(each for each in audit.left_out if each.key == finding.key))
    if finding.key and (undone := finding.undone):
        line = code(audit.source if undone.on_source else audit.target)
        change, by = (commits(audit, finding.repo, it) for it in ([undone.commit], undone.reverts))
        return f"{ref(audit, finding.key)} brought {change} back to {line}, which {by} had reverted"
    if finding.key is not None:
        body = f"{ref(audit, finding.key)} {text(finding.title, 120)}".rstrip()
        if finding.code is AuditCode.REJECTED:
            twin = finding.twins[-1]
            return f"{body}: {ref(audit, twin.key)} was {rejected_by(twin)}"
        return f"{body}: {files(finding.files, 2)}" if finding.files else body
    return f"{repo_name(audit, finding.repo)}: {files(finding.files) or _obstacle(audit, finding)}"


def _left_out(audit: Audit, left: LeftOut) -> str:
    name = ref(audit, left.key)
    if left.conflicts:
        return f"{name} conflicts at its turn, in {files(left.conflicts)}"
    if left.waits_for:
        return f"{name} waits for {abridged([ref(audit, key) for key in left.waits_for], 3)}"
    return f"{name} is a draft, or is blocked: its check says why"


def _obstacle(audit: Audit, finding: AuditFinding) -> str:
    part = next(part for part in audit.parts if part.repo == finding.repo)
    source, target = code(part.source_name), code(part.target_name)
    if part.obstacle is AuditObstacle.UNRELATED:
        return f"{source} and {target} share no history"
    return f"there is no branch {source if part.obstacle is AuditObstacle.NO_SOURCE else target}"
