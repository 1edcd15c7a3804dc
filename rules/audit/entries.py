"""Groups a comparison's commits into the audit's entries, one for each pull request."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from rules.audit.comparison import AuditStatus, BranchComparison, SourceRow
from rules.audit.record import Audit, AuditEntry, RepoAudit, RepoLabel
from rules.content import Change, Evidence, PresenceState
from rules.facts import Facts, decide_each
from rules.fragments.verdicts import Component, added_fragments
from rules.keys import ChangeKey, CommitKey, PullKey, RepoId, Sha


def build_repo_audit(
    facts: Facts,
    repo: RepoId,
    names: tuple[str, str],
    comparison: BranchComparison,
    component: Component | None,
) -> RepoAudit:
    """One repository's audit, as far as git alone can tell."""
    groups: defaultdict[ChangeKey, list[SourceRow]] = defaultdict(list)
    for row in comparison.rows:
        groups[PullKey(repo, row.pr) if row.pr else CommitKey(repo, row.commit)].append(row)
    order = {row.commit: index for index, row in enumerate(comparison.rows)}

    def entry(key: ChangeKey) -> AuditEntry:
        rows, tip = groups[key], comparison.source
        found = _entry(key, rows, order)
        changes = [Change(repo, row.commit, row.merged_into) for row in rows if row.adds_fragment]
        if component is None or not changes:
            return found
        added = decide_each(lambda change: added_fragments(facts, component, change, tip), changes)
        fragments = [fragment for some in added for fragment in some]
        summary = " ".join(fragment.summary for fragment in fragments).strip()
        proofs = tuple(proof for fragment in fragments for proof in fragment.evidence)
        return replace(found, summary=summary, proofs=proofs)

    return RepoAudit(
        repo,
        *names,
        source=comparison.source,
        target=comparison.target,
        ancestor=comparison.ancestor,
        entries=tuple(decide_each(entry, groups)),
        target_rows=comparison.target_rows,
        differences=comparison.differences,
        undone=comparison.undone,
    )


def _entry(key: ChangeKey, rows: Sequence[SourceRow], order: dict[Sha, int]) -> AuditEntry:
    lacking = [row for row in rows if row.status is AuditStatus.LACKING]
    lead = (lacking or rows)[0]
    # A commit that only takes back an earlier one is contained in a branch that has neither.
    arrived = [row for row in rows if row.status is AuditStatus.ARRIVED]
    in_part = lacking and any(row.evidence is not Evidence.CONTAINED for row in arrived)
    return AuditEntry(
        key=key,
        commits=tuple(row.commit for row in rows),
        title=lead.title.removesuffix(f" (#{lead.pr})"),
        author=lead.author,
        status=lead.status,
        state=PresenceState.PARTIAL if in_part else lead.state,
        evidence=lead.evidence,
        matches=tuple(dict.fromkeys(sha for row in rows for sha in row.matches)),
        files=tuple(sorted({path for row in rows for path in row.files})),
        other_version=any(row.origin and row.origin.other_version for row in rows),
        by_subject=tuple(row.commit for row in lacking if row.origin and row.origin.by_subject),
        has_own_title=bool(lead.origin and lead.origin.by_subject),
        landed_at=rows[-1].committed_at,
        inverse=lead.inverse,
        is_revert=lead.inverse is not None and order[lead.inverse] < order[rows[-1].commit],
    )


def build_standalone_audit(part: RepoAudit, label: RepoLabel) -> Audit:
    """An audit with no rule book. Its plan is the lacking changes themselves, in their order."""
    planned = [entry for entry in part.entries if entry.wants_twin]
    coming = {sha for entry in planned for sha in entry.commits}
    remaining = tuple(
        each.path
        for each in part.differences
        if each.behind or not each.ahead or not coming.issuperset(each.ahead)
    )
    parts, plan = (replace(part, remaining=remaining),), tuple(entry.key for entry in planned)
    return Audit(part.source_name, part.target_name, parts, plan, {part.repo: label})
