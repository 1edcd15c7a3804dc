"""What `merge-train verify` prints, and what `rehearse` says of its lock and bundle."""

from collections.abc import Iterable, Sequence

from bot.report.markdown import code, counted, listed, text
from bot.report.rehearsal import changed_files, describe_riders, mixup
from rules.content import PresenceState
from rules.keys import Sha
from rules.locks.verification import (
    CommitCheck,
    MissingCommit,
    PatchOutcome,
    PullOutcome,
    RebuiltPatch,
    RebuiltPull,
    Verification,
)

REBUILDING = "Rebuilding the tree"

_MOST_FILES = 50
_OUTCOMES = {
    PullOutcome.MERGED: "merged",
    PullOutcome.CHERRY_PICKED: "cherry-picked",
    PullOutcome.ALREADY_PRESENT: "already present",
    PullOutcome.RECORDED: "recorded in the composition",
}
_PATCHES = {
    PatchOutcome.APPLIED: "applied",
    PatchOutcome.MISSING: "missing. Give it, or its folder, with `--patches`",
    PatchOutcome.ALTERED: "not applied: its SHA-256 is not the lock's. Use the original file",
    PatchOutcome.DOES_NOT_APPLY: "does not apply",
}
_COMMITS = {
    CommitCheck.FOUND: (
        "holds that tree and descends from the base. It was looked up, not rebuilt, so the rest "
        "of its history is unchecked."
    ),
    CommitCheck.UNCHECKED: (
        "is unchecked: the parts do not give that id, and the repository lacks the commit or its "
        "history. Fetch it, and verify again."
    ),
    CommitCheck.NOT_FOUND: (
        "is published, says the lock, but the repository lacks the commit or its history. If this "
        "is an old or shallow clone, give the URL instead."
    ),
    CommitCheck.NOT_REBUILT: "is wrong: the parts give commit {}.",
    CommitCheck.OTHER_TREE: "is wrong: it holds another tree than the lock's.",
    CommitCheck.OFF_BASE: "is wrong: it does not descend from the base.",
}


def part_name(number: int | None, head: Sha) -> str:
    return f"#{number}" if number else f"commit {head[:8]}"


def render_verification(proof: Verification) -> list[str]:
    off = ", which the composed branch does not start from" if proof.off_base else ""
    return [
        f"Base {proof.base[:8]}{off}",
        *map(_step, proof.steps),
        *map(_patch, proof.patches),
        "",
        *_verdict(proof),
        *_commit(proof),
    ]


def _step(step: RebuiltPull) -> str:
    if step.outcome is PullOutcome.CONFLICT:
        said = f"conflicts in {listed([code(path) for path in step.files[:_MOST_FILES]])}"
    else:
        said = _OUTCOMES[step.outcome]
    if step.gone:
        said += f", says the lock; the repository has no commit {step.head} to check that by"
    elif step.state not in (None, PresenceState.PRESENT):
        said += f", says the lock; by content it is {step.state}"
    if step.riders:
        said += f", along with {describe_riders(step.riders)}; {changed_files(step.riders)}"
    if step.riders_in_lock not in (None, len(step.riders.commits) if step.riders else 0):
        said += f" (note: the lock counts {counted(step.riders_in_lock or 0, 'other commit')})"
    if step.head_of:
        said += f" (note: that is {mixup(step.head_of, step.pr)})"
    elif step.moved_to:
        said += f" (note: its head has since moved to {step.moved_to[:8]})"
    return f"{f'#{step.pr} at' if step.pr else 'Commit'} {step.head[:8]}: {said}"


def _commit(proof: Verification) -> list[str]:
    check = proof.commit_check
    if check is None or check is CommitCheck.REBUILT or not proof.matches:
        return []
    return [f"`result.commit` {proof.expected_commit} {_COMMITS[check].format(proof.commit)}"]


def _patch(patch: RebuiltPatch) -> str:
    cause = f" ({text(patch.complaint)})" if patch.complaint else ""
    return f"Source patch {code(patch.path)}: {_PATCHES[patch.outcome]}{cause}"


def _verdict(proof: Verification) -> list[str]:
    left_out = sum(patch.outcome is not PatchOutcome.APPLIED for patch in proof.patches)
    without = f" That is without {counted(left_out, 'source patch', 'source patches')}."
    if proof.matches:
        check = proof.commit_check
        commit = f" and commit {proof.commit}" if check is CommitCheck.REBUILT else ""
        said = f"the parts give tree {proof.tree}{commit}"
        if not proof.passes:
            return [f"Not verified: {said}, but not the lock's commit."]
        verdict = "Only the tree is checked" if proof.is_partial else "Verified"
        return [f"{verdict}: {said}.{without if left_out else ''}"]
    if proof.tree is None:
        return [f"Not verified: the parts conflict, so they cannot give tree {proof.expected}."]
    lines = [f"Not verified: the parts give tree {proof.tree}, not {proof.expected}."]
    if left_out:
        lines[0] += without
    if proof.differing is None:
        return [*lines, "The recorded tree is not at hand, so the differing files are unknown."]
    lines.append(f"{counted(len(proof.differing), 'file differs', 'files differ')}:")
    lines += (f"- {text(path)}" for path in proof.differing[:_MOST_FILES])
    more = len(proof.differing) - _MOST_FILES
    return [*lines, f"and {more:,} more, which `--json` lists"] if more > 0 else lines


def missing_commits(gone: Sequence[MissingCommit], shallow: bool = False) -> str:
    named = [
        f"{each.commit} ({f'pinned for #{each.pr}' if each.pr else code(each.field or 'head')})"
        for each in gone[:_MOST_FILES]
    ]
    fix = (
        "It is a shallow clone: run `git fetch --unshallow` in it."
        if shallow
        else "Check that `--repo` is the right one. A clone may lack pull requests and old heads: "
        "give the URL instead, or run `git fetch origin <commit id>`."
    )
    return f"the repository has no commit {listed(named, 'or')}. {fix}"


def which_component(components: Iterable[str], wanted: str | None) -> str:
    choices = listed([code(name) for name in sorted(components)], "or")
    if wanted:
        return f"the labels have no component {code(wanted)}. Give `--component` as {choices}."
    return f"the labels have several components. Give `--component` as {choices}."


def patch_outside(field: str, path: str) -> str:
    return (
        f"{code(field)} is {code(path)}, which leads out of the lock's folder, and is not "
        "followed. Give the file itself with `--patches FILE`."
    )


def cannot_read(path: str, cause: str | None) -> str:
    return f"cannot read {text(path)}: {(cause or 'unreadable').lower()}. Check the path."


def cannot_write(path: str, cause: str | None) -> str:
    return f"cannot write {text(path)}: {(cause or 'refused').lower()}. Give another file."


def one_file_for_both(path: str) -> str:
    return f"`--lock` and `--bundle` both name {text(path)}. Give each its own file."


def not_written(files: Sequence[str]) -> str:
    return (
        f"Did not write {listed([text(file) for file in files], 'or')}: a pull request conflicts. "
        "Resolve the conflict, or leave it out."
    )


def bundle_over_lock(path: str) -> str:
    return f"`--bundle` names {text(path)}, which is the file to verify. Give another file."


def unverified_not_written(file: str) -> str:
    return f"Did not write {text(file)}: the source is not what the lock records."


def lock_written(file: str) -> str:
    return f"Wrote the lock to {text(file)}."


def bundle_written(file: str, branch: str, commit: Sha, requires: Sha | None) -> str:
    said = f"Wrote {text(file)}: commit {commit}, as the branch {code(branch)}."
    if requires is None:
        return f"{said} `git clone` reads it."
    return (
        f"{said} The repository lacks some of its own history, so `git fetch` it into a clone "
        f"that has {requires[:8]}."
    )
