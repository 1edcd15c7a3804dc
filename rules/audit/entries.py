"""Groups a comparison's commits into the audit's entries, one for each pull request."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from rules.audit.comparison import AuditStatus, BranchComparison, SourceRow
from rules.audit.record import Audit, AuditEntry, RepoAudit, RepoLabel
from rules.content import Change, Evidence, PresenceState
from rules.facts import Facts, decide_each
from rules.fragments.formats import Fragment
from rules.fragments.verdicts import Component, added_fragments
from rules.keys import ChangeKey, CommitKey, PullKey, RepoId, Sha


class SourceChange(NamedTuple):
    """All that git alone can tell of one entry."""

    key: ChangeKey
    rows: list[SourceRow]
    reverts: tuple[Sha, ...] = ()
    """The commits up to its last that one of its own is the inverse of."""
    fragments: tuple[Fragment, ...] = ()


def group_changes(
    facts: Facts,
    repo: RepoId,
    comparison: BranchComparison,
    component: Component | None,
    foreign: Collection[int] = (),
) -> list[SourceChange]:
    """`foreign` has the numbers that are another repository's, as in a pick from upstream."""
    groups: defaultdict[int | Sha, list[SourceRow]] = defaultdict(list)
    for row in comparison.rows:
        groups[number if (number := row.pr) and number not in foreign else row.commit].append(row)
    order = {row.commit: index for index, row in enumerate(comparison.rows)}

    def change(name: int | Sha) -> SourceChange:
        key = PullKey(repo, name) if isinstance(name, int) else CommitKey(repo, name)
        rows, tip = groups[name], comparison.source
        last = order[rows[-1].commit]
        reverts = tuple([row.inverse for row in rows if row.inverse and order[row.inverse] < last])
        if component is None:
            return SourceChange(key, rows, reverts)
        changes = [Change(repo, row.commit, row.merged_into) for row in rows if row.adds_fragment]
        added = decide_each(lambda change: added_fragments(facts, component, change, tip), changes)
        return SourceChange(key, rows, reverts, tuple(it for some in added for it in some))

    return decide_each(change, groups)


def build_repo_audit(
    facts: Facts,
    repo: RepoId,
    names: tuple[str, str],
    comparison: BranchComparison,
    component: Component | None,
) -> RepoAudit:
    """One repository's audit, as far as git alone can tell."""
    entries = map(entry_of, group_changes(facts, repo, comparison, component))
    return audit_with_entries(repo, names, comparison, entries)


def audit_with_entries(
    repo: RepoId,
    names: tuple[str, str],
    comparison: BranchComparison,
    entries: Iterable[AuditEntry],
) -> RepoAudit:
    return RepoAudit(
        repo,
        *names,
        source=comparison.source,
        target=comparison.target,
        ancestor=comparison.ancestor,
        entries=tuple(entries),
        target_rows=comparison.target_rows,
        differences=comparison.differences,
        undone=comparison.undone,
    )


def entry_of(change: SourceChange) -> AuditEntry:
    key, rows = change.key, change.rows
    if isinstance(key, CommitKey) and rows[0].origin:
        rows = [replace(rows[0], origin=None)]  # Its number is another repository's.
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
        is_revert=lead.inverse in change.reverts,
        summary=" ".join(fragment.summary for fragment in change.fragments).strip(),
        proofs=tuple(proof for fragment in change.fragments for proof in fragment.evidence),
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
