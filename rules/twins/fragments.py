"""Twins' release fragments, which are compared apart from their code."""

from dataclasses import dataclass
from functools import partial

from rules.checks.context import CheckContext, component_of, ignored_paths
from rules.content import ChangedFiles, FilesUnder, Unreadable
from rules.facts import decide_each
from rules.findings import Finding, Severity
from rules.fragments.trees import MissingObject
from rules.keys import Branch, ChangeKey, Sha
from rules.presence.branch import is_ignored
from rules.problems import ParseError
from rules.pulls import Pull
from rules.twins.findings import TwinFragmentDiffers, TwinFragmentMissing
from rules.twins.sets import TwinSets


@dataclass(frozen=True, slots=True)
class _Version:
    """A twin's fragment."""

    twin: ChangeKey
    written: Sha
    """The blob that the twin gave it."""
    current: Sha
    branch: Branch
    commit: Sha
    """Where the current one is."""


def fragment_findings(
    context: CheckContext, pull: Pull, pairing: TwinSets, all_it_has: bool
) -> list[Finding]:
    """`all_it_has`: the twins change nothing else."""
    if component_of(context, pull.key.repo) is None:
        return []
    ours = dict(
        zip(pairing.ours, decide_each(partial(_written, context), pairing.ours), strict=True)
    )
    found = decide_each(lambda twin: _versions(context, twin, pairing.there), pairing.theirs)
    theirs = {path: version for some in found for path, version in some.items()}
    explained = pull.key in pairing.adapted | pairing.partial

    def judge(path: str) -> Finding | None:
        version, own = theirs[path], ours[pull.key].get(path)
        if own is None:
            return None if explained or _is_covered(context, pull, path, ours) else missing(path)
        if own == version.current or not _is_valid(context, version.branch, version.commit, path):
            return None
        mended = own == version.written
        return TwinFragmentDiffers(
            severity=Severity.WARNING if explained and not mended else Severity.FAILURE,
            pull=pull.key,
            path=path,
            there=version.branch,
            about=(version.twin,),
            mended=mended,
        )

    def missing(path: str) -> Finding:
        severity = Severity.FAILURE if all_it_has else Severity.WARNING
        twin, branch = theirs[path].twin, theirs[path].branch
        return TwinFragmentMissing(
            severity=severity, pull=pull.key, path=path, there=branch, about=(twin,)
        )

    return list(filter(None, decide_each(judge, sorted(theirs))))


def _is_covered(
    context: CheckContext, pull: Pull, path: str, ours: dict[ChangeKey, dict[str, Sha]]
) -> bool:
    """Another twin on this side has it, or the branch does."""
    tip = context.tip(pull.base)
    there = tip and _blob_at(context, pull.base, tip, path)
    return bool(there) or any(path in written for written in ours.values())


def _written(context: CheckContext, key: ChangeKey) -> dict[str, Sha]:
    change, target_branch = context.change(key), context.target_branch(key)
    files = context.facts[ChangedFiles(change)] if change else ()
    if target_branch is None or isinstance(files, Unreadable):
        return {}  # The comparison of the code blocks for this.
    globs = ignored_paths(context, target_branch)
    return {f.path: f.new_blob for f in files if f.new_blob and is_ignored(globs, f.path)}


def _versions(context: CheckContext, twin: ChangeKey, there: Branch) -> dict[str, _Version]:
    written, pull, tip = _written(context, twin), context.pull(twin), context.tip(there)
    if pull and pull.is_open:
        return {
            path: _Version(twin, blob, blob, there, pull.head) for path, blob in written.items()
        }
    if tip is None:
        return {}
    current = decide_each(partial(_blob_at, context, there, tip), written)
    # One that the branch no longer has was released or renamed, and sets no standard.
    return {
        path: _Version(twin, blob, now, there, tip)
        for (path, blob), now in zip(written.items(), current, strict=True)
        if now
    }


def _blob_at(context: CheckContext, branch: Branch, commit: Sha, path: str) -> Sha | None:
    found = context.facts[FilesUnder(branch.repo, commit, path)]
    entries = () if isinstance(found, Unreadable) else found
    return next((entry.object_id for entry in entries if entry.path == path), None)


def _is_valid(context: CheckContext, branch: Branch, commit: Sha, path: str) -> bool:
    """Nobody is sent to copy a broken fragment."""
    component = component_of(context, branch.repo)
    assert component
    try:
        folder = component.folder_at(context.facts, commit)
        return path in folder.entries and folder.fragment(path).is_valid
    except (ParseError, MissingObject):
        return False
