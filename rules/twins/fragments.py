"""Compares twins' release fragments, apart from their code."""

from dataclasses import dataclass

from rules.checks.context import CheckContext, component_of, ignored_paths
from rules.content import ChangedFiles, FilesUnder, Unreadable
from rules.facts import decide_each
from rules.findings import Finding, Severity
from rules.fragments.trees import MissingObject
from rules.keys import Branch, ChangeKey, Sha
from rules.presence.history_index import is_ignored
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
    commit: Sha
    """Where the current one is."""


def fragment_findings(
    context: CheckContext, pull: Pull, sets: TwinSets, only_fragments: bool
) -> list[Finding]:
    """Compare the twins' fragments. With `only_fragments`, they change nothing else."""
    if component_of(context, pull.key.repo) is None:
        return []
    ours = dict(decide_each(lambda key: (key, _written(context, key)), sets.ours))
    found = decide_each(lambda twin: _versions(context, twin, sets.there), sets.theirs)
    theirs = {path: version for some in found for path, version in some.items()}
    explained = pull.key in sets.explained

    def judge(path: str) -> Finding | None:
        version, own = theirs[path], ours[pull.key].get(path)
        key, there, about = pull.key, sets.there, (version.twin,)
        if own is None:
            if explained or _is_covered(context, pull, path, ours):
                return None
            level = Severity.FAILURE if only_fragments else Severity.WARNING
            return TwinFragmentMissing(
                severity=level, pull=key, path=path, there=there, about=about
            )
        if own == version.current or not _is_valid(context, there, version.commit, path):
            return None
        fixed = own == version.written
        level = Severity.WARNING if explained and not fixed else Severity.FAILURE
        return TwinFragmentDiffers(
            severity=level, pull=key, path=path, there=there, about=about, fixed=fixed
        )

    return list(filter(None, decide_each(judge, sorted(theirs))))


def _is_covered(
    context: CheckContext, pull: Pull, path: str, ours: dict[ChangeKey, dict[str, Sha]]
) -> bool:
    """Whether another twin on this side has the fragment, or the branch does."""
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
        return {path: _Version(twin, blob, blob, pull.head) for path, blob in written.items()}
    if tip is None:
        return {}
    current = decide_each(lambda path: (path, _blob_at(context, there, tip, path)), written)
    # One that the branch no longer has was released or renamed, and sets no standard.
    return {path: _Version(twin, written[path], now, tip) for path, now in current if now}


def _blob_at(context: CheckContext, branch: Branch, commit: Sha, path: str) -> Sha | None:
    found = context.facts[FilesUnder(branch.repo, commit, path)]
    entries = () if isinstance(found, Unreadable) else found
    return next((entry.object_id for entry in entries if entry.path == path), None)


def _is_valid(context: CheckContext, branch: Branch, commit: Sha, path: str) -> bool:
    """Whether the fragment is valid there. Nobody is asked to copy a broken one."""
    component = component_of(context, branch.repo)
    assert component
    try:
        folder = component.folder_at(context.facts, commit)
        return path in folder.entries and folder.fragment(path).is_valid
    except (ParseError, MissingObject):
        return False
