"""Renders one repository's sections of an audit: its tips, its changes, and its files."""

import re
from functools import cache

from bot.report.audit.blocks import Block, Bullets, Heading, TableBlock
from bot.report.audit.links import links, with_notes
from bot.report.audit.references import abridged, commit, commits, ref, repo_name, short_ref
from bot.report.markdown import code, counted, link, text
from rules.audit import record
from rules.audit.comparison import AuditStatus
from rules.content import Evidence, PresenceState
from rules.keys import ChangeKey, CommitKey, PullKey, Sha

_ADDRESS = re.compile(r"https?://[!-~]{1,300}")
_ARRIVALS = {
    Evidence.ANCESTOR: "has the same commits",
    Evidence.MERGED: "merged it",
    Evidence.PICKED: "cherry-picked it",
    Evidence.SQUASHED: "has the same patch",
    Evidence.CONTAINED: "has the same content",
    Evidence.TWINS: "has its twin",
    Evidence.SUCCESSOR: "has its successor",
    Evidence.INCLUDER: "has a change that includes it",
    Evidence.LANDED_AS: "has it, by a `landed` rule",
}


def describe_tips(audit: record.Audit, part: record.RepoAudit) -> str:
    source, target = code(part.source_name), code(part.target_name)
    ours, theirs = (commit(audit, part.repo, tip) for tip in (part.source, part.target))
    if part.source == part.target:
        return f"{source} and {target} are both at {ours}."
    relation = "is an ancestor" if part.ancestor else "is not an ancestor"
    return f"{source} is at {ours}. {target} is at {theirs}, which {relation} of it."


def has_changes(part: record.RepoAudit) -> bool:
    return bool(part.entries or part.target_rows or part.vanished)


def changes_section(audit: record.Audit, part: record.RepoAudit) -> list[Block]:
    blocks: list[Block] = [
        Heading(2, f"Changes in {repo_name(audit, part.repo)}"),
        describe_tips(audit, part),
    ]
    not_needed = [entry for entry in part.entries if not entry.is_lacking]
    tables = {
        f"What {code(audit.target)} lacks": _lacking(audit, part),
        "What makes no difference": TableBlock(
            ("Change", "Why", "Summary"),
            [(ref(audit, e.key), _why_not_needed(audit, e), _summary(e)) for e in not_needed],
        ),
        f"What only {code(audit.target)} has": TableBlock(
            ("Commit", "Summary"),
            [(commit(audit, part.repo, r.commit), text(r.subject, 120)) for r in part.target_rows],
        ),
    }
    for title, table in tables.items():
        if table.rows:
            blocks += [Heading(3, title), table.without_empty_columns()]
    if removed := [_mention(audit, each) for each in part.vanished]:
        blocks += [Heading(3, "What a rewrite removed"), Bullets(removed)]
    return blocks


def _lacking(audit: record.Audit, part: record.RepoAudit) -> TableBlock:
    rows = [
        (
            ref(audit, entry.key),
            commits(audit, part.repo, entry.commits) if isinstance(entry.key, PullKey) else "",
            text(entry.author, 40),
            entry.state + (", another version" if entry.other_version else ""),
            f"{len(entry.files):,}",
            _twins(audit, entry),
            links(audit, entry.needs),
            links(audit, entry.take_with),
            _summary(entry),
        )
        for entry in part.lacking
    ]
    header = ("Change", "Commit", "Author", "State", "Files", "Twins", "Needs", "Take with")
    return TableBlock((*header, "Summary"), rows)


def _twins(audit: record.Audit, entry: record.AuditEntry) -> str:
    shown = links(audit, entry.twins)
    if entry.excuse and all(twin.is_closed for twin in entry.twins):
        excuse = ": ".join(filter(None, ["none wanted", text(entry.excuse.text, 120)]))
        return "; ".join(filter(None, [shown, excuse]))
    return shown or ("none" if audit.of_channels else "")


def _summary(entry: record.AuditEntry) -> str:
    body = [text(entry.summary or entry.title, 300)]
    if entry.proofs:
        body.append(f"*Evidence:* {abridged([_proof(proof) for proof in entry.proofs], 3)}")
    return with_notes(body, entry.notes)


def _proof(proof: str) -> str:
    if _ADDRESS.fullmatch(proof):
        return link(text(proof.partition("://")[2], 60), proof)
    return text(proof, 200)


def _mention(audit: record.Audit, mention: record.MentionedPull) -> str:
    body = f"{ref(audit, mention.key)} {text(mention.title, 120)}, by {text(mention.author, 40)}"
    return with_notes([body], mention.notes)


def _why_not_needed(audit: record.Audit, entry: record.AuditEntry) -> str:
    repo, target = entry.key.repo, code(audit.target)
    match entry.status:
        case AuditStatus.SYNC:
            kept = f", but {counted(len(entry.files), 'file')} kept apart" if entry.files else ""
            return f"a sync from {target}{kept}"
        case AuditStatus.REVERT_PAIR if entry.inverse:
            verb = "reverts" if entry.is_revert else "reverted by"
            return f"{verb} {commit(audit, repo, entry.inverse)}"
        case AuditStatus.FRAGMENTS_ONLY:
            return "only release fragments"
        case AuditStatus.EXPECTED:
            return "only expected differences"
        case AuditStatus.ARRIVED if entry.evidence:
            landed = [it for it in entry.twins if it.progress is record.LinkState.LANDED]
            where = links(audit, landed) or commits(audit, repo, entry.matches)
            how = f"{target} {_ARRIVALS[entry.evidence]}" + (f": {where}" if where else "")
            others = links(audit, [it for it in entry.twins if it not in landed])
            return f"{how}; not through {others}" if others else how
    is_empty = entry.state is PresenceState.UNKNOWN
    return "changes nothing" if is_empty else "none of its lines differ now"


def files_section(audit: record.Audit, part: record.RepoAudit, *, linked: bool) -> list[Block]:
    if not part.differences:
        return []
    keys: dict[Sha, ChangeKey] = {sha: e.key for e in part.entries for sha in e.commits}
    remaining = set(part.remaining)

    @cache
    def traced(shas: tuple[Sha, ...]) -> str:
        changes = dict.fromkeys(keys.get(sha) or CommitKey(part.repo, sha) for sha in shas)
        return abridged([short_ref(audit, key, linked=linked) for key in changes], 6)

    rows = [
        (
            code(each.path),
            traced(each.ahead),
            traced(each.behind),
            "expected" if each.expected else "**untraced**" if each.is_untraced else "",
            ("differs" if each.path in remaining else "level") if audit.plan else "",
        )
        for each in part.differences
    ]
    sides = (f"Changed on {code(name)}" for name in (audit.source, audit.target))
    header = ("File", *sides, "Note", "After the plan")
    title = f"Files that differ in {repo_name(audit, part.repo)}"
    return [Heading(2, title), TableBlock(header, rows).without_empty_columns()]
