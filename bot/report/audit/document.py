"""Renders a whole audit, from its verdict to its plan."""

from bot.report.audit import surroundings
from bot.report.audit.blocks import Block, Bullets, CodeBlock, Heading, as_markdown
from bot.report.audit.changes import changes_section, describe_tips, files_section, has_changes
from bot.report.audit.findings import findings_section
from bot.report.audit.references import abridged, files, ref, repo_label, repo_name
from bot.report.markdown import GITHUB_TEXT_BYTES, code, code_block, counted, listed, truncate
from rules.audit.record import Audit, RepoAudit
from rules.keys import ChangeKey, PullKey
from rules.plans.plan import FENCE, Plan, PlanStep, plan_to_yaml
from rules.vocabulary import Reference

_MOST_REMAINING = 20
_MOST_UNPORTED = 10
_MOST_FILES_LINKED = 50
"""In a comment, where more links would take the room of the files themselves."""


def audit_blocks(audit: Audit) -> list[Block]:
    return [*_body(audit), *_ending(audit)]


def audit_comment(audit: Audit, rest_url: str | None, limit: int = GITHUB_TEXT_BYTES) -> str:
    """The audit as a comment. If it is too long, lists of files go; the verdict and plan stay."""
    few = sum(len(part.differences) for part in audit.parts) <= _MOST_FILES_LINKED
    body, ending = as_markdown(_body(audit, link_files=few)), "\n\n" + as_markdown(_ending(audit))
    room = limit - len(ending.encode())
    if room >= limit // 2:
        return truncate(body, rest_url, room) + ending
    # Half a plan would run as if it were whole.
    ending = "\n\n" + as_markdown([Heading(2, "Plan"), "The plan is too long to show here."])
    return truncate(body, rest_url, limit - len(ending)) + ending


def _body(audit: Audit, *, link_files: bool = True) -> list[Block]:
    compared = [part for part in audit.parts if not part.obstacle]
    blocks: list[Block] = [
        Heading(1, f"Audit: {code(audit.source)} against {code(audit.target)}"),
        _verdict(audit),
        *_withheld(audit),
        *surroundings.remarks_section(audit),
        *findings_section(audit),
        *surroundings.new_section(audit),
    ]
    for part in filter(has_changes, compared):
        blocks += changes_section(audit, part)
    if level := [part for part in compared if not has_changes(part)]:
        tips = [f"{repo_name(audit, part.repo)}: {describe_tips(audit, part)}" for part in level]
        blocks += [Heading(2, "No changes"), Bullets(tips)]
    blocks += [*surroundings.shared_section(audit), *surroundings.open_section(audit)]
    for part in compared:
        blocks += files_section(audit, part, linked=link_files)
    return blocks


def _is_blind(audit: Audit) -> bool:
    """There was something to compare, and none of it could be."""
    return bool(audit.parts or audit.withheld) and all(part.obstacle for part in audit.parts)


def _verdict(audit: Audit) -> str:
    source, target = code(audit.source), code(audit.target)
    if not audit.parts and not audit.withheld:
        return f"**Nothing was compared.** No repository keeps {source} apart from {target}."
    if _is_blind(audit):
        return f"**Nothing could be compared.** It is not known what {target} lacks of {source}."
    lacking = sum(len(part.lacking) for part in audit.parts)
    head = f"{target} lacks {counted(lacking, 'change') if lacking else 'no change'} of {source}"
    in_part = audit.withheld or any(part.obstacle for part in audit.parts)
    if in_part:
        head += ", in the repositories that are compared here"
    every = [each for part in audit.parts for each in part.differences]
    if not every:
        return f"**{head}.** No file differs{' in those' if in_part else ''}."
    open_ = [each for each in every if not each.expected]
    shares = {
        f"traced to {source}": sum(bool(each.ahead) for each in open_),
        f"traced only to {target}": sum(bool(each.behind and not each.ahead) for each in open_),
        "as expected": len(every) - len(open_),
        "untraced": sum(each.is_untraced for each in every),
    }
    kinds = [words for words, count in shares.items() if count]
    counts = listed([f"{shares[words]:,} {words}" for words in kinds])
    body = f": {counts}" if len(kinds) > 1 else f", {kinds[0]}"
    return f"**{head}.** {counted(len(every), 'file differs', 'files differ')}{body}."


def _withheld(audit: Audit) -> list[Block]:
    if not audit.withheld:
        return []
    names = listed([repo_name(audit, repo) for repo in audit.withheld])
    return [
        f"Left out, as this repository is public: {names}. For all of the audit, comment "
        "`/merge-train audit` in an issue of a private repository."
    ]


def _ending(audit: Audit) -> list[Block]:
    target = code(audit.target)
    blocks: list[Block] = [Heading(2, "Plan")]
    if audit.plan:
        advice = (
            " To run it, paste the block into a new issue and comment `/merge-train run` there."
        )
        blocks.append(f"The order in which to bring these to {target}.{advice * audit.of_channels}")
        # Only what is inside a block gets copied, and a plan is known by its fence.
        blocks.append(CodeBlock("markdown", code_block(plan_to_yaml(as_plan(audit)), FENCE)))
    elif _is_blind(audit):
        blocks.append("There is no plan, as nothing could be compared.")
    else:
        blocks.append(f"There is nothing to merge into {target}.")
    if audit.of_channels and audit.unported:
        changes = abridged([ref(audit, key) for key in audit.unported], _MOST_UNPORTED)
        blocks.append(
            f"`/merge-train port` in the audit's issue opens twins for {changes}, and those then "
            "join the plan."
        )
    remaining = [_remaining(audit, part) for part in audit.parts if part.remaining]
    if remaining:
        blocks += ["These would still differ afterwards:", Bullets(remaining)]
    elif audit.plan:
        blocks.append("Afterwards, no file that is compared here would differ.")
    return blocks


def _remaining(audit: Audit, part: RepoAudit) -> str:
    count = counted(len(part.remaining), "file")
    return f"{count} in {repo_name(audit, part.repo)}: {files(part.remaining, _MOST_REMAINING)}"


def as_plan(audit: Audit) -> Plan:
    def written(key: ChangeKey) -> Reference:
        name = repo_label(audit, key.repo).name
        if isinstance(key, PullKey):
            return Reference(name, number=key.number)
        return Reference(name, commit=key.sha[:12])

    return Plan(audit.target, tuple(PlanStep(written(key)) for key in audit.plan))
